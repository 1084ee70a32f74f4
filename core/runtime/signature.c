/* Interns signatures, so that comparing two is comparing their addresses or ids. */
#include "core/runtime/signature.h"

#include <wjit/ops.h>

#include "core/runtime/definition.h"
#include "core/runtime/engine.h"
#include "core/runtime/error.h"
#include "core/runtime/hash.h"

struct wj_signature {
    wj_functype type;
    UT_hash_handle hh;
    wj_type key[]; /* the parameters, WJ_VOID, and the results */
};

static uint32_t count_slots(const wj_type *types, uint32_t count) {
    uint32_t slots = 0;
    for (uint32_t i = 0; i < count; i++) slots += wj_type_slots(types[i]);
    return slots;
}

const wj_functype *wj_engine_intern_type(wj_engine *engine, const wj_type *params, uint32_t param_count,
                                         const wj_type *results, uint32_t result_count) {
    size_t key_size = (size_t)param_count + 1 + result_count;
    wj_signature *made = calloc(1, sizeof *made + key_size);
    if (!made) return NULL;
    if (param_count) memcpy(made->key, params, param_count);
    if (result_count) memcpy(made->key + param_count + 1, results, result_count);
    made->type = (wj_functype){.params = made->key,
                               .results = made->key + param_count + 1,
                               .param_count = param_count,
                               .result_count = result_count,
                               .param_slots = count_slots(params, param_count),
                               .result_slots = count_slots(results, result_count)};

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

static wj_type type_of_letter(char letter) {
    if (letter == 'r') return WJ_FUNCREF;
    return letter == 'e' ? WJ_EXTERNREF : wj_type_of_letter(letter);
}

wj_error *wj_signature_parse(wj_engine *engine, const char *text, const wj_functype **type) {
    enum { MAX_LETTERS = 2001 }; /* as many parameters and results as a module's function may have */
    wj_type types[MAX_LETTERS];
    size_t size = strlen(text);
    size_t colon = strcspn(text, ":");
    bool valid = colon < size && size <= MAX_LETTERS;
    for (size_t i = 0; valid && i < size; i++) {
        types[i] = type_of_letter(text[i]);
        valid = i == colon || types[i] != WJ_VOID;
    }
    if (!valid) {
        char shown[64];
        return wj_error_new(WJ_ERROR_USAGE,
                            "bad signature \"%s\": expected parameters, a colon and results, in the letters ilfdvre",
                            wj_name_escape((wj_name){text, size}, shown, sizeof shown));
    }
    *type = wj_engine_intern_type(engine, types, (uint32_t)colon, types + colon + 1, (uint32_t)(size - colon - 1));
    return *type ? NULL : wj_error_out_of_memory();
}

static void print_types(FILE *out, const wj_type *types, uint32_t count) {
    fputc('(', out);
    for (uint32_t i = 0; i < count; i++) fprintf(out, "%s%s", i ? ", " : "", wj_type_name(types[i]));
    fputc(')', out);
}

void wj_signature_print(FILE *out, const wj_functype *type) {
    print_types(out, type->params, type->param_count);
    fputs(" -> ", out);
    print_types(out, type->results, type->result_count);
}
