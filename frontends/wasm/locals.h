/* The types of one body's locals. A few bytes can declare 100,000 of them, so the plain table covers only as many as
 * the body has bytes, and any other is looked up when it is first used. */
#ifndef WJIT_WASM_LOCALS_H
#define WJIT_WASM_LOCALS_H

#include <wjit/arena.h>

#include "frontends/wasm/exact.h"

typedef struct wj_local_group {
    uint32_t first, end; /* its locals' indices */
    wj_exact type;
} wj_local_group;

typedef struct wj_far_local {
    uint32_t body; /* for which `type` was looked up */
    wj_exact type;
} wj_far_local;

/* Empty when zeroed. It serves one body after another. */
typedef struct wj_locals {
    uint32_t count, body, most_near;
    WJ_ARRAY(wj_exact) near;         /* the first locals */
    WJ_ARRAY(wj_local_group) groups; /* the rest */
    wj_far_local *far;               /* by local, once one of the rest is used */
} wj_locals;

void wj_locals_start(wj_locals *locals, wj_arena *arena, const wj_exact_signature *type, uint32_t body_size);

/* The total must stay within WJ_MAX_LOCALS. */
void wj_locals_add(wj_locals *locals, wj_arena *arena, uint32_t count, wj_exact type);

/* Where a local's type is kept, which the caller may change. */
wj_exact *wj_locals_find(wj_locals *locals, wj_arena *arena, uint32_t index);

#endif
