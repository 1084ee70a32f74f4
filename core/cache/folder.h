/* An engine's cache folder: whether it can be trusted, what is in it, and how much may be. */
#ifndef WJIT_CORE_CACHE_FOLDER_H
#define WJIT_CORE_CACHE_FOLDER_H

#include <sys/stat.h>

#include "core/cache/maker.h"

/* Each file is named by two hashes and one of these. Nothing else in the folder is ever touched. */
#define WJ_ENTRY_SUFFIX ".entry"
#define WJ_DRAFT_SUFFIX ".draft"
#define WJ_LINK_SUFFIX ".link"

enum { WJ_CACHE_NAME = 48 };

typedef struct wj_cache {
    const wj_config *config;
    wj_loader *loader;
    wj_maker maker; /* but for the backend */
    pthread_mutex_t lock;
    bool is_open, is_unsafe;
    int folder;
} wj_cache;

/* It must be zeroed. Touches no file. */
void wj_cache_init(wj_cache *cache, wj_loader *loader, uint64_t processor);
void wj_cache_dispose(wj_cache *cache);

/* A descriptor of the folder that stays the cache's, or -1 with errno set. */
int wj_cache_open(wj_cache *cache, bool may_create);

#define WJ_UNSAFE_FOLDER "others can write this folder, so it is not used as a cache"

/* Whether the folder was refused because others can write it. */
bool wj_cache_is_unsafe(wj_cache *cache);

/* `first` stands for a module's bytes, or for a stamp. */
void wj_cache_name(const wj_cache *cache, uint64_t first, const char *suffix, char name[WJ_CACHE_NAME]);

/* Opens a plain file that nobody else can write, and describes it. Otherwise -1, with errno set. */
int wj_cache_open_file(wj_cache *cache, const char *name, int flags, struct stat *status);

/* A descriptor that is none of the standard streams', which WASI would give to a guest. Takes `file`, which may be -1.
 */
int wj_move_past_streams(int file);

/* Whether a module may hold on to a descriptor. However many there are, they leave the host the upper half of its own.
 */
bool wj_may_keep_file(int file);

/* Why the folder's entries for these bytes are of no use to this engine, or NULL if there are none. */
const char *wj_cache_explain_absence(wj_cache *cache, uint64_t contents);

/* After so many bytes were added: drops what was used longest ago, until the rest is within the limit. */
void wj_cache_trim(wj_cache *cache, uint64_t added);

/* As wj_engine_list_cache and wj_engine_clear_cache. */
wj_error *wj_cache_list(wj_cache *cache, void (*visit)(void *data, const wj_cache_entry *entry), void *data);
wj_error *wj_cache_clear(wj_cache *cache);

#endif
