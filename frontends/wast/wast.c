/* Cuts a script into commands, runs each, and counts and reports how it ended. A command that is itself malformed fails
 * alone: its end is found first, by its parentheses. */
#include "frontends/wast/wast.h"

#include <errno.h>

#include "core/base/error.h"
#include "core/base/name.h"
#include "frontends/trace/trace.h"
#include "frontends/wast/script.h"
#include "frontends/wat/parser.h"

enum { READ_CHUNK = 64 << 10, SHOWN_PATH = 1024 };

typedef struct runner {
    wast_script script;
    char path[SHOWN_PATH];
    FILE *report;
    wj_wast_totals *totals;
    uint64_t timeout_ns;
    bool is_bare_module;
} runner;

/* Moves `lexer` past one command, or past all that stands before the next, and returns where that starts. */
static uint32_t pass_command(wat_lexer *lexer, bool *found) {
    wat_token first = wat_lex(lexer);
    *found = first.kind != WAT_END;
    for (uint32_t depth = first.kind == WAT_OPEN; depth > 0;) {
        wat_token_kind kind = wat_lex(lexer).kind;
        if (kind == WAT_END) break;
        depth = depth + (kind == WAT_OPEN) - (kind == WAT_CLOSE);
    }
    for (wat_lexer ahead = *lexer; first.kind != WAT_OPEN; *lexer = ahead) {
        wat_token_kind kind = wat_lex(&ahead).kind;
        if (kind == WAT_OPEN || kind == WAT_END) break;
    }
    return first.position;
}

static void run_command(void *data) {
    runner *run = data;
    wat_reader *reader = &run->script.reader;
    if (run->timeout_ns) run->script.outcome = wj_store_set_timeout(run->script.store, run->timeout_ns);
    wast_require_success(&run->script);
    bool is_first = reader->lexer.position == 0;
    wat_seek(reader, reader->lexer.position);
    run->is_bare_module = is_first && (wat_at_outer_field(reader) || wat_at_form(reader, "type") ||
                                       wat_at_form(reader, "import") || wat_at_form(reader, "export"));
    if (run->is_bare_module)
        wast_run_bare_module(&run->script);
    else
        wast_run_command(&run->script);
}

static void report_error(runner *run, wj_error *error) {
    wast_script *script = &run->script;
    if (wj_error_get_kind(error) == WJ_ERROR_UNSUPPORTED) {
        run->totals->skipped++;
        (void)fprintf(run->report, "%s:%u: skipped: %s\n", run->path, script->line, wj_error_message(error));
        return;
    }
    run->totals->failed++;
    if (wj_error_offset(error) != WJ_NONE) {
        (void)fprintf(run->report, "%s\n", wj_error_message(wat_source_explain(&script->source, error)));
        return;
    }
    (void)fprintf(run->report, "%s:%u: %s", run->path, script->line, wj_error_message(error));
    wj_print_trace(run->report, script->outcome ? script->outcome : error);
}

static void run_and_count(runner *run, wat_lexer command) {
    wast_script *script = &run->script;
    script->reader = (wat_reader){.lexer = command};
    script->subject = NULL;
    script->outcome = NULL;
    if (wj_arena_run(&script->reader.arena, run_command, run)) {
        run->totals->passed++;
    } else {
        wj_error *error = script->reader.error ? script->reader.error : wj_error_out_of_memory();
        if (script->subject && wj_error_get_kind(error) == WJ_ERROR_UNSUPPORTED && !script->subject->lacks[0])
            (void)snprintf(script->subject->lacks, sizeof script->subject->lacks, "%s", wj_error_message(error));
        report_error(run, error);
        wj_error_free(error);
    }
    if (script->outcome) wj_error_free(script->outcome);
    wj_arena_free(&script->reader.arena);
}

static void run_commands(runner *run) {
    wast_script *script = &run->script;
    wat_lexer rest = {.text = script->source.text, .end = script->source.size};
    while (!run->is_bare_module) {
        wat_lexer command = rest;
        bool found = false;
        uint32_t start = pass_command(&rest, &found);
        if (!found) break;
        command.end = rest.position;
        script->line = wat_source_line(&script->source, start);
        run_and_count(run, command);
    }
}

static wj_error *run_text(runner *run, const char *bytes, size_t size, const char *path) {
    wast_script *script = &run->script;
    if (size >= 4 && memcmp(bytes, "\0asm", 4) == 0)
        return wj_error_new(WJ_ERROR_USAGE, "%s: this is a binary module, not a script", run->path);
    wj_error *error = wat_source_open(&script->source, bytes, size, path);
    if (error) return error;
    error = wj_store_new(script->engine, &script->store);
    if (!error) {
        error = wj_define_plugin(script->store, "spectest", NULL);
        if (!error) run_commands(run);
        /* An empty file is more likely a failed export than a test that passes. */
        if (!error && script->line == 0) error = wj_error_new(WJ_ERROR_USAGE, "the script has no commands");
        wj_store_free(script->store);
    }
    if (error) wj_error_reword(error, "%s: %s", run->path, wj_error_message(error));
    wast_free_modules(script);
    wat_source_close(&script->source);
    return error;
}

/* Reads to the end, since a pipe has no size. Returns 0 or an errno. The caller frees `*bytes` either way. */
static int read_file(const char *path, char **bytes, size_t *size) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!file) return errno;
    int problem = 0;
    for (size_t capacity = READ_CHUNK; !problem && !feof(file); capacity *= 2) {
        char *larger = *size > WAT_SOURCE_LIMIT ? NULL : realloc(*bytes, capacity);
        if (!larger) {
            problem = *size > WAT_SOURCE_LIMIT ? EFBIG : ENOMEM;
            break;
        }
        *bytes = larger;
        *size += fread(larger + *size, 1, capacity - *size, file);
        if (ferror(file)) problem = errno;
    }
    if (file != stdin) (void)fclose(file);
    return problem;
}

void wj_wast_run_file(wj_engine *engine, const char *path, uint64_t timeout_ns, FILE *report, wj_wast_totals *totals) {
    runner run = {.script.engine = engine, .report = report, .totals = totals, .timeout_ns = timeout_ns};
    wj_text_escape(path, run.path, sizeof run.path);
    char *bytes = NULL;
    size_t size = 0;
    int problem = read_file(path, &bytes, &size);
    wj_error *error = problem ? wj_error_new(WJ_ERROR_USAGE, "%s: cannot be read: %s", run.path, strerror(problem))
                              : run_text(&run, bytes, size, path);
    if (error) {
        totals->failed++;
        (void)fprintf(report, "%s\n", wj_error_message(error));
        wj_error_free(error);
    }
    free(bytes);
}
