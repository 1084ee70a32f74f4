/* Explicit bounds checks. A check stands where its access did, even if a later instruction performs the access. A
 * memory never shrinks, so an access needs none if it lies within the declared size, or within an access that dominates
 * it. */
#include "x64/lower/lower.h"

/* How far past its address an access reaches. An offset that is cut down is still far outside any memory. */
static uint64_t extent_of(const node *access) {
    return (access->imm < INT64_MAX ? access->imm : INT64_MAX) + bytes_of(access);
}

static void plan_check(lowerer *l, const node *access) {
    const node *address = access->args[0];
    if (!is_checked(l->module, access) || access->proofs & IS_IN_BOUNDS) return;
    const node *earlier = l->last_checked[address->id];
    if (earlier && dominates(earlier->block, access->block) && earlier->index == access->index &&
        extent_of(access) <= extent_of(earlier))
        return;
    l->last_checked[address->id] = access;
    l->needs_check[access->id] = true;
}

void plan_checks(lowerer *l) {
    bool has_checks = !l->module->guarded;
    for (uint32_t i = 0; i < l->module->memory_count; i++) has_checks |= l->module->memories[i].is_64;
    if (!has_checks) return;
    graph *g = l->graph;
    graph_find_dominators(g);
    l->last_checked = WJ_NEW_ZEROED(g->arena, const node *, g->node_count);
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        const node_list *body = &g->blocks.items[i]->body;
        for (uint32_t k = 0; k < body->count; k++)
            if (accesses_memory(body->items[k])) plan_check(l, body->items[k]);
    }
}

/* The access starts `distance` past the value. */
static void compare_with_size(lowerer *l, vreg memory, vreg value, int64_t distance, condition if_outside) {
    put(l, X_CMP, 8, value, from_memory(memory, offsetof(wj_memory, size)));
    trap_if(l, if_outside, WJ_TRAP_MEMORY_BOUNDS)->displacement = distance < INT32_MAX ? (int32_t)distance : INT32_MAX;
}

void lower_check(lowerer *l, const node *access) {
    vreg address = use(l, access->args[0]);
    vreg memory = held_record(l, access->index);
    uint64_t extent = extent_of(access);
    if (extent <= WJ_MEMORY_MARGIN) {
        source limit = from_memory(memory, offsetof(wj_memory, inner_size));
        limit.origin = access;
        put(l, X_CHECK_BOUNDS, 8, address, limit)->immediate = (int32_t)extent;
        return;
    }
    /* Inside the memory, an address cannot overflow with its extent. */
    if (access->args[0]->type == WJ_I64)
        compare_with_size(l, memory, address, (int64_t)(extent - bytes_of(access)), CC_ABOVE_EQUAL);
    vreg end = extent <= INT32_MAX ? integer_load(l, X_LEA, 8, from_memory(address, extent))
                                   : integer_op(l, X_ADD, 8, integer_constant(l, extent), address);
    compare_with_size(l, memory, end, -(int64_t)bytes_of(access), CC_ABOVE);
}
