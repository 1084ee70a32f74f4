/* Interns recursion groups, so that comparing two types is comparing their addresses or ids.
 *
 * Each group counts its holders, among which are the groups that name its types. None can name a later group, so there
 * are no cycles. The lock guards the counts. */
#include "core/types/signature.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

enum { FIRST_IDS = 64 };

/* The types are followed by their arrays, and then by the key. */
struct wj_type_group {
    UT_hash_handle hh;
    const wj_signatures *owner;
    size_t holders;
    bool is_pinned;           /* atomic */
    wj_type_group *next_dead; /* while it is being freed */
    uint32_t count;
    wj_core_type types[];
};

/* A group's key has two of these for each type, and one for each member. */
typedef struct key_word {
    uint32_t bits;
    uint32_t named; /* twice the id of a type outside the group, or an odd number for one in it, or 0 */
} key_word;

static wj_type_group *group_of(const wj_deftype *type) { return wj_core_type_of(type)->group; }

static uint32_t name_in_key(const wj_deftype *outside, uint32_t sibling) {
    return sibling ? 2 * sibling - 1 : outside ? 2 * outside->id : 0;
}

static void write_key(const wj_draft_type *drafts, uint32_t count, key_word *key) {
    for (const wj_draft_type *draft = drafts; draft < drafts + count; draft++) {
        *key++ = (key_word){draft->form | draft->is_open << 8, name_in_key(draft->supertype, draft->super_sibling)};
        *key++ = (key_word){draft->param_count, draft->member_count};
        for (const wj_draft_member *m = draft->members; m < draft->members + draft->member_count; m++) {
            uint32_t flags = m->is_mutable | m->refinement.non_null << 1 | m->refinement.only_null << 2;
            *key++ = (key_word){m->type | m->packed_bytes << 8 | m->refinement.forms << 16 | flags << 24,
                                name_in_key(m->refinement.signature, m->sibling)};
        }
    }
}

/* Each id has its room among the free ones from the start, so that releasing cannot fail. */
static bool make_free_id(wj_signatures *signatures) {
    if (signatures->id_count == signatures->id_capacity) {
        size_t capacity = 2 * (size_t)signatures->id_capacity + FIRST_IDS;
        uint32_t *ids = capacity < INT32_MAX ? reallocarray(signatures->free_ids, capacity, sizeof *ids) : NULL;
        if (!ids) return false;
        signatures->free_ids = ids;
        signatures->id_capacity = (uint32_t)capacity;
    }
    signatures->free_ids[signatures->free_id_count++] = ++signatures->id_count;
    return true;
}

/* Puts it on the list of the dead if that was its last holder. */
static void drop_holder(wj_type_group *group, wj_type_group **dead) {
    if (--group->holders > 0 || __atomic_load_n(&group->is_pinned, __ATOMIC_RELAXED)) return;
    group->next_dead = *dead;
    *dead = group;
}

/* With no list of the dead, adds a holder; else drops one. */
static void count_name(const wj_type_group *namer, const wj_deftype *named, wj_type_group **dead) {
    if (!named || group_of(named) == namer) return;
    if (dead)
        drop_holder(group_of(named), dead);
    else
        group_of(named)->holders++;
}

static void count_names(const wj_type_group *group, wj_type_group **dead) {
    for (uint32_t i = 0; i < group->count; i++) {
        const wj_deftype *type = &group->types[i].abi;
        if (type->depth > 0) count_name(group, type->supertypes[type->depth - 1], dead);
        for (uint32_t k = 0; k < type->field_count; k++) count_name(group, type->fields[k].refinement.signature, dead);
        for (uint32_t k = 0; type->refinements && k < type->param_count + type->result_count; k++)
            count_name(group, type->refinements[k].signature, dead);
    }
}

static bool add(wj_signatures *signatures, wj_type_group *made, const wj_draft_type *drafts, const key_word *key,
                size_t key_size) {
    while (signatures->free_id_count < made->count)
        if (!make_free_id(signatures)) return false;
    HASH_ADD_KEYPTR(hh, signatures->table, key, key_size, made);
    if (!made->hh.tbl) return false;
    for (uint32_t i = made->count; i-- > 0;) {
        made->types[i].abi.id = signatures->free_ids[--signatures->free_id_count];
        made->types[i].group = made;
    }
    wj_build_types(drafts, made->count, made->types, (char *)(made->types + made->count));
    count_names(made, NULL);
    return true;
}

