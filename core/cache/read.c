/* Reads a mapped entry. Each part is checked when it is first used, so a start costs what it touches. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/cache/entry.h"

/* The mapping is private, so the file stays as it is. */
static bool mend_block(wj_entry *entry, size_t offset, size_t size) {
    uint8_t *block = (uint8_t *)entry->module.start + offset;
    wj_entry_discard(entry, "its copy of the module is damaged");
    if (mprotect(block, size, PROT_READ | PROT_WRITE) != 0) return false;
    off_t position = (off_t)(entry->stamp.size - entry->module.size + offset);
    if (pread(entry->original, block, size, position) != (ssize_t)size) return false;
    wj_stamp now = wj_stamp_of(entry->original);
    return memcmp(&now, &entry->stamp, sizeof now) == 0;
}

static bool check_block(wj_entry *entry, size_t index) {
    const uint64_t *sums = (const uint64_t *)(entry->map + wj_lay_out_entry(&entry->header).sums);
    size_t offset = index * WJ_ENTRY_BLOCK, size = wj_block_size(entry->module.size, offset);
    pthread_mutex_lock(&entry->lock);
    bool is_sound = entry->is_checked[index] ||
                    wj_checksum((const char *)entry->module.start + offset, size) == sums[index] ||
                    mend_block(entry, offset, size);
    __atomic_store_n(&entry->is_checked[index], is_sound, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&entry->lock);
    return is_sound;
}

bool wj_entry_check(wj_entry *entry, size_t offset, size_t size) {
    if (!entry->is_checked || offset >= entry->module.size) return true;
    size_t end = size < entry->module.size - offset ? offset + size : entry->module.size;
    for (size_t index = offset / WJ_ENTRY_BLOCK; index * WJ_ENTRY_BLOCK < end; index++)
        if (!__atomic_load_n(&entry->is_checked[index], __ATOMIC_ACQUIRE) && !check_block(entry, index)) return false;
    return true;
}

/* The trailer of the batch that ends here, or NULL if that is damaged. */
static const wj_batch_trailer *find_trailer(const wj_entry *entry, uint64_t end) {
    uint64_t first = wj_lay_out_entry(&entry->header).batches;
    if (end % WJ_ENTRY_UNIT != 0 || end < first + sizeof(wj_batch_trailer)) return NULL;
    uint64_t offset = end - sizeof(wj_batch_trailer);
    const wj_batch_trailer *trailer = (const wj_batch_trailer *)(entry->map + offset);
    if (trailer->start < first || trailer->start > offset) return NULL;
    if (trailer->record_count > (offset - trailer->start) / sizeof(wj_record)) return NULL;
    return trailer->checksum == wj_batch_checksum(trailer) ? trailer : NULL;
}

/* Two runs at once may each add a record, and the later may know less. */
static void add_earlier_record(wj_entry *entry, const wj_record *record) {
    uint32_t *position = &entry->positions[record->function];
    if (*position == 0)
        *position = ++entry->record_count;
    else if (entry->records[*position - 1].code || !record->code)
        return;
    entry->records[*position - 1] = *record;
}

void wj_entry_read_records(wj_entry *entry, uint32_t function_count) {
    if (!entry->map) return;
    entry->records = malloc(((size_t)function_count + 1) * sizeof *entry->records);
    entry->positions = entry->records ? calloc((size_t)function_count + 1, sizeof *entry->positions) : NULL;
    for (uint64_t end = entry->map_size; entry->positions && end != wj_lay_out_entry(&entry->header).batches;) {
        const wj_batch_trailer *trailer = find_trailer(entry, end);
        if (!trailer) {
            wj_entry_discard(entry, "its list of functions is damaged");
            return;
        }
        const wj_record *last = (const wj_record *)trailer;
        for (const wj_record *record = last - trailer->record_count; record < last; record++)
            if (record->function < function_count) add_earlier_record(entry, record);
        end = trailer->start;
    }
}

wj_bytes wj_entry_piece(wj_entry *entry, uint32_t function, uint32_t place) {
    uint64_t offset = (uint64_t)place * WJ_ENTRY_UNIT;
    if (place == 0 || offset + sizeof(wj_piece_header) > entry->map_size) return (wj_bytes){0};
    const wj_piece_header *piece = (const wj_piece_header *)(entry->map + offset);
    bool is_sound = piece->size <= entry->map_size - offset - sizeof *piece && piece->function == function &&
                    piece->checksum == wj_piece_checksum(piece);
    if (!is_sound) wj_entry_discard(entry, "a function in it is damaged");
    return is_sound ? (wj_bytes){piece + 1, piece->size} : (wj_bytes){0};
}

/* A guest reads the image with no chance of a check, so all of it is checked now. */
int wj_entry_take_image(wj_entry *entry, uint64_t size, uint64_t *offset) {
    int file = entry->file;
    entry->file = -1;
    if (file < 0) return -1;
    *offset = wj_lay_out_entry(&entry->header).image;
    if (size > 0 && size == entry->header.image_size && wj_may_keep_file(file)) {
        uint64_t checksum = 0;
        for (uint64_t at = 0; at < size; at += WJ_ENTRY_STEP)
            checksum = wj_extend_checksum(checksum, entry->map + *offset + at, wj_step_size(at, size));
        if (checksum == entry->header.image_checksum) return file;
        wj_entry_discard(entry, "its image of the data is damaged");
    }
    close(file);
    return -1;
}
