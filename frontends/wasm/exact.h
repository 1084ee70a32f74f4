/* Value types as validation sees them, with a reference's nullability and heap type. The IR knows only the wj_type. */
#ifndef WJIT_WASM_EXACT_H
#define WJIT_WASM_EXACT_H

#include <wjit/types.h>

/* A wj_type, two flags, an anyref's forms, and above those a type's index plus one. So each wj_type is itself an exact
 * type. */
typedef uint32_t wj_exact;

enum {
    WJ_EXACT_PLAIN_MASK = 0x0f,
    WJ_EXACT_NON_NULL = 0x10,
    WJ_EXACT_ONLY_NULL = 0x20,
    WJ_EXACT_FORMS_SHIFT = 8,
    WJ_EXACT_EQREF = WJ_ANYREF | WJ_FORMS_EQ << WJ_EXACT_FORMS_SHIFT,
    WJ_EXACT_I31REF = WJ_ANYREF | WJ_FORM_I31 << WJ_EXACT_FORMS_SHIFT,
    WJ_EXACT_STRUCTREF = WJ_ANYREF | WJ_FORM_STRUCT << WJ_EXACT_FORMS_SHIFT,
    WJ_EXACT_ARRAYREF = WJ_ANYREF | WJ_FORM_ARRAY << WJ_EXACT_FORMS_SHIFT,
    WJ_EXACT_INDEX_SHIFT = 11,
    WJ_EXACT_LAST_INDEX = 0x1ffffe, /* past the limit on types, so any greater index may stand as this one */
    WJ_EXACT_NAME_CAPACITY = sizeof "(ref null 16777215)",
};

/* Of a struct or an array, the parameters are its fields. */
typedef struct wj_exact_signature {
    const wj_exact *params, *results;
    uint32_t param_count, result_count;
} wj_exact_signature;

static inline wj_type wj_exact_plain(wj_exact type) { return type & WJ_EXACT_PLAIN_MASK; }

static inline uint8_t wj_exact_forms(wj_exact type) { return type >> WJ_EXACT_FORMS_SHIFT & WJ_FORMS_EQ; }

/* The index of the type that it names, or WJ_NONE. */
static inline uint32_t wj_exact_index(wj_exact type) { return (type >> WJ_EXACT_INDEX_SHIFT) - 1; }

/* (ref null INDEX), where that is a function's type or not known yet. */
static inline wj_exact wj_exact_of_index(uint32_t index) {
    return WJ_FUNCREF | ((index < WJ_EXACT_LAST_INDEX ? index : WJ_EXACT_LAST_INDEX) + 1) << WJ_EXACT_INDEX_SHIFT;
}

/* Corrects such a reference for the form of the type that it names. */
static inline wj_exact wj_exact_with_form(wj_exact type, uint8_t form) {
    return form == WJ_FORM_FUNC ? type : type - WJ_FUNCREF + WJ_ANYREF + (form << WJ_EXACT_FORMS_SHIFT);
}

/* `types` are the module's, here and below. */
static inline wj_refinement wj_exact_refinement(const wj_functype *const *types, wj_exact type) {
    return (wj_refinement){wj_exact_index(type) == WJ_NONE ? NULL : types[wj_exact_index(type)],
                           (type & WJ_EXACT_NON_NULL) != 0, (type & WJ_EXACT_ONLY_NULL) != 0, wj_exact_forms(type)};
}

static inline bool wj_is_subtype(const wj_functype *const *types, wj_exact sub, wj_exact super) {
    return wj_exact_plain(sub) == wj_exact_plain(super) &&
           wj_refines(wj_exact_refinement(types, sub), wj_exact_refinement(types, super));
}

/* As the text format writes it. The text lasts to the end of the caller's block. */
#define wj_exact_name(type) wj_write_exact_name(type, (char[WJ_EXACT_NAME_CAPACITY]){0})
const char *wj_write_exact_name(wj_exact type, char *buffer);

#endif
