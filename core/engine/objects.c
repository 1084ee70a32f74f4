/* The host's access to structs and arrays. Nothing that it passes is trusted to be one. */
#include <stdio.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/collector/values.h"
#include "core/engine/store.h"
#include "core/execute/host.h"
#include "core/objects/value.h"

const wj_deftype *wj_module_type(const wj_module *module, size_t index) {
    return index < module->info.type_count ? wj_signature_pin(module->info.types[index]) : NULL;
}

static wj_error *check_type(const wj_store *store, const wj_deftype *type, uint8_t form) {
    const char *wanted = form == WJ_FORM_FUNC ? "a function" : form == WJ_FORM_STRUCT ? "a struct" : "an array";
    if (!type || type->form != form) return wj_error_new(WJ_ERROR_USAGE, "the type is not that of %s", wanted);
    if (wj_signatures_have(&wj_engine_of(store)->signatures, type)) return NULL;
    return wj_error_new(WJ_ERROR_USAGE, "the type and the store belong to different engines");
}

wj_error *wj_make_typed_function(wj_store *store, const wj_functype *type, wj_host_function function, void *data,
                                 wj_func **func) {
    *func = NULL;
    wj_error *error = check_type(store, type, WJ_FORM_FUNC);
    if (!error) error = wj_check_host_function(function);
    if (error) return error;
    *func = wj_host_func_new(store, wj_signature_pin(type), function, data);
    return *func ? NULL : wj_error_out_of_memory();
}

static wj_error *prepare_type(wj_store *store, const wj_deftype *type, uint8_t form) {
    wj_error *error = check_type(store, type, form);
    if (error) return error;
    return wj_collector_add_type(&store->collector, wj_signature_pin(type)) ? NULL : wj_error_out_of_memory();
}

static wj_error *check_field(const wj_store *store, const wj_field *field, uint32_t position, const wj_val *value) {
    if (wj_value_fits(store, value, field->type, field->refinement)) return NULL;
    char subject[sizeof "the value for position 4294967295"];
    snprintf(subject, sizeof subject, "the value for position %u", position);
    return wj_check_value(store, subject, value, field->type, field->refinement);
}

/* The slots are on no stack of the guest's, so the heap is told of them. */
static wj_error *make(wj_store *store, uint32_t op, const wj_deftype *type, const wj_slot *slots, uint32_t count,
                      wj_val *object) {
    store->heap->operands = (wj_root){.cell = slots, .count = count};
    wj_object *made = wj_make_object(&store->collector, op, type, 0, slots);
    store->heap->operands.count = 0;
    *object = (wj_val){.type = WJ_ANYREF, .ref = made};
    return made ? NULL : wj_error_of_trap(WJ_TRAP_HEAP_EXHAUSTED);
}

wj_error *wj_struct_new(wj_store *store, const wj_deftype *type, const wj_val *fields, size_t count, wj_val *object) {
    wj_error *error = prepare_type(store, type, WJ_FORM_STRUCT);
    if (!error && count != type->field_count)
        error = wj_error_new(WJ_ERROR_USAGE, "the struct has %u fields, not %zu", type->field_count, count);
    for (uint32_t i = 0; !error && i < count; i++) error = check_field(store, &type->fields[i], i, &fields[i]);
    if (error) return error;
    wj_slot *slots = calloc(count + 1, wj_type_slots(WJ_V128) * sizeof(wj_slot));
    if (!slots) return wj_error_out_of_memory();
    uint32_t used = 0;
    for (size_t i = 0; i < count; used += wj_type_slots(fields[i++].type)) wj_value_to_slots(&fields[i], slots + used);
    error = make(store, WJ_OP_STRUCT_NEW, type, slots, used, object);
    free(slots);
    return error;
}

