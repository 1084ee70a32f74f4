/* Sorting by a 32-bit key, in linear time. */
#ifndef X64_SORT_H
#define X64_SORT_H

#include <wjit/arena.h>

typedef struct keyed {
    uint32_t key;
    uint32_t item;
} keyed;

typedef WJ_ARRAY(keyed) keyed_list;

/* Ascending, and stable. */
void sort_by_key(wj_arena *arena, keyed_list *list);

/* A key that puts heavier weights first. Positive floats are ordered like their bits. */
static inline uint32_t heaviest_first(float weight) {
    uint32_t bits = 0;
    memcpy(&bits, &weight, sizeof bits);
    return ~bits;
}

#endif
