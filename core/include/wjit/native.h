/* The native calling convention, and how a backend describes its machine code to the core.
 *
 * Registers
 *   r14   the callee's wj_instance. Preserved.
 *   r15   instance->memory->base, valid at every call and again at every return, even if the memory has moved.
 *   rax   at a call through wj_function.entry, that wj_function. A direct call (WJ_RELOC_CALL) need not set it.
 *   rdi, rsi, rdx, rcx, r8, r9   integer and reference arguments; xmm0 to xmm7 take floats and vectors.
 *   rax, rdx                     integer and reference results; xmm0 and xmm1 take floats and vectors.
 *   rbx, rbp, r10, r11, r12, r13 preserved. Every other register is lost in a call.
 * An i32 in a register is zero-extended. The upper halves of the ymm registers stay clean.
 *
 * Stack. rsp is a multiple of 16 at a call. Arguments that got no register lie from the caller's rsp upward, in order,
 * 8 bytes each and 16 for a v128, padded to a multiple of 16; the callee pops them. Just above them the caller leaves
 * room, laid out the same way, for results that got no register. There is no red zone.
 *
 * Overflow needs no check: the stack ends in a guard of WJ_STACK_GUARD bytes. A frame of half that or more must be
 * touched from the top, at least every half guard, before it is used.
 *
 * A signal handler that lacks SA_ONSTACK runs on this stack, and the process dies if it finds no room. So each of those
 * touches should be a read of [rsp - WJ_STACK_HEADROOM], and any frame that makes calls, or is larger than
 * WJ_SMALL_FRAME, should end with one. The guard is deeper by that much, so code that does this and code that does not
 * may call each other.
 *
 * Calling another instance, through a wj_func: load r14 and r15 for it, and load them again afterwards.
 *
 * Tail calls. Leave the registers and the stack as if the caller had called the callee: its arguments end where this
 * function's did, with the return address below them. Then jump: to the callee's entry or by a WJ_RELOC_CALL if it is
 * of this instance, or else to tail_stub with its wj_func in rax, and r14 and r15 unchanged.
 *
 * Exceptions. A function pushes the preserved registers that it uses, and r14 if it ever changes it, in the order of
 * their numbers, just below its return address; and has them there at every call. When a call that has a wj_landing
 * throws, the core resumes at the landing pad, with rsp and the preserved registers, r14 and r15 as a return would have
 * left them.
 *
 * Traps. Run ud2 at a site that names the cause. Where that is WJ_TRAP_NULL_STRUCT or WJ_TRAP_NULL_ARRAY, an access
 * within WJ_NULL_GUARD bytes of null will do too. The core unwinds; machine code never sees a failed call return.
 *
 * Exits. Under WJ_REQUEST_MAY_LEAVE, code may leave out blocks of the IR, and call leave_stub where one would start,
 * with the whole frame or with none. A wj_exit tells the core where the live values are, and the core has a lower tier
 * finish the call. The code may also count down one 32-bit counter (WJ_RELOC_COUNTER), and leave once that is negative.
 * Quick code counts the instructions that it runs, roughly; other code counts paths that its profile did not expect.
 *
 * Loop entries. Code that lists `loops` is also called at `resume_offset`, with arbitrary arguments but for rdi. That
 * points to the homes of a frame, which are followed by a slot with the header at which it is to go on.
 *
 * Stubs, called through the instance by this convention:
 *   perform_stub   a WJ_BY_CORE operation: its operands in rdi, rsi and rdx, `index` in ecx, `imm` in r8 and the
 *                  operation in r9d. Any result comes in rax. Operands in a list (wj_op_has_list) lie in slots
 *                  from the caller's rsp upward instead, with room for one at least, and are not popped.
 *   link_stub      makes an indirect call, with no stack arguments, whose wj_link lacks the key that it wants.
 *                  The link's address is in xmm15, and that key in xmm14. It traps as the call should, and links.
 *   copy_stub, fill_stub   memory.copy and memory.fill within a 32-bit memory 0, with only rdi, rsi and rdx; quicker.
 *
 * Two more serve objects.h. They take their operand in xmm15, lose only that and the flags, and need no frame or
 * alignment:
 *   refill_stub    fills the empty run for objects of that many bytes, or traps. It may collect.
 *   barrier_stub   wj_host.remember, for that object.
 */
