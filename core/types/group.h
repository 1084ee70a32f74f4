/* A recursion group: types that may name each other, in one allocation. signature.h interns them. */
#ifndef WJIT_CORE_TYPE_GROUP_H
#define WJIT_CORE_TYPE_GROUP_H

#include <wjit/types.h>

enum { WJ_MOST_SUPERTYPES = 63 };

/* A parameter, a result or a field, before its type exists. */
typedef struct wj_draft_member {
    wj_refinement refinement;
    uint32_t
        sibling; /* one more than the place in the group of the type that it names, in place of `signature`; or 0 */
    wj_type type;
    uint8_t packed_bytes; /* 1 for i8, 2 for i16, else 0 */
    bool is_mutable;
} wj_draft_member;

typedef struct wj_draft_type {
    uint8_t form;
    bool is_open;
    uint8_t depth;               /* how many supertypes it has in all */
    const wj_deftype *supertype; /* or NULL */
    uint32_t super_sibling;      /* as for a member; it must come earlier */
    uint32_t param_count;        /* a signature's members are its parameters and then its results */
    uint32_t member_count;
    const wj_draft_member *members;
} wj_draft_type;

typedef struct wj_type_group wj_type_group;

/* A wj_deftype with the core's own fields. */
typedef struct wj_core_type {
    wj_deftype abi;
    wj_type_group *group;
    bool needs_values; /* a field of it cannot be null, and so has no default */
    /* For the collector. */
    bool is_mapped;  /* a struct whose traced fields are all in `anyref_map` */
    bool is_watched; /* it has a mutable traced field */
    bool holds_exnref;
    uint64_t anyref_map; /* a bit for each word of the object */
} wj_core_type;

static inline const wj_core_type *wj_core_type_of(const wj_deftype *type) { return (const wj_core_type *)type; }

/* Whether code for it needs WJ_CAN_COLLECT. */
static inline bool wj_type_needs_collector(const wj_deftype *type) {
    return type->form != WJ_FORM_FUNC || type->is_open || type->depth > 0;
}

/* The bytes that wj_build_types needs for the arrays of these types. */
size_t wj_measure_types(const wj_draft_type *drafts, uint32_t count);

/* Fills in zeroed types, which have their ids. `room` is zeroed too. */
void wj_build_types(const wj_draft_type *drafts, uint32_t count, wj_core_type *types, char *room);

#endif
