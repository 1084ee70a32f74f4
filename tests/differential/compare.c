/* Runs one program on an engine for each way. After every call the results or the trap, the globals and the memories
 * must be those of the first way, bit for bit. */
#include "compare.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frontends/wat/wat.h"

enum { PATIENCE_SECONDS = 30, LONGEST_EXPORT = 16 };

typedef struct binary {
    uint8_t *bytes; /* NULL if the program has no such module */
    size_t size;
} binary;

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
    else if (event->from_cache)
        found->from_cache++;
    else if (event->tier == WJ_TIER1)
        (event->at_loop ? found->tier1_loops : found->tier1_functions)[found->way]++;
}

static bool make_engine(comparison *compared, uint32_t index) {
    if (compared->engines[index]) return true;
    const char *options[] = {compared->ways[index].option, NULL};
    wj_config config = compared->ways[index].config;
    config.size = sizeof config;
    config.verify = !compared->skips_self_checks;
    config.sync_compile = true;
    config.fuel = compared->findings->is_metered;
    config.native_relaxed_simd &= !config.fuel; /* its operations have prices of their own */
    config.backend_options = options;
    config.on_compile = note_compilation;
    config.callback_data = compared->findings;
    return succeeded(compared->findings, UNUSABLE, wj_engine_new(&config, &compared->engines[index]));
}

/* ---- Observing. */

static bool give_fuel(findings *found, wj_store *store, uint64_t units) {
    return !found->is_metered || succeeded(found, FAILED, wj_store_set_fuel(store, units));
}

/* Of any magnitude up to what a long call uses. */
static uint64_t budget_of_call(const findings *found) {
    enum { MOST_BITS = 16 };
    uint64_t random = found->seed * MOST_CALLS + found->call, bits = 1 + next_random(&random) % MOST_BITS;
    return next_random(&random) >> (64 - bits);
}

static bool observe_call(findings *found, wj_instance *const *instances, const call *made, observation *seen) {
    wj_instance *instance = instances[MAIN];
    char name[LONGEST_EXPORT];
    (void)snprintf(name, sizeof name, "f%u", made->function);
    const wj_func *function = wj_instance_func(instance, name), *refuel = wj_instance_func(instance, "refuel");
    if (!function) return conclude(found, REJECTED, "%s is missing", name);
    if (refuel && !succeeded(found, FAILED, wj_call(refuel, NULL, 0, NULL, 0))) return false;
    wj_val results[MOST_RESULTS];
    uint32_t count = wj_func_type(function)->result_count;
    wj_store *store = wj_instance_store(instance);
    give_fuel(found, store, budget_of_call(found));
    wj_error *error = wj_call(function, made->arguments, made->argument_count, results, count);
    bool threw = error && wj_error_get_kind(error) == WJ_ERROR_EXCEPTION;
    if (error && !threw && wj_error_get_kind(error) != WJ_ERROR_TRAP) return succeeded(found, FAILED, error);
    memset(seen, 0, sizeof *seen);
    seen->fuel_left = wj_store_fuel(store);
    give_fuel(found, store, UINT64_MAX);
    if (error) {
        const char *message = wj_error_message(error);
        seen->trap = threw ? UNCAUGHT_EXCEPTION : wj_error_trap(error);
        (void)snprintf(seen->trap_message, sizeof seen->trap_message, "%.*s", (int)strcspn(message, ":,(\n0123456789"),
                       message);
        wj_error_free(error);
    }
    for (; !seen->trap && seen->result_count < count; seen->result_count++)
        keep_value(&seen->results[seen->result_count], results[seen->result_count]);
    observe_state(instances, seen);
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
    if (seen->fuel_left != expected->fuel_left)
        return conclude(found, DIFFERED, "%" PRIu64 " units of fuel are left, not %" PRIu64, seen->fuel_left,
                        expected->fuel_left);
    return same_values(found, "result", expected->results, seen->results, expected->result_count) &&
           same_values(found, "global", expected->globals, seen->globals, MOST_GLOBALS) &&
           (memcmp(seen->checksums, expected->checksums, sizeof seen->checksums) == 0 ||
            conclude(found, DIFFERED, "a memory differs"));
}

static bool run_calls(findings *found, wj_instance *const *instances, const program *tested) {
    for (role each = 0; each < ROLE_COUNT; each++)
        found->has_checksum[each] = instances[each] && wj_instance_func(instances[each], "checksum");
    found->has_fuel = wj_instance_func(instances[MAIN], "refuel") != NULL;
    for (found->call = 0; found->call < tested->call_count; found->call++) {
        observation seen = {0}, *expected = &found->expected[found->call];
        if (!observe_call(found, instances, &tested->calls[found->call], found->way == 0 ? expected : &seen))
            return false;
        if (found->way > 0 && !same_observation(found, expected, &seen)) return false;
        found->calls += found->way == 0;
        found->traps += found->way == 0 && expected->trap;
        found->fuel_traps += found->way == 0 && expected->trap == WJ_TRAP_OUT_OF_FUEL;
    }
    return true;
}

