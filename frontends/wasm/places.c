/* From an offset in a module to its place in the source: in the text that it was translated from, or else by its DWARF.
 * Nothing is read until the first such question. */
#include "frontends/dwarf/dwarf.h"
#include "frontends/wasm/sections.h"

static void open_dwarf(wj_wasm_module *module) {
    wj_name sections[WJ_DEBUG_SECTION_COUNT] = {0};
    for (wj_section section = {0}; wj_next_section(module, &section);) {
        if (section.id == WJ_SECTION_CODE) module->code_offset = section.offset;
        for (int i = 0; i < WJ_DEBUG_SECTION_COUNT; i++)
            if (wj_is_custom_section(&section, wj_dwarf_section_names[i]) &&
                wj_source_prepare(&module->source, section.offset, section.size))
                sections[i] = (wj_name){(const char *)module->source.bytes + section.offset, section.size};
    }
    module->dwarf = wj_dwarf_open(sections);
}

void wj_wasm_locate(const wj_definition *definition, uint32_t offset, wj_source_visitor visit, void *data) {
    wj_wasm_module *module = (wj_wasm_module *)definition;
    pthread_mutex_lock(&module->places_lock);
    if (module->origin) {
        module->origin->locate(module->origin, module->path, offset, visit, data);
    } else {
        if (!module->dwarf) open_dwarf(module);
        if (module->dwarf) wj_dwarf_locate(module->dwarf, offset - module->code_offset, visit, data);
    }
    pthread_mutex_unlock(&module->places_lock);
}
