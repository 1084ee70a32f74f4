/* The two-level names by which a module's imports are looked up. */
#ifndef WJIT_CORE_NAMESPACE_H
#define WJIT_CORE_NAMESPACE_H

#include <wjit/wjit.h>

typedef struct wj_binding wj_binding;

/* Empty when zeroed. */
typedef struct wj_namespace {
    wj_binding *modules;
} wj_namespace;

/* Copies both names. A later binding replaces an earlier one. */
wj_error *wj_namespace_bind(wj_namespace *names, wj_name module, wj_name name, wj_extern value);

bool wj_namespace_find(const wj_namespace *names, wj_name module, wj_name name, wj_extern *found);

void wj_namespace_free(wj_namespace *names);

#endif
