/* demangle.so: libiberty's demanglers for C++ and for both of Rust's schemes, kept apart so that only a run that shows
 * a mangled name loads them. */
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "core/loader/demangler.h"

typedef struct output {
    char *buffer;
    size_t size, capacity;
    jmp_buf full;
} output;

/* A short symbol can stand for a name of exponential length, so a full buffer ends the work. */
static void append(const char *text, size_t size, void *data) {
    output *out = data;
    size_t room = out->capacity - out->size, taken = size < room ? size : room;
    memcpy(out->buffer + out->size, text, taken);
    out->size += taken;
    if (taken < size) longjmp(out->full, 1);
}

/* Rust's older symbols are valid C++ too, so Rust goes first. */
static bool write_name(const char *symbol, output *out) {
    if (setjmp(out->full) != 0) return true;
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, out)) return true;
    out->size = 0;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append, out);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through `out`. */
static size_t demangle(const char *symbol, char *buffer, size_t capacity) {
    output out = {.buffer = buffer, .capacity = capacity};
    return write_name(symbol, &out) ? out.size : 0;
}

WJ_EXPORT const wj_demangler_table wjit_tool = {
    .head = {.size = sizeof(wj_demangler_table),
             .abi_version = WJ_ABI_VERSION,
             .name = "demangle",
             .version = WJIT_VERSION},
    .demangle = demangle,
};
