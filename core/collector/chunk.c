/* Maps chunks, and hands out their blocks. The oldest chunk's lowest blocks always go first, so that the same memory
 * serves again while it is still in the cache, and the youngest chunks fall empty when less is live. */
#include "core/collector/chunk.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wjit/order.h>

enum { HOST_PAGE = 4096, RECORD_BYTES = WJ_FIRST_BLOCK * WJ_BLOCK_SIZE };

static wj_block_set blocks_from(uint32_t first, uint32_t count) { return (((wj_block_set)1 << count) - 1) << first; }

static wj_block_set all_blocks(void) { return blocks_from(WJ_FIRST_BLOCK, WJ_CHUNK_BLOCKS - WJ_FIRST_BLOCK); }

static uint32_t lowest_block(wj_block_set set) {
    return (uint64_t)set ? __builtin_ctzll((uint64_t)set) : 64 + __builtin_ctzll((uint64_t)(set >> 64));
}

static uint64_t bytes_in(wj_block_set set) {
    return (uint64_t)WJ_BLOCK_SIZE * (__builtin_popcountll((uint64_t)set) + __builtin_popcountll(set >> 64));
}

/* These two count what the heap has from the system. */
static bool hold(wj_chunks *chunks, uint64_t bytes) {
    if (bytes > chunks->limit - chunks->info->bytes || !chunks->charge(chunks->account, (int64_t)bytes)) return false;
    chunks->info->bytes += bytes;
    if (chunks->info->bytes > chunks->info->peak_bytes) chunks->info->peak_bytes = chunks->info->bytes;
    return true;
}

static void let_go(wj_chunks *chunks, uint64_t bytes) {
    chunks->info->bytes -= bytes;
    chunks->charge(chunks->account, -(int64_t)bytes);
}

/* The position of the first chunk that starts after an address. */
static size_t position_after(const wj_chunks *chunks, uintptr_t address) {
    return WJ_FIRST_WHERE(i, (uint32_t)chunks->count, (uintptr_t)chunks->sorted[i] > address);
}

