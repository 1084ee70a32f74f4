/* demangle.so: libiberty's demanglers for C++ and for both of Rust's schemes, kept apart so that only a run that shows
 * a mangled name loads them. */
#include <demangle.h>
#include <setjmp.h>
#include <string.h>

#include "core/loader/demangler.h"

enum { MOST_REFERENCES = 40 }; /* in a symbol that may have a pack expansion */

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

/* Before it prints a pack expansion, libiberty searches the whole pattern, with no output to stop it. The search grows
 * exponentially with the references to earlier parts of the symbol. */
static bool is_too_costly(const char *symbol) {
    bool pack = strstr(symbol, "Dp") || strstr(symbol, "sp") || strstr(symbol, "sZ") || strstr(symbol, "sP");
    int references = 0;
    for (const char *at = symbol; pack && (at = strchr(at, 'S')); at++)
        references += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
    return references > MOST_REFERENCES;
}

/* Rust's older symbols are valid C++ too, so Rust goes first. */
static bool write_name(const char *symbol, output *out) {
    if (setjmp(out->full) != 0) return true;
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append, out)) return true;
    out->size = 0;
    return !is_too_costly(symbol) && cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append, out);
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
