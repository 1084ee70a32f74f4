/* A saved profile in memory. docs/profiles.md describes the file. */
#ifndef WJIT_CORE_PROFILE_SAVED_H
#define WJIT_CORE_PROFILE_SAVED_H

#include <wjit/arena.h>

#include "core/base/name.h"
#include "core/ir/definition.h"
#include "core/profile/counts.h"

#define WJ_PROFILE_FORMAT "wjit-profile"
enum { WJ_PROFILE_VERSION = 1 };

/* What finds a function again in a later build of its module. The hash must agree; the rest breaks ties. */
typedef struct wj_function_key {
    uint64_t hash;    /* wj_definition.function_shape */
    const char *name; /* from the name section, as safe text; may be empty */
    uint32_t index;   /* in the module that was profiled */
    bool is_target;   /* of a call. No two other keys match one function */
} wj_function_key;

typedef struct wj_saved_function {
    wj_saved_function_info info;
    uint32_t key;      /* a position in `keys` */
    bool has_counts;   /* without PGO a function gets hot with none */
    wj_profile counts; /* as the middle tier left them, but its call targets are positions in `keys` */
} wj_saved_function;

struct wj_saved_profile {
    wj_arena arena; /* holds all the rest */
    WJ_ARRAY(wj_function_key) keys;
    wj_saved_function *functions; /* hottest first */
    uint32_t function_count;
};

/* What a saved profile says of one function of a module, before this run has seen anything. */
typedef struct wj_prior {
    bool hot, by_loop, has_counts;
    wj_profile counts;
} wj_prior;

/* `matches` is from wj_match_keys. One allocation, for the caller to free; NULL without memory. */
wj_prior *wj_prior_new(const wj_saved_function *saved, const uint32_t *matches);

/* Whether a prior's counts, if it has any, are for a graph with as many sites as this one. */
static inline bool wj_prior_fits(const wj_prior *prior, wj_site_counts sites) {
    return !prior->has_counts ||
           (prior->counts.edge_count == sites.edges && prior->counts.call_site_count == sites.calls);
}

/* A function's name as a key holds it. Returns `buffer`. */
char *wj_key_name(const wj_definition *definition, uint32_t function, char buffer[WJ_NAME_CAPACITY]);

/* For each key, the function that it names in this module, or WJ_NONE. All memory comes from `arena`. */
uint32_t *wj_match_keys(wj_arena *arena, const wj_definition *definition, const wj_function_key *keys, uint32_t count);

/* What a file is to say of one function. */
typedef struct wj_finding {
    bool hot, by_loop;
    const wj_profile *counts; /* or NULL */
} wj_finding;

/* Asks `find` about each function that the module defines, and writes those that are hot or have counts. */
wj_error *wj_write_profile(const char *path, const wj_definition *definition,
                           wj_finding (*find)(void *data, uint32_t function), void *data);

#endif
