/* Ranges of addresses: how entries state them, and a table in which to look one up. */
#include "frontends/dwarf/reader.h"

enum {
    DW_RLE_END_OF_LIST,
    DW_RLE_BASE_ADDRESSX,
    DW_RLE_STARTX_ENDX,
    DW_RLE_STARTX_LENGTH,
    DW_RLE_OFFSET_PAIR,
    DW_RLE_BASE_ADDRESS,
    DW_RLE_START_END,
    DW_RLE_START_LENGTH,
};

/* Linkers give dropped code the address 0, which no function has, or -1 or -2. */
static const uint64_t FIRST_DROPPED = UINT32_MAX - 1;

void dwarf_add_range(wj_dwarf *dwarf, dwarf_ranges *ranges, uint64_t start, uint64_t end, uint32_t item) {
    if (start != 0 && start < end && end < FIRST_DROPPED)
        WJ_PUSH(&dwarf->arena, *ranges, (dwarf_range){(uint32_t)start, (uint32_t)end, item, WJ_NONE});
}

static int outermost_first(const void *left, const void *right) {
    const dwarf_range *a = left, *b = right;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    if (a->end != b->end) return a->end > b->end ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

void dwarf_sort_ranges(dwarf_ranges *ranges) {
    dwarf_range *items = ranges->items;
    if (ranges->count) qsort(items, ranges->count, sizeof *items, outermost_first);
    for (uint32_t i = 1; i < ranges->count; i++) {
        uint32_t outer = i - 1;
        while (outer != WJ_NONE && items[outer].end <= items[i].start) outer = items[outer].outer;
        items[i].outer = outer;
    }
}

uint32_t dwarf_find_range(const dwarf_ranges *ranges, uint32_t address) {
    uint32_t at = WJ_FIRST_WHERE(i, ranges->count, ranges->items[i].start > address) - 1;
    for (int depth = 0; at != WJ_NONE && depth < DWARF_MOST_DEPTH; depth++, at = ranges->items[at].outer)
        if (address < ranges->items[at].end) return ranges->items[at].item;
    return WJ_NONE;
}

/* A list of ranges that is being read. */
typedef struct range_list {
    dwarf_cursor cursor;
    const dwarf_unit *unit;
    uint64_t base;
    dwarf_ranges *ranges;
    uint32_t item;
} range_list;

static void add_from_base(range_list *list, uint64_t base, uint64_t start, uint64_t end) {
    if (base < FIRST_DROPPED) dwarf_add_range(list->cursor.dwarf, list->ranges, base + start, base + end, list->item);
}

static uint64_t read_address(range_list *list, bool by_index) {
    if (!by_index) return dwarf_fixed(&list->cursor, list->unit->format.address_size);
    dwarf_value index = {.class = DWARF_INDEX, .number = dwarf_unsigned(&list->cursor)};
    return dwarf_address_of(list->cursor.dwarf, list->unit, index);
}

/* Before DWARF 5. */
static void read_pairs(range_list *list) {
    uint64_t sets_base = list->unit->format.address_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (;;) {
        uint64_t start = read_address(list, false), end = read_address(list, false);
        if (start == 0 && end == 0) return;
        if (start == sets_base)
            list->base = end;
        else
            add_from_base(list, list->base, start, end);
    }
}

static void read_tagged_entries(range_list *list) {
    dwarf_cursor *cursor = &list->cursor;
    for (uint64_t kind; (kind = dwarf_fixed(cursor, 1)) != DW_RLE_END_OF_LIST;) {
        bool by_index = kind < DW_RLE_OFFSET_PAIR;
        uint64_t first = kind == DW_RLE_OFFSET_PAIR ? dwarf_unsigned(cursor) : read_address(list, by_index);
        switch (kind) {
        case DW_RLE_BASE_ADDRESSX:
        case DW_RLE_BASE_ADDRESS: list->base = first; break;
        case DW_RLE_STARTX_ENDX:
        case DW_RLE_START_END: add_from_base(list, 0, first, read_address(list, by_index)); break;
        case DW_RLE_STARTX_LENGTH:
        case DW_RLE_START_LENGTH: add_from_base(list, first, 0, dwarf_unsigned(cursor)); break;
        case DW_RLE_OFFSET_PAIR: add_from_base(list, list->base, first, dwarf_unsigned(cursor)); break;
        default: dwarf_fail(cursor->dwarf);
        }
    }
}

static uint64_t offset_of_list(wj_dwarf *dwarf, const dwarf_unit *unit, dwarf_value value) {
    if (value.class != DWARF_INDEX) return value.number;
    uint32_t size = unit->format.offset_size;
    dwarf_cursor cursor = dwarf_seek(dwarf, WJ_DEBUG_RNGLISTS, unit->ranges_base + value.number * size);
    return unit->ranges_base + dwarf_fixed(&cursor, size);
}

void dwarf_add_entry_ranges(wj_dwarf *dwarf, const dwarf_unit *unit, const dwarf_entry *entry, dwarf_ranges *ranges,
                            uint32_t item) {
    if (entry->ranges.class == DWARF_ABSENT) {
        uint64_t start = dwarf_address_of(dwarf, unit, entry->low_pc);
        uint64_t end = dwarf_address_of(dwarf, unit, entry->high_pc);
        dwarf_add_range(dwarf, ranges, start, entry->high_pc.class == DWARF_NUMBER ? start + end : end, item);
        return;
    }
    bool is_tagged = unit->format.version >= 5;
    uint64_t offset = offset_of_list(dwarf, unit, entry->ranges);
    range_list list = {dwarf_seek(dwarf, is_tagged ? WJ_DEBUG_RNGLISTS : WJ_DEBUG_RANGES, offset), unit,
                       unit->base_address, ranges, item};
    (is_tagged ? read_tagged_entries : read_pairs)(&list);
}
