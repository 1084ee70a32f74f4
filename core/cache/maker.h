/* Who makes an engine's machine code. Cached code runs only for the very same maker. */
#ifndef WJIT_CORE_CACHE_MAKER_H
#define WJIT_CORE_CACHE_MAKER_H

#include "core/cache/format.h"
#include "core/loader/loader.h"

/* All but the backend. Its `core` is 0 if this build cannot be told from another. */
wj_maker wj_identify_maker(const wj_loader *loader, uint64_t processor);

/* Loads Tier1's backend. Returns NULL, or why its code cannot be cached. */
const char *wj_identify_backend(wj_loader *loader, uint64_t *backend);

/* Why an entry by `theirs` is of no use, or NULL. */
const char *wj_maker_difference(const wj_maker *ours, const wj_maker *theirs);

#endif
