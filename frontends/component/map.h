/* Hash tables in an arena, keyed by names or by addresses. */
#ifndef WJIT_COMPONENT_MAP_H
#define WJIT_COMPONENT_MAP_H

#include <wjit/arena.h>

/* Empty when zeroed. One that ran out of memory must not be used again. */
typedef struct cm_map {
    struct cm_map_entry *entries;
} cm_map;

/* NULL if the key is missing. */
const void *cm_map_get(cm_map map, wj_name key);
/* The key's bytes are not copied. */
void cm_map_set(wj_arena *arena, cm_map *map, wj_name key, const void *value);

const void *cm_map_get_address(cm_map map, const void *key);
void cm_map_set_address(wj_arena *arena, cm_map *map, const void *key, const void *value);

#endif
