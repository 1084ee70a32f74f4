/* Walks a unit's tree of entries, for the calls that the source's compiler inlined. */
#include "frontends/dwarf/reader.h"

enum { DW_TAG_INLINED_SUBROUTINE = 0x1d, DW_TAG_SUBPROGRAM = 0x2e };
enum { MOST_HOPS = 4 }; /* from a call to the function's definition, and on to its declaration */

/* Reads the entry that a reference names, and returns its unit. */
static const dwarf_unit *follow(wj_dwarf *dwarf, const dwarf_unit *unit, dwarf_value reference, dwarf_entry *entry) {
    uint64_t offset = reference.number + (reference.class == DWARF_UNIT_REFERENCE ? unit->offset : 0);
    uint32_t holder = WJ_FIRST_WHERE(i, dwarf->units.count, dwarf->units.items[i].end > offset);
    if (holder == dwarf->units.count) dwarf_fail(dwarf);
    unit = &dwarf->units.items[holder];
    dwarf_cursor cursor = dwarf_seek_entry(dwarf, unit, offset);
    dwarf_read_entry(&cursor, unit, entry);
    return unit;
}

/* A symbol says more than a name, which lacks its namespace. */
static const char *find_callee(wj_dwarf *dwarf, const dwarf_unit *unit, dwarf_entry entry) {
    const char *name = "";
    for (int hops = 0; entry.linkage_name.class == DWARF_ABSENT; hops++) {
        if (!*name) name = dwarf_string_of(dwarf, unit, entry.name);
        if (entry.origin.class == DWARF_ABSENT || hops == MOST_HOPS) return name;
        unit = follow(dwarf, unit, entry.origin, &entry);
    }
    return dwarf_string_of(dwarf, unit, entry.linkage_name);
}

static uint32_t add_call(wj_dwarf *dwarf, dwarf_unit *unit, const dwarf_entry *entry, uint32_t outer) {
    dwarf_inlined_call call = {find_callee(dwarf, unit, *entry), (uint32_t)entry->call_file.number,
                               (uint32_t)entry->call_line.number, (uint32_t)entry->call_column.number, outer};
    WJ_PUSH(&dwarf->arena, unit->calls, call);
    dwarf_add_entry_ranges(dwarf, unit, entry, &unit->call_ranges, unit->calls.count - 1);
    return unit->calls.count - 1;
}

void dwarf_read_inlined_calls(wj_dwarf *dwarf, dwarf_unit *unit) {
    WJ_ARRAY(uint32_t) open = {0}; /* for each entry whose children are being read, the call that they are in */
    dwarf_cursor cursor = dwarf_seek_entry(dwarf, unit, unit->first_entry);
    do {
        dwarf_entry entry;
        dwarf_read_entry(&cursor, unit, &entry);
        uint32_t call = open.count && entry.tag != DW_TAG_SUBPROGRAM ? open.items[open.count - 1] : WJ_NONE;
        if (entry.tag == DW_TAG_INLINED_SUBROUTINE) call = add_call(dwarf, unit, &entry, call);
        if (entry.has_children) WJ_PUSH(&dwarf->arena, open, call);
        if (entry.tag == 0 && open.count) open.count--;
    } while (open.count);
}