wj_error *wj_array_new(wj_store *store, const wj_deftype *type, uint32_t length, wj_val element, wj_val *object) {
    wj_error *error = prepare_type(store, type, WJ_FORM_ARRAY);
    if (!error) error = check_field(store, type->fields, 0, &element);
    if (error) return error;
    wj_slot slots[3] = {0};
    wj_value_to_slots(&element, slots);
    slots[wj_type_slots(element.type)].i32 = length;
    return make(store, WJ_OP_ARRAY_NEW, type, slots, 1, object);
}

const wj_deftype *wj_object_type(wj_store *store, wj_val object) {
    const wj_collector *collector = &store->collector;
    if (object.type != WJ_ANYREF || !wj_is_own_object(collector, object.ref)) return NULL;
    const wj_deftype *type = wj_space_type_of(&collector->abi, object.ref);
    return type->id ? wj_signature_pin(type) : NULL;
}

static uint32_t length_of(const wj_deftype *type, const wj_object *object) {
    return type->form == WJ_FORM_ARRAY ? object->length : type->field_count;
}

uint32_t wj_object_length(wj_store *store, wj_val object) {
    const wj_deftype *type = wj_object_type(store, object);
    return type ? length_of(type, object.ref) : 0;
}

/* Returns where it is; or NULL, with an error. */
static uint8_t *find_field(wj_store *store, wj_val object, uint32_t position, const wj_field **field,
                           wj_error **error) {
    const wj_deftype *type = wj_object_type(store, object);
    if (!type) {
        *error = wj_error_new(WJ_ERROR_USAGE, "the value is no struct or array of this store");
        return NULL;
    }
    if (position >= length_of(type, object.ref)) {
        *error = wj_error_new(WJ_ERROR_USAGE, "position %u is past the end of an object of %u", position,
                              length_of(type, object.ref));
        return NULL;
    }
    bool is_array = type->form == WJ_FORM_ARRAY;
    *field = &type->fields[is_array ? 0 : position];
    return wj_field_place(object.ref, *field, is_array ? position : 0);
}

wj_error *wj_object_get(wj_store *store, wj_val object, uint32_t position, wj_val *value) {
    const wj_field *field = NULL;
    wj_error *error = NULL;
    const uint8_t *place = find_field(store, object, position, &field, &error);
    if (!place) return error;
    wj_slot slots[2] = {0};
    wj_field_read(field, place, false, slots);
    wj_value_from_slots(value, field->type, slots);
    return NULL;
}

wj_error *wj_object_set(wj_store *store, wj_val object, uint32_t position, wj_val value) {
    const wj_field *field = NULL;
    wj_error *error = NULL;
    uint8_t *place = find_field(store, object, position, &field, &error);
    if (!place) return error;
    if (!field->is_mutable) return wj_error_new(WJ_ERROR_USAGE, "position %u is immutable", position);
    error = check_field(store, field, position, &value);
    if (error) return error;
    wj_slot slots[2] = {0};
    wj_value_to_slots(&value, slots);
    if (wj_type_is_traced(field->type)) wj_note_write(&store->collector, object.ref);
    wj_field_write(field, place, slots);
    return NULL;
}

bool wj_ref_test(wj_store *store, wj_val reference, wj_refinement refinement) {
    return wj_type_is_ref(reference.type) && !wj_reference_flaw(store, &reference, refinement);
}

wj_error *wj_ref_convert(wj_store *store, wj_val reference, wj_val *converted) {
    bool is_extern = reference.type == WJ_EXTERNREF;
    wj_error *error = is_extern ? NULL : wj_check_value(store, "the value", &reference, WJ_ANYREF, (wj_refinement){0});
    if (error) return error;
    *converted = (wj_val){.type = is_extern ? WJ_ANYREF : WJ_EXTERNREF, .ref = reference.ref};
    bool has_room = (is_extern ? wj_internalize : wj_externalize)(&store->collector, &converted->ref);
    return has_room ? NULL : wj_error_of_trap(WJ_TRAP_HEAP_EXHAUSTED);
}

void wj_store_collect(wj_store *store) { wj_collect_and_trim(&store->collector); }

const wj_heap_info *wj_store_heap_info(const wj_store *store) { return &store->collector.info; }
