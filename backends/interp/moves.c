/* Moves between slots: single ones, and the parallel ones of edges and returns. */
#include "translator.h"
#include "vector.h"

void emit_constant(translator *t, uint32_t to, const wj_inst *constant) {
    if (constant->type == WJ_V128) {
        begin_step(t, STEP_SET_VECTOR);
        for (int i = 0; i < VECTOR_WORDS; i++) put_word(t, t->ir->vectors[constant->index].u32[i]);
    } else if (constant->imm > UINT32_MAX) {
        begin_step(t, STEP_SET64);
        put_wide(t, constant->imm);
    } else {
        begin_step(t, STEP_SET32);
        put_word(t, (word)constant->imm);
    }
    put_word(t, to);
}

void emit_slot_move(translator *t, uint32_t to, uint32_t from, wj_type type) {
    if (to == from) return;
    begin_step(t, type == WJ_V128 ? STEP_MOVE_VECTOR : STEP_MOVE);
    put_word(t, from);
    put_word(t, to);
}

void emit_value_move(translator *t, uint32_t to, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    if (home_of(t, value) == WJ_NONE) {
        emit_constant(t, to, inst);
    } else if (is_pending(t, value)) {
        t->words.items[t->values[value].result_word] = to;
    } else {
        emit_slot_move(t, to, home_of(t, value), inst->type);
    }
}

/* Adds to the parallel move. A vector moves as two halves, since homes may overlap by one. */
static void plan_move(translator *t, uint32_t to, wj_value value) {
    uint32_t from = home_of(t, value);
    if (from == to || from == WJ_NONE) return;
    for (uint32_t half = 0; half < wj_type_slots(inst_of(t, value)->type); half++) {
        WJ_PUSH(&t->arena, t->moves, (slot_move){to + half, from + half});
        t->slot_states[to + half].source = from + half + 1;
        t->slot_states[from + half].readers++;
    }
}

/* Fills `to` if nothing still needs it, then the slot that it was filled from, and so on. */
static void move_chain(translator *t, uint32_t to) {
    slot_state *states = t->slot_states;
    while (states[to].source && states[to].readers == 0) {
        uint32_t from = states[to].source - 1;
        emit_slot_move(t, to, from, WJ_I64);
        states[to].source = 0;
        states[from].readers--;
        to = from;
    }
}

static void emit_planned_moves(translator *t) {
    slot_state *states = t->slot_states;
    for (uint32_t i = 0; i < t->moves.count; i++) move_chain(t, t->moves.items[i].to);
    /* Only cycles are left. Setting one source aside makes a cycle a chain. */
    uint32_t aside = scratch_slot(t, TEMPORARY);
    for (uint32_t i = 0; i < t->moves.count; i++) {
        slot_move move = t->moves.items[i];
        if (!states[move.to].source) continue;
        emit_slot_move(t, aside, move.from, WJ_I64);
        states[move.to].source = aside + 1;
        states[aside].readers++;
        states[move.from].readers--;
        move_chain(t, move.from);
    }
    t->moves.count = 0;
}

/* The home of parameter `i` of an edge's target, or WJ_NONE if nothing reads it. */
static uint32_t parameter_home(const translator *t, const wj_edge *edge, uint32_t i) {
    wj_value parameter = t->ir->blocks[edge->target].first_inst + i;
    return t->values[parameter].uses ? t->ir->homes[parameter] : WJ_NONE;
}

bool edge_has_moves(const translator *t, const wj_edge *edge) {
    for (uint32_t i = 0; i < t->ir->blocks[edge->target].param_count; i++) {
        uint32_t to = parameter_home(t, edge, i);
        if (to != WJ_NONE && to != home_of(t, t->ir->operands[edge->first_arg + i])) return true;
    }
    return false;
}

void emit_edge_moves(translator *t, const wj_edge *edge) {
    uint32_t count = t->ir->blocks[edge->target].param_count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t to = parameter_home(t, edge, i);
        if (to != WJ_NONE) plan_move(t, to, t->ir->operands[edge->first_arg + i]);
    }
    emit_planned_moves(t);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t to = parameter_home(t, edge, i);
        wj_value argument = t->ir->operands[edge->first_arg + i];
        if (to != WJ_NONE && home_of(t, argument) == WJ_NONE) emit_constant(t, to, inst_of(t, argument));
    }
}

void emit_results(translator *t, const wj_value *values, uint32_t count) {
    for (uint32_t i = 0, to = 0; i < count; i++) {
        plan_move(t, to, values[i]);
        to += wj_type_slots(inst_of(t, values[i])->type);
    }
    emit_planned_moves(t);
    for (uint32_t i = 0, to = 0; i < count; i++) {
        if (home_of(t, values[i]) == WJ_NONE) emit_constant(t, to, inst_of(t, values[i]));
        to += wj_type_slots(inst_of(t, values[i])->type);
    }
}

/* Has the step that makes an argument store it straight in the callee's frame, where that is safe. */
static bool redirect(translator *t, uint32_t to, wj_value value) {
    const value_info *info = &t->values[value];
    if (info->uses != 1 || info->result_word == 0 || info->result_word < t->outgoing_free_from) return false;
    t->words.items[info->result_word] = to;
    return true;
}

void emit_arguments(translator *t, const wj_value *values, uint32_t count) {
    /* Moves come before constants, so that fewer kinds of pair need fusing. */
    for (int constants = 0; constants <= 1; constants++) {
        uint32_t to = t->outgoing;
        for (uint32_t i = 0; i < count; i++) {
            bool is_constant = home_of(t, values[i]) == WJ_NONE;
            if (is_constant == constants && !redirect(t, to, values[i])) emit_value_move(t, to, values[i]);
            to += wj_type_slots(inst_of(t, values[i])->type);
        }
    }
}
