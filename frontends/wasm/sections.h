/* The sections of a module that has been decoded, for those who read one late or only show it. */
#ifndef WJIT_WASM_SECTIONS_H
#define WJIT_WASM_SECTIONS_H

#include "frontends/wasm/module.h"

enum { WJ_SECTION_CUSTOM = 0, WJ_SECTION_CODE = 10 };

typedef struct wj_section {
    uint8_t id;
    wj_name name;          /* a custom section's own, or else the format's */
    uint32_t offset, size; /* of its contents, which for a custom section follow the name */
} wj_section;

/* For an id that the decoder has accepted. */
const char *wj_section_name(uint8_t id);

/* Moves `section`, which starts as zero, to the next one. Returns false after the last. */
bool wj_next_section(const wj_wasm_module *module, wj_section *section);

bool wj_is_custom_section(const wj_section *section, const char *name);

/* The first custom section of this name, prepared for reading. Its size is 0 if there is none. */
wj_section wj_find_custom_section(const wj_wasm_module *module, const char *name);

#endif
