/* Interns signatures, so that comparing two is comparing their addresses or ids. */
#include "core/types/signature.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

struct wj_signature {
    wj_functype type;
    UT_hash_handle hh;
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

const wj_functype *wj_signatures_intern(wj_signatures *signatures, const wj_type *params, uint32_t param_count,
                                        const wj_type *results, uint32_t result_count,
                                        const wj_refinement *refinements) {
    size_t count = (size_t)param_count + result_count;
    size_t refined = any_refined(refinements, count) ? count : 0;
    size_t key_size = refined * sizeof *refinements + count + 2;
    wj_signature *made = calloc(1, sizeof *made + key_size);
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

    wj_signature *found = NULL;
    pthread_mutex_lock(&signatures->lock);
    HASH_FIND(hh, signatures->table, made->key, key_size, found);
    if (!found) {
        made->type.id = HASH_COUNT(signatures->table);
        HASH_ADD_KEYPTR(hh, signatures->table, made->key, key_size, made);
        if (made->hh.tbl) found = made;
    }
    pthread_mutex_unlock(&signatures->lock);
    if (found != made) free(made);
    return found ? &found->type : NULL;
}

void wj_signatures_free(wj_signatures *signatures) {
    wj_signature *signature = signatures->table;
    HASH_CLEAR(hh, signatures->table);
    while (signature) {
        wj_signature *next = signature->hh.next;
        free(signature);
        signature = next;
    }
}
