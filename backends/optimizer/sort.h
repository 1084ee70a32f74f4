/* Putting items in the order of a 32-bit key: all at once, or one at a time. */
#ifndef OPTIMIZER_SORT_H
#define OPTIMIZER_SORT_H

#include <wjit/arena.h>

typedef struct keyed {
    uint32_t key;
    uint32_t item;
} keyed;

typedef WJ_ARRAY(keyed) keyed_list;

/* Ascending, stable, and in linear time. qsort promises neither of the last two. */
void sort_by_key(wj_arena *arena, keyed_list *list);

/* A list as a binary heap. */
void push_by_key(wj_arena *arena, keyed_list *heap, keyed added);
keyed pop_least_key(keyed_list *heap);

/* A key that puts heavier weights first. Positive floats are ordered like their bits. */
static inline uint32_t heaviest_first(float weight) {
    uint32_t bits = 0;
    memcpy(&bits, &weight, sizeof bits);
    return ~bits;
}

#endif
