/* Loads each tier's backend when it is first needed, and lists those that could be chosen. */
#include "core/loader/loader.h"

#include <string.h>

#include "core/base/error.h"
#include "core/base/name.h"

enum { SHOWN_NAME = 128, SHOWN_PATH = 1024 };

static const wj_library_kind backends = {"backend", "backends", "wjit_backend",
                                         offsetof(wj_backend, options) + sizeof(void *)};

const char *wj_tier_title(wj_tier tier) {
    static const char *const titles[WJ_TIER_COUNT] = {"Tier0", "Instrumented Tier0", "Tier1"};
    return titles[tier];
}

static const char *const stock[WJ_ROLE_COUNT] = {"interp", "interp-probes", "x64", "interp"};

const char *wj_loader_name(const wj_loader *loader, int role) {
    return role < WJ_TIER_COUNT && loader->config->backends[role] ? loader->config->backends[role] : stock[role];
}

static wj_error *check_fit(const wj_backend *backend, wj_tier tier) {
    char name[SHOWN_NAME];
    wj_text_escape(backend->name, name, sizeof name);
    if (!backend->compile) return wj_error_new(WJ_ERROR_PLUGIN, "the backend %s has no compile function", name);
    if (backend->abilities & WJ_CAN_RESUME &&
        (backend->size < offsetof(wj_backend, adopt) + sizeof(void *) || !backend->resume))
        return wj_error_new(WJ_ERROR_PLUGIN, "the backend %s has WJ_CAN_RESUME, but no resume function", name);
    if (backend->tiers & 1U << tier) return NULL;
    wj_error *error = wj_error_new(WJ_ERROR_PLUGIN, "the backend %s cannot fill %s", name, wj_tier_title(tier));
    const char *joint = ": it fills";
    for (wj_tier other = WJ_TIER0; other < WJ_TIER_COUNT; other++) {
        if (!(backend->tiers & 1U << other)) continue;
        error = wj_error_reword(error, "%s%s %s", wj_error_message(error), joint, wj_tier_title(other));
        joint = " and";
    }
    return error;
}

static wj_error *open_backend(const wj_loader *loader, const char *name, wj_tier tier, wj_library *library) {
    wj_error *error = library->table ? NULL : wj_library_open(&backends, loader->config->backend_path, name, library);
    return error ? error : check_fit((const wj_backend *)library->table, tier);
}

static wj_error *load_wrapped(wj_loader *loader, wj_role *role, const wj_backend *wrapper, wj_tier tier) {
    wj_error *error = open_backend(loader, *wrapper->wraps ? wrapper->wraps : stock[tier], tier, &role->wrapped);
    const wj_backend *wrapped = wj_wrapped_backend(role);
    if (!error && WJ_BACKEND_HAS(wrapped, wraps)) error = wj_error_new(WJ_ERROR_PLUGIN, "that one wraps another");
    if (!error)
        error = wj_backend_start(&loader->states, wrapped, loader->config->backend_options, &role->wrapped_state);
    if (error) {
        char name[SHOWN_NAME];
        return wj_error_reword(error, "the backend %s cannot have the one that it wraps: %s",
                               wj_text_escape(wrapper->name, name, sizeof name), wj_error_message(error));
    }
    memcpy(&role->narrowed, wrapper, wrapper->size < sizeof *wrapper ? wrapper->size : sizeof *wrapper);
    role->narrowed.abilities &= wrapped->abilities;
    return NULL;
}

/* A library that opened stays open, since its backend may have started. */
static wj_error *load(wj_loader *loader, int index) {
    wj_role *role = &loader->roles[index];
    wj_tier tier = index == WJ_ROLE_FALLBACK ? WJ_TIER0 : (wj_tier)index;
    wj_error *error = open_backend(loader, wj_loader_name(loader, index), tier, &role->library);
    if (error) return error;
    const wj_backend *backend = (const wj_backend *)role->library.table;
    if (WJ_BACKEND_HAS(backend, wraps)) error = load_wrapped(loader, role, backend, tier);
    if (!error) error = wj_backend_start(&loader->states, backend, loader->config->backend_options, &role->state);
    if (!error) __atomic_store_n(&role->backend, role->wrapped.table ? &role->narrowed : backend, __ATOMIC_RELEASE);
    return error;
}

wj_error *wj_loader_get(wj_loader *loader, int role, const wj_backend **backend) {
    wj_role *filled = &loader->roles[role];
    *backend = __atomic_load_n(&filled->backend, __ATOMIC_ACQUIRE);
    if (*backend) return NULL;
    pthread_mutex_lock(&filled->lock);
    if (!filled->backend && (!filled->error || wj_error_get_kind(filled->error) == WJ_ERROR_RESOURCE)) {
        wj_error_free(filled->error);
        filled->error = load(loader, role);
    }
    *backend = filled->backend;
    wj_error *error =
        *backend ? NULL : wj_error_new(wj_error_get_kind(filled->error), "%s", wj_error_message(filled->error));
    pthread_mutex_unlock(&filled->lock);
    return error;
}

