/* Finds an instruction's place in the source, from DWARF 2 to 5. Only the units that are asked about are read.
 *
 * The sections are hostile. Damage costs the lines or the inlined calls of the unit that has it, and all reading
 * together takes time and memory in proportion to their size. docs/debugging.md says why this is no library's work. */
#ifndef WJIT_DWARF_DWARF_H
#define WJIT_DWARF_DWARF_H

#include "core/ir/definition.h"

typedef enum wj_dwarf_section {
    WJ_DEBUG_INFO,
    WJ_DEBUG_ABBREV,
    WJ_DEBUG_LINE,
    WJ_DEBUG_STR,
    WJ_DEBUG_LINE_STR,
    WJ_DEBUG_STR_OFFSETS,
    WJ_DEBUG_ADDR,
    WJ_DEBUG_RANGES,
    WJ_DEBUG_RNGLISTS,
    WJ_DEBUG_SECTION_COUNT
} wj_dwarf_section;

extern const char *const wj_dwarf_section_names[WJ_DEBUG_SECTION_COUNT];

/* One thread at a time may use it. */
typedef struct wj_dwarf wj_dwarf;

/* The bytes must outlive it; a section that is absent is empty. NULL without memory. */
wj_dwarf *wj_dwarf_open(const wj_name sections[WJ_DEBUG_SECTION_COUNT]);
void wj_dwarf_free(wj_dwarf *dwarf);

/* As wj_definition.locate. An address counts from the start of the code section's contents. */
void wj_dwarf_locate(wj_dwarf *dwarf, uint32_t address, wj_source_visitor visit, void *data);

#endif
