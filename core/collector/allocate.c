/* Finds room for objects. Each size class has a run of free cells, which lies between two old objects of a block, or is
 * all of a fresh one. Nothing is swept to find it: a cell without a mark is free. */
#include "core/collector/collector.h"

/* Each is the largest size of which some number fit a block. */
static const uint16_t MEDIUM_SIZES[WJ_MEDIUM_CLASSES] = {304,  360,  424,  512,  600,  712,  856,  1024, 1256,
                                                         1488, 1816, 2048, 2336, 2728, 3272, 4096, 5456, 8192};

static uint32_t class_of_size(uint32_t size) {
    if (size <= WJ_SMALL_OBJECT) return size / WJ_OBJECT_ALIGNMENT;
    for (uint32_t i = 0; i < WJ_MEDIUM_CLASSES; i++)
        if (size <= MEDIUM_SIZES[i]) return WJ_SMALL_CLASSES + i;
    return WJ_UNSHARED;
}

static uint32_t size_of_class(uint32_t size_class) {
    return size_class < WJ_SMALL_CLASSES ? size_class * WJ_OBJECT_ALIGNMENT
                                         : MEDIUM_SIZES[size_class - WJ_SMALL_CLASSES];
}

/* The offset of the first old object from `offset` on, or else `end`. */
static uint32_t next_old(const wj_cell_block *block, uint32_t offset, uint32_t end) {
    const uint64_t *marks = wj_block_marks(block);
    uint32_t number = offset / WJ_OBJECT_ALIGNMENT, word = number / 64;
    uint64_t bits = marks[word] & UINT64_MAX << number % 64;
    while (!bits && ++word < WJ_BLOCK_MARK_WORDS) bits = marks[word];
    return bits ? (word * 64 + __builtin_ctzll(bits)) * WJ_OBJECT_ALIGNMENT : end;
}

/* Returns false if the block has no more. */
static bool take_run(wj_collector *collector, wj_cell_block *block, wj_run *run) {
    uint8_t *start = wj_block_start(block);
    uint32_t offset = block->frontier, end = wj_block_end(block);
    while (offset < end && wj_has_mark(wj_chunk_of(block)->marks, start + offset)) offset += block->cell_size;
    if (offset == end) return false;
    if (collector->schedule.is_stressed)
        end = offset + block->cell_size;
    else if (block->old_bytes)
        end = next_old(block, offset, end);
    *run = (wj_run){start + offset, start + end};
    block->frontier = end;
    block->run_count++;
    collector->schedule.young_bytes += end - offset;
    return true;
}

/* A block with room for a cell of this class and size, or NULL. It is listed as young. */
static wj_cell_block *open_block(wj_collector *collector, uint32_t size_class, uint32_t size) {
    wj_cell_block *block = collector->with_room[size_class];
    if (block)
        collector->with_room[size_class] = block->next;
    else
        block = wj_take_block(&collector->chunks, size);
    if (!block) return NULL;
    block->size_class = (uint8_t)size_class;
    block->next = collector->young;
    return collector->young = block;
}

static wj_cell_block *find_block(wj_collector *collector, uint32_t size_class, uint32_t size) {
    wj_collect_when_due(collector);
    wj_cell_block *block = open_block(collector, size_class, size);
    return block || !wj_collect_and_trim(collector) ? block : open_block(collector, size_class, size);
}

static bool refill(wj_collector *collector, uint32_t size_class) {
    wj_run *run = wj_run_of(collector, size_class);
    wj_cell_block *block = collector->current[size_class];
    if (block && !collector->schedule.is_stressed && take_run(collector, block, run)) return true;
    block = collector->current[size_class] = find_block(collector, size_class, size_of_class(size_class));
    return block && take_run(collector, block, run);
}

bool wj_refill_run(wj_collector *collector, uint32_t size) { return refill(collector, size / WJ_OBJECT_ALIGNMENT); }

static void *take_unshared_cell(wj_collector *collector, uint32_t size) {
    wj_cell_block *block = find_block(collector, WJ_UNSHARED, size);
    if (!block) return NULL;
    block->frontier = size;
    collector->schedule.young_bytes += size > WJ_BLOCK_SIZE ? size : WJ_BLOCK_SIZE;
    return wj_block_start(block);
}

static inline void *take_cell(wj_collector *collector, uint32_t size) {
    uint32_t size_class = class_of_size(size);
    if (size_class == WJ_UNSHARED) return take_unshared_cell(collector, size);
    wj_run *run = wj_run_of(collector, size_class);
    if (run->next == run->end && !refill(collector, size_class)) return NULL;
    void *cell = run->next;
    run->next += size_of_class(size_class);
    return cell;
}

wj_object *wj_allocate(wj_collector *collector, uint32_t type_id, uint32_t size) {
    wj_object *object = take_cell(collector, size);
    if (object) object->header = type_id;
    return object;
}

wj_object *wj_allocate_array(wj_collector *collector, const wj_deftype *type, uint32_t length, bool is_zeroed) {
    uint64_t bytes = (uint64_t)length * type->fields->bytes;
    if (bytes > WJ_MOST_ARRAY_BYTES) return NULL;
    uint32_t size = (type->size + bytes + WJ_OBJECT_ALIGNMENT - 1) / WJ_OBJECT_ALIGNMENT * WJ_OBJECT_ALIGNMENT;
    wj_object *array = take_cell(collector, size);
    if (!array) return NULL;
    *array = (wj_object){type->id, length};
    bool is_freshly_mapped = size > WJ_LONGEST_SPAN * WJ_BLOCK_SIZE;
    if (is_zeroed && !is_freshly_mapped) memset(array + 1, 0, bytes);
    return array;
}
