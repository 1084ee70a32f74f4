/* The binary format: decodes and validates a module, and builds each function's IR when the core asks. */
#ifndef WJIT_WASM_H
#define WJIT_WASM_H

#include "core/ir/definition.h"

/* The text that a binary module was made from, kept for backtraces and for the errors that lazy validation finds. */
typedef struct wj_origin {
    /* Rewords an error whose wj_error_offset is in the binary. Any thread may call it. Returns `error`. */
    wj_error *(*explain)(const struct wj_origin *origin, const char *path, wj_error *error);
    /* As wj_definition.locate, but for one thread at a time. */
    void (*locate)(struct wj_origin *origin, const char *path, uint32_t offset, wj_source_visitor visit, void *data);
    bool may_validate_lazily;
} wj_origin;

/* Makes a module from `bytes`, which came from malloc and are taken even if this fails, as is `origin`. `path` is as
 * for wj_module_load.
 *
 * An error's message is the bare cause; wj_error_offset and wj_error_function give its place. The offset is that of the
 * instruction's first byte in a body or a constant expression, and else lies within the entry at fault. */
wj_error *wj_wasm_decode(wj_engine *engine, uint8_t *bytes, size_t size, const char *path, wj_origin *origin,
                         wj_module **module);

#endif
