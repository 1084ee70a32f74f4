/* What the files of the DWARF reader share. All of it runs in the arena, which a fault in the input abandons. */
#ifndef WJIT_DWARF_READER_H
#define WJIT_DWARF_READER_H

#include <wjit/order.h>

#include "frontends/dwarf/dwarf.h"

enum { DWARF_MOST_DEPTH = 128 }; /* of ranges and inlined calls that are followed outward */

/* ---- ranges.c: from an address to the item of the narrowest range that holds it. */

typedef struct dwarf_range {
    uint32_t start, end, item;
    uint32_t outer; /* the range that it starts in, or WJ_NONE */
} dwarf_range;

typedef WJ_ARRAY(dwarf_range) dwarf_ranges;

/* Passes over one of code that the linker has dropped. */
void dwarf_add_range(wj_dwarf *dwarf, dwarf_ranges *ranges, uint64_t start, uint64_t end, uint32_t item);
/* Comes between adding and finding. Of equal ranges, the one with the greater item counts as the narrower. */
void dwarf_sort_ranges(dwarf_ranges *ranges);
/* WJ_NONE if there is none. */
uint32_t dwarf_find_range(const dwarf_ranges *ranges, uint32_t address);

/* ---- values.c: numbers, strings, and the forms of attributes. */

typedef struct dwarf_cursor {
    wj_dwarf *dwarf;
    const uint8_t *at, *end;
} dwarf_cursor;

/* What the sizes of forms depend on. */
typedef struct dwarf_format {
    uint8_t version, offset_size, address_size;
} dwarf_format;

typedef enum dwarf_class {
    DWARF_ABSENT, /* or of a form that says nothing to us */
    DWARF_NUMBER, /* a constant, or an offset in another section */
    DWARF_ADDRESS,
    DWARF_STRING,
    DWARF_INDEX, /* in the unit's table of strings, addresses or range lists, whichever the attribute takes */
    DWARF_UNIT_REFERENCE,
    DWARF_SECTION_REFERENCE,
} dwarf_class;

typedef struct dwarf_value {
    dwarf_class class;
    uint64_t number;
    const char *string;
} dwarf_value;

enum { DW_FORM_IMPLICIT_CONST = 0x21 };

/* From an offset to the end of a section. */
dwarf_cursor dwarf_seek(wj_dwarf *dwarf, wj_dwarf_section section, uint64_t offset);
/* Moves past `size` bytes, and returns a cursor over them. */
dwarf_cursor dwarf_take(dwarf_cursor *cursor, uint64_t size);
/* Likewise for a unit that starts with its length, which also sets the format's offset_size. */
dwarf_cursor dwarf_take_unit(dwarf_cursor *cursor, dwarf_format *format);
/* Of 1 to 8 bytes. */
uint64_t dwarf_fixed(dwarf_cursor *cursor, uint32_t size);
uint64_t dwarf_unsigned(dwarf_cursor *cursor);
int64_t dwarf_signed(dwarf_cursor *cursor);
const char *dwarf_string(dwarf_cursor *cursor);
const char *dwarf_string_at(wj_dwarf *dwarf, wj_dwarf_section section, uint64_t offset);
dwarf_value dwarf_read_value(dwarf_cursor *cursor, dwarf_format format, uint64_t form);

/* ---- Units. */

typedef struct dwarf_abbreviations dwarf_abbreviations;

typedef struct dwarf_file {
    const char *directory, *name; /* each may be empty */
} dwarf_file;

typedef struct dwarf_row {
    uint32_t address, file, line, column;
} dwarf_row;

typedef struct dwarf_sequence {
    uint32_t first_row, row_count;
} dwarf_sequence;

typedef struct dwarf_inlined_call {
    const char *callee;          /* its symbol if it has one, or else its name; may be empty */
    uint32_t file, line, column; /* of the call */
    uint32_t outer;              /* the earlier one in whose code it stood, or WJ_NONE */
} dwarf_inlined_call;

typedef struct dwarf_unit {
    dwarf_format format;
    uint32_t offset, first_entry, end; /* in .debug_info */
    const dwarf_abbreviations *abbreviations;
    uint64_t base_address, strings_base, addresses_base, ranges_base;
    dwarf_value line_table;
    const char *directory; /* where the compiler ran; may be empty */

    bool is_loaded; /* the rest has been read, as far as it could be */
    WJ_ARRAY(dwarf_file) files;
    WJ_ARRAY(dwarf_row) rows;
    WJ_ARRAY(dwarf_sequence) sequences;
    WJ_ARRAY(dwarf_inlined_call) calls;
    dwarf_ranges sequence_ranges, call_ranges;
} dwarf_unit;

struct wj_dwarf {
    wj_name sections[WJ_DEBUG_SECTION_COUNT];
    wj_arena arena;
    uint64_t steps_left;        /* of reading: parts of the input can refer to one another any number of times */
    WJ_ARRAY(dwarf_unit) units; /* by offset */
    dwarf_ranges unit_ranges;
};

__attribute__((noreturn)) static inline void dwarf_fail(wj_dwarf *dwarf) { wj_arena_abandon(&dwarf->arena); }

static inline void dwarf_spend(wj_dwarf *dwarf, uint64_t steps) {
    if (steps > dwarf->steps_left) dwarf_fail(dwarf);
    dwarf->steps_left -= steps;
}

/* ---- entries.c: the entries of .debug_info. */

/* The attributes that matter here. */
typedef struct dwarf_entry {
    uint64_t tag; /* 0 for the end of a list of children */
    bool has_children;
    dwarf_value name, linkage_name, origin, low_pc, high_pc, ranges, call_file, call_line, call_column;
    dwarf_value line_table, directory, strings_base, addresses_base, ranges_base;
} dwarf_entry;

/* `earlier`, which may be NULL, is returned if it is the same table. */
const dwarf_abbreviations *dwarf_read_abbreviations(wj_dwarf *dwarf, uint64_t offset,
                                                    const dwarf_abbreviations *earlier);
/* From an offset in .debug_info to the end of its unit. */
dwarf_cursor dwarf_seek_entry(wj_dwarf *dwarf, const dwarf_unit *unit, uint64_t offset);
void dwarf_read_entry(dwarf_cursor *cursor, const dwarf_unit *unit, dwarf_entry *entry);
/* Empty for a value that is no string. */
const char *dwarf_string_of(wj_dwarf *dwarf, const dwarf_unit *unit, dwarf_value value);
uint64_t dwarf_address_of(wj_dwarf *dwarf, const dwarf_unit *unit, dwarf_value value);

/* ranges.c: adds all the code that an entry covers. */
void dwarf_add_entry_ranges(wj_dwarf *dwarf, const dwarf_unit *unit, const dwarf_entry *entry, dwarf_ranges *ranges,
                            uint32_t item);

/* lines.c and scopes.c. Neither sorts the ranges that it adds. */
void dwarf_read_lines(wj_dwarf *dwarf, dwarf_unit *unit);
void dwarf_read_inlined_calls(wj_dwarf *dwarf, dwarf_unit *unit);

#endif
