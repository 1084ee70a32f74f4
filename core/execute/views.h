/* Two views of the same memory: code is written through one and run through the other, so that no page is ever both
 * writable and executable. */
#ifndef WJIT_CORE_VIEWS_H
#define WJIT_CORE_VIEWS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A tool that needs the views to be of a certain kind. */
typedef enum wj_onlooker { WJ_FOR_NOBODY, WJ_FOR_PERF_MAP, WJ_FOR_DEBUGGER } wj_onlooker;

typedef struct wj_views {
    const uint8_t *executable;
    uint8_t *writable;
    bool is_private; /* the executable one */
} wj_views;

/* Maps both and returns 0, or else neither and an errno. */
int wj_views_map(wj_views *views, size_t size, wj_onlooker onlooker);

/* Follows each write of code. A debugger can put a breakpoint only in a private view, and the page that has one is then
 * a copy, which this brings up to date. That is not atomic, so no other thread should be running those bytes. */
void wj_views_refresh(const wj_views *views, size_t offset, size_t size);

/* Does nothing to zeroed ones. */
void wj_views_unmap(wj_views *views, size_t size);

#endif
