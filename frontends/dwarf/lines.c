/* A unit's line table: a header that lists files, then a program for a little machine whose output is the rows. */
#include "frontends/dwarf/reader.h"

enum { DW_LNCT_PATH = 1, DW_LNCT_DIRECTORY_INDEX = 2 };
enum { DW_LNE_END_SEQUENCE = 1, DW_LNE_SET_ADDRESS = 2 };
enum {
    DW_LNS_EXTENDED = 0,
    DW_LNS_COPY = 1,
    DW_LNS_ADVANCE_PC = 2,
    DW_LNS_ADVANCE_LINE = 3,
    DW_LNS_SET_FILE = 4,
    DW_LNS_SET_COLUMN = 5,
    DW_LNS_CONST_ADD_PC = 8,
    DW_LNS_FIXED_ADVANCE_PC = 9,
};

typedef struct line_table {
    wj_dwarf *dwarf;
    dwarf_unit *unit;
    dwarf_format format;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    const uint8_t *operand_counts; /* of the opcodes from 1 up to first_special */
    WJ_ARRAY(const char *) directories;

    /* The machine. */
    uint64_t address, sequence_start;
    dwarf_row row;
    uint32_t first_row; /* of the sequence */
} line_table;

static void add_file(line_table *table, uint64_t directory, const char *name) {
    dwarf_file file = {directory < table->directories.count ? table->directories.items[directory] : "", name};
    WJ_PUSH(&table->dwarf->arena, table->unit->files, file);
}

/* Before DWARF 5 both lists count from 1. */
static void read_terminated_lists(line_table *table, dwarf_cursor *header) {
    WJ_PUSH(&table->dwarf->arena, table->directories, "");
    for (const char *name; *(name = dwarf_string(header));) WJ_PUSH(&table->dwarf->arena, table->directories, name);
    add_file(table, 0, "");
    for (const char *name; *(name = dwarf_string(header));) {
        add_file(table, dwarf_unsigned(header), name);
        dwarf_unsigned(header); /* its time */
        dwarf_unsigned(header); /* its size */
    }
}

/* In DWARF 5 a list starts with the meaning and the form of each column. */
static void read_described_list(line_table *table, dwarf_cursor *header, bool is_of_files) {
    uint64_t column_count = dwarf_fixed(header, 1);
    dwarf_cursor columns = *header;
    for (uint64_t i = 0; i < 2 * column_count; i++) dwarf_unsigned(header);
    uint64_t count = dwarf_unsigned(header);
    if (count && !column_count) dwarf_fail(table->dwarf);
    while (count-- > 0) {
        dwarf_cursor column = columns;
        const char *name = "";
        uint64_t directory = 0;
        for (uint64_t i = 0; i < column_count; i++) {
            uint64_t meaning = dwarf_unsigned(&column);
            dwarf_value value = dwarf_read_value(header, table->format, dwarf_unsigned(&column));
            if (meaning == DW_LNCT_PATH) name = dwarf_string_of(table->dwarf, table->unit, value);
            if (meaning == DW_LNCT_DIRECTORY_INDEX) directory = value.number;
        }
        if (is_of_files)
            add_file(table, directory, name);
        else /* the first is the unit's own */
            WJ_PUSH(&table->dwarf->arena, table->directories, table->directories.count ? name : "");
    }
}

static void read_header(line_table *table, dwarf_cursor *cursor) {
    uint64_t version = dwarf_fixed(cursor, 2);
    if (version < 2 || version > 5) dwarf_fail(table->dwarf);
    if (version == 5) dwarf_take(cursor, 2); /* the sizes of an address and a segment */
    dwarf_cursor header = dwarf_take(cursor, dwarf_fixed(cursor, table->format.offset_size));
    table->instruction_size = (uint8_t)dwarf_fixed(&header, 1);
    dwarf_take(&header, version >= 4 ? 2 : 1); /* the operations in an instruction, and whether rows are statements */
    table->line_base = (int8_t)dwarf_fixed(&header, 1);
    table->line_range = (uint8_t)dwarf_fixed(&header, 1);
    table->first_special = (uint8_t)dwarf_fixed(&header, 1);
    if (table->line_range == 0 || table->first_special == 0) dwarf_fail(table->dwarf);
    table->operand_counts = dwarf_take(&header, table->first_special - 1).at;
    if (version < 5) {
        read_terminated_lists(table, &header);
    } else {
        read_described_list(table, &header, false);
        read_described_list(table, &header, true);
    }
}

