/* The dispatch loop: a handler for each step, each ending in jumps of its own to the next handler. It runs until a step
 * needs the core, and leaves that to driver.c. */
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

/* A label's address is known only inside its function, so with no `state` this one just describes its handlers. */
__attribute__((noinline)) static handler_table execute(activation *state) {
    static const int32_t offsets[STEP_COUNT] = {
#define STEP(name, body) (int32_t)((const char *)&&handle_##name - (const char *)&&handle_FINISH),
#include "steps.def"
#undef STEP
    };
    if (!state) return (handler_table){&&handle_FINISH, offsets};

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
    r->state->pc = r->pc;
    r->state->frame = r->frame;
    return (handler_table){0};
}

handler_table interp_handlers(void) { return execute(NULL); }

void interp_resume(activation *state) { execute(state); }
