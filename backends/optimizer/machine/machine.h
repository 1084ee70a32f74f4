/* A function as a machine's instructions on virtual registers, still in SSA form with block parameters. The machine's
 * backend makes it by lowering the graph; the allocator gives each operand its register and adds moves; the backend
 * encodes it. Nothing here or in the allocator knows an opcode: each instruction carries its own traits, and the rest
 * is in the target.
 *
 * Block 0 starts with an instruction that defines the function's parameters, and each block ends with one instruction
 * for its terminator. */
#ifndef OPTIMIZER_MACHINE_H
#define OPTIMIZER_MACHINE_H

#include "optimizer/graph/graph.h"
#include "optimizer/machine/target.h"

/* Below FIRST_VREG these are real registers, which the allocator leaves alone. */
typedef uint32_t vreg;
enum {
    FRAME_AREA = REGISTER_COUNT, /* as a base: the part of the frame that machine.area_size counts */
    INCOMING_AREA,               /* as a base: the stack arguments */
    FIRST_VREG,
    NO_VREG = 0, /* so register 0 cannot be named this way */
};

/* An integer or a float is spilled as 8 bytes, so an i32 stays zero-extended wherever it is. */
typedef enum value_class { CLASS_INTEGER, CLASS_FLOAT, CLASS_VECTOR } value_class;

typedef struct vreg_info {
    uint8_t class;
    /* If set, it has no register and no definition. It may be an edge's argument or a fixed use. */
    const node *constant;
} vreg_info;

typedef enum location_kind {
    AT_REGISTER,
    AT_SPILL,    /* the spill slot of virtual register `number` */
    AT_OUTGOING, /* bytes above the stack pointer */
    AT_INCOMING, /* bytes above the return address */
    AT_CONSTANT, /* the constant virtual register `number` */
} location_kind;

typedef struct location {
    uint32_t kind : 3;
    uint32_t number : 29;
} location;

typedef struct move {
    location to, from;
    uint8_t class;
    bool is_swap; /* of two integer registers */
} move;

typedef struct fixed_operand {
    vreg vreg;
    location at;
    uint32_t next_use; /* for the allocator */
} fixed_operand;

/* The operands of an instruction that dictates where they are. It has no others. */
typedef struct fixed_operands {
    WJ_ARRAY(fixed_operand) uses, results;
    uint32_t clobbers;    /* registers, those of the results included */
    uint32_t popped;      /* bytes, by a callee */
    bool takes_any_place; /* an exit: the allocator moves no operand, and says where each is */
} fixed_operands;

/* An instruction gives a RESULT from A and B, and may address memory by BASE and INDEX. */
typedef enum role { RESULT, A, B, BASE, INDEX, ROLE_COUNT } role;

enum { SPILLED = 0xfe }; /* in place of a register: the operand is read from its spill slot */

/* What the allocator must know of an instruction. */
typedef enum trait {
    IS_CALL = 1 << 0,      /* it needs the frame, and comes back with only the callee-saved registers */
    IS_TIED = 1 << 1,      /* the result starts as a copy of A, and so may share a register with no other operand */
    WRITES_EARLY = 1 << 2, /* the result shares a register with no operand at all */
    MAY_SWAP = 1 << 3,     /* A and B may trade places, after which target.note_swap is called */
    READS_SPILLED_SCALAR = 1 << 4, /* B may stay in its spill slot if it is an integer or a float */
    READS_SPILLED_VECTOR = 1 << 5, /* likewise, if it is a vector */
    ORIGIN_IS_HINT = 1 << 6, /* it neither traps nor calls: its origin only tells which inlined call it is part of */
} trait;

struct instr {
    uint8_t traits;
    uint8_t reg[ROLE_COUNT]; /* from the allocator. A tied A may be SPILLED too */

    /* These are the backend's own. */
    uint16_t op;
    uint8_t size, source, condition, scale;
    int32_t displacement, immediate;

    vreg vreg[ROLE_COUNT];
    uint32_t moves_end; /* its moves come before it, and start where the previous instruction's end */
    fixed_operands *fixed;
    const node *origin; /* set at least if it can trap or call */
};

typedef struct machine_block machine_block;

typedef struct machine_edge {
    machine_block *from, *to;
    vreg *args;
    float weight;
    uint32_t first_move, moves_end;
} machine_edge;

struct machine_block {
    uint32_t order;      /* its position in machine.blocks */
    uint32_t first, end; /* in machine.instrs */
    uint32_t first_move;
    float weight;
    uint32_t param_count, out_count, in_count;
    vreg *params;
    machine_edge *out;
    machine_edge **in; /* in the order of their sources */
    const block *source;
};

typedef struct machine {
    compiler *compiler;
    wj_arena *arena;
    const target_info *target;
    const graph *graph;
    uint32_t block_count;
    machine_block *blocks; /* in reverse postorder */
    WJ_ARRAY(instr) instrs;
    WJ_ARRAY(vreg_info) vregs;
    uint32_t incoming_size, outgoing_size, area_size; /* bytes */
    bool changes_instance;

    /* From the allocator. */
    WJ_ARRAY(move) moves;
    uint32_t *spill_offsets; /* by virtual register, within the spill area */
    uint32_t spill_size;
    uint32_t used_registers;
} machine;

/* weights.c: comes before each stage that reads weights. `use` is that stage's. */
void weigh_machine(machine *m, graph *g, profile_use use);

/* regalloc/allocate.c */
void allocate_registers(machine *m);

/* regalloc/check.c: declines the function if its allocation is wrong. */
void check_allocation(const machine *m);

static inline bool is_virtual(vreg v) { return v >= FIRST_VREG; }

static inline location location_of(location_kind kind, uint32_t number) { return (location){kind, number}; }

static inline bool is_same_location(location a, location b) { return a.kind == b.kind && a.number == b.number; }

static inline bool is_call(const instr *in) { return in->traits & IS_CALL; }

static inline bool is_tied(const instr *in) { return in->traits & IS_TIED; }

#endif
