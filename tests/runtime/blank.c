/* A backend whose table is empty and writable. A test opens this library first, and fills the table in. */
#include <wjit/types.h>

enum { TABLE_WORDS = 16 };

WJ_EXPORT uint64_t wjit_backend[TABLE_WORDS];
