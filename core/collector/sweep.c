/* Ends a collection. It reads only marks, and no object: a block with none is free, and one with few is allocated from
 * again. */
#include "core/collector/collector.h"

enum {
    LEAST_FREE_SHARE = 4, /* a block is not worth going through for less than this part of it */
    MOST_RUNS = 12,       /* nor, until the next full collection, if that part lay in more pieces */
    POISON = 0x5a,        /* as a header it is no type, and as a reference no address */
};

static uint32_t count_marks(const wj_cell_block *block) {
    const uint64_t *marks = wj_block_marks(block);
    uint64_t any = 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < WJ_BLOCK_MARK_WORDS; i++) any |= marks[i];
    for (uint32_t i = 0; any && i < WJ_BLOCK_MARK_WORDS; i++)
        if (marks[i]) count += __builtin_popcountll(marks[i]);
    return count;
}

/* So that the use of a freed object shows at once. */
static void poison_dead(const wj_collector *collector, const wj_cell_block *block) {
    const wj_chunk *chunk = wj_chunk_of(block);
    uint32_t end = collector->marker.is_full ? wj_block_end(block) : block->frontier;
    for (uint32_t offset = 0; offset < end; offset += block->cell_size) {
        uint8_t *cell = wj_block_start(block) + offset;
        bool was_live = offset < block->frontier || wj_has_mark(chunk->earlier_marks, cell);
        if (was_live && !wj_has_mark(chunk->marks, cell)) memset(cell, POISON, block->cell_size);
    }
}

static void sweep_block(wj_collector *collector, wj_cell_block *block) {
    if (collector->schedule.is_stressed && block->span > 0) poison_dead(collector, block);
    uint32_t end = wj_block_end(block), bytes = count_marks(block) * block->cell_size;
    bool has_room = bytes > 0 && end - bytes >= end / LEAST_FREE_SHARE;
    has_room &= block->run_count <= MOST_RUNS || collector->marker.is_full || collector->schedule.is_stressed;
    if (bytes > 0 && !has_room && end < WJ_BLOCK_SIZE) bytes = WJ_BLOCK_SIZE;
    collector->info.old_bytes += (uint64_t)bytes - block->old_bytes;
    block->old_bytes = bytes;
    block->frontier = block->run_count = 0;
    if (bytes == 0) wj_free_block(&collector->chunks, block);
    if (!has_room) return;
    block->next = collector->with_room[block->size_class];
    collector->with_room[block->size_class] = block;
}

static void sweep_young(wj_collector *collector) {
    for (wj_cell_block *block = collector->young, *next = NULL; block; block = next) {
        next = block->next;
        sweep_block(collector, block);
    }
}

/* Backward, since a huge object's chunk leaves the array when it dies. */
static void sweep_all(wj_collector *collector) {
    memset(collector->with_room, 0, sizeof collector->with_room);
    for (size_t i = collector->chunks.count; i-- > 0;) {
        wj_cell_block *blocks = collector->chunks.sorted[i]->blocks;
        for (uint32_t k = WJ_CHUNK_BLOCKS; k-- > WJ_FIRST_BLOCK;)
            if (blocks[k].cell_size) sweep_block(collector, &blocks[k]);
    }
}

void wj_sweep(wj_collector *collector, bool is_full) {
    (is_full ? sweep_all : sweep_young)(collector);
    collector->young = NULL;
    collector->marker.is_full = false;
    memset(collector->abi.runs, 0, sizeof collector->abi.runs);
    memset(collector->medium_runs, 0, sizeof collector->medium_runs);
    memset(collector->current, 0, sizeof collector->current);
    wj_rewind_chunks(&collector->chunks);
}
