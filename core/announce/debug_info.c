/* Writes the DWARF of one routine: its functions, its lines, and how to unwind its frame. */
#include "core/announce/announce.h"

enum { VERSION = 4, ADDRESS_SIZE = 8 };

static void put_byte(output *out, uint32_t byte) { put_number(out, byte, 1); }

static void put_unsigned(output *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7) put_byte(out, 0x80 | (number & 0x7f));
    put_byte(out, (uint32_t)number);
}

static void put_signed(output *out, int64_t number) {
    for (; number < -0x40 || number >= 0x40; number >>= 7) put_byte(out, 0x80 | (number & 0x7f));
    put_byte(out, number & 0x7f);
}

/* Leaves room for the length of what follows. */
static uint32_t begin_sized(output *out) {
    put_number(out, 0, 4);
    return out->bytes.count;
}

static void end_sized(output *out, uint32_t start) { patch_number(out, start - 4, out->bytes.count - start); }

/* ---- Entries. */

enum { UNIT = 1, FUNCTION, INLINED_CALL, INLINED_FUNCTION };                            /* our abbreviations */
enum { COMPILE_UNIT = 0x11, INLINED_SUBROUTINE = 0x1d, SUBPROGRAM = 0x2e };             /* DW_TAG_ */
enum { NAME = 0x03, STMT_LIST = 0x10, LOW_PC = 0x11, HIGH_PC = 0x12, LANGUAGE = 0x13 }; /* DW_AT_ */
enum { INLINE = 0x20, RANGES = 0x55, CALL_FILE = 0x58, CALL_LINE = 0x59 };
enum { ADDR = 0x01, STRING = 0x08, DATA1 = 0x0b, UDATA = 0x0f, SEC_OFFSET = 0x17 }; /* DW_FORM_ */
enum { C = 0x02, C_PLUS_PLUS = 0x04 };                                              /* DW_LANG_ */

void write_abbreviations(output *out) {
    /* clang-format off */
    static const uint8_t TABLE[] = {
        UNIT, COMPILE_UNIT, true,
            NAME, STRING, LANGUAGE, DATA1, STMT_LIST, SEC_OFFSET, LOW_PC, ADDR, HIGH_PC, UDATA, 0, 0,
        FUNCTION, SUBPROGRAM, true,
            NAME, STRING, LOW_PC, ADDR, HIGH_PC, UDATA, 0, 0,
        INLINED_CALL, INLINED_SUBROUTINE, true,
            NAME, STRING, RANGES, SEC_OFFSET, CALL_FILE, UDATA, CALL_LINE, UDATA, 0, 0,
        INLINED_FUNCTION, SUBPROGRAM, false,
            NAME, STRING, INLINE, DATA1, 0, 0,
        0,
    };
    /* clang-format on */
    put_bytes(out, TABLE, sizeof TABLE);
}

/* gdb adds a function's parameters itself, and would not find a name that had them. */
static void put_function_name(output *out, const char *name) {
    const char *close = strrchr(name, ')'), *end = close;
    for (int depth = 0; end && end > name && (depth += (*end == ')') - (*end == '(')) > 0;) end--;
    bool has_parameters = end && end > name && !strchr(close, ':');
    put_bytes(out, name, has_parameters ? (size_t)(end - name) : strlen(name));
    put_byte(out, 0);
}

static void put_extent(output *info, const wj_routine *routine) {
    put_number(info, routine->start, ADDRESS_SIZE);
    put_unsigned(info, routine->size);
}

static void put_inlined_call(output *info, output *ranges, const scope *call) {
    put_byte(info, INLINED_CALL);
    put_function_name(info, call->function);
    put_number(info, ranges->bytes.count, 4);
    put_unsigned(info, call->call.file);
    put_unsigned(info, call->call.line);
    for (uint32_t i = 0; i <= call->spans.count; i++) {
        span part = i < call->spans.count ? call->spans.items[i] : (span){0, 0};
        put_number(ranges, part.start, ADDRESS_SIZE);
        put_number(ranges, part.end, ADDRESS_SIZE);
    }
}

/* Ends the lists of children that are complete after this scope. Returns the next one, or 0 after the last. */
static uint32_t leave_scope(output *info, const scope *scopes, uint32_t at) {
    if (scopes[at].first_child) return scopes[at].first_child;
    for (put_byte(info, 0); at != 0 && !scopes[at].next_sibling; at = scopes[at].parent) put_byte(info, 0);
    return scopes[at].next_sibling;
}

/* In C++ gdb knows `a::b` by `b` too, but spoils a name that it cannot parse. */
static uint32_t language_of(const outline *code) {
    for (uint32_t i = 0; i < code->scopes.count; i++)
        if (strstr(code->scopes.items[i].function, "::")) return C_PLUS_PLUS;
    return C;
}

