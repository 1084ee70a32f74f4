/* Costs that must follow the work asked for, and not what else an engine or a store holds. Nothing here is timed. */
#include "tests/runtime/support.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/engine/store.h"

enum { KIB = 1 << 10, MIB = 1 << 20, HOST_PAGE = 4 * KIB };

/* ---- Throws and traps. */

/* `churn` throws enough for several collections, and then reads the two exceptions that `keep` stored. */
static const char thrower[] =
    "(memory 1) (tag $e (param i32)) (global $g (mut exnref) (ref.null exn)) (table $t 1 exnref)"
    "(func $throw (param i32) (throw $e (local.get 0)))"
    "(func $make (param i32) (result exnref)"
    "  (block (result exnref) (try_table (catch_all_ref 0) (call $throw (local.get 0))) (unreachable)))"
    "(func $read (param exnref) (result i32)"
    "  (block (result i32) (try_table (catch $e 0) (throw_ref (local.get 0))) (unreachable)))"
    "(func (export \"keep\") (param i32) (result i32) (global.set $g (call $make (local.get 0)))"
    "  (table.set $t (i32.const 0) (call $make (i32.const 1000))) (i32.const 0))"
    "(func (export \"churn\") (param i32) (result i32)"
    "  (loop (drop (call $make (i32.const -1))) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))"
    "  (i32.add (call $read (global.get $g)) (call $read (table.get $t (i32.const 0)))))"
    "(func (export \"load\") (param i32) (result i32) (i32.load offset=0xffffffff (local.get 0)))";

/* With the store's lists hidden, a search of them would lose an exception, a landing pad or a fault. */
static void a_throw_or_a_trap_searches_no_list_of_the_store(void **state) {
    (void)state;
    enum { MODULES = 12 };
    world here;
    open_world(&here, CONFIG(.only = true, .only_tier = WJ_TIER1));
    wj_instance *instances[MODULES];
    for (int i = 0; i < MODULES; i++) {
        instances[i] = add_instance(&here, thrower);
        call(&here, "keep", i);
    }
    wj_store lists = *here.store;
    here.store->instances = NULL;
    here.store->memories = NULL;
    here.store->tables = NULL;
    for (int i = 0; i < MODULES; i++) {
        here.instance = instances[i];
        assert_int_equal(call(&here, "churn", 3000), 1000 + i);
        expect_trap(try_call(&here, "load", -1, NULL), WJ_TRAP_MEMORY_BOUNDS);
    }
    assert_in_range(here.store->heap->count, 2 * MODULES, 3000);
    here.store->instances = lists.instances;
    here.store->memories = lists.memories;
    here.store->tables = lists.tables;
    close_world(&here);
}

static void only_what_may_hold_a_collected_thing_is_a_root(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    const wj_root *roots = here.store->roots;
    add_instance(&here, "(global i32 (i32.const 0)) (global funcref (ref.null func)) (table 1 funcref)");
    assert_ptr_equal(here.store->roots, roots);
    assert_null(here.store->root_tables);
    close_world(&here);
}

static void the_code_map_tells_neighbours_apart(void **state) {
    (void)state;
    const uintptr_t border = (uintptr_t)1 << 39; /* between nodes at every level */
    const wj_code_space *low = (const wj_code_space *)"low", *high = (const wj_code_space *)"high";
    wj_code_map map = {0};
    assert_true(wj_code_map_add(&map, (void *)(border - 1), 2, low));
    assert_true(wj_code_map_add(&map, (void *)(border + HOST_PAGE), HOST_PAGE, high));
    assert_null(wj_code_map_find(&map, border - HOST_PAGE - 1));
    assert_ptr_equal(wj_code_map_find(&map, border - 1), low);
    assert_ptr_equal(wj_code_map_find(&map, border + HOST_PAGE - 1), low);
    assert_null(wj_code_map_find(&map, border + HOST_PAGE + HOST_PAGE));
    assert_null(wj_code_map_find(&map, border + ((uintptr_t)1 << 48)));
    wj_code_map_remove(&map, (void *)(border - 1), 2);
    assert_null(wj_code_map_find(&map, border));
    assert_ptr_equal(wj_code_map_find(&map, border + HOST_PAGE), high);
    wj_code_map_dispose(&map);
}

