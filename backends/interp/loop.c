/* The dispatch loop: a handler for each step, each ending in jumps of its own to the next handler. It runs until a step
 * needs the core, and leaves that to driver.c. */

/* gcc compiles this at -O1, since at -O2 it merges the ends of handlers, puts their common paths out of line, and takes
 * twice as long; and at -g1, since tracking variables takes longer still. The first option here gives each handler its
 * own dispatch jump. */
#if defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC optimize("expensive-optimizations", "peephole2", "no-tree-sink", "no-tree-fre", "no-strict-aliasing")
#endif

#include "control_steps.h"

#define FUSE(first, second) INLINE outcome fused_##first##_##second(registers *r);
#include "fusions.def"
#undef FUSE

#define STEP(name, body)                                                                                               \
    INLINE outcome step_##name(registers *r) { return body; }
#include "steps.def"
#undef STEP

#define FUSE(first, second)                                                                                            \
    INLINE outcome fused_##first##_##second(registers *r) {                                                            \
        outcome result = step_##first(r);                                                                              \
        return result == WENT_ON ? step_##second(r) : result;                                                          \
    }
#include "fusions.def"
#undef FUSE

INLINE void suspend(const registers *r) {
    r->state->pc = r->pc;
    r->state->frame = r->frame;
}

#ifndef __clang__

void interp_run(activation *state) {
    static const void *const HANDLERS[STEP_COUNT] = {
#define STEP(name, body) &&handle_##name,
#include "steps.def"
#undef STEP
    };
    const void *const *handlers = HANDLERS;
    __asm__("" : "+r"(handlers)); /* keeps it in a register */

    registers machine = {.pc = state->pc, .frame = state->frame, .state = state};
    registers *const r = &machine;
    outcome result = WENT_ON;
    restore_registers(r);
    goto *handlers[take_word(r)];

#define STEP(name, body)                                                                                               \
    handle_##name : result = step_##name(r);                                                                           \
    if (result == STOPPED) goto stopped;                                                                               \
    if (result == JUMPED) goto *handlers[take_word(r)];                                                                \
    goto *handlers[take_word(r)];
#include "steps.def"
#undef STEP

stopped:
    suspend(r);
}

#else

/* clang takes many minutes over so many computed gotos, but it can promise a tail call. So each handler is a function,
 * and the registers are its arguments. */

#define REGISTERS                                                                                                      \
    const word *pc, wj_slot *frame, void *memory, uint64_t size, uint64_t integer, activation *state, wj_f32 f32,      \
        wj_f64 f64
#define ARGUMENTS r.pc, r.frame, r.memory, r.memory_size, r.integer, r.state, r.f32, r.f64

typedef void (*handler)(REGISTERS);

static const handler HANDLERS[STEP_COUNT];

#define STEP(name, body)                                                                                               \
    static void handle_##name(REGISTERS) {                                                                             \
        registers r = {pc, frame, memory, size, integer, f32, f64, state->instance, state->thread, state};             \
        if (step_##name(&r) == STOPPED) {                                                                              \
            suspend(&r);                                                                                               \
            return;                                                                                                    \
        }                                                                                                              \
        handler next = HANDLERS[take_word(&r)];                                                                        \
        __attribute__((musttail)) return next(ARGUMENTS);                                                              \
    }
#include "steps.def"
#undef STEP

static const handler HANDLERS[STEP_COUNT] = {
#define STEP(name, body) handle_##name,
#include "steps.def"
#undef STEP
};

void interp_run(activation *state) {
    registers r = {.pc = state->pc, .frame = state->frame, .state = state};
    restore_registers(&r);
    handler first = HANDLERS[take_word(&r)];
    first(ARGUMENTS);
}

#endif