static bool load(findings *found, wj_engine *engine, binary source, wj_module **module) {
    return !source.bytes ||
           succeeded(found, REJECTED, wj_module_load_binary(engine, source.bytes, source.size, NULL, module));
}

static bool instantiate(findings *found, wj_store *store, wj_module *module, wj_instance **instance) {
    return succeeded(found, REJECTED, define_host(store, module)) &&
           succeeded(found, REJECTED, wj_instantiate(store, module, instance));
}

static bool instantiate_peer(findings *found, wj_store *store, wj_module *peer, wj_instance **instance) {
    return instantiate(found, store, peer, instance) &&
           succeeded(found, FAILED, wj_define_instance(store, (wj_name){"peer", strlen("peer")}, *instance));
}

static bool run_once(findings *found, wj_engine *engine, const program *tested, binary peer_binary, binary main_binary,
                     bool fills_cache) {
    wj_module *peer = NULL, *module = NULL;
    wj_store *store = NULL;
    wj_instance *instances[ROLE_COUNT] = {0};
    bool agreed = load(found, engine, peer_binary, &peer) && load(found, engine, main_binary, &module) &&
                  succeeded(found, FAILED, wj_store_new(engine, &store)) && give_fuel(found, store, UINT64_MAX) &&
                  (!peer || instantiate_peer(found, store, peer, &instances[PEER])) &&
                  (!tested->has_twin || instantiate(found, store, module, &instances[TWIN])) &&
                  instantiate(found, store, module, &instances[MAIN]) && run_calls(found, instances, tested);
    if (agreed && fills_cache)
        agreed = succeeded(found, FAILED, wj_module_compile(module, NULL, NULL)) &&
                 (!peer || succeeded(found, FAILED, wj_module_compile(peer, NULL, NULL)));
    wj_store_free(store);
    wj_module_free(module);
    wj_module_free(peer);
    return agreed;
}

/* The first run makes only some of the calls, or none, so the second leaves cached code by its exits and its counters.
 */
static bool run_through_cache(findings *found, wj_engine *engine, const program *tested, binary peer, binary module) {
    program start = *tested;
    start.call_count = tested->call_count * (uint32_t)(tested->seed % 4) / 4;
    bool agreed = succeeded(found, UNUSABLE, wj_engine_clear_cache(engine)) &&
                  run_once(found, engine, &start, peer, module, true) &&
                  run_once(found, engine, tested, peer, module, true);
    uint64_t earlier = found->from_cache;
    agreed = agreed && run_once(found, engine, tested, peer, module, false) &&
             (found->from_cache > earlier || tested->call_count == 0 ||
              conclude(found, UNUSABLE, "no code came from the cache"));
    return succeeded(found, UNUSABLE, wj_engine_clear_cache(engine)) && agreed;
}

static bool run_way(comparison *compared, const program *tested, binary peer, binary module) {
    findings *found = compared->findings;
    const way *chosen = &compared->ways[found->way];
    found->call = WJ_NONE;
    if (chosen->judge)
        return chosen->judge(tested, found) || conclude(found, DIFFERED, "the outside judge does not agree");
    if (compared->ways[found->way].config.gc_stress && found->way > 0 && !tested->has_objects) return true;
    if (!make_engine(compared, found->way)) return false;
    wj_engine *engine = compared->engines[found->way];
    return chosen->config.cache_folder ? run_through_cache(found, engine, tested, peer, module)
                                       : run_once(found, engine, tested, peer, module, false);
}

static bool translate(findings *found, const node *fields, binary *made) {
    if (!fields) return true;
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file) return conclude(found, UNUSABLE, "out of memory");
    print_module(file, "", fields, false);
    bool translated = fclose(file) == 0
                          ? succeeded(found, REJECTED, wj_wat_translate(text, size, NULL, &made->bytes, &made->size))
                          : conclude(found, UNUSABLE, "out of memory");
    free(text);
    return translated;
}

/* The ways after the first take turns, but an outside judge, which is the last, sees every module. */
static bool is_sampled(const comparison *compared, uint64_t seed, uint32_t index) {
    if (compared->sample == 0 || compared->ways[index].judge) return true;
    uint32_t others = compared->way_count - 1 - (compared->ways[compared->way_count - 1].judge != NULL);
    return (index + seed * compared->sample) % others < compared->sample;
}

bool compare_ways(comparison *compared, const program *tested, uint32_t only) {
    findings *found = compared->findings;
    found->seed = tested->seed;
    found->way = 0;
    found->call = WJ_NONE;
    alarm(PATIENCE_SECONDS);
    binary peer = {0}, module = {0};
    bool agreed = translate(found, tested->peer, &peer) && translate(found, tested->module, &module);
    for (uint32_t index = 0; agreed && index < compared->way_count; index++) {
        if (index > 0 && (only == WJ_NONE ? !is_sampled(compared, tested->seed, index) : index != only)) continue;
        found->way = index;
        agreed = run_way(compared, tested, peer, module);
    }
    free(peer.bytes);
    free(module.bytes);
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
