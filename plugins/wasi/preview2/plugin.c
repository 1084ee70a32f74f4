/* The plugin's entry points: sets up a store's state, and passes each call from a guest to its function. */
#include <stdio.h>

#include "preview2.h"

enum { MESSAGE_CAPACITY = 160 };
enum { OK, ERR };
enum { LAST_OPERATION_FAILED, CLOSED };

int p2_trap(p2_call *call, const char *message) {
    call->wasi.stop = call->state->wasi.host->error_host(message);
    return 0;
}

static int attempt(const p2_function *callee, p2_call *call) {
    if (!callee->rights) return callee->run(call);
    int error = wasi_find_descriptor(&call->state->wasi, (uint32_t)call->args[0].u, callee->rights, &call->wasi.file);
    return error ? error : callee->run(call);
}

static wj_wit_value describe(p2_call *call, p2_failure failure, int error) {
    if (failure == P2_FILE_ERROR) return p2_file_error(error);
    if (failure == P2_NETWORK_ERROR) return p2_network_error(error);
    if (error == P2_CLOSED) return p2_case(call, WJ_WIT_VARIANT, CLOSED, (wj_wit_value){0});
    /* The resource `error` is just the errno. */
    return p2_case(call, WJ_WIT_VARIANT, LAST_OPERATION_FAILED, p2_number(WJ_WIT_OWN, (uint64_t)error));
}

wj_error *p2_dispatch(wj_wit_call *wit) {
    const p2_function *callee = wit->detail;
    p2_state *state = wit->data;
    p2_call call = {.wasi = {.state = &state->wasi, .caller = wit->caller},
                    .state = state,
                    .wit = wit,
                    .args = wit->args,
                    .variant = callee->variant};
    call.spare = p2_allocate(&call, P2_MOST_VALUES * sizeof *call.spare);
    if (!call.spare) return state->wasi.host->error_host(strerror(ENOMEM));
    int error;
    do error = attempt(callee, &call);
    while (error == EINTR && !wasi_is_stopping(&call.wasi));
    if (call.wasi.stop) return call.wasi.stop;
    if (callee->failure == P2_TRAP) {
        wit->result = call.result;
        return error ? state->wasi.host->error_host(strerror(error)) : NULL;
    }
    wit->result = error ? p2_case(&call, WJ_WIT_RESULT, ERR, describe(&call, callee->failure, error))
                        : p2_case(&call, WJ_WIT_RESULT, OK, call.result);
    return NULL;
}

static wj_error *check_text(const wj_plugin_host *host, const char *text, const char *what, uint32_t position) {
    if (host->name_is_utf8((wj_name){text, strlen(text)})) return NULL;
    char message[MESSAGE_CAPACITY];
    snprintf(message, sizeof message, "cannot start WASI: %s %u is not UTF-8, as a component needs it to be", what,
             position);
    return host->error_host(message);
}

static wj_error *check_environment(const wj_plugin_host *host, const wj_environment *environment) {
    wj_error *error = NULL;
    for (uint32_t i = 0; i < environment->argument_count && !error; i++)
        error = check_text(host, environment->arguments[i], "argument", i);
    for (uint32_t i = 0; i < environment->variable_count && !error; i++)
        error = check_text(host, environment->variables[i], "environment variable", i + 1);
    for (uint32_t i = 0; i < environment->directory_count && !error; i++)
        error = check_text(host, environment->directories[i].guest_path, "the name of directory", i + 1);
    return error;
}

static wj_error *attach(const wj_plugin_host *host, wj_store *store, const wj_environment *environment, void **state) {
    /* The last is searched first, so the commonest come last. */
    const p2_package packages[] = {p2_lookup, p2_udp, p2_tcp, p2_network, p2_filesystem, p2_poll, p2_cli, p2_streams};
    p2_state *made = *state = calloc(1, sizeof *made);
    if (!made) return host->error_host("cannot start WASI: out of memory");
    made->wasi.host = host;
    made->allows_network = environment->permissions & WJ_ALLOW_NETWORK;
    wj_error *error = check_environment(host, environment);
    if (!error) error = wasi_set_up(&made->wasi, environment);
    struct stat status;
    if (!error && environment->directory_count && fstat(made->wasi.descriptors[WJ_STREAM_COUNT].host, &status) == 0)
        made->first_device = status.st_dev;
    for (size_t i = 0; i < sizeof packages / sizeof packages[0] && !error; i++)
        error = host->define_interfaces(store, packages[i].interfaces, packages[i].count, made);
    return error;
}

static void detach(void *state) {
    wasi_tear_down(&((p2_state *)state)->wasi);
    free(state);
}

const wj_plugin wjit_plugin = {
    .size = sizeof(wj_plugin),
    .abi_version = WJ_ABI_VERSION,
    .name = "wasip2",
    .version = WJIT_VERSION,
    .attach = attach,
    .detach = detach,
};
