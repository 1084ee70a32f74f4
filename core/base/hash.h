/* xxHash and uthash, set up for a library: compiled in, and never fatal. After a HASH_ADD, an item whose `hh.tbl` is
 * NULL was not added for lack of memory. */
#ifndef WJIT_CORE_HASH_H
#define WJIT_CORE_HASH_H

/* The analyzer would follow each call into xxHash, and there forget that a NULL key must be empty. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#else
#define XXH_STATIC_LINKING_ONLY
#endif
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH64(key, size, 0))
#include <uthash.h>

#endif
