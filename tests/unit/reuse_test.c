/* What makes instances cheap: images of data, spare memories and stacks, and plugins that stay loaded. None of it may
 * show in what a guest sees. */
#include "tests/runtime/support.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/engine/store.h"
#include "core/objects/module.h"

enum { HOST_PAGE = 4096, DATA_AT = 5000, DATA_SIZE = 10 * HOST_PAGE, PAGES = 2, ROUNDS = 4 };

#define FUNCTIONS                                                                                                      \
    "(func (export \"load\") (param i32) (result i32) (i32.load8_u (local.get 0)))"                                    \
    "(func (export \"grow\") (param i32) (result i32) (memory.grow (local.get 0)))"                                    \
    "(func (export \"passive\") (param i32) (result i32)"                                                              \
    "  (memory.init $passive (i32.const 0) (i32.const 0) (local.get 0)) (i32.load8_u (i32.const 0)))"                  \
    "(func (export \"active\") (param i32) (result i32)"                                                               \
    "  (memory.init $large (i32.const 0) (i32.const 0) (local.get 0)) (i32.const 0))"

/* Its data is DATA_SIZE spaces that end in `last`, of which a later segment writes over the second. */
static wj_module *load_with_data(wj_engine *engine, const char *before, char last, const char *after) {
    char *text = NULL;
    assert_true(asprintf(&text,
                         "%s (data $large (i32.const %d) \"%*c\") (data $passive \"p\") (data (i32.const %d) \"!\") %s "
                         "%s",
                         before, DATA_AT, DATA_SIZE, last, DATA_AT + 1, after, FUNCTIONS) > 0);
    wj_module *module = load_text(engine, text);
    free(text);
    return module;
}

static void expect_new_memory(const wj_memory *memory, char last) {
    static uint8_t expected[PAGES * WJ_PAGE_SIZE];
    memset(expected + DATA_AT, ' ', DATA_SIZE);
    expected[DATA_AT + 1] = '!';
    expected[DATA_AT + DATA_SIZE - 1] = (uint8_t)last;
    assert_int_equal(memory->size, sizeof expected);
    assert_memory_equal(memory->base, expected, sizeof expected);
}

/* Puts a new instance in a new store. */
static wj_memory *start_over(world *here, wj_module *module) {
    wj_store_free(here->store);
    expect_success(wj_store_new(here->engine, &here->store));
    expect_success(wj_instantiate(here->store, module, &here->instance));
    return here->instance->memory;
}

/* Whether the page is the process's own copy, and not a file's or absent. */
static bool is_copied(const uint8_t *address) {
    enum { PRESENT = 63, OF_A_FILE = 61 };
    uint64_t entry = 0;
    int file = open("/proc/self/pagemap", O_RDONLY);
    assert_int_equal(pread(file, &entry, sizeof entry, (off_t)((uintptr_t)address / HOST_PAGE * sizeof entry)), 8);
    close(file);
    return entry >> PRESENT && !(entry >> OF_A_FILE & 1);
}

static void each_instance_starts_afresh_whatever_the_last_did(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, ONLY(tier));
        wj_module *module = load_with_data(here.engine, "(memory 2)", 'a', "");
        const uint8_t *previous = NULL;
        for (int round = 0; round < ROUNDS; round++) {
            wj_memory *memory = start_over(&here, module);
            expect_new_memory(memory, 'a');
            assert_int_equal(is_copied(memory->base + DATA_AT), round == 0);
            if (round > 1) assert_ptr_equal(memory->base, previous);
            previous = memory->base;
            expect_trap(try_call(&here, "load", PAGES * WJ_PAGE_SIZE, NULL), WJ_TRAP_MEMORY_BOUNDS);
            expect_trap(try_call(&here, "active", 1, NULL), WJ_TRAP_MEMORY_BOUNDS);
            assert_int_equal(call(&here, "passive", 1), 'p');
            assert_int_equal(call(&here, "grow", 1), PAGES);
            assert_int_equal(call(&here, "load", PAGES * WJ_PAGE_SIZE), 0);
            memset(memory->base, 0xee, memory->size);
            assert_true(is_copied(memory->base + DATA_AT));
        }
        wj_module_free(module);
        close_world(&here);
    }
}