void write_entries(output *info, output *ranges, const outline *code) {
    const wj_routine *routine = code->announcement->routine;
    const scope *scopes = code->scopes.items;
    uint32_t unit = begin_sized(info);
    put_number(info, VERSION, 2);
    put_number(info, 0, 4);
    put_byte(info, ADDRESS_SIZE);
    put_byte(info, UNIT);
    put_string(info, code->files.count ? code->files.items[0] : code->announcement->title);
    put_byte(info, language_of(code));
    put_number(info, 0, 4);
    put_extent(info, routine);
    for (uint32_t i = 1; i < code->scopes.count; i++) { /* gdb indexes only the names at this level */
        put_byte(info, INLINED_FUNCTION);
        put_function_name(info, scopes[i].function);
        put_byte(info, true);
    }
    put_byte(info, FUNCTION);
    put_function_name(info, scopes[0].function);
    put_extent(info, routine);
    for (uint32_t at = 0; (at = leave_scope(info, scopes, at)) != 0;) put_inlined_call(info, ranges, &scopes[at]);
    put_byte(info, 0);
    end_sized(info, unit);
}

/* ---- Lines. */

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN }; /* DW_LNS_ */
enum { END_SEQUENCE = 1, SET_ADDRESS = 2 };                              /* DW_LNE_ */

static void put_line_header(output *out, const outline *code) {
    /* An instruction's least size and its operations; that rows are statements; the base and the range of special
     * opcodes, and the first of them; then the operands of each opcode before that. */
    static const uint8_t PARAMETERS[] = {1, 1, true, 0, 1, SET_COLUMN + 1, 0, 1, 1, 1, 1};
    put_number(out, VERSION, 2);
    uint32_t header = begin_sized(out);
    put_bytes(out, PARAMETERS, sizeof PARAMETERS);
    put_byte(out, 0); /* no folders */
    for (uint32_t i = 0; i < code->files.count; i++) {
        put_string(out, code->files.items[i]);
        put_number(out, 0, 3); /* its folder, time and size */
    }
    put_byte(out, 0);
    end_sized(out, header);
}

static void put_step(output *out, uint32_t opcode, uint32_t operand) {
    put_byte(out, opcode);
    put_unsigned(out, operand);
}

void write_lines(output *out, const outline *code) {
    uint32_t table = begin_sized(out);
    put_line_header(out, code);
    put_step(out, EXTENDED, 1 + ADDRESS_SIZE);
    put_byte(out, SET_ADDRESS);
    put_number(out, code->announcement->routine->start, ADDRESS_SIZE);
    row last = {.source.line = 1};
    for (const row *next = code->rows.items; next < code->rows.items + code->rows.count; next++) {
        if (next->source.file == 0) continue;
        put_step(out, ADVANCE_PC, next->code_offset - last.code_offset);
        put_step(out, SET_FILE, next->source.file);
        put_step(out, SET_COLUMN, next->source.column);
        put_byte(out, ADVANCE_LINE);
        put_signed(out, (int64_t)next->source.line - last.source.line);
        put_byte(out, COPY);
        last = *next;
    }
    put_step(out, ADVANCE_PC, code->announcement->routine->size - last.code_offset);
    put_step(out, EXTENDED, 1);
    put_byte(out, END_SEQUENCE);
    end_sized(out, table);
}

/* ---- Frames. wjit/native.h has the layout: the return address, and below it the saved registers in order. */

enum { ADVANCE_LOC4 = 0x04, UNDEFINED = 0x07, SAME_VALUE = 0x08, DEF_CFA = 0x0c, DEF_CFA_OFFSET = 0x0e, OFFSET = 0x80 };
enum { STACK_POINTER = 7, RETURN_ADDRESS = 16, WORD = 8 };

static void put_common_entry(output *out) {
    uint32_t entry = begin_sized(out);
    put_number(out, UINT32_MAX, 4);
    put_byte(out, 1); /* the version */
    put_string(out, "");
    put_unsigned(out, 1);
    put_signed(out, -WORD);
    put_byte(out, RETURN_ADDRESS);
    put_step(out, DEF_CFA, STACK_POINTER);
    put_unsigned(out, WORD);
    put_step(out, OFFSET | RETURN_ADDRESS, 1);
    pad_to(out, ADDRESS_SIZE);
    end_sized(out, entry);
}

/* A register is saved for as long as the frame reaches its place. */
static void put_frame(output *out, uint32_t saved_registers, uint32_t size) {
    static const uint8_t NUMBERS[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}; /* from the machine's */
    if (size == WJ_NONE) {
        put_step(out, UNDEFINED, RETURN_ADDRESS);
        return;
    }
    put_step(out, DEF_CFA_OFFSET, size + WORD);
    put_step(out, OFFSET | RETURN_ADDRESS, 1);
    for (uint32_t left = saved_registers, words = 1; left; left &= left - 1, words++) {
        if (words * WORD <= size)
            put_step(out, OFFSET | NUMBERS[__builtin_ctz(left)], words + 1);
        else
            put_step(out, SAME_VALUE, NUMBERS[__builtin_ctz(left)]);
    }
}

void write_frames(output *out, const wj_routine *routine) {
    put_common_entry(out);
    uint32_t entry = begin_sized(out);
    put_number(out, 0, 4);
    put_number(out, routine->start, ADDRESS_SIZE);
    put_number(out, routine->size, ADDRESS_SIZE);
    for (uint32_t i = 0; i < routine->step_count; i++) {
        put_byte(out, ADVANCE_LOC4);
        put_number(out, routine->steps[i].code_offset - (i ? routine->steps[i - 1].code_offset : 0), 4);
        put_frame(out, routine->saved_registers, routine->steps[i].size);
    }
    pad_to(out, ADDRESS_SIZE);
    end_sized(out, entry);
}
