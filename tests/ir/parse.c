/* Parses IR from text, a line at a time. It checks only what it must to fill the arrays; the verifier does the rest. */
#include "tests/ir/parse.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#include <wjit/arena.h>

#include "core/base/error.h"
#include "core/ir/calls.h"
#include "core/ir/pack.h"

/* The tables live in the arena of the parser `p`. */
#define uthash_malloc(size) wj_arena_alloc(&p->arena, size, 1)
#define uthash_free(memory, size) ((void)0)
#include "core/base/hash.h"

enum { CAUSE_CAPACITY = 200, SHOWN_BYTES = 40 };

/* A word of the text. The same word may name a value, a block and an operation. */
typedef struct symbol {
    wj_name name;
    wj_value value;
    uint32_t block, op;
    uint32_t latest_edge; /* to the block */
    UT_hash_handle hh;
} symbol;

/* What is left to check of an edge once every block is known. */
typedef struct reference {
    const symbol *target;
    const char *place;
    uint32_t arg_count;
} reference;

typedef struct parser {
    wj_arena arena;
    const char *text, *at;
    symbol *symbols;
    wj_ir ir; /* the counts of the header */
    wj_functype type;
    bool has_homes;
    uint32_t offset, next_edge_site, next_call_site;
    WJ_ARRAY(wj_inst) insts;
    WJ_ARRAY(uint32_t) homes;
    WJ_ARRAY(wj_block) blocks;
    WJ_ARRAY(wj_edge) edges;
    WJ_ARRAY(reference) references; /* by edge */
    WJ_ARRAY(wj_value) operands;
    WJ_ARRAY(wj_v128) vectors;
    WJ_ARRAY(wj_frame_slot) slots;
    wj_ir *result;
    wj_error *error;
} parser;

/* ---- Words and numbers. */

__attribute__((noreturn, format(printf, 2, 3))) static void fail(parser *p, const char *format, ...) {
    char cause[CAUSE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    uint32_t line = 1;
    for (const char *c = p->text; c < p->at; c++) line += *c == '\n';
    p->error = wj_error_new(WJ_ERROR_MALFORMED, "line %u: %s", line, cause);
    wj_arena_abandon(&p->arena);
}

__attribute__((noreturn)) static void fail_at_word(parser *p, const char *cause, const symbol *word) {
    char shown[SHOWN_BYTES];
    fail(p, "%s %s", cause, wj_name_escape(word->name, shown, sizeof shown));
}

/* The next character on this line that is no space and in no comment. */
static char peek(parser *p) {
    while (*p->at == ' ' || *p->at == '\t' || *p->at == '\r') p->at++;
    if (*p->at == ';') p->at += strcspn(p->at, "\n");
    return *p->at;
}

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

static bool is_in_word(char c) { return is_letter(c) || isdigit((unsigned char)c) || c == '.'; }

static bool take(parser *p, const char *text) {
    size_t size = strlen(text);
    if (peek(p) != text[0] || strncmp(p->at, text, size) != 0) return false;
    if (is_letter(text[size - 1]) && is_in_word(p->at[size])) return false;
    p->at += size;
    return true;
}

static void expect(parser *p, const char *text) {
    if (!take(p, text)) fail(p, "expected '%s'", text);
}

static void end_line(parser *p) {
    if (peek(p) && !take(p, "\n")) fail(p, "expected the end of the line");
}

static void skip_blank_lines(parser *p) {
    while (take(p, "\n")) continue;
}

static symbol *read_word(parser *p) {
    if (!is_letter(peek(p))) fail(p, "expected a name");
    wj_name name = {p->at, 0};
    for (; is_in_word(*p->at); p->at++) name.size++;
    symbol *word = NULL;
    HASH_FIND(hh, p->symbols, name.bytes, name.size, word);
    if (word) return word;
    word = WJ_NEW(&p->arena, symbol, 1);
    *word = (symbol){.name = name, .value = WJ_NONE, .block = WJ_NONE, .latest_edge = WJ_NONE};
    HASH_ADD_KEYPTR(hh, p->symbols, name.bytes, name.size, word);
    return word;
}

/* Decimal, or hexadecimal after 0x. */
static uint64_t read_number(parser *p, uint64_t most) {
    if (!isdigit((unsigned char)peek(p))) fail(p, "expected a number");
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoull(p->at, &end, strncmp(p->at, "0x", 2) == 0 ? 16 : 10);
    if (errno || number > most) fail(p, "the number is out of range");
    p->at = end;
    return number;
}

static uint32_t read_u32(parser *p) { return (uint32_t)read_number(p, UINT32_MAX); }

static uint64_t read_integer(parser *p, uint64_t mask) {
    return take(p, "-") ? -read_number(p, mask / 2 + 1) & mask : read_number(p, mask);
}

/* Its bits after 0x, or else a decimal number. */
static uint64_t read_float(parser *p, bool is_wide) {
    if (peek(p) == '0' && p->at[1] == 'x') return read_number(p, is_wide ? UINT64_MAX : UINT32_MAX);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) wj_arena_abandon(&p->arena);
    char *end = NULL;
    wj_slot value = {.i64 = 0};
    if (is_wide)
        value.f64 = strtod_l(p->at, &end, plain);
    else
        value.f32 = strtof_l(p->at, &end, plain);
    freelocale(plain);
    if (end == p->at || *p->at == '\n') fail(p, "expected a number");
    p->at = end;
    return is_wide ? value.i64 : value.i32;
}

