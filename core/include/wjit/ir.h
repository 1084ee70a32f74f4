/* The IR: one function in typed SSA form with block parameters, in flat arrays. It never changes once published.
 *
 * A value is the index of the instruction that defines it. A block is a run of instructions: its parameters, its body,
 * and one terminator. Block 0 is the entry; its parameters are the function's, and no edge leads to it. Every block is
 * reachable, and a definition stands before its uses in the arrays. The graph may be irreducible.
 *
 * Operations whose signature in ops.def is "*", and terminators:
 *   param              a block's parameter
 *   result             result number `index` of the call before it. A call with one result is itself that value; one
 *                      with several has type void, and is followed at once by a `result` for each, in order
 *   copy x             x, under another home
 *   select x, y, c     x if the i32 c is not zero, else y
 *   slot.get, slot.set x       frame slot `index`: a local that did not fit the SSA budget, set before it is read
 *   global.get, global.set x   global `index`
 *   call LIST          function `index`, which may be an import
 *   call_indirect LIST type `index` through table `imm`; the element's position is the last operand
 *   table.holds i      whether table `imm` has an element i that is this instance's function `index`. Optimizers
 *                      make it; the core never hands it to a backend
 *   call_ref LIST      type `index`; the funcref, which may be null, is the last operand
 *   func.is r          whether a funcref is this instance's function `index`. Like table.holds, only optimizers make it
 *   ref.as_non_null r  r, or a trap if it is null
 *   exception.get x    the value at slot `index` of an exception's payload
 *   exception.set x, y fills that slot, in an exception that exception.new has just made for tag `index`
 *   exception.is x     whether an exception, which is not null, has this instance's tag `index`
 *   throw x            ends as a call that threw x does. A catch or a trap follows it
 *   exception.caught   takes the exception that is in flight. It is the first instruction of the block, after its
 *                      parameters, that edge 1 of a catch leads to; no other kind of edge leads there
 *   catch              follows a call with its results, or a throw. Takes edge 0 if that returned, and edge 1 if it
 *                      threw; the results are not used on that path. Without a catch, an exception leaves the function
 *   return_call LIST, return_call_indirect LIST, return_call_ref LIST   like the calls, in place of this frame
 *   jump               takes the block's one edge
 *   branch c           takes edge 0 if c is not zero, else edge 1
 *   switch i           takes edge i, or the last edge if i, unsigned, is past it
 *   return LIST
 *   trap               raises the wj_trap `index`
 *
 * memory.size never names a shared memory. That is asked by a memory.grow of 0, which nothing moves or reuses.
 *
 * Collected objects, whose layout is in objects.h. `index` is a type, and `imm` any second immediate of the Wasm:
 *   struct.new LIST, array.new LIST, and all others on structs and arrays that the core performs
 *                             their operands are those of the Wasm instruction
 *   struct.get x, struct.set x, y, array.get x, i, array.set x, i, y, array.len x       likewise; x may be null
 *   ref.test r                whether r is among what the WJ_CAST_... bits of `imm` allow
 *   ref.cast r                traps unless it is. It has no value: later code goes on with r itself
 *   ref.require r             raises the wj_trap `index` if r is null
 *   i31.get_s r, i31.get_u r  never trap; a ref.require comes first
 *   type.probe r              for type site `index` of the profile: r is about to be cast; or, unless `imm` is 0, to
 *                             have a method called that comes from its field `imm` - 1. Otherwise it does nothing
 *   object.const              the instance's constant object `index`. Only optimizers make it
 *
 * Only optimizers make these, for the exits and loop entries of native.h:
 *   leave LIST         a lower tier finishes this call, in function `index`, from exit `imm` with these live values
 *   finish LIST        likewise for an inlined call, whose results it gives as a call would
 *   home.get p         the value in home `index` of the frame that the i64 p points to
 *   count              takes `index` from the code's counter, and tells whether that is now negative
 *
 * Only a backend that edits IR makes this:
 *   hook x             calls the wj_hook at address `imm` with the i64 x
 *
 * Homes. Each value has a home: a position in a frame of `home_count` slots, where a v128 takes two. Two values that
 * are live at once never overlap, and a result may reuse the home of an operand that dies there. The function's
 * parameters fill the first homes, in order. So an interpreter needs no allocator, and since an edge's argument
 * mostly shares the home of its parameter, few edges need a move. A constant (wj_inst_is_constant) may have the home
 * WJ_NONE, and is then to be produced where it is used. Compilers ignore homes. */
#ifndef WJIT_IR_H
#define WJIT_IR_H

#include "ops.h"

typedef uint32_t wj_value;

/* Frozen. Unused operands are WJ_NONE, and unused immediates are 0. */
typedef struct wj_inst {
    uint16_t op;  /* a wj_op */
    wj_type type; /* of the value defined, or WJ_VOID */
    uint8_t lane;
    uint32_t offset; /* of the Wasm instruction in its module */
    __extension__ union {
        wj_value args[3];
        struct {
            uint32_t first, count; /* in wj_ir.operands */
            uint32_t site;         /* an indirect call or a call_ref: its record in wj_profile.call_sites */
        } list;
    };
    uint32_t index;
    uint64_t imm;
} wj_inst;

