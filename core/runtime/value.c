/* Checks the values that the host passes in, and gives it access to globals. */
#include "core/runtime/value.h"

#include "core/runtime/error.h"

wj_error *wj_value_misfit(const char *subject, const wj_val *value, wj_type type) {
    if (value->type == type) return wj_error_new(WJ_ERROR_USAGE, "%s is a function of another store", subject);
    return wj_error_new(WJ_ERROR_USAGE, "%s has type %s, but must be %s", subject, wj_type_name(value->type),
                        wj_type_name(type));
}

wj_val wj_global_get(const wj_global *global) {
    wj_val value = {0};
    wj_value_from_slots(&value, global->type, global->cell);
    return value;
}

wj_error *wj_global_set(wj_global *global, wj_val value) {
    if (!global->is_mutable) return wj_error_new(WJ_ERROR_USAGE, "the global is immutable");
    if (!wj_value_fits(global->store, &value, global->type)) return wj_value_misfit("the value", &value, global->type);
    wj_value_to_slots(&value, global->cell);
    return NULL;
}
