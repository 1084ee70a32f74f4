/* A charge in every block would be exact, and would double the time of branchy code. So a few blocks pay in advance,
 * each for the longest way from it to the next charge.
 *
 * The entry pays, and so does each target of a retreating edge, which cuts every cycle. Going backward, a block *owes*
 * its own cost and the most that a successor owes. But where one successor owes far more than another, as a slow path
 * does, it pays the difference itself. So a branch overcharges by at most MOST_UNUSED. If other ways lead to that
 * successor too, those that were settled first have already counted all of it, and pay for the difference again.
 *
 * A getter or a comparator would spend more on its charge than on its work, above all once it is inlined. Such a leaf
 * runs only as often as it is called, and so the charge for the call has to do. */
#include "core/ir/fuel.h"

#include <wjit/edit.h>

#include "core/base/error.h"
#include "core/ir/pack.h"

enum {
    MOST_UNUSED = 100, /* units. Less makes charges commoner, and more makes them rougher */
    SMALL_LEAF = 24,   /* units */
    ITEM_SHIFT = 4,    /* a bulk operation costs a unit for each 16 bytes or elements */
    SHORT_BULK = 1 << 10,
};

typedef struct meter {
    wj_arena arena;
    const wj_ir *ir;
    uint32_t global;
    uint64_t *owed, *charges; /* by block */
    wj_ir *result;
} meter;

/* The operand that says how many bytes or elements an instruction writes, or WJ_NONE. */
static wj_value length_of(const wj_ir *ir, const wj_inst *inst) {
    switch (inst->op) {
    case WJ_OP_MEMORY_COPY:
    case WJ_OP_MEMORY_FILL:
    case WJ_OP_MEMORY_INIT:
    case WJ_OP_TABLE_COPY:
    case WJ_OP_TABLE_FILL:
    case WJ_OP_TABLE_INIT:
    case WJ_OP_ARRAY_NEW:
    case WJ_OP_ARRAY_NEW_DEFAULT:
    case WJ_OP_ARRAY_NEW_DATA:
    case WJ_OP_ARRAY_NEW_ELEM:
    case WJ_OP_ARRAY_FILL:
    case WJ_OP_ARRAY_COPY:
    case WJ_OP_ARRAY_INIT_DATA:
    case WJ_OP_ARRAY_INIT_ELEM: return wj_inst_operands(ir, inst)[wj_inst_operand_count(inst) - 1];
    default: return WJ_NONE;
    }
}

static bool is_short(const wj_ir *ir, wj_value length) {
    return wj_inst_is_constant(&ir->insts[length]) && ir->insts[length].imm <= SHORT_BULK;
}

/* What only names a value is free. */
static uint64_t cost_of(const wj_ir *ir, const wj_inst *inst) {
    wj_family family = wj_op_family(inst->op);
    if (family == WJ_FAMILY_PARAMETER || family == WJ_FAMILY_CONSTANT || family == WJ_FAMILY_COPY) return 0;
    wj_value length = length_of(ir, inst);
    return length != WJ_NONE && is_short(ir, length) ? 1 + (ir->insts[length].imm >> ITEM_SHIFT) : 1;
}

/* A way that ends in a trap is no reason to put a charge on the other. */
static uint64_t least_owed_after(const meter *m, const wj_block *block) {
    uint64_t least = UINT64_MAX;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        uint32_t target = m->ir->edges[block->first_edge + i].target;
        bool traps = wj_block_terminator(m->ir, &m->ir->blocks[target])->op == WJ_OP_TRAP;
        if (!traps && m->owed[target] < least) least = m->owed[target];
    }
    return least;
}

/* A block that pays anyway owes nothing, which is also what `owed` says of one that is not yet reached. */
static uint64_t settle_successors(const meter *m, const wj_block *block) {
    uint64_t least = least_owed_after(m, block), most = 0;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        uint32_t target = m->ir->edges[block->first_edge + i].target;
        if (m->owed[target] > least && m->owed[target] - least > MOST_UNUSED) {
            m->charges[target] += m->owed[target] - least;
            m->owed[target] = least;
        }
        if (m->owed[target] > most) most = m->owed[target];
    }
    return most;
}

