/* Loads and frees components. */
#include "core/base/error.h"
#include "frontends/component/decoder.h"
#include "frontends/wasm/module.h"

/* An error of a core module's has its place already. */
static wj_error *with_place(wj_error *error, const char *path) {
    uint32_t offset = wj_error_offset(error);
    if (offset == WJ_NONE) return error;
    return wj_error_in_file(wj_error_reword(error, "offset 0x%x: %s", offset, wj_error_message(error)), path);
}

wj_error *wj_component_load(wj_engine *engine, const void *bytes, size_t size, const char *path,
                            wj_component **component) {
    *component = NULL;
    wj_error *error = wj_source_check_size(size);
    if (error) return wj_error_in_file(error, path);
    wj_component *made = calloc(1, sizeof *made);
    if (!made) return wj_error_out_of_memory();
    made->references = 1;
    const uint8_t *start = size ? bytes : (const uint8_t *)"";
    cm_decoder decoder = {
        .reader = {.at = start, .start = start, .end = start + size, .item = start, .function = WJ_NONE},
        .engine = engine,
        .path = path,
        .component = made};
    decoder.reader.arena = &made->arena;
    error = cm_decode(&decoder);
    if (error) {
        wj_component_free(made);
        return with_place(error, path);
    }
    *component = made;
    return NULL;
}

void wj_component_free(wj_component *component) {
    if (!component || __atomic_sub_fetch(&component->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    for (uint32_t i = 0; i < component->modules.count; i++) wj_module_free(component->modules.items[i].module);
    wj_arena_free(&component->arena);
    free(component);
}

const wj_wit_type *wj_component_imports(const wj_component *component) {
    return cm_part(component->outermost->type, CM_IMPORTS);
}

const wj_wit_type *wj_component_exports(const wj_component *component) {
    return cm_part(component->outermost->type, CM_EXPORTS);
}

wj_module *wj_component_module(const wj_component *component, size_t position, size_t *size) {
    if (position >= component->modules.count) return NULL;
    if (size) *size = component->modules.items[position].size;
    return component->modules.items[position].module;
}
