/* What an embedder that lives long relies on: no leak, no allocation in a warm call, no crash without memory, no
 * writable code, and use from many threads. */
#include "tests/runtime/support.h"

#include <dirent.h>
#include <malloc.h>

static _Thread_local size_t allocations;
static _Thread_local size_t failing_allocation; /* or 0 */

/* A sanitizer has an allocator of its own, and finds leaks itself. */
#if !SANITIZED
/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static bool granted(void) { return ++allocations != failing_allocation; }

WJ_EXPORT void *malloc(size_t size) { return granted() ? __libc_malloc(size) : NULL; }
WJ_EXPORT void *calloc(size_t count, size_t size) { return granted() ? __libc_calloc(count, size) : NULL; }
WJ_EXPORT void *realloc(void *memory, size_t size) { return granted() ? __libc_realloc(memory, size) : NULL; }
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
#endif

#define STIR "(global.set 0 (i32.xor (global.get 0) (i32.load (i32.and (local.get 0) (i32.const 255)))))"

/* `sum` adds 1 to n by way of memory, a table and a small callee. It is large enough for the background thread. */
static const char summer[] =
    "(module (memory 1) (global (mut i32) (i32.const 0)) (table funcref (elem $add))"
    "(func $add (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))"
    "(func (export \"sum\") (param i32) (result i32) (i32.store (i32.const 1024) (i32.const 0))" STIR STIR STIR STIR
        STIR STIR STIR STIR STIR STIR STIR STIR
    "  (loop (i32.store (i32.const 1024) (call_indirect (param i32 i32) (result i32)"
    "           (i32.load (i32.const 1024)) (local.get 0) (i32.const 0)))"
    "    (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) (i32.load (i32.const 1024)))"
    "(func (export \"load\") (param i32) (result i32) (i32.load (local.get 0))))";

typedef struct usage {
    size_t heap_bytes, mappings, writable_code, code_views, threads, descriptors;
} usage;

static size_t count_entries(const char *path) {
    DIR *folder = opendir(path);
    assert_non_null(folder);
    size_t count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static usage measure(void) {
    usage now = {.threads = count_entries("/proc/self/task"), .descriptors = count_entries("/proc/self/fd")};
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    for (char line[4096]; fgets(line, sizeof line, maps); now.mappings++) {
        const char *rights = line + strcspn(line, " ") + 1;
        now.writable_code += rights[1] == 'w' && rights[2] == 'x';
        now.code_views += strstr(line, "wjit-code") != NULL;
    }
    fclose(maps);
    struct mallinfo2 heap = mallinfo2();
    now.heap_bytes = heap.uordblks + heap.hblkhd;
    return now;
}

/* The C library keeps a few freed blocks and thread stacks for later. A leak in each round would be far more. */
static void expect_no_growth(usage before, size_t rounds) {
    enum { SMALLEST_BLOCK = 32, SPARE_MAPPINGS = 8 };
    usage after = measure();
    /* A thread that has been joined may still be listed for a moment. */
    for (int i = 0; i < 1000 && after.threads > before.threads; i++) after = measure();
    assert_in_range(after.threads, 1, before.threads);
    assert_int_equal(after.descriptors, before.descriptors);
    assert_int_equal(after.code_views, before.code_views);
    if (sanitizer_prevents(SANITIZED, "a sanitizer has its own heap and mappings")) return;
    assert_in_range(after.mappings, 0, before.mappings + SPARE_MAPPINGS);
    assert_in_range(after.heap_bytes, 0, before.heap_bytes + rounds * SMALLEST_BLOCK - 1);
}

/* Returns the first error. It fails no test itself, so other threads may use it. */
static wj_error *run_instance(wj_engine *engine, wj_module *module, int calls) {
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    wj_error *error = wj_store_new(engine, &store);
    if (!error) error = wj_instantiate(store, module, &instance);
    for (int i = 1; !error && i <= calls; i++) {
        wj_val value = I32(i);
        error = wj_call(wj_instance_func(instance, "sum"), &value, 1, &value, 1);
        if (!error && value.i32 != i * (i + 1) / 2) error = wj_error_host("a wrong sum");
    }
    for (int i = 0; !error && i < calls; i++) {
        wj_val value = I32(-1);
        wj_error *trap = wj_call(wj_instance_func(instance, "load"), &value, 1, &value, 1);
        if (trap && wj_error_trap(trap) == WJ_TRAP_MEMORY_BOUNDS)
            wj_error_free(trap);
        else
            error = trap ? trap : wj_error_host("no trap");
    }
    wj_store_free(store);
    return error;
}

static wj_error *run_engine(wj_config config, int calls) {
    wj_engine *engine = NULL;
    wj_module *module = NULL;
    wj_error *error = wj_engine_new(&config, &engine);
    if (!error) error = wj_module_load(engine, summer, sizeof summer - 1, NULL, &module);
    if (!error) error = run_instance(engine, module, calls);
    wj_module_free(module);
    wj_engine_free(engine);
    return error;
}

static void ten_thousand_instances_leave_nothing(void **state) {
    (void)state;
    enum { ROUNDS = 10000 };
    world here;
    open_world(&here, CONFIG(.sync_compile = true, .verify = true));
    wj_module *module = load_text(here.engine, summer);
    expect_success(run_instance(here.engine, module, 100));
    wait_for_log(&here, "sum:2");
    usage before = measure();
    for (int i = 0; i < ROUNDS; i++) expect_success(run_instance(here.engine, module, 1));
    expect_no_growth(before, ROUNDS);
    wj_module_free(module);
    close_world(&here);
}

/* The last calls queue a compilation, so the engine goes while that is waiting, running or just done. */
static void a_thousand_busy_engines_leave_nothing(void **state) {
    (void)state;
    enum { WARMING = 300, ROUNDS = 1000 };
    wj_config config = CONFIG(.call_threshold = 1, .osr_threshold = 2, .verify = true);
    for (int i = 0; i < WARMING; i++) expect_success(run_engine(config, 3 + i % 4));
    usage before = measure();
    for (int i = 0; i < ROUNDS; i++) expect_success(run_engine(config, 3 + i % 4));
    expect_no_growth(before, ROUNDS);
}

static void a_timeout_leaves_no_thread(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    size_t threads = measure().threads;
    expect_success(wj_store_set_timeout(here.store, 1000000000000));
    assert_true(measure().threads > threads);
    threads = measure().threads;
    close_world(&here);
    for (int i = 0; i < 1000 && measure().threads == threads; i++) sched_yield();
    assert_int_equal(measure().threads, threads - 1);
}

static void a_warm_call_allocates_nothing(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer replaces malloc")) skip();
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, CONFIG(.only = true, .only_tier = tier));
        add_instance(&here, summer);
        size_t cold = allocations;
        call(&here, "sum", 10);
        size_t warm = allocations;
        for (int i = 0; i < 1000; i++) call(&here, "sum", 10);
        assert_true(warm > cold);
        assert_int_equal(allocations, warm);
        close_world(&here);
    }
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer replaces malloc")) skip();
    wj_config config = CONFIG(.call_threshold = 1, .osr_threshold = 1, .sync_compile = true);
    size_t refusals = 0;
    for (size_t victim = 1; victim == 1 || allocations >= victim - 1; victim++) {
        allocations = 0;
        failing_allocation = victim;
        wj_error *error = run_engine(config, 5);
        failing_allocation = 0;
        if (!error) continue;
        /* The dynamic linker's failure is a backend that did not load. */
        wj_error_kind kind = wj_error_get_kind(error);
        if (kind != WJ_ERROR_RESOURCE && kind != WJ_ERROR_PLUGIN) fail_msg("%zu: %s", victim, wj_error_message(error));
        wj_error_free(error);
        refusals++;
    }
    assert_true(refusals > 20);
}

