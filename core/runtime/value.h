/* The host's typed values, and the globals that hold one. */
#ifndef WJIT_CORE_VALUE_H
#define WJIT_CORE_VALUE_H

#include <string.h>

#include "core/runtime/instance.h"

struct wj_global {
    wj_slot *cell;
    wj_store *store;
    wj_type type;
    bool is_mutable;
};

/* Whether a value from the host may be used as a `type` in this store. */
static inline bool wj_value_fits(const wj_store *store, const wj_val *value, wj_type type) {
    if (value->type != type) return false;
    const wj_func *func = type == WJ_FUNCREF ? value->ref : NULL;
    return !func || wj_store_of_instance(func->instance) == store;
}

/* Says why not. `subject` names the value. */
wj_error *wj_value_misfit(const char *subject, const wj_val *value, wj_type type);

static inline void wj_value_to_slots(const wj_val *value, wj_slot *slots) {
    if (value->type == WJ_I32 || value->type == WJ_F32)
        slots->i64 = (uint32_t)value->i32;
    else if (value->type == WJ_V128)
        memcpy(slots, &value->v128, sizeof value->v128);
    else
        slots->i64 = (uint64_t)value->i64;
}

static inline void wj_value_from_slots(wj_val *value, wj_type type, const wj_slot *slots) {
    value->type = type;
    value->v128.u64[0] = type == WJ_I32 || type == WJ_F32 ? slots->i32 : slots->i64;
    value->v128.u64[1] = type == WJ_V128 ? slots[1].i64 : 0;
}

#endif
