/* Verifies the layout of the arrays, the edges and dominance, and runs the verifier's other parts. */
#include <stdarg.h>
#include <stdio.h>

#include "core/base/error.h"
#include "core/ir/calls.h"
#include "core/ir/verifier.h"

enum { CAUSE_CAPACITY = 200 };

void wj_verifier_reject(wj_verifier *v, uint32_t inst, const char *format, ...) {
    char cause[CAUSE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (inst == WJ_NONE)
        v->error = wj_error_new(WJ_ERROR_INVALID, "bad IR in function %u: %s", v->ir->function, cause);
    else
        v->error = wj_error_new(WJ_ERROR_INVALID, "bad IR in function %u, at v%u (%s) in b%u: %s", v->ir->function,
                                inst, wj_op_describe(v->ir->insts[inst].op)->text, v->block_of[inst], cause);
    wj_arena_abandon(&v->arena);
}

static bool is_within(uint32_t first, uint32_t count, uint32_t size) { return (uint64_t)first + count <= size; }

static void check_layout(wj_verifier *v) {
    const wj_ir *ir = v->ir;
    if (ir->block_count == 0) wj_verifier_reject(v, WJ_NONE, "there is no block");
    uint32_t next_inst = 0;
    for (uint32_t index = 0; index < ir->block_count; index++) {
        const wj_block *block = &ir->blocks[index];
        if (block->first_inst != next_inst || !is_within(next_inst, block->inst_count, ir->inst_count))
            wj_verifier_reject(v, WJ_NONE, "the instructions of b%u do not follow those of the block before", index);
        if (block->param_count >= block->inst_count) wj_verifier_reject(v, WJ_NONE, "b%u has no terminator", index);
        if (!is_within(block->first_edge, block->edge_count, ir->edge_count))
            wj_verifier_reject(v, WJ_NONE, "the edges of b%u are out of range", index);
        next_inst += block->inst_count;
    }
    if (next_inst != ir->inst_count) wj_verifier_reject(v, WJ_NONE, "v%u is in no block", next_inst);
}

static void check_inst_shape(wj_verifier *v, const wj_block *block, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    const wj_op_info *info = wj_op_describe(inst->op);
    uint32_t position = index - block->first_inst;
    if (!info->text[0]) wj_verifier_reject(v, index, "%u is no operation", inst->op);
    if (inst->type > WJ_ANYREF) wj_verifier_reject(v, index, "%u is no type", inst->type);
    if ((inst->op == WJ_OP_PARAM) != (position < block->param_count))
        wj_verifier_reject(v, index, "a block starts with its parameters, and has no others");
    if (((info->effects & WJ_ENDS_BLOCK) != 0) != (position == block->inst_count - 1))
        wj_verifier_reject(v, index, "a block ends with its terminator, and has no other");
    if (wj_op_has_list(inst->op)) {
        if (!is_within(inst->list.first, inst->list.count, v->ir->operand_count))
            wj_verifier_reject(v, index, "its operands are out of range");
        return;
    }
    for (uint32_t i = 0; i < wj_inst_operand_count(inst); i++)
        if (inst->args[i] == WJ_NONE) wj_verifier_reject(v, index, "operand %u is missing", i);
}

static bool has_right_edge_count(uint32_t op, uint32_t count) {
    if (op == WJ_OP_SWITCH) return count >= 1;
    return count == (op == WJ_OP_BRANCH || op == WJ_OP_CATCH ? 2 : op == WJ_OP_JUMP ? 1 : 0);
}

static void check_edges(wj_verifier *v, const wj_block *block, bool *is_loop) {
    const wj_ir *ir = v->ir;
    uint32_t last = block->first_inst + block->inst_count - 1;
    if (!has_right_edge_count(ir->insts[last].op, block->edge_count))
        wj_verifier_reject(v, last, "it cannot have %u edges", block->edge_count);
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const wj_edge *edge = &ir->edges[block->first_edge + i];
        if (edge->target == 0) wj_verifier_reject(v, last, "edge %u leads to the entry", i);
        if (edge->target >= ir->block_count) wj_verifier_reject(v, last, "edge %u leads to no block", i);
        uint32_t arg_count = ir->blocks[edge->target].param_count;
        if (arg_count && !is_within(edge->first_arg, arg_count, ir->operand_count))
            wj_verifier_reject(v, last, "the arguments of edge %u are out of range", i);
        if (edge->site != WJ_NONE && edge->site >= ir->edge_site_count)
            wj_verifier_reject(v, last, "the site of edge %u is out of range", i);
        if (edge->flags & WJ_EDGE_BACK) is_loop[edge->target] = true;
    }
}

static void check_exceptions(wj_verifier *v, const wj_block *block) {
    const wj_ir *ir = v->ir;
    uint32_t body = block->first_inst + block->param_count, last = block->first_inst + block->inst_count - 1;
    uint32_t ending = ir->insts[last].op;
    for (uint32_t i = body; i < last; i++) {
        if (ir->insts[i].op == WJ_OP_EXCEPTION_CAUGHT && (i != body || block == ir->blocks))
            wj_verifier_reject(v, i, "it must start a block that a catch leads to");
        if (ir->insts[i].op == WJ_OP_THROW && (i + 1 != last || (ending != WJ_OP_CATCH && ending != WJ_OP_TRAP)))
            wj_verifier_reject(v, i, "a catch or a trap must follow it");
    }
    if (ending == WJ_OP_CATCH) {
        uint32_t caught = last == body ? ending : ir->insts[wj_caught_inst(ir, last)].op;
        if (caught != WJ_OP_THROW && !wj_op_is_plain_call(caught))
            wj_verifier_reject(v, last, "it must follow a call or a throw");
    }
    for (uint32_t i = 0; i < block->edge_count; i++) {
        const wj_block *target = &ir->blocks[ir->edges[block->first_edge + i].target];
        bool lands = ir->insts[target->first_inst + target->param_count].op == WJ_OP_EXCEPTION_CAUGHT;
        if (lands != (ending == WJ_OP_CATCH && i == 1))
            wj_verifier_reject(v, last, "edge %u must %slead to an exception.caught", i, lands ? "not " : "");
    }
}

