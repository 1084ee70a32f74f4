/* Insertion sort for short lists, and radix sort for the rest; and a binary heap. */
#include "optimizer/sort.h"

enum { SHORT_LIST = 48, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void sort_by_insertion(keyed *items, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        keyed next = items[i];
        uint32_t at = i;
        for (; at > 0 && items[at - 1].key > next.key; at--) items[at] = items[at - 1];
        items[at] = next;
    }
}

static void sort_by_digit(const keyed *from, keyed *to, uint32_t count, uint32_t shift) {
    uint32_t starts[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++) starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (uint32_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (uint32_t i = 0; i < count; i++) to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void sort_by_key(wj_arena *arena, keyed_list *list) {
    if (list->count <= SHORT_LIST) {
        sort_by_insertion(list->items, list->count);
        return;
    }
    keyed *spare = WJ_NEW(arena, keyed, list->count);
    for (uint32_t shift = 0; shift < 32; shift += 2 * DIGIT_BITS) {
        sort_by_digit(list->items, spare, list->count, shift);
        sort_by_digit(spare, list->items, list->count, shift + DIGIT_BITS);
    }
}

void push_by_key(wj_arena *arena, keyed_list *heap, keyed added) {
    WJ_PUSH(arena, *heap, added);
    keyed *items = heap->items;
    uint32_t at = heap->count - 1;
    for (; at > 0 && items[(at - 1) / 2].key > added.key; at = (at - 1) / 2) items[at] = items[(at - 1) / 2];
    items[at] = added;
}

keyed pop_least_key(keyed_list *heap) {
    keyed *items = heap->items;
    keyed least = items[0];
    keyed last = items[--heap->count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < heap->count; child = 2 * at + 1) {
        if (child + 1 < heap->count && items[child + 1].key < items[child].key) child++;
        if (items[child].key >= last.key) break;
        items[at] = items[child];
        at = child;
    }
    items[at] = last;
    return least;
}
