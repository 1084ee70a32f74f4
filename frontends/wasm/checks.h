/* What validate.c and immediates.c share. A failed check abandons the body. */
#ifndef WJIT_WASM_CHECKS_H
#define WJIT_WASM_CHECKS_H

#include "frontends/wasm/validator.h"

#define reject(v, ...) wj_reader_fail(&(v)->reader, WJ_ERROR_INVALID, __VA_ARGS__)

static inline void check_index(wj_validator *v, uint64_t index, uint32_t count, const char *what) {
    if (index >= count) reject(v, "unknown %s %u", what, (uint32_t)index);
}

static inline wj_exact check_type(wj_validator *v, wj_exact type) {
    if (wj_exact_index(type) != WJ_NONE) check_index(v, wj_exact_index(type), v->module->definition.type_count, "type");
    return type;
}

static inline bool is_reference(wj_exact type) {
    return type == WJ_ANY_REFERENCE || wj_type_is_ref(wj_exact_plain(type));
}

static inline bool matches(const wj_validator *v, wj_exact found, wj_exact expected) {
    if (found == expected || found == WJ_ANY_TYPE || expected == WJ_ANY_TYPE) return true;
    return found == WJ_ANY_REFERENCE ? is_reference(expected)
                                     : wj_is_subtype(v->module->definition.types, found, expected);
}

/* For an instruction that ops.def declares, and the type at the top of the stack. Returns the type that its signature's
 * `r` or `t` stands for. */
wj_exact wj_check_immediates(wj_validator *v, const wj_instruction *instruction, wj_exact top);

#endif
