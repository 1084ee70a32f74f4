/* Runs one program on an engine for each way. After every call the results or the trap, the globals and the memory
 * must be those of the first way, bit for bit. */
#include "compare.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frontends/wat/wat.h"

enum { PATIENCE_SECONDS = 30, LONGEST_EXPORT = 16 };

/* The first verdict stands. Returns false. */
__attribute__((format(printf, 3, 4))) static bool conclude(findings *found, verdict reached, const char *format, ...) {
    if (found->verdict != AGREED) return false;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(found->cause, sizeof found->cause, format, arguments);
    va_end(arguments);
    found->verdict = reached;
    return false;
}

static bool succeeded(findings *found, verdict otherwise, wj_error *error) {
    if (!error) return true;
    conclude(found, otherwise, "%s", wj_error_message(error));
    wj_error_free(error);
    return false;
}

/* A backend declines when one of its own checks fails, and the function would then stay in a lower tier unnoticed. */
static void note_compilation(void *data, const wj_compile_event *event) {
    findings *found = data;
    if (event->declined)
        conclude(found, FAILED, "%s declined %s: %s", event->backend, event->function, event->declined);
    else if (event->tier == WJ_TIER1)
        (event->at_loop ? found->tier1_loops : found->tier1_functions)[found->way]++;
}

static bool make_engine(comparison *compared, uint32_t index) {
    if (compared->engines[index]) return true;
    const char *options[] = {compared->ways[index].option, NULL};
    wj_config config = compared->ways[index].config;
    config.size = sizeof config;
    config.verify = config.sync_compile = true;
    config.backend_options = options;
    config.on_compile = note_compilation;
    config.callback_data = compared->findings;
    return succeeded(compared->findings, UNUSABLE, wj_engine_new(&config, &compared->engines[index]));
}

/* ---- Observing. */

static void keep_value(wj_val *kept, wj_val value) {
    kept->type = value.type;
    memcpy(kept->v128.u8, value.v128.u8, value_bytes(value.type));
}

static void observe_state(wj_instance *instance, observation *seen) {
    for (uint32_t i = 0; i < MOST_GLOBALS; i++) {
        char name[LONGEST_EXPORT];
        wj_extern global;
        size_t size = (size_t)snprintf(name, sizeof name, "g%u", i);
        if (wj_instance_export(instance, (wj_name){name, size}, &global))
            keep_value(&seen->globals[i], wj_global_get(global.global));
    }
    size_t size = 0;
    const uint8_t *memory = wj_instance_memory(instance, &size);
    uint64_t sum = 0, word = 0;
    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, memory + at, sizeof word);
        word *= CHECKSUM_FACTOR + at;
        sum += word ^ word >> 32;
    }
    seen->checksum = sum;
}

static bool observe_call(findings *found, wj_instance *instance, const call *made, observation *seen) {
    char name[LONGEST_EXPORT];
    (void)snprintf(name, sizeof name, "f%u", made->function);
    const wj_func *function = wj_instance_func(instance, name), *refuel = wj_instance_func(instance, "refuel");
    if (!function) return conclude(found, REJECTED, "%s is missing", name);
    if (refuel && !succeeded(found, FAILED, wj_call(refuel, NULL, 0, NULL, 0))) return false;
    wj_val results[MOST_RESULTS];
    uint32_t count = wj_func_type(function)->result_count;
    wj_error *error = wj_call(function, made->arguments, made->argument_count, results, count);
    bool threw = error && wj_error_get_kind(error) == WJ_ERROR_EXCEPTION;
    if (error && !threw && wj_error_get_kind(error) != WJ_ERROR_TRAP) return succeeded(found, FAILED, error);
    memset(seen, 0, sizeof *seen);
    if (error) {
        const char *message = wj_error_message(error);
        seen->trap = threw ? UNCAUGHT_EXCEPTION : wj_error_trap(error);
        (void)snprintf(seen->trap_message, sizeof seen->trap_message, "%.*s", (int)strcspn(message, ":,(\n0123456789"),
                       message);
        wj_error_free(error);
    }
    for (; !seen->trap && seen->result_count < count; seen->result_count++)
        keep_value(&seen->results[seen->result_count], results[seen->result_count]);
    observe_state(instance, seen);
    return found->verdict == AGREED;
}