static void start_sequence(line_table *table) {
    table->address = table->sequence_start = 0;
    table->row = (dwarf_row){.file = 1, .line = 1};
    table->first_row = table->unit->rows.count;
}

static void add_row(line_table *table) {
    if (table->unit->rows.count == table->first_row) table->sequence_start = table->address;
    table->row.address = (uint32_t)table->address;
    WJ_PUSH(&table->dwarf->arena, table->unit->rows, table->row);
}

static void end_sequence(line_table *table) {
    dwarf_unit *unit = table->unit;
    dwarf_sequence sequence = {table->first_row, unit->rows.count - table->first_row};
    WJ_PUSH(&table->dwarf->arena, unit->sequences, sequence);
    dwarf_add_range(table->dwarf, &unit->sequence_ranges, table->sequence_start, table->address,
                    unit->sequences.count - 1);
    start_sequence(table);
}

/* The address stops at its largest, so that one of dropped code does not wrap around into live code. */
static void advance(line_table *table, uint64_t bytes) {
    if (__builtin_add_overflow(table->address, bytes, &table->address)) table->address = UINT64_MAX;
}

static void advance_as_special(line_table *table, uint32_t opcode) {
    advance(table, (uint64_t)((opcode - table->first_special) / table->line_range) * table->instruction_size);
}

static void run_extended(line_table *table, dwarf_cursor operands) {
    uint64_t opcode = dwarf_fixed(&operands, 1);
    if (opcode == DW_LNE_END_SEQUENCE) end_sequence(table);
    if (opcode == DW_LNE_SET_ADDRESS) table->address = dwarf_fixed(&operands, (uint32_t)(operands.end - operands.at));
}

static void run_instruction(line_table *table, dwarf_cursor *cursor) {
    uint32_t opcode = (uint32_t)dwarf_fixed(cursor, 1);
    if (opcode >= table->first_special) {
        advance_as_special(table, opcode);
        table->row.line += (uint32_t)table->line_base + (opcode - table->first_special) % table->line_range;
        add_row(table);
        return;
    }
    switch (opcode) {
    case DW_LNS_EXTENDED: run_extended(table, dwarf_take(cursor, dwarf_unsigned(cursor))); break;
    case DW_LNS_COPY: add_row(table); break;
    case DW_LNS_ADVANCE_PC: advance(table, dwarf_unsigned(cursor) * table->instruction_size); break;
    case DW_LNS_ADVANCE_LINE: table->row.line += (uint32_t)dwarf_signed(cursor); break;
    case DW_LNS_SET_FILE: table->row.file = (uint32_t)dwarf_unsigned(cursor); break;
    case DW_LNS_SET_COLUMN: table->row.column = (uint32_t)dwarf_unsigned(cursor); break;
    case DW_LNS_CONST_ADD_PC: advance_as_special(table, UINT8_MAX); break;
    case DW_LNS_FIXED_ADVANCE_PC: advance(table, dwarf_fixed(cursor, 2)); break;
    default:
        for (int i = 0; i < table->operand_counts[opcode - 1]; i++) dwarf_unsigned(cursor);
    }
}

void dwarf_read_lines(wj_dwarf *dwarf, dwarf_unit *unit) {
    if (unit->line_table.class != DWARF_NUMBER) return;
    line_table table = {.dwarf = dwarf, .unit = unit, .format = unit->format};
    dwarf_cursor rest = dwarf_seek(dwarf, WJ_DEBUG_LINE, unit->line_table.number);
    dwarf_cursor cursor = dwarf_take_unit(&rest, &table.format);
    read_header(&table, &cursor);
    start_sequence(&table);
    while (cursor.at < cursor.end) run_instruction(&table, &cursor);
}
