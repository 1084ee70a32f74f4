/* Identity, host info and lifetimes; and modules, globals, tables and memories. */
#include "scene.h"

#include <pthread.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */

/* Leaves `finalized` to be counted once more, when the object goes. */
#define CHECK_IDENTITY(name, object, other)                                                                            \
    do {                                                                                                               \
        wasm_##name##_t *copy = wasm_##name##_copy(object);                                                            \
        assert_true(wasm_##name##_same(copy, object) && !wasm_##name##_same(copy, (wasm_##name##_t *)(other)));        \
        assert_null(wasm_##name##_get_host_info(copy));                                                                \
        int replaced = 0;                                                                                              \
        wasm_##name##_set_host_info_with_finalizer(copy, &replaced, count_call);                                       \
        wasm_##name##_set_host_info(copy, &here);                                                                      \
        assert_true(replaced == 1 && wasm_##name##_get_host_info(object) == &here);                                    \
        wasm_##name##_set_host_info_with_finalizer(copy, &finalized, count_call);                                      \
        wasm_##name##_delete(copy);                                                                                    \
    } while (0)

#define CHECK_CASTS(name, wide, object, other)                                                                         \
    do {                                                                                                               \
        assert_ptr_equal(wasm_##wide##_as_##name(wasm_##name##_as_##wide(object)), object);                            \
        assert_ptr_equal(wasm_##wide##_as_##name##_const(wasm_##name##_as_##wide##_const(object)), object);            \
        assert_null(wasm_##wide##_as_##name(other));                                                                   \
        assert_null(wasm_##wide##_as_##name(NULL));                                                                    \
    } while (0)

#define CHECK_OBJECT(name, object)                                                                                     \
    CHECK_IDENTITY(name, object, stranger);                                                                            \
    CHECK_CASTS(name, ref, object, stranger)

#define CHECK_EXTERN(name, position)                                                                                   \
    CHECK_OBJECT(name, wasm_extern_as_##name(here.exports.data[position]));                                            \
    CHECK_CASTS(name, extern, wasm_extern_as_##name(here.exports.data[position]), here.exports.data[TAG])

/* NOLINTEND(bugprone-macro-parentheses) */

static void each_object_has_an_identity_and_is_finalized_once(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    int finalized = 0;
    wasm_foreign_t *foreign = wasm_foreign_new(here.store);
    wasm_trap_t *trap = wasm_trap_new(here.store, &(wasm_message_t){0, NULL});
    wasm_ref_t *stranger = wasm_foreign_as_ref(foreign);
    CHECK_EXTERN(func, ADD);
    CHECK_EXTERN(global, COUNTER);
    CHECK_EXTERN(table, TABLE);
    CHECK_EXTERN(memory, MEMORY);
    CHECK_OBJECT(extern, here.exports.data[TAG]);
    CHECK_OBJECT(instance, here.instance);
    CHECK_OBJECT(module, here.module);
    CHECK_OBJECT(trap, trap);
    CHECK_IDENTITY(ref, wasm_func_as_ref(here.callback), stranger);
    stranger = wasm_trap_as_ref(trap);
    CHECK_OBJECT(foreign, foreign);
    assert_int_equal(finalized, 0);
    wasm_trap_delete(trap);
    wasm_foreign_delete(foreign);
    assert_int_equal(finalized, 2);
    close_scene(&here);
    assert_int_equal(finalized, 10);
}

static void an_object_is_the_same_however_it_is_reached(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    assert_true(wasm_func_same(func_at(&here, CALLBACK), here.callback));
    assert_true(wasm_global_same(wasm_extern_as_global(here.exports.data[COUNTER]), here.counter));
    for (wasm_table_size_t i = 0; i < 2; i++) {
        wasm_ref_t *element = wasm_table_get(wasm_extern_as_table(here.exports.data[TABLE]), i);
        assert_true(wasm_func_same(wasm_ref_as_func(element), func_at(&here, i ? CALLBACK : ADD)));
        wasm_ref_delete(element);
    }
    wasm_instance_t *second = instantiate(&here, here.module);
    wasm_extern_vec_t exports;
    wasm_instance_exports(second, &exports);
    for (int i = 0; i < EXPORT_COUNT; i++)
        assert_int_equal(wasm_extern_same(exports.data[i], here.exports.data[i]), i == CALLBACK || i == COUNTER);
    wasm_extern_vec_delete(&exports);
    wasm_instance_delete(second);
    close_scene(&here);
}

static wasm_trap_t *do_nothing(void *env, const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    (void)env, (void)args, (void)results;
    return NULL;
}

static void delete_func(void *func) {
    wasm_func_delete(*(wasm_func_t **)func);
    *(wasm_func_t **)func = NULL;
}

static void a_store_finalizes_an_env_that_owns_its_own_function(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_functype_t *type = wasm_functype_new_0_0();
    wasm_func_t *func = wasm_func_new_with_env(here.store, type, do_nothing, &func, delete_func);
    assert_null(wasm_func_new(here.store, type, NULL));
    wasm_functype_delete(type);
    assert_null(wasm_func_call(func, NULL, NULL));
    wasm_store_delete(here.store);
    here.store = NULL;
    assert_null(func);
    expect_trap(wasm_func_call(func_at(&here, FAIL), NULL, NULL), "has been deleted");
    close_scene(&here);
}

static void *use_shared(void *shared) {
    scene there;
    open_scene(&there, NULL);
    wasm_module_t *module = wasm_module_obtain(there.store, shared);
    wasm_instance_delete(instantiate(&there, module));
    close_scene(&there);
    return module;
}

static void a_module_is_validated_serialized_and_shared(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_byte_vec_t bytes;
    wasm_module_serialize(here.module, &bytes);
    assert_true(wasm_module_validate(here.store, &bytes));
    wasm_shared_module_t *shared = wasm_module_share(here.module);
    wasm_module_t *modules[] = {wasm_module_deserialize(here.store, &bytes), wasm_module_obtain(here.store, shared),
                                NULL};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, use_shared, shared), 0);
    pthread_join(thread, (void **)&modules[2]);
    wasm_shared_module_delete(shared);
    for (int i = 0; i < 3; i++) {
        assert_non_null(modules[i]);
        wasm_instance_t *instance = instantiate(&here, modules[i]);
        assert_int_equal(instance != NULL, i < 2); /* the last is another engine's */
        wasm_instance_delete(instance);
        wasm_module_delete(modules[i]);
    }
    bytes.size--;
    assert_false(wasm_module_validate(here.store, &bytes));
    assert_null(wasm_module_deserialize(here.store, &bytes));
    assert_null(wasm_module_new(here.store, &(wasm_byte_vec_t){0, NULL}));
    wasm_byte_vec_delete(&bytes);
    close_scene(&here);
}

static void a_global_takes_only_its_type_and_only_if_it_is_mutable(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_val_t value;
    wasm_global_set(here.counter, &(wasm_val_t)WASM_I64_VAL(1LL << 40));
    wasm_global_set(here.counter, &(wasm_val_t)WASM_F64_VAL(1));
    wasm_global_get(here.counter, &value);
    assert_true(value.kind == WASM_I64 && value.of.i64 == 1LL << 40);

    wasm_globaltype_t *type = wasm_globaltype_new(wasm_valtype_new_funcref(), WASM_CONST);
    assert_null(wasm_global_new(here.store, type, &(wasm_val_t)WASM_I32_VAL(0)));
    wasm_global_t *global =
        wasm_global_new(here.store, type, &(wasm_val_t)WASM_REF_VAL(wasm_func_as_ref(here.callback)));
    wasm_globaltype_delete(type);
    wasm_global_set(global, &(wasm_val_t)WASM_INIT_VAL);
    wasm_global_get(global, &value);
    assert_true(value.kind == WASM_FUNCREF && wasm_ref_as_func(value.of.ref) == here.callback);
    wasm_val_delete(&value);
    type = wasm_global_type(global);
    assert_int_equal(wasm_globaltype_mutability(type), WASM_CONST);
    wasm_globaltype_delete(type);
    wasm_global_delete(global);
    close_scene(&here);
}

static void a_table_keeps_what_it_is_given_and_refuses_the_rest(void **state) {
    (void)state;
    scene here, there;
    open_scene(&here, NULL);
    open_scene(&there, NULL);
    int finalized = 0;
    wasm_ref_t *foreign = wasm_foreign_as_ref(wasm_foreign_new(here.store));
    wasm_ref_set_host_info_with_finalizer(foreign, &finalized, count_call);
    wasm_table_t *functions = wasm_extern_as_table(here.exports.data[TABLE]);
    assert_false(wasm_table_set(functions, 0, foreign));
    assert_false(wasm_table_set(functions, 0, wasm_func_as_ref(there.callback)));
    assert_false(wasm_table_set(functions, 2, NULL));
    assert_false(wasm_table_grow(functions, 3, NULL));
    assert_true(wasm_table_grow(functions, 2, wasm_func_as_ref(here.callback)) && wasm_table_set(functions, 3, NULL));
    assert_true(wasm_table_size(functions) == 4 && !wasm_table_get(functions, 3) && !wasm_table_get(functions, 4));

    wasm_tabletype_t *type =
        wasm_tabletype_new(wasm_valtype_new_externref(), &(wasm_limits_t){3, wasm_limits_max_default});
    wasm_table_t *table = wasm_table_new(here.store, type, foreign);
    wasm_tabletype_delete(type);
    wasm_ref_delete(foreign);
    wasm_ref_t *element = wasm_table_get(table, 2);
    assert_true(wasm_ref_get_host_info(element) == &finalized && finalized == 0);
    wasm_ref_delete(element);
    type = wasm_table_type(table);
    assert_true(wasm_tabletype_limits(type)->min == 3 && wasm_tabletype_limits(type)->max == wasm_limits_max_default);
    wasm_tabletype_delete(type);
    wasm_table_delete(table);
    close_scene(&here);
    assert_int_equal(finalized, 1);
    close_scene(&there);
}

static void a_memory_grows_to_its_limit(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_memory_t *memory = wasm_extern_as_memory(here.exports.data[MEMORY]);
    assert_string_equal(wasm_memory_data(memory) + 1, "hi");
    assert_true(wasm_memory_grow(memory, 1) && !wasm_memory_grow(memory, 1));
    assert_true(wasm_memory_size(memory) == 2 && wasm_memory_data_size(memory) == 2 * MEMORY_PAGE_SIZE);
    wasm_memorytype_t *type = wasm_memory_type(memory);
    memory = wasm_memory_new(here.store, type);
    assert_true(wasm_memory_size(memory) == 2 && wasm_memory_data(memory)[1] == 0 && !wasm_memory_grow(memory, 1));
    wasm_memory_delete(memory);
    wasm_memorytype_delete(type);
    type = wasm_memorytype_new(&(wasm_limits_t){2, 1});
    assert_null(wasm_memory_new(here.store, type));
    wasm_memorytype_delete(type);
    close_scene(&here);
}

int test_objects(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_object_has_an_identity_and_is_finalized_once),
        cmocka_unit_test(an_object_is_the_same_however_it_is_reached),
        cmocka_unit_test(a_store_finalizes_an_env_that_owns_its_own_function),
        cmocka_unit_test(a_module_is_validated_serialized_and_shared),
        cmocka_unit_test(a_global_takes_only_its_type_and_only_if_it_is_mutable),
        cmocka_unit_test(a_table_keeps_what_it_is_given_and_refuses_the_rest),
        cmocka_unit_test(a_memory_grows_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
