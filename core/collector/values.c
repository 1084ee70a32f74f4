/* Structs and arrays from their operands; and the boxes that carry references between anyref and externref.
 *
 * An externref may be any pointer of the host's, so no bit of it is free for a tag. A struct or an array is its own
 * externref, since no pointer of the host's leads into the heap. An i31 gets a box to become an externref, and a
 * pointer of the host's gets one to become an anyref. Neither side can tell: it cannot compare what it holds only in a
 * box. */
#include "core/collector/values.h"

typedef struct box {
    wj_object front; /* of type id 0 */
    void *content;
} box;

enum { HOLDS_POINTER, HOLDS_I31 }; /* in place of a box's length */

void wj_fill_elements(wj_object *array, const wj_field *element, uint32_t first, uint32_t count, const wj_slot *value) {
    enum { MOST_COPIED = 4096 };
    uint8_t *start = wj_field_place(array, element, first);
    size_t size = (size_t)count * element->bytes, done = element->bytes;
    if (count > 0) wj_field_write(element, start, value);
    for (size_t step = 0; done < size; done += step) {
        step = done < MOST_COPIED ? done : MOST_COPIED;
        memcpy(start + done, start, step < size - done ? step : size - done);
    }
}

static wj_object *make_struct(wj_collector *collector, const wj_deftype *type, const wj_slot *slots) {
    wj_object *object = wj_allocate(collector, type->id, type->size);
    if (object && !slots) memset((char *)object + sizeof object->header, 0, type->size - sizeof object->header);
    for (uint32_t i = 0; object && slots && i < type->field_count; slots += wj_type_slots(type->fields[i++].type))
        wj_field_write(&type->fields[i], wj_field_place(object, &type->fields[i], 0), slots);
    return object;
}

static wj_object *make_filled_array(wj_collector *collector, const wj_deftype *type, const wj_slot *slots) {
    uint32_t length = slots[wj_type_slots(type->fields->type)].i32;
    wj_object *array = wj_allocate_array(collector, type, length, false);
    if (array) wj_fill_elements(array, type->fields, 0, length, slots);
    return array;
}

static wj_object *make_listed_array(wj_collector *collector, const wj_deftype *type, uint32_t length,
                                    const wj_slot *slots) {
    wj_object *array = wj_allocate_array(collector, type, length, false);
    for (uint32_t i = 0; array && i < length; i++, slots += wj_type_slots(type->fields->type))
        wj_field_write(type->fields, wj_field_place(array, type->fields, i), slots);
    return array;
}

wj_object *wj_make_object(wj_collector *collector, uint32_t op, const wj_deftype *type, uint32_t count,
                          const wj_slot *slots) {
    switch (op) {
    case WJ_OP_STRUCT_NEW: return make_struct(collector, type, slots);
    case WJ_OP_STRUCT_NEW_DEFAULT: return make_struct(collector, type, NULL);
    case WJ_OP_ARRAY_NEW: return make_filled_array(collector, type, slots);
    case WJ_OP_ARRAY_NEW_DEFAULT: return wj_allocate_array(collector, type, slots->i32, true);
    default: return make_listed_array(collector, type, count, slots);
    }
}

static bool put_in_box(wj_collector *collector, void **reference, uint32_t kind) {
    box *made = (box *)wj_allocate(collector, 0, sizeof *made);
    if (!made) return false;
    made->front.length = kind;
    made->content = *reference;
    *reference = made;
    return true;
}

static bool is_box(const wj_object *object, uint32_t kind) { return object->header == 0 && object->length == kind; }

bool wj_internalize(wj_collector *collector, void **reference) {
    if (!*reference) return true;
    const wj_object *object = wj_find_object(collector, (uintptr_t)*reference);
    if (object != *reference) return put_in_box(collector, reference, HOLDS_POINTER);
    if (is_box(object, HOLDS_I31)) *reference = ((const box *)object)->content;
    return true;
}

bool wj_externalize(wj_collector *collector, void **reference) {
    if (wj_is_i31(*reference)) return put_in_box(collector, reference, HOLDS_I31);
    if (*reference && is_box(*reference, HOLDS_POINTER)) *reference = ((const box *)*reference)->content;
    return true;
}
