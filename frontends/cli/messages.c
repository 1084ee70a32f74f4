/* Errors, backtraces and the lines of --jit-summary. Standard error is line-buffered, so each line is one write. */
#include "frontends/cli/messages.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "frontends/cli/stopping.h"
#include "frontends/trace/trace.h"

enum { EXIT_STATUS_MASK = 255 };

static const double NANOSECONDS_PER_MILLISECOND = 1e6;

int cli_fail(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fputs("wjit: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
    return status;
}

bool cli_looks_mangled(const char *name) { return strncmp(name, "_Z", 2) == 0 || strncmp(name, "_R", 2) == 0; }

void cli_explain_missing_demangler(void) {
    if (!WJIT_HAS_LIBIBERTY)
        cli_fail(CLI_SUCCESS, "the names of C++ and Rust stay mangled: this wjit was built without libiberty");
}

static void print_trap(FILE *stream, const wj_error *error) {
    fprintf(stream, "%s%s", wj_error_get_kind(error) == WJ_ERROR_TRAP ? "trap: " : "", wj_error_message(error));
    wj_print_trace(stream, error);
}

static void explain_trap(const wj_error *error) {
    flockfile(stderr);
    fputs("wjit: ", stderr);
    print_trap(stderr, error);
    const wj_trace *trace = wj_error_trace(error);
    bool has_mangled = false;
    for (size_t position = 0; position < trace->count; position++)
        has_mangled |= cli_looks_mangled(trace->frames[position].function);
    if (has_mangled) cli_explain_missing_demangler();
    funlockfile(stderr);
}

static int explain(const wj_error *error) {
    if (wj_error_trap(error) == WJ_TRAP_INTERRUPTED && cli_stopping_signal()) return CLI_TRAP;
    switch (wj_error_get_kind(error)) {
    case WJ_ERROR_EXIT: return (int)(wj_error_exit_status(error) & EXIT_STATUS_MASK);
    case WJ_ERROR_USAGE: return cli_fail(CLI_USAGE, "%s", wj_error_message(error));
    case WJ_ERROR_EXCEPTION:
    case WJ_ERROR_TRAP: explain_trap(error); return CLI_TRAP;
    default: return cli_fail(CLI_FAILURE, "%s", wj_error_message(error));
    }
}

static wj_error *last_error;

int cli_report(wj_error *error) {
    if (!error) return CLI_SUCCESS;
    wj_error_free(last_error);
    last_error = error;
    return explain(error);
}

char *cli_take_last_failure(bool *was_exit) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = cli_allocated(open_memstream(&text, &size));
    *was_exit = last_error && wj_error_get_kind(last_error) == WJ_ERROR_EXIT;
    if (last_error && !*was_exit) print_trap(stream, last_error);
    fclose(stream);
    wj_error_free(last_error);
    last_error = NULL;
    return cli_allocated(text);
}

static void print_compilation(const wj_compile_event *event) {
    static const char *const tiers[WJ_TIER_COUNT] = {"Tier0", "Instrumented Tier0", "Tier1"};
    fprintf(stderr, "%s:%s(", event->module, event->function);
    for (uint32_t position = 0; position < event->type->param_count; position++)
        fprintf(stderr, "%s%s", position ? "," : "", wj_type_name(event->type->params[position]));
    fprintf(stderr, ") [%s%s]", tiers[event->tier],
            event->from_cache                           ? " from cache"
            : event->tier == WJ_TIER1 && event->at_loop ? "-OSR"
                                                        : "");
}

void cli_print_summary(void *data, const wj_compile_event *event) {
    (void)data;
    if (event->declined) return;
    flockfile(stderr);
    print_compilation(event);
    fputc('\n', stderr);
    funlockfile(stderr);
}

void cli_print_verbose_summary(void *data, const wj_compile_event *event) {
    (void)data;
    flockfile(stderr);
    print_compilation(event);
    fprintf(stderr, " %s, at %.3f ms, took %.3f ms, ", event->cause,
            (double)event->start_ns / NANOSECONDS_PER_MILLISECOND,
            (double)event->duration_ns / NANOSECONDS_PER_MILLISECOND);
    if (event->declined) {
        fprintf(stderr, "declined by %s: %s\n", event->backend, event->declined);
    } else {
        fprintf(stderr, "%s, wasm %" PRIu32 " bytes, IR %" PRIu32 " instructions, code %" PRIu32 " bytes%s%s\n",
                event->backend, event->wasm_bytes, event->ir_instructions, event->code_bytes, *event->notes ? "; " : "",
                event->notes);
    }
    funlockfile(stderr);
}

void cli_print_cache_news(void *data, const char *module, const char *message) {
    (void)data;
    fprintf(stderr, "%s: cache: %s\n", module, message);
}

static bool has_dumped; /* the engine makes one callback at a time, and none once it is silenced */

void cli_explain_missing_dump(const wj_config *config) {
    if (config->on_dump != cli_print_dump || has_dumped) return;
    cli_fail(CLI_SUCCESS, "nothing to dump: no function%s reached Tier1; --only tier1 compiles each one that is called",
             config->dump_function ? " of that name or index" : "");
    if (config->dump_function && strpbrk(config->dump_function, ":(<")) cli_explain_missing_demangler();
}

void cli_print_dump(void *data, const char *text) {
    has_dumped = true;
    (void)data;
    fputs(text, stderr);
}

void cli_print_warning(void *data, const char *message) {
    (void)data;
    cli_fail(CLI_SUCCESS, "warning: %s", message);
}

void *cli_allocated(void *memory) {
    if (!memory) _Exit(cli_fail(CLI_FAILURE, "out of memory"));
    return memory;
}

char *cli_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return cli_allocated(length < 0 ? NULL : text);
}
