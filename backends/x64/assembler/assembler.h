/* The assembler: the one place that knows how instructions are encoded. Code is first a run of bytes with marks in it,
 * for jumps, labels and whatever else depends on a final position; asm_finish settles those. */
#ifndef X64_ASSEMBLER_H
#define X64_ASSEMBLER_H

#include "optimizer/compiler.h"
#include "x64/assembler/instructions.h"

typedef uint32_t label;

/* A register, memory, memory at a label, or memory that the core places. */
typedef struct operand {
    enum { OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_LABEL, OPERAND_EXTERNAL } kind;
    uint8_t base, index; /* either may be NO_REGISTER in memory */
    uint8_t scale;       /* as a shift */
    int32_t displacement;
    label label;
} operand;

/* One real instruction. Which of the registers it has depends on its shape; a tied one ignores `a` without AVX. */
typedef struct encoding {
    opcode op;
    uint8_t size; /* of an integer operand: 1, 2, 4 or 8 */
    uint8_t result, a;
    uint8_t condition;
    operand source;
    int32_t immediate;
    uint8_t third; /* a register, for the two shapes that have one */
} encoding;

typedef enum mark_kind {
    MARK_LABEL,       /* value: the label */
    MARK_JUMP,        /* value: its target; detail: the condition */
    MARK_CALL,        /* value: the function; detail: whether it is only a jump */
    MARK_LANDING,     /* ends a call; value: the label of its landing pad */
    MARK_ALIGN,       /* value: the alignment; detail: the most padding that is worth it */
    MARK_LOOP,        /* aligns the label that is bound next; value: the label at the loop's end */
    MARK_RELATIVE,    /* ends an instruction that addresses label `value`; detail: bytes after the displacement */
    MARK_RELOC,       /* ends an instruction with a field that the core fills; value: its index; detail: its kind */
    MARK_EXIT,        /* ends a call; value: its position in assembler.exits */
    MARK_TABLE_ENTRY, /* value: a label, stored as its distance from the label bound last */
    MARK_ORIGIN,      /* value: its position in assembler.origins */
    MARK_FRAME_SIZE,  /* value: the size */
} mark_kind;

typedef struct mark {
    uint32_t position; /* in assembler.bytes */
    uint32_t value;
    uint8_t kind, detail;
    uint8_t size; /* bytes that it adds */
} mark;

typedef struct assembler {
    wj_arena *arena;
    bool avx, has_loops;
    WJ_ARRAY(uint8_t) bytes;
    WJ_ARRAY(mark) marks;
    WJ_ARRAY(wj_site) origins;
    WJ_ARRAY(wj_exit) exits;
    WJ_ARRAY(uint32_t) labels; /* final offsets, once finished */
} assembler;

static inline operand in_register(uint32_t reg) { return (operand){.kind = OPERAND_REGISTER, .base = reg}; }

static inline operand in_memory(uint32_t base, int32_t displacement) {
    return (operand){.kind = OPERAND_MEMORY, .base = base, .index = NO_REGISTER, .displacement = displacement};
}

static inline operand at_label(label target, int32_t displacement) {
    return (operand){.kind = OPERAND_LABEL, .label = target, .displacement = displacement};
}

static inline operand external(wj_reloc_kind kind, uint32_t index) {
    return (operand){.kind = OPERAND_EXTERNAL, .scale = kind, .label = index};
}

/* encode.c */
void asm_encode(assembler *as, const encoding *e);
/* An instruction with one register, be it the result or `a`, and a source. */
void asm_op(assembler *as, opcode op, uint32_t size, uint32_t reg, operand source);
/* An instruction with a source and an immediate. For a tied one, the source is the register that it changes. */
void asm_op_immediate(assembler *as, opcode op, uint32_t size, operand source, int32_t immediate);
/* May change the flags. */
void asm_move_immediate(assembler *as, uint32_t reg, uint64_t bits);
void asm_push(assembler *as, uint32_t reg);
void asm_pop(assembler *as, uint32_t reg);
void asm_extend_rax_to_rdx(assembler *as, uint32_t size);
void asm_return(assembler *as, uint16_t popped);
void asm_undefined(assembler *as);
void asm_nop(assembler *as);
void asm_data(assembler *as, const void *bytes, uint32_t size);

/* link.c */
label asm_label(assembler *as);
void asm_mark(assembler *as, mark_kind kind, uint32_t value, uint32_t detail);
void asm_bind(assembler *as, label here);
/* Aligns it too. `end` is bound later, after the loop's last jump. */
void asm_bind_loop(assembler *as, label top, label end);
void asm_jump(assembler *as, condition cc, label target);
/* Says where the code from here on came from. */
void asm_origin(assembler *as, uint32_t offset, uint32_t inlined, uint32_t trap);
/* Fills in all of `code` that depends on positions. */
void asm_finish(assembler *as, wj_machine_code *code);

#endif
