/* The cache as a host meets it. tests/cli/test_cache.py has what the command shows. */
#include "tests/runtime/support.h"

#include <unistd.h>

enum { FUNCTIONS = 40, STEPS = 12, THREADS = 3, ROUNDS = 4, CALLS = 300, CALLS_PER_SAVE = 100 };

#define FOLDER_PATTERN WJIT_BUILD_DIR "/tests/cache-XXXXXX"

typedef struct setting {
    char folder[sizeof FOLDER_PATTERN];
    char *text;
    uint32_t from_cache; /* atomic */
    uint32_t entries;
} setting;

/* Each function is too large to be compiled in place, and adds STEPS, by a path that only late calls take or another.
 */
static char *write_module(void) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    fputs("(module $chain (func (export \"run\") (param i32) (result i32) (call $f0 (local.get 0)))", file);
    fprintf(file, "(func $f%d (param i32) (result i32) (local.get 0))", FUNCTIONS);
    for (int i = 0; i < FUNCTIONS; i++) {
        fprintf(file, "(func $f%d (param i32) (result i32) (if (i32.gt_u (local.get 0) (i32.const 700))", i);
        for (int arm = 0; arm < 2; arm++) {
            fputs(arm ? "(else" : "(then", file);
            for (int step = 0; step < STEPS; step++) fputs("(local.set 0 (i32.add (local.get 0) (i32.const 1)))", file);
            fputs(")", file);
        }
        fprintf(file, ") (call $f%d (local.get 0)))", i + 1);
    }
    fputs(")", file);
    assert_int_equal(fclose(file), 0);
    return text;
}

static void count_cached(void *here, const wj_compile_event *event) {
    __atomic_add_fetch(&((setting *)here)->from_cache, event->from_cache, __ATOMIC_RELAXED);
}

static void count_entry(void *here, const wj_cache_entry *entry) {
    assert_string_equal(entry->module, "chain");
    ((setting *)here)->entries++;
}

static wj_engine *new_engine(setting *here, wj_config config) {
    wj_engine *engine = NULL;
    config.on_compile = count_cached;
    config.callback_data = here;
    expect_success(wj_engine_new(&config, &engine));
    return engine;
}

static int set_up(void **state) {
    setting *here = *state = calloc(1, sizeof *here);
    memcpy(here->folder, FOLDER_PATTERN, sizeof FOLDER_PATTERN);
    here->text = write_module();
    return mkdtemp(here->folder) ? 0 : -1;
}

static int tear_down(void **state) {
    setting *here = *state;
    wj_engine *engine = new_engine(here, CONFIG(.cache_folder = here->folder));
    expect_success(wj_engine_clear_cache(engine));
    wj_engine_free(engine);
    int removed = rmdir(here->folder);
    free(here->text);
    free(here);
    return removed;
}

typedef struct guest {
    wj_engine *engine;
    wj_module *module;
    bool saves;
} guest;

static void *run_guest(void *data) {
    const guest *shared = data;
    world own = {0};
    expect_success(wj_store_new(shared->engine, &own.store));
    expect_success(wj_instantiate(own.store, shared->module, &own.instance));
    for (int32_t i = 0; i < CALLS; i++) {
        assert_int_equal(call(&own, "run", i), i + FUNCTIONS * STEPS);
        if (shared->saves && i % CALLS_PER_SAVE == 0) wj_engine_save_cache(shared->engine);
    }
    wj_store_free(own.store);
    return NULL;
}

static void run_once(setting *here, wj_config config) {
    wj_engine *engine = new_engine(here, config);
    wj_module *module = load_text(engine, here->text);
    run_guest(&(guest){engine, module, false});
    wj_module_free(module);
    wj_engine_free(engine);
}

static void freeing_a_module_saves_it_only_where_there_is_a_folder(void **state) {
    setting *here = *state;
    assert_int_equal(setenv("WJIT_CACHE", here->folder, 1), 0);
    run_once(here, CONFIG(.sync_compile = true));
    run_once(here, CONFIG(.sync_compile = true, .cache_folder = here->folder));
    assert_int_equal(here->from_cache, 0);
    run_once(here, CONFIG(.sync_compile = true, .cache_folder = here->folder));
    assert_true(here->from_cache > 0);

    wj_engine *engine = new_engine(here, CONFIG(.cache_folder = here->folder));
    expect_success(wj_engine_list_cache(engine, count_entry, here));
    assert_int_equal(here->entries, 1);
    wj_engine_free(engine);
}

static void compiling_needs_a_cache(void **state) {
    setting *here = *state;
    wj_engine *engine = new_engine(here, CONFIG());
    wj_module *module = load_text(engine, here->text);
    expect_error(wj_module_compile(module, NULL, NULL), WJ_ERROR_USAGE, "no cache");
    wj_module_free(module);
    wj_engine_free(engine);
}

static void guests_chores_and_saves_may_all_overlap(void **state) {
    setting *here = *state;
    for (int round = 0; round < ROUNDS; round++) {
        wj_engine *engine = new_engine(here, CONFIG(.cache_folder = here->folder, .recompile_threshold = 2000));
        guest shared = {engine, load_text(engine, here->text), true};
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, run_guest, &shared), 0);
        if (round % 2) expect_success(wj_module_compile(shared.module, NULL, NULL));
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        wj_module_free(shared.module);
        wj_engine_free(engine);
    }
    assert_true(here->from_cache > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(freeing_a_module_saves_it_only_where_there_is_a_folder, set_up, tear_down),
        cmocka_unit_test_setup_teardown(compiling_needs_a_cache, set_up, tear_down),
        cmocka_unit_test_setup_teardown(guests_chores_and_saves_may_all_overlap, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
