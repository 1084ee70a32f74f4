/* A function as x86-64 instructions on virtual registers, still in SSA form with block parameters. Lowering makes it;
 * the allocator gives each operand its register and adds moves; the emitter encodes it.
 *
 * Pseudo-instructions:
 *   ENTRY         defines the function's parameters
 *   CONSTANT      result = its constant source; may change the flags
 *   SET_BIT       result = 1 if the condition holds, else 0
 *   TRAP_IF, TRAP raise the wj_trap `immediate`
 *   CHECK_BOUNDS  traps unless `immediate` bytes at address `a` are in the memory whose inner size is its source
 *   CALL          function `immediate`
 *   CALL_FUNC     the wj_func in rax, which is of this instance; CALL_FOREIGN, of any instance
 *   CALL_STUB     the stub at offset `immediate` in the instance
 *   FLOAT_CMOV    like CMOV
 *   SATURATESS/SD a saturating conversion to a signed integer
 *   BRANCH        takes edge 0 if the condition holds, else edge 1
 *   CATCH         takes edge 1 if the call before it threw
 *   TAIL_CALL...  like the first three calls; stack arguments wait in the outgoing area
 *   SWITCH         on `a`, using its result as scratch; `immediate` is 0 if it cannot reach the default */
#ifndef X64_MACHINE_H
#define X64_MACHINE_H

#include "graph/graph.h"
#include "machine/instructions.h"

/* Below FIRST_VREG these are real registers, which the allocator leaves alone. */
typedef uint32_t vreg;
enum {
    INSTANCE = R14,
    MEMORY_BASE = R15,
    SCRATCH = XMM15,
    FRAME_AREA = REGISTER_COUNT, /* as a base: the part of the frame that machine.area_size counts */
    FIRST_VREG,
    NO_VREG = 0, /* rax is never named this way */
};

#define BIT(reg) (1U << (reg))
#define PRESERVED (BIT(RBX) | BIT(RBP) | BIT(R10) | BIT(R11) | BIT(R12) | BIT(R13))
#define INTEGER_REGISTERS (0xffffU & ~(BIT(RSP) | BIT(INSTANCE) | BIT(MEMORY_BASE)))
#define VECTOR_REGISTERS (0xffff0000U & ~BIT(SCRATCH))
#define LOST_IN_CALLS ((INTEGER_REGISTERS | VECTOR_REGISTERS) & ~PRESERVED)

/* An integer or a float is spilled as 8 bytes, so an i32 stays zero-extended wherever it is. */
typedef enum value_class { CLASS_INTEGER, CLASS_FLOAT, CLASS_VECTOR } value_class;

typedef struct vreg_info {
    uint8_t class;
    /* If set, it has no register and no definition. It may be an edge's argument or a fixed use. */
    const node *constant;
} vreg_info;

typedef enum location_kind {
    AT_REGISTER,
    AT_SLOT,     /* the spill slot of virtual register `number` */
    AT_OUTGOING, /* bytes above rsp */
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
    uint32_t next_use; /* as in instr */
} fixed_operand;

/* The operands of an instruction that dictates where they are. It has no others. */
typedef struct fixed_operands {
    WJ_ARRAY(fixed_operand) uses, results;
    uint32_t clobbers; /* registers, those of the results included */
    uint32_t popped;   /* bytes, by a callee */
} fixed_operands;

typedef enum role { RESULT, A, B, BASE, INDEX, ROLE_COUNT } role;

typedef enum source_kind {
    SOURCE_REGISTER, /* B, if there is one */
    SOURCE_MEMORY,   /* BASE + (INDEX << scale) + displacement */
    SOURCE_CONSTANT, /* the constant virtual register `displacement`, read from the pool */
} source_kind;

enum { IN_SLOT = 0xfe }; /* in place of a register: the operand is read from its spill slot */

typedef struct instr {
    uint16_t op;
    uint8_t size; /* as in an encoding */
    uint8_t source;
    uint8_t condition;
    uint8_t scale;
    uint8_t reg[ROLE_COUNT];
    vreg vreg[ROLE_COUNT];
    int32_t displacement, immediate;
    uint32_t moves_end; /* its moves come before it, and start where the previous instruction's end */
    fixed_operands *fixed;
    const node *origin; /* set if it can trap or call */
} instr;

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
    const graph *graph;
    uint32_t block_count;
    machine_block *blocks; /* in reverse postorder */
    WJ_ARRAY(instr) instrs;
    WJ_ARRAY(vreg_info) vregs;
    uint32_t incoming_size, outgoing_size, area_size; /* bytes */
    bool changes_instance;

    /* From the allocator. */
    WJ_ARRAY(move) moves;
    uint32_t *slot_offsets; /* by virtual register, within the spill area */
    uint32_t spill_size;
    uint32_t used_registers;
} machine;

/* The stages, in order. */
machine *lower(graph *g);
void allocate_registers(machine *m);
void check_allocation(const machine *m);
/* Returns false if the core did not take the code. */
bool emit(const machine *m);

/* weights.c: one of these comes before each stage that reads weights. */
void copy_weights(machine *m);
void guess_weights(machine *m, graph *g);

static inline bool is_virtual(vreg v) { return v >= FIRST_VREG; }

static inline location location_of(location_kind kind, uint32_t number) { return (location){kind, number}; }

static inline bool is_same_location(location a, location b) { return a.kind == b.kind && a.number == b.number; }

static inline bool is_call(const instr *in) { return in->op >= X_CALL && in->op <= X_CALL_STUB; }

/* Whether the result starts as a copy of `a`, and so may share a register with no other operand. */
static inline bool is_tied(const machine *m, const instr *in) {
    const opcode_info *info = &OPCODES[in->op];
    bool has_avx_form = m->compiler->cpu.avx && (info->kind == KIND_SCALAR || info->kind == KIND_PACKED);
    return (info->shape == SHAPE_TIED || info->shape == SHAPE_DIGIT_TIED) && !has_avx_form;
}

/* Takes the lowest register out of a set. */
static inline uint32_t take_register(uint32_t *set) {
    uint32_t reg = __builtin_ctz(*set);
    *set &= *set - 1;
    return reg;
}

#endif
