/* Value types as validation sees them, with a reference's nullability and heap type. The IR knows only the wj_type. */
#ifndef WJIT_WASM_EXACT_H
#define WJIT_WASM_EXACT_H

#include <wjit/types.h>

/* A wj_type, two flags, and above those a type's index plus one. So each wj_type is itself an exact type. */
typedef uint32_t wj_exact;

enum {
    WJ_EXACT_PLAIN_MASK = 0x0f,
    WJ_EXACT_NON_NULL = 0x10,
    WJ_EXACT_ONLY_NULL = 0x20,
    WJ_EXACT_INDEX_SHIFT = 8,
    WJ_EXACT_LAST_INDEX = 0xfffffe, /* past the limit on types, so any greater index may stand as this one */
    WJ_EXACT_NAME_CAPACITY = sizeof "(ref null 16777215)",
};

typedef struct wj_exact_signature {
    const wj_exact *params, *results;
    uint32_t param_count, result_count;
} wj_exact_signature;

static inline wj_type wj_exact_plain(wj_exact type) { return type & WJ_EXACT_PLAIN_MASK; }

/* The index of the signature that it names, or WJ_NONE. */
static inline uint32_t wj_exact_index(wj_exact type) { return (type >> WJ_EXACT_INDEX_SHIFT) - 1; }

/* (ref null INDEX) */
static inline wj_exact wj_exact_of_index(uint32_t index) {
    return WJ_FUNCREF | ((index < WJ_EXACT_LAST_INDEX ? index : WJ_EXACT_LAST_INDEX) + 1) << WJ_EXACT_INDEX_SHIFT;
}

/* `types` are the module's, here and below. */
static inline wj_refinement wj_exact_refinement(const wj_functype *const *types, wj_exact type) {
    return (wj_refinement){wj_exact_index(type) == WJ_NONE ? NULL : types[wj_exact_index(type)],
                           (type & WJ_EXACT_NON_NULL) != 0, (type & WJ_EXACT_ONLY_NULL) != 0};
}

static inline bool wj_is_subtype(const wj_functype *const *types, wj_exact sub, wj_exact super) {
    return wj_exact_plain(sub) == wj_exact_plain(super) &&
           wj_refines(wj_exact_refinement(types, sub), wj_exact_refinement(types, super));
}

/* As the text format writes it. The text lasts to the end of the caller's block. */
#define wj_exact_name(type) wj_write_exact_name(type, (char[WJ_EXACT_NAME_CAPACITY]){0})
const char *wj_write_exact_name(wj_exact type, char *buffer);

#endif
