/* The backends that fill an engine's tiers. */
#ifndef WJIT_CORE_LOADER_H
#define WJIT_CORE_LOADER_H

#include <pthread.h>

#include <wjit/backend.h>

#include "core/loader/library.h"
#include "core/loader/states.h"

/* A role is a wj_tier, or this: the stock interpreter, for what another backend declines in Tier0. */
enum { WJ_ROLE_FALLBACK = WJ_TIER_COUNT, WJ_ROLE_COUNT };

typedef struct wj_role {
    pthread_mutex_t lock;
    const wj_backend *backend; /* atomic */
    wj_library library;
    void *state;
    /* If the backend wraps another. */
    wj_library wrapped;
    void *wrapped_state;
    wj_backend narrowed; /* its table, with the abilities that both have */
    wj_error *error;     /* why it did not load; it is tried again only after a shortage */
} wj_role;

typedef struct wj_loader {
    const wj_config *config;
    wj_role roles[WJ_ROLE_COUNT];
    wj_backend_states states;
} wj_loader;

/* Or NULL. The role must be filled. */
static inline const wj_backend *wj_wrapped_backend(const wj_role *role) {
    return (const wj_backend *)role->wrapped.table;
}

/* Loads the backends that the config names, and checks its backend options. The loader must be zeroed. */
wj_error *wj_loader_start(wj_loader *loader, const wj_config *config);
void wj_loader_free(wj_loader *loader);

/* The backend for a role, which is loaded if it has to be. Any thread may call it. */
wj_error *wj_loader_get(wj_loader *loader, int role, const wj_backend **backend);

/* The name or path that the role's backend is looked for by. */
const char *wj_loader_name(const wj_loader *loader, int role);

/* As wj_engine_list_backends. */
void wj_loader_list(const wj_loader *loader, void (*visit)(void *data, const wj_backend_info *backend), void *data);

/* As the summary spells it. */
const char *wj_tier_title(wj_tier tier);

#endif
