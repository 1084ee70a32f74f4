/* Structs and arrays as a host sees them, and the collector's promises. */
#include "tests/runtime/support.h"

enum { BOX, PAIR, BYTES, FIXED };

static const char MODULE[] =
    "(module (type $box (sub (struct (field (mut i32)))))"
    "(type $pair (sub $box (struct (field (mut i32)) (field (mut (ref null $box))))))"
    "(type $bytes (array (mut i8))) (type $fixed (struct (field i32)))"
    "(global $list (mut (ref null $box)) (ref.null none))"
    "(func (export \"open\") (param (ref $box)) (result i32) (struct.get $box 0 (local.get 0)))"
    "(func (export \"hoard\") (param i32) (result i32)"
    "  (loop (global.set $list (struct.new $pair (local.get 0) (global.get $list)))"
    "    (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) (local.get 0))"
    "(func (export \"forget\") (param i32) (result i32)"
    "  (global.set $list (ref.null none)) (local.get 0)))";

static const wj_val NO_OBJECT = {.type = WJ_ANYREF};

typedef struct heap_world {
    world here;
    const wj_deftype *types[FIXED + 1];
} heap_world;

static void open_heap(heap_world *w, wj_config config) {
    open_world(&w->here, config);
    wj_module *module = load_text(w->here.engine, MODULE);
    for (size_t i = 0; i < COUNT(w->types); i++) w->types[i] = wj_module_type(module, i);
    expect_success(wj_instantiate(w->here.store, module, &w->here.instance));
    wj_module_free(module);
}

static wj_val new_box(heap_world *w, int32_t content) {
    wj_val box;
    expect_success(wj_struct_new(w->here.store, w->types[BOX], &I32(content), 1, &box));
    return box;
}

static wj_val field(heap_world *w, wj_val object, uint32_t position) {
    wj_val value;
    expect_success(wj_object_get(w->here.store, object, position, &value));
    return value;
}

static void the_host_makes_and_reads_objects(void **state) {
    (void)state;
    heap_world w;
    open_heap(&w, CONFIG());
    wj_val box = new_box(&w, 7), result, bytes;
    assert_ptr_equal(wj_object_type(w.here.store, box), w.types[BOX]);
    expect_success(wj_call(wj_instance_func(w.here.instance, "open"), &box, 1, &result, 1));
    assert_int_equal(result.i32, 7);
    expect_success(wj_array_new(w.here.store, w.types[BYTES], 3, I32(-1), &bytes));
    expect_success(wj_object_set(w.here.store, bytes, 1, I32(0x105)));
    assert_int_equal(wj_object_length(w.here.store, bytes), 3);
    assert_int_equal(field(&w, bytes, 0).i32, UINT8_MAX);
    assert_int_equal(field(&w, bytes, 1).i32, 5);
    assert_true(wj_ref_test(w.here.store, bytes, (wj_refinement){.forms = WJ_FORM_ARRAY}));
    assert_false(wj_ref_test(w.here.store, bytes, (wj_refinement){.signature = w.types[BOX]}));
    close_world(&w.here);
}

static void wrong_uses_are_refused(void **state) {
    (void)state;
    heap_world w;
    open_heap(&w, CONFIG());
    wj_store *store = w.here.store, *other = NULL;
    wj_val fixed, result, foreign;
    expect_success(wj_store_new(w.here.engine, &other));
    expect_success(wj_struct_new(other, w.types[BOX], &I32(1), 1, &foreign));
    expect_success(wj_struct_new(store, w.types[FIXED], &I32(1), 1, &fixed));
    expect_error(wj_object_set(store, fixed, 0, I32(2)), WJ_ERROR_USAGE, "");
    expect_error(wj_object_get(store, fixed, 1, &result), WJ_ERROR_USAGE, "");
    expect_error(wj_struct_new(store, w.types[PAIR], (wj_val[]){I32(1), fixed}, 2, &result), WJ_ERROR_USAGE, "");
    expect_error(wj_struct_new(store, w.types[BYTES], &I32(1), 1, &result), WJ_ERROR_USAGE, "");
    const wj_val arguments[] = {fixed, foreign, NO_OBJECT};
    for (size_t i = 0; i < COUNT(arguments); i++)
        expect_error(wj_call(wj_instance_func(w.here.instance, "open"), &arguments[i], 1, &result, 1), WJ_ERROR_USAGE,
                     "");
    wj_store_free(other);
    close_world(&w.here);
}

