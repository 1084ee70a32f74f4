/* The name section. Most runs never ask for a function's name, so the names are indexed only when one does. */
#include "frontends/wasm/module.h"

enum { MODULE_NAME = 0, FUNCTION_NAMES = 1 };

typedef struct name_reader {
    wj_reader reader;
    wj_wasm_module *module;
    uint32_t *offsets;
} name_reader;

/* A fault in the name section is no error, so it only ends the work. */
static void read_leniently(name_reader *names, const uint8_t *start, const uint8_t *end, void (*work)(void *data)) {
    wj_arena arena = {0};
    names->reader = wj_module_reader(names->module, &arena, start - names->module->source.bytes);
    names->reader.end = end;
    wj_error *error = wj_reader_run(&names->reader, work, names);
    if (error) wj_error_free(error);
    names->reader.arena = NULL;
}

static void read_subsections(void *data) {
    name_reader *names = data;
    wj_reader *reader = &names->reader;
    const wj_source *source = &names->module->source;
    while (reader->at < reader->end &&
           wj_source_prepare(source, (size_t)(reader->at - reader->start), WJ_LONGEST_HEADER)) {
        uint8_t id = wj_read_byte(reader);
        uint32_t size = wj_read_u32(reader);
        const uint8_t *contents = wj_read_bytes(reader, size);
        if (id == FUNCTION_NAMES) {
            names->module->names_offset = contents - reader->start;
            names->module->names_size = size;
        } else if (id == MODULE_NAME && wj_source_prepare(source, (size_t)(contents - reader->start), size)) {
            reader->at = contents;
            wj_name name = wj_read_name(reader);
            if (reader->at != contents + size) return;
            names->module->definition.name = name;
        }
    }
}

void wj_read_name_section(wj_wasm_module *module, const uint8_t *start, const uint8_t *end) {
    read_leniently(&(name_reader){.module = module}, start, end, read_subsections);
}

static void index_names(void *data) {
    name_reader *names = data;
    wj_reader *reader = &names->reader;
    for (uint32_t count = wj_read_u32(reader); count > 0; count--) {
        uint32_t function = wj_read_u32(reader), offset = reader->at - reader->start;
        wj_read_bytes(reader, wj_read_u32(reader));
        if (function < names->module->definition.function_count) names->offsets[function] = offset;
    }
}

/* NULL without memory. Of threads that race here, the first to finish wins. */
static const uint32_t *name_offsets(wj_wasm_module *module) {
    uint32_t *known = __atomic_load_n(&module->name_offsets, __ATOMIC_ACQUIRE);
    if (known || !wj_source_prepare(&module->source, module->names_offset, module->names_size)) return known;
    name_reader names = {.module = module, .offsets = calloc(module->definition.function_count, sizeof(uint32_t))};
    if (!names.offsets) return NULL;
    const uint8_t *start = module->source.bytes + module->names_offset;
    read_leniently(&names, start, start + module->names_size, index_names);
    if (__atomic_compare_exchange_n(&module->name_offsets, &known, names.offsets, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return names.offsets;
    free(names.offsets);
    return known;
}

wj_name wj_wasm_function_name(const wj_definition *definition, uint32_t function) {
    wj_wasm_module *module = (wj_wasm_module *)definition;
    const uint32_t *offsets = module->names_size && function < definition->function_count ? name_offsets(module) : NULL;
    if (!offsets || offsets[function] == 0) return (wj_name){"", 0};
    wj_reader reader = wj_module_reader(module, NULL, offsets[function]);
    uint32_t size = wj_read_u32(&reader);
    return (wj_name){(const char *)reader.at, size};
}
