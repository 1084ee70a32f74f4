/* A program as a script, for people, for `wjit wast` and for wabt. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compare.h"

static void print_values(FILE *file, const wj_val *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        (void)fputc(' ', file);
        print_value(file, values[i]);
    }
    (void)fputc(')', file);
}

static void print_call(FILE *file, const call *made, const observation *expected) {
    bool threw = expected->trap == UNCAUGHT_EXCEPTION;
    (void)fprintf(file, "(assert_%s (invoke \"f%u\"",
                  threw            ? "exception"
                  : expected->trap ? "trap"
                                   : "return",
                  made->function);
    print_values(file, made->arguments, made->argument_count);
    if (expected->trap && !threw) (void)fprintf(file, " \"%s\"", expected->trap_message);
    print_values(file, expected->results, expected->result_count);
    (void)fputc('\n', file);
}

static void print_state(FILE *file, const observation *expected, const bool *has_checksum) {
    static const char *const names[ROLE_COUNT] = {"$peer ", "$twin ", ""};
    for (uint32_t i = 0; i < MOST_GLOBALS; i++) {
        if (expected->globals[i].type == WJ_VOID) continue;
        (void)fprintf(file, "(assert_return (get \"g%u\")", i);
        print_values(file, &expected->globals[i], 1);
        (void)fputc('\n', file);
    }
    for (role each = 0; each < ROLE_COUNT; each++)
        if (has_checksum[each])
            (void)fprintf(file, "(assert_return (invoke %s\"checksum\") (i64.const %lld))\n", names[each],
                          (long long)expected->checksums[each]);
}

static void print_instances(FILE *file, const program *tested) {
    if (tested->peer) {
        print_module(file, " $peer", tested->peer, true);
        (void)fputs("(register \"peer\")\n", file);
    }
    print_module(file, tested->has_twin ? " definition $both" : "", tested->module, true);
    if (tested->has_twin) (void)fputs("(module instance $twin $both)\n(module instance $main $both)\n", file);
}

void print_script(FILE *file, const program *tested, const findings *found, bool checks_every_state) {
    print_instances(file, tested);
    for (uint32_t i = 0; i < tested->call_count; i++) {
        if (found->has_fuel) (void)fputs("(invoke \"refuel\")\n", file);
        print_call(file, &tested->calls[i], &found->expected[i]);
        if (checks_every_state || i + 1 == tested->call_count)
            print_state(file, &found->expected[i], found->has_checksum);
    }
}

/* Whether a program on PATH ends with status 0. Its output is dropped. */
static bool run_quietly(char *const *words) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    bool ran =
        posix_spawnp(&child, words[0], &actions, NULL, words, environ) == 0 && waitpid(child, &status, 0) == child;
    posix_spawn_file_actions_destroy(&actions);
    if (!ran) (void)fprintf(stderr, "cannot run %s\n", words[0]);
    return ran && status == 0;
}

/* wast2json 1.0.32 leaves out the commas between the result types of a call that traps. Each "}{" has a space in the
 * same type, which can make room for one. */
static bool mend_json(const char *path) {
    static const char broken[] = "}{\"type\": ", mended[] = "},{\"type\":";
    FILE *file = fopen(path, "r+e");
    if (!file) return false;
    char *json = NULL;
    size_t capacity = 0;
    bool done = getdelim(&json, &capacity, '\0', file) > 0;
    for (char *at = json; done && (at = strstr(at, broken)) != NULL;) memcpy(at, mended, sizeof mended - 1);
    done = done && fseek(file, 0, SEEK_SET) == 0 && fputs(json, file) >= 0;
    free(json);
    return fclose(file) == 0 && done;
}

bool wabt_agrees(const program *tested, const findings *found) {
    enum { SCRIPT, JSON, FIRST_BINARY, SECOND_BINARY, FILE_COUNT };
    static const char *const names[FILE_COUNT] = {"test.wast", "test.json", "test.0.wasm", "test.1.wasm"};
    char folder[] = "/tmp/wjit-differential-XXXXXX", paths[FILE_COUNT][sizeof folder + 16];
    if (!mkdtemp(folder)) return false;
    for (int i = 0; i < FILE_COUNT; i++) (void)snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
    FILE *file = fopen(paths[SCRIPT], "we");
    if (file) print_script(file, tested, found, true);
    bool agreed = file && fclose(file) == 0 &&
                  run_quietly((char *[]){"wast2json", paths[SCRIPT], "-o", paths[JSON], NULL}) &&
                  mend_json(paths[JSON]) && run_quietly((char *[]){"spectest-interp", paths[JSON], NULL});
    for (int i = 0; i < FILE_COUNT; i++) (void)unlink(paths[i]);
    (void)rmdir(folder);
    return agreed;
}
