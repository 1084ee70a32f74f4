/* Instruction selection. Nodes are visited last to first, and a pure node is lowered only if a later instruction asked
 * for its value; so a pattern that takes in its operands' work simply does not ask for them. */
#ifndef X64_LOWER_H
#define X64_LOWER_H

#include "optimizer/graph/loops.h"
#include "x64/machine.h"

/* A memory's record or base, which is loaded ahead of its uses. */
typedef struct held {
    vreg vreg;
    uint32_t memory;
    bool is_base;
} held;

typedef WJ_ARRAY(held) held_list;

typedef struct lowerer {
    machine *machine;
    graph *graph;
    const wj_module_info *module;
    cpu_features cpu;
    bool wants_all_sites;
    const node *current;
    uint32_t position;         /* of that in its block's body, unless it is the block's end */
    vreg *vregs;               /* by node: set once its value is asked for */
    uint32_t *epoch;           /* by node: the writes and traps before it in its block */
    bool *is_fused;            /* by node: a load that another instruction performs */
    bool *needs_check;         /* by node: an access whose bounds are checked */
    const node **last_checked; /* by address, while checks are planned */
    vreg first_memory;         /* its wj_memory, which the entry loads if a check asked for it */
    loop_tree loops;           /* found only if there are several memories */
    held_list *held_from_end;  /* by block, likewise */
    held_list held_from_start; /* of the block in hand */
    WJ_ARRAY(instr) pending;   /* the current node's instructions, in order */
    WJ_ARRAY(vreg) aliases;    /* by virtual register: the one that it turned out to be, or NO_VREG */
} lowerer;

/* An instruction's source operand. */
typedef struct source {
    source_kind kind;
    vreg reg; /* or the base */
    vreg index;
    uint8_t scale;
    int32_t displacement;
    const node *origin; /* the access that traps if this is out of bounds */
} source;

static inline source from_register(vreg v) { return (source){.kind = SOURCE_REGISTER, .reg = v}; }

static inline source from_memory(vreg base, size_t displacement) {
    return (source){.kind = SOURCE_MEMORY, .reg = base, .displacement = (int32_t)displacement};
}

static inline source from_indexed(vreg base, vreg index, uint32_t scale, int32_t displacement) {
    return (source){SOURCE_MEMORY, base, index, scale, displacement, NULL};
}

static inline source from_external(wj_reloc_kind kind, uint32_t index) {
    return (source){.kind = SOURCE_EXTERNAL, .scale = kind, .displacement = (int32_t)index};
}

static inline value_class class_of(wj_type type) {
    return type == WJ_V128 ? CLASS_VECTOR : type == WJ_F32 || type == WJ_F64 ? CLASS_FLOAT : CLASS_INTEGER;
}

static inline uint32_t size_of(wj_type type) { return bit_width(type) / 8; }

static inline bool is_reference_test(const node *n) { return family_of(n) == WJ_FAMILY_REFERENCE_TEST; }

static inline bool is_immediate(const node *n) { return is_constant(n) && fits_int32(signed_value(n)); }

/* Whether folding a node into the current one makes it needless, without moving it into a hotter block. */
static inline bool can_absorb(const lowerer *l, const node *n) { return n->uses == 1 && n->block == l->current->block; }

/* build.c: asking for values, and adding instructions. */

vreg new_vreg(lowerer *l, value_class class);
/* A node's value, for an edge or a fixed operand: a constant stays a constant. */
vreg value_of(lowerer *l, const node *n);
/* A node's value in a register. A constant is loaded here and now, which may change the flags. */
vreg use(lowerer *l, const node *n);
/* Likewise, for an instruction that reads only 32 bits of an i32, whose upper half may then hold anything. */
vreg use_low(lowerer *l, const node *n);
/* A node's value as a source: in a register as from use_low, in the constant pool, or as the load that it is. */
source use_source(lowerer *l, const node *n);
vreg integer_constant(lowerer *l, uint64_t bits);
source from_pool(lowerer *l, const node *constant);
/* A vector constant with every lane of `lane_bytes` set to `bits`. */
source from_splat(lowerer *l, uint32_t lane_bytes, uint64_t bits);

/* Adds an instruction with no result. The pointer is good until the next one is added. */
instr *put(lowerer *l, opcode op, uint32_t size, vreg a, source b);
void put_immediate(lowerer *l, opcode op, uint32_t size, source b, int32_t immediate);
/* Adds one with a result. */
vreg compute(lowerer *l, value_class class, opcode op, uint32_t size, vreg a, source b, int32_t immediate);
vreg integer_op(lowerer *l, opcode op, uint32_t size, vreg a, vreg b);
vreg integer_immediate(lowerer *l, opcode op, uint32_t size, vreg a, int32_t immediate);
vreg integer_load(lowerer *l, opcode op, uint32_t size, source b);
/* `b` if the condition holds, else `a`. */
vreg conditional_move(lowerer *l, value_class class, uint32_t size, condition cc, vreg a, source b);
vreg set_bit(lowerer *l, condition cc);
instr *trap_if(lowerer *l, condition cc, wj_trap cause);
/* Adds an instruction with fixed operands, which are added after it. */
fixed_operands *put_fixed(lowerer *l, opcode op, uint32_t size, int32_t immediate, uint32_t clobbers);
void fixed_use(lowerer *l, fixed_operands *fixed, vreg v, location at);
vreg fixed_result(lowerer *l, fixed_operands *fixed, vreg v, location at);

static inline location at_register(uint32_t reg) { return location_of(AT_REGISTER, reg); }

