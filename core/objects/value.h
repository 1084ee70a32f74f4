/* The host's typed values, and the globals that hold one. */
#ifndef WJIT_CORE_VALUE_H
#define WJIT_CORE_VALUE_H

#include <string.h>

#include "core/objects/instance.h"
#include "core/types/signature.h"

struct wj_global {
    wj_slot *cell;
    wj_store *store;
    wj_type type;
    bool is_mutable;
    wj_refinement refinement;
};

/* The word before an object of the heap names its store, or is NULL once that has been freed. */
static inline wj_store *wj_store_of_collected(const void *object) { return ((wj_store *const *)object)[-1]; }

/* Why a reference from the host may not be used in this store with this refinement, or NULL if it may. */
const char *wj_reference_flaw(const wj_store *store, const wj_val *value, wj_refinement refinement);

/* Whether a value from the host may be used as a `type` in this store. */
static inline bool wj_value_fits(const wj_store *store, const wj_val *value, wj_type type, wj_refinement refinement) {
    return value->type == type && (!wj_type_is_ref(type) || !wj_reference_flaw(store, value, refinement));
}

/* The same, but says why not. `subject` names the value. */
wj_error *wj_check_value(const wj_store *store, const char *subject, const wj_val *value, wj_type type,
                         wj_refinement refinement);

/* Checks a value for each parameter. */
wj_error *wj_check_arguments(const wj_store *store, const wj_functype *type, const wj_val *args);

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
