/* Layouts, vectors and types. */
#include "scene.h"

static void layouts_and_numbers_are_the_standards(void **state) {
    (void)state;
    assert_true(sizeof(wasm_val_t) == 16 && offsetof(wasm_val_t, of) == 8 && sizeof(wasm_valkind_t) == 1);
    assert_true(sizeof(wasm_val_vec_t) == 16 && offsetof(wasm_val_vec_t, data) == 8);
    assert_true(sizeof(wasm_limits_t) == 8 && offsetof(wasm_limits_t, max) == 4);
    wasm_valtype_t *types[] = {wasm_valtype_new_i32(), wasm_valtype_new_i64(),       wasm_valtype_new_f32(),
                               wasm_valtype_new_f64(), wasm_valtype_new_externref(), wasm_valtype_new_funcref()};
    static const int numbers[] = {0, 1, 2, 3, 128, 129};
    for (int i = 0; i < 6; i++) {
        assert_int_equal(wasm_valtype_kind(types[i]), numbers[i]);
        assert_true(wasm_valtype_is_ref(types[i]) == (i >= 4) && wasm_valtype_is_num(types[i]) == (i < 4));
        assert_true(wasm_valkind_is_ref(numbers[i]) == (i >= 4) && wasm_valkind_is_num(numbers[i]) == (i < 4));
        wasm_valtype_delete(types[i]);
    }
    assert_null(wasm_valtype_new(77));
    wasm_val_t value;
    wasm_val_init_ptr(&value, types);
    assert_true(value.kind == WASM_I64 && wasm_val_ptr(&value) == types);
}

#define I32 wasm_valtype_new(WASM_I32)
#define F32 wasm_valtype_new(WASM_F32)