static void instances_that_share_an_image_share_no_write(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_module *module = load_with_data(here.engine, "(memory 2)", 'a', "");
    for (int round = 0; round < ROUNDS; round++) {
        expect_success(wj_instantiate(here.store, module, &here.instance));
        expect_new_memory(here.instance->memory, 'a');
        memset(here.instance->memory->base, round, here.instance->memory->size);
    }
    wj_module_free(module);
    close_world(&here);
}

/* A later module may well get the address of one that was freed. */
static void a_spare_never_shows_another_modules_data(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_module *empty = load_text(here.engine, "(memory 2)");
    for (int last = 'a'; last < 'e'; last++) {
        wj_module *module = load_with_data(here.engine, "(memory 2)", last, "");
        for (int round = 0; round < ROUNDS; round++) expect_new_memory(start_over(&here, module), last);
        wj_module_free(module);
        const wj_memory *memory = start_over(&here, empty);
        for (size_t at = 0; at < memory->size; at++) assert_int_equal(memory->base[at], 0);
        assert_int_equal(here.engine->spare_memories.count, 0);
    }
    wj_module_free(empty);
    close_world(&here);
}

static void only_data_that_is_the_same_in_every_instance_has_an_image(void **state) {
    (void)state;
    static const char *const without[][2] = {
        {"(import \"m\" \"m\" (memory 2))", ""},
        {"(import \"m\" \"g\" (global i32)) (memory 2)", "(data (global.get 0) \"x\")"},
        {"(import \"m\" \"t\" (table 1 funcref)) (memory 2)", "(elem (i32.const 0) 0)"},
        {"(memory 2) (memory 1)", "(data (memory 1) (i32.const 0) \"x\")"},
        {"(memory 2)", "(data (i32.const 131072) \"x\")"},
        {"(memory 100)", "(data (i32.const 6000000) \"x\")"},
    };
    world here;
    open_world(&here, CONFIG());
    for (size_t i = 0; i < COUNT(without); i++) {
        wj_module *module = load_with_data(here.engine, without[i][0], 'a', without[i][1]);
        assert_int_equal(wj_image_size(module), 0);
        wj_module_free(module);
    }
    close_world(&here);
}

static void an_image_may_lie_in_any_file(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_module *module = load_with_data(here.engine, "(memory 2)", 'a', "");
    size_t size = wj_image_size(module);
    assert_int_equal(size, DATA_SIZE + HOST_PAGE);
    uint8_t *bytes = calloc(1, size);
    wj_image_fill(module, 0, wj_image_size(module), bytes);
    FILE *file = tmpfile();
    assert_int_equal(pwrite(fileno(file), bytes, size, WJ_IMAGE_ALIGNMENT), size);
    wj_image_adopt(module, dup(fileno(file)), WJ_IMAGE_ALIGNMENT);
    fclose(file);
    free(bytes);
    const wj_memory *memory = start_over(&here, module);
    expect_new_memory(memory, 'a');
    assert_false(is_copied(memory->base + DATA_AT));
    wj_module_free(module);
    close_world(&here);
}

static void without_a_file_data_is_copied(void **state) {
    (void)state;
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE};
    for (size_t i = 0; i < COUNT(resources); i++) {
        world here;
        open_world(&here, CONFIG());
        wj_module *module = load_with_data(here.engine, "(memory 2)", 'a', "");
        struct rlimit usual;
        getrlimit(resources[i], &usual);
        setrlimit(resources[i], &(struct rlimit){5, usual.rlim_max});
        for (int round = 0; round < ROUNDS; round++) start_over(&here, module);
        setrlimit(resources[i], &usual);
        expect_new_memory(here.instance->memory, 'a');
        assert_true(is_copied(here.instance->memory->base + DATA_AT));
        assert_false(is_copied(start_over(&here, module)->base + DATA_AT));
        wj_module_free(module);
        close_world(&here);
    }
}

