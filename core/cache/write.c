/* Makes an entry's file, and adds batches to it. A writer holds the file's lock, and one that cannot get it gives up,
 * since another run is then saving much the same. Nothing is synced: what a crash spoils, the checksums find. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include <wjit/arena.h>

#include "core/base/clock.h"
#include "core/base/shortage.h"
#include "core/cache/entry.h"

enum { LEAST_STEPS = 3 };
enum { BUFFER = 128 << 10 }; /* of a batch, between two writes */

/* These return 0 or an errno. */

static int write_at(int file, uint64_t offset, const void *bytes, size_t size) {
    for (const char *next = bytes, *end = next + size; next < end;) {
        ssize_t count = pwrite(file, next, (size_t)(end - next), (off_t)offset + (next - (const char *)bytes));
        if (count < 0 && errno != EINTR) return errno;
        if (count > 0) next += count;
    }
    return 0;
}

/* By the time that it is locked, a draft may have become an entry, which must not be cut. */
static int open_locked(const wj_entry *entry, const char *name, int flags, int *file, struct stat *status) {
    wj_cache *cache = entry->cache;
    *file = wj_cache_open_file(cache, name, O_RDWR | flags, status);
    if (*file < 0) return errno;
    ino_t inode = status->st_ino;
    if (flock(*file, entry->waits_for_lock ? LOCK_EX : LOCK_EX | LOCK_NB) == 0 &&
        fstatat(wj_cache_open(cache, false), name, status, AT_SYMLINK_NOFOLLOW) == 0 && status->st_ino == inode)
        return 0;
    close(*file);
    return EBUSY;
}

/* ---- A new file. */

void wj_entry_set_summary(wj_entry *entry, void *summary, size_t size) {
    entry->own_summary = summary;
    entry->summary = (wj_bytes){summary, size};
    entry->is_barred |= !summary;
}

typedef struct draft {
    const wj_entry_plan *plan;
    int file;
    uint64_t inherited; /* bytes that an earlier run has written */
    uint32_t steps;     /* that this one has */
} draft;

/* Only a stamp shows that a draft has the bytes of this very module. */
static bool can_go_on(int file, const wj_entry_header *ours) {
    wj_entry_header theirs;
    return ours->stamp.size && pread(file, &theirs, sizeof theirs, 0) == sizeof theirs &&
           memcmp(&theirs.stamp, &ours->stamp, sizeof theirs.stamp) == 0;
}

/* However short the runs are, each makes some headway. */
static int write_step(draft *work, uint64_t offset, const void *bytes, size_t size) {
    if (offset + size <= work->inherited) return 0;
    if (work->steps++ >= LEAST_STEPS && wj_now_ns() > __atomic_load_n(work->plan->deadline_ns, __ATOMIC_RELAXED))
        return ETIMEDOUT;
    return write_at(work->file, offset, bytes, size);
}

static int write_image(draft *work, wj_entry_header *header) {
    uint8_t *step = malloc(WJ_ENTRY_STEP);
    int number = step ? 0 : ENOMEM;
    for (uint64_t at = 0; number == 0 && at < header->image_size; at += WJ_ENTRY_STEP) {
        size_t size = wj_step_size(at, header->image_size);
        work->plan->fill_image(work->plan->data, at, size, memset(step, 0, size));
        header->image_checksum = wj_extend_checksum(header->image_checksum, step, size);
        number = write_step(work, wj_lay_out_entry(header).image + at, step, size);
    }
    free(step);
    return number;
}

static int fill_draft(const wj_entry *entry, draft *work, wj_entry_header *header) {
    wj_entry_layout at = wj_lay_out_entry(header);
    int file = work->file, number = 0;
    if (work->inherited > 0 && !can_go_on(file, header)) {
        work->inherited = 0;
        if (ftruncate(file, 0) != 0) return errno;
    }
    if (work->inherited == 0) number = write_at(file, 0, header, sizeof *header);
    for (uint64_t from = 0; number == 0 && from < entry->module.size; from += WJ_ENTRY_STEP)
        number = write_step(work, at.module + from, (const char *)entry->module.start + from,
                            wj_step_size(from, entry->module.size));
    if (number == 0 && header->image_size) number = write_image(work, header);
    if (number == 0) number = write_at(file, at.sums, entry->sums, at.summary - at.sums);
    if (number == 0) number = write_at(file, at.summary, entry->summary.start, entry->summary.size);
    uint64_t zeros = 0, padding = at.batches - at.summary - entry->summary.size;
    if (number == 0) number = write_at(file, at.batches - padding, &zeros, padding);
    header->end = at.batches;
    header->checksum = wj_header_checksum(header);
    return number ? number : write_at(file, 0, header, sizeof *header);
}

static int write_file(const wj_entry *entry, const wj_entry_plan *plan, wj_entry_header *header) {
    char draft_name[WJ_CACHE_NAME], name[WJ_CACHE_NAME];
    wj_cache_name(entry->cache, entry->contents, WJ_DRAFT_SUFFIX, draft_name);
    wj_cache_name(entry->cache, entry->contents, WJ_ENTRY_SUFFIX, name);
    struct stat status = {0};
    int file = -1, number = open_locked(entry, draft_name, O_CREAT, &file, &status);
    if (number) return number;
    int folder = wj_cache_open(entry->cache, false);
    sigset_t mask = wj_hold_file_size_signal();
    number = fill_draft(entry, &(draft){plan, file, (uint64_t)status.st_size, 0}, header);
    wj_drop_file_size_signal(&mask);
    if (number == 0 && renameat(folder, draft_name, folder, name) != 0) number = errno;
    if (number != 0 && (number != ETIMEDOUT || !entry->stamp.size)) unlinkat(folder, draft_name, 0);
    close(file);
    return number;
}

