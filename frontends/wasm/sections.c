/* The decoder has checked every header, so no read here can fail. */
#include "frontends/wasm/sections.h"

#include "core/base/name.h"

enum { MODULE_HEADER_SIZE = 8 };

bool wj_next_section(const wj_wasm_module *module, wj_section *section) {
    uint32_t header = section->offset ? section->offset + section->size : MODULE_HEADER_SIZE;
    if (header >= module->source.size) return false;
    wj_reader reader = wj_module_reader(module, NULL, header);
    section->id = wj_read_byte(&reader);
    uint32_t size = wj_read_u32(&reader);
    const uint8_t *end = reader.at + size;
    section->name = section->id == WJ_SECTION_CUSTOM ? wj_read_name(&reader) : wj_name_of(wj_section_name(section->id));
    section->offset = (uint32_t)(reader.at - reader.start);
    section->size = (uint32_t)(end - reader.at);
    return true;
}

bool wj_is_custom_section(const wj_section *section, const char *name) {
    return section->id == WJ_SECTION_CUSTOM && section->name.size == strlen(name) &&
           memcmp(section->name.bytes, name, section->name.size) == 0;
}

wj_section wj_find_custom_section(const wj_wasm_module *module, const char *name) {
    for (wj_section section = {0}; wj_next_section(module, &section);)
        if (wj_is_custom_section(&section, name) && wj_source_prepare(&module->source, section.offset, section.size))
            return section;
    return (wj_section){0};
}
