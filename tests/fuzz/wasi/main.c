/* fuzz-wasi: runs rounds of random WASI calls, and says which call broke a promise. */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "fuzzer.h"

static const char USAGE[] = "Usage: fuzz-wasi [OPTIONS]\n"
                            "  --seed N         the first round's seed; from the clock\n"
                            "  --count N        stop after N rounds\n"
                            "  --seconds N      stop after N seconds; 60, unless there is a count\n"
                            "  --verbose        print each call before it is made\n"
                            "  --require-reach  fail if a function that can succeed never does\n";

enum {
    CALLS_PER_ROUND = 400,
    DEFAULT_SECONDS = 60,
    LARGEST_FILE = 1 << 20, /* so that fd_allocate cannot fill the disk */
    MOST_DESCRIPTORS = 256,
    TICK_MICROSECONDS = 1000, /* how long a call can block */
};

enum { WASI_EFAULT = 21, WASI_EINTR = 27, WASI_LAST_ERROR = 76 };

typedef struct options {
    uint64_t seed, count, seconds;
    bool verbose, require_reach;
} options;

static uint64_t seed, random_state, successes[FUNCTION_COUNT];
static call last_call;

/* The high half of a linear congruential generator's state, twice, since its low bits repeat soon. */
uint64_t random_bits(void) {
    uint64_t bits = 0;
    for (int half = 0; half < 2; half++) {
        random_state = random_state * 6364136223846793005U + 1442695040888963407U;
        bits = bits << 32 | random_state >> 32;
    }
    return bits;
}

static void print_last_call(void) {
    (void)fprintf(stderr, "seed %" PRIu64 ": %s%s", seed, last_call.unstable ? "wasi_unstable " : "",
                  FUNCTIONS[last_call.function].name);
    for (int i = 0; i < last_call.argument_count; i++) (void)fprintf(stderr, " %#" PRIx64, last_call.arguments[i]);
    (void)fputc('\n', stderr);
}

void report(const char *finding) {
    print_last_call();
    char folder[PATH_MAX];
    (void)fprintf(stderr, "finding: %s, in %s\n", finding, getcwd(folder, sizeof folder) ? folder : "no folder");
    _exit(EXIT_FAILURE);
}

/* The sanitizers call these before they report. */
// NOLINTBEGIN(bugprone-reserved-identifier)
WJ_EXPORT void __asan_on_error(void);
WJ_EXPORT void __ubsan_on_report(void);
void __asan_on_error(void) { print_last_call(); }
void __ubsan_on_report(void) { print_last_call(); }
// NOLINTEND(bugprone-reserved-identifier)

static void on_signal(int number) {
    if (number == SIGPIPE) report("the guest raised SIGPIPE");
    if (number == SIGXFSZ) report("the guest raised SIGXFSZ");
}

/* The timer's signal breaks a call that blocks, as wjit's own does at a timeout. */
static void prepare_process(void) {
    struct sigaction action = {.sa_handler = on_signal};
    struct timeval tick = {.tv_usec = TICK_MICROSECONDS};
    require(sigaction(SIGALRM, &action, NULL) == 0 && sigaction(SIGPIPE, &action, NULL) == 0 &&
                sigaction(SIGXFSZ, &action, NULL) == 0 &&
                setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL) == 0 &&
                setrlimit(RLIMIT_FSIZE, &(struct rlimit){LARGEST_FILE, LARGEST_FILE}) == 0 &&
                setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_DESCRIPTORS, MOST_DESCRIPTORS}) == 0,
            "cannot set the signals and the limits");
}

static int count_descriptors(void) {
    int count = 0;
    for (int number = 0; number < MOST_DESCRIPTORS; number++) count += fcntl(number, F_GETFD) >= 0;
    return count;
}

static call call_of(const char *name, uint64_t argument) {
    call made = {.argument_count = 1, .arguments = {argument}};
    while (strcmp(FUNCTIONS[made.function].name, name) != 0) made.function++;
    return made;
}

