/* The plugin's entry points: sets up a store's state, and passes each call from a guest to its function. */
#include <stdlib.h>
#include <string.h>

#include "wasi.h"

#define NO_DESCRIPTOR UINT64_MAX

typedef struct function {
    const char *name, *signature;
    int (*run)(wasi_call *call);
    uint64_t rights;
    bool holds_lock;
} function;

static const function FUNCTIONS[] = {
#define FUNCTION(name, signature, rights) {#name, signature, wasi_##name, rights, false},
#define LOCKED(name, signature, rights) {#name, signature, wasi_##name, rights, true},
#include "functions.def"
#undef FUNCTION
};

enum { PREVIEW1, UNSTABLE, MODULE_COUNT, FUNCTION_COUNT = sizeof FUNCTIONS / sizeof FUNCTIONS[0] };

static const char *const MODULES[MODULE_COUNT] = {"wasi_snapshot_preview1", "wasi_unstable"};

/* One import. */
typedef struct binding {
    wasi_state *state;
    const function *function;
    bool unstable;
} binding;

/* One for all the threads of a guest. */
typedef struct attachment {
    wasi_state state;
    uint32_t stores; /* atomic */
    binding bindings[MODULE_COUNT][FUNCTION_COUNT];
    wj_named_function imports[MODULE_COUNT * FUNCTION_COUNT];
} attachment;

static int attempt(const function *callee, wasi_call *call) {
    wasi_lock(call->state);
    int error = callee->rights == NO_DESCRIPTOR
                    ? 0
                    : wasi_find_descriptor(call->state, wasi_argument(call, 0), callee->rights, &call->file);
    if (!error) error = callee->holds_lock ? callee->run(call) : wasi_run_unlocked(call, callee->run);
    wasi_unlock(call->state);
    return error;
}

/* WASI's memory is the export of that name. A module without one gets memory 0. */
static uint8_t *find_memory(const wj_plugin_host *host, wj_instance *caller, size_t *size) {
    wj_extern found;
    if (host->instance_export(caller, (wj_name){"memory", strlen("memory")}, &found) && found.kind == WJ_EXTERN_MEMORY)
        return host->memory_data(found.memory, size);
    return host->instance_memory(caller, size);
}

static wj_error *dispatch(void *data, wj_instance *caller, wj_slot *slots) {
    const binding *import = data;
    wasi_call call = {.state = import->state, .caller = caller, .arguments = slots, .unstable = import->unstable};
    call.memory = find_memory(call.state->host, caller, &call.memory_size);
    int error;
    do error = attempt(import->function, &call);
    while (error == EINTR && !wasi_is_stopping(&call));
    if (!call.stop) slots[0].i32 = wasi_translate_error(error);
    return call.stop;
}

static wj_error *attach(const wj_plugin_host *host, wj_store *store, const wj_environment *environment, void **state) {
    attachment *attached = *state = calloc(1, sizeof *attached);
    if (!attached) return host->error_host("cannot start WASI: out of memory");
    attached->state = (wasi_state){.host = host, .lock = PTHREAD_MUTEX_INITIALIZER};
    attached->stores = 1;
    wj_error *error = wasi_set_up(&attached->state, environment ? environment : &(wj_environment){0});
    if (error) return error;
    size_t count = 0;
    for (int module = 0; module < MODULE_COUNT; module++) {
        for (int position = 0; position < FUNCTION_COUNT; position++) {
            const function *callee = &FUNCTIONS[position];
            binding *import = &attached->bindings[module][position];
            *import = (binding){&attached->state, callee, module == UNSTABLE};
            attached->imports[count++] =
                (wj_named_function){MODULES[module], callee->name, callee->signature, dispatch, import};
        }
    }
    return host->define_functions(store, attached->imports, count);
}

static wj_error *join(const wj_plugin_host *host, wj_store *store, void *sibling, void **state) {
    attachment *attached = *state = sibling;
    __atomic_add_fetch(&attached->stores, 1, __ATOMIC_RELAXED);
    if (!attached->state.has_threads) attached->state.has_threads = true; /* other threads may be reading it */
    return host->define_functions(store, attached->imports, sizeof attached->imports / sizeof attached->imports[0]);
}

static void detach(void *state) {
    attachment *attached = state;
    if (__atomic_sub_fetch(&attached->stores, 1, __ATOMIC_ACQ_REL) > 0) return;
    wasi_tear_down(&attached->state);
    free(attached);
}

const wj_plugin wjit_plugin = {
    .size = sizeof(wj_plugin),
    .abi_version = WJ_ABI_VERSION,
    .name = "wasi",
    .version = WJIT_VERSION,
    .attach = attach,
    .detach = detach,
    .join = join,
};