static bool same_values(findings *found, const char *noun, const wj_val *expected, const wj_val *seen, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (memcmp(expected[i].v128.u8, seen[i].v128.u8, sizeof(wj_v128)) == 0) continue;
        conclude(found, DIFFERED, "%s %u is ", noun, i);
        FILE *cause = fmemopen(found->cause, sizeof found->cause, "a");
        if (!cause) return false;
        print_value(cause, seen[i]);
        (void)fputs(", not ", cause);
        print_value(cause, expected[i]);
        (void)fclose(cause);
        return false;
    }
    return true;
}

static bool same_observation(findings *found, const observation *expected, const observation *seen) {
    if (seen->trap != expected->trap)
        return conclude(found, DIFFERED, "%s, where %s was expected", seen->trap ? seen->trap_message : "no trap",
                        expected->trap ? expected->trap_message : "no trap");
    return same_values(found, "result", expected->results, seen->results, expected->result_count) &&
           same_values(found, "global", expected->globals, seen->globals, MOST_GLOBALS) &&
           (seen->checksum == expected->checksum || conclude(found, DIFFERED, "the memory differs"));
}

static bool run_calls(findings *found, wj_instance *instance, const program *tested) {
    found->has_checksum = wj_instance_func(instance, "checksum") != NULL;
    found->has_fuel = wj_instance_func(instance, "refuel") != NULL;
    for (found->call = 0; found->call < tested->call_count; found->call++) {
        observation seen = {0}, *expected = &found->expected[found->call];
        if (!observe_call(found, instance, &tested->calls[found->call], found->way == 0 ? expected : &seen))
            return false;
        if (found->way > 0 && !same_observation(found, expected, &seen)) return false;
        found->calls += found->way == 0;
        found->traps += found->way == 0 && expected->trap;
    }
    return true;
}

static bool run_way(comparison *compared, const program *tested, const uint8_t *binary, size_t size) {
    findings *found = compared->findings;
    found->call = WJ_NONE;
    if (compared->ways[found->way].judge)
        return compared->ways[found->way].judge(tested, found) ||
               conclude(found, DIFFERED, "the outside judge does not agree");
    if (!make_engine(compared, found->way)) return false;
    wj_engine *engine = compared->engines[found->way];
    wj_module *module = NULL;
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    bool agreed = succeeded(found, REJECTED, wj_module_load_binary(engine, binary, size, NULL, &module)) &&
                  succeeded(found, FAILED, wj_store_new(engine, &store)) &&
                  succeeded(found, REJECTED, wj_instantiate(store, module, &instance)) &&
                  run_calls(found, instance, tested);
    if (store) wj_store_free(store);
    if (module) wj_module_free(module);
    return agreed;
}

static bool translate(findings *found, const program *tested, uint8_t **binary, size_t *binary_size) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file) return conclude(found, UNUSABLE, "out of memory");
    print_module(file, tested);
    bool translated = fclose(file) == 0
                          ? succeeded(found, REJECTED, wj_wat_translate(text, size, NULL, binary, binary_size))
                          : conclude(found, UNUSABLE, "out of memory");
    free(text);
    return translated;
}

bool compare_ways(comparison *compared, const program *tested, uint32_t only) {
    findings *found = compared->findings;
    found->seed = tested->seed;
    found->way = 0;
    found->call = WJ_NONE;
    alarm(PATIENCE_SECONDS);
    uint8_t *binary = NULL;
    size_t size = 0;
    bool agreed = translate(found, tested, &binary, &size);
    for (uint32_t index = 0; agreed && index < compared->way_count; index++) {
        if (index > 0 && only != WJ_NONE && index != only) continue;
        found->way = index;
        agreed = run_way(compared, tested, binary, size);
    }
    free(binary);
    alarm(0);
    found->programs++;
    return agreed;
}

verdict in_child(comparison *compared, void (*work)(void *data), void *data) {
    findings *found = compared->findings;
    found->verdict = AGREED;
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        work(data);
        for (uint32_t i = 0; i < compared->way_count; i++)
            if (compared->engines[i]) wj_engine_free(compared->engines[i]);
        exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        conclude(found, UNUSABLE, "cannot start a process");
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        conclude(found, HUNG, "still running after %d seconds", PATIENCE_SECONDS);
    else if (WIFSIGNALED(status))
        conclude(found, CRASHED, "crashed: %s", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        conclude(found, CRASHED, "exited with status %d", WEXITSTATUS(status));
    return found->verdict;
}