/* A store that goes leaves holes, so that later memories are not mapped in order. */
static void each_reservation_is_found_and_no_other(void **state) {
    (void)state;
    enum { COUNT = 8 };
    world here, other;
    open_world(&here, CONFIG(.bounds = WJ_BOUNDS_GUARDED));
    open_world(&other, CONFIG(.bounds = WJ_BOUNDS_GUARDED));
    const wj_core_memory *memories[COUNT];
    for (int i = 0; i < COUNT; i++) {
        if (i == COUNT / 2) close_world(&other);
        memories[i] = wj_core_memory_of(add_instance(&here, "(memory 1)")->memory);
        if (i >= COUNT / 2) continue;
        uintptr_t foreign = (uintptr_t)add_instance(&other, "(memory 1)")->memory->base;
        assert_false(wj_is_reserved(&here.store->reservations, foreign));
        assert_false(wj_is_reserved(&here.store->reservations, foreign + memories[i]->mapped - 1));
    }
    for (int i = 0; i < COUNT; i++) {
        uintptr_t base = (uintptr_t)memories[i]->abi.base;
        assert_true(wj_is_reserved(&here.store->reservations, base));
        assert_true(wj_is_reserved(&here.store->reservations, base + memories[i]->mapped - 1));
    }
    assert_false(wj_is_reserved(&here.store->reservations, UINTPTR_MAX));
    close_world(&here);
}

/* ---- Signatures. */

#define TYPES "(type $a (func (param f32))) (type $b (func (param (ref $a)))) (type $c (func (param f64)))"

static uint32_t count_signatures(const wj_engine *engine) {
    return engine->signatures.id_count - engine->signatures.free_id_count;
}

static wj_engine *new_engine(wj_config config) {
    wj_engine *engine = NULL;
    expect_success(wj_engine_new(&config, &engine));
    return engine;
}

static void signatures_go_with_their_last_module(void **state) {
    (void)state;
    static const char invalid[] = TYPES "(func (type $b) (i32.const 0))";
    static const char cut_short[] = "\0asm\1\0\0\0\1\6\2\x60\1\x7e\0\x60";
    wj_engine *engine = new_engine(CONFIG());
    wj_module *refused = NULL;
    expect_error(wj_module_load(engine, invalid, sizeof invalid - 1, NULL, &refused), WJ_ERROR_INVALID, "mismatch");
    expect_error(wj_module_load(engine, cut_short, sizeof cut_short - 1, NULL, &refused), WJ_ERROR_MALFORMED, "short");
    assert_int_equal(count_signatures(engine), 0);
    wj_module *first = load_text(engine, TYPES), *second = load_text(engine, "(type (func (param f64)))");
    wj_module_free(first);
    assert_int_equal(count_signatures(engine), 1);
    first = load_text(engine, TYPES);
    assert_ptr_equal(first->info.types[2], second->info.types[0]);
    assert_int_equal(1 << first->info.types[0]->id | 1 << first->info.types[1]->id | 1 << first->info.types[2]->id, 14);
    wj_module_free(second);
    wj_module_free(first);
    assert_int_equal(count_signatures(engine), 0);
    wj_engine_free(engine);
}

static void a_long_chain_of_signatures_goes_at_once(void **state) {
    (void)state;
    wj_signatures signatures = {0};
    const wj_functype *last = NULL;
    for (int i = 0; i < 300000; i++) {
        const wj_functype *named = last;
        last = wj_signatures_intern(&signatures, (wj_type[]){WJ_FUNCREF}, 1, NULL, 0,
                                    &(wj_refinement){.signature = named});
        if (named) wj_signatures_release(&signatures, &named, 1);
    }
    assert_int_equal(signatures.id_count, 300000);
    wj_signatures_release(&signatures, &last, 1);
    assert_null(signatures.table);
    wj_signatures_free(&signatures);
}

