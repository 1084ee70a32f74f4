/* The ways to give a module its imports, other than by defining one name at a time; and what a store keeps for a host.
 */
#include "tests/runtime/support.h"

static wj_error *add_data(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    slots[0].i32 += (uint32_t)(uintptr_t)data;
    return NULL;
}

static wj_error *add_store_data(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    return add_data(wj_store_data(wj_instance_store(caller)), caller, slots);
}

#define ADDER(name, amount)                                                                                            \
    { "host", name, "i:i", add_data, (void *)(amount) }
#define REEXPORT(name) "(func (export \"" name "\") (import \"host\" \"" name "\") (param i32) (result i32))"

static void the_latest_definition_wins_whether_it_is_lazy_or_not(void **state) {
    (void)state;
    static const wj_named_function first[] = {ADDER("a", 1), ADDER("b", 1), ADDER("c", 1), ADDER("d", 1)};
    static const wj_named_function second[] = {ADDER("c", 5), ADDER("c", 3), ADDER("d", 3), ADDER("", 3)};
    world here;
    open_world(&here, CONFIG());
    expect_success(wj_define_function(here.store, "host", "a", "i:i", add_data, (void *)9));
    expect_success(wj_define_functions(here.store, first, COUNT(first)));
    expect_success(wj_define_function(here.store, "host", "b", "i:i", add_data, (void *)2));
    wj_extern found;
    assert_true(wj_store_find(here.store, NAME("host"), NAME("d"), &found));
    assert_false(wj_store_find(here.store, NAME("host"), NAME("d\0"), &found));
    assert_false(wj_store_find(here.store, NAME("hos"), NAME("d"), &found));
    expect_success(wj_define_functions(here.store, second, COUNT(second)));
    wj_module *module = load_text(here.engine, REEXPORT("a") REEXPORT("b") REEXPORT("c") REEXPORT("d") REEXPORT(""));
    expect_success(wj_define_trapping_imports(here.store, module));
    expect_success(wj_instantiate(here.store, module, &here.instance));
    static const char *const names[] = {"a", "b", "c", "d", ""};
    for (int i = 0; i < (int)COUNT(names); i++) assert_int_equal(call(&here, names[i], 0), i < 2 ? i + 1 : 3);
    wj_module_free(module);
    close_world(&here);
}

static void a_lazy_function_is_checked_when_it_is_imported(void **state) {
    (void)state;
    static const wj_named_function functions[] = {{"host", "a", "q", add_data, NULL},
                                                  {"host", "b", ":", add_data, NULL}};
    world here;
    open_world(&here, CONFIG());
    expect_success(wj_define_functions(here.store, functions, COUNT(functions)));
    expect_error(try_instance(&here, REEXPORT("a")), WJ_ERROR_USAGE, "bad signature");
    expect_error(try_instance(&here, REEXPORT("b")), WJ_ERROR_UNLINKABLE, "incompatible import type");
    close_world(&here);
}

static const char every_kind[] =
    REEXPORT("f") "(import \"\" \"\" (table 2 externref)) (import \"\" \"\" (memory 1 3))"
                  "(import \"\" \"\" (global (mut i32))) (import \"\" \"\" (tag (param f32)))"
                  "(func (export \"sum\") (param i32) (result i32)"
                  "  (i32.add (global.get 0) (i32.add (table.size) (memory.size))))";

static void make_every_kind(wj_store *store, wj_extern made[5]) {
    for (int kind = 0; kind < 5; kind++) made[kind].kind = (wj_extern_kind)kind;
    expect_success(wj_make_function(store, "i:i", add_data, (void *)7, &made[0].func));
    expect_success(wj_make_table(store, "e", (wj_limits){.min = 20}, (wj_val){.type = WJ_EXTERNREF}, &made[1].table));
    expect_success(wj_make_memory(store, (wj_limits){.min = 1, .max = 3, .has_max = true}, &made[2].memory));
    expect_success(wj_make_global(store, "i", I32(300), true, &made[3].global));
    expect_success(wj_make_tag(store, "f:", &made[4].tag));
}

