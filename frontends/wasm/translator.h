/* The state of a body's translation, and its operand stack.
 *
 * Homes are the locals' slots, and then one for each position on the operand stack. Each value that a local holds has
 * the local's home, so no edge has to move it. local.get emits nothing: it pushes an alias, an entry whose value is
 * still in the local's home. An alias is copied to its own home before the local changes, and before control splits. */
#ifndef WJIT_WASM_TRANSLATOR_H
#define WJIT_WASM_TRANSLATOR_H

#include "core/ir/builder.h"
#include "frontends/wasm/instruction.h"
#include "frontends/wasm/module.h"

typedef struct wj_operand {
    wj_value value;
    uint32_t home;  /* of its position. It is set in the entry past the top too */
    uint32_t local; /* that it is an alias of, or WJ_NONE */
    wj_type type;
} wj_operand;

typedef struct wj_label {
    const wj_functype *type;
    uint32_t op;          /* that began its current part; the body itself is a block */
    uint32_t height;      /* of the stack, below the parameters */
    uint32_t header;      /* a loop's first block */
    wj_edge_list edges;   /* to its end */
    wj_edge_list to_else; /* of an if, */
    uint32_t first_saved; /* whose parameters wait in `saved` */
    uint32_t handler;     /* the position of the try that catches what its current part throws, or WJ_NONE */

    /* Of a try: see exceptions.c. Its `to_else` holds the edges on which no clause has matched yet. */
    wj_edge_list landings, throws;
    wj_value exception;
    uint32_t clause_count;
    const uint8_t *clauses;
} wj_label;

typedef struct wj_translator {
    wj_arena arena;
    wj_builder builder; /* its variables are the locals */
    wj_reader reader;
    const wj_wasm_module *module;
    WJ_ARRAY(wj_operand) stack;
    uint32_t first_alias; /* no entry below it is an alias */
    WJ_ARRAY(wj_label) labels;
    WJ_ARRAY(wj_operand) saved;
    uint32_t kept_block; /* the last block that must not be taken back, even if it stays empty */
    bool is_reachable;
    uint32_t call_site_count, type_site_count;
    wj_ir *result;
} wj_translator;

/* ---- control.c */

/* Translates a part of a block, a branch, a throw, return or unreachable, and skips what that leaves dead. */
void wj_translate_control(wj_translator *t, const wj_instruction *instruction);

/* Stops before the next part or the end of the current label. */
void wj_skip_dead_code(wj_translator *t);

/* Ends the current block with a jump that passes the top `arity` operands. Returns the edges that it leaves by. */
wj_edge_list wj_jump(wj_translator *t, uint32_t arity);
void wj_jump_to(wj_translator *t, wj_label *label);

/* Begins a block whose parameters are the stack's entries from `height` on. */
void wj_begin_block(wj_translator *t, wj_edge_list incoming, uint32_t height, const wj_type *types, uint32_t count);

/* ---- exceptions.c */

/* Ends the block after a call inside a try. No alias may be on the stack. */
void wj_catch_call(wj_translator *t);

/* throw, throw_ref or rethrow. */
void wj_translate_throw(wj_translator *t, const wj_instruction *instruction);

/* catch or catch_all. */
void wj_translate_catch(wj_translator *t, const wj_instruction *instruction);

/* Finishes the dispatch of the innermost try, at its end or delegate. */
void wj_finish_try(wj_translator *t, const wj_instruction *end);

/* ---- translate_objects.c */

/* Any instruction of wj_instruction_is_on_objects but the two branches. */
void wj_translate_object(wj_translator *t, const wj_instruction *instruction);

/* Pushes whether the reference at the top of the stack, which stays there, has a type. */
void wj_test_reference(wj_translator *t, wj_exact type);

/* ref.as_non_null of an anyref, and the like. */
void wj_require_reference(wj_translator *t, wj_trap cause);

/* Before a call_ref whose operands are on the stack: profiles the receiver, if the callee is a method of one. */
void wj_probe_receiver(wj_translator *t, uint32_t operand_count);

/* ---- relaxed.c */

void wj_translate_relaxed(wj_translator *t, uint32_t relaxed);

/* ---- wide.c */

void wj_translate_wide(wj_translator *t, uint32_t op);

/* ---- translate.c */

/* Copies the aliases of one local, or of all for WJ_NONE, to their own homes. */
void wj_copy_aliases(wj_translator *t, uint32_t local);

/* Adds the values of the top `count` entries to the builder's operands, and returns where they start. */
uint32_t wj_list_operands(wj_translator *t, uint32_t count);

static inline uint32_t wj_next_home(const wj_translator *t) { return t->stack.items[t->stack.count].home; }

static inline void wj_push_operand(wj_translator *t, wj_value value, wj_type type, uint32_t local) {
    uint32_t home = wj_next_home(t);
    WJ_RESERVE(&t->arena, t->stack, 2);
    wj_operand *top = &t->stack.items[t->stack.count++];
    top[0] = (wj_operand){value, home, local, type};
    top[1].home = home + wj_type_slots(type);
}

/* Pushes the entry at `position` again, as an operand for the next few instructions of one that is spelt out. */
static inline void wj_pick(wj_translator *t, uint32_t position) {
    wj_push_operand(t, t->stack.items[position].value, t->stack.items[position].type, WJ_NONE);
}

static inline wj_value wj_pop_value(wj_translator *t) { return t->stack.items[--t->stack.count].value; }

/* Emits an instruction that takes the top `count` operands, and pushes its result unless that is WJ_VOID. */
static inline __attribute__((always_inline)) wj_inst *wj_emit(wj_translator *t, uint32_t op, uint32_t count,
                                                              wj_type result) {
    t->stack.count -= count;
    const wj_operand *operands = &t->stack.items[t->stack.count];
    wj_inst *inst = wj_builder_emit(&t->builder, op, result, result == WJ_VOID ? WJ_NONE : operands->home);
    for (uint32_t i = 0; i < count; i++) inst->args[i] = operands[i].value;
    if (result != WJ_VOID) wj_push_operand(t, wj_builder_last_value(&t->builder), result, WJ_NONE);
    return inst;
}

/* The same for an operation with no immediates, whose signature gives its types. */
static inline void wj_apply(wj_translator *t, uint32_t op) {
    wj_emit(t, op, wj_op_types_table[op].operand_count, wj_op_types_table[op].result);
}

static inline wj_inst *wj_terminate(wj_translator *t, uint32_t op) {
    return wj_builder_emit(&t->builder, op, WJ_VOID, WJ_NONE);
}

/* An edge's site is its own number. */
static inline void wj_add_edge(wj_translator *t, wj_edge_list *list, uint32_t first_arg, uint32_t flags) {
    wj_builder_add_edge(&t->builder, list, first_arg, t->builder.edges.count, flags);
}

static inline wj_label *wj_find_label(const wj_translator *t, uint32_t depth) {
    return &t->labels.items[t->labels.count - 1 - depth];
}

static inline uint32_t wj_current_handler(const wj_translator *t) { return wj_find_label(t, 0)->handler; }

#endif