static void a_stub_holds_its_signature(void **state) {
    (void)state;
    wj_engine *engine = new_engine(CONFIG());
    wj_store *store = NULL;
    expect_success(wj_store_new(engine, &store));
    wj_module *module = load_text(engine, TYPES "(import \"m\" \"f\" (func (type $b)))");
    expect_success(wj_define_trapping_imports(store, module));
    wj_module_free(module);
    assert_int_equal(count_signatures(engine), 2);
    wj_store_free(store);
    assert_int_equal(count_signatures(engine), 0);
    wj_engine_free(engine);
}

typedef enum way { UNSEEN, BY_FUNC, BY_TAG, BY_IMPORT, BY_EXPORT, BY_GLOBAL, BY_EVENT, BY_BACKEND, WAY_COUNT } way;

static void note_type(void *seen, const wj_compile_event *event) { *(const wj_functype **)seen = event->type; }

static const wj_functype *look_at_type(way how, wj_module *module, wj_instance *instance) {
    wj_extern tag;
    assert_true(wj_instance_export(instance, NAME("t"), &tag));
    switch (how) {
    case BY_FUNC: return wj_func_type(wj_instance_func(instance, "f"));
    case BY_TAG: return wj_tag_type(tag.tag);
    case BY_IMPORT: return wj_module_import(module, 0)->functype;
    case BY_EXPORT: return wj_module_export(module, 0)->functype;
    case BY_GLOBAL: return wj_module_export(module, 2)->refinement.signature;
    case BY_BACKEND: return module->info.types[1];
    default: return NULL;
    }
}

static void a_signature_that_was_shown_lasts_as_long_as_the_engine(void **state) {
    (void)state;
    static const char text[] = "(type $a (func (param f32))) (type $b (func (param (ref null $a))))"
                               "(import \"m\" \"f\" (func (type $b))) (func (export \"f\") (type $b))"
                               "(tag (export \"t\") (type $b)) (global (export \"g\") (ref null $b) (ref.null $b))";
    for (way how = UNSEEN; how < WAY_COUNT; how++) {
        const wj_functype *seen = NULL;
        wj_engine *engine = new_engine(CONFIG(.on_compile = how == BY_EVENT ? note_type : NULL, .callback_data = &seen,
                                              .backends = {how == BY_BACKEND ? INTERP_PATH : NULL}));
        wj_store *store = NULL;
        wj_instance *instance = NULL;
        wj_module *module = load_text(engine, text);
        expect_success(wj_store_new(engine, &store));
        expect_success(wj_define_trapping_imports(store, module));
        expect_success(wj_instantiate(store, module, &instance));
        expect_success(
            wj_call(wj_instance_func(instance, "f"), &(wj_val){.type = WJ_FUNCREF, .ref = NULL}, 1, NULL, 0));
        if (!seen) seen = look_at_type(how, module, instance);
        wj_store_free(store);
        wj_module_free(module);
        assert_int_equal(count_signatures(engine), how == UNSEEN ? 0 : 2);
        module = load_text(engine, text);
        if (how != UNSEEN) assert_ptr_equal(module->info.types[1], seen);
        wj_module_free(module);
        wj_engine_free(engine);
    }
}

/* ---- Huge pages. */

/* Whether the kernel has been asked for huge pages here. What it then gives depends on its settings. */
static bool wants_huge_pages(const wj_memory *memory, size_t offset) {
    FILE *maps = fopen("/proc/self/smaps", "r");
    assert_non_null(maps);
    bool is_inside = false, wants = false;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        char *rest = NULL;
        uintptr_t address = (uintptr_t)memory->base + offset, start = strtoull(line, &rest, 16);
        if (*rest == '-') is_inside = address >= start && address < strtoull(rest + 1, NULL, 16);
        if (!is_inside || strncmp(line, "VmFlags:", strlen("VmFlags:")) != 0) continue;
        wants = strstr(line, " hg") != NULL;
        assert_true(wants || strstr(line, " nh"));
    }
    fclose(maps);
    return wants;
}