static void make_checked_call(uint8_t *memory, bool verbose) {
    uint8_t before[MEMORY_SIZE];
    last_call = random_call(memory);
    if (verbose) print_last_call();
    memcpy(before, memory, MEMORY_SIZE);
    int outcome = make_call(&last_call);
    successes[last_call.function] += outcome == 0;
    require(outcome <= WASI_LAST_ERROR && outcome != WASI_EINTR, "the guest got an error that it must not see");
    require(outcome != WASI_EFAULT || memcmp(before, memory, MEMORY_SIZE) == 0, "a call that faulted wrote to memory");
    check_scratch(memory);
    check_streams(strcmp(FUNCTIONS[last_call.function].name, "fd_write") == 0);
}

static void run_guest(bool verbose) {
    static const char *const words[] = {"guest", "", "NAME=value"};
    static const wj_directory folders[] = {{WRITABLE_PATH, "/", false}, {READ_ONLY_PATH, "/data", true}};
    uint8_t *memory = start_guest(&(wj_environment){.size = sizeof(wj_environment),
                                                    .argument_count = COUNT_OF(words),
                                                    .variable_count = 1,
                                                    .directory_count = COUNT_OF(folders),
                                                    .arguments = words,
                                                    .variables = words + 2,
                                                    .directories = folders});
    last_call = call_of("fd_close", ERRORS);
    require(make_call(&last_call) == 0, "cannot take standard error from the guest");
    for (int i = 0; i < CALLS_PER_ROUND; i++) make_checked_call(memory, verbose);
    end_guest();
}

static void run_round(bool verbose) {
    random_state = seed;
    setenv("WJIT_WASI_WALK", seed % 2 ? "1" : "0", true);
    choose_favourite_name();
    open_streams();
    fill_scratch();
    int descriptors = count_descriptors();
    run_guest(verbose);
    require(count_descriptors() == descriptors,
            "the plugin left a descriptor open, or closed one that was not its own");
    empty_scratch();
    close_streams();
}

/* Returns whether every function succeeded, but proc_exit, which does not return. */
static bool summarize(uint64_t first_seed) {
    uint64_t rounds = seed - first_seed, succeeded = 0;
    bool reached_all = true;
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        succeeded += successes[i];
        if (successes[i] || strcmp(FUNCTIONS[i].name, "proc_exit") == 0) continue;
        (void)fprintf(stderr, "%s never succeeded\n", FUNCTIONS[i].name);
        reached_all = false;
    }
    (void)fprintf(stderr,
                  "%" PRIu64 " rounds from seed %" PRIu64 ": %" PRIu64 " calls, of which %" PRIu64 " succeeded\n",
                  rounds, first_seed, rounds * CALLS_PER_ROUND, succeeded);
    return reached_all;
}

static _Noreturn void show_usage(FILE *out) {
    (void)fputs(USAGE, out);
    exit(out == stdout ? EXIT_SUCCESS : 2);
}

static uint64_t read_number(const char *text) {
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end) show_usage(stderr);
    return number;
}

static options read_options(int count, char **words) {
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'},
        {"count", required_argument, NULL, 'c'},
        {"seconds", required_argument, NULL, 't'},
        {"verbose", no_argument, NULL, 'v'},
        {"require-reach", no_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    options chosen = {.seed = (uint64_t)time(NULL) * 1000};
    for (int letter; (letter = getopt_long(count, words, "h", known, NULL)) != -1;) {
        switch (letter) {
        case 's': chosen.seed = read_number(optarg); break;
        case 'c': chosen.count = read_number(optarg); break;
        case 't': chosen.seconds = read_number(optarg); break;
        case 'v': chosen.verbose = true; break;
        case 'r': chosen.require_reach = true; break;
        default: show_usage(letter == 'h' ? stdout : stderr);
        }
    }
    if (optind < count) show_usage(stderr);
    if (!chosen.count && !chosen.seconds) chosen.seconds = DEFAULT_SECONDS;
    return chosen;
}

static bool is_over(const options *chosen, time_t started) {
    return (chosen->count && seed - chosen->seed >= chosen->count) ||
           (chosen->seconds && (uint64_t)(time(NULL) - started) >= chosen->seconds);
}

int main(int count, char **words) {
    options chosen = read_options(count, words);
    load_plugin();
    enter_scratch();
    prepare_process();
    time_t started = time(NULL);
    for (seed = chosen.seed; !is_over(&chosen, started); seed++) run_round(chosen.verbose);
    leave_scratch();
    return summarize(chosen.seed) || !chosen.require_reach ? EXIT_SUCCESS : EXIT_FAILURE;
}
