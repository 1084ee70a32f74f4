#include "frontends/component/map.h"

#define uthash_malloc(size) wj_arena_alloc(arena, 1, size)
#define uthash_free(memory, size) ((void)0)
#include "core/base/hash.h"

typedef struct cm_map_entry {
    UT_hash_handle hh;
    const void *value;
} entry;

static entry *find(cm_map map, wj_name key) {
    entry *found = NULL;
    HASH_FIND(hh, map.entries, key.bytes, key.size, found);
    return found;
}

const void *cm_map_get(cm_map map, wj_name key) {
    const entry *found = find(map, key);
    return found ? found->value : NULL;
}

void cm_map_set(wj_arena *arena, cm_map *map, wj_name key, const void *value) {
    entry *found = find(*map, key);
    if (!found) {
        found = WJ_NEW(arena, entry, 1);
        HASH_ADD_KEYPTR(hh, map->entries, key.bytes, key.size, found);
    }
    found->value = value;
}

const void *cm_map_get_address(cm_map map, const void *key) {
    return cm_map_get(map, (wj_name){(const char *)&key, sizeof key});
}

void cm_map_set_address(wj_arena *arena, cm_map *map, const void *key, const void *value) {
    const void **kept = WJ_NEW(arena, const void *, 1);
    *kept = key;
    cm_map_set(arena, map, (wj_name){(const char *)kept, sizeof key}, value);
}
