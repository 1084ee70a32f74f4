/* Chooses the form of each operand: an immediate, the accumulator, or a slot.
 *
 * Finding an operand may change the last step or add one, so find them all before beginning a step. */
#ifndef INTERP_OPERANDS_H
#define INTERP_OPERANDS_H

#include "translator.h"

/* Turns the last step from NAME_KEEP into NAME. */
static inline void drop_store(translator *t) {
    t->values[t->fresh].result_word = 0;
    t->fresh = WJ_NONE;
    t->words.count--;
    last_step(t)->id--;
}

/* A scalar as an immediate, or in its slot. */
static inline operand find_stored(const translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    return wj_inst_is_constant(inst) ? (operand){IMMEDIATE, inst->imm} : in_slot(home_of(t, value));
}

/* A scalar in its best form, for a step that reads the accumulator `from`. */
static inline operand find_operand(translator *t, wj_value value, bank from) {
    if (t->held[from] != value) return find_stored(t, value);
    if (is_pending(t, value)) drop_store(t);
    return (operand){ACCUMULATOR, 0};
}

/* A slot that holds any value. A constant without a home goes to scratch. */
static inline uint32_t find_slot(translator *t, wj_value value, uint32_t scratch_place) {
    if (home_of(t, value) != WJ_NONE) return home_of(t, value);
    emit_constant(t, scratch_slot(t, scratch_place), inst_of(t, value));
    return scratch_slot(t, scratch_place);
}

/* Like find_operand, but never an immediate. */
static inline operand find_variable(translator *t, wj_value value, bank from, uint32_t scratch_place) {
    operand found = find_operand(t, value, from);
    return found.form == IMMEDIATE ? in_slot(find_slot(t, value, scratch_place)) : found;
}

/* An immediate takes two words if `type` is 64 bits wide. */
static inline void put_operand(translator *t, operand source, wj_type type) {
    if (source.form == ACCUMULATOR) return;
    put_word(t, (word)source.bits);
    if (source.form == IMMEDIATE && type != WJ_I32 && type != WJ_F32) put_word(t, (word)(source.bits >> 32));
}

/* The rest of an operand that take_position reads. */
static inline void put_position_width(translator *t, wj_value position) {
    put_word(t, inst_of(t, position)->type == WJ_I32 ? 32 : 0);
}

/* Makes the last step its _KEEP twin, which gives `value` in the accumulator `to`. */
static inline void put_result(translator *t, wj_value value, bank to) {
    last_step(t)->id++;
    t->values[value].result_word = t->words.count;
    put_word(t, result_slot(t, value));
    t->held[to] = value;
    t->fresh = value;
}

#endif
