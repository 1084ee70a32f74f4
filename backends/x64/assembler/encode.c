/* Encodes instructions whose bytes do not depend on their position. */
#include "x64/assembler/assembler.h"

const opcode_info OPCODES[OPCODE_COUNT] = {
#define INSTRUCTION(name, shape, kind, prefix, code, digit, immediate, flags)                                          \
    {code, SHAPE_##shape, KIND_##kind, prefix, digit, IMMEDIATE_##immediate, flags},
#include "x64/assembler/instructions.def"
#undef INSTRUCTION
};

enum { LONGEST_INSTRUCTION = 15 };
enum { REX = 0x40, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };

/* An instruction's operands, as the encoding holds them. */
typedef struct fields {
    uint32_t reg;   /* or the opcode's digit */
    uint32_t extra; /* VEX's vvvv */
    operand rm;
} fields;

static void begin(assembler *as) { WJ_RESERVE(as->arena, as->bytes, LONGEST_INSTRUCTION); }

static void put(assembler *as, uint32_t byte) { as->bytes.items[as->bytes.count++] = (uint8_t)byte; }

static void put_number(assembler *as, uint64_t value, uint32_t size) {
    for (uint32_t i = 0; i < size; i++) put(as, (uint32_t)(value >> 8 * i));
}

static fields fields_of(const encoding *e, const opcode_info *info, bool vex) {
    switch (info->shape) {
    case SHAPE_TIED:
    case SHAPE_BLEND:
    case SHAPE_THREE: return (fields){e->result, e->a, e->source};
    case SHAPE_DIGIT_TIED: return (fields){info->digit, e->result, in_register(vex ? e->a : e->result)};
    case SHAPE_MERGE: return (fields){e->result, e->a, e->source};
    case SHAPE_ACCUMULATE: return (fields){e->result, e->third, e->source};
    case SHAPE_LOAD: return (fields){e->result, 0, e->source};
    case SHAPE_EXTRACT: return (fields){e->a, 0, in_register(e->result)};
    case SHAPE_USE: return (fields){e->a, 0, e->source};
    default: return (fields){info->digit, 0, e->source};
    }
}

static bool is_extended(uint32_t reg) { return reg != NO_REGISTER && (reg & 8); }

static bool is_relative(operand o) { return o.kind == OPERAND_LABEL || o.kind == OPERAND_EXTERNAL; }

static uint32_t rex_bits(const encoding *e, const fields *f) {
    uint32_t rex = (e->size == 8 ? REX_W : 0) | (is_extended(f->reg) ? REX_R : 0);
    if (!is_relative(f->rm) && is_extended(f->rm.base)) rex |= REX_B;
    if (f->rm.kind == OPERAND_MEMORY && is_extended(f->rm.index)) rex |= REX_X;
    return rex;
}

static void put_vex(assembler *as, const opcode_info *info, uint32_t rex, uint32_t extra) {
    uint32_t prefix = info->prefix == 0x66 ? 1 : info->prefix == 0xf3 ? 2 : info->prefix == 0xf2 ? 3 : 0;
    uint32_t map = info->code >> 8 == 0x0f ? 1 : info->code >> 8 == 0x0f38 ? 2 : 3;
    uint32_t tail = (~extra & 15) << 3 | prefix;
    if (map == 1 && !(rex & ~REX_R)) {
        put(as, 0xc5);
        put(as, (rex ? 0 : 0x80) | tail);
        return;
    }
    put(as, 0xc4);
    put(as, (~rex & 7) << 5 | map);
    put(as, (rex & REX_W ? 0x80 : 0) | tail);
}

/* Without a REX prefix, these registers' numbers name ah, ch, dh and bh. */
static bool needs_rex_for_byte(uint32_t reg) { return reg >= RSP && reg <= RDI; }

static void put_prefixes(assembler *as, const encoding *e, const opcode_info *info, const fields *f) {
    uint32_t rex = rex_bits(e, f);
    bool byte_source = (e->size == 1 || info->flags & BYTE_SOURCE) && f->rm.kind == OPERAND_REGISTER;
    bool has_register = info->shape != SHAPE_DIGIT_USE && info->shape != SHAPE_DIGIT_TIED;
    if (byte_source && needs_rex_for_byte(f->rm.base)) rex |= REX;
    if (e->size == 1 && has_register && needs_rex_for_byte(f->reg)) rex |= REX;
    if (e->size == 2) put(as, 0x66);
    if (info->prefix) put(as, info->prefix);
    if (rex) put(as, REX | rex);
    if (info->code >> 16) put(as, info->code >> 16);
    if (info->code >> 8) put(as, info->code >> 8);
}

static void put_memory(assembler *as, uint32_t reg, const operand *m) {
    uint32_t index = m->index == NO_REGISTER ? RSP : m->index & 7;
    if (m->base == NO_REGISTER) {
        put(as, reg | RSP);
        put(as, m->scale << 6 | index << 3 | RBP);
        put_number(as, (uint32_t)m->displacement, 4);
        return;
    }
    uint32_t base = m->base & 7;
    uint32_t size = m->displacement == 0 && base != RBP ? 0 : fits_int8(m->displacement) ? 1 : 4;
    uint32_t mode = size == 4 ? 0x80 : size << 6;
    bool has_sib = m->index != NO_REGISTER || base == RSP;
    put(as, mode | reg | (has_sib ? RSP : base));
    if (has_sib) put(as, m->scale << 6 | index << 3 | base);
    put_number(as, (uint32_t)m->displacement, size);
}

static void put_operands(assembler *as, const fields *f) {
    uint32_t reg = (f->reg & 7) << 3;
    if (f->rm.kind == OPERAND_REGISTER) {
        put(as, 0xc0 | reg | (f->rm.base & 7));
    } else if (f->rm.kind == OPERAND_MEMORY) {
        put_memory(as, reg, &f->rm);
    } else {
        put(as, reg | RBP);
        put_number(as, (uint32_t)f->rm.displacement, 4);
    }
}

static uint32_t immediate_size(const encoding *e, const opcode_info *info) {
    if (info->immediate == IMMEDIATE_NONE) return 0;
    if (info->immediate == IMMEDIATE_BYTE || (info->immediate == IMMEDIATE_SHORTEST && fits_int8(e->immediate)))
        return 1;
    return e->size < 4 ? e->size : 4;
}

void asm_encode(assembler *as, const encoding *e) {
    const opcode_info *info = &OPCODES[e->op];
    bool vex = info->kind == KIND_BMI || info->kind == KIND_FMA || (info->kind != KIND_INTEGER && as->avx);
    fields f = fields_of(e, info, vex);
    uint32_t immediate_bytes = immediate_size(e, info);
    uint32_t code = info->code + (info->flags & CONDITIONAL ? e->condition : 0);
    /* An instruction's byte form is numbered one below it, and the form with a short immediate two above. */
    if (e->size == 1)
        code -= 1;
    else if (info->immediate == IMMEDIATE_SHORTEST && immediate_bytes == 1)
        code += 2;

    begin(as);
    if (vex)
        put_vex(as, info, rex_bits(e, &f), f.extra);
    else
        put_prefixes(as, e, info, &f);
    put(as, info->flags & IN_OPCODE ? code + (f.rm.base & 7) : code);
    if (!(info->flags & IN_OPCODE)) put_operands(as, &f);
    put_number(as, info->shape == SHAPE_BLEND ? (e->third & 15U) << 4 : (uint32_t)e->immediate, immediate_bytes);
    if (f.rm.kind == OPERAND_LABEL) asm_mark(as, MARK_RELATIVE, f.rm.label, immediate_bytes);
    if (f.rm.kind == OPERAND_EXTERNAL)
        asm_mark(as, MARK_RELOC, f.rm.scale == WJ_RELOC_COUNTER ? immediate_bytes : f.rm.label, f.rm.scale);
}

void asm_op(assembler *as, opcode op, uint32_t size, uint32_t reg, operand source) {
    asm_encode(as, &(encoding){.op = op, .size = size, .result = reg, .a = reg, .source = source});
}

void asm_op_immediate(assembler *as, opcode op, uint32_t size, operand source, int32_t immediate) {
    asm_encode(as, &(encoding){op, size, source.base, source.base, 0, source, immediate, 0});
}

/* For the instructions that hold a register in their opcode. */
static void put_with_register(assembler *as, uint32_t code, uint32_t rex, uint32_t reg) {
    begin(as);
    if (rex || is_extended(reg)) put(as, REX | rex | (is_extended(reg) ? REX_B : 0));
    put(as, code | (reg & 7));
}

void asm_move_immediate(assembler *as, uint32_t reg, uint64_t bits) {
    if (bits == 0) {
        asm_op(as, X_XOR, 4, reg, in_register(reg));
    } else if (bits > UINT32_MAX && fits_int32((int64_t)bits)) {
        asm_op_immediate(as, X_MOV_IMM_TO, 8, in_register(reg), (int32_t)bits);
    } else {
        put_with_register(as, 0xb8, bits > UINT32_MAX ? REX_W : 0, reg);
        put_number(as, bits, bits > UINT32_MAX ? 8 : 4);
    }
}

void asm_push(assembler *as, uint32_t reg) { put_with_register(as, 0x50, 0, reg); }

void asm_pop(assembler *as, uint32_t reg) { put_with_register(as, 0x58, 0, reg); }

void asm_extend_rax_to_rdx(assembler *as, uint32_t size) { put_with_register(as, 0x99, size == 8 ? REX_W : 0, RAX); }

void asm_return(assembler *as, uint16_t popped) {
    begin(as);
    put(as, popped ? 0xc2 : 0xc3);
    put_number(as, popped, popped ? 2 : 0);
}

void asm_undefined(assembler *as) { asm_data(as, "\x0f\x0b", 2); }

void asm_nop(assembler *as) { asm_data(as, "\x90", 1); }

void asm_data(assembler *as, const void *bytes, uint32_t size) {
    WJ_RESERVE(as->arena, as->bytes, size);
    memcpy(as->bytes.items + as->bytes.count, bytes, size);
    as->bytes.count += size;
}
