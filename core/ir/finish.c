/* Turns a draft into pruned SSA form, in one pass over its blocks.
 *
 * The pass knows the current value of each tracked variable. A forward edge takes a snapshot of those that are live at
 * its target, and the target gets a parameter where the snapshots differ. An edge that retreats comes too late for
 * that, so its target also gets a parameter for each live variable that may change on the way round. */
#include "core/ir/builder.h"
#include "core/ir/dispatch.h"
#include "core/ir/homes.h"
#include "core/ir/liveness.h"

typedef struct block_state {
    uint32_t latest_edge; /* the last edge to it that has its own arguments, or WJ_NONE */
    uint32_t added_count; /* parameters for variables, which follow the declared ones */
    uint32_t live_count;
    uint32_t *bits; /* of the live variables, listed by the first edge; once a header has begun, of the added ones */
} block_state;

typedef struct finisher {
    wj_builder *builder;
    wj_arena *arena;
    const wj_draft_block *drafts;
    uint32_t block_count;
    wj_liveness liveness;
    wj_value *renamed;    /* see final_value */
    wj_value *current;    /* by bit */
    uint32_t *slots;      /* by variable, or WJ_NONE; NULL if no variable needs a slot */
    block_state *states;  /* by block */
    wj_value **snapshots; /* by edge, or NULL */
    uint32_t *shared;     /* by edge: the edge whose arguments it uses, which may be itself */
    uint32_t *positions;  /* scratch: which live variables of a block need a parameter */
    WJ_ARRAY(wj_inst) insts;
    WJ_ARRAY(uint32_t) homes;
    WJ_ARRAY(wj_value) operands;
    wj_block *blocks;
    wj_edge *edges;
} finisher;

/* The table is shifted by one, so that WJ_NONE wraps round to an entry that holds WJ_NONE. */
static wj_value final_value(const finisher *f, wj_value draft) { return f->renamed[(uint32_t)(draft + 1)]; }

static void reserve_insts(finisher *f, uint32_t count) {
    WJ_RESERVE(f->arena, f->insts, count);
    WJ_RESERVE(f->arena, f->homes, count);
}

static inline wj_value append(finisher *f, wj_inst inst, uint32_t home) {
    WJ_PUSH(f->arena, f->insts, inst);
    WJ_PUSH(f->arena, f->homes, home);
    return f->insts.count - 1;
}

static wj_inst bare_inst(uint32_t op, wj_type type, uint32_t offset) {
    return (wj_inst){.op = op, .type = type, .offset = offset, .args = {WJ_NONE, WJ_NONE, WJ_NONE}};
}

static uint32_t block_offset(const finisher *f, uint32_t block) {
    return f->builder->insts.items[f->drafts[block].first_inst].inst.offset;
}

static wj_value append_zero(finisher *f, wj_type type, uint32_t home) {
    static const uint16_t ops[] = {[WJ_I32] = WJ_OP_I32_CONST,
                                   [WJ_I64] = WJ_OP_I64_CONST,
                                   [WJ_F32] = WJ_OP_F32_CONST,
                                   [WJ_F64] = WJ_OP_F64_CONST,
                                   [WJ_V128] = WJ_OP_V128_CONST};
    wj_inst zero = bare_inst(wj_type_is_ref(type) ? WJ_OP_REF_NULL : ops[type], type, block_offset(f, 0));
    if (type == WJ_V128) {
        zero.index = f->builder->vectors.count;
        WJ_PUSH(f->arena, f->builder->vectors, (wj_v128){{0}});
    }
    return append(f, zero, home);
}

static void append_slot_set(finisher *f, uint32_t slot, wj_value value, uint32_t offset) {
    wj_inst set = bare_inst(WJ_OP_SLOT_SET, WJ_VOID, offset);
    set.index = slot;
    set.args[0] = value;
    append(f, set, WJ_NONE);
}

static void list_live_bits(const finisher *f, uint32_t block) {
    uint32_t count = 0, words = f->liveness.words;
    const uint64_t *live = f->liveness.live + (size_t)block * words;
    for (uint32_t word = 0; word < words; word++) count += __builtin_popcountll(live[word]);
    uint32_t *bits = f->states[block].bits = WJ_NEW(f->arena, uint32_t, count);
    f->states[block].live_count = count;
    for (uint32_t word = 0; word < words; word++)
        for (uint64_t rest = live[word]; rest; rest &= rest - 1) *bits++ = word * 64 + __builtin_ctzll(rest);
}

