/* Decides how much of a linear memory gets huge pages. */
#ifndef WJIT_CORE_HUGE_PAGES_H
#define WJIT_CORE_HUGE_PAGES_H

#include "core/objects/memory.h"

/* Call it once the memory has its new size, which was `old_size`: 0 for a new one. */
void wj_huge_pages_follow_growth(wj_core_memory *memory, uint64_t old_size);

/* Call it before so many bytes of data are copied in. */
void wj_huge_pages_expect_data(wj_core_memory *memory, uint64_t bytes);

#endif
