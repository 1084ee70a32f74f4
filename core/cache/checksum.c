/* The one copy of XXH3, which is large. */
#include "core/base/hash.h"
#include "core/cache/format.h"

uint64_t wj_checksum(const void *bytes, size_t size) { return XXH3_64bits(bytes, size); }