static void imports_may_go_by_position(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_extern made[5];
    make_every_kind(here.store, made);
    wj_module *module = load_text(here.engine, every_kind);
    expect_success(wj_instantiate_with(here.store, module, made, COUNT(made), &here.instance));
    assert_int_equal(call(&here, "f", 1), 8);
    assert_int_equal(call(&here, "sum", 0), 321);

    wj_instance *refused = NULL;
    expect_error(wj_instantiate_with(here.store, module, made, 4, &refused), WJ_ERROR_UNLINKABLE, "5 imports, not 4");
    wj_extern function = made[0];
    made[0] = made[1];
    expect_error(wj_instantiate_with(here.store, module, made, 5, &refused), WJ_ERROR_UNLINKABLE, "found table 20");
    made[0].func = NULL;
    expect_error(wj_instantiate_with(here.store, module, made, 5, &refused), WJ_ERROR_UNLINKABLE, "unknown import");
    expect_success(wj_define_extern(here.store, NAME("host"), NAME("f"), function));
    expect_success(wj_instantiate_with(here.store, module, made, 5, &here.instance));
    assert_int_equal(call(&here, "f", 2), 9);
    wj_module_free(module);
    close_world(&here);
}

static void nothing_passes_to_another_store(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_store *other = NULL;
    expect_success(wj_store_new(here.engine, &other));
    wj_extern own[5], foreign[5];
    make_every_kind(other, foreign);
    wj_module *module = load_text(here.engine, every_kind);
    for (size_t i = 0; i < COUNT(own); i++) {
        make_every_kind(here.store, own);
        own[i] = foreign[i];
        expect_error(wj_instantiate_with(here.store, module, own, 5, &here.instance), WJ_ERROR_USAGE, "this store");
        expect_error(wj_define_extern(here.store, NAME(""), NAME(""), own[i]), WJ_ERROR_USAGE, "this store");
    }
    wj_module_free(module);
    wj_store_free(other);
    close_world(&here);
}

static void each_kind_tells_its_type(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_extern made[5];
    make_every_kind(here.store, made);
    expect_success(wj_memory_grow(made[2].memory, 1));
    wj_extern_type types[5];
    for (int kind = 0; kind < 5; kind++) {
        types[kind] = wj_extern_get_type(made[kind]);
        assert_int_equal(types[kind].kind, kind);
    }
    assert_ptr_equal(types[0].functype, wj_func_type(made[0].func));
    assert_true(types[1].type == WJ_EXTERNREF && types[1].limits.min == 20 && !types[1].limits.has_max);
    assert_true(types[2].limits.min == 2 && types[2].limits.max == 3);
    assert_true(types[3].type == WJ_I32 && types[3].is_mutable);
    assert_int_equal(types[4].functype->params[0], WJ_F32);
    close_world(&here);
}

static void a_linkage_serves_many_stores_and_leaves_them_the_rest(void **state) {
    (void)state;
    wj_named_function functions[] = {{"host", "a", "i:i", add_store_data, NULL}, ADDER("unused", 0)};
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, ONLY(tier));
        wj_module *module =
            load_text(here.engine, REEXPORT("a") REEXPORT("b") "(func (export \"both\") (param i32)"
                                                               "  (result i32) (call 0 (call 1 (local.get 0))))");
        wj_linkage *linkage = NULL;
        expect_success(wj_linkage_new(module, functions, COUNT(functions), &linkage));
        wj_module_free(module);
        expect_error(wj_linkage_instantiate(linkage, here.store, &here.instance), WJ_ERROR_UNLINKABLE, "\"b\"");
        for (uintptr_t round = 1; round <= 3; round++) {
            wj_store_free(here.store);
            expect_success(wj_store_new(here.engine, &here.store));
            wj_store_set_data(here.store, (void *)round);
            expect_success(wj_define_function(here.store, "host", "b", "i:i", add_data, (void *)(10 * round)));
            expect_success(wj_linkage_instantiate(linkage, here.store, &here.instance));
            if (round == 3) wj_linkage_free(linkage);
            assert_int_equal(call(&here, "a", 0), round);
            assert_int_equal(call(&here, "both", 0), 11 * round);
        }
        close_world(&here);
    }
}

static void a_linkage_refuses_a_wrong_function_at_once(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_module *module = load_text(here.engine, REEXPORT("a") "(import \"host\" \"m\" (memory 1))");
    wj_linkage *linkage = NULL;
    expect_error(wj_linkage_new(module, &(wj_named_function){"host", "a", ":", add_data, NULL}, 1, &linkage),
                 WJ_ERROR_UNLINKABLE, "incompatible import type for \"host\" \"a\"");
    expect_error(wj_linkage_new(module, &(wj_named_function)ADDER("m", 0), 1, &linkage), WJ_ERROR_UNLINKABLE,
                 "expected memory");
    expect_error(wj_linkage_new(module, &(wj_named_function){"host", "a", "i:i", NULL, NULL}, 1, &linkage),
                 WJ_ERROR_USAGE, "NULL");
    assert_null(linkage);
    wj_module_free(module);
    close_world(&here);
}