int wj_entry_create(wj_entry *entry, const wj_entry_plan *plan) {
    wj_entry_header header = {.magic = WJ_ENTRY_MAGIC,
                              .maker = entry->cache->maker,
                              .stamp = entry->stamp,
                              .module_size = entry->module.size,
                              .image_size = plan->image_size,
                              .summary_size = entry->summary.size,
                              .summary_checksum = wj_checksum(entry->summary.start, entry->summary.size)};
    snprintf(header.title, sizeof header.title, "%s", plan->title);
    const char *objection = wj_identify_backend(entry->cache->loader, &header.maker.backend);
    if (objection) __atomic_store_n(&entry->objection, objection, __ATOMIC_RELAXED);
    if (objection) return ENOTSUP;
    if (wj_lay_out_entry(&header).batches > entry->cache->config->cache_limit) return EFBIG;
    if (getrandom(&header.serial, sizeof header.serial, GRND_NONBLOCK) != sizeof header.serial) return EAGAIN;
    header.serial |= 1;
    int number = write_file(entry, plan, &header);
    if (number == 0) {
        entry->header = header;
        wj_entry_link(entry);
    }
    if (number == 0 || number == ETIMEDOUT) wj_cache_trim(entry->cache, entry->module.size);
    return number;
}

/* ---- Batches. */

struct wj_batch {
    wj_arena arena;
    void (*fill)(void *data, wj_batch *batch);
    void *data;
    int file, error_number;
    uint64_t start, written, limit; /* offsets in the file */
    WJ_ARRAY(char) buffer;
    WJ_ARRAY(wj_record) records;
};

static void flush(wj_batch *batch) {
    if (batch->error_number == 0)
        batch->error_number = batch->written + batch->buffer.count > batch->limit
                                  ? EFBIG
                                  : write_at(batch->file, batch->written, batch->buffer.items, batch->buffer.count);
    batch->written += batch->buffer.count;
    batch->buffer.count = 0;
}

static char *take_room(wj_batch *batch, size_t size) {
    size_t rounded = wj_round_up(size, WJ_ENTRY_UNIT);
    if (batch->buffer.count + rounded > BUFFER) flush(batch);
    WJ_RESERVE(&batch->arena, batch->buffer, rounded);
    char *room = batch->buffer.items + batch->buffer.count;
    batch->buffer.count += (uint32_t)rounded;
    memset(room + size, 0, rounded - size);
    return room;
}

uint32_t wj_batch_add_piece(wj_batch *batch, uint32_t function, const wj_bytes *parts, size_t part_count) {
    size_t size = 0;
    for (size_t i = 0; i < part_count; i++) size += parts[i].size;
    wj_piece_header *piece = (wj_piece_header *)take_room(batch, sizeof *piece + size);
    *piece = (wj_piece_header){.size = (uint32_t)size, .function = function};
    char *next = (char *)(piece + 1);
    for (size_t i = 0; i < part_count; i++)
        if (parts[i].size) next = mempcpy(next, parts[i].start, parts[i].size);
    piece->checksum = wj_piece_checksum(piece);
    return (uint32_t)((batch->written + (uint64_t)((char *)piece - batch->buffer.items)) / WJ_ENTRY_UNIT);
}

void wj_batch_add_record(wj_batch *batch, wj_record record) { WJ_PUSH(&batch->arena, batch->records, record); }

static void write_batch(void *data) {
    wj_batch *batch = data;
    WJ_RESERVE(&batch->arena, batch->buffer, BUFFER);
    batch->fill(batch->data, batch);
    if (batch->records.count == 0) return;
    size_t records = batch->records.count * sizeof(wj_record);
    wj_batch_trailer *trailer = mempcpy(take_room(batch, records + sizeof *trailer), batch->records.items, records);
    *trailer = (wj_batch_trailer){.start = batch->start, .record_count = batch->records.count};
    trailer->checksum = wj_batch_checksum(trailer);
    flush(batch);
    if (batch->error_number == 0)
        batch->error_number =
            write_at(batch->file, offsetof(wj_entry_header, end), &batch->written, sizeof batch->written);
}

int wj_entry_add_batch(wj_entry *entry, void (*fill)(void *data, wj_batch *batch), void *data) {
    const uint64_t last_place = (uint64_t)UINT32_MAX * WJ_ENTRY_UNIT, limit = entry->cache->config->cache_limit;
    wj_batch batch = {.fill = fill, .data = data, .limit = limit < last_place ? limit : last_place};
    char name[WJ_CACHE_NAME];
    wj_cache_name(entry->cache, entry->contents, WJ_ENTRY_SUFFIX, name);
    struct stat status = {0};
    int number = open_locked(entry, name, 0, &batch.file, &status);
    if (number) return number;
    wj_entry_header header;
    if (pread(batch.file, &header, sizeof header, 0) != sizeof header || header.serial != entry->header.serial ||
        header.end < entry->header.end || header.end > (uint64_t)status.st_size) {
        close(batch.file);
        return ENOENT;
    }
    batch.start = batch.written = header.end;
    sigset_t mask = wj_hold_file_size_signal();
    number = wj_arena_run(&batch.arena, write_batch, &batch) ? batch.error_number : ENOMEM;
    wj_drop_file_size_signal(&mask);
    if (number) (void)!ftruncate(batch.file, (off_t)batch.start);
    wj_arena_free(&batch.arena);
    close(batch.file);
    if (number == 0) wj_cache_trim(entry->cache, batch.written - batch.start);
    return number;
}