/* Gives a zero to each variable that may be read before it is set, and a slot to each that needs one. */
static void start_variables(finisher *f) {
    wj_builder *builder = f->builder;
    list_live_bits(f, 0);
    const uint32_t *bits = f->states[0].bits;
    for (uint32_t i = 0; i < f->states[0].live_count; i++) {
        const wj_variable *variable = &builder->variables.items[f->liveness.variables[bits[i]]];
        f->current[bits[i]] = append_zero(f, variable->type, variable->home);
    }
    for (uint32_t i = 0; i < builder->variables.count; i++) {
        const wj_variable *variable = &builder->variables.items[i];
        if (variable->read_count == 0 || f->liveness.bits[i] != WJ_NONE) continue;
        if (!f->slots) f->slots = WJ_NEW_NONE(f->arena, uint32_t, builder->variables.count);
        f->slots[i] = builder->slots.count;
        WJ_PUSH(f->arena, builder->slots, (wj_frame_slot){WJ_NONE, variable->type});
        append_slot_set(f, f->slots[i], append_zero(f, variable->type, WJ_NONE), block_offset(f, 0));
    }
}

/* Gives an edge its declared arguments, and after them the `count` items of `values` that `picks` names. */
static void pass_arguments(finisher *f, uint32_t edge, const wj_value *values, const uint32_t *picks, uint32_t count) {
    const wj_edge *draft = &f->builder->edges.items[edge].edge;
    uint32_t declared = f->drafts[draft->target].param_count;
    WJ_RESERVE(f->arena, f->operands, (size_t)declared + count);
    f->edges[edge].first_arg = f->operands.count;
    wj_value *args = f->operands.items + f->operands.count;
    for (uint32_t i = 0; i < declared; i++) args[i] = final_value(f, f->builder->operands.items[draft->first_arg + i]);
    for (uint32_t i = 0; i < count; i++) args[declared + i] = values[picks[i]];
    f->operands.count += declared + count;
}

/* Whether only the block before leads to this one, by one edge, so that the current values simply carry on. */
static bool is_fallen_into(const finisher *f, uint32_t block) {
    wj_edge_list incoming = f->drafts[block].incoming;
    return incoming.first == incoming.last && f->builder->edges.items[incoming.first].source + 1 == block;
}

/* Leaves in `merged` the value that all snapshots agree on, or WJ_NONE. */
static void compare_snapshots(const finisher *f, uint32_t block, wj_value *merged, uint32_t count) {
    const wj_draft_edge *edges = f->builder->edges.items;
    memcpy(merged, f->snapshots[f->states[block].latest_edge], count * sizeof *merged);
    for (uint32_t edge = f->drafts[block].incoming.first; edge != WJ_NONE; edge = edges[edge].next) {
        const wj_value *snapshot = f->snapshots[edge];
        if (!snapshot || edge == f->states[block].latest_edge) continue;
        for (uint32_t i = 0; i < count; i++) merged[i] = snapshot[i] == merged[i] ? merged[i] : WJ_NONE;
    }
}

static void merge_variables(finisher *f, uint32_t block) {
    uint32_t *bits = f->states[block].bits, count = f->states[block].live_count, added = 0;
    bool is_header = f->liveness.last_source[block] >= block;
    const uint64_t *changing = f->liveness.changing + (size_t)block * f->liveness.words;
    uint32_t *positions = f->positions; /* it overwrites the merged values as they are used */
    compare_snapshots(f, block, positions, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t bit = bits[i];
        wj_value value = positions[i];
        if (value == WJ_NONE || (is_header && changing[bit / 64] >> bit % 64 & 1)) {
            const wj_variable *variable = &f->builder->variables.items[f->liveness.variables[bit]];
            value = append(f, bare_inst(WJ_OP_PARAM, variable->type, block_offset(f, block)), variable->home);
            positions[added++] = i;
        }
        f->current[bit] = value;
    }
    const wj_draft_edge *edges = f->builder->edges.items;
    for (uint32_t edge = f->drafts[block].incoming.first; edge != WJ_NONE; edge = edges[edge].next)
        if (f->snapshots[edge]) pass_arguments(f, edge, f->snapshots[edge], positions, added);
    f->states[block].added_count = added;
    if (is_header)
        for (uint32_t i = 0; i < added; i++) bits[i] = bits[positions[i]];
}

