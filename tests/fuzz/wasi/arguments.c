/* Makes up a call. Its arguments are plausible, so that it gets past the first checks; then some are made wild. */
#include <limits.h>
#include <string.h>

#include "fuzzer.h"

/* The parameters:
 *   d  a descriptor            D  one that is likely a directory     n  an offset, a size or a time
 *   p  a path and its size     b  a buffer and its size              o  room for a result
 *   v  iovecs and their count  s  subscriptions, events and a count  r  rights
 *   1 to 5  a number of that many bits */
// clang-format off
const function FUNCTIONS[FUNCTION_COUNT] = {
    {"args_get", "oo", 1},                  {"args_sizes_get", "oo", 1},
    {"environ_get", "oo", 1},               {"environ_sizes_get", "oo", 1},
    {"clock_res_get", "3o", 1},             {"clock_time_get", "3no", 1},
    {"fd_advise", "dnn3", 2},               {"fd_allocate", "dnn", 3},
    {"fd_close", "d", 4},                   {"fd_datasync", "d", 1},
    {"fd_fdstat_get", "do", 2},             {"fd_fdstat_set_flags", "d5", 4},
    {"fd_fdstat_set_rights", "drr", 1},     {"fd_filestat_get", "do", 4},
    {"fd_filestat_set_size", "dn", 3},      {"fd_filestat_set_times", "dnn4", 4},
    {"fd_pread", "dvno", 3},                {"fd_prestat_dir_name", "Db", 1},
    {"fd_prestat_get", "Do", 1},            {"fd_pwrite", "dvno", 4},
    {"fd_read", "dvo", 6},                  {"fd_readdir", "Db3o", 6},
    {"fd_renumber", "dd", 1},               {"fd_seek", "dn2o", 4},
    {"fd_sync", "d", 1},                    {"fd_tell", "do", 1},
    {"fd_write", "dvo", 8},                 {"path_create_directory", "Dp", 8},
    {"path_filestat_get", "D1po", 10},      {"path_filestat_set_times", "D1pnn4", 8},
    {"path_link", "D1pDp", 10},             {"path_open", "D1p4rr5o", 40},
    {"path_readlink", "Dpbo", 4},           {"path_remove_directory", "Dp", 4},
    {"path_rename", "DpDp", 12},            {"path_symlink", "pDp", 10},
    {"path_unlink_file", "Dp", 4},          {"poll_oneoff", "so", 5},
    {"proc_exit", "3", 1},                  {"proc_raise", "5", 1},
    {"random_get", "b", 1},                 {"sched_yield", "", 1},
    {"sock_accept", "d3o", 4},              {"sock_recv", "dv2oo", 4},
    {"sock_send", "dv1o", 4},               {"sock_shutdown", "d2", 2},
};
// clang-format on

enum {
    WILD_ODDS = 30, /* one argument in so many is replaced */
    MOST_COMPONENTS = 4,
    MOST_ITEMS = 4, /* iovecs or subscriptions */
    LONGEST_BUFFER = 300,
    LARGEST_RESULT = sizeof(wasi_filestat),
    LIKELY_DESCRIPTORS = 10,
};

typedef struct builder {
    uint8_t *memory;
    call made;
} builder;

static void add(builder *state, uint64_t argument) { state->made.arguments[state->made.argument_count++] = argument; }

/* Near the edges of the memory and of the types. */
static uint64_t wild_number(void) {
    static const uint64_t edges[] = {0, MEMORY_SIZE, 1 << 27, 1 << 29, 1U << 31, 1ULL << 32, 1ULL << 63};
    if (one_in(3)) return random_bits() >> random_below(64);
    return ONE_OF(edges) + (one_in(2) ? random_below(3) : 0 - (uint64_t)random_below(LARGEST_RESULT + 2));
}

static uint64_t maybe_wild(uint64_t number) { return one_in(WILD_ODDS) ? wild_number() : number; }

/* Places may overlap, and are often the memory's last bytes. */
static uint32_t room(size_t size) {
    return one_in(8) ? (uint32_t)(MEMORY_SIZE - size) : random_below(MEMORY_SIZE - size + 1);
}

static uint32_t place(builder *state, const void *bytes, size_t size) {
    uint32_t address = room(size);
    memcpy(state->memory + address, bytes, size);
    return address;
}

/* Few bits are set, since most mixtures of flags are refused. */
static uint32_t small_number(int bits) {
    uint32_t number = random_below(1U << bits);
    return bits > 2 && !one_in(4) ? number & random_below(1U << bits) & random_below(1U << bits) : number;
}

/* Mostly a stream, or one of the numbers that path_open gives first. */
static uint32_t any_descriptor(void) {
    static const uint32_t usual[] = {INPUT, OUTPUT, ERRORS, ERRORS, FIRST_FREE, FIRST_FREE, FIRST_FREE + 1};
    return one_in(4) ? random_below(LIKELY_DESCRIPTORS) : ONE_OF(usual);
}

static uint32_t likely_directory(void) {
    if (one_in(5)) return any_descriptor();
    return one_in(4) ? READ_ONLY_FOLDER : WRITABLE_FOLDER;
}

