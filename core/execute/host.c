/* Calls a function of the host's, and holds what it gives back to the guest's rules. */
#include "core/execute/host.h"

#include "core/execute/call.h"
#include "core/execute/raise.h"
#include "core/execute/switch.h"
#include "core/objects/value.h"

/* The guest can catch an exception of its own store. Any other error ends its call. */
static wj_status pass_on(wj_thread *thread, wj_error *error) {
    wj_exception *exception = wj_error_exception(error);
    if (!exception || wj_store_of_collected(exception) != wj_core_thread_of(thread)->store)
        return wj_raise(thread, error);
    wj_error_free(error);
    return wj_throw(thread, exception);
}

/* The guest's code relies on a typed reference, and calls it with no check of its signature. The collector follows an
 * anyref with no check at all. */
static wj_error *check_results(const wj_store *store, const wj_functype *type, const wj_slot *slots) {
    for (uint32_t i = 0; i < type->result_count; slots += wj_type_slots(type->results[i++])) {
        wj_val value;
        wj_value_from_slots(&value, type->results[i], slots);
        wj_error *error = wj_check_value(store, "a host function's result", &value, value.type,
                                         wj_functype_refinement(type, type->param_count + i));
        if (error) return error;
    }
    return NULL;
}

static wj_status enter_host(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    /* The function may call back in, and that call must leave these slots alone. */
    wj_slot *top = thread->slots_top;
    uintptr_t end = (uintptr_t)(slots + wj_call_slots(code->type));
    if (end > (uintptr_t)top && end <= (uintptr_t)thread->slots_end) thread->slots_top = (wj_slot *)end;
    const wj_store *store = wj_core_thread_of(thread)->store;
    const wj_host_func *host = (const wj_host_func *)code;
    wj_error *error = wj_run_host_code(store->config, (wj_work){host->callback, code->data, instance, slots});
    thread->slots_top = top;
    if (!error && host->checks_results) error = check_results(store, code->type, slots);
    return error ? pass_on(thread, error) : WJ_RETURNED;
}

void wj_host_func_init(wj_host_func *host, const wj_functype *type, wj_host_function callback, void *data) {
    host->code = (wj_code){.generic = enter_host, .data = data, .function = &host->function, .type = type};
    host->function = (wj_function){.entry = wj_native_adapter, .code = &host->code, .type = type, .index = WJ_NONE};
    host->func = (wj_func){&host->function, NULL, type->id};
    host->callback = callback;
    host->checks_results = type->refinements != NULL;
    for (uint32_t i = 0; i < type->result_count; i++) host->checks_results |= type->results[i] == WJ_ANYREF;
}

wj_func *wj_host_func_new(wj_store *store, const wj_functype *type, wj_host_function callback, void *data) {
    wj_host_func *host = wj_store_allocate(store, sizeof *host);
    if (!host) return NULL;
    wj_host_func_init(host, type, callback, data);
    host->func.instance = &store->no_instance.abi;
    return &host->func;
}
