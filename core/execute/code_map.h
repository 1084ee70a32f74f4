/* From an address to the code space that has code there, in constant time however many modules an engine has. */
#ifndef WJIT_CORE_CODE_MAP_H
#define WJIT_CORE_CODE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct wj_code_space wj_code_space;

enum { WJ_CODE_MAP_BITS = 9 };

/* A radix tree over pages, shaped as the processor's page table is. Empty when zeroed. Any thread may use it. */
typedef struct wj_code_map {
    void *entries[1 << WJ_CODE_MAP_BITS]; /* atomic: smaller maps, or at the last level spaces */
} wj_code_map;

/* Gives `space` each page that the range touches. Returns false without memory. */
bool wj_code_map_add(wj_code_map *map, const void *start, size_t size, const wj_code_space *space);

/* Call it before the range is unmapped, since another space may then get its pages. */
void wj_code_map_remove(wj_code_map *map, const void *start, size_t size);

/* NULL if there is none. Safe in a signal handler. The space stays alive only if its code is on the caller's stack. */
const wj_code_space *wj_code_map_find(const wj_code_map *map, uintptr_t address);

void wj_code_map_dispose(wj_code_map *map);

#endif
