/* The optimizer's editable copy of the IR: the same operations, linked by pointers, with a weight on every edge.
 *
 * Constants belong to no block, and exist once each. There are no use lists: a pass replaces a node by leaving a
 * forwarding pointer, which readers follow with `resolved`, and which the clean pass removes. */
#ifndef OPTIMIZER_GRAPH_H
#define OPTIMIZER_GRAPH_H

#include "optimizer/compiler.h"
#include "optimizer/graph/operations.h"

typedef struct node node;
typedef struct block block;
typedef struct edge edge;
typedef WJ_ARRAY(node *) node_list;
typedef WJ_ARRAY(block *) block_list;
typedef WJ_ARRAY(edge *) edge_list;

/* What a pass has shown of an access where it stands, for lowering. */
typedef enum proof {
    IS_IN_BOUNDS = 1 << 0,
    SHIFT_KEEPS_BITS = 1 << 1, /* its address is a shift to the left that drops no set bit */
    DIFFERENCE_FITS = 1 << 2,  /* its address adds a negative constant to a value that is no smaller */
    IS_ON_OBJECT = 1 << 3,     /* of an access to a field, or a cast: its reference is neither null nor an i31 */
} proof;

/* An instruction and the value that it defines. The fields that wj_inst also has mean the same. */
struct node {
    uint16_t op; /* always one of ops.def: importing declines any other */
    wj_type type;
    uint8_t lane;
    uint32_t id; /* dense, for side tables */
    uint32_t offset;
    uint32_t inlined; /* the inlined call that it came from, or WJ_NONE */
    uint32_t index;
    uint32_t uses; /* as of the last clean pass */
    uint32_t arg_count;
    uint8_t proofs;       /* of an access */
    uint16_t likely_type; /* of a cast or a test: one more than the type that its profile saw nearly always, or 0 */
    uint64_t imm;
    block *block;
    node *replacement;
    const edge *handler; /* while inlining: where a call or throw goes with an exception, in place of a catch */
    node *args[];
};

struct edge {
    block *from, *to;
    node **args;  /* one for each parameter of `to` */
    float weight; /* how often it is taken in one call of the function */
};

struct block {
    node_list params, body;
    node *end; /* the terminator */
    edge_list out;
    uint32_t *cases; /* a switch's edge for each case, the default last; so `out` has no repeats */
    uint32_t case_count;
    float weight;

    /* Set by graph_order. */
    edge_list in;
    uint32_t order; /* its position in graph.blocks, or WJ_NONE if unreachable */

    /* Set by graph_find_dominators. */
    block *dominator;
    block *shortcut;                /* a dominator further up, or the same one */
    uint32_t depth;                 /* in the dominator tree */
    uint32_t tree_first, tree_size; /* its subtree of the dominator tree, in preorder */
};

/* Where a leave or a finish goes. Its operands are the live values, and its `imm` is its place in graph.exits. */
typedef struct graph_exit {
    const wj_ir *ir;
    const wj_value *values; /* of that IR, one for each operand */
    uint32_t block, site;
    bool is_counted;
} graph_exit;

typedef struct graph {
    compiler *compiler;
    wj_arena *arena;
    const wj_ir *source;
    block_list blocks; /* the entry first; after graph_order, in reverse postorder with heavier successors first */
    uint32_t node_count;
    node **constants; /* a hash table */
    uint32_t constant_count, constant_capacity;
    WJ_ARRAY(wj_v128) vectors;
    WJ_ARRAY(wj_inlined) inlined;
    WJ_ARRAY(struct estimate *) estimates; /* see find_estimate */
    WJ_ARRAY(graph_exit) exits;
    /* The headers at which it can be entered. If there are any, the entry block has a last parameter for the frame that
     * is entering, which is 0 in a call. */
    WJ_ARRAY(uint32_t) entries;
    bool only_loops;          /* it takes no calls */
    node_list indirect_calls; /* as they were imported: folding may make some direct */
    bool has_dominators;      /* they have been found since it was last ordered */
    bool has_new_constants;   /* a parameter has turned out to be constant since values were last numbered */
} graph;

/* graph.c */

