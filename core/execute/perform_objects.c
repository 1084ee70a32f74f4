/* Makes structs and arrays for every backend, and does the bulk work on arrays. */
#include "core/execute/perform_objects.h"

#include <wjit/helpers.h>

#include "core/collector/values.h"
#include "core/execute/x64/bridge.h"
#include "core/objects/constant.h"
#include "core/objects/instance.h"

/* Some elements of an array. */
typedef struct slice {
    wj_object *array;
    const wj_field *element;
    uint32_t first, count;
} slice;

static wj_trap check_slice(slice s) {
    if (!s.array) return WJ_TRAP_NULL_ARRAY;
    return wj_range_fits(s.first, s.count, s.array->length) ? WJ_TRAP_NONE : WJ_TRAP_ARRAY_BOUNDS;
}

static uint8_t *start_of(slice s) { return wj_field_place(s.array, s.element, s.first); }
static size_t bytes_of(slice s) { return (size_t)s.count * s.element->bytes; }

static void note_write(const wj_instance *instance, slice s) {
    if (wj_type_is_traced(s.element->type)) wj_note_write(wj_collector_of(instance->space), s.array);
}

static wj_trap fill(const wj_thread *thread, const wj_instance *instance, slice to, const wj_slot *value) {
    enum { CHUNK = WJ_BULK_CHUNK / sizeof(wj_v128) };
    wj_trap trap = check_slice(to);
    if (trap != WJ_TRAP_NONE) return trap;
    note_write(instance, to);
    for (uint32_t done = 0; done < to.count; done += CHUNK) {
        if (wj_is_interrupted(thread)) return WJ_TRAP_INTERRUPTED;
        wj_fill_elements(to.array, to.element, to.first + done, to.count - done < CHUNK ? to.count - done : CHUNK,
                         value);
    }
    return WJ_TRAP_NONE;
}

static wj_trap copy(const wj_thread *thread, const wj_instance *instance, slice to, slice from) {
    wj_trap trap = from.array ? check_slice(to) : WJ_TRAP_NULL_ARRAY;
    if (trap == WJ_TRAP_NONE) trap = check_slice(from);
    if (trap != WJ_TRAP_NONE) return trap;
    note_write(instance, to);
    for (size_t done = 0, bytes = bytes_of(to), size = 0; done < bytes; done += size) {
        if (wj_is_interrupted(thread)) return WJ_TRAP_INTERRUPTED;
        size = bytes - done < WJ_BULK_CHUNK ? bytes - done : WJ_BULK_CHUNK;
        /* A copy upward takes its chunks from the end, so that none overwrites the source of a later one. */
        size_t at = to.first > from.first ? bytes - done - size : done;
        memmove(start_of(to) + at, start_of(from) + at, size);
    }
    return WJ_TRAP_NONE;
}

/* The four operations that read a segment. */
typedef struct segment_read {
    wj_instance *instance;
    bool is_data;
    uint32_t segment, from;
} segment_read;

static wj_trap check_segment(segment_read read, slice to) {
    const wj_definition *definition = wj_module_of(read.instance->module)->definition;
    const wj_core_instance *instance = wj_core_instance_of(read.instance);
    if (read.is_data) {
        uint32_t size = instance->dropped_datas[read.segment] ? 0 : definition->datas[read.segment].size;
        return wj_range_fits(read.from, bytes_of(to), size) ? WJ_TRAP_NONE : WJ_TRAP_MEMORY_BOUNDS;
    }
    uint32_t count = instance->dropped_elements[read.segment] ? 0 : definition->elements[read.segment].count;
    return wj_range_fits(read.from, to.count, count) ? WJ_TRAP_NONE : WJ_TRAP_TABLE_BOUNDS;
}

static void copy_segment(segment_read read, slice to) {
    const wj_definition *definition = wj_module_of(read.instance->module)->definition;
    if (read.is_data) {
        if (to.count) memcpy(start_of(to), definition->datas[read.segment].bytes + read.from, bytes_of(to));
        return;
    }
    note_write(read.instance, to);
    const wj_const_expr *items = definition->elements[read.segment].items + read.from;
    for (uint32_t i = 0; i < to.count; i++) ((void **)start_of(to))[i] = wj_constant_reference(read.instance, items[i]);
}

static wj_trap new_from_segment(segment_read read, const wj_deftype *type, wj_slot *slots) {
    slice to = {NULL, type->fields, 0, slots[1].i32};
    wj_trap trap = check_segment(read, to);
    if (trap != WJ_TRAP_NONE) return trap;
    slots->ref = to.array = wj_allocate_array(wj_collector_of(read.instance->space), type, to.count, false);
    if (!to.array) return WJ_TRAP_HEAP_EXHAUSTED;
    copy_segment(read, to);
    return WJ_TRAP_NONE;
}

static wj_trap init_from_segment(segment_read read, slice to) {
    wj_trap trap = check_slice(to);
    if (trap == WJ_TRAP_NONE) trap = check_segment(read, to);
    if (trap == WJ_TRAP_NONE) copy_segment(read, to);
    return trap;
}

wj_trap wj_perform_on_objects(const wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint32_t imm,
                              wj_slot *slots) {
    wj_collector *collector = wj_collector_of(instance->space);
    if (op == WJ_OP_ANY_CONVERT_EXTERN || op == WJ_OP_EXTERN_CONVERT_ANY) {
        bool has_room = (op == WJ_OP_ANY_CONVERT_EXTERN ? wj_internalize : wj_externalize)(collector, &slots->ref);
        return has_room ? WJ_TRAP_NONE : WJ_TRAP_HEAP_EXHAUSTED;
    }
    const wj_deftype *type = instance->module->types[index];
    const wj_field *element = type->fields;
    switch (op) {
    case WJ_OP_ARRAY_FILL:
        return fill(thread, instance,
                    (slice){slots[0].ref, element, slots[1].i32, slots[2 + wj_type_slots(element->type)].i32},
                    &slots[2]);
    case WJ_OP_ARRAY_COPY:
        return copy(thread, instance, (slice){slots[0].ref, element, slots[1].i32, slots[4].i32},
                    (slice){slots[2].ref, element, slots[3].i32, slots[4].i32});
    case WJ_OP_ARRAY_NEW_DATA:
    case WJ_OP_ARRAY_NEW_ELEM:
        return new_from_segment((segment_read){instance, op == WJ_OP_ARRAY_NEW_DATA, imm, slots[0].i32}, type, slots);
    case WJ_OP_ARRAY_INIT_DATA:
    case WJ_OP_ARRAY_INIT_ELEM:
        return init_from_segment((segment_read){instance, op == WJ_OP_ARRAY_INIT_DATA, imm, slots[2].i32},
                                 (slice){slots[0].ref, element, slots[1].i32, slots[3].i32});
    default:
        slots->ref = wj_make_object(collector, op, type, imm, slots);
        return slots->ref ? WJ_TRAP_NONE : WJ_TRAP_HEAP_EXHAUSTED;
    }
}
