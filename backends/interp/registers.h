/* The interpreter's registers, and how steps read their operands and give their results.
 *
 * Every step is inlined into the loop, where its forms are constants and each field here is a machine register. */
#ifndef INTERP_REGISTERS_H
#define INTERP_REGISTERS_H

#include <wjit/meanings.h>

#include "routine.h"

/* Forcing a sanitizer's checks into every handler would only slow the build. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define INLINE static inline __attribute__((always_inline, unused))
#else
#define INLINE static inline __attribute__((unused))
#endif

#define LIKELY(condition) __builtin_expect((condition), 1)
#define UNLIKELY(condition) __builtin_expect((condition), 0)

typedef struct registers {
    const word *pc;
    wj_slot *frame;
    uint8_t *memory;
    uint64_t memory_size;
    uint64_t integer; /* the accumulator for integers, references and untyped bits */
    wj_f32 f32;
    wj_f64 f64;
    wj_instance *instance;
    wj_thread *thread;
    activation *state;
} registers;

typedef enum outcome { WENT_ON, JUMPED, STOPPED } outcome;

INLINE outcome restore_memory(registers *r) {
    r->memory = r->instance->memory->base;
    r->memory_size = wj_memory_size(r->instance->memory);
    return WENT_ON;
}

/* Loads all but pc and frame. Doing so after a call to C spares the compiler from keeping them across it. */
INLINE void restore_registers(registers *r) {
    r->integer = r->state->integer;
    r->f32 = 0;
    r->f64 = 0;
    r->instance = r->state->instance;
    r->thread = r->state->thread;
    restore_memory(r);
}

INLINE const binding *own_binding(const registers *r) { return header_of(r->frame)->binding; }

INLINE outcome stop(registers *r, stop_reason reason) {
    r->state->reason = reason;
    return STOPPED;
}

INLINE outcome trap(registers *r, wj_trap cause) {
    r->state->trap = cause;
    return stop(r, STOP_TRAPPED);
}

/* Operands. */

INLINE word take_word(registers *r) { return *r->pc++; }

INLINE uint64_t take_wide(registers *r) {
    typedef uint64_t __attribute__((aligned(sizeof(word)))) two_words;
    r->pc += 2;
    return *(const two_words *)(r->pc - 2);
}

INLINE void *take_pointer(registers *r) { return (void *)take_wide(r); }

INLINE wj_slot *take_slot(registers *r) { return &r->frame[take_word(r)]; }

INLINE wj_i32 take_i32(registers *r, form where) {
    if (where == ACCUMULATOR) return (wj_i32)r->integer;
    return where == SLOT ? take_slot(r)->i32 : take_word(r);
}

INLINE wj_i64 take_i64(registers *r, form where) {
    if (where == ACCUMULATOR) return r->integer;
    return where == SLOT ? take_slot(r)->i64 : take_wide(r);
}

INLINE wj_f32 take_f32(registers *r, form where) {
    if (where == ACCUMULATOR) return r->f32;
    return where == SLOT ? take_slot(r)->f32 : wj_f32_from_bits(take_word(r));
}

INLINE wj_f64 take_f64(registers *r, form where) {
    if (where == ACCUMULATOR) return r->f64;
    return where == SLOT ? take_slot(r)->f64 : wj_f64_from_bits(take_wide(r));
}

/* A position in a table or memory of either width: a value, then how many of its upper bits to ignore. */
INLINE uint64_t take_position(registers *r, form where) {
    uint64_t bits = take_i64(r, where);
    return bits & (UINT64_MAX >> take_word(r));
}

/* Results. */

INLINE outcome give_i64(registers *r, wj_i64 value) {
    r->integer = value;
    return WENT_ON;
}

INLINE outcome give_i32(registers *r, wj_i32 value) { return give_i64(r, value); }

INLINE outcome give_f32(registers *r, wj_f32 value) {
    r->f32 = value;
    return WENT_ON;
}

INLINE outcome give_f64(registers *r, wj_f64 value) {
    r->f64 = value;
    return WENT_ON;
}

/* Stores the value that a step gave. A slot is always written whole, since a wider load could not be forwarded. */
INLINE outcome keep_i64(registers *r, outcome step) {
    if (step == WENT_ON) take_slot(r)->i64 = r->integer;
    return step;
}

INLINE outcome keep_i32(registers *r, outcome step) { return keep_i64(r, step); }

INLINE outcome keep_f32(registers *r, outcome step) {
    if (step == WENT_ON) take_slot(r)->i64 = wj_f32_bits(r->f32);
    return step;
}

INLINE outcome keep_f64(registers *r, outcome step) {
    if (step == WENT_ON) take_slot(r)->f64 = r->f64;
    return step;
}

#endif
