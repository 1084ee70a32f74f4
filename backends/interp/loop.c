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

/* A label's address is known only inside its function, so with no `state` this one just describes its handlers. */
__attribute__((noinline)) static handler_table execute(activation *state) {
    static const intptr_t offsets[STEP_COUNT] = {
#define STEP(name, body) (const char *)&&handle_##name - (const char *)&&handle_FINISH,
#include "steps.def"
#undef STEP
    };
    if (!state) return (handler_table){(uintptr_t) && handle_FINISH, offsets};

    registers machine = {.pc = state->pc, .frame = state->frame, .state = state};
    registers *const r = &machine;
    outcome result = WENT_ON;
    restore_registers(r);
    goto *take_pointer(r);

#define STEP(name, body)                                                                                               \
    handle_##name : result = step_##name(r);                                                                           \
    if (result == STOPPED) goto stopped;                                                                               \
    if (result == JUMPED) goto *take_pointer(r);                                                                       \
    goto *take_pointer(r);
#include "steps.def"
#undef STEP

stopped:
    suspend(r);
    return (handler_table){0};
}

handler_table interp_handlers(void) { return execute(NULL); }

void interp_resume(activation *state) { execute(state); }

#else

/* clang takes many minutes over so many computed gotos, but it can promise a tail call. So each handler is a function,
 * and the registers are its arguments. */

#define REGISTERS                                                                                                      \
    const word *pc, wj_slot *frame, void *memory, uint64_t size, uint64_t integer, activation *state, wj_f32 f32,      \
        wj_f64 f64
#define ARGUMENTS r.pc, r.frame, r.memory, r.memory_size, r.integer, r.state, r.f32, r.f64

typedef void (*handler)(REGISTERS);

#define STEP(name, body)                                                                                               \
    static void handle_##name(REGISTERS) {                                                                             \
        registers r = {pc, frame, memory, size, integer, f32, f64, state->instance, state->thread, state};             \
        if (step_##name(&r) == STOPPED) {                                                                              \
            suspend(&r);                                                                                               \
            return;                                                                                                    \
        }                                                                                                              \
        handler next = (handler)take_pointer(&r);                                                                      \
        __attribute__((musttail)) return next(ARGUMENTS);                                                              \
    }
#include "steps.def"
#undef STEP

handler_table interp_handlers(void) {
    static const intptr_t addresses[STEP_COUNT] = {
#define STEP(name, body) (intptr_t) handle_##name,
#include "steps.def"
#undef STEP
    };
    return (handler_table){0, addresses};
}

void interp_resume(activation *state) {
    registers r = {.pc = state->pc, .frame = state->frame, .state = state};
    restore_registers(&r);
    handler first = (handler)take_pointer(&r);
    first(ARGUMENTS);
}

#endif
