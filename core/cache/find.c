/* Finds a module's entry, and makes sure that it is that module's.
 *
 * A hash finds an entry but cannot prove it, since a module can be made to collide. So its bytes are compared with the
 * entry's copy. A run that has done so leaves a link, named by the stamp of the module's file. A later run that finds
 * the link reads the copy in place of the file, so even a wrong link could not pair code with other bytes than its own.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/cache/entry.h"

enum {
    LEAST_STAMPED = 256 << 10, /* a smaller file is compared as fast as a link is followed */
    SETTLING_MS = 200,         /* far more than a tick of the clock that stamps files */
    COARSE_SETTLING_MS = 3000, /* where that ticks in seconds */
    LINK_CAPACITY = 128,
};

static const char DAMAGED[] = "it is damaged";

static uint64_t ns_of(struct timespec time) {
    return (uint64_t)time.tv_sec * WJ_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

wj_stamp wj_stamp_of(int file) {
    struct timespec now;
    struct stat status;
    clock_gettime(CLOCK_REALTIME, &now);
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < LEAST_STAMPED) return (wj_stamp){0};
    uint64_t settling_ns = (uint64_t)(status.st_ctim.tv_nsec ? SETTLING_MS : COARSE_SETTLING_MS) * 1000000;
    if (status.st_ctim.tv_sec <= 0 || ns_of(status.st_ctim) + settling_ns > ns_of(now)) return (wj_stamp){0};
    return (wj_stamp){status.st_dev, status.st_ino, (uint64_t)status.st_size, ns_of(status.st_ctim)};
}

static wj_entry *new_entry(wj_cache *cache, wj_stamp stamp) {
    wj_entry *entry = cache->config->cache_folder ? malloc(sizeof *entry) : NULL;
    if (!entry) return NULL;
    *entry = (wj_entry){.cache = cache,
                        .stamp = stamp,
                        .file = -1,
                        .original = -1,
                        .made_ns = wj_now_ns(),
                        .is_barred = !cache->maker.core};
    if (entry->is_barred) entry->objection = "this build of wjit has no build id";
    return entry;
}

static void forget_file(wj_entry *entry) {
    if (entry->map) munmap(entry->map, entry->map_size);
    if (entry->file >= 0) close(entry->file);
    entry->map = NULL;
    entry->file = -1;
    entry->summary = (wj_bytes){0};
    entry->header = (wj_entry_header){0};
}

void wj_entry_free(wj_entry *entry) {
    if (!entry) return;
    forget_file(entry);
    if (entry->original >= 0) close(entry->original);
    free(entry->records);
    free(entry->positions);
    free(entry->is_checked);
    free(entry->sums);
    free(entry->own_summary);
    free(entry);
}

void wj_entry_discard(wj_entry *entry, const char *objection) {
    char name[WJ_CACHE_NAME];
    wj_cache_name(entry->cache, entry->contents, WJ_ENTRY_SUFFIX, name);
    unlinkat(wj_cache_open(entry->cache, false), name, 0);
    __atomic_store_n(&entry->objection, objection, __ATOMIC_RELAXED);
}

/* The file's size is read after its header, since another process may be adding to it. */
static const char *read_header(wj_entry *entry) {
    wj_entry_header *header = &entry->header;
    struct stat status;
    if (pread(entry->file, header, sizeof *header, 0) != sizeof *header || fstat(entry->file, &status) != 0)
        return "it is cut short";
    if (memcmp(header->magic, WJ_ENTRY_MAGIC, sizeof WJ_ENTRY_MAGIC) != 0 ||
        header->checksum != wj_header_checksum(header))
        return DAMAGED;
    if (header->end > (uint64_t)status.st_size) return "it is cut short";
    bool are_parts_within =
        header->module_size <= header->end && header->image_size <= header->end && header->summary_size <= header->end;
    return are_parts_within && wj_lay_out_entry(header).batches <= header->end ? NULL : DAMAGED;
}

static const char *check_maker(wj_entry *entry) {
    wj_maker ours = entry->cache->maker;
    const char *objection = wj_identify_backend(entry->cache->loader, &ours.backend);
    entry->is_barred = objection != NULL;
    return objection ? objection : wj_maker_difference(&ours, &entry->header.maker);
}

static const char *map_file(wj_entry *entry) {
    void *map = mmap(NULL, entry->header.end, PROT_READ, MAP_PRIVATE, entry->file, 0);
    entry->is_barred = map == MAP_FAILED;
    if (entry->is_barred) return "it cannot be mapped";
    entry->map = map;
    entry->map_size = entry->header.end;
    entry->summary = (wj_bytes){entry->map + wj_lay_out_entry(&entry->header).summary, entry->header.summary_size};
    return wj_checksum(entry->summary.start, entry->summary.size) == entry->header.summary_checksum ? NULL : DAMAGED;
}