static void need_huge_pages(void) {
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) == 0) return;
    print_message("skip: not applicable: this kernel has no huge pages\n");
    skip();
}

static void sparse_writes_cost_a_small_page_each(void **state) {
    (void)state;
    need_huge_pages();
    enum { ROUNDS = 16, STEP = 4 * MIB };
    for (wj_bounds bounds = WJ_BOUNDS_GUARDED; bounds <= WJ_BOUNDS_EXPLICIT; bounds++) {
        world here;
        open_world(&here, CONFIG(.bounds = bounds));
        wj_memory *memory = add_instance(&here, "(memory 256)")->memory;
        for (size_t i = 0; i < ROUNDS; i++) {
            memory->base[i * STEP] = 1;
            expect_success(wj_memory_grow(memory, STEP / WJ_PAGE_SIZE));
        }
        unsigned char pages[ROUNDS * STEP / HOST_PAGE];
        size_t resident = 0;
        assert_int_equal(mincore(memory->base, sizeof pages * HOST_PAGE, pages), 0);
        for (size_t i = 0; i < sizeof pages; i++) resident += pages[i] & 1;
        assert_int_equal(resident, ROUNDS);
        assert_false(wants_huge_pages(memory, STEP));
        close_world(&here);
    }
}

static void dense_use_earns_huge_pages_in_proportion(void **state) {
    (void)state;
    need_huge_pages();
    const size_t window = (size_t)8 * MIB;
    for (wj_bounds bounds = WJ_BOUNDS_GUARDED; bounds <= WJ_BOUNDS_EXPLICIT; bounds++) {
        world here;
        open_world(&here, CONFIG(.bounds = bounds));
        wj_memory *memory = add_instance(&here, "(memory 16)")->memory;
        memset(memory->base, 1, MIB);
        expect_success(wj_memory_grow(memory, (window - MIB) / WJ_PAGE_SIZE));
        assert_true(wants_huge_pages(memory, window - 1));
        /* The pages that these stores bring in earn no more. */
        for (size_t at = 0; at < window; at += MIB) memory->base[at] = 1;
        for (int i = 0; i < 3; i++) expect_success(wj_memory_grow(memory, window / WJ_PAGE_SIZE));
        assert_false(wants_huge_pages(memory, window));
        memset(memory->base + window, 1, window);
        expect_success(wj_memory_grow(memory, window / WJ_PAGE_SIZE));
        assert_true(wants_huge_pages(memory, memory->size - 1));
        close_world(&here);
    }
}

static void data_segments_earn_huge_pages(void **state) {
    (void)state;
    need_huge_pages();
    char *text = NULL;
    assert_true(asprintf(&text, "(memory 1024) (data (i32.const 0) \"%*s\")", MIB, "") > 0);
    world here;
    open_world(&here, CONFIG(.bounds = WJ_BOUNDS_GUARDED));
    const wj_memory *memory = add_instance(&here, text)->memory;
    assert_true(wants_huge_pages(memory, (size_t)7 * MIB));
    assert_false(wants_huge_pages(memory, (size_t)8 * MIB));
    close_world(&here);
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_throw_or_a_trap_searches_no_list_of_the_store),
        cmocka_unit_test(only_what_may_hold_a_collected_thing_is_a_root),
        cmocka_unit_test(the_code_map_tells_neighbours_apart),
        cmocka_unit_test(each_reservation_is_found_and_no_other),
        cmocka_unit_test(signatures_go_with_their_last_module),
        cmocka_unit_test(a_long_chain_of_signatures_goes_at_once),
        cmocka_unit_test(a_stub_holds_its_signature),
        cmocka_unit_test(a_signature_that_was_shown_lasts_as_long_as_the_engine),
        cmocka_unit_test(sparse_writes_cost_a_small_page_each),
        cmocka_unit_test(dense_use_earns_huge_pages_in_proportion),
        cmocka_unit_test(data_segments_earn_huge_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
