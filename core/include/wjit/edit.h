/* Copies a function's IR with instructions added to it. Nothing here is part of the ABI: it is all built on backend.h.
 *
 * wj_edit calls a visitor before each instruction that may have others put in front of it. The visitor adds those by
 * the wj_edit_ functions. It may use the values that it adds until it returns, and those of the source that are live
 * there. Values and blocks get new numbers, and homes and profile sites keep theirs. */
#ifndef WJIT_EDIT_H
#define WJIT_EDIT_H

#include "arena.h"
#include "backend.h"

typedef struct wj_added_trap {
    uint32_t edge;
    wj_inst inst;
} wj_added_trap;

typedef struct wj_editor {
    const wj_ir *source;
    uint32_t block;    /* of the source */
    wj_value next;     /* the source's instruction that comes after what is added, and gives that its offset */
    bool starts_block; /* this is the block's first visit */

    /* The rest is private. */
    wj_arena *arena;
    wj_value *values;       /* by the source's value */
    uint32_t *first_blocks; /* by the source's block */
    uint32_t next_home, home_count, edge_site_count;
    WJ_ARRAY(wj_inst) insts;
    WJ_ARRAY(uint32_t) homes;
    WJ_ARRAY(wj_block) blocks;
    WJ_ARRAY(wj_edge) edges;
    WJ_ARRAY(wj_added_trap) traps;
} wj_editor;

typedef void (*wj_edit_visitor)(wj_editor *editor, void *data);

/* ---- The editor's own steps. */

static inline wj_block *wj_editor_block(const wj_editor *editor) {
    return &editor->blocks.items[editor->blocks.count - 1];
}

static inline void wj_editor_begin_block(wj_editor *editor, uint32_t param_count, uint32_t flags) {
    wj_block block = {editor->insts.count, 0, param_count, editor->edges.count, 0, flags};
    WJ_PUSH(editor->arena, editor->blocks, block);
}

static inline wj_value wj_editor_append(wj_editor *editor, wj_inst inst, uint32_t home) {
    WJ_PUSH(editor->arena, editor->insts, inst);
    WJ_PUSH(editor->arena, editor->homes, home);
    wj_editor_block(editor)->inst_count++;
    return editor->insts.count - 1;
}

static inline void wj_editor_append_edge(wj_editor *editor, wj_edge edge) {
    WJ_PUSH(editor->arena, editor->edges, edge);
    wj_editor_block(editor)->edge_count++;
}

static inline wj_inst wj_editor_inst(const wj_editor *editor, uint32_t op, wj_type type) {
    wj_inst inst;
    memset(&inst, 0, sizeof inst);
    inst.op = (uint16_t)op;
    inst.type = type;
    inst.offset = editor->source->insts[editor->next].offset;
    inst.args[0] = inst.args[1] = inst.args[2] = WJ_NONE;
    return inst;
}

/* ---- For visitors. */

/* The copy of one of the source's values. */
static inline wj_value wj_edit_value(const wj_editor *editor, wj_value value) {
    return value < editor->source->inst_count ? editor->values[value] : WJ_NONE;
}

/* Adds an operation that takes no list, and ends no block. Operands that it lacks are WJ_NONE. */
static inline wj_value wj_edit_add(wj_editor *editor, uint32_t op, wj_type type, wj_value first, wj_value second) {
    wj_inst inst = wj_editor_inst(editor, op, type);
    inst.args[0] = first;
    inst.args[1] = second;
    if (type == WJ_VOID || wj_inst_is_constant(&inst)) return wj_editor_append(editor, inst, WJ_NONE);
    editor->next_home += wj_type_slots(type);
    if (editor->next_home > editor->home_count) editor->home_count = editor->next_home;
    return wj_editor_append(editor, inst, editor->next_home - wj_type_slots(type));
}

/* What was added last, for its immediates or a third operand to be set. */
static inline wj_inst *wj_edit_last(const wj_editor *editor) { return &editor->insts.items[editor->insts.count - 1]; }

/* Of a scalar type. */
static inline wj_value wj_edit_constant(wj_editor *editor, wj_type type, uint64_t bits) {
    wj_value constant = wj_edit_add(editor, wj_constant_op(type), type, WJ_NONE, WJ_NONE);
    wj_edit_last(editor)->imm = bits;
    return constant;
}

/* Has the code call `hook` with an i64. */
static inline void wj_edit_hook(wj_editor *editor, wj_hook *hook, wj_value argument) {
    wj_edit_add(editor, WJ_OP_HOOK, WJ_VOID, argument, WJ_NONE);
    wj_edit_last(editor)->imm = (uintptr_t)hook;
}

