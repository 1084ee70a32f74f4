/* Decodes and validates a binary module, then builds and verifies the IR of each function and of its loop variants.
 * Validation at load and lazy validation must accept the same modules. */
#include "core/objects/module.h"
#include "tests/fuzz/target.h"
#include "tests/ir/checks.h"

/* Returns whether every function is valid. */
static bool build_functions(const wj_module *module, bool verify) {
    for (uint32_t i = module->info.imported_function_count; i < module->info.function_count; i++) {
        wj_ir *ir = NULL;
        if (was_refused(module->definition->build_ir(module->definition, i, &ir))) return false;
        size_t variants = 0;
        if (verify) require_success(check_ir(ir, &module->info));
        if (verify) require_success(check_variants(ir, &module->info, &variants));
        wj_ir_free(ir);
    }
    return true;
}

static bool is_accepted(const uint8_t *data, size_t size, bool lazily) {
    wj_engine *engine = NULL;
    wj_module *module = NULL;
    require_success(wj_engine_new(&(wj_config){.size = sizeof(wj_config), .lazy_validation = lazily}, &engine));
    bool loaded = !was_refused(wj_module_load_binary(engine, data, size, "input.wasm", &module));
    bool built = loaded && build_functions(module, !lazily);
    require(lazily || built == loaded, "a valid function has no IR");
    for (uint32_t i = 0; built && i < module->info.function_count; i++) {
        (void)module->definition->function_name(module->definition, i);
        if (i >= module->info.imported_function_count) (void)module->definition->function_shape(module->definition, i);
    }
    wj_module_free(module);
    wj_engine_free(engine);
    return built;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    require(is_accepted(data, size, false) == is_accepted(data, size, true), "lazy validation gives another verdict");
    return 0;
}
