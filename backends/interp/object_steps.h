/* The steps on structs, arrays and casts. */
#ifndef INTERP_OBJECT_STEPS_H
#define INTERP_OBJECT_STEPS_H

#include "instance_steps.h"

/* A struct and an offset; or an array and a position. These give NULL after a trap. */

INLINE uint8_t *take_field(registers *r, form where) {
    uint8_t *object = (uint8_t *)take_i64(r, where);
    word offset = take_word(r);
    if (LIKELY(object != NULL)) return object + offset;
    trap(r, WJ_TRAP_NULL_STRUCT);
    return NULL;
}

INLINE uint8_t *take_element(registers *r, size_t bytes) {
    wj_object *array = take_slot(r)->ref;
    uint32_t position = take_i32(r, SLOT);
    if (LIKELY(array && position < array->length)) return (uint8_t *)(array + 1) + position * bytes;
    trap(r, array ? WJ_TRAP_ARRAY_BOUNDS : WJ_TRAP_NULL_ARRAY);
    return NULL;
}

#define DEFINE_GETS(name, in_object)                                                                                   \
    INLINE outcome give_##name(registers *r, const uint8_t *place) {                                                   \
        return place ? give_i64(r, *(const in_object *)place) : STOPPED;                                               \
    }                                                                                                                  \
    INLINE outcome struct_get_##name(registers *r, form where) { return give_##name(r, take_field(r, where)); }        \
    INLINE outcome array_get_##name(registers *r) { return give_##name(r, take_element(r, sizeof(in_object))); }

DEFINE_GETS(u8, uint8_t)
DEFINE_GETS(s8, int8_t)
DEFINE_GETS(u16, uint16_t)
DEFINE_GETS(s16, int16_t)
DEFINE_GETS(u32, uint32_t)
DEFINE_GETS(u64, uint64_t)

INLINE outcome struct_get_vector(registers *r) {
    const uint8_t *place = take_field(r, SLOT);
    return place ? put_vector(r, place) : STOPPED;
}

INLINE outcome array_get_vector(registers *r) {
    const uint8_t *place = take_element(r, sizeof(wj_v128));
    return place ? put_vector(r, place) : STOPPED;
}

INLINE void write_field(uint8_t *place, const wj_slot *value, word bytes) {
    if (bytes == sizeof(uint64_t))
        *(uint64_t *)place = value->i64;
    else if (bytes == sizeof(uint32_t))
        *(uint32_t *)place = value->i32;
    else if (bytes == sizeof(uint16_t))
        *(uint16_t *)place = (uint16_t)value->i32;
    else if (bytes == sizeof(uint8_t))
        *place = (uint8_t)value->i32;
    else
        copy_vector(place, value);
}

INLINE outcome store_field(registers *r, uint8_t *place, word bytes) {
    if (!place) return STOPPED;
    write_field(place, take_slot(r), bytes);
    return WENT_ON;
}

/* These two have the width first, and the value last. */

INLINE outcome struct_set(registers *r) {
    word bytes = take_word(r);
    return store_field(r, take_field(r, SLOT), bytes);
}

INLINE outcome array_set(registers *r) {
    word bytes = take_word(r);
    return store_field(r, take_element(r, bytes), bytes);
}

/* It loses the accumulators, as do the other steps here that may call C. */
INLINE outcome barrier(registers *r) {
    wj_object *object = take_slot(r)->ref;
    if (UNLIKELY(object && object->header & WJ_WATCHED)) {
        own_binding(r)->host->remember(r->instance->space, object);
        restore_registers(r);
    }
    return WENT_ON;
}

/* For a small struct with no vector. It has the type, and then the words of a PERFORM, which does the work if the run
 * is empty. */
INLINE outcome struct_new(registers *r) {
    const wj_deftype *type = take_pointer(r);
    wj_run *run = &r->instance->space->runs[type->size / WJ_OBJECT_ALIGNMENT];
    uint8_t *object = run->next;
    if (UNLIKELY(object == run->end)) return stop(r, STOP_PERFORM);
    r->pc += PERFORM_WORDS - CALL_FRAME;
    const wj_slot *value = r->frame + r->pc[CALL_FRAME];
    ((wj_object *)object)->header = type->id;
    for (const wj_field *field = type->fields; field < type->fields + type->field_count; field++)
        write_field(object + field->offset, value++, field->bytes);
    run->next += type->size;
    r->frame[r->pc[CALL_RESULT]].ref = object;
    return give_i64(r, (uintptr_t)object);
}

INLINE outcome array_length(registers *r) {
    const wj_object *array = take_slot(r)->ref;
    return LIKELY(array != NULL) ? give_i32(r, array->length) : trap(r, WJ_TRAP_NULL_ARRAY);
}

/* The reference, its wj_type, and the instruction's immediates. */
INLINE bool take_cast(registers *r) {
    const void *reference = take_slot(r)->ref;
    r->pc += 3;
    return wj_passes_cast(r->instance, (wj_type)r->pc[-3], reference, r->pc[-2], r->pc[-1]);
}

INLINE outcome ref_test(registers *r) { return give_i32(r, take_cast(r)); }
INLINE outcome ref_cast(registers *r) { return LIKELY(take_cast(r)) ? WENT_ON : trap(r, WJ_TRAP_CAST_FAILURE); }

INLINE outcome ref_require(registers *r) {
    const void *reference = take_slot(r)->ref;
    wj_trap cause = take_word(r);
    return LIKELY(reference != NULL) ? WENT_ON : trap(r, cause);
}

__attribute__((noinline, unused)) static void count_type(const wj_instance *instance, wj_profile *profile,
                                                         const wj_slot *frame, const word *operands) {
    wj_profile_count_type(profile, instance, frame[operands[0]].ref, operands[1], operands[2]);
}

INLINE outcome type_probe(registers *r) {
    r->pc += 3;
    if (PROBES && own_binding(r)->profile) {
        count_type(r->instance, own_binding(r)->profile, r->frame, r->pc - 3);
        restore_registers(r);
    }
    return WENT_ON;
}

#endif