static void a_memory_that_cannot_be_wiped_is_not_kept(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer makes mlock do nothing")) skip();
    world here;
    open_world(&here, CONFIG());
    wj_module *module = load_text(here.engine, "(memory 1)");
    uint8_t *bytes = start_over(&here, module)->base;
    bytes[0] = 1;
    assert_int_equal(mlock(bytes, HOST_PAGE), 0);
    assert_int_equal(start_over(&here, module)->base[0], 0);
    wj_module_free(module);
    close_world(&here);
}

static void a_spare_stack_is_zeroed_even_after_it_overflowed(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        wj_config config = ONLY(tier);
        config.max_stack = 1 << 18;
        world here;
        open_world(&here, config);
        wj_module *module = load_text(here.engine, "(func $f (export \"f\") (param i32) (result i32)"
                                                   "  (i32.rotl (call $f (local.get 0)) (local.get 0)))");
        wj_stack stack = {0};
        for (int round = 0; round < 2; round++) {
            start_over(&here, module);
            expect_trap(try_call(&here, "f", -1, NULL), WJ_TRAP_STACK_OVERFLOW);
            if (round > 0) assert_ptr_equal(wj_thread_of_store(here.store)->stack.base, stack.base);
            stack = wj_thread_of_store(here.store)->stack;
        }
        start_over(&here, module);
        uint8_t seen = 0;
        for (size_t at = WJ_WHOLE_GUARD; at < stack.size; at++) seen |= stack.base[at];
        assert_int_equal(seen, 0);
        wj_module_free(module);
        close_world(&here);
    }
}

static void an_engine_keeps_only_so_many_spares(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_module *module = load_text(here.engine, "(memory 1)");
    for (int i = 0; i < 2 * WJ_MOST_SPARES; i++) expect_success(wj_instantiate(here.store, module, &here.instance));
    uint8_t *oldest = here.instance->memory->base;
    wj_store_free(here.store);
    here.store = NULL;
    assert_int_equal(here.engine->spare_memories.count, WJ_MOST_SPARES);
    assert_int_equal(mincore(oldest, HOST_PAGE, (unsigned char[1]){0}), -1);
    wj_module_free(module);
    close_world(&here);
}

static void a_plugin_stays_loaded_between_stores(void **state) {
    (void)state;
    char path[] = WJIT_BUILD_DIR "/tests/vanishing-plugin.so";
    unlink(path);
    assert_int_equal(symlink(WJIT_BUILD_DIR "/lib/wjit/plugins/spectest.so", path), 0);
    world here;
    open_world(&here, CONFIG());
    expect_success(wj_define_plugin(here.store, path, NULL));
    assert_int_equal(unlink(path), 0);
    wj_store_free(here.store);
    expect_success(wj_store_new(here.engine, &here.store));
    expect_success(wj_define_plugin(here.store, path, NULL));
    add_instance(&here, "(import \"spectest\" \"memory\" (memory 1))");
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instance_starts_afresh_whatever_the_last_did),
        cmocka_unit_test(instances_that_share_an_image_share_no_write),
        cmocka_unit_test(a_spare_never_shows_another_modules_data),
        cmocka_unit_test(only_data_that_is_the_same_in_every_instance_has_an_image),
        cmocka_unit_test(an_image_may_lie_in_any_file),
        cmocka_unit_test(without_a_file_data_is_copied),
        cmocka_unit_test(a_memory_that_cannot_be_wiped_is_not_kept),
        cmocka_unit_test(a_spare_stack_is_zeroed_even_after_it_overflowed),
        cmocka_unit_test(an_engine_keeps_only_so_many_spares),
        cmocka_unit_test(a_plugin_stays_loaded_between_stores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
