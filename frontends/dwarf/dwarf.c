/* Lists the units with the code that each covers, reads one when it is first asked about, and answers from it. */
#include <stdio.h>

#include "frontends/dwarf/reader.h"

enum { DW_UT_COMPILE = 1, DW_UT_PARTIAL = 3, DW_UT_SKELETON = 4, SKELETON_ID_SIZE = 8 };
enum { STEPS_PER_BYTE = 8 };  /* reading all that a compiler wrote takes less than 1 */
enum { LONGEST_PART = 1024 }; /* of a path, which has up to three */

const char *const wj_dwarf_section_names[WJ_DEBUG_SECTION_COUNT] = {
    ".debug_info",        ".debug_abbrev", ".debug_line",   ".debug_str",      ".debug_line_str",
    ".debug_str_offsets", ".debug_addr",   ".debug_ranges", ".debug_rnglists",
};

/* ---- The list of units. */

typedef struct listing {
    dwarf_cursor rest; /* of .debug_info */
    bool has_moved;    /* past the unit that is being read, so that damage in it costs no other */
} listing;

static uint32_t offset_in_info(const wj_dwarf *dwarf, const uint8_t *at) {
    return (uint32_t)(at - (const uint8_t *)dwarf->sections[WJ_DEBUG_INFO].bytes);
}

/* Returns the offset of its abbreviations. A unit of types counts as damaged, since it has no code. */
static uint64_t read_unit_header(dwarf_cursor *cursor, dwarf_format *format) {
    uint64_t version = dwarf_fixed(cursor, 2), kind = version == 5 ? dwarf_fixed(cursor, 1) : DW_UT_COMPILE;
    if (version < 2 || version > 5 || (kind != DW_UT_COMPILE && kind != DW_UT_PARTIAL && kind != DW_UT_SKELETON))
        dwarf_fail(cursor->dwarf);
    format->version = (uint8_t)version;
    if (version == 5) format->address_size = (uint8_t)dwarf_fixed(cursor, 1);
    uint64_t abbreviations = dwarf_fixed(cursor, format->offset_size);
    if (version < 5) format->address_size = (uint8_t)dwarf_fixed(cursor, 1);
    if (kind == DW_UT_SKELETON) dwarf_take(cursor, SKELETON_ID_SIZE);
    return abbreviations;
}

static void list_unit(void *data) {
    listing *list = data;
    wj_dwarf *dwarf = list->rest.dwarf;
    dwarf_unit unit = {.offset = offset_in_info(dwarf, list->rest.at)};
    dwarf_cursor cursor = dwarf_take_unit(&list->rest, &unit.format);
    list->has_moved = true;
    uint32_t count = dwarf->units.count;
    unit.abbreviations = dwarf_read_abbreviations(dwarf, read_unit_header(&cursor, &unit.format),
                                                  count ? dwarf->units.items[count - 1].abbreviations : NULL);
    unit.first_entry = offset_in_info(dwarf, cursor.at);
    unit.end = offset_in_info(dwarf, cursor.end);

    dwarf_entry root;
    dwarf_read_entry(&cursor, &unit, &root);
    unit.strings_base = root.strings_base.number;
    unit.addresses_base = root.addresses_base.number;
    unit.ranges_base = root.ranges_base.number;
    unit.base_address = dwarf_address_of(dwarf, &unit, root.low_pc);
    unit.directory = dwarf_string_of(dwarf, &unit, root.directory);
    unit.line_table = root.line_table;
    WJ_PUSH(&dwarf->arena, dwarf->units, unit);
    dwarf_add_entry_ranges(dwarf, &unit, &root, &dwarf->unit_ranges, count);
}

/* Each unit that defined a weak function claims the one copy that was linked, which is that of the first. */
static void settle_rival_claims(dwarf_ranges *claims) {
    for (uint32_t i = 1; i < claims->count; i++) {
        dwarf_range *claim = &claims->items[i];
        if (claim->start == claim[-1].start && claim->item > claim[-1].item) claim->item = claim[-1].item;
    }
}

static void cut_to_last_terminator(wj_name *section) {
    while (section->size && section->bytes[section->size - 1]) section->size--;
}

