/* Handles. A guest knows a resource only by an index in its instance's table, and each use of one is checked. */
#include <stdio.h>

#include "core/base/error.h"
#include "frontends/component/runtime.h"

enum { FIRST_CAPACITY = 16 };

static __attribute__((cold)) wj_error *refuse(const char *before, uint32_t index, const char *after) {
    char message[CM_SHOWN_TYPE];
    snprintf(message, sizeof message, "%shandle index %u%s", before, index, after);
    return wj_error_host(message);
}

static wj_error *grow(cm_store *store, cm_handle_table *table) {
    uint32_t more = table->capacity ? table->capacity : FIRST_CAPACITY;
    if (more > CM_MAX_HANDLES - store->handle_capacity) more = CM_MAX_HANDLES - store->handle_capacity;
    if (more < FIRST_CAPACITY) return refuse("too many resources: there is no room for ", table->count, "");
    cm_handle *entries = reallocarray(table->entries, table->capacity + more, sizeof *entries);
    if (!entries) return wj_error_out_of_memory();
    table->entries = entries;
    table->capacity += more;
    store->handle_capacity += more;
    if (table->count == 0) table->count = 1;
    return NULL;
}

static wj_error *add(cm_instance *instance, cm_handle handle, uint32_t *index) {
    cm_handle_table *table = &instance->handles;
    if (table->first_free) {
        *index = table->first_free;
        table->first_free = table->entries[*index].next_free;
    } else {
        wj_error *error = table->count == table->capacity ? grow(instance->store, table) : NULL;
        if (error) return error;
        *index = table->count++;
    }
    table->entries[*index] = handle;
    return NULL;
}

static wj_error *check(const cm_handle_table *table, uint32_t index, const cm_resource *resource) {
    if (index == 0 || index >= table->count || !table->entries[index].resource) return refuse("unknown ", index, "");
    return table->entries[index].resource == resource ? NULL : refuse("", index, " used with the wrong type");
}

static wj_error *take(cm_handle_table *table, uint32_t index, const cm_resource *resource, cm_handle *taken) {
    wj_error *error = check(table, index, resource);
    if (error) return error;
    *taken = table->entries[index];
    if (taken->loans) return refuse("cannot remove owned resource while borrowed: ", index, "");
    table->entries[index] = (cm_handle){.next_free = table->first_free};
    table->first_free = index;
    return NULL;
}

/* ---- The built-ins. */

wj_error *cm_resource_new(void *import, wj_instance *importer, wj_slot *slots) {
    (void)importer;
    const cm_import *self = import;
    wj_error *error = cm_check_may_leave(self->side.instance);
    cm_handle handle = {.resource = self->resource, .representation = slots[0].i32};
    return error ? error : add(self->side.instance, handle, &slots[0].i32);
}

wj_error *cm_resource_rep(void *import, wj_instance *importer, wj_slot *slots) {
    (void)importer;
    const cm_import *self = import;
    const cm_handle_table *table = &self->side.instance->handles;
    wj_error *error = check(table, slots[0].i32, self->resource);
    if (!error) slots[0].i32 = (uint32_t)table->entries[slots[0].i32].representation;
    return error;
}

wj_error *cm_resource_drop(void *import, wj_instance *importer, wj_slot *slots) {
    (void)importer;
    const cm_import *self = import;
    cm_instance *instance = self->side.instance;
    cm_handle handle = {0};
    wj_error *error = cm_check_may_leave(instance);
    if (!error) error = take(&instance->handles, slots[0].i32, self->resource, &handle);
    if (error) return error;
    if (!handle.lender) return cm_destroy(instance->store, instance, self->resource, handle.representation);
    handle.lender->borrows--;
    return NULL;
}

/* ---- Handles as values. */

wj_wit_value cm_lift_handle(cm_call *call, cm_instance *instance, const cm_type *type, uint32_t index) {
    cm_handle_table *table = &instance->handles;
    wj_error *error = check(table, index, cm_resource_in(instance, cm_part(type, 0)));
    if (error) cm_fail(call, error);
    cm_handle handle = table->entries[index];
    wj_wit_value value = {.kind = type->kind, .resource = handle.resource->number, .u = handle.representation};
    if (type->kind == WJ_WIT_BORROW) {
        WJ_PUSH(&call->arena, call->loans, index);
        table->entries[index].loans++;
        return value;
    }
    WJ_RESERVE(&call->arena, call->moved, 1);
    error = handle.lender ? refuse("cannot give away what is only borrowed: ", index, "")
                          : take(table, index, handle.resource, &handle);
    if (error) cm_fail(call, error);
    WJ_PUSH(&call->arena, call->moved, value);
    return value;
}

uint32_t cm_lower_handle(cm_call *call, cm_instance *instance, const cm_type *type, const wj_wit_value *value) {
    const cm_resource *resource = cm_resource_in(instance, cm_part(type, 0));
    if (!resource || value->resource != resource->number) cm_trap(call, "a handle is for the wrong resource");
    bool is_borrow = type->kind == WJ_WIT_BORROW;
    /* A resource's owner needs no handle to use it. */
    if (is_borrow && resource->owner == instance) return (uint32_t)value->u;
    uint32_t index = 0;
    cm_handle handle = {.resource = resource, .representation = value->u, .lender = is_borrow ? call : NULL};
    wj_error *error = add(instance, handle, &index);
    if (error) cm_fail(call, error);
    if (is_borrow)
        call->borrows++;
    else
        call->arrived++;
    return index;
}
