/* Calls in both directions. */
#include <wjit/runtime.h>

#include "internal.h"

enum { FEW_VALUES = 16 }; /* arguments and results for which a call allocates nothing */

static const char WRONG_VALUE[] = "a value has the wrong type, or one that wasm.h cannot pass";

static const wj_func *func_of(const wasm_func_t *func) { return object_of(func)->external.value.func; }

static const wj_functype *type_of(const wasm_func_t *func) {
    wasm_ref_t *object = object_of(func);
    if (!object->external.type) object->external.type = wj_func_type(func_of(func));
    return object->external.type;
}

size_t wasm_func_param_arity(const wasm_func_t *func) { return type_of(func)->param_count; }

size_t wasm_func_result_arity(const wasm_func_t *func) { return type_of(func)->result_count; }

/* ---- From the host. */

static wasm_trap_t *call_guest(const wasm_func_t *func, const wasm_val_t *args, wasm_val_vec_t results, wj_val *room) {
    wasm_store_t *store = object_of(func)->store;
    const wj_functype *type = type_of(func);
    for (uint32_t i = 0; i < type->param_count; i++)
        if (!value_to_guest(store, &args[i], type->params[i], &room[i])) return trap_saying(WRONG_VALUE);
    wj_val *given = room + type->param_count;
    wj_error *error = wj_call(func_of(func), room, type->param_count, given, type->result_count);
    if (error) return trap_of_error(store, error, func_of(func)->instance);
    for (uint32_t i = 0; i < type->result_count && i < results.size; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes all of `room` for const in wj_call. */
        if (value_from_guest(store, given[i], &results.data[i])) continue;
        while (i > 0) wasm_val_delete(&results.data[--i]);
        return trap_saying(WRONG_VALUE);
    }
    return NULL;
}

wasm_trap_t *wasm_func_call(const wasm_func_t *func, const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    if (!func || !object_of(func)->store) return trap_saying("the function is NULL, or its store has been deleted");
    const wj_functype *type = type_of(func);
    const wasm_val_vec_t none = WASM_EMPTY_VEC, *in = args ? args : &none, *out = results ? results : &none;
    if (in->size != type->param_count) return trap_saying("the function takes another number of arguments");
    size_t count = (size_t)type->param_count + type->result_count;
    wj_val few[FEW_VALUES], *room = count <= FEW_VALUES ? few : malloc(count * sizeof *room);
    wasm_trap_t *trap = room ? call_guest(func, in->data, *out, room) : trap_saying("out of memory");
    if (room != few) free(room);
    return trap;
}

/* ---- From the guest. Each value that can pass takes one slot. */

static wasm_trap_t *run_callback(const wasm_ref_t *func, const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    if (func->external.callback) return func->external.callback(args, results);
    return func->external.callback_with_env(func->external.env.data, args, results);
}

static wasm_trap_t *call_host(const wasm_ref_t *func, wj_slot *slots, wasm_val_t *room) {
    const wj_functype *type = func->external.type;
    wasm_val_t *given = room + type->param_count;
    bool all_pass = true;
    for (uint32_t i = 0; i < type->param_count; i++)
        all_pass &=
            value_from_guest(func->store, (wj_val){.type = type->params[i], .i64 = (int64_t)slots[i].i64}, &room[i]);
    for (uint32_t i = 0; i < type->result_count; i++)
        given[i] = (wasm_val_t){.kind = kind_of_type(type->results[i]), .of.ref = NULL};
    wasm_val_vec_t args = {type->param_count, room}, results = {type->result_count, given};
    wasm_trap_t *trap = all_pass ? run_callback(func, &args, &results) : trap_saying(WRONG_VALUE);
    if (!trap && results.size < type->result_count) trap = trap_saying("the host function gave too few results");
    for (uint32_t i = 0; !trap && i < type->result_count; i++) {
        wj_val result;
        if (!value_to_guest(func->store, &results.data[i], type->results[i], &result)) trap = trap_saying(WRONG_VALUE);
        slots[i].i64 = (uint64_t)result.i64;
    }
    if (results.data != given) wasm_val_vec_delete(&results); /* the callback made a vector of its own */
    for (uint32_t i = 0; i < type->param_count + type->result_count; i++) wasm_val_delete(&room[i]);
    return trap;
}

/* The store's object for the function is made after the function, so this is what wjit is given. */
typedef struct binding {
    const wasm_ref_t *func;
} binding;

static wj_error *enter_host(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    const wasm_ref_t *func = ((const binding *)data)->func;
    size_t count = (size_t)func->external.type->param_count + func->external.type->result_count;
    wasm_val_t few[FEW_VALUES], *room = count <= FEW_VALUES ? few : malloc(count * sizeof *room);
    wasm_trap_t *trap = room ? call_host(func, slots, room) : trap_saying("out of memory");
    if (room != few) free(room);
    return trap ? error_of_trap(func->store, trap) : NULL;
}

static char *write_letters(char *next, const wasm_valtype_vec_t *types, char end) {
    for (size_t i = 0; i < types->size; i++) *next++ = letter_of_type(types->data[i]);
    *next++ = end;
    return next;
}

static bool make_function(wj_store *store, const wasm_functype_t *type, binding *data, wj_func **made) {
    const wasm_valtype_vec_t *params = wasm_functype_params(type), *results = wasm_functype_results(type);
    char *signature = malloc(params->size + results->size + sizeof ":");
    if (!signature) return false;
    write_letters(write_letters(signature, params, ':'), results, '\0');
    bool is_made = succeeded(wj_make_function(store, signature, enter_host, data, made));
    free(signature);
    return is_made;
}

static wasm_ref_t *new_host_function(wasm_store_t *store, const wasm_functype_t *type) {
    binding *data = malloc(sizeof *data);
    if (!data || !succeeded(wj_store_on_free(store->value, free, data))) {
        free(data);
        return NULL;
    }
    wj_extern made = {.kind = WJ_EXTERN_FUNC};
    wasm_ref_t *func = make_function(store->value, type, data, &made.func) ? object_for_extern(store, made) : NULL;
    if (func) func->external.type = wj_func_type(made.func);
    data->func = func;
    return func;
}

wasm_func_t *wasm_func_new(wasm_store_t *store, const wasm_functype_t *type, wasm_func_callback_t callback) {
    wasm_ref_t *func = type && callback ? new_host_function(store, type) : NULL;
    if (func) func->external.callback = callback;
    return wasm_ref_as_func(func);
}

wasm_func_t *wasm_func_new_with_env(wasm_store_t *store, const wasm_functype_t *type,
                                    wasm_func_callback_with_env_t callback, void *env, void (*finalizer)(void *)) {
    wasm_ref_t *func = type && callback ? new_host_function(store, type) : NULL;
    if (!func) return NULL;
    func->external.callback_with_env = callback;
    func->external.env = (host_info){env, finalizer};
    return wasm_ref_as_func(func);
}