#ifndef WJIT_NATIVE_H
#define WJIT_NATIVE_H

#include "types.h"

enum {
    WJ_INTEGER_ARGUMENTS = 6,
    WJ_VECTOR_ARGUMENTS = 8,
    WJ_INTEGER_RESULTS = 2,
    WJ_VECTOR_RESULTS = 2,
    WJ_STACK_GUARD = 65536,
    WJ_CODE_ALIGNMENT = 64, /* of the first byte of published code */
    WJ_SMALL_FRAME = 2048,
    WJ_NULL_GUARD = 4096,
    /* Half a page off, since a load waits for any recent store whose address has the same low 12 bits. */
    WJ_STACK_HEADROOM = 128 * 1024 + 2048,
};

/* Places arguments, or results, one after another. */
typedef struct wj_placer {
    uint32_t integer_limit, vector_limit;
    uint32_t integers, vectors, stack_bytes; /* used so far */
} wj_placer;

typedef struct wj_place {
    bool on_stack;
    bool is_vector;
    uint32_t position; /* a byte offset in the stack area, or the ordinal of the register in its list above */
} wj_place;

static inline wj_placer wj_place_arguments(void) {
    return __extension__(wj_placer){WJ_INTEGER_ARGUMENTS, WJ_VECTOR_ARGUMENTS, 0, 0, 0};
}

static inline wj_placer wj_place_results(void) {
    return __extension__(wj_placer){WJ_INTEGER_RESULTS, WJ_VECTOR_RESULTS, 0, 0, 0};
}

static inline wj_place wj_place_next(wj_placer *placer, wj_type type) {
    bool is_vector = type == WJ_F32 || type == WJ_F64 || type == WJ_V128;
    if (is_vector && placer->vectors < placer->vector_limit)
        return __extension__(wj_place){false, true, placer->vectors++};
    if (!is_vector && placer->integers < placer->integer_limit)
        return __extension__(wj_place){false, false, placer->integers++};
    wj_place place = {true, is_vector, placer->stack_bytes};
    placer->stack_bytes += 8 * wj_type_slots(type);
    return place;
}

/* The size of the stack area that these types take, padding included. */
static inline uint32_t wj_stack_area(wj_placer placer, const wj_type *types, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) wj_place_next(&placer, types[i]);
    return (placer.stack_bytes + 15) & ~15U;
}

typedef enum wj_reloc_kind {
    /* The rel32 of a call or jump to function `index`, which is no import. The four bytes must not cross a multiple of
     * 8, since the core patches them whenever that function gets new code. */
    WJ_RELOC_CALL = 0,
    WJ_RELOC_TYPE_ID = 1, /* four bytes: the id of the module's type `index` */
    WJ_RELOC_COUNTER = 2, /* the rel32 of the code's counter, in an instruction that has `index` more bytes after it */
    WJ_RELOC_LINKS = 3,   /* the rel32, which ends its instruction, of the links of table `index` */
    WJ_RELOC_LINK_BASE = 4, /* likewise, of the 8 bytes that hold the address from which links count */
    WJ_RELOC_LINK_KEY = 5,  /* four bytes: the key of the module's type `index` */
} wj_reloc_kind;

/* An element of a table whose wj_table_info has `has_links`, as a call needs it. Frozen. */
typedef struct wj_link {
    uint32_t key;    /* of the function's type; 0 until the link is made */
    uint32_t offset; /* of code that takes a direct call; the core keeps it up to date */
} wj_link;

/* Frozen. */
typedef struct wj_reloc {
    uint32_t code_offset;
    uint32_t kind; /* a wj_reloc_kind */
    uint32_t index;
} wj_reloc;

/* Where the code from `code_offset` up to the next site came from. Each call, ud2 and memory access needs one. Frozen.
 */
