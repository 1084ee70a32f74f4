/* Marks objects, with a stack of its own in place of recursion. The barrier puts old objects on the same stack.
 *
 * An anyref field is known to be null, an i31 or a live object. Any other word may be anything, a stale pointer too,
 * and so counts only if it leads to a cell that holds an object. */
#include <stdlib.h>

#include "core/collector/collector.h"

enum {
    FIRST_CAPACITY = 1024,
    QUEUE_LENGTH = 16, /* objects on their way from memory, between the stack and their scan */
};

wj_object *wj_find_object(const wj_collector *collector, uintptr_t word) {
    const wj_cell_block *block = wj_find_block(&collector->chunks, word);
    if (!block) return NULL;
    uint8_t *start = wj_block_start(block);
    uint32_t offset = (uint32_t)(word - (uintptr_t)start) / block->cell_size * block->cell_size;
    if (offset >= wj_block_end(block)) return NULL;
    uint8_t *cell = start + offset;
    const wj_chunk *chunk = wj_chunk_of(block);
    const wj_run *unused = wj_run_of(collector, block->size_class);
    bool is_young = offset < block->frontier && !(cell >= unused->next && cell < unused->end);
    bool is_old = wj_has_mark(collector->marker.is_full ? chunk->earlier_marks : chunk->marks, cell);
    return is_young || is_old ? (wj_object *)cell : NULL;
}

__attribute__((noinline)) static bool grow(wj_marker *marker) {
    size_t capacity = marker->capacity ? 2 * marker->capacity : FIRST_CAPACITY;
    wj_object **larger = marker->has_overflowed ? NULL : reallocarray(marker->pending, capacity, sizeof(wj_object *));
    if (!larger) {
        marker->has_overflowed = true;
        return false;
    }
    marker->pending = larger;
    marker->capacity = capacity;
    return true;
}

static inline void push(wj_marker *marker, wj_object *object) {
    if (marker->count < marker->capacity || grow(marker)) marker->pending[marker->count++] = object;
}

void wj_remember(wj_space *space, wj_object *object) {
    object->header &= ~WJ_WATCHED;
    push(&wj_collector_of(space)->marker, object);
}

static inline void mark(wj_marker *marker, wj_object *anyref) {
    if (!wj_is_object(anyref)) return;
    uint64_t *word = &wj_chunk_of(anyref)->marks[wj_mark_number(anyref) / 64];
    uint64_t bit = (uint64_t)1 << wj_mark_number(anyref) % 64;
    if (*word & bit) return;
    *word |= bit;
    push(marker, anyref);
}

void wj_mark_word(wj_collector *collector, uintptr_t word) {
    collector->marker.words_read++;
    if (wj_may_be_in_chunk(&collector->chunks, word)) mark(&collector->marker, wj_find_object(collector, word));
}

void wj_begin_marking(wj_collector *collector, bool is_full) {
    wj_marker *marker = &collector->marker;
    marker->words_read = 0;
    marker->is_full = is_full;
    if (!is_full) return;
    marker->count = 0;
    marker->has_overflowed = false;
    for (size_t i = 0; i < collector->chunks.count; i++) {
        wj_chunk *chunk = collector->chunks.sorted[i];
        /* Words that stay zero are left alone, since their pages may never have been touched. */
        for (size_t k = 0; k < WJ_MARK_WORDS; k++) {
            if ((chunk->marks[k] | chunk->earlier_marks[k]) == 0) continue;
            chunk->earlier_marks[k] = chunk->marks[k];
            chunk->marks[k] = 0;
        }
    }
}

static void scan_fields(wj_collector *collector, const wj_object *object, const wj_field *field, uint32_t count) {
    wj_marker *marker = &collector->marker;
    wj_object *const *values = (wj_object *const *)wj_field_place(object, field, 0);
    if (field->type == WJ_ANYREF)
        for (uint32_t i = 0; i < count; i++) mark(marker, values[i]);
    if (field->type == WJ_EXTERNREF)
        for (uint32_t i = 0; i < count; i++) mark(marker, wj_find_object(collector, (uintptr_t)values[i]));
    if (field->type == WJ_EXNREF && marker->on_exnref)
        for (uint32_t i = 0; i < count; i++) marker->on_exnref(marker->data, (uintptr_t)values[i]);
}

static void scan_unmapped(wj_collector *collector, const wj_object *object, const wj_deftype *type) {
    uint32_t count = type->form == WJ_FORM_ARRAY ? object->length : 1;
    for (const wj_field *field = type->fields; field < type->fields + type->field_count; field++) {
        if (!wj_type_is_traced(field->type)) continue;
        scan_fields(collector, object, field, count);
        collector->marker.words_read += count;
    }
}

static inline void scan(wj_collector *collector, wj_object *object) {
    const wj_core_type *type = wj_core_type_of(wj_space_type_of(&collector->abi, object));
    if (type->is_watched) object->header |= WJ_WATCHED;
    if (!type->is_mapped) {
        scan_unmapped(collector, object, &type->abi);
        return;
    }
    for (uint64_t map = type->anyref_map; map; map &= map - 1)
        mark(&collector->marker, ((wj_object *const *)object)[__builtin_ctzll(map)]);
}

static void scan_pending(wj_collector *collector) {
    wj_marker *marker = &collector->marker;
    wj_object *queue[QUEUE_LENGTH];
    for (size_t in = 0, out = 0; marker->count > 0 || out < in;) {
        while (marker->count > 0 && in - out < QUEUE_LENGTH) {
            wj_object *object = marker->pending[--marker->count];
            __builtin_prefetch(object);
            queue[in++ % QUEUE_LENGTH] = object;
        }
        scan(collector, queue[out++ % QUEUE_LENGTH]);
    }
}

/* Without memory for the stack, the objects that it lost are found again by their marks. */
static void scan_all_marked(wj_collector *collector) {
    for (size_t i = 0; i < collector->chunks.count; i++) {
        wj_chunk *chunk = collector->chunks.sorted[i];
        for (size_t word = 0; word < WJ_MARK_WORDS; word++) {
            for (uint64_t bits = chunk->marks[word]; bits; bits &= bits - 1) {
                size_t number = 64 * word + __builtin_ctzll(bits);
                scan(collector, (wj_object *)((uint8_t *)chunk + number * WJ_OBJECT_ALIGNMENT));
                scan_pending(collector);
            }
        }
    }
}

void wj_mark_reachable(wj_collector *collector) {
    scan_pending(collector);
    while (collector->marker.has_overflowed) {
        collector->marker.has_overflowed = false;
        scan_all_marked(collector);
    }
}
