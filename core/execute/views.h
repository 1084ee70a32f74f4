/* Two views of the same memory: code is written through one and run through the other, so that no page is ever both
 * writable and executable. */
#ifndef WJIT_CORE_VIEWS_H
#define WJIT_CORE_VIEWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct wj_views {
    const uint8_t *executable;
    uint8_t *writable;
} wj_views;

/* Maps both and returns 0, or else neither and an errno. perf reads its map of names only for views that are
 * `for_perf`. */
int wj_views_map(wj_views *views, size_t size, bool for_perf);

/* Does nothing to zeroed ones. */
void wj_views_unmap(wj_views *views, size_t size);

#endif
