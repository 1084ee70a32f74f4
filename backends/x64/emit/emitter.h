/* The state of turning an allocated function into bytes. The frame, with addresses rising upward:
 *
 *     stack arguments            machine.incoming_size
 *     return address             at rsp + frame_size
 *     callee-saved registers     emitter.saved
 *     link, for a profiler       FRAME_LINK_SIZE, if there is a frame pointer, which points at it
 *     padding                    with the link and the three below, emitter.local_size
 *     frame slots                machine.area_size
 *     spill slots                machine.spill_size
 *     outgoing area              machine.outgoing_size, at rsp */
#ifndef X64_EMITTER_H
#define X64_EMITTER_H

#include "optimizer/machine/layout.h"
#include "x64/assembler/assembler.h"
#include "x64/machine.h"

enum { FRAME_LINK_SIZE = 16 }; /* the caller's rbp, and a copy of the return address */

/* A slow path: code that follows the function, to which an instruction jumps in a rare case. */
typedef struct detour {
    const instr *instr;
    label start, resume;
    uint32_t frame_size;
} detour;

typedef struct pooled {
    const node *constant;
    label label;
} pooled;

typedef struct emitter {
    const machine *machine;
    assembler as;
    layout layout;
    bool makes_calls;
    uint32_t saved;      /* registers */
    uint32_t local_size; /* bytes of frame below the saved registers */
    uint32_t frame_size; /* now: bytes between rsp and the return address */
    label landing;       /* for the next call, or WJ_NONE */
    const node *origin;  /* the last that was recorded */
    label *pool_labels;  /* by node id */
    label *table_labels; /* by block */
    WJ_ARRAY(pooled) pool;
    WJ_ARRAY(detour) detours;
    WJ_ARRAY(wj_exit_value) exit_values;
    label *end_labels;       /* by piece, for those that end a loop */
    const instr *flags_from; /* the instruction just emitted, if its result set the zero flag */
} emitter;

/* emit_instr.c */

/* Any instruction but a terminator. */
void emit_instr(emitter *e, const instr *in);
/* Jumps out of line if the condition holds. Returns the label to come back to, for the caller to bind. */
label start_detour(emitter *e, const instr *in, condition cc);
void emit_detour(emitter *e, const detour *d);
void emit_trap(emitter *e, const instr *in);

/* emit_object.c: ALLOCATE, BARRIER and HEADER. `source` is the instruction's. */
void emit_object_instr(emitter *e, const instr *in, operand source);
void emit_object_detour(emitter *e, const detour *d, operand source);
/* The trap that a fault near null means in the code of a node, or WJ_TRAP_NONE. */
wj_trap null_trap_of(const node *origin);

/* emit_call.c */

void emit_call(emitter *e, const instr *in);
/* Puts back what a call has changed. It also opens the call's landing pad. */
void emit_after_call(emitter *e, const instr *in);
void emit_link_detour(emitter *e, const detour *d);
void emit_tail_call(emitter *e, const instr *in);
void emit_return(emitter *e);

/* emit_transfer.c */

/* Calls the core, and records where the exit's values are. */
void emit_exit(emitter *e, const instr *in);
/* The start of a function with loop entries, and the place at which the core enters those. */
label emit_call_entry(emitter *e);
label emit_loop_entry(emitter *e, label body);

/* emit_move.c */

void emit_moves(emitter *e, uint32_t first, uint32_t end);
void emit_move(emitter *e, const move *m);
operand operand_at(emitter *e, location at);
void set_frame_size(emitter *e, uint32_t size);
/* Emits the prologue or the epilogue, unless the frame is already as wanted. */
void set_frame(emitter *e, bool wanted);
void grow_stack(emitter *e, int32_t bytes);

static inline uint32_t whole_frame_size(const emitter *e) { return e->local_size + 8 * __builtin_popcount(e->saved); }

static inline int32_t area_offset(const machine *m) { return (int32_t)(m->outgoing_size + m->spill_size); }

#endif