/* Has it trap if an i32 is not zero. */
static inline void wj_edit_trap_if(wj_editor *editor, wj_value condition, wj_trap cause) {
    wj_added_trap trap = {editor->edges.count, wj_editor_inst(editor, WJ_OP_TRAP, WJ_VOID)};
    trap.inst.index = cause;
    WJ_PUSH(editor->arena, editor->traps, trap);
    wj_edit_add(editor, WJ_OP_BRANCH, WJ_VOID, condition, WJ_NONE);
    wj_edge taken = {WJ_NONE, 0, editor->edge_site_count++, WJ_EDGE_UNLIKELY};
    wj_edge onward = {editor->blocks.count, 0, editor->edge_site_count++, 0};
    wj_editor_append_edge(editor, taken);
    wj_editor_append_edge(editor, onward);
    wj_editor_begin_block(editor, 0, 0);
}

/* ---- Copying. */

/* Whether ir.h demands that an instruction come straight after the one before it. */
static inline bool wj_editor_is_tied(const wj_ir *ir, wj_value value) {
    uint32_t op = ir->insts[value].op;
    return wj_op_family(op) == WJ_FAMILY_PARAMETER || op == WJ_OP_EXCEPTION_CAUGHT || op == WJ_OP_CATCH ||
           (value > 0 && ir->insts[value - 1].op == WJ_OP_THROW);
}

static inline void wj_editor_copy_block(wj_editor *editor, wj_edit_visitor visit, void *data) {
    const wj_ir *source = editor->source;
    const wj_block *block = &source->blocks[editor->block];
    editor->first_blocks[editor->block] = editor->blocks.count;
    editor->starts_block = true;
    wj_editor_begin_block(editor, block->param_count, block->flags);
    for (wj_value value = block->first_inst; value < block->first_inst + block->inst_count; value++) {
        editor->next = value;
        if (!wj_editor_is_tied(source, value)) {
            editor->next_home = source->home_count;
            visit(editor, data);
            editor->starts_block = false;
        }
        wj_inst inst = source->insts[value];
        if (!wj_op_has_list(inst.op))
            for (int i = 0; i < 3; i++) inst.args[i] = wj_edit_value(editor, inst.args[i]);
        editor->values[value] = wj_editor_append(editor, inst, source->homes[value]);
    }
    for (uint32_t i = 0; i < block->edge_count; i++)
        wj_editor_append_edge(editor, source->edges[block->first_edge + i]);
}

/* The traps go last, out of every loop. */
static inline void wj_editor_aim_edges(wj_editor *editor) {
    for (uint32_t i = 0; i < editor->edges.count; i++) {
        wj_edge *edge = &editor->edges.items[i];
        if (edge->site < editor->source->edge_site_count || edge->site == WJ_NONE)
            edge->target = editor->first_blocks[edge->target];
    }
    for (uint32_t i = 0; i < editor->traps.count; i++) {
        editor->edges.items[editor->traps.items[i].edge].target = editor->blocks.count;
        wj_editor_begin_block(editor, 0, 0);
        wj_editor_append(editor, editor->traps.items[i].inst, WJ_NONE);
    }
}

/* The copy is in the arena, and points into `source` for what has not changed. */
static inline wj_ir wj_edit(wj_arena *arena, const wj_ir *source, wj_edit_visitor visit, void *data) {
    wj_editor editor;
    memset(&editor, 0, sizeof editor);
    editor.source = source;
    editor.arena = arena;
    editor.values = WJ_NEW(arena, wj_value, source->inst_count);
    editor.first_blocks = WJ_NEW(arena, uint32_t, source->block_count);
    editor.home_count = source->home_count;
    editor.edge_site_count = source->edge_site_count;
    WJ_RESERVE(arena, editor.insts, 2 * (size_t)source->inst_count);
    WJ_RESERVE(arena, editor.homes, 2 * (size_t)source->inst_count);
    WJ_RESERVE(arena, editor.edges, (size_t)source->edge_count + 1);
    for (; editor.block < source->block_count; editor.block++) wj_editor_copy_block(&editor, visit, data);
    wj_editor_aim_edges(&editor);
    wj_value *operands = WJ_NEW(arena, wj_value, source->operand_count);
    for (uint32_t i = 0; i < source->operand_count; i++) operands[i] = wj_edit_value(&editor, source->operands[i]);

    wj_ir ir = *source;
    ir.inst_count = editor.insts.count;
    ir.block_count = editor.blocks.count;
    ir.edge_count = editor.edges.count;
    ir.home_count = editor.home_count;
    ir.edge_site_count = editor.edge_site_count;
    ir.insts = editor.insts.items;
    ir.blocks = editor.blocks.items;
    ir.edges = editor.edges.items;
    ir.operands = operands;
    ir.homes = editor.homes.items;
    return ir;
}

#endif
