/* Translation from IR to a routine, in linear time. One pass counts uses; the selector turns instructions into steps,
 * with the IR's homes for slots; and the assembler fuses steps, adds their handlers and resolves jumps.
 *
 * A frame is: the homes, scratch slots for constants and for breaking cycles, a callee's header, and its arguments. */
#ifndef INTERP_TRANSLATOR_H
#define INTERP_TRANSLATOR_H

#include <wjit/arena.h>

#include "routine.h"

/* Two slots for each of up to three operands, and two for a value between the steps of one instruction. */
enum { SCRATCH_PLACES = 4, SCRATCH_SLOTS = 2 * SCRATCH_PLACES, TEMPORARY = SCRATCH_PLACES - 1 };

/* The distance between two forms of a step that each have a _KEEP twin. */
enum { KEEPS = 2 };

/* No step has more operand words. The longest, STRUCT_NEW, has 9. */
enum { MAX_STEP_WORDS = 10 };

/* The accumulators. */
typedef enum bank { INTEGER_BANK, F32_BANK, F64_BANK, BANK_COUNT } bank;

enum {
    STEP_JUMPS = 1 << 0,     /* its last word is a label */
    STEP_IS_TARGET = 1 << 1, /* of a jump */
    STEP_IS_INLINE = 1 << 2, /* has no handler: it is fused with the step before it, or is a case of a switch */
};

/* A selected step. Its operands run up to the next step's. */
typedef struct step {
    uint16_t id;
    uint16_t flags;
    uint32_t first_word;
    uint32_t offset; /* in the module, or WJ_NONE where no backtrace can need it */
} step;

/* Block b has label b, and further labels follow. */
typedef struct label {
    uint32_t step; /* the one that it stands before */
} label;

/* A landing, before steps have positions. */
typedef struct catch_point {
    uint32_t call_step, label;
    uint32_t site;
} catch_point;

typedef struct value_info {
    uint32_t uses;
    uint32_t result_word; /* the word that names the slot that its step stores it in, or 0 */
    uint32_t alias;       /* one more than the slot to read it from in place of its home, or 0 */
} value_info;

typedef struct block_info {
    uint32_t counted_args;          /* one more than the first_arg of the latest edge whose uses were counted */
    uint32_t case_edge, case_label; /* one more than the latest edge of a switch that led here, and its label */
} block_info;

typedef struct slot_move {
    uint32_t to, from;
} slot_move;

/* What a parallel move knows about a slot; all zero between moves. */
typedef struct slot_state {
    uint32_t readers;
    uint32_t source; /* one more than the slot that has yet to be moved here, or 0 */
} slot_state;

typedef struct translator {
    wj_arena arena;
    wj_request *request;
    const wj_ir *ir;
    const char *refusal; /* why translation was abandoned, unless for want of memory */

    value_info *values;
    block_info *blocks;
    slot_state *slot_states;
    WJ_ARRAY(slot_move) moves;
    WJ_ARRAY(step) steps;
    WJ_ARRAY(word) words;
    WJ_ARRAY(label) labels;
    WJ_ARRAY(catch_point) catches;

    uint32_t scratch, outgoing, frame_size; /* in slots */
    uint32_t offset;                        /* for the steps being selected */
    uint32_t outgoing_free_from;            /* steps from this word on may write the arguments of the next call */
    uint32_t call_step;                     /* the latest that calls, or has the core perform */
    wj_value held[BANK_COUNT];              /* what each accumulator holds, or WJ_NONE */
    wj_value fresh;                         /* the value that the last step keeps, or WJ_NONE */
    uint32_t comparison;                    /* the wj_op of the last step, if that compares integers; else 0 */
} translator;

typedef struct operand {
    form form;
    uint64_t bits; /* a slot, or an immediate */
} operand;

static inline void begin_step(translator *t, uint32_t id) {
    WJ_RESERVE(&t->arena, t->words, MAX_STEP_WORDS);
    WJ_PUSH(&t->arena, t->steps, (step){(uint16_t)id, 0, t->words.count, t->offset});
    t->fresh = WJ_NONE;
    t->comparison = 0;
}

static inline step *last_step(const translator *t) { return &t->steps.items[t->steps.count - 1]; }

static inline void put_word(translator *t, word bits) { t->words.items[t->words.count++] = bits; }

static inline void put_wide(translator *t, uint64_t bits) {
    put_word(t, (word)bits);
    put_word(t, (word)(bits >> 32));
}

static inline void put_pointer(translator *t, const void *pointer) { put_wide(t, (uintptr_t)pointer); }

static inline void forget_accumulators(translator *t) {
    for (int i = 0; i < BANK_COUNT; i++) t->held[i] = WJ_NONE;
}

static inline bank bank_of(wj_type type) {
    return type == WJ_F32 ? F32_BANK : type == WJ_F64 ? F64_BANK : INTEGER_BANK;
}

static inline const wj_inst *inst_of(const translator *t, wj_value value) { return &t->ir->insts[value]; }

static inline uint32_t scratch_slot(const translator *t, uint32_t place) { return t->scratch + 2 * place; }

/* Where a value can be read, or WJ_NONE for a constant without a home. */
static inline uint32_t home_of(const translator *t, wj_value value) {
    return t->values[value].alias ? t->values[value].alias - 1 : t->ir->homes[value];
}

/* Where an instruction writes its value. */
static inline uint32_t result_slot(const translator *t, wj_value value) {
    return t->ir->homes[value] != WJ_NONE ? t->ir->homes[value] : scratch_slot(t, TEMPORARY);
}

/* Whether the last step makes `value` for a single use, so that it can still be changed to suit that use. */
static inline bool is_pending(const translator *t, wj_value value) {
    return t->fresh == value && t->values[value].uses == 1;
}

static inline operand in_slot(uint32_t slot) { return (operand){SLOT, slot}; }

/* moves.c */

void emit_constant(translator *t, uint32_t to, const wj_inst *constant);
void emit_slot_move(translator *t, uint32_t to, uint32_t from, wj_type type);
void emit_value_move(translator *t, uint32_t to, wj_value value);
bool edge_has_moves(const translator *t, const wj_edge *edge);
void emit_edge_moves(translator *t, const wj_edge *edge);
/* Moves values to the first slots of the frame, or to the outgoing slots. */
void emit_results(translator *t, const wj_value *values, uint32_t count);
void emit_arguments(translator *t, const wj_value *values, uint32_t count);

/* select.c */

void select_steps(translator *t);
/* Adds a VECTOR step. */
void emit_vector(translator *t, uint32_t op, const uint32_t inputs[3], uint32_t lane, uint32_t result);
__attribute__((noreturn)) void refuse(translator *t, const char *reason);

/* select_numeric.c */

void select_numeric(translator *t, wj_value value);
/* Leaves as the last step a comparison of integers that holds if `value` is not zero, without its ending. */
void begin_test(translator *t, wj_value value);
void negate_test(translator *t);

/* select_memory.c */

void select_access(translator *t, wj_value value);
void select_global(translator *t, wj_value value);
void select_table(translator *t, wj_value value);
void select_reference(translator *t, wj_value value);

/* select_objects.c */
void select_field(translator *t, wj_value value);
void select_anyref(translator *t, wj_value value);
/* Begins the step of an operation that the core performs: one that tries to do without the core, or PERFORM. */
void begin_perform_step(translator *t, const wj_inst *inst);

/* select_control.c */

void select_call(translator *t, wj_value value);
void select_terminator(translator *t, uint32_t index);

/* assemble.c: returns a routine after its first binding, which has only its frame size yet. To be freed with free. */
binding *assemble(translator *t);

#endif
