/* Makes exceptions, and shows them to the host. collect.c frees them. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/heap/heap.h"
#include "core/objects/module.h"
#include "core/objects/store.h"
#include "core/objects/value.h"

wj_error *wj_exception_allocate(const wj_tag *tag, wj_exception **exception) {
    wj_heap *heap = tag->store->heap;
    wj_error *error = wj_collect_if_due(tag->store);
    if (error) return error;
    wj_exception_header *header = malloc(wj_exception_size(tag));
    if (!header) return wj_error_out_of_memory();
    *header = (wj_exception_header){.next = heap->all, .store = tag->store, .references = 1};
    heap->all = header;
    heap->count++;
    heap->bytes += wj_exception_size(tag);
    *exception = wj_exception_after(header);
    (*exception)->tag = tag;
    memset((*exception)->payload, 0, tag->type->param_slots * sizeof(wj_slot));
    return NULL;
}

void wj_exception_keep(wj_exception *exception) {
    if (exception) __atomic_add_fetch(&wj_header_of(exception)->references, 1, __ATOMIC_RELAXED);
}

void wj_exception_release(wj_exception *exception) {
    if (exception && __atomic_sub_fetch(&wj_header_of(exception)->references, 1, __ATOMIC_ACQ_REL) == 0)
        free(wj_header_of(exception));
}

void wj_heap_dispose(wj_heap *heap) {
    wj_release_all_kept(heap);
    for (wj_exception_header *header = heap->all, *next = NULL; header; header = next) {
        next = header->next;
        header->store = NULL;
        wj_exception_release(wj_exception_after(header));
    }
}

wj_error *wj_error_throw(wj_exception *exception) {
    if (!exception) return wj_error_of_trap(WJ_TRAP_NULL_EXCEPTION);
    const wj_tag *tag = exception->tag;
    wj_error *error = tag->module ? wj_error_new(WJ_ERROR_EXCEPTION, "uncaught exception with tag %u of %s", tag->index,
                                                 tag->module->name)
                                  : wj_error_new(WJ_ERROR_EXCEPTION, "uncaught exception with a tag of the host");
    wj_exception_keep(exception);
    return wj_error_carry(error, exception, wj_exception_release);
}

const wj_functype *wj_tag_type(const wj_tag *tag) { return wj_signature_pin(tag->type); }

const wj_tag *wj_exception_tag(const wj_exception *exception) { return exception->tag; }

wj_error *wj_exception_new(const wj_tag *tag, const wj_val *payload, size_t count, wj_exception **exception) {
    *exception = NULL;
    if (count != tag->type->param_count)
        return wj_error_new(WJ_ERROR_USAGE, "the tag has %u parameters, not %zu", tag->type->param_count, count);
    wj_error *error = wj_check_arguments(tag->store, tag->type, payload);
    if (error) return error;
    /* Making an exception may free what only the payload holds. */
    wj_root *operands = &tag->store->heap->operands;
    *operands = (wj_root){.cell = (const wj_slot *)payload, .count = count * sizeof *payload / sizeof(wj_slot)};
    error = wj_exception_allocate(tag, exception);
    operands->count = 0;
    if (!*exception) return error;
    wj_slot *slots = (*exception)->payload;
    for (size_t i = 0; i < count; i++) {
        wj_value_to_slots(&payload[i], slots);
        slots += wj_type_slots(payload[i].type);
    }
    return NULL;
}

wj_error *wj_exception_get(const wj_exception *exception, size_t position, wj_val *value) {
    const wj_functype *type = exception->tag->type;
    if (position >= type->param_count)
        return wj_error_new(WJ_ERROR_USAGE, "value %zu is past the end of a payload of %u", position,
                            type->param_count);
    const wj_slot *slots = exception->payload;
    for (size_t i = 0; i < position; i++) slots += wj_type_slots(type->params[i]);
    wj_value_from_slots(value, type->params[position], slots);
    return NULL;
}