static void check_blocks(wj_verifier *v) {
    const wj_ir *ir = v->ir;
    bool *is_loop = WJ_NEW_ZEROED(&v->arena, bool, ir->block_count);
    for (const wj_block *block = ir->blocks; block < ir->blocks + ir->block_count; block++) {
        for (uint32_t i = 0; i < block->inst_count; i++) check_inst_shape(v, block, block->first_inst + i);
        check_edges(v, block, is_loop);
        check_exceptions(v, block);
    }
    for (uint32_t block = 0; block < ir->block_count; block++)
        if (is_loop[block] != ((ir->blocks[block].flags & WJ_BLOCK_LOOP) != 0))
            wj_verifier_reject(v, WJ_NONE, "b%u must be marked as a loop exactly if a back edge leads to it", block);
}

/* Without its back edges the graph must sort topologically. */
static void check_cycles(wj_verifier *v) {
    const wj_ir *ir = v->ir;
    uint32_t *waiting = WJ_NEW_ZEROED(&v->arena, uint32_t, ir->block_count);
    uint32_t *ready = WJ_NEW(&v->arena, uint32_t, ir->block_count), count = 0;
    for (const wj_block *block = ir->blocks; block < ir->blocks + ir->block_count; block++)
        for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
            if (!(ir->edges[i].flags & WJ_EDGE_BACK)) waiting[ir->edges[i].target]++;
    for (uint32_t block = 0; block < ir->block_count; block++)
        if (waiting[block] == 0) ready[count++] = block;
    while (count > 0) {
        const wj_block *block = &ir->blocks[ready[--count]];
        for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
            if (!(ir->edges[i].flags & WJ_EDGE_BACK) && --waiting[ir->edges[i].target] == 0)
                ready[count++] = ir->edges[i].target;
    }
    for (uint32_t block = 0; block < ir->block_count; block++)
        if (waiting[block]) wj_verifier_reject(v, WJ_NONE, "a cycle with no back edge leads to b%u", block);
}

/* A caught call has no results where it threw. */
static void check_caught_use(wj_verifier *v, wj_value value, uint32_t user) {
    const wj_ir *ir = v->ir;
    const wj_block *block = &ir->blocks[v->block_of[value]];
    uint32_t last = block->first_inst + block->inst_count - 1;
    if (ir->insts[last].op != WJ_OP_CATCH || value < wj_caught_inst(ir, last)) return;
    const wj_edge *returned = &ir->edges[block->first_edge], *thrown = returned + 1;
    bool is_missing = user != last && !wj_dominates(v->dominance, returned->target, v->block_of[user]);
    for (uint32_t i = 0; user == last && i < ir->blocks[thrown->target].param_count; i++)
        is_missing |= ir->operands[thrown->first_arg + i] == value;
    if (is_missing) wj_verifier_reject(v, user, "v%u is used where its call may have thrown", value);
}

static void check_use(void *data, wj_value value, uint32_t user) {
    wj_verifier *v = data;
    if (value >= user) wj_verifier_reject(v, user, "v%u is used before its definition", value);
    if (v->ir->insts[value].type == WJ_VOID) wj_verifier_reject(v, user, "v%u is not a value", value);
    if (!wj_dominates(v->dominance, v->block_of[value], v->block_of[user]))
        wj_verifier_reject(v, user, "v%u, in b%u, does not dominate this use", value, v->block_of[value]);
    check_caught_use(v, value, user);
}

static void check_dominance(wj_verifier *v) {
    const wj_ir *ir = v->ir;
    v->predecessors = wj_find_predecessors(&v->arena, ir);
    v->dominance = wj_find_dominance(&v->arena, ir, v->predecessors);
    for (uint32_t block = 0; block < ir->block_count; block++)
        if (v->dominance[block].position == WJ_NONE) wj_verifier_reject(v, WJ_NONE, "b%u is unreachable", block);
    uint32_t *seen = WJ_NEW_NONE(&v->arena, uint32_t, ir->block_count);
    for (uint32_t block = 0; block < ir->block_count; block++) wj_visit_uses(ir, block, seen, check_use, v);
}

static void verify(void *data) {
    wj_verifier *v = data;
    check_layout(v);
    v->block_of = wj_find_blocks_of_insts(&v->arena, v->ir);
    check_blocks(v);
    check_dominance(v);
    check_cycles(v);
    wj_verify_types(v);
    if (v->ir->homes) wj_verify_homes(v);
}

wj_error *wj_ir_verify(const wj_ir *ir, const wj_module_info *module) {
    wj_verifier v = {.ir = ir, .module = module};
    bool passed = wj_arena_run(&v.arena, verify, &v);
    wj_arena_free(&v.arena);
    return passed || v.error ? v.error : wj_error_out_of_memory();
}