static uint64_t any_rights(void) {
    static const uint64_t usual[] = {RIGHT_FD_READ, RIGHT_FD_WRITE, RIGHT_FD_READ | RIGHT_FD_WRITE, 0, RIGHTS_ALL};
    return one_in(4) ? random_bits() & RIGHTS_ALL : ONE_OF(usual);
}

/* The names that scratch.c makes, and two that it leaves free. */
static const char *any_component(void) {
    static const char *const inside[] = {"plain", "nest",   "fifo",      "to-plain",  "to-nest", "new",   "newer",
                                         "to-up", "to-out", "to-secret", "to-absent", "to-self", "rooted"};
    static const char *const others[] = {".", "..", "..", "..", "hidden", "secret", READ_ONLY_PATH, WRITABLE_PATH};
    return one_in(4) ? ONE_OF(others) : ONE_OF(inside);
}

/* A round comes back to one name often, since most states take several calls on the same file to reach. */
static const char *favourite;

void choose_favourite_name(void) { favourite = any_component(); }

static void add_path(builder *state) {
    char path[2 * PATH_MAX], *end = path;
    /* Padding takes a path, or a link's target with it, to the limit on length. */
    if (one_in(50))
        for (uint32_t left = PATH_MAX / 2 - random_below(30); left; left--) end = stpcpy(end, "./");
    if (one_in(100)) end = stpcpy(end, secret_path());
    for (uint32_t left = one_in(2) ? 1 : random_below(MOST_COMPONENTS + 1); left; left--) {
        end = stpcpy(end, one_in(2) ? favourite : any_component());
        if (left > 1 || one_in(6)) end = stpcpy(end, one_in(10) ? "//" : "/");
    }
    size_t size = end - path < MEMORY_SIZE ? (size_t)(end - path) : MEMORY_SIZE;
    add(state, place(state, path, size));
    add(state, size);
}

static void add_buffer(builder *state) {
    uint32_t size = random_below(LONGEST_BUFFER);
    add(state, room(size));
    add(state, size);
}

static void add_iovecs(builder *state) {
    wasi_iovec vectors[MOST_ITEMS];
    uint32_t count = random_below(MOST_ITEMS + 1);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t size = one_in(20) ? MEMORY_SIZE : random_below(LONGEST_BUFFER);
        vectors[i].address = (uint32_t)maybe_wild(room(size));
        vectors[i].size = (uint32_t)maybe_wild(size);
    }
    add(state, place(state, vectors, count * sizeof *vectors));
    add(state, count);
}

static wasi_subscription any_subscription(void) {
    wasi_subscription made = {.userdata = random_bits()};
    made.type = (uint8_t)maybe_wild(random_below(EVENT_FD_WRITE + 1));
    made.clock.id = (uint32_t)maybe_wild(made.type == EVENT_CLOCK ? random_below(3) : any_descriptor());
    made.clock.timeout = maybe_wild(random_below(LONGEST_BUFFER));
    made.clock.flags = (uint16_t)maybe_wild(random_below(2));
    return made;
}

static void add_subscriptions(builder *state) {
    wasi_subscription current[MOST_ITEMS];
    wasi_unstable_subscription old[MOST_ITEMS];
    uint32_t count = random_below(MOST_ITEMS + 1);
    for (uint32_t i = 0; i < count; i++) {
        wasi_subscription made = current[i] = any_subscription();
        old[i] = (wasi_unstable_subscription){.type = made.type, .identifier = made.descriptor, .clock = made.clock};
    }
    add(state,
        state->made.unstable ? place(state, old, count * sizeof *old) : place(state, current, count * sizeof *current));
    add(state, room(count * sizeof(wasi_event)));
    add(state, count);
}

static void add_parameter(builder *state, char letter) {
    switch (letter) {
    case 'd': add(state, any_descriptor()); break;
    case 'D': add(state, likely_directory()); break;
    case 'n': add(state, one_in(3) ? 0 : random_below(LONGEST_BUFFER)); break;
    case 'p': add_path(state); break;
    case 'b': add_buffer(state); break;
    case 'o': add(state, room(one_in(4) ? random_below(LARGEST_RESULT) : LARGEST_RESULT)); break;
    case 'v': add_iovecs(state); break;
    case 's': add_subscriptions(state); break;
    case 'r': add(state, any_rights()); break;
    default: add(state, small_number(letter - '0'));
    }
}

static int any_function(void) {
    uint32_t total = 0;
    for (int i = 0; i < FUNCTION_COUNT; i++) total += FUNCTIONS[i].weight;
    int chosen = 0;
    for (uint32_t left = random_below(total); left >= FUNCTIONS[chosen].weight; chosen++)
        left -= FUNCTIONS[chosen].weight;
    return chosen;
}

call random_call(uint8_t *memory) {
    builder state = {.made.function = any_function()};
    state.memory = memory;
    state.made.unstable = one_in(4);
    for (const char *letter = FUNCTIONS[state.made.function].parameters; *letter; letter++)
        add_parameter(&state, *letter);
    for (int i = 0; i < state.made.argument_count; i++) state.made.arguments[i] = maybe_wild(state.made.arguments[i]);
    return state.made;
}