typedef struct wj_site {
    uint32_t code_offset;
    uint32_t offset;  /* in the module */
    uint32_t inlined; /* in wj_machine_code.inlined, or WJ_NONE in the function's own code */
    uint32_t trap;    /* the wj_trap that a ud2 here raises, or what wj_site_outside gives */
} wj_site;

/* WJ_TRAP_MEMORY_BOUNDS, with the means to tell the user where. At the ud2 the access starts `distance` bytes past the
 * value of one register, and another has the wj_memory. Both are by the machine's numbering. */
static inline uint32_t wj_site_outside(uint32_t address_register, int16_t distance, uint32_t memory_register) {
    return WJ_TRAP_MEMORY_BOUNDS | address_register << 8 | memory_register << 12 | (uint32_t)(uint16_t)distance << 16;
}

/* A call that was inlined. Frozen. */
typedef struct wj_inlined {
    uint32_t function; /* the callee */
    uint32_t offset;   /* of the call, in the module; WJ_NONE for a tail call, whose callers are all gone */
    uint32_t parent;   /* the earlier record in whose code the call stood, or WJ_NONE */
} wj_inlined;

/* Instructions from `code_offset` up to the next step start with the return address at rsp + size. Before the first
 * step the size is 0. An interrupt can come at any instruction, so every change of rsp needs a step; where the
 * return address is on the move the size is WJ_NONE, and the interrupt waits. At the address that a call returns to,
 * the size is as the callee's return leaves it, with its stack arguments popped. Frozen. */
typedef struct wj_frame_step {
    uint32_t code_offset;
    uint32_t size;
} wj_frame_step;

/* Frozen. */
typedef struct wj_landing {
    uint32_t return_offset; /* of the address that a call returns to */
    uint32_t pad_offset;
} wj_landing;

typedef enum wj_exit_source {
    WJ_FROM_REGISTER = 0,      /* the low 8 bytes of register `where`, by the machine's numbering; xmm0 is 16 */
    WJ_FROM_UPPER_HALF = 1,    /* the next 8 of a vector register */
    WJ_FROM_STACK = 2,         /* 8 bytes at rsp + where, before the call */
    WJ_FROM_CONSTANT = 3,      /* `where`, zero-extended */
    WJ_FROM_HIGH_CONSTANT = 4, /* `where`, as the high 4 bytes; the low ones stay */
} wj_exit_source;

/* What one home gets. Frozen. */
typedef struct wj_exit_value {
    uint16_t home;
    uint16_t source; /* a wj_exit_source */
    uint32_t where;
} wj_exit_value;

enum {
    WJ_EXIT_RETURNS = 1, /* only an inlined call leaves: the stub returns its results, as if it had been called */
    WJ_EXIT_COUNTED = 2, /* the counter has run out */
};

/* Frozen. */
typedef struct wj_exit {
    uint32_t return_offset; /* just past the call of leave_stub */
    uint32_t function, block;
    uint32_t site; /* of an edge to the block, which the core marks in the profile; or WJ_NONE */
    uint32_t first_value;
    uint16_t value_count, flags;
} wj_exit;

/* Position-independent code whose entry is its first byte, with any constants after it. Sites, steps, landings and
 * exits are sorted. */
typedef struct wj_machine_code {
    uint32_t size; /* of this struct */
    uint32_t byte_count, reloc_count, site_count, inlined_count, step_count;
    const uint8_t *bytes;
    const wj_reloc *relocs;
    const wj_site *sites;
    const wj_inlined *inlined;
    const wj_frame_step *steps;
    const wj_landing *landings;
    uint32_t landing_count;
    uint32_t saved_registers; /* a bit for each that it pushes, by the machine's numbering */
    const wj_exit *exits;
    const wj_exit_value *exit_values;
    const uint32_t *loops; /* those of wj_request.loops that have entries */
    uint32_t exit_count, exit_value_count, loop_count;
    uint32_t resume_offset;
    uint32_t alignment; /* a power of two below WJ_CODE_ALIGNMENT that will do, at least 16; or 0 */
    bool only_loops;    /* it takes no calls */
    size_t data_bytes;  /* of tables and constants, at the end of `bytes`; only for wj_backend.dump */
} wj_machine_code;

#endif
