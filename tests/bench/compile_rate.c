/* compile_rate MODULE: validates a module, then compiles every function for Tier0 and for Tier1, each time from its
 * bytes and with no profile. Prints the bytes of code, then the processor seconds of each of the three steps. */
#include <stdio.h>
#include <time.h>

#include "core/base/error.h"
#include "core/objects/module.h"
#include "core/tier/history.h"

/* The time of all threads together, so that a rate is that of one. */
static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static size_t code_bytes(const wj_module *module) {
    size_t bytes = 0;
    for (uint32_t i = module->info.imported_function_count; i < module->info.function_count; i++)
        bytes += module->functions[i].abi.body_size;
    return bytes;
}

/* A function that the backend declines is an error, so a rate always covers the whole module. */
static wj_error *compile_all(wj_module *module, wj_tier tier) {
    for (uint32_t i = module->info.imported_function_count; i < module->info.function_count; i++) {
        wj_job job = {.function = &module->functions[i].abi, .tier = tier};
        wj_error *error = wj_history_of(job.function) ? wj_job_compile(&job, (int)tier) : wj_error_out_of_memory();
        if (error) return error;
    }
    return NULL;
}

static wj_error *measure(wj_engine *engine, const char *path) {
    wj_module *module = NULL;
    double start = processor_seconds();
    wj_error *error = wj_module_load_file(engine, path, &module);
    if (error) return error;
    double loaded = processor_seconds();
    error = compile_all(module, WJ_TIER0); /* keeps no IR, so Tier1 builds its own */
    double translated = processor_seconds();
    if (!error) error = compile_all(module, WJ_TIER1);
    double compiled = processor_seconds();
    if (!error)
        printf("%zu %f %f %f\n", code_bytes(module), loaded - start, translated - loaded, compiled - translated);
    wj_module_free(module);
    return error;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: compile_rate MODULE\n", stderr);
        return 2;
    }
    wj_engine *engine = NULL;
    wj_error *error = wj_engine_new(NULL, &engine);
    if (!error) error = measure(engine, argv[1]);
    if (engine) wj_engine_free(engine);
    if (!error) return 0;
    fprintf(stderr, "compile_rate: %s\n", wj_error_message(error));
    wj_error_free(error);
    return 1;
}
