/* ir_corpus [--variants] MODULE...: builds the IR of every function, and checks that it verifies and round-trips; with
 * --variants, that of every loop variant too. */
#include <stdio.h>

#include "core/objects/module.h"
#include "tests/ir/checks.h"

typedef struct totals {
    size_t functions, with_slots, variants;
} totals;

static wj_error *visit_function(const wj_module *module, uint32_t function, bool variants, totals *sum) {
    wj_ir *ir = NULL;
    wj_error *error = module->definition->build_ir(module->definition, function, &ir);
    if (error) return error;
    sum->functions++;
    sum->with_slots += ir->slot_count > 0;
    error = check_built_ir(ir, &module->info);
    if (!error && variants) error = check_variants(ir, &module->info, &sum->variants);
    wj_ir_free(ir);
    return error;
}

static wj_error *visit_module(wj_engine *engine, const char *path, bool variants) {
    wj_module *module = NULL;
    wj_error *error = wj_module_load_file(engine, path, &module);
    if (error) return error;
    totals sum = {0};
    for (uint32_t i = module->info.imported_function_count; i < module->info.function_count && !error; i++)
        error = visit_function(module, i, variants, &sum);
    wj_module_free(module);
    if (error) return error;
    printf("%s: %zu functions, %zu of them with frame slots; %zu loop variants\n", path, sum.functions, sum.with_slots,
           sum.variants);
    return NULL;
}

int main(int argc, char **argv) {
    bool variants = argc > 1 && strcmp(argv[1], "--variants") == 0;
    int first = variants ? 2 : 1;
    if (first >= argc || strncmp(argv[first], "--", 2) == 0) {
        fputs("usage: ir_corpus [--variants] MODULE...\n", stderr);
        return 2;
    }
    wj_engine *engine = NULL;
    wj_error *error = wj_engine_new(NULL, &engine);
    for (int i = first; i < argc && !error; i++) error = visit_module(engine, argv[i], variants);
    if (engine) wj_engine_free(engine);
    if (!error) return 0;
    fprintf(stderr, "%s\n", wj_error_message(error));
    wj_error_free(error);
    return 1;
}
