/* Structs and arrays, as a backend sees them. One with WJ_CAN_COLLECT keeps these rules:
 *
 * - Objects never move, and the core finds them on the stacks without being told. So across a call to the core, hold
 *   a reference only in a register, on the C stack or on the slot stack.
 * - Call wj_write_barrier before storing a reference (wj_type_is_traced) in an object, unless the core has not been
 *   called since that object was made. Globals and tables need no barrier.
 * - An indirect call may reach a function of a subtype, if its type is open.
 *
 * wj_host.perform makes objects. To make a small one sooner, take it from its wj_run. */
#ifndef WJIT_OBJECTS_H
#define WJIT_OBJECTS_H

#include <string.h>

#include "ir.h"
#include "runtime.h"

/* The front of each. A struct has only the header, and its fields lie where its type says. */
struct wj_object {
    uint32_t header; /* its type's id, and perhaps WJ_WATCHED */
    uint32_t length; /* of an array, whose elements follow */
};

/* In a header: the object has outlived a collection, and the collector must hear of the next write to it.
 * Only an object with a mutable field of a traced type is ever watched. */
#define WJ_WATCHED 0x80000000U

enum {
    WJ_OBJECT_ALIGNMENT = 8, /* and every size is a multiple of it */
    WJ_SMALL_OBJECT = 256,
    WJ_MOST_ARRAY_BYTES = INT32_MAX - 64,
};

/* Free room for objects of one size, which is used up when the two are equal. Write the whole of a new object at
 * `next`, and only then move `next` past it, so that an interrupt leaves no half of one. Frozen. */
typedef struct wj_run {
    uint8_t *next, *end;
} wj_run;

/* A store's objects. */
struct wj_space {
    /* By id; it moves when a module is instantiated. Id 0 is for boxed host pointers: its type extends no other, and
     * its form is 0. */
    const wj_deftype *const *types;
    wj_run runs[WJ_SMALL_OBJECT / WJ_OBJECT_ALIGNMENT + 1]; /* by size, in multiples of the alignment */
};

static inline uint32_t wj_object_type_id(const wj_object *object) { return object->header & ~WJ_WATCHED; }

static inline const wj_deftype *wj_space_type_of(const wj_space *space, const wj_object *object) {
    return space->types[wj_object_type_id(object)];
}

static inline wj_object **wj_instance_constants(const wj_instance *instance) {
    return (wj_object **)((char *)instance + instance->module->constants_offset);
}

/* Where a field is; or, for an array's, element `position`. */
static inline uint8_t *wj_field_place(const wj_object *object, const wj_field *field, uint32_t position) {
    return (uint8_t *)object + field->offset + (size_t)position * field->bytes;
}

/* These two move a value between such a place and slots. */
static inline void wj_field_read(const wj_field *field, const uint8_t *place, bool is_signed, wj_slot *slots) {
    slots->i64 = 0;
    memcpy(slots, place, field->bytes);
    if (is_signed) slots->i32 = (uint32_t)(field->bytes == 1 ? (int8_t)slots->i32 : (int16_t)slots->i32);
}

static inline void wj_field_write(const wj_field *field, uint8_t *place, const wj_slot *slots) {
    if (field->bytes == sizeof *slots)
        memcpy(place, slots, sizeof *slots);
    else if (field->bytes == sizeof slots->i32)
        memcpy(place, slots, sizeof slots->i32);
    else
        memcpy(place, slots, field->bytes);
}

/* What ref.test gives for a reference of this wj_type, and the instruction's immediates. */
__attribute__((always_inline)) static inline bool
wj_passes_cast(const wj_instance *instance, wj_type type, const void *reference, uint32_t index, uint32_t allowed) {
    if (!reference) return (allowed & WJ_CAST_NULL) != 0;
    if (type != WJ_FUNCREF && type != WJ_ANYREF) return false;
    if (type == WJ_ANYREF && wj_is_i31(reference)) return (allowed & WJ_FORM_I31) != 0;
    const wj_deftype *found = type == WJ_FUNCREF ? ((const wj_func *)reference)->function->type
                                                 : wj_space_type_of(instance->space, (const wj_object *)reference);
    if (!(allowed & WJ_CAST_DEFINED)) return (allowed & found->form) != 0;
    const wj_deftype *wanted = instance->module->types[index];
    return allowed & WJ_CAST_EXACT ? found == wanted : wj_type_extends(found, wanted);
}

#endif
