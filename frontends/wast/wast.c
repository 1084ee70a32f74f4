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
    wast_script *script;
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
    wat_reader *reader = &run->script->reader;
    if (run->script->file->timeout_ns)
        run->script->outcome = wj_store_set_timeout(run->script->store, run->script->file->timeout_ns);
    wast_require_success(run->script);
    bool is_first = reader->lexer.position == 0;
    wat_seek(reader, reader->lexer.position);
    run->is_bare_module = is_first && (wat_at_outer_field(reader) || wat_at_form(reader, "type") ||
                                       wat_at_form(reader, "import") || wat_at_form(reader, "export"));
    if (run->is_bare_module)
        wast_run_bare_module(run->script);
    else
        wast_run_command(run->script);
}

static void report_error(wast_script *script, wj_error *error) {
    if (wj_error_get_kind(error) == WJ_ERROR_UNSUPPORTED) {
        script->totals.skipped++;
        (void)fprintf(script->file->report, "%s:%u: skipped: %s\n", script->file->path, script->line,
                      wj_error_message(error));
        return;
    }
    script->totals.failed++;
    if (wj_error_offset(error) != WJ_NONE) {
        (void)fprintf(script->file->report, "%s\n", wj_error_message(wat_source_explain(&script->source, error)));
        return;
    }
    (void)fprintf(script->file->report, "%s:%u: %s", script->file->path, script->line, wj_error_message(error));
    wj_print_trace(script->file->report, script->outcome ? script->outcome : error);
}

static void run_and_count(runner *run, wat_lexer command) {
    wast_script *script = run->script;
    script->reader = (wat_reader){.lexer = command};
    script->subject = NULL;
    script->outcome = NULL;
    if (wj_arena_run(&script->reader.arena, run_command, run)) {
        script->totals.passed++;
    } else {
        wj_error *error = script->reader.error ? script->reader.error : wj_error_out_of_memory();
        if (script->subject && wj_error_get_kind(error) == WJ_ERROR_UNSUPPORTED && !script->subject->lacks[0])
            (void)snprintf(script->subject->lacks, sizeof script->subject->lacks, "%s", wj_error_message(error));
        flockfile(script->file->report); /* so that two threads' lines do not mix */
        report_error(script, error);
        funlockfile(script->file->report);
        wj_error_free(error);
    }
    if (script->outcome) wj_error_free(script->outcome);
    wj_arena_free(&script->reader.arena);
}

void wast_run_commands(wast_script *script, wat_lexer commands) {
    for (runner run = {.script = script}; !run.is_bare_module;) {
        wat_lexer command = commands;
        bool found = false;
        uint32_t start = pass_command(&commands, &found);
        if (!found) break;
        command.end = commands.position;
        script->line = wat_source_line(&script->source, start);
        run_and_count(&run, command);
    }
    wast_wait_for_all(script);
}

wj_error *wast_open(wast_script *script) {
    wj_error *error = wj_store_new(script->engine, &script->store);
    return error ? error : wj_define_plugin(script->store, "spectest", NULL);
}

void wast_close(wast_script *script) {
    wj_store_free(script->store);
    wast_free_modules(script);
}

static wj_error *run_text(wast_script *script, const char *bytes, size_t size, const char *path) {
    if (size >= 4 && memcmp(bytes, "\0asm", 4) == 0)
        return wj_error_new(WJ_ERROR_USAGE, "%s: this is a binary module, not a script", script->file->path);
    wj_error *error = wat_source_open(&script->source, bytes, size, path);
    if (error) return error;
    error = wast_open(script);
    if (!error) wast_run_commands(script, (wat_lexer){.text = script->source.text, .end = script->source.size});
    /* An empty file is more likely a failed export than a test that passes. */
    if (!error && script->line == 0) error = wj_error_new(WJ_ERROR_USAGE, "the script has no commands");
    if (error) wj_error_reword(error, "%s: %s", script->file->path, wj_error_message(error));
    wast_close(script);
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
    char shown[SHOWN_PATH];
    wj_text_escape(path, shown, sizeof shown);
    wast_file file = {.path = shown, .report = report, .timeout_ns = timeout_ns};
    wast_script script = {.file = &file, .totals = *totals, .engine = engine};
    char *bytes = NULL;
    size_t size = 0;
    int problem = read_file(path, &bytes, &size);
    wj_error *error = problem ? wj_error_new(WJ_ERROR_USAGE, "%s: cannot be read: %s", shown, strerror(problem))
                              : run_text(&script, bytes, size, path);
    *totals = script.totals;
    if (error) {
        totals->failed++;
        (void)fprintf(report, "%s\n", wj_error_message(error));
        wj_error_free(error);
    }
    free(bytes);
}
