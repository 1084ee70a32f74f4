/* Searching what is in order, and taking items in order. The core and the backends both need these, and share no
 * private header. */
#ifndef WJIT_ORDER_H
#define WJIT_ORDER_H

#include "arena.h"

/* The first index `i` below `count` at which `condition` holds, or `count`. Once it holds, it must hold at every later
 * index. The condition is an expression in the variable that `i` names. */
#define WJ_FIRST_WHERE(i, count, condition)                                                                            \
    __extension__({                                                                                                    \
        uint32_t low_ = 0;                                                                                             \
        for (uint32_t high_ = (count); low_ < high_;) {                                                                \
            uint32_t i = low_ + (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses): it is a name */             \
            if (condition)                                                                                             \
                high_ = (i);                                                                                           \
            else                                                                                                       \
                low_ = (i) + 1;                                                                                        \
        }                                                                                                              \
        low_;                                                                                                          \
    })

typedef struct wj_pair {
    uint32_t key, item;
} wj_pair;

typedef WJ_ARRAY(wj_pair) wj_pair_list;

/* Adds to a list that is kept as a binary heap. */
static inline void wj_push_by_key(wj_arena *arena, wj_pair_list *heap, wj_pair added) {
    WJ_PUSH(arena, *heap, added);
    wj_pair *items = heap->items;
    uint32_t at = heap->count - 1;
    for (; at > 0 && items[(at - 1) / 2].key > added.key; at = (at - 1) / 2) items[at] = items[(at - 1) / 2];
    items[at] = added;
}

/* Takes from such a heap, which must not be empty. */
static inline wj_pair wj_pop_least_key(wj_pair_list *heap) {
    wj_pair *items = heap->items;
    wj_pair least = items[0];
    wj_pair last = items[--heap->count];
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

#endif
