/* An entry is the code of an abbreviation, and then a value for each attribute that the abbreviation lists. */
#include "frontends/dwarf/reader.h"

enum {
    DW_AT_NAME = 0x03,
    DW_AT_STMT_LIST = 0x10,
    DW_AT_LOW_PC = 0x11,
    DW_AT_HIGH_PC = 0x12,
    DW_AT_COMP_DIR = 0x1b,
    DW_AT_ABSTRACT_ORIGIN = 0x31,
    DW_AT_SPECIFICATION = 0x47,
    DW_AT_RANGES = 0x55,
    DW_AT_CALL_COLUMN = 0x57,
    DW_AT_CALL_FILE = 0x58,
    DW_AT_CALL_LINE = 0x59,
    DW_AT_LINKAGE_NAME = 0x6e,
    DW_AT_STR_OFFSETS_BASE = 0x72,
    DW_AT_ADDR_BASE = 0x73,
    DW_AT_RNGLISTS_BASE = 0x74,
    DW_AT_MIPS_LINKAGE_NAME = 0x2007,
};

typedef struct attribute {
    uint32_t name, form;
    int64_t constant; /* of an implicit one */
} attribute;

typedef struct abbreviation {
    uint64_t code, tag;
    uint32_t first_attribute, attribute_count;
    bool has_children;
} abbreviation;

struct dwarf_abbreviations {
    uint64_t offset;
    WJ_ARRAY(abbreviation) kinds; /* by code */
    WJ_ARRAY(attribute) attributes;
};

static int by_code(const void *left, const void *right) {
    const abbreviation *a = left, *b = right;
    return (a->code > b->code) - (a->code < b->code);
}

static void read_abbreviation(dwarf_cursor *cursor, dwarf_abbreviations *table, uint64_t code) {
    abbreviation kind = {.code = code, .tag = dwarf_unsigned(cursor), .first_attribute = table->attributes.count};
    kind.has_children = dwarf_fixed(cursor, 1);
    for (;; kind.attribute_count++) {
        attribute next = {.name = (uint32_t)dwarf_unsigned(cursor)};
        next.form = (uint32_t)dwarf_unsigned(cursor);
        if (next.name == 0 && next.form == 0) break;
        if (next.form == DW_FORM_IMPLICIT_CONST) next.constant = dwarf_signed(cursor);
        WJ_PUSH(&cursor->dwarf->arena, table->attributes, next);
    }
    WJ_PUSH(&cursor->dwarf->arena, table->kinds, kind);
}

const dwarf_abbreviations *dwarf_read_abbreviations(wj_dwarf *dwarf, uint64_t offset,
                                                    const dwarf_abbreviations *earlier) {
    if (earlier && earlier->offset == offset) return earlier;
    dwarf_cursor cursor = dwarf_seek(dwarf, WJ_DEBUG_ABBREV, offset);
    dwarf_abbreviations *table = WJ_NEW_ZEROED(&dwarf->arena, dwarf_abbreviations, 1);
    table->offset = offset;
    for (uint64_t code; cursor.at < cursor.end && (code = dwarf_unsigned(&cursor)) != 0;)
        read_abbreviation(&cursor, table, code);
    if (table->kinds.count == 0) dwarf_fail(dwarf);
    qsort(table->kinds.items, table->kinds.count, sizeof(abbreviation), by_code);
    return table;
}

dwarf_cursor dwarf_seek_entry(wj_dwarf *dwarf, const dwarf_unit *unit, uint64_t offset) {
    if (offset < unit->first_entry || offset >= unit->end) dwarf_fail(dwarf);
    dwarf_cursor rest = dwarf_seek(dwarf, WJ_DEBUG_INFO, offset);
    return dwarf_take(&rest, unit->end - offset);
}

static dwarf_value *field_of(dwarf_entry *entry, uint32_t name) {
    switch (name) {
    case DW_AT_NAME: return &entry->name;
    case DW_AT_LINKAGE_NAME:
    case DW_AT_MIPS_LINKAGE_NAME: return &entry->linkage_name;
    case DW_AT_ABSTRACT_ORIGIN:
    case DW_AT_SPECIFICATION: return &entry->origin;
    case DW_AT_LOW_PC: return &entry->low_pc;
    case DW_AT_HIGH_PC: return &entry->high_pc;
    case DW_AT_RANGES: return &entry->ranges;
    case DW_AT_CALL_FILE: return &entry->call_file;
    case DW_AT_CALL_LINE: return &entry->call_line;
    case DW_AT_CALL_COLUMN: return &entry->call_column;
    case DW_AT_STMT_LIST: return &entry->line_table;
    case DW_AT_COMP_DIR: return &entry->directory;
    case DW_AT_STR_OFFSETS_BASE: return &entry->strings_base;
    case DW_AT_ADDR_BASE: return &entry->addresses_base;
    case DW_AT_RNGLISTS_BASE: return &entry->ranges_base;
    default: return NULL;
    }
}

void dwarf_read_entry(dwarf_cursor *cursor, const dwarf_unit *unit, dwarf_entry *entry) {
    const dwarf_abbreviations *table = unit->abbreviations;
    *entry = (dwarf_entry){0};
    abbreviation wanted = {.code = dwarf_unsigned(cursor)};
    if (wanted.code == 0) return;
    const abbreviation *kind = bsearch(&wanted, table->kinds.items, table->kinds.count, sizeof wanted, by_code);
    if (!kind) dwarf_fail(cursor->dwarf);
    entry->tag = kind->tag;
    entry->has_children = kind->has_children;
    for (uint32_t i = 0; i < kind->attribute_count; i++) {
        const attribute *next = &table->attributes.items[kind->first_attribute + i];
        dwarf_value value = dwarf_read_value(cursor, unit->format, next->form), *field = field_of(entry, next->name);
        if (next->form == DW_FORM_IMPLICIT_CONST) value = (dwarf_value){DWARF_NUMBER, (uint64_t)next->constant, NULL};
        if (field) *field = value;
    }
}

const char *dwarf_string_of(wj_dwarf *dwarf, const dwarf_unit *unit, dwarf_value value) {
    if (value.class != DWARF_INDEX) return value.class == DWARF_STRING ? value.string : "";
    uint32_t size = unit->format.offset_size;
    dwarf_cursor cursor = dwarf_seek(dwarf, WJ_DEBUG_STR_OFFSETS, unit->strings_base + value.number * size);
    return dwarf_string_at(dwarf, WJ_DEBUG_STR, dwarf_fixed(&cursor, size));
}

uint64_t dwarf_address_of(wj_dwarf *dwarf, const dwarf_unit *unit, dwarf_value value) {
    if (value.class != DWARF_INDEX) return value.number;
    uint32_t size = unit->format.address_size;
    dwarf_cursor cursor = dwarf_seek(dwarf, WJ_DEBUG_ADDR, unit->addresses_base + value.number * size);
    return dwarf_fixed(&cursor, size);
}
