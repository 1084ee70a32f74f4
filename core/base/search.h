/* Binary search for a position, where bsearch finds only an exact match. */
#ifndef WJIT_CORE_SEARCH_H
#define WJIT_CORE_SEARCH_H

#include <stdbool.h>
#include <stddef.h>

/* How many items of a sorted array satisfy `is_before`, which must hold of all those at its start and of no others.
 * Always inlined, and `is_before` with it. */
__attribute__((always_inline)) static inline size_t
wj_count_before(const void *key, const void *items, size_t count, size_t item_size,
                bool (*is_before)(const void *item, const void *key)) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (is_before((const char *)items + middle * item_size, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
