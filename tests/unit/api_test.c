/* The C API, as an embedder uses it. */
#include "tests/runtime/support.h"

#include <xmmintrin.h>

static int open_default(void **state) {
    world *here = malloc(sizeof *here);
    if (!here) return -1;
    open_world(here, CONFIG(.verify = true, .backends[WJ_TIER1] = "interp"));
    *state = here;
    return 0;
}

static int close_default(void **state) {
    close_world(*state);
    free(*state);
    return 0;
}

static void names_are_made_safe(void **state) {
    (void)state;
    char text[64];
    assert_string_equal(wj_name_escape(NAME("größe"), text, sizeof text), "größe");
    assert_string_equal(wj_name_escape(NAME("a\0\x1b[\n\x7f"), text, sizeof text), "a\\x00\\x1b[\\x0a\\x7f");
    assert_string_equal(wj_name_escape(NAME("\xc2\x9b\xc0\x80\xe2"), text, sizeof text), "\\xc2\\x9b\\xc0\\x80\\xe2");
    assert_string_equal(wj_name_escape(NAME("\xed\xa0\x80"), text, sizeof text), "\\xed\\xa0\\x80");
    assert_string_equal(wj_name_escape(NAME("1234567"), text, 8), "1234567");
    assert_string_equal(wj_name_escape(NAME("12345678"), text, 8), "1234...");
    assert_string_equal(wj_name_escape(NAME("123ö5678"), text, 8), "123...");
    assert_string_equal(wj_name_escape(NAME("long"), text, 1), "");
    assert_string_equal(wj_name_escape((wj_name){NULL, 0}, text, sizeof text), "");
}

static void a_bad_config_is_refused(void **state) {
    (void)state;
    wj_engine *engine = NULL;
    expect_error(wj_engine_new(&(wj_config){0}, &engine), WJ_ERROR_USAGE, "WJ_CONFIG_INIT");
    expect_error(wj_engine_new(&CONFIG(.only_tier = WJ_TIER_COUNT), &engine), WJ_ERROR_USAGE, "only_tier");
    assert_null(engine);
    struct {
        wj_config known;
        uint64_t later;
    } newer = {{.size = sizeof newer}, 1};
    expect_error(wj_engine_new(&newer.known, &engine), WJ_ERROR_UNSUPPORTED, "sets a field");
    newer.later = 0;
    expect_success(wj_engine_new(&newer.known, &engine));
    wj_engine_free(engine);
    expect_success(wj_engine_new(NULL, &engine));
    wj_engine_free(engine);
}

static void a_call_checks_what_it_is_given(void **state) {
    world *here = *state;
    wj_func *func = wj_instance_func(add_instance(here, "(module (func (export \"f\") (param funcref)))"), "f");
    assert_int_equal(wj_func_type(func)->param_count, 1);
    assert_null(wj_instance_func(here->instance, "g"));
    wj_val argument = I32(1);
    expect_error(wj_call(NULL, NULL, 0, NULL, 0), WJ_ERROR_USAGE, "NULL");
    expect_error(wj_call(func, NULL, 0, NULL, 0), WJ_ERROR_USAGE, "1 parameters and 0 results, not 0 and 0");
    expect_error(wj_call(func, &argument, 1, NULL, 0), WJ_ERROR_USAGE, "argument 1 has type i32, but must be funcref");
    expect_success(wj_call(func, &(wj_val){.type = WJ_FUNCREF, .ref = func}, 1, NULL, 0));

    world other;
    open_world(&other, CONFIG());
    argument = (wj_val){.type = WJ_FUNCREF};
    argument.ref = wj_instance_func(add_instance(&other, "(module (func (export \"f\")))"), "f");
    expect_error(wj_call(func, &argument, 1, NULL, 0), WJ_ERROR_USAGE, "another store");
    expect_error(wj_define_instance(here->store, NAME("m"), other.instance), WJ_ERROR_USAGE, "another store");
    wj_module *module = load_text(other.engine, "(module)");
    expect_error(wj_instantiate(here->store, module, &here->instance), WJ_ERROR_USAGE, "different engines");
    wj_module_free(module);
    close_world(&other);
}

static wj_error *first_byte(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    size_t size = 0;
    const uint8_t *memory = wj_instance_memory(caller, &size);
    slots[0].i32 = size ? memory[0] : UINT32_MAX;
    return NULL;
}

#define PEEKER(byte)                                                                                                   \
    "(module (func (export \"peek\") (import \"host\" \"peek\") (param i32) (result i32))"                             \
    "(memory 1) (data (i32.const 0) \"" byte "\"))"

