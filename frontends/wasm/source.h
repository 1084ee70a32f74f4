/* A module's bytes, and where they come from. */
#ifndef WJIT_WASM_SOURCE_H
#define WJIT_WASM_SOURCE_H

#include <wjit/wjit.h>

typedef struct wj_source {
    uint8_t *bytes; /* from malloc; not to be written */
    size_t size;
} wj_source;

/* Reads a file, or standard input for "-". An error's message is the bare cause. */
wj_error *wj_source_read(const char *path, wj_source *source);

wj_error *wj_source_copy(const void *bytes, size_t size, wj_source *source);

/* NULL, unless `size` is past the limit. */
wj_error *wj_source_check_size(uint64_t size);

void wj_source_free(wj_source source);

#endif
