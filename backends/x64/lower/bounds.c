/* Explicit bounds checks. A check stands where its access did, even if a later instruction performs the access. A
 * memory never shrinks, so an access needs none if it lies within the declared size, or within an earlier access. */
#include "x64/lower/lower.h"

/* How far past its address an access reaches. An offset that is cut down is still far outside any memory. */
static uint64_t extent_of(const node *access) {
    return (access->imm < INT64_MAX ? access->imm : INT64_MAX) + bytes_of(access);
}

static bool is_within_declared_size(const lowerer *l, const node *access) {
    uint64_t pages = l->module->memories[access->index].min;
    uint64_t size = (pages < UINT32_MAX ? pages : UINT32_MAX) * WJ_PAGE_SIZE;
    return extent_of(access) <= size && possible_bits(access->args[0]) <= size - extent_of(access);
}

void plan_check(lowerer *l, const node *access) {
    const node *address = access->args[0];
    if ((l->module->guarded && address->type == WJ_I32) || is_within_declared_size(l, access)) return;
    if (!l->last_checked) l->last_checked = WJ_NEW_ZEROED(l->graph->arena, const node *, l->node_count);
    const node *earlier = l->last_checked[address->id];
    if (earlier && earlier->block == access->block && earlier->index == access->index &&
        extent_of(access) <= extent_of(earlier))
        return;
    l->last_checked[address->id] = access;
    l->needs_check[access->id] = true;
}

static void compare_with_size(lowerer *l, vreg memory, vreg value, condition if_outside) {
    put(l, X_CMP, 8, value, from_memory(memory, offsetof(wj_memory, size)));
    trap_if(l, if_outside, WJ_TRAP_MEMORY_BOUNDS);
}

void lower_check(lowerer *l, const node *access) {
    vreg address = use(l, access->args[0]);
    if (access->index == 0 && l->first_memory == NO_VREG) l->first_memory = new_vreg(l, CLASS_INTEGER);
    vreg memory = access->index == 0 ? l->first_memory : memory_of(l, access->index);
    uint64_t extent = extent_of(access);
    if (extent <= WJ_MEMORY_MARGIN) {
        source limit = from_memory(memory, offsetof(wj_memory, inner_size));
        limit.origin = access;
        put(l, X_CHECK_BOUNDS, 8, address, limit)->immediate = (int32_t)extent;
        return;
    }
    /* Inside the memory, an address cannot overflow with its extent. */
    if (access->args[0]->type == WJ_I64) compare_with_size(l, memory, address, CC_ABOVE_EQUAL);
    vreg end = extent <= INT32_MAX ? integer_load(l, X_LEA, 8, from_memory(address, extent))
                                   : integer_op(l, X_ADD, 8, integer_constant(l, extent), address);
    compare_with_size(l, memory, end, CC_ABOVE);
}