static void a_host_function_sees_its_importer(void **state) {
    world *here = *state;
    expect_success(wj_define_function(here->store, "host", "peek", "i:i", first_byte, NULL));
    add_instance(here, PEEKER("a"));
    assert_int_equal(call(here, "peek", 0), 'a');
    add_instance(here, PEEKER("b"));
    assert_int_equal(call(here, "peek", 0), 'b');
    wj_extern found;
    wj_val value = I32(0);
    assert_true(wj_store_find(here->store, NAME("host"), NAME("peek"), &found));
    expect_success(wj_call(found.func, &value, 1, &value, 1));
    assert_int_equal(value.i32, -1);
    static const char *const bad[] = {"", "ii", "i:y", "i:i:"};
    for (size_t i = 0; i < COUNT(bad); i++)
        expect_error(wj_define_function(here->store, "m", "f", bad[i], first_byte, NULL), WJ_ERROR_USAGE, "signature");
}

/* Calls "down" in the world `data` with one less, and then uses its own argument again. */
static wj_error *call_back(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    int32_t result = 0;
    wj_error *error = try_call(data, "down", (int32_t)slots[0].i32 - 1, &result);
    slots[0].i32 += (uint32_t)result;
    return error;
}

static void add_descender(world *here, world *target) {
    expect_success(wj_define_function(here->store, "host", "back", "i:i", call_back, target));
    add_instance(here, "(module (import \"host\" \"back\" (func $back (param i32) (result i32)))"
                       "(func $down (export \"down\") (param i32) (result i32)"
                       "  (if (i32.eq (local.get 0) (i32.const -5)) (then unreachable))"
                       "  (if (result i32) (local.get 0) (then (call $back (local.get 0))) (else i32.const 0))))");
}

static void a_host_function_may_call_back_in(void **state) {
    world *here = *state;
    add_descender(here, here);
    assert_int_equal(call(here, "down", 1000), 500500);
    wj_error *error = try_call(here, "down", -3, NULL);
    expect_trace(error, "down down down");
    expect_trap(error, WJ_TRAP_UNREACHABLE);
    if (!sanitizer_prevents(THREAD_SANITIZER, "ThreadSanitizer keeps a smaller call stack of its own"))
        expect_trap(try_call(here, "down", -6, NULL), WJ_TRAP_STACK_OVERFLOW);
    assert_int_equal(call(here, "down", 3), 6);
}

static void two_stores_may_call_each_other(void **state) {
    world *here = *state;
    world other;
    open_world(&other, CONFIG());
    add_descender(here, &other);
    add_descender(&other, here);
    for (int i = 0; i < 2; i++) assert_int_equal(call(here, "down", 100), 5050);
    expect_trap(try_call(here, "down", -1, NULL), WJ_TRAP_UNREACHABLE);
    close_world(&other);
}

static wj_error *fail_as_asked(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    (void)caller;
    return slots[0].i32 ? wj_error_exit(slots[0].i32) : wj_error_host("no, thank you");
}

static void a_host_error_ends_the_call(void **state) {
    world *here = *state;
    expect_success(wj_define_function(here->store, "host", "fail", "i:i", fail_as_asked, NULL));
    add_instance(here, "(module $Named (import \"host\" \"fail\" (func (param i32) (result i32)))"
                       "(func (export \"f\") (param i32) (result i32) (call 0 (local.get 0))))");
    wj_error *error = try_call(here, "f", 0, NULL);
    expect_trace(error, "f");
    assert_string_equal(wj_error_trace(error)->frames[0].module, "Named");
    assert_int_equal(wj_error_trap(error), WJ_TRAP_HOST);
    expect_error(error, WJ_ERROR_TRAP, "no, thank you");
    error = try_call(here, "f", 300, NULL);
    assert_int_equal(wj_error_exit_status(error), 300);
    expect_error(error, WJ_ERROR_EXIT, "300");
}

static void a_link_error_lists_every_import(void **state) {
    world *here = *state;
    expect_success(wj_define_memory(here->store, "m", "memory", (wj_limits){.min = 1}));
    expect_success(wj_define_global(here->store, "m", "fine", I32(1), false));
    wj_error *error =
        try_instance(here, "(module (import \"m\" \"f\\1b\" (func (param i32 f64) (result i64)))"
                           "(import \"m\" \"fine\" (global i32)) (import \"m\" \"memory\" (memory 1 2))"
                           "(import \"m\" \"fine\" (global (mut i32))) (import \"\" \"\" (table 3 funcref)))");
    expect_error(error, WJ_ERROR_UNLINKABLE,
                 "unknown import \"m\" \"f\\x1b\": func (i32, f64) -> (i64)\n"
                 "incompatible import type for \"m\" \"memory\": expected memory 1 2, found memory 1\n"
                 "incompatible import type for \"m\" \"fine\": expected global mut i32, found global i32\n"
                 "unknown import \"\" \"\": table 3 funcref");
}

