/* Lays out the spill area. Webs whose lives do not overlap share a place, and vectors come first, to stay aligned. */
#include "regalloc/allocator.h"

typedef struct tenant {
    vreg web;
    uint32_t first, last;
} tenant;

typedef WJ_ARRAY(tenant) tenant_list;

static int by_first(const void *a, const void *b) {
    return (((const tenant *)a)->first > ((const tenant *)b)->first) -
           (((const tenant *)a)->first < ((const tenant *)b)->first);
}

static int by_last(const void *a, const void *b) {
    return (((const tenant *)a)->last > ((const tenant *)b)->last) -
           (((const tenant *)a)->last < ((const tenant *)b)->last);
}

static void pack(machine *m, tenant_list *tenants, uint32_t size) {
    uint32_t count = tenants->count;
    if (count == 0) return;
    tenant *arriving = tenants->items;
    tenant *leaving = memcpy(WJ_NEW(m->arena, tenant, count), arriving, count * sizeof(tenant));
    qsort(arriving, count, sizeof(tenant), by_first);
    qsort(leaving, count, sizeof(tenant), by_last);
    uint32_t *vacant = WJ_NEW(m->arena, uint32_t, count);
    uint32_t vacant_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        for (; leaving->last < arriving[i].first; leaving++) vacant[vacant_count++] = m->slot_offsets[leaving->web];
        if (vacant_count == 0) {
            vacant[vacant_count++] = m->spill_size;
            m->spill_size += size;
        }
        m->slot_offsets[arriving[i].web] = vacant[--vacant_count];
    }
}

void assign_slots(allocator *a) {
    machine *m = a->machine;
    m->slot_offsets = WJ_NEW_NONE(m->arena, uint32_t, m->vregs.count);
    tenant_list vectors = {0};
    tenant_list scalars = {0};
    for (uint32_t i = 0; i < m->moves.count; i++) {
        vreg web = m->moves.items[i].to.number;
        if (m->moves.items[i].to.kind != AT_SLOT || m->slot_offsets[web] != WJ_NONE) continue;
        m->slot_offsets[web] = 0;
        const value_facts *facts = &a->live.values[web];
        if (web == SPARE_SLOT)
            WJ_PUSH(m->arena, vectors, (tenant){web, 0, NEVER});
        else if (m->vregs.items[web].class == CLASS_VECTOR)
            WJ_PUSH(m->arena, vectors, (tenant){web, facts->first, facts->last});
        else
            WJ_PUSH(m->arena, scalars, (tenant){web, facts->first, facts->last});
    }
    pack(m, &vectors, sizeof(wj_v128));
    pack(m, &scalars, sizeof(uint64_t));
    for (vreg v = FIRST_VREG; v < m->vregs.count; v++) m->slot_offsets[v] = m->slot_offsets[a->live.values[v].web];
}
