/* Interns signatures, so that comparing two is comparing their addresses or ids.
 *
 * Each counts its holders, among which are the signatures that name it. None can name itself or a later one, so there
 * are no cycles. The lock guards the counts. */
#include "core/types/signature.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

enum { FIRST_IDS = 64 };

struct wj_signature {
    wj_functype type;
    UT_hash_handle hh;
    size_t holders;
    bool is_pinned;          /* atomic */
    wj_signature *next_dead; /* while it is being freed */
    /* The key: any refinements; then the parameters, WJ_VOID, and the results; then whether there are refinements. */
    wj_refinement key[];
};

static uint32_t count_slots(const wj_type *types, uint32_t count) {
    uint32_t slots = 0;
    for (uint32_t i = 0; i < count; i++) slots += wj_type_slots(types[i]);
    return slots;
}

static bool any_refined(const wj_refinement *refinements, size_t count) {
    for (size_t i = 0; refinements && i < count; i++)
        if (!wj_refinements_equal(refinements[i], (wj_refinement){0})) return true;
    return false;
}

static wj_signature *signature_of(const wj_functype *type) { return (wj_signature *)type; }

static uint32_t count_refinements(const wj_functype *type) {
    return type->refinements ? type->param_count + type->result_count : 0;
}

/* Not yet in the table. NULL without memory. */
static wj_signature *make(const wj_type *params, uint32_t param_count, const wj_type *results, uint32_t result_count,
                          const wj_refinement *refinements, size_t *key_size) {
    size_t count = (size_t)param_count + result_count;
    size_t refined = any_refined(refinements, count) ? count : 0;
    *key_size = refined * sizeof *refinements + count + 2;
    wj_signature *made = calloc(1, sizeof *made + *key_size);
    if (!made) return NULL;
    for (size_t i = 0; i < refined; i++) { /* by field, so that the padding stays zero */
        made->key[i].signature = refinements[i].signature;
        made->key[i].non_null = refinements[i].non_null;
        made->key[i].only_null = refinements[i].only_null;
    }
    wj_type *types = (wj_type *)(made->key + refined);
    if (param_count) memcpy(types, params, param_count);
    if (result_count) memcpy(types + param_count + 1, results, result_count);
    types[count + 1] = refined != 0;
    made->type = (wj_functype){.params = types,
                               .results = types + param_count + 1,
                               .param_count = param_count,
                               .result_count = result_count,
                               .param_slots = count_slots(params, param_count),
                               .result_slots = count_slots(results, result_count),
                               .refinements = refined ? made->key : NULL};
    return made;
}

/* Each id has its room among the free ones from the start, so that releasing cannot fail. */
static bool make_free_id(wj_signatures *signatures) {
    if (signatures->id_count == signatures->id_capacity) {
        size_t capacity = 2 * (size_t)signatures->id_capacity + FIRST_IDS;
        uint32_t *ids = capacity < WJ_NONE ? reallocarray(signatures->free_ids, capacity, sizeof *ids) : NULL;
        if (!ids) return false;
        signatures->free_ids = ids;
        signatures->id_capacity = (uint32_t)capacity;
    }
    signatures->free_ids[signatures->free_id_count++] = signatures->id_count++;
    return true;
}

static bool add(wj_signatures *signatures, wj_signature *made, size_t key_size) {
    if (signatures->free_id_count == 0 && !make_free_id(signatures)) return false;
    HASH_ADD_KEYPTR(hh, signatures->table, made->key, key_size, made);
    if (!made->hh.tbl) return false;
    made->type.id = signatures->free_ids[--signatures->free_id_count];
    for (uint32_t i = 0; i < count_refinements(&made->type); i++)
        if (made->key[i].signature) signature_of(made->key[i].signature)->holders++;
    return true;
}

const wj_functype *wj_signatures_intern(wj_signatures *signatures, const wj_type *params, uint32_t param_count,
                                        const wj_type *results, uint32_t result_count,
                                        const wj_refinement *refinements) {
    size_t key_size = 0;
    wj_signature *made = make(params, param_count, results, result_count, refinements, &key_size);
    if (!made) return NULL;
    wj_signature *found = NULL;
    pthread_mutex_lock(&signatures->lock);
    HASH_FIND(hh, signatures->table, made->key, key_size, found);
    if (!found && add(signatures, made, key_size)) found = made;
    if (found) found->holders++;
    pthread_mutex_unlock(&signatures->lock);
    if (found != made) free(made);
    return found ? &found->type : NULL;
}

void wj_signatures_hold(wj_signatures *signatures, const wj_functype *type) {
    pthread_mutex_lock(&signatures->lock);
    signature_of(type)->holders++;
    pthread_mutex_unlock(&signatures->lock);
}

/* Puts it on the list of the dead if that was its last holder. */
static void drop_holder(const wj_functype *type, wj_signature **dead) {
    wj_signature *signature = signature_of(type);
    if (--signature->holders > 0 || __atomic_load_n(&signature->is_pinned, __ATOMIC_RELAXED)) return;
    signature->next_dead = *dead;
    *dead = signature;
}

void wj_signatures_release(wj_signatures *signatures, const wj_functype *const *types, size_t count) {
    wj_signature *dead = NULL; /* a list, and not recursion, since a chain of names can be a million long */
    pthread_mutex_lock(&signatures->lock);
    for (size_t i = 0; i < count; i++) drop_holder(types[i], &dead);
    while (dead) {
        wj_signature *signature = dead;
        dead = signature->next_dead;
        for (uint32_t i = 0; i < count_refinements(&signature->type); i++)
            if (signature->key[i].signature) drop_holder(signature->key[i].signature, &dead);
        signatures->free_ids[signatures->free_id_count++] = signature->type.id;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table is not empty while it has this one. */
        HASH_DELETE(hh, signatures->table, signature);
        free(signature);
    }
    pthread_mutex_unlock(&signatures->lock);
}

const wj_functype *wj_signature_pin(const wj_functype *type) {
    /* Most are pinned already, and a store would pull the line away from other threads. */
    if (type && !__atomic_load_n(&signature_of(type)->is_pinned, __ATOMIC_RELAXED))
        __atomic_store_n(&signature_of(type)->is_pinned, true, __ATOMIC_RELAXED);
    return type;
}

void wj_signatures_free(wj_signatures *signatures) {
    wj_signature *signature = signatures->table;
    free(signatures->free_ids);
    HASH_CLEAR(hh, signatures->table);
    while (signature) {
        wj_signature *next = signature->hh.next;
        free(signature);
        signature = next;
    }
}
