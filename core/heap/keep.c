/* The objects that the host keeps, with a count for each. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/heap/heap.h"

struct wj_kept {
    void *object;
    size_t count;
    UT_hash_handle hh;
};

static wj_kept *find_kept(const wj_heap *heap, void *object) {
    wj_kept *kept = NULL;
    HASH_FIND(hh, heap->kept, &object, sizeof object, kept);
    return kept;
}

static bool may_be_object(wj_val reference) { return reference.type == WJ_ANYREF || reference.type == WJ_EXTERNREF; }

wj_error *wj_ref_keep(wj_store *store, wj_val reference) {
    if (!may_be_object(reference) || !wj_is_own_object(&store->collector, reference.ref)) return NULL;
    wj_kept *kept = find_kept(store->heap, reference.ref);
    if (kept) {
        kept->count++;
        return NULL;
    }
    kept = malloc(sizeof *kept);
    if (!kept) return wj_error_out_of_memory();
    *kept = (wj_kept){.object = reference.ref, .count = 1};
    HASH_ADD(hh, store->heap->kept, object, sizeof kept->object, kept);
    if (kept->hh.tbl) return NULL;
    free(kept);
    return wj_error_out_of_memory();
}

void wj_ref_release(wj_store *store, wj_val reference) {
    wj_kept *kept = may_be_object(reference) ? find_kept(store->heap, reference.ref) : NULL;
    if (!kept || --kept->count > 0) return;
    HASH_DELETE(hh, store->heap->kept, kept);
    free(kept);
}

void wj_mark_kept(wj_store *store) {
    for (const wj_kept *kept = store->heap->kept; kept; kept = kept->hh.next)
        wj_mark_word(&store->collector, (uintptr_t)kept->object);
}

void wj_release_all_kept(wj_heap *heap) {
    wj_kept *kept = heap->kept;
    HASH_CLEAR(hh, heap->kept);
    while (kept) {
        wj_kept *next = kept->hh.next;
        free(kept);
        kept = next;
    }
}