static void place_charges(meter *m) {
    const wj_ir *ir = m->ir;
    bool *pays_all = WJ_NEW_ZEROED(&m->arena, bool, ir->block_count);
    pays_all[0] = true;
    for (uint32_t index = ir->block_count; index-- > 0;) {
        const wj_block *block = &ir->blocks[index];
        for (const wj_edge *edge = ir->edges + block->first_edge;
             edge < ir->edges + block->first_edge + block->edge_count; edge++)
            pays_all[edge->target] |= edge->target <= index;
        uint64_t total = settle_successors(m, block);
        for (uint32_t i = 0; i < block->inst_count; i++) total += cost_of(ir, &ir->insts[block->first_inst + i]);
        (pays_all[index] ? m->charges : m->owed)[index] = total;
    }
}

/* The global is written before it is tested, so that a call which ran out leaves nothing. */
static void charge(const meter *m, wj_editor *editor, wj_value amount) {
    wj_value before = wj_edit_add(editor, WJ_OP_GLOBAL_GET, WJ_I64, WJ_NONE, WJ_NONE);
    wj_edit_last(editor)->index = m->global;
    wj_value after = wj_edit_add(editor, WJ_OP_I64_SUB, WJ_I64, before, amount);
    wj_edit_add(editor, WJ_OP_GLOBAL_SET, WJ_VOID, after, WJ_NONE);
    wj_edit_last(editor)->index = m->global;
    wj_value is_spent = wj_edit_add(editor, WJ_OP_I64_LT_S, WJ_I32, after, wj_edit_constant(editor, WJ_I64, 0));
    wj_edit_trap_if(editor, is_spent, WJ_TRAP_OUT_OF_FUEL);
}

/* The shift also keeps the amount far from overflow. */
static void charge_for_length(const meter *m, wj_editor *editor, wj_value length) {
    wj_value items = wj_edit_value(editor, length);
    if (m->ir->insts[length].type == WJ_I32)
        items = wj_edit_add(editor, WJ_OP_I64_EXTEND_I32_U, WJ_I64, items, WJ_NONE);
    charge(m, editor,
           wj_edit_add(editor, WJ_OP_I64_SHR_U, WJ_I64, items, wj_edit_constant(editor, WJ_I64, ITEM_SHIFT)));
}

static void visit(wj_editor *editor, void *data) {
    const meter *m = data;
    if (editor->starts_block && m->charges[editor->block] > 0)
        charge(m, editor, wj_edit_constant(editor, WJ_I64, m->charges[editor->block]));
    wj_value length = length_of(m->ir, &m->ir->insts[editor->next]);
    if (length != WJ_NONE && !is_short(m->ir, length)) charge_for_length(m, editor, length);
}

static void add_charges(void *data) {
    meter *m = data;
    m->owed = WJ_NEW_ZEROED(&m->arena, uint64_t, m->ir->block_count);
    m->charges = WJ_NEW_ZEROED(&m->arena, uint64_t, m->ir->block_count);
    place_charges(m);
    wj_ir parts = wj_edit(&m->arena, m->ir, visit, m);
    m->result = wj_ir_pack(&parts, false, 0, NULL);
}

static bool is_small_leaf(const wj_ir *ir) {
    uint64_t cost = 0;
    for (const wj_inst *inst = ir->insts; inst < ir->insts + ir->inst_count; inst++) {
        cost += cost_of(ir, inst);
        if (cost > SMALL_LEAF || wj_op_describe(inst->op)->effects & (WJ_RUNS_CODE | WJ_BY_CORE)) return false;
    }
    for (uint32_t i = 0; i < ir->block_count; i++)
        if (ir->blocks[i].flags & WJ_BLOCK_LOOP) return false;
    return true;
}

wj_error *wj_ir_add_fuel(wj_ir **ir, uint32_t global, bool is_public) {
    if (!is_public && is_small_leaf(*ir)) return NULL;
    meter m = {.ir = *ir, .global = global};
    wj_arena_run(&m.arena, add_charges, &m);
    wj_arena_free(&m.arena);
    wj_ir_free(*ir);
    *ir = m.result;
    return m.result ? NULL : wj_error_out_of_memory();
}