static void leave_by_edge(finisher *f, uint32_t block, uint32_t edge) {
    const wj_draft_edge *drafts = f->builder->edges.items;
    uint32_t target = drafts[edge].edge.target;
    block_state *state = &f->states[target];
    f->edges[edge] = drafts[edge].edge;
    if (drafts[edge].edge.flags & WJ_EDGE_BACK) f->blocks[target].flags |= WJ_BLOCK_LOOP;

    uint32_t latest = state->latest_edge;
    if (latest != WJ_NONE && drafts[latest].source == block &&
        (f->drafts[target].param_count == 0 || drafts[latest].edge.first_arg == drafts[edge].edge.first_arg)) {
        f->shared[edge] = latest;
        return;
    }
    f->shared[edge] = state->latest_edge = edge;
    if (target <= block || is_fallen_into(f, target)) {
        pass_arguments(f, edge, f->current, state->bits, state->added_count);
        return;
    }
    if (!state->bits) list_live_bits(f, target);
    const uint32_t *bits = state->bits, count = state->live_count;
    wj_value *snapshot = f->snapshots[edge] = WJ_NEW(f->arena, wj_value, count);
    for (uint32_t i = 0; i < count; i++) snapshot[i] = f->current[bits[i]];
}

static void copy_list(finisher *f, wj_inst *inst) {
    WJ_RESERVE(f->arena, f->operands, inst->list.count);
    uint32_t first = inst->list.first;
    inst->list.first = f->operands.count;
    for (uint32_t i = 0; i < inst->list.count; i++)
        f->operands.items[f->operands.count++] = final_value(f, f->builder->operands.items[first + i]);
}

/* Turns the block's placeholders into the current values, or into reads of slots. */
static void resolve_reads(const finisher *f, uint32_t block) {
    const wj_access *reads = f->builder->reads.items;
    for (uint32_t i = f->drafts[block].first_read; i < f->drafts[block + 1].first_read; i++) {
        uint32_t bit = f->liveness.bits[reads[i].variable];
        if (bit != WJ_NONE) {
            f->renamed[reads[i].value + 1] = f->current[bit];
            continue;
        }
        wj_inst *get = &f->builder->insts.items[reads[i].value].inst;
        get->op = WJ_OP_SLOT_GET;
        get->index = f->slots[reads[i].variable]; /* NOLINT(clang-analyzer-core.NullDereference): it has no bit */
    }
}

/* Copies the draft instructions from `first` up to `end`. Where placeholders come is hard to predict, so each is copied
 * like the rest, and then overwritten. */
static void copy_insts(finisher *f, uint32_t first, uint32_t end) {
    reserve_insts(f, end - first);
    const wj_draft_inst *drafts = f->builder->insts.items;
    uint32_t count = f->insts.count;
    for (uint32_t i = first; i < end; i++) {
        const wj_inst *draft = &drafts[i].inst;
        wj_inst *inst = &f->insts.items[count];
        *inst = *draft;
        if (wj_op_has_list(draft->op)) {
            copy_list(f, inst);
        } else {
            inst->args[0] = final_value(f, draft->args[0]);
            inst->args[1] = final_value(f, draft->args[1]);
            inst->args[2] = final_value(f, draft->args[2]);
        }
        f->homes.items[count] = drafts[i].home;
        uint32_t is_kept = draft->op != WJ_DRAFT_READ;
        f->renamed[i + 1] |= count * is_kept;
        count += is_kept;
    }
    f->insts.count = f->homes.count = count;
}

static void set_slot_before_last(finisher *f, uint32_t slot, wj_value value) {
    wj_inst last = f->insts.items[--f->insts.count];
    uint32_t home = f->homes.items[--f->homes.count];
    append_slot_set(f, slot, value, last.offset);
    append(f, last, home);
}

static void apply_writes(finisher *f, uint32_t block) {
    for (uint32_t i = f->drafts[block].first_write; i < f->drafts[block + 1].first_write; i++) {
        wj_access write = f->builder->writes.items[i];
        uint32_t bit = f->liveness.bits[write.variable];
        if (bit != WJ_NONE)
            f->current[bit] = final_value(f, write.value);
        else if (f->slots && f->slots[write.variable] != WJ_NONE)
            set_slot_before_last(f, f->slots[write.variable], final_value(f, write.value));
    }
}

/* The terminator; or the call before a catch, since either way out of that must find the slots set. */
static uint32_t start_of_ending(const finisher *f, uint32_t terminator) {
    const wj_draft_inst *drafts = f->builder->insts.items;
    if (drafts[terminator].inst.op != WJ_OP_CATCH) return terminator;
    uint32_t call = terminator - 1;
    while (drafts[call].inst.op == WJ_OP_RESULT) call--;
    return call;
}