static void no_page_is_writable_and_executable(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG(.only = true, .only_tier = WJ_TIER1));
    add_instance(&here, summer);
    usage before = measure();
    assert_int_equal(call(&here, "sum", 4), 10);
    usage after = measure();
    assert_int_equal(after.code_views, before.code_views + 2);
    assert_int_equal(after.writable_code, 0);
    assert_int_equal(after.descriptors, before.descriptors);
    close_world(&here);
}

typedef struct shared_module {
    wj_engine *engine;
    wj_module *module;
} shared_module;

static void *use_shared_module(void *data) {
    const shared_module *shared = data;
    return run_instance(shared->engine, shared->module, 150);
}

static void *use_own_engine(void *data) {
    (void)data;
    return run_engine(CONFIG(.call_threshold = 5, .verify = true), 150);
}

static void run_threads(wj_config config) {
    pthread_t threads[6];
    shared_module shared = {0};
    expect_success(wj_engine_new(&config, &shared.engine));
    shared.module = load_text(shared.engine, summer);
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, i % 3 ? use_shared_module : use_own_engine, &shared), 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *error = NULL;
        pthread_join(threads[i], &error);
        expect_success(error);
    }
    wj_module_free(shared.module);
    wj_engine_free(shared.engine);
}

static void engines_and_instances_run_on_many_threads(void **state) {
    (void)state;
    for (uint32_t round = 0; round < 20; round++)
        run_threads(CONFIG(.call_threshold = 1 + round * 5, .osr_threshold = 1 + round * round, .verify = true,
                           .only = round % 5 == 4, .only_tier = WJ_TIER1, .sync_compile = round % 5 == 3));
}

static void *enter_machine_code(void *data) {
    const shared_module *shared = data;
    return run_instance(shared->engine, shared->module, 1);
}

static void a_thread_that_ends_frees_its_signal_stack(void **state) {
    (void)state;
    enum { ROUNDS = 200 };
    shared_module shared = {0};
    expect_success(wj_engine_new(&CONFIG(.only = true, .only_tier = WJ_TIER1), &shared.engine));
    shared.module = load_text(shared.engine, summer);
    usage before = {0};
    for (int i = 0; i <= ROUNDS; i++) {
        pthread_t thread;
        void *error = NULL;
        assert_int_equal(pthread_create(&thread, NULL, enter_machine_code, &shared), 0);
        pthread_join(thread, &error);
        expect_success(error);
        if (i == 0) before = measure();
    }
    expect_no_growth(before, ROUNDS);
    wj_module_free(shared.module);
    wj_engine_free(shared.engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timeout_leaves_no_thread),
        cmocka_unit_test(ten_thousand_instances_leave_nothing),
        cmocka_unit_test(a_thousand_busy_engines_leave_nothing),
        cmocka_unit_test(a_warm_call_allocates_nothing),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(no_page_is_writable_and_executable),
        cmocka_unit_test(engines_and_instances_run_on_many_threads),
        cmocka_unit_test(a_thread_that_ends_frees_its_signal_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