/* Returns whether there is a sound file by this engine's maker. */
static bool open_file(wj_entry *entry) {
    char name[WJ_CACHE_NAME];
    struct stat status;
    wj_cache_name(entry->cache, entry->contents, WJ_ENTRY_SUFFIX, name);
    entry->file = wj_cache_open_file(entry->cache, name, O_RDONLY, &status);
    if (entry->file < 0) {
        if (errno != ENOENT) entry->objection = errno == EPERM ? "others can write it" : "it cannot be opened";
        return false;
    }
    entry->objection = read_header(entry);
    if (!entry->objection) entry->objection = check_maker(entry);
    if (!entry->objection) entry->objection = map_file(entry);
    if (entry->objection)
        forget_file(entry);
    else
        futimens(entry->file, NULL);
    return !entry->objection;
}

static void name_link(const wj_entry *entry, char name[WJ_CACHE_NAME]) {
    wj_cache_name(entry->cache, wj_checksum(&entry->stamp, sizeof entry->stamp), WJ_LINK_SUFFIX, name);
}

/* The stamp is spelt out, since the link's name has only its hash. */
static void spell_link(const wj_entry *entry, char text[LINK_CAPACITY]) {
    const wj_stamp *stamp = &entry->stamp;
    snprintf(text, LINK_CAPACITY, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64,
             entry->contents, entry->header.serial, stamp->device, stamp->inode, stamp->size, stamp->changed_ns);
}

void wj_entry_link(const wj_entry *entry) {
    if (!entry->stamp.size) return;
    char name[WJ_CACHE_NAME], text[LINK_CAPACITY];
    name_link(entry, name);
    spell_link(entry, text);
    int folder = wj_cache_open(entry->cache, false);
    if (symlinkat(text, folder, name) != 0 && errno == EEXIST && unlinkat(folder, name, 0) == 0)
        (void)!symlinkat(text, folder, name);
}

static bool follow_link(wj_entry *entry) {
    char name[WJ_CACHE_NAME], text[LINK_CAPACITY] = "", expected[LINK_CAPACITY];
    name_link(entry, name);
    int folder = wj_cache_open(entry->cache, false);
    if (folder < 0 || readlinkat(folder, name, text, sizeof text - 1) <= 0) return false;
    entry->contents = strtoull(text, NULL, 16);
    if (!open_file(entry)) return false;
    spell_link(entry, expected);
    return strcmp(text, expected) == 0 && entry->header.module_size <= entry->stamp.size;
}

wj_entry *wj_entry_by_stamp(wj_cache *cache, int file, wj_stamp stamp) {
    wj_entry *entry = stamp.size ? new_entry(cache, stamp) : NULL;
    if (entry && !entry->is_barred && follow_link(entry)) {
        entry->module = (wj_bytes){entry->map + wj_lay_out_entry(&entry->header).module, entry->header.module_size};
        entry->is_checked = calloc(wj_block_count(stamp.size), 1);
        entry->original = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (entry->is_checked && wj_may_keep_file(entry->original)) return entry;
    }
    wj_entry_free(entry);
    return NULL;
}

static bool sum_blocks(wj_entry *entry) {
    size_t count = wj_block_count(entry->module.size);
    entry->sums = malloc((count + 1) * sizeof *entry->sums);
    if (!entry->sums) return false;
    for (size_t i = 0, at = 0; i < count; i++, at += WJ_ENTRY_BLOCK)
        entry->sums[i] = wj_checksum((const char *)entry->module.start + at, wj_block_size(entry->module.size, at));
    entry->contents = wj_checksum(entry->sums, count * sizeof *entry->sums);
    return true;
}

static bool has_same_module(const wj_entry *entry) {
    return entry->header.module_size == entry->module.size &&
           memcmp(entry->map + wj_lay_out_entry(&entry->header).module, entry->module.start, entry->module.size) == 0;
}

wj_entry *wj_entry_by_bytes(wj_cache *cache, wj_bytes module, wj_stamp stamp) {
    wj_entry *entry = new_entry(cache, stamp);
    if (!entry || entry->is_barred) return entry;
    entry->module = module;
    if (!sum_blocks(entry)) {
        wj_entry_free(entry);
        return NULL;
    }
    if (!open_file(entry)) {
        if (!entry->objection && cache->config->on_cache)
            entry->objection = wj_cache_explain_absence(cache, entry->contents);
    } else if (has_same_module(entry)) {
        wj_entry_link(entry);
    } else {
        forget_file(entry);
        entry->objection = "its copy of the module differs";
    }
    return entry;
}