wj_dwarf *wj_dwarf_open(const wj_name sections[WJ_DEBUG_SECTION_COUNT]) {
    wj_dwarf *dwarf = calloc(1, sizeof *dwarf);
    if (!dwarf) return NULL;
    for (int i = 0; i < WJ_DEBUG_SECTION_COUNT; i++) {
        dwarf->sections[i] = sections[i];
        dwarf->steps_left += (uint64_t)STEPS_PER_BYTE * sections[i].size;
    }
    cut_to_last_terminator(&dwarf->sections[WJ_DEBUG_STR]);
    cut_to_last_terminator(&dwarf->sections[WJ_DEBUG_LINE_STR]);
    if (sections[WJ_DEBUG_INFO].size == 0) return dwarf;
    listing list = {dwarf_seek(dwarf, WJ_DEBUG_INFO, 0), true};
    while (list.has_moved && list.rest.at < list.rest.end) {
        list.has_moved = false;
        wj_arena_run(&dwarf->arena, list_unit, &list);
    }
    dwarf_sort_ranges(&dwarf->unit_ranges);
    settle_rival_claims(&dwarf->unit_ranges);
    return dwarf;
}

void wj_dwarf_free(wj_dwarf *dwarf) {
    if (dwarf) wj_arena_free(&dwarf->arena);
    free(dwarf);
}

/* ---- One unit. */

typedef struct unit_reading {
    void (*read)(wj_dwarf *dwarf, dwarf_unit *unit);
    wj_dwarf *dwarf;
    dwarf_unit *unit;
} unit_reading;

static void read_part(void *data) {
    const unit_reading *reading = data;
    reading->read(reading->dwarf, reading->unit);
}

/* What came before a fault is kept. */
static void load_unit(wj_dwarf *dwarf, dwarf_unit *unit) {
    unit->is_loaded = true;
    wj_arena_run(&dwarf->arena, read_part, &(unit_reading){dwarf_read_lines, dwarf, unit});
    wj_arena_run(&dwarf->arena, read_part, &(unit_reading){dwarf_read_inlined_calls, dwarf, unit});
    dwarf_sort_ranges(&unit->sequence_ranges);
    dwarf_sort_ranges(&unit->call_ranges);
}

static const dwarf_row *find_row(const dwarf_unit *unit, uint32_t address) {
    uint32_t found = dwarf_find_range(&unit->sequence_ranges, address);
    if (found == WJ_NONE) return NULL;
    dwarf_sequence sequence = unit->sequences.items[found];
    const dwarf_row *rows = &unit->rows.items[sequence.first_row];
    uint32_t after = WJ_FIRST_WHERE(i, sequence.row_count, rows[i].address > address);
    return after ? &rows[after - 1] : NULL;
}

/* A module may have been built on Windows. */
static bool is_absolute(const char *path) { return path[0] == '/' || (path[0] && path[1] == ':'); }

static void write_path(const dwarf_unit *unit, uint32_t index, char *path) {
    char *end = path;
    *end = '\0';
    if (index >= unit->files.count || !*unit->files.items[index].name) return;
    const char *parts[] = {unit->directory, unit->files.items[index].directory, unit->files.items[index].name};
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        if (!*parts[i] || strcmp(parts[i], ".") == 0) continue;
        if (is_absolute(parts[i])) end = path;
        const char *part = parts[i] + (strncmp(parts[i], "./", 2) == 0 ? 2 : 0);
        end += sprintf(end, "%s%.*s", end > path && end[-1] != '/' ? "/" : "", LONGEST_PART, part);
    }
}

void wj_dwarf_locate(wj_dwarf *dwarf, uint32_t address, wj_source_visitor visit, void *data) {
    uint32_t found = dwarf_find_range(&dwarf->unit_ranges, address);
    if (found == WJ_NONE) return;
    dwarf_unit *unit = &dwarf->units.items[found];
    if (!unit->is_loaded) load_unit(dwarf, unit);
    const dwarf_row *row = find_row(unit, address);
    if (!row) return;

    char path[3 * (LONGEST_PART + 1)];
    write_path(unit, row->file, path);
    wj_source_place place = {.file = path, .line = row->line, .column = row->column};
    uint32_t inner = dwarf_find_range(&unit->call_ranges, address);
    for (int depth = 0; inner != WJ_NONE && depth < DWARF_MOST_DEPTH; depth++) {
        const dwarf_inlined_call *call = &unit->calls.items[inner];
        place.inlined = call->callee;
        visit(data, &place);
        write_path(unit, call->file, path);
        place = (wj_source_place){.file = path, .line = call->line, .column = call->column};
        inner = call->outer;
    }
    visit(data, &place);
}
