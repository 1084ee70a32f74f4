/* Walks the folder: to list it, to empty it, and to keep it within its limit. A file's time of modification is that of
 * its last use. Files are only ever unlinked, so a process that is using one goes on undisturbed. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wjit/arena.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/name.h"
#include "core/cache/folder.h"

enum {
    HASH_DIGITS = 16,
    SMALL_FOLDER = 8192,    /* bytes of names, about 150, which cost little to walk at every save */
    WALKS_PER_LIMIT = 64,   /* of a larger folder, while the limit's worth of bytes is added */
    STALE_SECONDS = 604800, /* a week, for a link or a draft. A link that is still needed is made again */
};

typedef struct item {
    char name[WJ_CACHE_NAME];
    uint64_t size;
    struct timespec used;
} item;

typedef struct walk {
    wj_arena arena;
    wj_cache *cache;
    int folder;
    DIR *stream;
    WJ_ARRAY(item) items; /* the latest used first */
} walk;

/* NULL unless the name is one of the cache's. */
static const char *suffix_of(const char *name) {
    static const char DIGITS[] = "0123456789abcdef";
    if (strspn(name, DIGITS) != HASH_DIGITS || name[HASH_DIGITS] != '-') return NULL;
    if (strspn(name + HASH_DIGITS + 1, DIGITS) != HASH_DIGITS) return NULL;
    const char *suffix = name + 2 * (size_t)HASH_DIGITS + 1;
    bool is_known = strcmp(suffix, WJ_ENTRY_SUFFIX) == 0 || strcmp(suffix, WJ_DRAFT_SUFFIX) == 0 ||
                    strcmp(suffix, WJ_LINK_SUFFIX) == 0;
    return is_known ? suffix : NULL;
}

static bool is_entry(const item *file) { return strcmp(suffix_of(file->name), WJ_ENTRY_SUFFIX) == 0; }

static int latest_first(const void *left, const void *right) {
    struct timespec first = ((const item *)left)->used, second = ((const item *)right)->used;
    if (first.tv_sec != second.tv_sec) return first.tv_sec < second.tv_sec ? 1 : -1;
    return (first.tv_nsec < second.tv_nsec) - (first.tv_nsec > second.tv_nsec);
}

static void read_items(void *data) {
    walk *found = data;
    struct stat status;
    for (const struct dirent *each; (each = readdir(found->stream));) {
        if (!suffix_of(each->d_name) || fstatat(found->folder, each->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        item file = {.size = (uint64_t)status.st_size, .used = status.st_mtim};
        stpcpy(file.name, each->d_name);
        WJ_PUSH(&found->arena, found->items, file);
    }
    if (found->items.count) qsort(found->items.items, found->items.count, sizeof(item), latest_first);
}

/* Returns 0 or an errno. A folder that does not exist is empty. The caller frees the arena. */
static int walk_folder(wj_cache *cache, walk *found) {
    *found = (walk){.cache = cache, .folder = wj_cache_open(cache, false)};
    if (found->folder < 0) return errno == ENOENT ? 0 : errno;
    int own = openat(found->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (own < 0) return errno;
    found->stream = fdopendir(own);
    bool is_complete = found->stream && wj_arena_run(&found->arena, read_items, found);
    found->stream ? closedir(found->stream) : close(own);
    if (!is_complete) found->items.count = 0;
    return is_complete ? 0 : ENOMEM;
}

static bool read_header(const walk *found, const item *file, wj_entry_header *header) {
    struct stat status;
    int opened = wj_cache_open_file(found->cache, file->name, O_RDONLY, &status);
    if (opened < 0) return false;
    bool is_whole = pread(opened, header, sizeof *header, 0) == sizeof *header;
    close(opened);
    return is_whole && memcmp(header->magic, WJ_ENTRY_MAGIC, sizeof WJ_ENTRY_MAGIC) == 0;
}

const char *wj_cache_explain_absence(wj_cache *cache, uint64_t contents) {
    char name[WJ_CACHE_NAME];
    wj_cache_name(cache, contents, WJ_ENTRY_SUFFIX, name);
    walk found;
    walk_folder(cache, &found);
    const char *reason = NULL;
    for (uint32_t i = 0; !reason && i < found.items.count; i++) {
        const item *file = &found.items.items[i];
        wj_entry_header header;
        if (strncmp(file->name, name, HASH_DIGITS) != 0 || !is_entry(file) || !read_header(&found, file, &header))
            continue;
        header.maker.backend = cache->maker.backend;
        reason = wj_maker_difference(&cache->maker, &header.maker);
    }
    wj_arena_free(&found.arena);
    return reason;
}

/* Walking thousands of files would cost a short run more than its saving may. No count is shared between processes, so
 * the clock serves as a die. */
static bool is_time_to_trim(wj_cache *cache, uint64_t added) {
    struct stat status;
    if (fstat(wj_cache_open(cache, false), &status) != 0 || status.st_size <= SMALL_FOLDER) return true;
    uint64_t now = wj_now_ns();
    return wj_checksum(&now, sizeof now) % (cache->config->cache_limit / WALKS_PER_LIMIT + 1) < added;
}

void wj_cache_trim(wj_cache *cache, uint64_t added) {
    if (!is_time_to_trim(cache, added)) return;
    walk found;
    walk_folder(cache, &found);
    uint64_t total = 0;
    time_t now = time(NULL);
    for (uint32_t i = 0; i < found.items.count; i++) {
        const item *file = &found.items.items[i];
        total += file->size;
        if (total > cache->config->cache_limit || (!is_entry(file) && now - file->used.tv_sec > STALE_SECONDS))
            unlinkat(found.folder, file->name, 0);
    }
    wj_arena_free(&found.arena);
}

static wj_error *folder_error(wj_cache *cache, int number) {
    if (number == 0) return NULL;
    if (number == ENOMEM) return wj_error_out_of_memory();
    return wj_file_error(WJ_ERROR_FILE, cache->config->cache_folder,
                         wj_cache_is_unsafe(cache) ? WJ_UNSAFE_FOLDER : strerror(number));
}

wj_error *wj_cache_list(wj_cache *cache, void (*visit)(void *data, const wj_cache_entry *entry), void *data) {
    walk found;
    int number = walk_folder(cache, &found);
    for (uint32_t i = 0; i < found.items.count; i++) {
        const item *file = &found.items.items[i];
        if (strcmp(suffix_of(file->name), WJ_LINK_SUFFIX) == 0) continue;
        wj_entry_header header;
        if (!read_header(&found, file, &header)) stpcpy(header.title, "(damaged)");
        char title[WJ_NAME_CAPACITY];
        wj_name_escape((wj_name){header.title, strnlen(header.title, sizeof header.title)}, title, sizeof title);
        visit(data, &(wj_cache_entry){title, file->size, file->used.tv_sec, !is_entry(file)});
    }
    wj_arena_free(&found.arena);
    return folder_error(cache, number);
}

wj_error *wj_cache_clear(wj_cache *cache) {
    walk found;
    int number = walk_folder(cache, &found);
    for (uint32_t i = 0; i < found.items.count; i++)
        if (unlinkat(found.folder, found.items.items[i].name, 0) != 0 && errno != ENOENT) number = errno;
    wj_arena_free(&found.arena);
    return folder_error(cache, number);
}