/* lower.c: for an operation that its family's code does not know. */
__attribute__((noreturn)) void decline_operation(const lowerer *l, uint32_t op);

/* Each of these lowers one or more families of operations, and returns the value, if there is one. */

vreg lower_integer(lowerer *l, const node *n); /* integer.c */
vreg lower_shift(lowerer *l, const node *n);
vreg lower_division(lowerer *l, const node *n);   /* division.c */
vreg lower_comparison(lowerer *l, const node *n); /* compare.c */
vreg lower_select(lowerer *l, const node *n);
vreg lower_float(lowerer *l, const node *n);      /* float.c */
vreg lower_conversion(lowerer *l, const node *n); /* convert.c */
vreg lower_load(lowerer *l, const node *n);       /* memory.c */
vreg lower_store(lowerer *l, const node *n);
vreg lower_state(lowerer *l, const node *n);  /* state.c */
vreg lower_vector(lowerer *l, const node *n); /* vector.c */
vreg lower_lanes(lowerer *l, const node *n);  /* lanes.c */
vreg lower_vector_load(lowerer *l, const node *n);
vreg lower_vector_store(lowerer *l, const node *n);
vreg lower_runtime(lowerer *l, const node *n); /* calls.c */
/* `place` is where the call stands in its block, with any results after it. */
void lower_call(lowerer *l, node *const *place);
void lower_tail_call(lowerer *l, const node *n);
fixed_operands *lower_exit(lowerer *l, const node *n);
void lower_entry(lowerer *l, const block *entry);
void lower_return(lowerer *l, const node *n);

/* compare.c: sets the flags so that the condition returned holds when the i32 is not zero. Only for a branch may that
 * be one of the two float conditions. */
condition lower_condition(lowerer *l, const node *n, bool for_branch);

/* byte_swap.c: the value whose bytes this `or` reverses, or NULL. */
const node *find_swapped_value(const node *root);

/* float.c: Wasm's min or max, in each lane. */
vreg lower_min_max(lowerer *l, value_class class, bool is_double, bool is_max, vreg a, vreg b);

/* wide_product.c: lowers an i64 `add` or `or` if it is half of a 128-bit product; else returns NO_VREG. */
vreg try_wide_product(lowerer *l, const node *root);

/* wide.c: the high halves of wide arithmetic, which make the low ones too. The second returns NO_VREG unless the node
 * adds a carry or subtracts a borrow. */
vreg lower_high_product(lowerer *l, const node *n);
vreg try_carry(lowerer *l, const node *n);

/* atomics.c: the first comes before the check of the bounds. */
void lower_alignment_check(lowerer *l, const node *n);
vreg lower_atomic(lowerer *l, const node *n);

vreg lower_native_vector(lowerer *l, const node *n); /* native_vector.c */

/* division.c: for the instructions that work on rdx:rax, with `a` in rax. `result` is a register. */
vreg wide_op(lowerer *l, opcode op, uint32_t size, vreg a, vreg b, uint32_t result);

/* held.c: a wj_memory, and the base of the memory that an access names. */
vreg held_record(lowerer *l, uint32_t memory);
vreg held_base(lowerer *l, const node *access);
/* Loads what later instructions have asked for, and empties the list. */
void load_held(lowerer *l, held_list *list);

/* bounds.c: all checks are planned before any access is lowered. */
void plan_checks(lowerer *l);
void lower_check(lowerer *l, const node *access);

/* memory.c */
source address_of(lowerer *l, const node *access);
/* Whether the current instruction may perform this load itself. */
bool can_fuse(const lowerer *l, const node *load);
source fuse(lowerer *l, const node *load);
vreg load_whole(lowerer *l, wj_type type, source from);
void store_whole(lowerer *l, const node *value, source to);
void store_bytes(lowerer *l, const node *value, uint32_t bytes, source to);

/* charge.c: if a branch's test is that of a charge of fuel, makes the charge, which leaves CC_SIGN to test. */
bool try_charge(lowerer *l, const node *test);

/* state.c: a wj_memory, a function's wj_func, and a table's element, which is checked to be in bounds. */
vreg load_pointer(lowerer *l, vreg base, size_t offset);
vreg memory_of(lowerer *l, uint32_t memory);
vreg func_of(lowerer *l, uint32_t function);
source element_of(lowerer *l, uint32_t table, vreg position, wj_trap if_outside);

/* Whether the current instruction may read this global itself; and where it is. */
bool can_fuse_global(const lowerer *l, const node *n);
source cell_of(lowerer *l, uint32_t global);

/* For the operations that test a reference: sets the flags to "equal" when it holds. */
void test_reference(lowerer *l, const node *n);
/* Sets the flags to "less" if the counter has run out. */
condition lower_count(lowerer *l, const node *n);
void trap_if_null(lowerer *l, vreg reference, wj_trap cause);

/* objects.c */
vreg lower_field(lowerer *l, const node *n);
vreg lower_allocation(lowerer *l, const node *n);
vreg lower_anyref(lowerer *l, const node *n);
/* Whether the current instruction may read this field, or this constant object's cell, itself; and where that is. */
bool can_fuse_field(const lowerer *l, const node *n);
source fuse_field(lowerer *l, const node *n);

/* casts.c. The first two set the flags to "equal" if the test holds. */
void test_cast(lowerer *l, const node *n);
void test_func_type(lowerer *l, vreg func, uint32_t type);
vreg lower_reference_check(lowerer *l, const node *n);

#endif