static wj_type read_type(parser *p) {
    for (int type = WJ_I32; type <= WJ_ANYREF; type++)
        if (take(p, wj_type_name(type))) return type;
    fail(p, "expected a type");
}

static uint32_t read_home(parser *p) {
    if (!take(p, "@")) return WJ_NONE;
    if (!p->has_homes) fail(p, "a home needs homes=N in the function's first line");
    return read_u32(p);
}

/* A site that is left out follows the one before. `count` is raised to cover it. */
static uint32_t read_site(parser *p, uint32_t *next, uint32_t *count) {
    if (take(p, "#none")) return WJ_NONE;
    uint32_t site = take(p, "#") ? (uint32_t)read_number(p, WJ_NONE - 2) : *next;
    *next = site + 1;
    if (*next > *count) *count = *next;
    return site;
}

/* ---- Instructions. */

static wj_value read_value(parser *p) {
    const symbol *word = read_word(p);
    if (word->value == WJ_NONE) fail_at_word(p, "no earlier line defines", word);
    return word->value;
}

/* Appends to the operands, and returns how many. */
static uint32_t read_values(parser *p) {
    uint32_t count = 0;
    for (bool more = is_letter(peek(p)); more; more = take(p, ","), count++)
        WJ_PUSH(&p->arena, p->operands, read_value(p));
    return count;
}

static uint32_t find_op(parser *p, symbol *word) {
    for (uint32_t op = 1; op < WJ_OP_LIMIT && word->op == WJ_OP_INVALID; op++) {
        const char *text = wj_op_describe(op)->text;
        if (strncmp(text, word->name.bytes, word->name.size) == 0 && text[word->name.size] == '\0') word->op = op;
    }
    if (word->op == WJ_OP_INVALID) fail_at_word(p, "unknown operation", word);
    return word->op;
}

static uint64_t read_bits(parser *p, uint32_t op) {
    if (op == WJ_OP_F32_CONST || op == WJ_OP_F64_CONST) return read_float(p, op == WJ_OP_F64_CONST);
    return read_integer(p, op == WJ_OP_I64_CONST ? UINT64_MAX : UINT32_MAX);
}

static uint32_t read_vector(parser *p) {
    wj_v128 vector;
    for (int i = 0; i < 4; i++) vector.u32[i] = (uint32_t)read_integer(p, UINT32_MAX);
    WJ_PUSH(&p->arena, p->vectors, vector);
    return p->vectors.count - 1;
}

static void read_immediates(parser *p, wj_inst *inst) {
    uint32_t kind = wj_op_describe(inst->op)->immediate;
    switch (kind) {
    case WJ_IMMEDIATE_BITS: inst->imm = read_bits(p, inst->op); break;
    case WJ_IMMEDIATE_INDEX:
    case WJ_IMMEDIATE_MEMORY:
    case WJ_IMMEDIATE_TABLE: inst->index = read_u32(p); break;
    case WJ_IMMEDIATE_INDEX_PAIR:
        inst->index = read_u32(p);
        inst->imm = read_u32(p);
        break;
    case WJ_IMMEDIATE_ADDRESS:
    case WJ_IMMEDIATE_ADDRESS_LANE:
        if (take(p, "memory=")) inst->index = read_u32(p);
        if (take(p, "offset=")) inst->imm = read_number(p, UINT64_MAX);
        break;
    case WJ_IMMEDIATE_VECTOR: inst->index = read_vector(p); break;
    default: break;
    }
    if (kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE) inst->lane = read_number(p, UINT8_MAX);
}

