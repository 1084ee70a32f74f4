/* An arena for a compilation's memory, and arrays that grow in it.
 *
 * Allocation never returns NULL: it jumps to `failed`, which the arena's owner sets first.
 *
 *     wj_arena arena = {0};
 *     bool done = wj_arena_run(&arena, work, data);
 *     wj_arena_free(&arena);
 */
#ifndef WJIT_ARENA_H
#define WJIT_ARENA_H

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "types.h"

typedef struct wj_arena_chunk {
    struct wj_arena_chunk *previous;
    size_t total; /* its size and those of the chunks before it */
} wj_arena_chunk;

typedef struct wj_arena {
    char *next;
    size_t room;
    wj_arena_chunk *chunk;
    jmp_buf *failed;
} wj_arena;

enum { WJ_ARENA_FIRST_CHUNK = 16 << 10, WJ_ARENA_USUAL_CHUNK = 1 << 20, WJ_ARENA_HUGE_PAGE = 2 << 20 };

/* Runs `work`. Returns false if it ran out of memory, or called wj_arena_abandon. */
static inline bool wj_arena_run(wj_arena *arena, void (*work)(void *data), void *data) {
    jmp_buf failed;
    jmp_buf *outer = arena->failed;
    arena->failed = &failed;
    if (setjmp(failed) != 0) {
        arena->failed = outer;
        return false;
    }
    work(data);
    arena->failed = outer;
    return true;
}

__attribute__((noreturn)) static inline void wj_arena_abandon(wj_arena *arena) { longjmp(*arena->failed, 1); }

static inline void wj_arena_free(wj_arena *arena) {
    while (arena->chunk) {
        wj_arena_chunk *previous = arena->chunk->previous;
        free(arena->chunk);
        arena->chunk = previous;
    }
    arena->next = NULL;
    arena->room = 0;
}

/* Chunks double up to the usual size, and a large arena grows by an eighth. */
static inline size_t wj_arena_chunk_size(size_t total) {
#ifdef WJ_ARENA_SEPARATE
    return 0; /* a sanitizer sees an overrun only where each allocation has a chunk of its own */
#endif
    if (total < WJ_ARENA_USUAL_CHUNK) return total + WJ_ARENA_FIRST_CHUNK;
    return total / 8 > WJ_ARENA_USUAL_CHUNK ? total / 8 : (size_t)WJ_ARENA_USUAL_CHUNK;
}

/* Page faults would take a third of the time of a very large compilation. */
static inline void wj_arena_ask_for_huge_pages(char *start, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)start % WJ_ARENA_HUGE_PAGE;
    if (size >= skipped + WJ_ARENA_HUGE_PAGE)
        (void)madvise(start + skipped, (size - skipped) / WJ_ARENA_HUGE_PAGE * WJ_ARENA_HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)start, (void)size;
#endif
}

__attribute__((noinline, unused)) static void wj_arena_add_chunk(wj_arena *arena, size_t needed) {
    size_t total = arena->chunk ? arena->chunk->total : 0;
    size_t size = wj_arena_chunk_size(total);
    if (size < needed) size = needed;
    wj_arena_chunk *chunk = (wj_arena_chunk *)malloc(sizeof *chunk + size);
    if (!chunk) wj_arena_abandon(arena);
    chunk->previous = arena->chunk;
    chunk->total = total + size;
    arena->chunk = chunk;
    arena->next = (char *)(chunk + 1);
    arena->room = size;
    wj_arena_ask_for_huge_pages(arena->next, size);
}

/* Uninitialized memory for `count` items, aligned to 8 bytes. */
static inline void *wj_arena_alloc(wj_arena *arena, size_t count, size_t item_size) {
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2) wj_arena_abandon(arena);
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->room) wj_arena_add_chunk(arena, size);
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

static inline void *wj_arena_filled(wj_arena *arena, size_t count, size_t item_size, int byte) {
    return memset(wj_arena_alloc(arena, count, item_size), byte, count * item_size);
}

/* Moves `count` items to room for at least `needed`, and updates `capacity`. */
__attribute__((noinline, unused)) static void *wj_arena_grow(wj_arena *arena, const void *items, size_t item_size,
                                                             uint32_t count, uint32_t *capacity, size_t needed) {
    size_t larger = *capacity ? 2 * (size_t)*capacity : 4;
    if (larger < needed) larger = needed;
    if (larger >= WJ_NONE) wj_arena_abandon(arena);
    void *moved = wj_arena_alloc(arena, larger, item_size);
    if (items) memcpy(moved, items, count * item_size);
    *capacity = (uint32_t)larger;
    return moved;
}

/* Arrays of `count` items: uninitialized, zeroed, or with every bit set (WJ_NONE). */
#define WJ_NEW(arena, type, count) ((type *)wj_arena_alloc(arena, count, sizeof(type)))
#define WJ_NEW_ZEROED(arena, type, count) ((type *)wj_arena_filled(arena, count, sizeof(type), 0))
#define WJ_NEW_NONE(arena, type, count) ((type *)wj_arena_filled(arena, count, sizeof(type), 0xff))

/* A growing array, empty when zeroed. Growing moves its items; the old copy stays readable until the arena goes. */
#define WJ_ARRAY(type)                                                                                                 \
    struct {                                                                                                           \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        uint32_t count, capacity;                                                                                      \
    }

/* The analyzer cannot tell that an array with room has items. */
#ifdef __clang_analyzer__
#define WJ_ARRAY_IS_UNKNOWN(array) (!(array).items)
#else
#define WJ_ARRAY_IS_UNKNOWN(array) false
#endif

/* Makes room for `extra` more items. `array` is evaluated more than once. */
#define WJ_RESERVE(arena, array, extra)                                                                                \
    (__builtin_expect(WJ_ARRAY_IS_UNKNOWN(array) || (array).capacity - (array).count < (size_t)(extra), 0)             \
         ? (void)((array).items = (__typeof__((array).items))wj_arena_grow(                                            \
                      arena, (array).items, sizeof(__typeof__(*(array).items)), (array).count, &(array).capacity,      \
                      (array).count + (size_t)(extra)))                                                                \
         : (void)0)

/* Appends an item. The item's expression must not append to the same array. */
#define WJ_PUSH(arena, array, ...)                                                                                     \
    (WJ_RESERVE(arena, array, 1), (array).items[(array).count] = (__VA_ARGS__), (void)(array).count++)

#endif
