/* Putting items in the order of a 32-bit key, all at once. wjit/order.h has the heap. */
#ifndef OPTIMIZER_SORT_H
#define OPTIMIZER_SORT_H

#include <wjit/order.h>

/* Ascending, stable, and in linear time. qsort promises neither of the last two. */
void sort_by_key(wj_arena *arena, wj_pair_list *list);

/* A key that puts heavier weights first. Positive floats are ordered like their bits. */
static inline uint32_t heaviest_first(float weight) {
    uint32_t bits = 0;
    memcpy(&bits, &weight, sizeof bits);
    return ~bits;
}

#endif
