/* The steps that reach an instance's memories, globals, tables, functions and tags. */
#ifndef INTERP_INSTANCE_STEPS_H
#define INTERP_INSTANCE_STEPS_H

#include "value_steps.h"

/* Gives the position of an access's last byte. The instruction's offset is that of the last byte too, so that one
 * comparison checks the bounds. */
INLINE uint64_t take_last_byte(registers *r, form address) {
    uint64_t start = take_i32(r, address);
    return start + take_word(r);
}

INLINE bool is_outside(const registers *r, uint64_t last_byte) { return UNLIKELY(last_byte >= r->memory_size); }

INLINE outcome trap_outside(registers *r, word memory, uint64_t address) {
    r->state->memory = memory;
    r->state->integer = address;
    return stop(r, STOP_OUTSIDE);
}

INLINE void *bytes_ending_at(const registers *r, uint64_t last_byte, size_t count) {
    return r->memory + last_byte - (count - 1);
}

#define DEFINE_LOAD(name, in_memory, type)                                                                             \
    INLINE outcome name(registers *r, form address) {                                                                  \
        typedef __typeof__(in_memory) __attribute__((aligned(1))) unaligned;                                           \
        uint64_t last = take_last_byte(r, address);                                                                    \
        if (is_outside(r, last)) return trap_outside(r, 0, last - (sizeof(unaligned) - 1));                            \
        return give_##type(r, *(const unaligned *)bytes_ending_at(r, last, sizeof(unaligned)));                        \
    }

DEFINE_LOAD(load_u8, uint8_t, i64)
DEFINE_LOAD(load_s8, int8_t, i64)
DEFINE_LOAD(load_u16, uint16_t, i64)
DEFINE_LOAD(load_s16, int16_t, i64)
DEFINE_LOAD(load_u32, uint32_t, i64)
DEFINE_LOAD(load_s32, int32_t, i64)
DEFINE_LOAD(load_u64, uint64_t, i64)
DEFINE_LOAD(load_f32, float, f32)
DEFINE_LOAD(load_f64, double, f64)

#define DEFINE_STORE(name, in_memory, type)                                                                            \
    INLINE outcome name(registers *r, form address, form value) {                                                      \
        typedef __typeof__(in_memory) __attribute__((aligned(1))) unaligned;                                           \
        uint64_t last = take_last_byte(r, address);                                                                    \
        if (is_outside(r, last)) return trap_outside(r, 0, last - (sizeof(unaligned) - 1));                            \
        *(unaligned *)bytes_ending_at(r, last, sizeof(unaligned)) = take_##type(r, value);                             \
        return WENT_ON;                                                                                                \
    }

DEFINE_STORE(store_u8, uint8_t, i32)
DEFINE_STORE(store_u16, uint16_t, i32)
DEFINE_STORE(store_u32, uint32_t, i32)
DEFINE_STORE(store_u64, uint64_t, i64)
DEFINE_STORE(store_f32, float, f32)
DEFINE_STORE(store_f64, double, f64)

INLINE outcome load_vector(registers *r, form address) {
    uint64_t last = take_last_byte(r, address);
    if (is_outside(r, last)) return trap_outside(r, 0, last - (sizeof(wj_v128) - 1));
    return put_vector(r, bytes_ending_at(r, last, sizeof(wj_v128)));
}

INLINE outcome store_vector(registers *r, form address) {
    uint64_t last = take_last_byte(r, address);
    if (is_outside(r, last)) return trap_outside(r, 0, last - (sizeof(wj_v128) - 1));
    copy_vector(bytes_ending_at(r, last, sizeof(wj_v128)), take_slot(r));
    return WENT_ON;
}

/* Serves an access that the steps above cannot express, such as one with a huge offset. It checks the access, and
 * makes its bytes the whole of memory: an ordinary access at address 0 follows, then RESTORE_MEMORY. */
INLINE outcome narrow_memory(registers *r) {
    word memory = take_word(r);
    uint64_t address = take_position(r, SLOT);
    uint64_t offset = take_wide(r);
    r->memory_size = take_word(r);
    r->memory = wj_locate_bytes(r->instance->memories[memory], address, offset, (uint32_t)r->memory_size);
    return r->memory ? WENT_ON : trap_outside(r, memory, address + offset);
}

INLINE outcome memory_size(registers *r) {
    return give_i64(r, r->instance->memories[take_word(r)]->size / WJ_PAGE_SIZE);
}

INLINE wj_slot *take_global(registers *r) { return r->instance->globals[take_word(r)]; }

INLINE outcome global_get(registers *r) { return give_i64(r, take_global(r)->i64); }

INLINE outcome global_set(registers *r, form value) {
    wj_slot *cell = take_global(r);
    cell->i64 = take_i64(r, value);
    return WENT_ON;
}

INLINE outcome global_get_vector(registers *r) { return put_vector(r, take_global(r)); }

INLINE outcome global_set_vector(registers *r) {
    wj_slot *cell = take_global(r);
    copy_vector(cell, take_slot(r));
    return WENT_ON;
}

INLINE wj_table *take_table(registers *r) { return r->instance->tables[take_word(r)]; }

INLINE outcome table_size(registers *r) { return give_i64(r, take_table(r)->size); }

INLINE outcome table_get(registers *r) {
    const wj_table *table = take_table(r);
    uint64_t position = take_position(r, SLOT);
    if (UNLIKELY(position >= table->size)) return trap(r, WJ_TRAP_TABLE_BOUNDS);
    return give_i64(r, (uintptr_t)table->elements[position]);
}

INLINE outcome table_set(registers *r) {
    const wj_table *table = take_table(r);
    uint64_t position = take_position(r, SLOT);
    if (UNLIKELY(position >= table->size)) return trap(r, WJ_TRAP_TABLE_BOUNDS);
    table->elements[position] = take_slot(r)->ref;
    return WENT_ON;
}

INLINE outcome ref_func(registers *r) { return give_i64(r, (uintptr_t)&r->instance->funcs[take_word(r)]); }

INLINE outcome ref_as_non_null(registers *r) {
    r->integer = take_i64(r, SLOT);
    return UNLIKELY(!r->integer) ? trap(r, WJ_TRAP_NULL_REFERENCE) : WENT_ON;
}

INLINE outcome exception_is(registers *r) {
    const wj_exception *exception = take_slot(r)->ref;
    return give_i32(r, exception->tag == r->instance->tags[take_word(r)]);
}

INLINE wj_slot *take_payload(registers *r) {
    wj_exception *exception = take_slot(r)->ref;
    return &exception->payload[take_word(r)];
}

/* These two copy a value of any type: a place in a payload, a slot, and the number of slots. */

INLINE outcome exception_get(registers *r) {
    const wj_slot *from = take_payload(r);
    wj_slot *to = take_slot(r);
    copy_slots(to, from, take_word(r));
    return WENT_ON;
}

INLINE outcome exception_set(registers *r) {
    wj_slot *to = take_payload(r);
    const wj_slot *from = take_slot(r);
    copy_slots(to, from, take_word(r));
    return WENT_ON;
}

#endif