static bool is_among(const char *value, const char *choices) {
    for (;; choices++) {
        size_t size = strcspn(choices, "|");
        if (strlen(value) == size && strncmp(value, choices, size) == 0) return true;
        choices += size;
        if (!*choices) return false;
    }
}

/* What a tier's backend lists, and then the one that it wraps, by position. NULL past the last, or if it did not load.
 */
static const char *listed_option(wj_loader *loader, int tier, size_t position) {
    const wj_backend *backend = NULL;
    wj_error_free(wj_loader_get(loader, tier, &backend));
    if (!backend) return NULL;
    for (const char *const *own = backend->options; own && *own; own++)
        if (position-- == 0) return *own;
    const wj_backend *wrapped = wj_wrapped_backend(&loader->roles[tier]);
    return wrapped && wrapped->options ? wrapped->options[position] : NULL;
}

static wj_error *refuse_option(wj_loader *loader, wj_name name) {
    char shown[SHOWN_NAME];
    wj_error *error =
        wj_error_new(WJ_ERROR_USAGE, "no backend in use has the option %s", wj_name_escape(name, shown, sizeof shown));
    const char *listed = NULL;
    for (int tier = 0; tier < WJ_TIER_COUNT; tier++) {
        const wj_role *role = &loader->roles[tier];
        if (role->error)
            error = wj_error_reword(error, "%s\n  %s", wj_error_message(error), wj_error_message(role->error));
        bool is_repeated = tier > 0 && (role->backend == role[-1].backend || role->backend == loader->roles[0].backend);
        for (size_t i = 0; !is_repeated && (listed = listed_option(loader, tier, i)); i++)
            error = wj_error_reword(error, "%s\n  there is %s", wj_error_message(error),
                                    wj_text_escape(listed, shown, sizeof shown));
    }
    return error;
}

static wj_error *check_option(wj_loader *loader, const char *given) {
    char name[SHOWN_NAME], value[SHOWN_NAME], choices[SHOWN_PATH];
    size_t size = strcspn(given, "=");
    if (!given[size])
        return wj_error_new(WJ_ERROR_USAGE, "the backend option %s has no value",
                            wj_text_escape(given, name, sizeof name));
    const char *listed = NULL;
    for (int tier = 0; tier < WJ_TIER_COUNT; tier++) {
        for (size_t i = 0; (listed = listed_option(loader, tier, i)); i++) {
            if (strcspn(listed, "=") != size || strncmp(listed, given, size) != 0) continue;
            if (!listed[size] || is_among(given + size + 1, listed + size + 1)) return NULL;
            return wj_error_new(WJ_ERROR_USAGE, "the backend option %s can only be %s, not '%s'",
                                wj_name_escape((wj_name){given, size}, name, sizeof name),
                                wj_text_escape(listed + size + 1, choices, sizeof choices),
                                wj_text_escape(given + size + 1, value, sizeof value));
        }
    }
    return refuse_option(loader, (wj_name){given, size});
}

wj_error *wj_loader_start(wj_loader *loader, const wj_config *config) {
    loader->config = config;
    wj_error *error = NULL;
    for (int tier = 0; !error && tier < WJ_TIER_COUNT; tier++) {
        const wj_backend *backend = NULL;
        if (config->backends[tier]) error = wj_loader_get(loader, tier, &backend);
    }
    for (const char *const *option = config->backend_options; !error && option && *option; option++)
        error = check_option(loader, *option);
    return error;
}

void wj_loader_free(wj_loader *loader) {
    wj_backends_stop(&loader->states);
    for (int role = 0; role < WJ_ROLE_COUNT; role++) {
        wj_library_close(&loader->roles[role].wrapped);
        wj_library_close(&loader->roles[role].library);
        wj_error_free(loader->roles[role].error);
    }
}

typedef struct listing {
    void (*visit)(void *data, const wj_backend_info *backend);
    void *data;
} listing;

static bool list_one(void *data, const char *path, wj_library *library, const wj_error *error) {
    const listing *list = data;
    const wj_backend *backend = (const wj_backend *)library->table;
    char name[SHOWN_NAME];
    char version[SHOWN_NAME];
    char shown_path[SHOWN_PATH];
    wj_backend_info info = {.name = wj_text_escape(error ? strrchr(path, '/') + 1 : backend->name, name, sizeof name),
                            .version = wj_text_escape(error ? "" : backend->version, version, sizeof version),
                            .path = wj_text_escape(path, shown_path, sizeof shown_path),
                            .tiers = error ? 0 : backend->tiers,
                            .error = error ? wj_error_message(error) : NULL};
    list->visit(list->data, &info);
    return false;
}

void wj_loader_list(const wj_loader *loader, void (*visit)(void *data, const wj_backend_info *backend), void *data) {
    wj_library_visit(&backends, loader->config->backend_path, list_one, &(listing){visit, data});
}