static wj_error *give_object(void *object, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    slots->ref = ((const wj_val *)object)->ref;
    return NULL;
}

/* The module's one import gives a box. */
static void check_given_objects(const char *text) {
    heap_world w;
    open_heap(&w, CONFIG());
    wj_store *other = NULL;
    wj_val given = new_box(&w, 7);
    wj_extern import = {.kind = WJ_EXTERN_FUNC};
    wj_module *module = load_text(w.here.engine, text);
    const wj_functype *type = wj_module_import(module, 0)->functype;
    expect_error(wj_make_typed_function(w.here.store, w.types[BOX], give_object, &given, &import.func), WJ_ERROR_USAGE,
                 "not that of a function");
    expect_success(wj_make_typed_function(w.here.store, type, give_object, &given, &import.func));
    expect_success(wj_instantiate_with(w.here.store, module, &import, 1, &w.here.instance));
    assert_int_equal(call(&w.here, "open", 0), 7);

    int32_t result = 0;
    expect_success(wj_store_new(w.here.engine, &other));
    expect_success(wj_struct_new(other, w.types[BOX], &I32(1), 1, &given));
    expect_error(try_call(&w.here, "open", 0, &result), WJ_ERROR_USAGE, "is no object of this store");
    wj_store_free(other);
    wj_module_free(module);
    close_world(&w.here);
}

#define IMPORTS_GIVER(type)                                                                                            \
    "(module (type $box (sub (struct (field (mut i32))))) (import \"\" \"\" (func $give (result " type ")))"           \
    "(func (export \"open\") (param i32) (result i32) (struct.get $box 0 (ref.cast (ref $box) (call $give)))))"

static void a_host_function_gives_only_objects_of_its_store(void **state) {
    (void)state;
    check_given_objects(IMPORTS_GIVER("(ref $box)"));
    check_given_objects(IMPORTS_GIVER("eqref"));
    check_given_objects(IMPORTS_GIVER("anyref"));
}

static void a_kept_object_keeps_what_the_host_stores_in_it(void **state) {
    (void)state;
    heap_world w;
    open_heap(&w, CONFIG(.gc_stress = true));
    wj_val pair;
    expect_success(wj_struct_new(w.here.store, w.types[PAIR], (wj_val[]){I32(1), NO_OBJECT}, 2, &pair));
    expect_success(wj_ref_keep(w.here.store, pair));
    wj_store_collect(w.here.store);
    expect_success(wj_object_set(w.here.store, pair, 1, new_box(&w, 7)));
    call(&w.here, "hoard", 100);
    assert_int_equal(field(&w, field(&w, pair, 1), 0).i32, 7);
    call(&w.here, "forget", 0);
    wj_ref_release(w.here.store, pair);
    wj_store_collect(w.here.store);
    assert_int_equal(wj_store_heap_info(w.here.store)->old_bytes, 0);
    close_world(&w.here);
}

static void a_full_heap_is_a_trap_and_the_store_goes_on(void **state) {
    (void)state;
    enum { LIMIT = 8 << 20 };
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        heap_world w;
        int32_t result = 0;
        open_heap(&w, CONFIG(.only = true, .only_tier = tier, .max_memory = LIMIT));
        expect_trap(try_call(&w.here, "hoard", LIMIT, &result), WJ_TRAP_HEAP_EXHAUSTED);
        assert_true(wj_store_heap_info(w.here.store)->peak_bytes <= LIMIT);
        call(&w.here, "forget", 0);
        call(&w.here, "hoard", 1000);
        close_world(&w.here);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_makes_and_reads_objects),
        cmocka_unit_test(wrong_uses_are_refused),
        cmocka_unit_test(a_host_function_gives_only_objects_of_its_store),
        cmocka_unit_test(a_kept_object_keeps_what_the_host_stores_in_it),
        cmocka_unit_test(a_full_heap_is_a_trap_and_the_store_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