static void missing_functions_can_become_traps(void **state) {
    world *here = *state;
    wj_module *module =
        load_text(here->engine, "(module (func (export \"f\") (import \"a\" \"b\") (param i32) (result i32)))");
    assert_int_equal(wj_module_import(module, 0)->kind, WJ_EXTERN_FUNC);
    assert_null(wj_module_import(module, 1));
    assert_null(wj_module_export(module, 1));
    expect_success(wj_define_trapping_imports(here->store, module));
    expect_success(wj_instantiate(here->store, module, &here->instance));
    wj_module_free(module);
    expect_error(try_call(here, "f", 0, NULL), WJ_ERROR_TRAP, "unknown import \"a\" \"b\" was called");
}

static wj_extern exported(world *here, wj_name name) {
    wj_extern found;
    assert_true(wj_instance_export(here->instance, name, &found));
    return found;
}

static void the_host_reaches_memories_tables_and_globals(void **state) {
    world *here = *state;
    add_instance(here, "(module (memory (export \"m\") 1 3) (table (export \"t\") 1 4 externref)"
                       "(global (export \"g\") (mut i32) (i32.const 7)) (global (export \"c\") f64 (f64.const 1.5))"
                       "(func (export \"f\") (param i32) (result i32) (i32.add (global.get 0) (memory.size))))");
    wj_memory *memory = exported(here, NAME("m")).memory;
    size_t size = 0;
    expect_success(wj_memory_grow(memory, 2));
    expect_error(wj_memory_grow(memory, 1), WJ_ERROR_RESOURCE, "cannot grow");
    expect_error(wj_memory_grow(memory, UINT64_MAX), WJ_ERROR_RESOURCE, "cannot grow");
    const uint8_t *bytes = wj_memory_data(memory, &size);
    assert_int_equal(size, 3 * WJ_PAGE_SIZE);
    assert_int_equal(bytes[size - 1], 0);

    wj_table *table = exported(here, NAME("t")).table;
    wj_val value = {.type = WJ_EXTERNREF, .ref = here};
    expect_success(wj_table_grow(table, 3, value));
    expect_error(wj_table_grow(table, 1, value), WJ_ERROR_RESOURCE, "cannot grow");
    expect_error(wj_table_set(table, 4, value), WJ_ERROR_USAGE, "past the end");
    expect_error(wj_table_set(table, 0, I32(0)), WJ_ERROR_USAGE, "must be externref");
    expect_success(wj_table_set(table, 3, (wj_val){.type = WJ_EXTERNREF, .ref = &size}));
    expect_success(wj_table_get(table, 3, &value));
    assert_ptr_equal(value.ref, &size);
    expect_success(wj_table_get(table, 2, &value));
    assert_ptr_equal(value.ref, here);
    assert_int_equal(wj_table_size(table), 4);

    assert_true(wj_global_get(exported(here, NAME("c")).global).f64 == 1.5);
    expect_error(wj_global_set(exported(here, NAME("c")).global, I32(0)), WJ_ERROR_USAGE, "immutable");
    expect_success(wj_global_set(exported(here, NAME("g")).global, I32(40)));
    assert_int_equal(call(here, "f", 0), 43);
}

static void a_failed_instance_keeps_its_writes_and_its_code(void **state) {
    world *here = *state;
    expect_success(wj_define_table(here->store, "m", "t", WJ_FUNCREF, (wj_limits){.min = 1}));
    expect_error(try_instance(here, "(module (import \"m\" \"t\" (table 1 funcref)) (memory 1)"
                                    "(func $f (result i32) (i32.load (i32.const 0))) (elem (i32.const 0) $f)"
                                    "(data (i32.const 0) \"\\2a\") (data (i32.const 65536) \"x\"))"),
                 WJ_ERROR_TRAP, "out of bounds memory access: data segment 1");
    wj_extern table;
    wj_val value;
    assert_true(wj_store_find(here->store, NAME("m"), NAME("t"), &table));
    expect_success(wj_table_get(table.table, 0, &value));
    expect_success(wj_call(value.ref, NULL, 0, &value, 1));
    assert_int_equal(value.i32, 42);
}

static void backends_learn_which_globals_are_constant(void **state) {
    world *here = *state;
    expect_success(wj_define_global(here->store, "m", "g", I32(5), false));
    const wj_instance *instance = add_instance(
        here, "(module (import \"m\" \"g\" (global i32)) (global (mut i32) (i32.const 1)) (global i32 (global.get 0))"
              "(global i32 (i32.sub (i32.mul (i32.const 2) (i32.const 3)) (i32.const 7))) (global v128 (v128.const "
              "i64x2 1 2))"
              "(func))");
    const wj_global_info *globals = instance->module->globals;
    for (uint32_t i = 0; i < instance->module->global_count; i++) {
        assert_int_equal(globals[i].is_constant, i == 3);
        if (i > 0) assert_ptr_equal(instance->globals[i], (const char *)instance + globals[i].offset);
    }
    assert_int_equal(globals[0].offset, 0);
    assert_int_equal(globals[3].bits, UINT32_MAX);
    assert_int_equal(instance->globals[2]->i32, 5);
    assert_int_equal(instance->globals[4][1].i64, 2);
    assert_ptr_equal(instance->funcs, (const char *)instance + instance->module->funcs_offset);
}

