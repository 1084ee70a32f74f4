/* Calls across a component's edge: from a guest or the host, to a guest or the host.
 *
 *     guest ── lift arguments ──┐              ┌── lower them, call the core function, lift its result, post-return
 *                               ├── invoke ────┤
 *     host ── check arguments ──┘              └── call the host's function, and check its result
 */
#include <stdarg.h>
#include <stdio.h>

#include "core/base/error.h"
#include "core/objects/store.h"
#include "frontends/component/runtime.h"

enum { MESSAGE_CAPACITY = 512, STACK_ROOM = 2048 /* for values, so that most calls need no malloc */ };

void cm_fail(cm_call *call, wj_error *error) {
    call->error = error;
    wj_arena_abandon(&call->arena);
}

void cm_trap(cm_call *call, const char *format, ...) {
    char message[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    cm_fail(call, wj_error_host(message));
}

/* No exception passes from one component to another. So once an error is on its way, no guest runs on. */
static void fail_if(cm_call *call, wj_error *error) {
    if (!error) return;
    if (wj_error_get_kind(error) != WJ_ERROR_EXCEPTION) cm_fail(call, error);
    wj_error_free(error);
    cm_trap(call, "an exception was thrown, and not caught within its component");
}

uint64_t cm_call_core(cm_call *call, const wj_func *func, const wj_slot *args) {
    const wj_functype *type = wj_func_type(func);
    wj_val values[CM_MAX_FLAT_PARAMS], result = {0};
    for (uint32_t i = 0; i < type->param_count; i++)
        values[i] = (wj_val){.type = type->params[i], .i64 = (int64_t)args[i].i64};
    fail_if(call, wj_call(func, values, type->param_count, &result, type->result_count));
    return result.type == WJ_I32 || result.type == WJ_F32 ? (uint32_t)result.i32 : (uint64_t)result.i64;
}

/* ---- Entering. A component need not expect to be called while it is calling out, but for by its own children. */

/* The innermost instance that is or holds both, or NULL. */
static const cm_instance *common_ancestor(const cm_instance *a, const cm_instance *b) {
    while (a && b && a != b) {
        if (a->depth >= b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a == b ? a : NULL;
}

static void enter(cm_call *call, cm_instance *callee) {
    if (callee->root->has_stopped) cm_trap(call, "cannot enter component instance: it has trapped or exited");
    const cm_instance *common = common_ancestor(callee, call->caller);
    for (const cm_instance *next = callee; next != common; next = next->parent)
        if (next->is_entered) cm_trap(call, "cannot enter component instance: a call into it has not returned");
    for (cm_instance *next = callee; next != common; next = next->parent) next->is_entered = true;
    call->entered = callee;
}

static void leave(const cm_call *call, cm_instance *callee) {
    const cm_instance *common = common_ancestor(callee, call->caller);
    for (cm_instance *next = callee; next != common; next = next->parent) next->is_entered = false;
}

wj_error *cm_check_may_leave(const cm_instance *instance) {
    return instance->is_confined ? wj_error_host("cannot leave component instance from realloc or post-return") : NULL;
}

/* ---- The callee's half. */

static wj_wit_value invoke_guest(cm_call *call, const cm_func *func, const wj_wit_value *args) {
    const cm_side *side = &func->side;
    const cm_type *params = cm_part(func->type, CM_PARAMS), *result_type = cm_part(func->type, CM_RESULT);
    enter(call, side->instance);
    wj_slot flat[CM_MAX_FLAT_PARAMS] = {0};
    cm_place place = {.flat = flat};
    if (cm_spills_params(func->type)) place = cm_allocate(call, side, params->layout.alignment, params->layout.size);
    flat[0].i64 = place.address;
    cm_lower(call, side, params, args, place);

    flat[0].i64 = cm_call_core(call, func->core, flat);
    place = cm_spills_result(func->type) ? cm_place_at(call, side, flat[0].i32, result_type, 1) : (cm_place){flat, 0};
    wj_wit_value result = result_type ? cm_lift(call, side, result_type, place) : (wj_wit_value){0};
    if (call->borrows) cm_trap(call, "a function returned before it dropped the handles that it had borrowed");
    if (side->post_return) {
        side->instance->is_confined = true;
        cm_call_core(call, side->post_return, flat);
        side->instance->is_confined = false;
    }
    leave(call, side->instance);
    return result;
}

typedef struct allocation {
    wj_arena *arena;
    size_t size;
    void *memory;
} allocation;

static void try_to_allocate(void *data) {
    allocation *request = data;
    request->memory = WJ_NEW(request->arena, char, request->size);
}

/* It must return, and not jump over the host's frames. */
static void *allocate_for_host(wj_wit_call *host, size_t size) {
    allocation request = {&((cm_call *)host)->arena, size, NULL};
    wj_arena_run(request.arena, try_to_allocate, &request);
    return request.memory;
}

static void run_host_function(cm_call *call, cm_host_item host, const wj_wit_value *args) {
    call->host = (wj_wit_call){.data = host.data,
                               .detail = host.item->detail,
                               .caller = &call->store->store->no_instance.abi,
                               .args = args,
                               .allocate = allocate_for_host};
    call->arrived = call->moved.count;
    fail_if(call, host.item->function(&call->host));
}

static __attribute__((noreturn, noinline)) void refuse_missing(cm_call *call, const cm_func *func) {
    cm_trap(call, "unknown import \"%s%s%s\" was called", cm_show_name(func->interface),
            func->interface.size ? "#" : "", cm_show_name(func->name));
}

static wj_wit_value invoke_host(cm_call *call, const cm_func *func, const wj_wit_value *args) {
    if (!func->host.item) refuse_missing(call, func);
    run_host_function(call, func->host, args->items);
    const cm_type *result_type = cm_part(func->type, CM_RESULT);
    return result_type ? cm_check_host_value(call, func, result_type, call->host.result) : (wj_wit_value){0};
}

/* `args` is a record. */
static wj_wit_value invoke(cm_call *call, const cm_func *func, const wj_wit_value *args) {
    return func->core ? invoke_guest(call, func, args) : invoke_host(call, func, args);
}

/* ---- The caller's half. */

typedef struct job {
    cm_call call;
    const cm_import *import;
    wj_slot *slots;
    const cm_func *func;
    const cm_resource *resource;
    wj_wit_value value; /* the arguments, and then the result */
} job;

static wj_error *run(job *work, void (*body)(void *work)) {
    cm_call *call = &work->call;
    size_t lifted_by_callers = call->store->lifted_bytes;
    bool has_returned = wj_arena_run(&call->arena, body, work);
    call->store->lifted_bytes = lifted_by_callers;
    for (uint32_t i = 0; i < call->loans.count; i++) call->caller->handles.entries[call->loans.items[i]].loans--;
    if (has_returned) return NULL;
    if (call->entered) call->entered->root->has_stopped = true;
    for (uint32_t i = call->arrived; i < call->moved.count; i++) {
        const wj_wit_value *lost = &call->moved.items[i];
        cm_abandon_object(call->store, call->store->resources.items[lost->resource - 1], lost->u);
    }
    return call->error ? call->error : wj_error_out_of_memory();
}

static wj_error *run_on_stack(job *work, void (*body)(void *work)) {
    _Alignas(wj_wit_value) char room[STACK_ROOM];
#ifdef WJ_ARENA_SEPARATE
    work->call.arena = (wj_arena){.next = room};
#else
    work->call.arena = (wj_arena){.next = room, .room = sizeof room};
#endif
    wj_error *error = run(work, body);
    wj_arena_free(&work->call.arena);
    return error;
}

static void call_from_guest(void *data) {
    job *work = data;
    cm_call *call = &work->call;
    const cm_side *side = &work->import->side;
    const cm_type *type = work->import->type, *params = cm_part(type, CM_PARAMS), *result = cm_part(type, CM_RESULT);
    wj_slot *slots = work->slots;
    cm_place from = {.flat = slots}, to = {.flat = slots};
    if (cm_spills_params(type)) from = cm_place_at(call, side, slots[0].i32, params, 1);
    /* A memory never shrinks, so this is checked before the callee has done anything. */
    uint32_t after_params = cm_spills_params(type) ? 1 : params->layout.flat_count;
    if (cm_spills_result(type)) to = cm_place_at(call, side, slots[after_params].i32, result, 1);
    wj_wit_value args = cm_lift(call, side, params, from);
    work->value = invoke(call, work->import->callee, &args);
    if (result) cm_lower(call, side, result, &work->value, to);
}

wj_error *cm_call_lowered(void *import, wj_instance *importer, wj_slot *slots) {
    (void)importer;
    cm_instance *caller = ((const cm_import *)import)->side.instance;
    job work = {{.store = caller->store, .caller = caller}, .import = import, .slots = slots};
    wj_error *error = cm_check_may_leave(caller);
    return error ? error : run_on_stack(&work, call_from_guest);
}

static void call_from_host(void *data) {
    job *work = data;
    wj_wit_value args = cm_check_host_value(&work->call, work->func, cm_part(work->func->type, CM_PARAMS), work->value);
    work->value = invoke(&work->call, work->func, &args);
}

wj_error *wj_component_call(const wj_component_func *func, const wj_wit_value *args, size_t count,
                            wj_wit_value *result) {
    if (!func) return wj_error_new(WJ_ERROR_USAGE, "the function to call is NULL");
    uint32_t wanted = cm_part(func->type, CM_PARAMS)->count;
    if (count != wanted) return wj_error_new(WJ_ERROR_USAGE, "the function has %u parameters, not %zu", wanted, count);
    cm_store *store = func->side.instance->store;
    job work = {.call.store = store, .func = func, .value = {WJ_WIT_RECORD, .count = wanted, .items = args}};
    wj_error *error = run(&work, call_from_host);
    /* The arguments may have been in the last result. */
    wj_arena_free(&store->last_result);
    store->last_result = work.call.arena;
    if (result && !error) *result = work.value;
    return error;
}

/* ---- Destructors. */

static void call_destructor(void *data) {
    job *work = data;
    const cm_resource *resource = work->resource;
    if (resource->owner) {
        enter(&work->call, resource->owner);
        if (resource->destructor) cm_call_core(&work->call, resource->destructor, &(wj_slot){.i64 = work->value.u});
        leave(&work->call, resource->owner);
    } else if (resource->host.item && resource->host.item->function) {
        run_host_function(&work->call, resource->host, &work->value);
    }
}

wj_error *cm_destroy(cm_store *store, cm_instance *caller, const cm_resource *resource, uint64_t representation) {
    job work = {{.store = store, .caller = caller},
                .resource = resource,
                .value = {WJ_WIT_OWN, .resource = resource->number, .u = representation}};
    return run_on_stack(&work, call_destructor);
}

wj_error *wj_component_drop(wj_store *store, wj_wit_value handle) {
    cm_store *components = cm_store_of(store);
    if (!components) return wj_error_out_of_memory();
    if (handle.kind != WJ_WIT_OWN || handle.resource == 0 || handle.resource > components->resources.count)
        return wj_error_new(WJ_ERROR_USAGE, "only an own handle that a call in this store returned can be dropped");
    return cm_destroy(components, NULL, components->resources.items[handle.resource - 1], handle.u);
}