static void finish_block(finisher *f, uint32_t index) {
    const wj_draft_block *draft = &f->drafts[index];
    wj_block *block = &f->blocks[index];
    uint32_t body = draft->first_inst + draft->param_count, terminator = draft[1].first_inst - 1;
    block->first_inst = f->insts.count;
    if (draft->param_count) copy_insts(f, draft->first_inst, body);
    if (index > 0 && !is_fallen_into(f, index)) merge_variables(f, index);
    block->param_count = f->insts.count - block->first_inst;
    if (index == 0) start_variables(f);
    resolve_reads(f, index);

    uint32_t last = start_of_ending(f, terminator);
    copy_insts(f, body, last + 1);
    apply_writes(f, index);
    if (last < terminator) {
        /* Slots were set in front of the call, which moved it. */
        f->renamed[last + 1] = f->insts.count - 1;
        copy_insts(f, last + 1, terminator + 1);
    }

    block->inst_count = f->insts.count - block->first_inst;
    block->first_edge = draft->first_edge;
    block->edge_count = draft[1].first_edge - draft->first_edge;
    for (uint32_t edge = draft->first_edge; edge < draft[1].first_edge; edge++) leave_by_edge(f, index, edge);
}

/* Puts the new slots above every other home. Returns the size of the frame. */
static uint32_t place_slots(const finisher *f) {
    uint32_t size = 0;
    for (uint32_t i = 0; i < f->insts.count; i++) {
        uint32_t home = f->homes.items[i];
        uint32_t end = (home + wj_type_slots(f->insts.items[i].type)) * (home != WJ_NONE);
        size = end > size ? end : size;
    }
    for (uint32_t i = 0; i < f->builder->slots.count; i++) {
        wj_frame_slot *slot = &f->builder->slots.items[i];
        if (slot->home == WJ_NONE) slot->home = size;
        if (slot->home + wj_type_slots(slot->type) > size) size = slot->home + wj_type_slots(slot->type);
    }
    return size;
}

static void allocate_tables(finisher *f) {
    const wj_builder *builder = f->builder;
    f->renamed = WJ_NEW_ZEROED(f->arena, wj_value, (size_t)builder->insts.count + 1);
    f->renamed[0] = WJ_NONE;
    f->current = WJ_NEW(f->arena, wj_value, f->liveness.count);
    f->positions = WJ_NEW(f->arena, uint32_t, f->liveness.count);
    f->states = WJ_NEW(f->arena, block_state, f->block_count);
    for (uint32_t i = 0; i < f->block_count; i++) f->states[i] = (block_state){.latest_edge = WJ_NONE};
    f->snapshots = WJ_NEW_ZEROED(f->arena, wj_value *, builder->edges.count);
    f->shared = WJ_NEW(f->arena, uint32_t, builder->edges.count);
    f->blocks = WJ_NEW_ZEROED(f->arena, wj_block, f->block_count);
    f->edges = WJ_NEW(f->arena, wj_edge, builder->edges.count);
    reserve_insts(f, builder->insts.count);
    WJ_RESERVE(f->arena, f->operands, (size_t)builder->operands.count + builder->insts.count / 2 + 1);
}

wj_ir wj_builder_finish(wj_builder *builder) {
    finisher f = {.builder = builder, .arena = builder->arena, .block_count = builder->blocks.count};
    wj_builder_begin_block(builder, WJ_NO_EDGES);
    f.drafts = builder->blocks.items;
    wj_draft_edge *edges = builder->edges.items;
    for (uint32_t block = 1; block < f.block_count; block++)
        for (uint32_t edge = f.drafts[block].incoming.first; edge != WJ_NONE; edge = edges[edge].next)
            edges[edge].edge.target = block;

    if (builder->threads_dispatches) wj_thread_dispatches(builder);

    f.liveness = wj_find_liveness(builder, f.block_count);
    allocate_tables(&f);
    for (uint32_t block = 0; block < f.block_count; block++) finish_block(&f, block);
    for (uint32_t edge = 0; edge < builder->edges.count; edge++)
        f.edges[edge].first_arg = f.edges[f.shared[edge]].first_arg;

    wj_ir ir = {.inst_count = f.insts.count,
                .block_count = f.block_count,
                .edge_count = builder->edges.count,
                .operand_count = f.operands.count,
                .vector_count = builder->vectors.count,
                .slot_count = builder->slots.count,
                .home_count = place_slots(&f),
                .insts = f.insts.items,
                .blocks = f.blocks,
                .edges = f.edges,
                .operands = f.operands.items,
                .vectors = builder->vectors.items,
                .slots = builder->slots.items,
                .homes = f.homes.items};
    wj_compact_homes(f.arena, &ir);
    return ir;
}
