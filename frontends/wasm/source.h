/* A module's bytes, and where they come from. */
#ifndef WJIT_WASM_SOURCE_H
#define WJIT_WASM_SOURCE_H

#include "core/cache/entry.h"

typedef struct wj_source {
    uint8_t *bytes; /* from malloc, or an entry's copy; not to be written */
    size_t size;
    wj_stamp stamp;  /* of the file, if it has one and these are its bytes */
    wj_entry *entry; /* owned; or NULL */
} wj_source;

/* Reads a file, or standard input for "-". An error's message is the bare cause. */
wj_error *wj_source_read(const char *path, wj_source *source);

/* The same, but the cache may have a copy, which spares reading. The source then has an entry, and is binary. */
wj_error *wj_source_find(wj_cache *cache, const char *path, wj_source *source);

/* A copy in the cache may be damaged, so whoever reads a part of the bytes first calls this. False if that is lost. */
static inline bool wj_source_prepare(const wj_source *source, size_t offset, size_t size) {
    return !source->entry || wj_entry_check(source->entry, offset, size);
}

#define WJ_SOURCE_LOST "the module's file has changed since it was loaded, and its cached copy is damaged"

wj_error *wj_source_copy(const void *bytes, size_t size, wj_source *source);

/* NULL, unless `size` is past the limit. */
wj_error *wj_source_check_size(uint64_t size);

void wj_source_free(wj_source source);

#endif
