/* Builds a function's IR from code that has variables.
 *
 * The caller drafts the blocks in their final order, in which each but the first has a predecessor before it. A value
 * in the draft is the index of a draft instruction. Within a block the builder knows each variable's value; a read of
 * one that the block has not yet set is a placeholder, which wj_builder_finish resolves.
 *
 * A block that ends in a catch reads and sets its variables before the call.
 *
 * All memory comes from the arena, and running out abandons it. */
#ifndef WJIT_CORE_IR_BUILDER_H
#define WJIT_CORE_IR_BUILDER_H

#include <wjit/arena.h>
#include <wjit/ir.h>

/* A placeholder for the value that a variable had when the block began. */
enum { WJ_DRAFT_READ = WJ_OP_INVALID };

typedef struct wj_draft_inst {
    wj_inst inst;
    uint32_t home;
} wj_draft_inst;

/* Edges that will lead to one block, linked by wj_draft_edge.next. An edge is in one list. */
typedef struct wj_edge_list {
    uint32_t first, last;
} wj_edge_list;

#define WJ_NO_EDGES ((wj_edge_list){WJ_NONE, WJ_NONE})

typedef struct wj_draft_edge {
    wj_edge edge; /* its arguments are those for the parameters that the caller declared */
    uint32_t source, next;
} wj_draft_edge;

/* Each of a block's runs ends where the next block's begins. */
typedef struct wj_draft_block {
    uint32_t first_inst, first_edge, first_read, first_write;
    uint32_t param_count;
    wj_edge_list incoming;
} wj_draft_block;

/* A variable starts at zero. Its home must be free for it wherever it is live. */
typedef struct wj_variable {
    wj_value value; /* as last read or set, in `block` */
    uint32_t block;
    uint32_t write;                   /* its latest entry in wj_builder.writes, or WJ_NONE */
    uint32_t read_count, write_count; /* of blocks that read it before setting it, and of blocks that set it */
    uint32_t home;
    wj_type type;
} wj_variable;

/* A block's placeholder for a variable, or the last value that it gave to one. */
typedef struct wj_access {
    uint32_t variable, block;
    wj_value value;
} wj_access;

typedef struct wj_builder {
    wj_arena *arena;
    uint32_t offset;         /* given to each new instruction */
    bool threads_dispatches; /* see dispatch.c; never in a loop variant, whose edges must stay those of its function */
    WJ_ARRAY(wj_draft_inst) insts;
    WJ_ARRAY(wj_draft_block) blocks;
    WJ_ARRAY(wj_draft_edge) edges;
    WJ_ARRAY(wj_value) operands;
    WJ_ARRAY(wj_v128) vectors;
    WJ_ARRAY(wj_frame_slot) slots;
    WJ_ARRAY(wj_variable) variables;
    WJ_ARRAY(wj_access) reads, writes;
} wj_builder;

/* Begins the entry block, with room for about `expected_insts` instructions in all. */
void wj_builder_start(wj_builder *builder, wj_arena *arena, uint32_t expected_insts);

/* Begins the block that `incoming` leads to. The one before must have its terminator and its edges. */
void wj_builder_begin_block(wj_builder *builder, wj_edge_list incoming);

/* Takes back the current block if nothing has been put in it, and moves the edges that led to it to `list`. */
bool wj_builder_retract_block(wj_builder *builder, wj_edge_list *list);

/* Adds a parameter to the current block, before anything else. */
wj_value wj_builder_add_param(wj_builder *builder, wj_type type, uint32_t home);

/* Adds an edge out of the current block to `list`. Its arguments start at `first_arg` in `operands`. */
void wj_builder_add_edge(wj_builder *builder, wj_edge_list *list, uint32_t first_arg, uint32_t site, uint32_t flags);

/* Moves the edges of `more` to the end of `list`. */
void wj_builder_join(wj_builder *builder, wj_edge_list *list, wj_edge_list more);

/* Puts the draft into pruned SSA form, in the arena. The caller fills in the type, the function and the site counts. */
wj_ir wj_builder_finish(wj_builder *builder);

static inline uint32_t wj_builder_current_block(const wj_builder *builder) { return builder->blocks.count - 1; }

static inline wj_value wj_builder_last_value(const wj_builder *builder) { return builder->insts.count - 1; }

/* Appends an instruction with no operands or immediates, for the caller to fill in before appending another. */
static inline wj_inst *wj_builder_emit(wj_builder *builder, uint32_t op, wj_type type, uint32_t home) {
    WJ_RESERVE(builder->arena, builder->insts, 1);
    wj_draft_inst *draft = &builder->insts.items[builder->insts.count++];
    draft->inst = (wj_inst){.op = op, .type = type, .offset = builder->offset, .args = {WJ_NONE, WJ_NONE, WJ_NONE}};
    draft->home = home;
    return &draft->inst;
}

static inline uint32_t wj_builder_add_variable(wj_builder *builder, wj_type type, uint32_t home) {
    WJ_PUSH(builder->arena, builder->variables,
            (wj_variable){.block = WJ_NONE, .write = WJ_NONE, .home = home, .type = type});
    return builder->variables.count - 1;
}

static inline wj_value wj_builder_get(wj_builder *builder, uint32_t index) {
    wj_variable *variable = &builder->variables.items[index];
    if (variable->block == wj_builder_current_block(builder)) return variable->value;
    wj_builder_emit(builder, WJ_DRAFT_READ, variable->type, variable->home);
    variable->read_count++;
    variable->block = wj_builder_current_block(builder);
    variable->value = wj_builder_last_value(builder);
    WJ_PUSH(builder->arena, builder->reads, (wj_access){index, variable->block, variable->value});
    return variable->value;
}

/* `value` must be defined in the current block, and keep its home until the variable is set again or the block ends. */
static inline void wj_builder_set(wj_builder *builder, uint32_t index, wj_value value) {
    wj_variable *variable = &builder->variables.items[index];
    variable->block = wj_builder_current_block(builder);
    variable->value = value;
    if (variable->write != WJ_NONE && variable->write >= builder->blocks.items[variable->block].first_write) {
        builder->writes.items[variable->write].value = value;
        return;
    }
    variable->write = builder->writes.count;
    variable->write_count++;
    WJ_PUSH(builder->arena, builder->writes, (wj_access){index, variable->block, value});
}

#endif
