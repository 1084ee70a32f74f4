/* Takes a module from its bytes to a wj_definition, and answers the core's requests for it. */
#include "frontends/wasm/module.h"

#include "core/base/error.h"
#include "core/base/name.h"
#include "frontends/dwarf/dwarf.h"
#include "frontends/wasm/summary.h"

enum { PATH_CAPACITY = 4096, NAME_CAPACITY = 200 };

wj_error *wj_error_in_file(wj_error *error, const char *path) {
    if (!path) return error;
    char safe_path[PATH_CAPACITY];
    wj_text_escape(path, safe_path, sizeof safe_path);
    return wj_error_reword(error, "%s: %s", safe_path, wj_error_message(error));
}

static char *describe_function(const wj_definition *definition, uint32_t function, char *buffer) {
    wj_name name = wj_wasm_function_name(definition, function);
    for (uint32_t i = 0; i < definition->export_count && name.size == 0; i++)
        if (definition->exports[i].kind == WJ_EXTERN_FUNC && definition->exports[i].index == function)
            name = definition->exports[i].name;
    return wj_name_function(name, function, buffer, NAME_CAPACITY);
}

static wj_error *with_place(const wj_wasm_module *module, wj_error *error) {
    if (module->origin) return module->origin->explain(module->origin, module->path, error);
    uint32_t offset = wj_error_offset(error), function = wj_error_function(error);
    char name[NAME_CAPACITY];
    if (function != WJ_NONE)
        error = wj_error_reword(error, "offset 0x%x, in function %s: %s", offset,
                                describe_function(&module->definition, function, name), wj_error_message(error));
    else if (offset != WJ_NONE)
        error = wj_error_reword(error, "offset 0x%x: %s", offset, wj_error_message(error));
    return wj_error_in_file(error, module->path);
}

static wj_error *build_ir(const wj_definition *definition, uint32_t function, wj_ir **ir) {
    const wj_wasm_module *module = (const wj_wasm_module *)definition;
    const wj_function_def *body = &definition->functions[function];
    if (!wj_source_prepare(&module->source, body->body_offset, body->body_size))
        return wj_error_in_file(wj_error_new(WJ_ERROR_FILE, WJ_SOURCE_LOST), module->path);
    wj_error *error = module->is_lazy ? wj_check_bodies(module, function, function + 1, NULL) : NULL;
    return error ? with_place(module, error) : wj_translate(module, function, ir);
}

static void destroy(wj_definition *definition) {
    wj_wasm_module *module = (wj_wasm_module *)definition;
    wj_engine_release_types(module->engine, definition->types, definition->type_count);
    wj_source_free(module->source);
    wj_arena_free(&module->arena);
    free(module->name_offsets);
    free(module->path);
    free(module->origin);
    wj_dwarf_free(module->dwarf);
    free(module);
}

static wj_error *decode(wj_wasm_module *module) {
    const wj_definition *definition = &module->definition;
    wj_error *invalid = NULL;
    wj_error *error = wj_source_check_size(module->source.size);
    if (!error) error = wj_decode_sections(module, &invalid);
    if (error) return wj_error_get_kind(error) == WJ_ERROR_MALFORMED ? wj_prefer_malformed_body(module, error) : error;
    if (module->is_summarized && !invalid) return NULL;
    if (invalid || !module->is_lazy)
        return wj_check_bodies(module, definition->imported_function_count, definition->function_count, invalid);
    for (uint32_t i = 0; i < definition->table_count; i++) module->tables[i].may_change = true;
    return NULL;
}

static wj_error *load(wj_engine *engine, wj_source source, const char *path, wj_origin *origin, wj_module **module) {
    wj_wasm_module *wasm = malloc(sizeof *wasm);
    if (!wasm) {
        wj_source_free(source);
        free(origin);
        return wj_error_out_of_memory();
    }
    const wj_config *config = wj_engine_config(engine);
    *wasm = (wj_wasm_module){.definition = {.start = WJ_NONE,
                                            .function_name = wj_wasm_function_name,
                                            .function_shape = wj_wasm_function_shape,
                                            .build_ir = build_ir,
                                            .locate = wj_wasm_locate,
                                            .destroy = destroy},
                             .engine = engine,
                             .source = source,
                             .path = path ? strdup(path) : NULL,
                             .origin = origin,
                             .places_lock = PTHREAD_MUTEX_INITIALIZER,
                             .only_2_0 = config->features == WJ_FEATURES_2_0,
                             .is_lazy = config->lazy_validation && (!origin || origin->may_validate_lazily)};
    if (!source.entry)
        wasm->source.entry =
            wj_entry_by_bytes(wj_engine_cache(engine), (wj_bytes){source.bytes, source.size}, source.stamp);
    wj_entry *entry = wasm->definition.entry = wasm->source.entry;
    wj_error *error = path && !wasm->path ? wj_error_out_of_memory() : decode(wasm);
    if (!error && entry && !entry->map) wj_summarize(wasm);
    if (!error) return wj_module_new(engine, &wasm->definition, path, module);
    if (!origin) error = with_place(wasm, error);
    destroy(&wasm->definition);
    return error;
}

wj_error *wj_wasm_load(wj_engine *engine, wj_source source, const char *path, wj_module **module) {
    return load(engine, source, path, NULL, module);
}

wj_error *wj_wasm_decode(wj_engine *engine, uint8_t *bytes, size_t size, const char *path, wj_origin *origin,
                         wj_module **module) {
    return load(engine, (wj_source){.bytes = bytes, .size = size}, path, origin, module);
}
