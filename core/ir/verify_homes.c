/* Verifies homes: walks back from each use of a value to its definition, and finds that nothing on the way writes the
 * value's home. The time follows the blocks in which values are live, but only for values that share a home. */
#include <wjit/order.h>

#include "core/ir/verifier.h"

typedef struct checker {
    wj_verifier *verifier;
    const wj_ir *ir;
    wj_pair_list pairs;
    wj_lists writers;   /* by home, in order. A frame slot is the writer WJ_NONE */
    wj_value *live_out; /* by block: the last value that was found live at its end */
    wj_value *live_in;
    uint32_t *stack;
} checker;

static uint32_t width_of(const checker *c, wj_value value) { return wj_type_slots(c->ir->insts[value].type); }

static void add_writer(checker *c, uint32_t home, wj_type type, wj_value writer) {
    if ((uint64_t)home + wj_type_slots(type) > c->ir->home_count)
        wj_verifier_reject(c->verifier, writer, "home %u is outside the frame", home);
    for (uint32_t i = 0; i < wj_type_slots(type); i++)
        WJ_PUSH(&c->verifier->arena, c->pairs, (wj_pair){home + i, writer});
}

static void list_writers(checker *c) {
    const wj_ir *ir = c->ir;
    for (wj_value value = 0; value < ir->inst_count; value++) {
        const wj_inst *inst = &ir->insts[value];
        if (ir->homes[value] != WJ_NONE && inst->type == WJ_VOID)
            wj_verifier_reject(c->verifier, value, "it has a home but no value");
        if (ir->homes[value] != WJ_NONE)
            add_writer(c, ir->homes[value], inst->type, value);
        else if (inst->type != WJ_VOID && !wj_inst_is_constant(inst))
            wj_verifier_reject(c->verifier, value, "it has no home");
    }
    for (uint32_t i = 0; i < ir->slot_count; i++) add_writer(c, ir->slots[i].home, ir->slots[i].type, WJ_NONE);
    c->writers = wj_group_pairs(&c->verifier->arena, c->pairs.items, c->pairs.count, ir->home_count);
}

static bool is_shared(const checker *c, uint32_t home, uint32_t width) {
    return c->writers.starts[home + width] - c->writers.starts[home] > width;
}

/* Rejects any other writer of the value's home among the instructions from `first` up to `end`. */
static void check_span(const checker *c, wj_value value, uint32_t first, uint32_t end) {
    const uint32_t *writers = c->writers.items;
    for (uint32_t home = c->ir->homes[value]; home < c->ir->homes[value] + width_of(c, value); home++) {
        uint32_t start = c->writers.starts[home], stop = c->writers.starts[home + 1];
        uint32_t low = start + WJ_FIRST_WHERE(i, stop - start, writers[start + i] >= first);
        if (low < stop && writers[low] == value) low++;
        if (low < stop && writers[low] < end)
            wj_verifier_reject(c->verifier, writers[low], "it overwrites home %u while v%u is live there", home, value);
    }
}

/* The value is live in a block up to instruction `end`. Returns whether that newly makes it live on the way in. */
static bool check_live_until(const checker *c, wj_value value, uint32_t block, uint32_t end) {
    bool is_defined_here = c->verifier->block_of[value] == block;
    check_span(c, value, is_defined_here ? value : c->ir->blocks[block].first_inst, end);
    if (is_defined_here || c->live_in[block] == value) return false;
    c->live_in[block] = value;
    return true;
}

static void check_use(const checker *c, wj_value value, uint32_t user) {
    wj_lists predecessors = c->verifier->predecessors;
    uint32_t depth = 0, start = c->verifier->block_of[user];
    if (check_live_until(c, value, start, user)) c->stack[depth++] = start;
    while (depth > 0) {
        uint32_t block = c->stack[--depth];
        for (uint32_t i = predecessors.starts[block]; i < predecessors.starts[block + 1]; i++) {
            uint32_t source = predecessors.items[i];
            if (c->live_out[source] == value) continue;
            c->live_out[source] = value;
            const wj_block *before = &c->ir->blocks[source];
            if (check_live_until(c, value, source, before->first_inst + before->inst_count)) c->stack[depth++] = source;
        }
    }
}

static void note_use(void *data, wj_value value, uint32_t user) {
    checker *c = data;
    uint32_t home = c->ir->homes[value];
    if (home != WJ_NONE && is_shared(c, home, width_of(c, value)))
        WJ_PUSH(&c->verifier->arena, c->pairs, (wj_pair){value, user});
}

static void check_live_ranges(checker *c) {
    const wj_ir *ir = c->ir;
    wj_arena *arena = &c->verifier->arena;
    uint32_t *seen = WJ_NEW_NONE(arena, uint32_t, ir->block_count);
    c->pairs.count = 0;
    for (uint32_t block = 0; block < ir->block_count; block++) wj_visit_uses(ir, block, seen, note_use, c);
    wj_lists users = wj_group_pairs(arena, c->pairs.items, c->pairs.count, ir->inst_count);
    c->live_in = WJ_NEW_NONE(arena, wj_value, ir->block_count);
    c->live_out = WJ_NEW_NONE(arena, wj_value, ir->block_count);
    c->stack = WJ_NEW(arena, uint32_t, ir->block_count);
    for (wj_value value = 0; value < ir->inst_count; value++)
        for (uint32_t i = users.starts[value]; i < users.starts[value + 1]; i++) check_use(c, value, users.items[i]);
}

void wj_verify_homes(wj_verifier *v) {
    const wj_ir *ir = v->ir;
    checker c = {.verifier = v, .ir = ir};
    list_writers(&c);
    for (uint32_t i = 0, home = 0; i < ir->type->param_count; home += width_of(&c, i++))
        if (ir->homes[i] != home) wj_verifier_reject(v, i, "the function's parameter must have home %u", home);
    for (uint32_t i = 0; i < ir->slot_count; i++)
        if (is_shared(&c, ir->slots[i].home, wj_type_slots(ir->slots[i].type)))
            wj_verifier_reject(v, WJ_NONE, "slot %u shares its home", i);
    /* An edge writes all the parameters at once, whether or not they are used. */
    for (const wj_block *block = ir->blocks; block < ir->blocks + ir->block_count; block++)
        for (uint32_t i = 0; i < block->param_count; i++)
            check_span(&c, block->first_inst + i, block->first_inst, block->first_inst + block->param_count);
    check_live_ranges(&c);
}
