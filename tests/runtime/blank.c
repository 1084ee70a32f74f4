/* A backend and a plugin whose tables are empty and writable. A test opens this library first, and fills one in. */
#include <wjit/types.h>

enum { TABLE_WORDS = 32 };

WJ_EXPORT uint64_t wjit_backend[TABLE_WORDS];
WJ_EXPORT uint64_t wjit_plugin[TABLE_WORDS];
