/* Makes objects of values in slots, for code, for constant expressions and for the host. Each function may collect, so
 * the slots must be where the roots are looked for. Each fails only if there is no room. */
#ifndef WJIT_CORE_COLLECTOR_VALUES_H
#define WJIT_CORE_COLLECTOR_VALUES_H

#include "core/collector/collector.h"

/* Performs an operation of WJ_FAMILY_ALLOCATION on operands in slots. `count` is that of array.new_fixed. */
wj_object *wj_make_object(wj_collector *collector, uint32_t op, const wj_deftype *type, uint32_t count,
                          const wj_slot *slots);

/* Gives elements of an array a value, with no barrier. */
void wj_fill_elements(wj_object *array, const wj_field *element, uint32_t first, uint32_t count, const wj_slot *value);

/* any.convert_extern and extern.convert_any, in place. */
bool wj_internalize(wj_collector *collector, void **reference);
bool wj_externalize(wj_collector *collector, void **reference);

static inline void wj_note_write(wj_collector *collector, wj_object *object) {
    if (object->header & WJ_WATCHED) wj_remember(&collector->abi, object);
}

#endif
