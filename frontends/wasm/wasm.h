/* The binary format: decodes and validates a module, and builds each function's IR when the core asks. */
#ifndef WJIT_WASM_H
#define WJIT_WASM_H

#include <wjit/wjit.h>

/* The text that a binary module was made from, kept for the errors that lazy validation finds later. */
typedef struct wj_origin {
    /* Rewords an error whose wj_error_offset is in the binary. Any thread may call it. Returns `error`. */
    wj_error *(*explain)(const struct wj_origin *origin, const char *path, wj_error *error);
} wj_origin;

/* Makes a module from `bytes`, which came from malloc and are taken even if this fails, as is `origin`. Without an
 * origin it checks every function, whatever the engine's lazy_validation says. `path` is as for wj_module_load.
 *
 * An error's message is the bare cause; wj_error_offset and wj_error_function give its place. The offset is that of the
 * instruction's first byte in a body or a constant expression, and else lies within the entry at fault. */
wj_error *wj_wasm_decode(wj_engine *engine, uint8_t *bytes, size_t size, const char *path, wj_origin *origin,
                         wj_module **module);

#endif
