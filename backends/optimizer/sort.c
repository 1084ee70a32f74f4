/* Insertion sort for short lists, and radix sort for the rest. */
#include "optimizer/sort.h"

enum { SHORT_LIST = 48, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void sort_by_insertion(wj_pair *items, uint32_t count) {
    for (uint32_t i = 1; i < count; i++) {
        wj_pair next = items[i];
        uint32_t at = i;
        for (; at > 0 && items[at - 1].key > next.key; at--) items[at] = items[at - 1];
        items[at] = next;
    }
}

static void sort_by_digit(const wj_pair *from, wj_pair *to, uint32_t count, uint32_t shift) {
    uint32_t starts[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++) starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (uint32_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (uint32_t i = 0; i < count; i++) to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void sort_by_key(wj_arena *arena, wj_pair_list *list) {
    if (list->count <= SHORT_LIST) {
        sort_by_insertion(list->items, list->count);
        return;
    }
    wj_pair *spare = WJ_NEW(arena, wj_pair, list->count);
    for (uint32_t shift = 0; shift < 32; shift += 2 * DIGIT_BITS) {
        sort_by_digit(list->items, spare, list->count, shift);
        sort_by_digit(spare, list->items, list->count, shift + DIGIT_BITS);
    }
}
