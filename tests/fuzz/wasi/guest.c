/* Stands in for the core, as wasi.so's host. So the guest's memory can come from malloc, where the address sanitizer
 * sees an access one byte past its end. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "fuzzer.h"

typedef struct import {
    wj_host_function callback;
    void *data;
    size_t parameter_count;
} import;

struct wj_error {
    char unused;
};

static const wj_plugin *plugin;
static void *attachment;
static import imports[2][FUNCTION_COUNT]; /* of preview 1, and of wasi_unstable */
static uint8_t *memory;
static wj_error stop;

static wj_error *define_functions(wj_store *store, const wj_named_function *functions, size_t count) {
    (void)store;
    for (const wj_named_function *each = functions; each < functions + count; each++) {
        int i = 0;
        while (i < FUNCTION_COUNT && strcmp(FUNCTIONS[i].name, each->name) != 0) i++;
        require(i < FUNCTION_COUNT, "the plugin has a function that the fuzzer does not know");
        imports[strcmp(each->module, "wasi_unstable") == 0][i] =
            (import){each->function, each->data, strcspn(each->signature, ":")};
    }
    return NULL;
}

static bool instance_export(wj_instance *instance, wj_name name, wj_extern *found) {
    (void)instance;
    (void)name;
    *found = (wj_extern){.kind = WJ_EXTERN_MEMORY};
    return true;
}

static uint8_t *memory_data(wj_memory *exported, size_t *size) {
    (void)exported;
    *size = MEMORY_SIZE;
    return memory;
}

static wj_error *error_host(const char *message) {
    (void)message;
    return &stop;
}

static wj_error *error_exit(uint32_t status) {
    (void)status;
    return &stop;
}

/* A call that the timer breaks is tried once more, and then stopped. */
static wj_error *check_interrupt(wj_instance *instance) {
    (void)instance;
    static bool stopping;
    stopping = !stopping;
    return stopping ? &stop : NULL;
}

static const wj_plugin_host HOST = {
    .size = sizeof HOST,
    .abi_version = WJ_ABI_VERSION,
    .define_functions = define_functions,
    .instance_export = instance_export,
    .memory_data = memory_data,
    .error_host = error_host,
    .error_exit = error_exit,
    .check_interrupt = check_interrupt,
};

void load_plugin(void) {
    void *library = dlopen(WJIT_WASI_PLUGIN, RTLD_NOW);
    if (!library) report(dlerror());
    plugin = dlsym(library, "wjit_plugin");
    require(plugin != NULL, "wasi.so is no plugin");
}

uint8_t *start_guest(const wj_environment *environment) {
    memory = calloc(1, MEMORY_SIZE);
    require(memory != NULL, "out of memory");
    require(!plugin->attach(&HOST, NULL, environment, &attachment), "the plugin does not attach");
    return memory;
}

int make_call(const call *request) {
    const import *callee = &imports[request->unstable][request->function];
    require(callee->callback && callee->parameter_count == (size_t)request->argument_count,
            "the plugin lacks the function, or gives it other parameters");
    wj_slot slots[MOST_ARGUMENTS] = {0};
    for (int i = 0; i < request->argument_count; i++) slots[i].i64 = request->arguments[i];
    return callee->callback(callee->data, NULL, slots) ? GUEST_STOPPED : (int)slots[0].i32;
}

void end_guest(void) {
    plugin->detach(attachment);
    free(memory);
}
