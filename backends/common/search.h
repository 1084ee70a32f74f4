/* Binary search for a boundary, which bsearch cannot find. */
#ifndef COMMON_SEARCH_H
#define COMMON_SEARCH_H

#include <stdint.h>

/* The first index `i` below `count` at which `condition` holds, or `count`. Once it holds, it must hold at every later
 * index. The condition is an expression in the variable that `i` names. */
#define FIRST_WHERE(i, count, condition)                                                                               \
    ({                                                                                                                 \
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

#endif