static char finalized[8];

static void finalize(void *letter) { finalized[strlen(finalized)] = *(const char *)letter; }

static void finalizers_run_once_and_the_latest_first(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    expect_success(wj_store_on_free(here.store, finalize, "a"));
    expect_success(wj_store_on_free(here.store, finalize, "b"));
    expect_error(wj_store_on_free(here.store, NULL, NULL), WJ_ERROR_USAGE, "NULL");
    assert_string_equal(finalized, "");
    close_world(&here);
    assert_string_equal(finalized, "ba");
}

/* ---- A plugin that works on its caller. */

static const wj_plugin_host *core;

static wj_extern export_of(wj_instance *caller, const char *name) {
    wj_extern found;
    assert_true(core->instance_export(caller, (wj_name){name, strlen(name)}, &found));
    return found;
}

/* Adds a function to the guest's table, calls the guest's first, and adds what that gives to its global. */
static wj_error *meddle(void *store, wj_instance *caller, wj_slot *slots) {
    wj_table *table = export_of(caller, "table").table;
    wj_func *added = NULL;
    wj_val first, result;
    expect_success(core->make_function(store, "i:i", add_data, (void *)100, &added));
    expect_success(core->table_grow(table, 1, (wj_val){.type = WJ_FUNCREF, .ref = NULL}));
    expect_success(core->table_set(table, core->table_size(table) - 1, (wj_val){.type = WJ_FUNCREF, .ref = added}));
    expect_success(core->memory_grow(export_of(caller, "memory").memory, 2));
    expect_success(core->table_get(table, 0, &first));
    wj_error *error = core->call(first.ref, &I32((int32_t)slots[0].i32), 1, &result, 1);
    if (error) {
        assert_string_equal(core->error_message(error), "integer divide by zero");
        return error;
    }
    wj_extern total = export_of(caller, "total");
    assert_true(core->extern_get_type(total).is_mutable);
    return core->global_set(total.global, I32(core->global_get(total.global).i32 + result.i32));
}

static wj_error *attach_meddler(const wj_plugin_host *host, wj_store *store, const wj_environment *environment,
                                void **state) {
    (void)environment, (void)state;
    core = host;
    return host->define_function(store, "host", "meddle", "i:", meddle, store);
}

static void a_plugin_uses_tables_and_globals_and_calls_the_guest(void **state) {
    (void)state;
    blank_plugin()->attach = attach_meddler;
    world here;
    open_world(&here, CONFIG());
    expect_success(wj_define_plugin(here.store, BLANK_PATH, NULL));
    add_instance(&here,
                 "(import \"host\" \"meddle\" (func $meddle (param i32))) (memory (export \"memory\") 1)"
                 "(table (export \"table\") 1 funcref) (elem (i32.const 0) $divide)"
                 "(global (export \"total\") (mut i32) (i32.const 1000))"
                 "(func $divide (param i32) (result i32) (i32.div_u (i32.const 60) (local.get 0)))"
                 "(func (export \"run\") (param i32) (result i32) (call $meddle (local.get 0))"
                 "  (call_indirect (param i32) (result i32) (i32.add (global.get 0) (memory.size)) (i32.const 1)))");
    assert_int_equal(call(&here, "run", 2), 1133);
    expect_trap(try_call(&here, "run", 0, NULL), WJ_TRAP_DIVIDE_BY_ZERO);
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_latest_definition_wins_whether_it_is_lazy_or_not),
        cmocka_unit_test(a_lazy_function_is_checked_when_it_is_imported),
        cmocka_unit_test(imports_may_go_by_position),
        cmocka_unit_test(nothing_passes_to_another_store),
        cmocka_unit_test(each_kind_tells_its_type),
        cmocka_unit_test(a_linkage_serves_many_stores_and_leaves_them_the_rest),
        cmocka_unit_test(a_linkage_refuses_a_wrong_function_at_once),
        cmocka_unit_test(finalizers_run_once_and_the_latest_first),
        cmocka_unit_test(a_plugin_uses_tables_and_globals_and_calls_the_guest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
