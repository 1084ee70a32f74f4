/* The memory that objects lie in. A chunk is one aligned mapping, so an object's address leads to its records:
 *
 *   | marks | block records | earlier marks | block | block | ... |
 *
 * A block is cut into cells of one size. A larger object has a span of blocks as its one cell, and a huge one has a
 * chunk of its own, as long as it needs. */
#ifndef WJIT_CORE_CHUNK_H
#define WJIT_CORE_CHUNK_H

#include <wjit/objects.h>
#include <wjit/wjit.h>

enum {
    WJ_CHUNK_SIZE = 2 << 20, /* that of a huge page */
    WJ_BLOCK_SIZE = 16 << 10,
    WJ_CHUNK_BLOCKS = WJ_CHUNK_SIZE / WJ_BLOCK_SIZE,
    WJ_FIRST_BLOCK = 5, /* the records take the room of those before it */
    WJ_LONGEST_SPAN = 60,
    WJ_MARK_WORDS = WJ_CHUNK_SIZE / WJ_OBJECT_ALIGNMENT / 64,
    WJ_BLOCK_MARK_WORDS = WJ_MARK_WORDS / WJ_CHUNK_BLOCKS,
};

typedef struct wj_cell_block {
    struct wj_cell_block *next; /* among those that have room, or among the young */
    uint32_t cell_size;         /* 0 if it is free, or not the first of its span */
    uint32_t frontier;          /* each unmarked cell before this offset holds a young object */
    uint32_t old_bytes;         /* as of its last sweep */
    uint8_t span;               /* how many blocks it takes; 0 in a huge object's chunk */
    uint8_t size_class;
    uint16_t run_count; /* that have been taken from it since its last sweep */
} wj_cell_block;

/* A bit for each block of a chunk. */
__extension__ typedef unsigned __int128 wj_block_set;

typedef struct wj_chunk {
    uint64_t marks[WJ_MARK_WORDS]; /* a bit for each place where an object can start: whether an old one does */
    wj_cell_block blocks[WJ_CHUNK_BLOCKS];
    wj_block_set free;
    wj_block_set held;     /* they have been used, and not given back to the system since */
    struct wj_chunk *next; /* unless it is a huge object's */
    size_t size;
    uint64_t earlier_marks[WJ_MARK_WORDS]; /* during a full collection */
} wj_chunk;

_Static_assert(sizeof(wj_chunk) <= WJ_FIRST_BLOCK * (size_t)WJ_BLOCK_SIZE, "a chunk's records overlap its blocks");

/* All of a store's. Empty when zeroed, but for the last four. */
typedef struct wj_chunks {
    wj_chunk **sorted; /* by address */
    size_t count, capacity;
    wj_chunk *first, *last;                 /* of those with blocks, by age */
    wj_chunk *cursors[WJ_LONGEST_SPAN + 1]; /* by span: no chunk before this one has so many free blocks in a row */
    wj_heap_info *info;                     /* whose `bytes` and `peak_bytes` it keeps */
    bool (*charge)(void *account, int64_t bytes); /* them to the store, which may refuse; or refunds them */
    void *account;
    uint64_t limit; /* of those, whatever the store allows */
} wj_chunks;

/* Finds room for a cell of this size, and for more if a block has it. NULL at the limit, or if the system has none. */
wj_cell_block *wj_take_block(wj_chunks *chunks, uint32_t cell_size);

/* It must have no marks. */
void wj_free_block(wj_chunks *chunks, wj_cell_block *block);

/* Makes freed blocks the next to be taken. */
void wj_rewind_chunks(wj_chunks *chunks);

/* Gives free blocks back to the system, but for about so many bytes. */
void wj_trim_chunks(wj_chunks *chunks, uint64_t kept_bytes);

/* The block, or the first of the span, that any address lies in; NULL if it is in none that is in use. */
wj_cell_block *wj_find_block(const wj_chunks *chunks, uintptr_t address);

void wj_chunks_dispose(wj_chunks *chunks);

static inline bool wj_may_be_in_chunk(const wj_chunks *chunks, uintptr_t address) {
    if (chunks->count == 0 || address < (uintptr_t)chunks->sorted[0]) return false;
    const wj_chunk *highest = chunks->sorted[chunks->count - 1];
    return address < (uintptr_t)highest + highest->size;
}

/* For a block's record, or the start of an object. */
static inline wj_chunk *wj_chunk_of(const void *address) {
    return (wj_chunk *)((uintptr_t)address & ~(uintptr_t)(WJ_CHUNK_SIZE - 1));
}

static inline uint8_t *wj_block_start(const wj_cell_block *block) {
    return (uint8_t *)wj_chunk_of(block) + (block - wj_chunk_of(block)->blocks) * WJ_BLOCK_SIZE;
}

/* The offset at which its cells end. */
static inline uint32_t wj_block_end(const wj_cell_block *block) {
    return block->cell_size > WJ_BLOCK_SIZE ? block->cell_size : WJ_BLOCK_SIZE - WJ_BLOCK_SIZE % block->cell_size;
}

static inline size_t wj_mark_number(const void *cell) { return (uintptr_t)cell % WJ_CHUNK_SIZE / WJ_OBJECT_ALIGNMENT; }

static inline bool wj_has_mark(const uint64_t *marks, const void *cell) {
    return marks[wj_mark_number(cell) / 64] >> wj_mark_number(cell) % 64 & 1;
}

static inline const uint64_t *wj_block_marks(const wj_cell_block *block) {
    return &wj_chunk_of(block)->marks[wj_mark_number(wj_block_start(block)) / 64];
}

#endif