/* Frozen. */
typedef struct wj_block {
    uint32_t first_inst, inst_count; /* the parameters and the terminator included */
    uint32_t param_count;
    uint32_t first_edge, edge_count; /* a switch has one edge for each case, so targets may repeat */
    uint32_t flags;
} wj_block;

enum { WJ_BLOCK_LOOP = 1 }; /* the target of a back edge */

/* Frozen. */
typedef struct wj_edge {
    uint32_t target;
    uint32_t first_arg; /* in wj_ir.operands: one value for each of the target's parameters, assigned all at once */
    uint32_t site;      /* its counter in wj_profile.edges, or WJ_NONE for the way in to a loop variant */
    uint32_t flags;
} wj_edge;

enum {
    WJ_EDGE_BACK = 1,     /* repeats a Wasm loop; every cycle in the graph has such an edge */
    WJ_EDGE_UNLIKELY = 2, /* by a branch hint */
};

/* Frozen. */
typedef struct wj_frame_slot {
    uint32_t home; /* shared with no value */
    wj_type type;
} wj_frame_slot;

typedef struct wj_ir {
    const wj_functype *type;
    uint32_t function; /* its index in the module */
    uint32_t inst_count, block_count, edge_count, operand_count, vector_count, slot_count, home_count;
    uint32_t edge_site_count, call_site_count; /* the size of the function's profile, in its loop variants too */
    const wj_inst *insts;
    const wj_block *blocks;
    const wj_edge *edges;
    const wj_value *operands;
    const wj_v128 *vectors;
    const wj_frame_slot *slots;
    const uint32_t *homes; /* by value; WJ_NONE for an instruction that defines none */
} wj_ir;

/* The `imm` of ref.test and ref.cast: what passes. The bits below these are the WJ_FORM_... of an anyref that do. */
enum {
    WJ_CAST_NULL = 8,
    WJ_CAST_DEFINED = 16, /* the type `index`, and its subtypes */
    WJ_CAST_EXACT = 32,   /* with WJ_CAST_DEFINED: but not its subtypes. Only optimizers set it */
};

/* Whether it is on structs or arrays, and the core performs it. */
static inline bool wj_op_builds_objects(uint32_t op) {
    switch (op) {
    case WJ_OP_STRUCT_NEW:
    case WJ_OP_STRUCT_NEW_DEFAULT:
    case WJ_OP_ARRAY_NEW:
    case WJ_OP_ARRAY_NEW_DEFAULT:
    case WJ_OP_ARRAY_NEW_FIXED:
    case WJ_OP_ARRAY_NEW_DATA:
    case WJ_OP_ARRAY_NEW_ELEM:
    case WJ_OP_ARRAY_FILL:
    case WJ_OP_ARRAY_COPY:
    case WJ_OP_ARRAY_INIT_DATA:
    case WJ_OP_ARRAY_INIT_ELEM: return true;
    default: return false;
    }
}

static inline bool wj_op_has_list(uint32_t op) {
    return op == WJ_OP_CALL || op == WJ_OP_CALL_INDIRECT || op == WJ_OP_CALL_REF || op == WJ_OP_RETURN_CALL ||
           op == WJ_OP_RETURN_CALL_INDIRECT || op == WJ_OP_RETURN_CALL_REF || op == WJ_OP_RETURN || op == WJ_OP_LEAVE ||
           op == WJ_OP_FINISH || wj_op_builds_objects(op);
}

static inline bool wj_inst_is_constant(const wj_inst *inst) { return wj_op_family(inst->op) == WJ_FAMILY_CONSTANT; }

/* Whether it is a memory.copy or memory.fill whose length is no constant. */
static inline bool wj_has_varying_length(const wj_ir *ir, const wj_inst *inst) {
    return (inst->op == WJ_OP_MEMORY_COPY || inst->op == WJ_OP_MEMORY_FILL) &&
           !wj_inst_is_constant(&ir->insts[inst->args[2]]);
}

static inline uint32_t wj_inst_operand_count(const wj_inst *inst) {
    if (wj_op_has_list(inst->op)) return inst->list.count;
    return (uint32_t)(inst->args[0] != WJ_NONE) + (inst->args[1] != WJ_NONE) + (inst->args[2] != WJ_NONE);
}

/* An instruction's operands. The arguments of a terminator's edges are not among them. */
static inline const wj_value *wj_inst_operands(const wj_ir *ir, const wj_inst *inst) {
    return wj_op_has_list(inst->op) ? ir->operands + inst->list.first : inst->args;
}

static inline const wj_inst *wj_block_terminator(const wj_ir *ir, const wj_block *block) {
    return &ir->insts[block->first_inst + block->inst_count - 1];
}

#endif
