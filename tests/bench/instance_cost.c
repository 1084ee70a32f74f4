/* Prints the microseconds that it takes to make a store, instantiate a module with WASI, and free the store: for each
 * module named, the best of many rounds. It uses only the API of the first release, so that it runs with that too. */
#include <stdio.h>
#include <time.h>

#include <wjit/wjit.h>

enum { ROUNDS = 40, INSTANCES = 100 };

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static wj_error *come_and_go(wj_engine *engine, wj_module *module) {
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    wj_error *error = wj_store_new(engine, &store);
    if (!error) error = wj_define_plugin(store, "wasi", NULL);
    if (!error) error = wj_instantiate(store, module, &instance);
    wj_store_free(store);
    return error;
}

static wj_error *measure(wj_engine *engine, const char *path) {
    wj_module *module = NULL;
    wj_error *error = wj_module_load_file(engine, path, &module);
    double best = 0;
    for (int round = 0; !error && round < ROUNDS; round++) {
        double start = now_us();
        for (int i = 0; !error && i < INSTANCES; i++) error = come_and_go(engine, module);
        double cost = (now_us() - start) / INSTANCES;
        if (round == 0 || cost < best) best = cost;
    }
    if (!error) printf("%.2f\n", best);
    wj_module_free(module);
    return error;
}

int main(int count, char **words) {
    wj_engine *engine = NULL;
    wj_error *error = wj_engine_new(NULL, &engine);
    for (int i = 1; !error && i < count; i++) error = measure(engine, words[i]);
    int status = error ? 1 : 0;
    if (error) fprintf(stderr, "instance_cost: %s\n", wj_error_message(error));
    wj_error_free(error);
    wj_engine_free(engine);
    return status;
}
