/* The record and the base of a memory other than the first take up to three loads to find. So each is found once, and
 * held in a value: from before the loops around an access, or else from the start of its block.
 *
 * A record never moves, nor does a base that has a guard region. Any other base may move in a call or a memory.grow,
 * and is held only through a loop that has none, from the end of the one block that enters it. */
#include "x64/lower/lower.h"

enum {
    MOST_HELD = 8,   /* from one place */
    MOST_LEVELS = 3, /* of loops that a value is held through */
};

static vreg load_base(lowerer *l, vreg record) {
    return integer_load(l, X_MOV, 8, from_memory(record, offsetof(wj_memory, base)));
}

/* Returns NO_VREG if too many are held already. */
static vreg hold(lowerer *l, held_list *list, uint32_t memory, bool is_base) {
    for (const held *h = list->items; h < list->items + list->count; h++)
        if (h->memory == memory && h->is_base == is_base) return h->vreg;
    if (list->count == MOST_HELD) return NO_VREG;
    vreg v = new_vreg(l, CLASS_INTEGER);
    WJ_PUSH(l->machine->arena, *list, (held){v, memory, is_base});
    return v;
}

/* Nothing may stand between a call and its catch. */
static bool can_hold_through(const loop *around, bool may_move) {
    if (around->header->dominator->end->op == WJ_OP_CATCH) return false;
    return !may_move || (!around->runs_anything && around->entry_count == 1);
}

static vreg find_held(lowerer *l, uint32_t memory, bool is_base, bool may_move) {
    const block *here = l->current->block;
    held_list *list = may_move ? NULL : &l->held_from_start;
    const loop *around = loop_around(&l->loops, here);
    for (int i = 0; i < MOST_LEVELS && around && can_hold_through(around, may_move); i++, around = around->parent)
        list = &l->held_from_end[around->header->dominator->order];
    return list ? hold(l, list, memory, is_base) : NO_VREG;
}

vreg held_record(lowerer *l, uint32_t memory) {
    if (memory == 0) {
        if (l->first_memory == NO_VREG) l->first_memory = new_vreg(l, CLASS_INTEGER);
        return l->first_memory;
    }
    vreg record = find_held(l, memory, false, false);
    return record != NO_VREG ? record : memory_of(l, memory);
}

vreg held_base(lowerer *l, const node *access) {
    if (access->index == 0) return MEMORY_BASE;
    vreg base = find_held(l, access->index, true, is_checked(l->module, access));
    return base != NO_VREG ? base : load_base(l, held_record(l, access->index));
}

void load_held(lowerer *l, held_list *list) {
    for (const held *h = list->items; h < list->items + list->count; h++) {
        vreg record = memory_of(l, h->memory);
        vreg value = h->is_base ? load_base(l, record) : record;
        l->aliases.items[h->vreg] = value;
    }
    list->count = 0;
}
