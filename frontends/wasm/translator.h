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
    uint32_t op;          /* block, loop, if or else; the body itself is a block */
    uint32_t height;      /* of the stack, below the parameters */
    uint32_t header;      /* a loop's first block */
    wj_edge_list edges;   /* to its end */
    wj_edge_list to_else; /* of an if, */
    uint32_t first_saved; /* whose parameters wait in `saved` */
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
    uint32_t newest_header;
    bool is_reachable;
    uint32_t call_site_count;
    wj_ir *result;
} wj_translator;

/* Translates block, loop, if, else, end, a branch, return or unreachable, and skips what that leaves dead. */
void wj_translate_control(wj_translator *t, const wj_instruction *instruction);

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

static inline wj_value wj_pop_value(wj_translator *t) { return t->stack.items[--t->stack.count].value; }

#endif