/* A node in no block yet, whose operands are unset. It takes its place in the source from `origin`, if there is one. */
node *graph_node(graph *g, uint32_t op, wj_type type, uint32_t arg_count, const node *origin);
node *graph_unary(graph *g, uint32_t op, wj_type type, node *operand, const node *origin);
node *graph_binary(graph *g, uint32_t op, wj_type type, node *left, node *right, const node *origin);
/* `left op constant`, in the type of `left`. `op` is the i32 twin. */
node *graph_with_constant(graph *g, uint32_t op, node *left, uint64_t constant, const node *origin);
/* A node in no block yet, with the same operation and operands. */
node *graph_clone(graph *g, const node *n);
node *graph_constant(graph *g, wj_type type, uint64_t bits);
node *graph_vector(graph *g, wj_v128 bits);
block *graph_block(graph *g, float weight);
node *graph_param(graph *g, block *b, wj_type type);
void graph_append(graph *g, block *b, node *n);
/* Appends a call and its results, which a jump then passes to `after`. */
void graph_end_with_call(graph *g, block *b, node *call, block *after);
/* Ends a block with a terminator that has at most one operand, and with no edges yet. */
void graph_end(graph *g, block *b, uint32_t op, node *operand, const node *origin);
/* Adds an edge, whose arguments are unset. */
edge *graph_connect(graph *g, block *from, block *to, float weight);
/* Makes a block jump along one of its edges, and forgets the others. */
void graph_keep_edge(graph *g, block *b, edge *kept);
/* Gives the terminator and the edges of `from` to `to`. */
void graph_move_end(block *from, block *to);
/* Moves the nodes from `position` on, and the end, to a new block. */
block *graph_split(graph *g, block *b, uint32_t position);
/* Puts a new block on an edge, and returns it. It keeps `in` up to date. To `dominates`, the block is part of the
 * edge's source, and dominates nothing. */
block *graph_split_edge(graph *g, edge *e);
/* The edge that a branch or switch takes for this value of its operand. */
edge *block_edge_for(const block *b, uint32_t selector);

/* order.c */

/* Drops unreachable blocks, sorts the rest, and lists each one's incoming edges. */
void graph_order(graph *g);
/* Needs graph_order. */
void graph_find_dominators(graph *g);
/* The one edge into a block from outside what it dominates, or NULL. */
edge *sole_entry(const block *b);

/* bits.c: the bits of an integer that might be set. */
uint64_t possible_bits(const node *n);

/* export.c: the graph as IR with no homes, for the core's verifier and printer. Needs a clean graph. */
const wj_ir *graph_export(graph *g);

static inline node *resolved(node *n) {
    node *last = n;
    while (last->replacement) last = last->replacement;
    while (n != last) { /* shortens the chain for the next reader */
        node *next = n->replacement;
        n->replacement = last;
        n = next;
    }
    return last;
}

static inline void resolve_all(node **nodes, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) nodes[i] = resolved(nodes[i]);
}

static inline wj_family family_of(const node *n) { return (wj_family)wj_op_classes[n->op].family; }

static inline bool is_constant(const node *n) { return family_of(n) == WJ_FAMILY_CONSTANT; }

static inline bool is_constant_equal(const node *n, uint64_t bits) { return is_constant(n) && n->imm == bits; }

/* Null is all that can make an access to a struct trap. */
static inline uint32_t effects_of(const node *n) {
    bool is_safe = n->proofs & IS_ON_OBJECT && family_of(n) == WJ_FAMILY_FIELD &&
                   (!is_element_access(n->op) || n->proofs & IS_IN_BOUNDS);
    return wj_op_describe(n->op)->effects & ~(is_safe ? WJ_MAY_TRAP : 0);
}

/* Whether a node has to run even if nothing uses its value. */
static inline bool is_needed_unused(const node *n) { return effects_of(n) & (WJ_WRITES | WJ_MAY_TRAP); }

static inline bool may_throw(const node *n) { return effects_of(n) & WJ_RUNS_CODE || n->op == WJ_OP_THROW; }

