/* Lays out the spill area. Webs whose lives do not overlap share a place, and vectors come first, to stay aligned. */
#include "optimizer/regalloc/allocator.h"
#include "optimizer/sort.h"

/* Webs of one size, by where their lives start and by where they end. */
typedef struct tenants {
    wj_pair_list arriving, leaving;
} tenants;

static void pack(machine *m, tenants *t, uint32_t size) {
    sort_by_key(m->arena, &t->arriving);
    sort_by_key(m->arena, &t->leaving);
    uint32_t *vacant = WJ_NEW(m->arena, uint32_t, t->arriving.count);
    uint32_t vacant_count = 0;
    const wj_pair *leaving = t->leaving.items;
    for (uint32_t i = 0; i < t->arriving.count; i++) {
        wj_pair arriving = t->arriving.items[i];
        for (; leaving->key < arriving.key; leaving++) vacant[vacant_count++] = m->spill_offsets[leaving->item];
        if (vacant_count == 0) {
            vacant[vacant_count++] = m->spill_size;
            m->spill_size += size;
        }
        m->spill_offsets[arriving.item] = vacant[--vacant_count];
    }
}

static void add_tenant(wj_arena *arena, tenants *t, vreg web, uint32_t first, uint32_t last) {
    WJ_PUSH(arena, t->arriving, (wj_pair){first, web});
    WJ_PUSH(arena, t->leaving, (wj_pair){last, web});
}

void lay_out_spill_area(allocator *a) {
    machine *m = a->machine;
    m->spill_offsets = WJ_NEW_NONE(m->arena, uint32_t, m->vregs.count);
    tenants vectors = {0};
    tenants scalars = {0};
    for (uint32_t i = 0; i < m->moves.count; i++) {
        vreg web = m->moves.items[i].to.number;
        if (m->moves.items[i].to.kind != AT_SPILL || m->spill_offsets[web] != WJ_NONE) continue;
        m->spill_offsets[web] = 0;
        const value_facts *facts = &a->live.values[web];
        if (web == SPARE_SPILL)
            add_tenant(m->arena, &vectors, web, 0, NEVER);
        else
            add_tenant(m->arena, m->vregs.items[web].class == CLASS_VECTOR ? &vectors : &scalars, web, facts->first,
                       facts->last);
    }
    pack(m, &vectors, sizeof(wj_v128));
    pack(m, &scalars, sizeof(uint64_t));
    for (vreg v = FIRST_VREG; v < m->vregs.count; v++) m->spill_offsets[v] = m->spill_offsets[a->live.values[v].web];
}