static void *map_aligned(size_t size) {
    uint8_t *mapping = mmap(NULL, size + WJ_CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    size_t before = -(uintptr_t)mapping % WJ_CHUNK_SIZE;
    if (before) munmap(mapping, before);
    munmap(mapping + before + size, WJ_CHUNK_SIZE - before);
    return mapping + before;
}

/* Linux would map more than it has, and then kill the process. */
static bool fits_machine(uint64_t bytes) { return bytes / HOST_PAGE <= (uint64_t)sysconf(_SC_PHYS_PAGES) / 4 * 3; }

static wj_chunk *add_chunk(wj_chunks *chunks, size_t size) {
    if (!fits_machine(chunks->info->bytes)) return NULL;
    if (chunks->count == chunks->capacity) {
        wj_chunk **larger = reallocarray(chunks->sorted, 2 * chunks->capacity + 4, sizeof(wj_chunk *));
        if (!larger) return NULL;
        chunks->sorted = larger;
        chunks->capacity = 2 * chunks->capacity + 4;
    }
    wj_chunk *chunk = map_aligned(size);
    if (!chunk) return NULL;
    /* A store with a few objects should cost a few pages. */
    if (chunks->count > 0) madvise(chunk, size, MADV_HUGEPAGE);
    chunk->size = size;
    size_t at = position_after(chunks, (uintptr_t)chunk);
    memmove(chunks->sorted + at + 1, chunks->sorted + at, (chunks->count++ - at) * sizeof(wj_chunk *));
    chunks->sorted[at] = chunk;
    return chunk;
}

static void remove_chunk(wj_chunks *chunks, wj_chunk *chunk) {
    size_t after = position_after(chunks, (uintptr_t)chunk);
    memmove(chunks->sorted + after - 1, chunks->sorted + after, (chunks->count-- - after) * sizeof(wj_chunk *));
    munmap(chunk, chunk->size);
}

static wj_cell_block *take_huge(wj_chunks *chunks, uint32_t cell_size) {
    size_t bytes = ((size_t)cell_size + HOST_PAGE - 1) / HOST_PAGE * HOST_PAGE;
    if (!hold(chunks, bytes)) return NULL;
    wj_chunk *chunk = add_chunk(chunks, RECORD_BYTES + bytes);
    if (!chunk) {
        let_go(chunks, bytes);
        return NULL;
    }
    chunk->blocks[WJ_FIRST_BLOCK].cell_size = cell_size;
    return &chunk->blocks[WJ_FIRST_BLOCK];
}

/* The blocks at which so many free ones start. */
static wj_block_set starts_of_spans(const wj_chunk *chunk, uint32_t span) {
    wj_block_set starts = chunk->free;
    for (uint32_t i = 1; starts && i < span; i++) starts &= chunk->free >> i;
    return starts;
}

static wj_chunk *find_chunk_with_span(wj_chunks *chunks, uint32_t span) {
    wj_chunk *chunk = chunks->cursors[span] ? chunks->cursors[span] : chunks->first;
    while (chunk && !starts_of_spans(chunk, span)) chunk = chunk->next;
    if (!chunk) {
        chunk = add_chunk(chunks, WJ_CHUNK_SIZE);
        if (!chunk) return NULL;
        chunk->free = all_blocks();
        *(chunks->last ? &chunks->last->next : &chunks->first) = chunk;
        chunks->last = chunk;
    }
    return chunks->cursors[span] = chunk;
}

wj_cell_block *wj_take_block(wj_chunks *chunks, uint32_t cell_size) {
    uint32_t span = (cell_size + WJ_BLOCK_SIZE - 1) / WJ_BLOCK_SIZE;
    if (span > WJ_LONGEST_SPAN) return take_huge(chunks, cell_size);
    wj_chunk *chunk = find_chunk_with_span(chunks, span);
    if (!chunk) return NULL;
    uint32_t first = lowest_block(starts_of_spans(chunk, span));
    wj_block_set taken = blocks_from(first, span);
    if (taken & ~chunk->held && !hold(chunks, bytes_in(taken & ~chunk->held))) return NULL;
    chunk->free &= ~taken;
    chunk->held |= taken;
    chunk->blocks[first] = (wj_cell_block){.cell_size = cell_size, .span = (uint8_t)span};
    return &chunk->blocks[first];
}

void wj_free_block(wj_chunks *chunks, wj_cell_block *block) {
    wj_chunk *chunk = wj_chunk_of(block);
    if (block->span == 0) {
        let_go(chunks, chunk->size - RECORD_BYTES);
        remove_chunk(chunks, chunk);
        return;
    }
    chunk->free |= blocks_from((uint32_t)(block - chunk->blocks), block->span);
    block->cell_size = 0;
}

void wj_rewind_chunks(wj_chunks *chunks) { memset(chunks->cursors, 0, sizeof chunks->cursors); }

static void discard_free_blocks(wj_chunks *chunks, wj_chunk *chunk) {
    wj_block_set spare = chunk->free & chunk->held;
    let_go(chunks, bytes_in(spare));
    chunk->held &= ~spare;
    while (spare) {
        uint32_t first = lowest_block(spare), count = lowest_block(~(spare >> first));
        madvise(wj_block_start(&chunk->blocks[first]), (size_t)count * WJ_BLOCK_SIZE, MADV_DONTNEED);
        spare &= ~blocks_from(first, count);
    }
}

void wj_trim_chunks(wj_chunks *chunks, uint64_t kept_bytes) {
    uint64_t kept = 0;
    chunks->last = NULL;
    for (wj_chunk **link = &chunks->first; *link;) {
        wj_chunk *chunk = *link;
        if (kept >= kept_bytes && chunk->free == all_blocks()) {
            *link = chunk->next;
            let_go(chunks, bytes_in(chunk->held));
            remove_chunk(chunks, chunk);
            continue;
        }
        if (kept >= kept_bytes) discard_free_blocks(chunks, chunk);
        kept += bytes_in(chunk->free & chunk->held);
        chunks->last = chunk;
        link = &chunk->next;
    }
    wj_rewind_chunks(chunks);
}

wj_cell_block *wj_find_block(const wj_chunks *chunks, uintptr_t address) {
    if (!wj_may_be_in_chunk(chunks, address)) return NULL;
    wj_chunk *chunk = chunks->sorted[position_after(chunks, address) - 1];
    size_t offset = address - (uintptr_t)chunk;
    if (offset >= chunk->size || offset < RECORD_BYTES) return NULL;
    wj_cell_block *block = &chunk->blocks[WJ_FIRST_BLOCK];
    if (block->cell_size && block->span == 0) return block;
    if (chunk->free >> offset / WJ_BLOCK_SIZE & 1) return NULL;
    for (block = &chunk->blocks[offset / WJ_BLOCK_SIZE]; block->cell_size == 0;) block--;
    return block;
}

void wj_chunks_dispose(wj_chunks *chunks) {
    for (size_t i = 0; i < chunks->count; i++) munmap(chunks->sorted[i], chunks->sorted[i]->size);
    free(chunks->sorted);
}
