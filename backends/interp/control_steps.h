/* The steps that jump, call and return. Probes are operands of these steps, and so cost no dispatch. */
#ifndef INTERP_CONTROL_STEPS_H
#define INTERP_CONTROL_STEPS_H

#include "object_steps.h"

enum {
    PROBE_WORDS = 1,
    JUMP_WORDS = 1,
    LOOP_WORDS = PROBE_WORDS + 1 + JUMP_WORDS, /* the probe, the header block, and the jump */
};

/* A probe is an edge's site, or WJ_NONE. */
INLINE void take_probe(registers *r) {
    __attribute__((unused)) word site = take_word(r);
    if (PROBES && LIKELY(site != WJ_NONE) && LIKELY(own_binding(r)->profile != NULL))
        wj_profile_count_edge(own_binding(r)->profile, site);
}

INLINE outcome jump(registers *r) {
    r->pc = jump_target(r->pc);
    /* Keeps a branch from becoming a cmov, after which the processor would have only one jump to predict. */
    __asm__ volatile("");
    return JUMPED;
}

INLINE outcome repeat(registers *r) {
    take_probe(r);
    int32_t *counter = own_binding(r)->loop_counter;
    r->pc++;
    if (UNLIKELY(wj_is_interrupted(r->thread))) return trap(r, WJ_TRAP_INTERRUPTED);
    if (LIKELY(counter != NULL) && UNLIKELY(wj_count_down(counter))) return stop(r, STOP_LOOPS_RAN_OUT);
    return jump(r);
}

/* A branch has the probe for going on, then the probe for its jump, then the jump. */
INLINE outcome go_on(registers *r, int jump_words) {
    take_probe(r);
    r->pc += jump_words;
    return WENT_ON;
}

INLINE outcome branch_if(registers *r, bool holds) {
    if (!holds) return go_on(r, PROBE_WORDS + JUMP_WORDS);
    r->pc += PROBE_WORDS;
    take_probe(r);
    return jump(r);
}

INLINE outcome repeat_if(registers *r, bool holds) {
    if (UNLIKELY(!holds)) return go_on(r, LOOP_WORDS);
    r->pc += PROBE_WORDS;
    return repeat(r);
}

/* The index and the number of the last case, then a probe and a jump for each. */
INLINE outcome jump_by_table(registers *r, form where) {
    size_t index = take_i32(r, where);
    size_t last = take_word(r);
    r->pc += (index < last ? index : last) * (PROBE_WORDS + JUMP_WORDS);
    take_probe(r);
    return jump(r);
}

/* The code that a new call of `function` runs, if that is this library's; else NULL. */
INLINE const wj_code *own_code(const wj_function *function) {
    const wj_code *code = __atomic_load_n(&function->code, __ATOMIC_ACQUIRE);
    return code && code->generic == interp_enter ? code : NULL;
}

/* A sampler finds the running call in the activation. No frame is there before its header, nor after. */
INLINE void change_frame(registers *r, wj_slot *frame) {
    r->frame = frame;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    r->state->frame = frame;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

typedef enum call_kind { PLAIN, TAIL } call_kind;

INLINE outcome call_foreign(registers *r, const wj_func *callee, call_kind kind) {
    r->pc -= CALL_FRAME;
    r->state->callee = callee;
    return stop(r, kind == TAIL ? STOP_FOREIGN_TAIL_CALL : STOP_FOREIGN_CALL);
}

/* Does for a call within the loop what interp_enter does for one from outside. The arguments are in place already,
 * unless the callee is to take over this frame. */
INLINE outcome call_own(registers *r, const wj_code *code, call_kind kind) {
    const binding *callee = code->data;
    r->pc -= CALL_FRAME;
    wj_slot *frame = kind == TAIL ? r->frame : r->frame + r->pc[CALL_FRAME];
    if (UNLIKELY(callee->frame_size > r->thread->slots_end - frame)) return trap(r, WJ_TRAP_STACK_OVERFLOW);
    if (UNLIKELY(wj_is_interrupted(r->thread))) return trap(r, WJ_TRAP_INTERRUPTED);
    if (kind == TAIL) {
        header_of(frame)->binding = callee;
        copy_slots(frame, frame + r->pc[CALL_FRAME], r->pc[TAIL_CALL_SLOTS]);
    } else {
        *header_of(frame) = (frame_header){r->pc, r->frame, callee};
    }
    change_frame(r, frame);
    r->pc = callee->routine->words;
    if (callee->call_counter && UNLIKELY(wj_count_down(callee->call_counter))) return stop(r, STOP_CALLS_RAN_OUT);
    if (PROBES && callee->profile) wj_profile_count(&callee->profile->calls);
    return JUMPED;
}

INLINE outcome call_direct(registers *r, call_kind kind) {
    const wj_function *function = take_pointer(r);
    const wj_code *code = own_code(function);
    if (UNLIKELY(!code)) return call_foreign(r, &r->instance->funcs[function->index], kind);
    return call_own(r, code, kind);
}

INLINE outcome call_func(registers *r, const wj_func *callee, call_kind kind) {
    __attribute__((unused)) word site = take_word(r);
    if (PROBES && own_binding(r)->profile)
        wj_profile_count_callee(&own_binding(r)->profile->call_sites[site], r->instance, callee);
    const wj_code *code = own_code(callee->function);
    if (UNLIKELY(!code || callee->instance != r->instance)) return call_foreign(r, callee, kind);
    return call_own(r, code, kind);
}

INLINE outcome call_indirect(registers *r, form where, call_kind kind) {
    const wj_table *table = take_table(r);
    uint64_t position = take_position(r, where);
    const wj_func *callee = NULL;
    wj_trap cause = wj_resolve_subtyped(table, position, take_word(r), &callee);
    if (UNLIKELY(cause != WJ_TRAP_NONE)) return trap(r, cause);
    return call_func(r, callee, kind);
}

INLINE outcome call_reference(registers *r, form where, call_kind kind) {
    const wj_func *callee = (const wj_func *)take_i64(r, where);
    if (UNLIKELY(!callee)) return trap(r, WJ_TRAP_NULL_FUNCTION);
    return call_func(r, callee, kind);
}

/* Leaves the results, if any, at the start of the callee's frame. */
INLINE outcome return_in_place(registers *r) {
    const frame_header *header = header_of(r->frame);
    r->pc = header->return_pc;
    change_frame(r, header->caller);
    return JUMPED;
}

/* A lone scalar result goes straight to the caller's slot, and to the integer accumulator. */
INLINE outcome return_value(registers *r, form value) {
    r->integer = take_i64(r, value);
    return_in_place(r);
    r->frame[r->pc[CALL_RESULT]].i64 = r->integer;
    return JUMPED;
}

#endif
