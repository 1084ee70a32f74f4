/* Checks the values that the host passes in, and gives it access to globals. */
#include "core/objects/value.h"

#include <stdio.h>

#include "core/base/error.h"
#include "core/objects/store.h"

static const char *anyref_flaw(const wj_collector *collector, const void *anyref, wj_refinement refinement) {
    wj_refinement found = {.non_null = true, .forms = WJ_FORM_I31};
    if (anyref != wj_i31_new(wj_i31_unsigned(anyref))) {
        if (!wj_is_own_object(collector, anyref)) return "is no object of this store";
        found.signature = wj_space_type_of(&collector->abi, anyref);
        found.forms = found.signature->form;
    }
    return wj_refines(found, refinement) ? NULL : "is of another type";
}

const char *wj_reference_flaw(const wj_store *store, const wj_val *value, wj_refinement refinement) {
    if (!value->ref) return refinement.non_null ? "cannot be null" : NULL;
    if (refinement.only_null) return "can only be null";
    if (value->type == WJ_EXNREF && wj_store_of_collected(value->ref) != store)
        return "is an exception of another store";
    if (value->type == WJ_ANYREF) return anyref_flaw(&store->collector, value->ref, refinement);
    if (value->type != WJ_FUNCREF) return NULL;
    const wj_func *func = value->ref;
    if (wj_store_of_instance(func->instance) != store) return "is a function of another store";
    bool fits = !refinement.signature || wj_type_extends(func->function->type, refinement.signature);
    return fits ? NULL : "is a function of another type";
}

wj_error *wj_check_value(const wj_store *store, const char *subject, const wj_val *value, wj_type type,
                         wj_refinement refinement) {
    if (wj_value_fits(store, value, type, refinement)) return NULL;
    if (value->type == type)
        return wj_error_new(WJ_ERROR_USAGE, "%s %s", subject, wj_reference_flaw(store, value, refinement));
    return wj_error_new(WJ_ERROR_USAGE, "%s has type %s, but must be %s", subject, wj_type_name(value->type),
                        wj_type_name(type));
}

wj_error *wj_check_arguments(const wj_store *store, const wj_functype *type, const wj_val *args) {
    for (uint32_t i = 0; i < type->param_count; i++) {
        if (wj_value_fits(store, &args[i], type->params[i], wj_functype_refinement(type, i))) continue;
        char subject[32];
        snprintf(subject, sizeof subject, "argument %u", i + 1);
        return wj_check_value(store, subject, &args[i], type->params[i], wj_functype_refinement(type, i));
    }
    return NULL;
}

wj_val wj_global_get(const wj_global *global) {
    wj_val value = {0};
    wj_value_from_slots(&value, global->type, global->cell);
    return value;
}

wj_error *wj_global_set(wj_global *global, wj_val value) {
    if (!global->is_mutable) return wj_error_new(WJ_ERROR_USAGE, "the global is immutable");
    wj_error *error = wj_check_value(global->store, "the value", &value, global->type, global->refinement);
    if (!error) wj_value_to_slots(&value, global->cell);
    return error;
}
