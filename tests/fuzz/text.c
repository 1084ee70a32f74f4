/* Loads a module from text, which also takes any error of validation back to its line and column. */
#include "frontends/wat/wat.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wj_engine *engine = NULL;
    wj_module *module = NULL;
    require_success(wj_engine_new(NULL, &engine));
    if (!was_refused(wj_wat_load(engine, data, size, "input.wat", &module))) wj_module_free(module);
    wj_engine_free(engine);
    return 0;
}
