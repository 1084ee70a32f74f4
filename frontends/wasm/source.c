/* Gets a module's bytes into memory. A large file is mapped, so that only the pages in use cost anything. A small one
 * is read, which is as quick, and leaves the file free to be rebuilt while it runs. */
#include "frontends/wasm/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/runtime/error.h"
#include "frontends/wasm/bounds.h"

enum { LEAST_MAPPED_SIZE = 1 << 20, FIRST_PIPE_CAPACITY = 64 << 10, REASON_CAPACITY = 128 };

static wj_error *system_error(const char *action) {
    if (errno == ENOMEM) return wj_error_out_of_memory();
    char reason[REASON_CAPACITY];
    return wj_error_new(WJ_ERROR_FILE, "cannot %s: %s", action, strerror_r(errno, reason, sizeof reason));
}

wj_error *wj_source_check_size(uint64_t size) {
    if (size <= WJ_MAX_MODULE_BYTES) return NULL;
    return wj_error_new(WJ_ERROR_RESOURCE, "the module is too large: wjit's limit is %u bytes", WJ_MAX_MODULE_BYTES);
}

/* Leaves what it has read in `source`, even if it fails. */
static wj_error *read_to_end(int file, size_t capacity, wj_source *source) {
    for (;; capacity = capacity < WJ_MAX_MODULE_BYTES / 2 ? 2 * capacity : WJ_MAX_MODULE_BYTES + 1) {
        uint8_t *larger = realloc(source->bytes, capacity);
        if (!larger) return wj_error_out_of_memory();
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
    }
}

static wj_error *read_file(int file, bool may_map, wj_source *source) {
    struct stat status;
    if (fstat(file, &status) != 0) return system_error("read");
    if (S_ISDIR(status.st_mode)) return wj_error_new(WJ_ERROR_FILE, "this is a directory, not a module");
    if (!S_ISREG(status.st_mode)) return read_to_end(file, FIRST_PIPE_CAPACITY, source);
    wj_error *error = wj_source_check_size(status.st_size);
    if (error) return error;
    if (may_map && status.st_size >= LEAST_MAPPED_SIZE) {
        void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
        if (bytes != MAP_FAILED) {
            *source = (wj_source){bytes, status.st_size, true};
            return NULL;
        }
    }
    return read_to_end(file, status.st_size + 1, source);
}

wj_error *wj_source_read(const char *path, wj_source *source) {
    *source = (wj_source){0};
    bool is_stdin = strcmp(path, "-") == 0;
    int file = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0) return system_error("open");
    wj_error *error = read_file(file, !is_stdin, source);
    if (!is_stdin) close(file);
    if (error) wj_source_free(*source);
    return error;
}

wj_error *wj_source_copy(const void *bytes, size_t size, wj_source *source) {
    wj_error *error = wj_source_check_size(size);
    if (error) return error;
    *source = (wj_source){malloc(size ? size : 1), size, false};
    if (!source->bytes) return wj_error_out_of_memory();
    if (size) memcpy(source->bytes, bytes, size);
    return NULL;
}

void wj_source_free(wj_source source) {
    if (source.is_mapped)
        munmap(source.bytes, source.size);
    else
        free(source.bytes);
}
