/* Gets a module's bytes into memory. A file is always copied, now or by the cache: functions are translated long after
 * they were validated, and a mapping would show whatever had been written to the file in between. */
#include "frontends/wasm/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "frontends/wasm/bounds.h"

enum { HUGE_PAGE = 2 << 20, FIRST_PIPE_CAPACITY = 64 << 10, REASON_CAPACITY = 128 };

static wj_error *system_error(const char *action) {
    if (errno == ENOMEM) return wj_error_out_of_memory();
    char reason[REASON_CAPACITY];
    return wj_error_new(WJ_ERROR_FILE, "cannot %s: %s", action, strerror_r(errno, reason, sizeof reason));
}

wj_error *wj_source_check_size(uint64_t size) {
    if (size <= WJ_MAX_MODULE_BYTES) return NULL;
    return wj_error_new(WJ_ERROR_RESOURCE, "the module is too large: wjit's limit is %u bytes", WJ_MAX_MODULE_BYTES);
}

/* Page faults are most of the cost of a large copy, and huge pages avoid them. */
static uint8_t *allocate(size_t size) {
    if (size < HUGE_PAGE / 2) return malloc(size ? size : 1);
    size_t rounded = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    uint8_t *bytes = aligned_alloc(HUGE_PAGE, rounded);
    if (bytes) madvise(bytes, rounded, MADV_HUGEPAGE);
    return bytes;
}

/* Leaves what it has read in `source`, even if it fails. */
static wj_error *read_to_end(int file, size_t capacity, wj_source *source) {
    for (uint8_t *larger = allocate(capacity); larger; larger = realloc(source->bytes, capacity)) {
        source->bytes = larger;
        while (source->size < capacity) {
            ssize_t count = read(file, source->bytes + source->size, capacity - source->size);
            if (count == 0) return NULL;
            if (count > 0)
                source->size += count;
            else if (errno == EAGAIN)
                poll(&(struct pollfd){.fd = file, .events = POLLIN}, 1, -1);
            else if (errno != EINTR)
                return system_error("read");
        }
        if (source->size > WJ_MAX_MODULE_BYTES) return wj_source_check_size(source->size);
        capacity = source->size < WJ_MAX_MODULE_BYTES / 2 ? 2 * source->size + 1 : WJ_MAX_MODULE_BYTES + 1;
    }
    return wj_error_out_of_memory();
}

static wj_error *read_file(int file, wj_source *source) {
    struct stat status;
    if (fstat(file, &status) != 0) return system_error("read");
    if (S_ISDIR(status.st_mode)) return wj_error_new(WJ_ERROR_FILE, "this is a directory, not a module");
    if (!S_ISREG(status.st_mode)) return read_to_end(file, FIRST_PIPE_CAPACITY, source);
    wj_error *error = wj_source_check_size(status.st_size);
    return error ? error : read_to_end(file, status.st_size + 1, source);
}

static wj_error *read_unless_cached(wj_cache *cache, int file, wj_source *source) {
    wj_stamp before = wj_stamp_of(file);
    wj_entry *entry = wj_entry_by_stamp(cache, file, before);
    if (entry) {
        *source = (wj_source){(uint8_t *)entry->module.start, entry->module.size, before, entry};
        return NULL;
    }
    wj_error *error = read_file(file, source);
    wj_stamp after = wj_stamp_of(file);
    if (memcmp(&before, &after, sizeof before) == 0 && source->size == before.size) source->stamp = before;
    return error;
}

wj_error *wj_source_read(const char *path, wj_source *source) { return wj_source_find(NULL, path, source); }

wj_error *wj_source_find(wj_cache *cache, const char *path, wj_source *source) {
    *source = (wj_source){0};
    bool is_stdin = strcmp(path, "-") == 0;
    int file = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0) return system_error("open");
    bool has_cache = cache && cache->config->cache_folder && !is_stdin;
    wj_error *error = has_cache ? read_unless_cached(cache, file, source) : read_file(file, source);
    if (!is_stdin) close(file);
    if (error) wj_source_free(*source);
    return error;
}

wj_error *wj_source_copy(const void *bytes, size_t size, wj_source *source) {
    wj_error *error = wj_source_check_size(size);
    if (error) return error;
    *source = (wj_source){.bytes = allocate(size), .size = size};
    if (!source->bytes) return wj_error_out_of_memory();
    if (size) memcpy(source->bytes, bytes, size);
    return NULL;
}

void wj_source_free(wj_source source) {
    if (!source.entry || !source.entry->is_checked) free(source.bytes);
    wj_entry_free(source.entry);
}