static void backends_learn_which_tables_are_constant(void **state) {
    world *here = *state;
    expect_success(wj_define_global(here->store, "m", "g", I32(0), false));
    const wj_module_info *module =
        add_instance(here,
                     "(module (import \"m\" \"g\" (global i32)) (table 3 funcref) (table (export \"t\") 1 funcref)"
                     "(table 1 funcref) (table 1 funcref) (func) (func (table.set 2 (i32.const 0) (ref.null func)))"
                     "(elem (i32.const 1) 1 1) (elem (i32.const 2) func 0) (elem (table 3) (global.get 0) func 0))")
            ->module;
    assert_memory_equal(module->tables[0].constant_elements, ((uint32_t[]){WJ_NONE, 1, 0}), 3 * sizeof(uint32_t));
    for (int i = 1; i < 4; i++) assert_null(module->tables[i].constant_elements);
}

static void the_hosts_rounding_does_not_reach_the_guest(void **state) {
    enum { FLUSH_SUBNORMALS = 0x8040, MODE_BITS = 0xffc0 };
    world *here = *state;
    add_instance(here, "(module (func (export \"f\") (param i32) (result i32) (i32.reinterpret_f32"
                       "  (f32.add (f32.reinterpret_i32 (local.get 0)) (f32.reinterpret_i32 (local.get 0))))))");
    unsigned usual = _mm_getcsr();
    _mm_setcsr(usual | FLUSH_SUBNORMALS);
    int32_t doubled = call(here, "f", 3);
    unsigned after = _mm_getcsr();
    _mm_setcsr(usual);
    assert_int_equal(doubled, 6);
    assert_int_equal(after & MODE_BITS, (usual | FLUSH_SUBNORMALS) & MODE_BITS);
}

#define WITH_WORLD(test) cmocka_unit_test_setup_teardown(test, open_default, close_default)

static void a_trap_keeps_its_places_and_its_address(void **state) {
    (void)state;
    static const char text[] = "(memory 1)\n(func (export \"f\")\n  (drop (i32.load (i32.const 70000))))";
    wj_engine *engine;
    wj_module *module;
    wj_store *store;
    wj_instance *instance;
    assert_null(wj_engine_new(NULL, &engine));
    assert_null(wj_module_load(engine, text, strlen(text), "far.wat", &module));
    assert_null(wj_store_new(engine, &store));
    assert_null(wj_instantiate(store, module, &instance));
    wj_error *error = wj_call(wj_instance_func(instance, "f"), NULL, 0, NULL, 0);
    wj_store_free(store);
    wj_module_free(module);
    wj_engine_free(engine);

    uint64_t address = 0;
    assert_string_equal(wj_error_message(error), "out of bounds memory access");
    assert_true(wj_error_address(error, &address));
    assert_int_equal(address, 70000);
    wj_trace_source source = wj_error_trace(error)->sources[0];
    assert_int_equal(source.count, 1);
    assert_null(source.places->inlined);
    assert_string_equal(source.places->file, "far.wat");
    assert_int_equal(source.places->line, 3);
    assert_int_equal(source.places->column, 10);
    wj_error_free(error);

    error = wj_error_host("no access");
    assert_false(wj_error_address(error, &address));
    wj_error_free(error);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_made_safe),
        cmocka_unit_test(a_bad_config_is_refused),
        cmocka_unit_test(a_trap_keeps_its_places_and_its_address),
        WITH_WORLD(a_call_checks_what_it_is_given),
        WITH_WORLD(a_host_function_sees_its_importer),
        WITH_WORLD(a_host_function_may_call_back_in),
        WITH_WORLD(two_stores_may_call_each_other),
        WITH_WORLD(a_host_error_ends_the_call),
        WITH_WORLD(a_link_error_lists_every_import),
        WITH_WORLD(missing_functions_can_become_traps),
        WITH_WORLD(the_host_reaches_memories_tables_and_globals),
        WITH_WORLD(a_failed_instance_keeps_its_writes_and_its_code),
        WITH_WORLD(backends_learn_which_globals_are_constant),
        WITH_WORLD(backends_learn_which_tables_are_constant),
        WITH_WORLD(the_hosts_rounding_does_not_reach_the_guest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
