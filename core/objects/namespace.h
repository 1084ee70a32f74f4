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

/* Binds a stand-in for a function that is missing. One name can have a stub for each signature. */
wj_error *wj_namespace_bind_stub(wj_namespace *names, const wj_extern_info *import, wj_extern stub);

/* As wj_namespace_find, but of a name's stubs it finds only the one with the import's signature. */
bool wj_namespace_find_import(const wj_namespace *names, const wj_extern_info *import, wj_extern *found);

void wj_namespace_free(wj_namespace *names);

#endif