static wj_block *current_block(parser *p) {
    if (p->blocks.count == 0) fail(p, "expected the first block");
    return &p->blocks.items[p->blocks.count - 1];
}

static void read_edge(parser *p) {
    wj_edge edge = {.first_arg = p->operands.count, .flags = take(p, "unlikely") ? WJ_EDGE_UNLIKELY : 0};
    if (take(p, "back")) edge.flags |= WJ_EDGE_BACK;
    symbol *target = read_word(p);
    reference pending = {target, p->at, 0};
    if (take(p, "(...)")) {
        if (target->latest_edge == WJ_NONE || target->latest_edge < current_block(p)->first_edge)
            fail_at_word(p, "no earlier edge of this block leads to", target);
        edge.first_arg = p->edges.items[target->latest_edge].first_arg;
        pending.arg_count = p->references.items[target->latest_edge].arg_count;
    } else if (take(p, "(")) {
        pending.arg_count = read_values(p);
        expect(p, ")");
    }
    edge.site = read_site(p, &p->next_edge_site, &p->ir.edge_site_count);
    target->latest_edge = p->edges.count;
    WJ_PUSH(&p->arena, p->edges, edge);
    WJ_PUSH(&p->arena, p->references, pending);
    current_block(p)->edge_count++;
}

static void read_operands(parser *p, wj_inst *inst) {
    if (inst->op == WJ_OP_JUMP || inst->op == WJ_OP_CATCH) {
        read_edge(p);
        while (take(p, ",")) read_edge(p);
    } else if (inst->op == WJ_OP_BRANCH || inst->op == WJ_OP_SWITCH) {
        inst->args[0] = read_value(p);
        while (take(p, ",")) read_edge(p);
    } else if (wj_op_has_list(inst->op)) {
        inst->list.first = p->operands.count;
        inst->list.count = read_values(p);
        if (wj_op_has_call_site(inst->op)) inst->list.site = read_site(p, &p->next_call_site, &p->ir.call_site_count);
    } else if (is_letter(peek(p))) {
        for (int i = 0; i == 0 || (i < 3 && take(p, ",")); i++) inst->args[i] = read_value(p);
    }
}

/* Reads the instruction's offset, and appends it. */
static void add_inst(parser *p, wj_inst inst, symbol *name, uint32_t home) {
    if (take(p, "!")) p->offset = read_u32(p);
    inst.offset = p->offset;
    if (name && name->value != WJ_NONE) fail_at_word(p, "there is already a value", name);
    if (name) name->value = p->insts.count;
    current_block(p)->inst_count++;
    WJ_PUSH(&p->arena, p->insts, inst);
    WJ_PUSH(&p->arena, p->homes, home);
}

static wj_type implied_type(const parser *p, const wj_inst *inst) {
    const wj_op_info *info = wj_op_describe(inst->op);
    if ((inst->op == WJ_OP_COPY || inst->op == WJ_OP_SELECT) && inst->args[0] != WJ_NONE)
        return p->insts.items[inst->args[0]].type;
    return wj_type_of_letter(info->signature[info->operand_count + 1]);
}

/* The line's first word has been read, and the colon after it if `has_type`. */
static void read_inst(parser *p, symbol *first, bool has_type) {
    wj_inst inst = {.type = has_type ? read_type(p) : WJ_VOID, .args = {WJ_NONE, WJ_NONE, WJ_NONE}};
    symbol *name = has_type || peek(p) == '@' || peek(p) == '=' ? first : NULL;
    uint32_t home = read_home(p);
    if (name) expect(p, "=");
    inst.op = find_op(p, name ? read_word(p) : first);
    read_immediates(p, &inst);
    read_operands(p, &inst);
    if (!has_type) inst.type = implied_type(p, &inst);
    if (name && inst.type == WJ_VOID) fail_at_word(p, "write a colon and a type after", name);
    add_inst(p, inst, name, home);
}

/* ---- Blocks and functions. */