static void each_shorthand_has_its_parameters_and_then_its_results(void **state) {
    (void)state;
    wasm_functype_t *types[] = {wasm_functype_new_0_0(),
                                wasm_functype_new_1_0(I32),
                                wasm_functype_new_2_0(I32, I32),
                                wasm_functype_new_3_0(I32, I32, I32),
                                wasm_functype_new_0_1(F32),
                                wasm_functype_new_1_1(I32, F32),
                                wasm_functype_new_2_1(I32, I32, F32),
                                wasm_functype_new_3_1(I32, I32, I32, F32),
                                wasm_functype_new_0_2(F32, F32),
                                wasm_functype_new_1_2(I32, F32, F32),
                                wasm_functype_new_2_2(I32, I32, F32, F32),
                                wasm_functype_new_3_2(I32, I32, I32, F32, F32)};
    for (size_t i = 0; i < 12; i++) {
        const wasm_valtype_vec_t *params = wasm_functype_params(types[i]), *results = wasm_functype_results(types[i]);
        assert_true(params->size == i % 4 && results->size == i / 4);
        for (size_t k = 0; k < params->size; k++) assert_int_equal(wasm_valtype_kind(params->data[k]), WASM_I32);
        for (size_t k = 0; k < results->size; k++) assert_int_equal(wasm_valtype_kind(results->data[k]), WASM_F32);
        wasm_functype_delete(types[i]);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */

/* Puts an item through all five functions. `holds` must be true of `item` in the copy, once the original is gone. */
#define CHECK_VECTOR(name, star, made, holds)                                                                          \
    do {                                                                                                               \
        wasm_##name##_t star item = made;                                                                              \
        wasm_##name##_vec_t vector, copy;                                                                              \
        wasm_##name##_vec_new_empty(&vector);                                                                          \
        assert_int_equal(vector.size, 0);                                                                              \
        wasm_##name##_vec_new_uninitialized(&vector, 3);                                                               \
        assert_int_equal(vector.size, 3);                                                                              \
        wasm_##name##_vec_delete(&vector);                                                                             \
        wasm_##name##_vec_new(&vector, 1, &item);                                                                      \
        wasm_##name##_vec_copy(&copy, &vector);                                                                        \
        wasm_##name##_vec_delete(&vector);                                                                             \
        item = copy.data[0];                                                                                           \
        assert_true(copy.size == 1 && (holds));                                                                        \
        wasm_##name##_vec_delete(&copy);                                                                               \
    } while (0)

/* The same for a copy of a type. */
#define CHECK_TYPE(name, made, holds)                                                                                  \
    do {                                                                                                               \
        wasm_##name##_t *original = made, *second = wasm_##name##_copy(original);                                      \
        wasm_##name##_delete(original);                                                                                \
        CHECK_VECTOR(name, *, second, holds);                                                                          \
    } while (0)

/* And for its casts, which the type of another kind must fail. */
#define CHECK_EXTERN_TYPE(name, kind, made, holds, other)                                                              \
    CHECK_TYPE(name, made,                                                                                             \
               (holds) && wasm_externtype_kind(wasm_##name##_as_externtype_const(item)) == (kind) &&                   \
                   wasm_externtype_as_##name(wasm_##name##_as_externtype(item)) == item &&                             \
                   !wasm_externtype_as_##other##_const(wasm_##name##_as_externtype(item)) &&                           \
                   wasm_externtype_as_##name##_const(wasm_##name##_as_externtype(item)) == item)

/* NOLINTEND(bugprone-macro-parentheses) */

static const wasm_limits_t LIMITS = {1, 9};

static void each_type_keeps_its_parts_through_copies_and_casts(void **state) {
    (void)state;
    CHECK_TYPE(valtype, F32, wasm_valtype_kind(item) == WASM_F32);
    CHECK_EXTERN_TYPE(functype, 0, wasm_functype_new_1_0(I32), wasm_functype_params(item)->size == 1, globaltype);
    CHECK_EXTERN_TYPE(globaltype, 1, wasm_globaltype_new(F32, WASM_VAR),
                      wasm_valtype_kind(wasm_globaltype_content(item)) == WASM_F32 &&
                          wasm_globaltype_mutability(item) == WASM_VAR,
                      tabletype);
    CHECK_EXTERN_TYPE(tabletype, 2, wasm_tabletype_new(wasm_valtype_new_funcref(), &LIMITS),
                      wasm_valtype_kind(wasm_tabletype_element(item)) == WASM_FUNCREF &&
                          wasm_tabletype_limits(item)->max == 9,
                      memorytype);
    CHECK_EXTERN_TYPE(memorytype, 3, wasm_memorytype_new(&LIMITS), wasm_memorytype_limits(item)->min == 1, tagtype);
    CHECK_EXTERN_TYPE(tagtype, 4, wasm_tagtype_new(wasm_functype_new_2_0(I32, I32)),
                      wasm_functype_params(wasm_tagtype_functype(item))->size == 2, functype);
}

static bool is_named(const wasm_name_t *name, const char *text, size_t size) {
    return name->size == size && memcmp(name->data, text, size) == 0;
}

static wasm_externtype_t *a_memory(void) { return wasm_memorytype_as_externtype(wasm_memorytype_new(&LIMITS)); }

static void an_import_or_an_export_takes_its_names_and_its_type(void **state) {
    (void)state;
    CHECK_TYPE(externtype, a_memory(), wasm_externtype_kind(item) == WASM_EXTERN_MEMORY);
    wasm_name_t from, name;
    wasm_name_new_from_string(&from, "env");
    wasm_name_new_from_string_nt(&name, "m");
    CHECK_TYPE(importtype, wasm_importtype_new(&from, &name, a_memory()),
               is_named(wasm_importtype_module(item), "env", 3) && is_named(wasm_importtype_name(item), "m", 2) &&
                   wasm_externtype_kind(wasm_importtype_type(item)) == WASM_EXTERN_MEMORY);
    wasm_name_new_from_string(&name, "x");
    CHECK_TYPE(exporttype, wasm_exporttype_new(&name, a_memory()),
               is_named(wasm_exporttype_name(item), "x", 1) &&
                   wasm_externtype_kind(wasm_exporttype_type(item)) == WASM_EXTERN_MEMORY);
    wasm_name_new_from_string(&name, "lost");
    assert_null(wasm_exporttype_new(&name, NULL));
}

static void a_vector_owns_its_items(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    CHECK_VECTOR(byte, , 'x', item == 'x');
    int finalized = 0;
    wasm_ref_t *foreign = wasm_foreign_as_ref(wasm_foreign_new(here.store));
    wasm_ref_set_host_info_with_finalizer(foreign, &finalized, count_call);
    CHECK_VECTOR(val, , (wasm_val_t)WASM_REF_VAL(foreign), item.of.ref == foreign && finalized == 0);
    assert_int_equal(finalized, 1);
    CHECK_VECTOR(extern, *, wasm_extern_copy(here.exports.data[TAG]), wasm_extern_kind(item) == WASM_EXTERN_TAG);
    wasm_trap_t *trap = wasm_func_call(func_at(&here, FAIL), NULL, NULL);
    CHECK_TYPE(frame, wasm_trap_origin(trap), wasm_frame_func_index(item) == 3);
    wasm_trap_delete(trap);
    close_scene(&here);
}

static void a_module_lists_the_types_that_its_instance_has(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_importtype_vec_t imports;
    wasm_exporttype_vec_t exports;
    wasm_module_imports(here.module, &imports);
    wasm_module_exports(here.module, &exports);
    assert_true(imports.size == 2 && exports.size == EXPORT_COUNT);
    assert_true(is_named(wasm_importtype_module(imports.data[1]), "host", 4));
    assert_true(is_named(wasm_importtype_name(imports.data[1]), "counter", 7));
    const wasm_globaltype_t *counter = wasm_externtype_as_globaltype_const(wasm_importtype_type(imports.data[1]));
    assert_int_equal(wasm_globaltype_mutability(counter), WASM_VAR);
    assert_true(is_named(wasm_exporttype_name(exports.data[TABLE]), "table", 5));
    for (int i = 0; i < EXPORT_COUNT; i++) {
        wasm_externtype_t *type = wasm_extern_type(here.exports.data[i]);
        assert_int_equal(wasm_externtype_kind(type), i <= CALLBACK ? WASM_EXTERN_FUNC : i - CALLBACK);
        assert_int_equal(wasm_externtype_kind(wasm_exporttype_type(exports.data[i])), wasm_externtype_kind(type));
        wasm_externtype_delete(type);
    }
    wasm_functype_t *vector = wasm_func_type(func_at(&here, VECTOR));
    assert_int_equal(wasm_valtype_kind(wasm_functype_results(vector)->data[1]), WASM_V128);
    wasm_functype_delete(vector);
    wasm_importtype_vec_delete(&imports);
    wasm_exporttype_vec_delete(&exports);
    close_scene(&here);
}

int test_types(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_and_numbers_are_the_standards),
        cmocka_unit_test(each_shorthand_has_its_parameters_and_then_its_results),
        cmocka_unit_test(each_type_keeps_its_parts_through_copies_and_casts),
        cmocka_unit_test(an_import_or_an_export_takes_its_names_and_its_type),
        cmocka_unit_test(a_vector_owns_its_items),
        cmocka_unit_test(a_module_lists_the_types_that_its_instance_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