bool wj_signatures_intern_group(wj_signatures *signatures, const wj_draft_type *drafts, uint32_t count,
                                const wj_deftype **types) {
    size_t key_size = 0;
    for (uint32_t i = 0; i < count; i++) key_size += (2 + (size_t)drafts[i].member_count) * sizeof(key_word);
    size_t key_offset = sizeof(wj_type_group) + count * sizeof(wj_core_type) + wj_measure_types(drafts, count);
    wj_type_group *made = key_size <= UINT32_MAX ? calloc(1, key_offset + key_size) : NULL, *found = NULL;
    if (!made) return false;
    key_word *key = (key_word *)((char *)made + key_offset);
    made->owner = signatures;
    made->count = count;
    write_key(drafts, count, key);

    pthread_mutex_lock(&signatures->lock);
    HASH_FIND(hh, signatures->table, key, key_size, found);
    if (!found && add(signatures, made, drafts, key, key_size)) found = made;
    if (found) found->holders += count;
    pthread_mutex_unlock(&signatures->lock);
    if (found != made) free(made);
    for (uint32_t i = 0; found && i < count; i++) types[i] = &found->types[i].abi;
    return found != NULL;
}

const wj_functype *wj_signatures_intern(wj_signatures *signatures, const wj_type *params, uint32_t param_count,
                                        const wj_type *results, uint32_t result_count,
                                        const wj_refinement *refinements) {
    uint32_t count = param_count + result_count;
    wj_draft_member *members = calloc(count + 1, sizeof *members);
    if (!members) return NULL;
    for (uint32_t i = 0; i < count; i++) {
        members[i].type = i < param_count ? params[i] : results[i - param_count];
        if (refinements) members[i].refinement = refinements[i];
    }
    const wj_functype *type = NULL;
    wj_draft_type draft = {.param_count = param_count, .member_count = count, .members = members};
    wj_signatures_intern_group(signatures, &draft, 1, &type);
    free(members);
    return type;
}

bool wj_signatures_have(const wj_signatures *signatures, const wj_deftype *type) {
    return group_of(type)->owner == signatures;
}

void wj_signatures_hold(wj_signatures *signatures, const wj_functype *type) {
    pthread_mutex_lock(&signatures->lock);
    group_of(type)->holders++;
    pthread_mutex_unlock(&signatures->lock);
}

void wj_signatures_release(wj_signatures *signatures, const wj_functype *const *types, size_t count) {
    wj_type_group *dead = NULL; /* a list, and not recursion, since a chain of names can be a million long */
    pthread_mutex_lock(&signatures->lock);
    for (size_t i = 0; i < count; i++) drop_holder(group_of(types[i]), &dead);
    while (dead) {
        wj_type_group *group = dead;
        dead = group->next_dead;
        count_names(group, &dead);
        for (uint32_t i = 0; i < group->count; i++)
            signatures->free_ids[signatures->free_id_count++] = group->types[i].abi.id;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table is not empty while it has this one. */
        HASH_DELETE(hh, signatures->table, group);
        free(group);
    }
    pthread_mutex_unlock(&signatures->lock);
}

const wj_functype *wj_signature_pin(const wj_functype *type) {
    /* Most are pinned already, and a store would pull the line away from other threads. */
    if (type && !__atomic_load_n(&group_of(type)->is_pinned, __ATOMIC_RELAXED))
        __atomic_store_n(&group_of(type)->is_pinned, true, __ATOMIC_RELAXED);
    return type;
}

void wj_signatures_free(wj_signatures *signatures) {
    wj_type_group *group = signatures->table;
    free(signatures->free_ids);
    HASH_CLEAR(hh, signatures->table);
    while (group) {
        wj_type_group *next = group->hh.next;
        free(group);
        group = next;
    }
}