static void begin_block(parser *p, symbol *name) {
    if (name->block != WJ_NONE) fail_at_word(p, "there is already a block", name);
    name->block = p->blocks.count;
    WJ_PUSH(&p->arena, p->blocks, (wj_block){.first_inst = p->insts.count, .first_edge = p->edges.count});
}

static void read_params(parser *p) {
    for (bool more = peek(p) != ')'; more; more = take(p, ",")) {
        symbol *name = read_word(p);
        expect(p, ":");
        wj_inst param = {.op = WJ_OP_PARAM, .type = read_type(p), .args = {WJ_NONE, WJ_NONE, WJ_NONE}};
        add_inst(p, param, name, read_home(p));
        current_block(p)->param_count++;
    }
    expect(p, ")");
    expect(p, ":");
}

static void read_line(parser *p) {
    if (p->blocks.count == 0 && take(p, "slot")) {
        wj_type type = read_type(p);
        WJ_PUSH(&p->arena, p->slots, (wj_frame_slot){read_home(p), type});
        return;
    }
    symbol *first = read_word(p);
    if (take(p, "(")) {
        begin_block(p, first);
        read_params(p);
        return;
    }
    bool has_colon = take(p, ":");
    if (has_colon && !is_letter(peek(p)))
        begin_block(p, first);
    else
        read_inst(p, first, has_colon);
}

static const wj_type *read_types(parser *p, uint32_t *count) {
    WJ_ARRAY(wj_type) types = {0};
    expect(p, "(");
    for (bool more = peek(p) != ')'; more; more = take(p, ",")) WJ_PUSH(&p->arena, types, read_type(p));
    expect(p, ")");
    *count = types.count;
    return types.items;
}

static void read_header(parser *p) {
    expect(p, "function");
    p->ir.function = read_u32(p);
    uint32_t param_count = 0, result_count = 0;
    const wj_type *params = read_types(p, &param_count);
    const wj_type *results = take(p, "->") ? read_types(p, &result_count) : NULL;
    p->type = wj_ir_signature(params, param_count, results, result_count);
    p->has_homes = take(p, "homes=");
    if (p->has_homes) p->ir.home_count = read_u32(p);
    if (take(p, "edge_sites=")) p->ir.edge_site_count = read_u32(p);
    if (take(p, "call_sites=")) p->ir.call_site_count = read_u32(p);
    expect(p, "{");
}

static void resolve_edges(parser *p) {
    const char *end = p->at;
    for (uint32_t i = 0; i < p->edges.count; i++) {
        const reference *pending = &p->references.items[i];
        p->at = pending->place;
        if (pending->target->block == WJ_NONE) fail_at_word(p, "there is no block", pending->target);
        wj_block *target = &p->blocks.items[pending->target->block];
        if (pending->arg_count != target->param_count)
            fail_at_word(p, "the arguments do not match the parameters of", pending->target);
        p->edges.items[i].target = pending->target->block;
        if (p->edges.items[i].flags & WJ_EDGE_BACK) target->flags |= WJ_BLOCK_LOOP;
    }
    p->at = end;
}

static void read_function(void *data) {
    parser *p = data;
    skip_blank_lines(p);
    read_header(p);
    for (;;) {
        end_line(p);
        skip_blank_lines(p);
        if (take(p, "}")) break;
        if (!peek(p)) expect(p, "}");
        read_line(p);
    }
    end_line(p);
    resolve_edges(p);

    wj_ir *ir = &p->ir;
    ir->type = &p->type;
    ir->insts = p->insts.items, ir->inst_count = p->insts.count;
    ir->blocks = p->blocks.items, ir->block_count = p->blocks.count;
    ir->edges = p->edges.items, ir->edge_count = p->edges.count;
    ir->operands = p->operands.items, ir->operand_count = p->operands.count;
    ir->vectors = p->vectors.items, ir->vector_count = p->vectors.count;
    ir->slots = p->slots.items, ir->slot_count = p->slots.count;
    ir->homes = p->has_homes ? p->homes.items : NULL;
    p->result = wj_ir_pack(ir, true, 0, NULL);
}

wj_error *wj_ir_parse(const char *text, const char **at, wj_ir **ir) {
    parser p = {.text = text, .at = *at};
    wj_arena_run(&p.arena, read_function, &p);
    wj_arena_free(&p.arena);
    *ir = p.result;
    *at = p.at;
    return p.error || p.result ? p.error : wj_error_out_of_memory();
}
