/* Threaded code, and the state of an interpreter that runs it.
 *
 * Code is a stream of 32-bit words. An instruction is the number of its handler, then the operands of the one or more
 * steps (steps.def) that the handler performs. PROBES is 1 in interp-probes.so and 0 in interp.so. The words are the
 * same for both, and hold no counter's address, so the one can run what the other translated. */
#ifndef INTERP_ROUTINE_H
#define INTERP_ROUTINE_H

#include <wjit/helpers.h>

typedef uint32_t word;

typedef enum step_id {
#define STEP(name, body) STEP_##name,
#include "steps.def"
#undef STEP
    STEP_COUNT
} step_id;

/* Where an operand is. */
typedef enum form { SLOT, ACCUMULATOR, IMMEDIATE } form;

/* The code from `position` up to the next origin came from `offset` in the module. */
typedef struct origin {
    uint32_t position, offset;
} origin;

/* Where a function goes on if the call that ends at `position` throws. */
typedef struct landing {
    uint32_t position, pad;
    uint32_t site;
} landing;

/* A translated function. */
typedef struct routine {
    const origin *origins;
    const landing *landings;      /* in order */
    const uint32_t *block_starts; /* positions */
    uint32_t origin_count, landing_count;
    uint32_t home_count;
    word words[];
} routine;

/* A routine with the counters of one compilation: what wj_code.data points to. A routine lies after its first binding,
 * in the same allocation. */
typedef struct binding {
    uint32_t format;     /* ROUTINE_FORMAT, of the sources that made it */
    uint32_t frame_size; /* in slots: the homes, scratch slots, and the header and arguments of any callee */
    const routine *routine;
    int32_t *call_counter, *loop_counter; /* each NULL unless those are counted */
    wj_profile *profile;                  /* NULL without probes */
    const wj_code *code;
    const wj_host *host;
    uint32_t flags; /* of the request */
} binding;

/* Lies just below each frame, on the thread's slot stack. */
typedef struct frame_header {
    const word *return_pc; /* follows the last two operands of a call: see CALL_FRAME and CALL_RESULT */
    wj_slot *caller;
    const binding *binding;
} frame_header;

enum { HEADER_SLOTS = sizeof(frame_header) / sizeof(wj_slot) };

/* From the end of a call: where the callee's frame starts in the caller's, and the slot that takes its result. A tail
 * call gathers its arguments in the same place, and in place of a result has the number of slots that they fill. */
enum { CALL_FRAME = -2, CALL_RESULT = -1, TAIL_CALL_SLOTS = CALL_RESULT };

enum { PERFORM_WORDS = 5 }; /* that the driver reads, before those two */

/* Why the loop stopped. It never calls the core itself, so its C frame is gone by the time that anything else runs. */
typedef enum stop_reason {
    STOP_FINISHED,
    STOP_TRAPPED,
    STOP_OUTSIDE,           /* an access is out of bounds; `integer` is its address */
    STOP_FOREIGN_CALL,      /* pc is at the end of the call */
    STOP_FOREIGN_TAIL_CALL, /* likewise */
    STOP_PERFORM,           /* pc is at the operands of PERFORM */
    STOP_CALLS_RAN_OUT,     /* pc is at the start of the callee, whose frame is set up */
    STOP_LOOPS_RAN_OUT,     /* pc is at a jump's distance, which follows the loop's header block */
} stop_reason;

/* One entry from the core, with all the guest calls that stay inside the interpreter. */
typedef struct activation {
    wj_frame record;
    wj_thread *thread;
    wj_instance *instance;
    wj_slot *first_frame, *frame;
    const word *pc;        /* the word before it belongs to the current step */
    uint64_t integer;      /* the accumulator to resume with */
    const wj_func *callee; /* for a foreign call */
    stop_reason reason;
    wj_trap trap; /* for STOP_TRAPPED */
    word memory;  /* for STOP_OUTSIDE */
} activation;

static inline frame_header *header_of(wj_slot *frame) { return (frame_header *)frame - 1; }

/* Where a jump goes whose distance, in bytes from itself, is the word at `pc`. */
static inline const word *jump_target(const word *pc) { return (const word *)((const char *)pc + (int32_t)*pc); }

/* There are so few, as a rule, that memcpy would cost more. `to` may overlap `from` from below. */
__attribute__((always_inline)) static inline void copy_slots(wj_slot *to, const wj_slot *from, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) ((volatile wj_slot *)to)[i].i64 = from[i].i64;
}

/* loop.c */
void interp_run(activation *state);

/* driver.c: the generic entry of every routine, and wj_backend.resume. */
__attribute__((visibility("hidden"))) wj_status interp_enter(wj_thread *thread, wj_instance *instance,
                                                             const wj_code *code, wj_slot *slots);
wj_status interp_take_over(wj_thread *thread, wj_instance *instance, const wj_code *code, uint32_t block,
                           wj_slot *homes);

#endif
