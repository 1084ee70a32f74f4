/* Serves requests with a WASI program that it does not trust: `server MODULE REQUEST...`. Each request gets an instance
 * of its own, on one of several threads, as its standard input. Its standard output is the response. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wjit/wjit.h>

enum { THREADS = 4, FUEL = 100000000, MEMORY_LIMIT = 16 << 20, LONGEST_RESPONSE = 1024 };

typedef struct request {
    char *text;
    char response[LONGEST_RESPONSE];
    size_t response_size;
    wj_error *error;
} request;

typedef struct server {
    wj_engine *engine;
    wj_module *module;
    request *requests;
    int count;
    atomic_int next;
} server;

static wj_error *serve(const server *shared, request *asked) {
    wj_buffer input = {asked->text, strlen(asked->text), 0};
    wj_buffer output = {asked->response, sizeof asked->response, 0};
    wj_environment environment = {
        .size = sizeof environment,
        .streams[WJ_STDIN] = {.kind = WJ_STREAM_BUFFER, .buffer = &input},
        .streams[WJ_STDOUT] = {.kind = WJ_STREAM_BUFFER, .buffer = &output},
        .streams[WJ_STDERR] = {.kind = WJ_STREAM_NOTHING},
    };
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    wj_error *error = wj_store_new(shared->engine, &store);
    if (error) return error;
    wj_store_set_memory_limit(store, MEMORY_LIMIT);
    error = wj_store_set_fuel(store, FUEL);
    if (!error) error = wj_define_plugin(store, "wasi", &environment);
    if (!error) error = wj_instantiate(store, shared->module, &instance);
    if (!error) error = wj_call(wj_instance_func(instance, "_start"), NULL, 0, NULL, 0);
    wj_store_free(store);
    asked->response_size = output.used;
    return error;
}

static void *work(void *data) {
    server *shared = data;
    for (int i; (i = shared->next++) < shared->count;) shared->requests[i].error = serve(shared, &shared->requests[i]);
    return NULL;
}

/* What a guest writes is not safe for a terminal. */
static void print_response(const request *asked) {
    char shown[4 * LONGEST_RESPONSE + 1];
    printf("%s", wj_name_escape((wj_name){asked->response, asked->response_size}, shown, sizeof shown));
    const wj_error *error = asked->error;
    bool exited_well = error && wj_error_get_kind(error) == WJ_ERROR_EXIT && wj_error_exit_status(error) == 0;
    if (error && !exited_well) printf("[%s]", wj_error_message(error));
    printf("\n");
}

/* This thread works too, so the requests are served even if no other starts. */
static void serve_all(server *shared, char **texts) {
    for (int i = 0; i < shared->count; i++) shared->requests[i].text = texts[i];
    pthread_t others[THREADS - 1];
    int started = 0;
    while (started < THREADS - 1 && pthread_create(&others[started], NULL, work, shared) == 0) started++;
    work(shared);
    while (started > 0) pthread_join(others[--started], NULL);
    for (int i = 0; i < shared->count; i++) {
        print_response(&shared->requests[i]);
        wj_error_free(shared->requests[i].error);
    }
}

int main(int count, char **words) {
    if (count < 3) {
        fprintf(stderr, "usage: server MODULE REQUEST...\n");
        return 2;
    }
    wj_config config = WJ_CONFIG_INIT;
    config.fuel = true;
    server shared = {.count = count - 2, .requests = calloc((size_t)count, sizeof(request))};
    wj_error *error = shared.requests ? wj_engine_new(&config, &shared.engine) : wj_error_host("out of memory");
    if (!error) error = wj_module_load_file(shared.engine, words[1], &shared.module);
    if (!error && shared.requests) serve_all(&shared, words + 2);

    int status = error ? 1 : 0;
    if (error) fprintf(stderr, "%s\n", wj_error_message(error));
    wj_error_free(error);
    wj_module_free(shared.module);
    wj_engine_free(shared.engine);
    free(shared.requests);
    return status;
}