static inline const wj_functype *callee_type(const wj_module_info *module, const node *call) {
    return is_indirect(call->op) ? module->types[call->index] : module->functions[call->index]->type;
}

/* Of an access to a struct, or to an array's element. */
static inline const wj_field *field_of(const wj_module_info *module, const node *access) {
    return &module->types[access->index]->fields[access->imm];
}

/* Whether a node is a struct.new that has the field of this access. */
static inline bool is_made_with_field(const wj_module_info *module, const node *n, const node *access) {
    return n->op == WJ_OP_STRUCT_NEW && wj_type_extends(module->types[n->index], module->types[access->index]);
}

static inline bool dominates(const block *above, const block *below) {
    return below->tree_first - above->tree_first < above->tree_size;
}

/* Weights are guesses, so taking one from another always leaves something. */
static inline float weight_less(float weight, float taken) {
    return weight - taken > weight / 64 ? weight - taken : weight / 64;
}

static inline bool is_retreating(const edge *e) { return e->to->order <= e->from->order; }

/* A catch leads only to such a block, and nothing may come before its first node. */
static inline bool is_handler(const block *b) {
    return b->body.count > 0 && b->body.items[0]->op == WJ_OP_EXCEPTION_CAUGHT;
}

static inline bool has_retreating_edge(const block *b) {
    return b->in.count > 0 && is_retreating(b->in.items[b->in.count - 1]);
}

/* Whether it gives the same wherever it runs, and can do no harm there. A test of a reference may read through it. */
static inline bool is_movable(const node *n) {
    return (effects_of(n) & ~WJ_COMMUTES) == 0 && family_of(n) != WJ_FAMILY_PARAMETER &&
           family_of(n) != WJ_FAMILY_REFERENCE_TEST;
}

static inline uint32_t bit_width(wj_type type) { return type == WJ_I32 || type == WJ_F32 ? 32 : 64; }

static inline uint64_t all_ones(wj_type type) { return bit_width(type) == 32 ? UINT32_MAX : UINT64_MAX; }

static inline int64_t signed_value(const node *constant) {
    return constant->type == WJ_I32 ? (int32_t)constant->imm : (int64_t)constant->imm;
}

static inline bool is_safe_division(const node *n) {
    return family_of(n) == WJ_FAMILY_DIVISION && is_constant(n->args[1]) && signed_value(n->args[1]) > 0;
}

static inline uint32_t bytes_of(const node *access) { return wj_op_describe(access->op)->bytes; }

/* Whether it has an address, and so bounds to keep. That does not make it a plain load or store. */
static inline bool accesses_memory(const node *n) {
    uint32_t immediate = wj_op_describe(n->op)->immediate;
    return immediate == WJ_IMMEDIATE_ADDRESS || immediate == WJ_IMMEDIATE_ADDRESS_LANE;
}

static inline bool is_load(const node *n) {
    return family_of(n) == WJ_FAMILY_LOAD || family_of(n) == WJ_FAMILY_VECTOR_LOAD;
}

static inline bool is_store(const node *n) {
    return family_of(n) == WJ_FAMILY_STORE || family_of(n) == WJ_FAMILY_VECTOR_STORE;
}

/* Whether another thread may use the same bytes. */
static inline bool is_shared(const wj_module_info *module, const node *access) {
    return module->memories[access->index].is_shared;
}

/* Whether code has to check its bounds, since no guard region does. */
static inline bool is_checked(const wj_module_info *module, const node *access) {
    return !module->guarded || access->args[0]->type != WJ_I32;
}

/* Whether it is in bounds at any address up to `most`, however small the memory is. */
static inline bool is_within_declared_size(const wj_module_info *module, const node *access, uint64_t most) {
    uint64_t pages = module->memories[access->index].min;
    uint64_t size = (pages < UINT32_MAX ? pages : UINT32_MAX) * WJ_PAGE_SIZE;
    return access->imm < size && most < size && most + access->imm + bytes_of(access) <= size;
}

/* Whether it loads a scalar of its type's full width. */
static inline bool is_whole_scalar_load(const node *n) {
    return family_of(n) == WJ_FAMILY_LOAD && 8 * bytes_of(n) == bit_width(n->type);
}

#endif
