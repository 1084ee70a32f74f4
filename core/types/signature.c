/* Interns signatures, so that comparing two is comparing their addresses or ids. */
#include "core/types/signature.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/engine/engine.h"
#include "core/objects/definition.h"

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

const wj_functype *wj_engine_intern_type(wj_engine *engine, const wj_type *params, uint32_t param_count,
                                         const wj_type *results, uint32_t result_count) {
    return wj_engine_intern_refined_type(engine, params, param_count, results, result_count, NULL);
}

const wj_functype *wj_engine_intern_refined_type(wj_engine *engine, const wj_type *params, uint32_t param_count,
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

    wj_signatures *signatures = &engine->signatures;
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

void wj_type_print(FILE *out, wj_type type, wj_refinement refinement) {
    const char *name = wj_type_name(type);
    if (wj_refinements_equal(refinement, (wj_refinement){0})) {
        fputs(name, out);
        return;
    }
    int heap_type_length = (int)(strlen(name) - strlen("ref"));
    fprintf(out, "(ref %s%s%.*s", refinement.non_null ? "" : "null ", refinement.only_null ? "no" : "",
            heap_type_length, name);
    if (refinement.signature) fprintf(out, "#%u", refinement.signature->id);
    fputc(')', out);
}

static void print_types(FILE *out, const wj_functype *type, const wj_type *types, uint32_t first, uint32_t count) {
    fputc('(', out);
    for (uint32_t i = 0; i < count; i++) {
        if (i) fputs(", ", out);
        wj_type_print(out, types[i], wj_refinement_at(type, first + i));
    }
    fputc(')', out);
}

void wj_signature_print(FILE *out, const wj_functype *type) {
    print_types(out, type, type->params, 0, type->param_count);
    fputs(" -> ", out);
    print_types(out, type, type->results, type->param_count, type->result_count);
}
