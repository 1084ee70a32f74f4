/* The wjit command: reads the options, makes an engine, runs one command, and leaves at once. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/folders.h"
#include "frontends/cli/messages.h"

/* Freeing would wait for the compiler's thread, so it is done only where a leak checker or gcov is watching. */
#if defined(__SANITIZE_ADDRESS__) || defined(WJIT_COVERAGE)
#define FREE_AT_EXIT true
#elif defined(__has_feature)
#define FREE_AT_EXIT __has_feature(address_sanitizer)
#else
#define FREE_AT_EXIT false
#endif

/* If a standard stream is closed, the next file that wjit opens would take its number, and the guest could reach that
 * file. A stand-in that is open the wrong way round holds the place, and fails as the closed stream would. */
static void hold_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            _exit(cli_fail(CLI_FAILURE, "cannot open /dev/null: %s", strerror(errno)));
}

static int run_command(cli_session *session) {
    const cli_options *options = session->options;
    if (options->command == CLI_HELP) {
        cli_print_help(stdout, options->helps_with_all);
        return CLI_SUCCESS;
    }
    if (options->command == CLI_VERSION) {
        printf("wjit %s\n", wj_version());
        return CLI_SUCCESS;
    }
    if (cli_check_folders(options) != CLI_SUCCESS) return CLI_FAILURE;
    wj_config config = options->config;
    config.on_warning = cli_print_warning;
    wj_error *error = options->report_path ? wj_report_start(&config, options->report_format, &session->report) : NULL;
    if (!error) error = wj_engine_new(&config, &session->engine);
    return error ? cli_report(error) : cli_command_info_of(options->command)->run(session);
}

/* The guest's failure outranks a backend's. */
static int end_run(wj_engine *engine, int status) {
    wj_engine_silence(engine);
    int finished = cli_report(wj_engine_finish(engine));
    return status != CLI_SUCCESS ? status : finished;
}

static int flush_output(int status) {
    if (fflush(stdout) != 0 || ferror(stdout))
        status = cli_fail(status ? status : CLI_FAILURE, "cannot write to standard output: %s", strerror(errno));
    fflush(stderr);
    return status;
}

/* Each compilation takes and frees an arena. By default malloc gives that back to the system, and the next compilation
 * pays for the page faults again. This is a choice for the whole process, so the library does not make it. */
static void keep_freed_memory(void) {
    enum { LARGEST_KEPT_BLOCK = 16 << 20, MOST_KEPT = 64 << 20, GROWTH_STEP = 1 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
    mallopt(M_TOP_PAD, GROWTH_STEP);
}

int main(int count, char **words) {
    keep_freed_memory();
    hold_closed_streams();
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (count < 2) {
        cli_print_help(stderr, false);
        return CLI_USAGE;
    }

    cli_options options;
    cli_session session = {.options = &options};
    int status = cli_options_parse(&options, words + 1);
    if (status == CLI_SUCCESS) status = run_command(&session);
    if (session.engine) status = end_run(session.engine, status);
    if (session.engine && status == CLI_SUCCESS) cli_explain_missing_dump(&options.config);
    status = flush_output(status);
    if (!FREE_AT_EXIT) _exit(status);

    wj_store_free(session.store);
    wj_engine_free(session.engine);
    wj_report_free(session.report);
    cli_options_free(&options);
    return status;
}
