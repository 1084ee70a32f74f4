/* Nothing is locked: a page has one owner, and a node stays until the whole map goes, so no reader can lose one. */
#include "core/execute/code_map.h"

#include <stdlib.h>

/* Linux maps nothing past 48 bits unless it is asked to. */
enum { PAGE_BITS = 12, LEVELS = 4, ADDRESS_BITS = PAGE_BITS + LEVELS * WJ_CODE_MAP_BITS };
enum { FANOUT = 1 << WJ_CODE_MAP_BITS };

/* Level 0 holds the spaces. */
static size_t position(uintptr_t page, int level) { return (page >> level * WJ_CODE_MAP_BITS) % FANOUT; }

static wj_code_map *find_leaf(const wj_code_map *map, uintptr_t page) {
    for (int level = LEVELS - 1; map && level > 0; level--)
        map = __atomic_load_n(&map->entries[position(page, level)], __ATOMIC_ACQUIRE);
    return (wj_code_map *)map;
}

/* Where two threads make the same node, the first to publish it wins. */
static wj_code_map *make_node(void **entry) {
    void *node = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
    if (node) return node;
    wj_code_map *made = calloc(1, sizeof *made);
    if (!made || __atomic_compare_exchange_n(entry, &node, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return made;
    free(made);
    return node;
}

bool wj_code_map_add(wj_code_map *map, const void *start, size_t size, const wj_code_space *space) {
    uintptr_t end = (uintptr_t)start + size;
    if (end >> ADDRESS_BITS) return false;
    for (uintptr_t page = (uintptr_t)start >> PAGE_BITS; page << PAGE_BITS < end; page++) {
        wj_code_map *node = map;
        for (int level = LEVELS - 1; node && level > 0; level--)
            node = make_node(&node->entries[position(page, level)]);
        if (!node) return false;
        __atomic_store_n(&node->entries[position(page, 0)], (void *)space, __ATOMIC_RELEASE);
    }
    return true;
}

void wj_code_map_remove(wj_code_map *map, const void *start, size_t size) {
    for (uintptr_t page = (uintptr_t)start >> PAGE_BITS; page << PAGE_BITS < (uintptr_t)start + size; page++) {
        wj_code_map *leaf = find_leaf(map, page);
        if (leaf) __atomic_store_n(&leaf->entries[position(page, 0)], NULL, __ATOMIC_RELEASE);
    }
}

const wj_code_space *wj_code_map_find(const wj_code_map *map, uintptr_t address) {
    uintptr_t page = address >> PAGE_BITS;
    const wj_code_map *leaf = address >> ADDRESS_BITS ? NULL : find_leaf(map, page);
    return leaf ? __atomic_load_n(&leaf->entries[position(page, 0)], __ATOMIC_ACQUIRE) : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): it is LEVELS deep. */
static void free_below(wj_code_map *map, int level) {
    for (size_t i = 0; level > 0 && i < FANOUT; i++) {
        if (!map->entries[i]) continue;
        free_below(map->entries[i], level - 1);
        free(map->entries[i]);
    }
}

void wj_code_map_dispose(wj_code_map *map) { free_below(map, LEVELS - 1); }
