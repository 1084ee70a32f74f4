/* Opens the folder and its files. Cached code runs with the user's rights, so it must be as private as the user's own
 * programs. Every file is reached through the folder's descriptor, which was checked once and cannot be swapped. */
#include "core/cache/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

void wj_cache_init(wj_cache *cache, wj_loader *loader, uint64_t processor) {
    cache->config = loader->config;
    cache->loader = loader;
    if (cache->config->cache_folder) cache->maker = wj_identify_maker(loader, processor);
}

void wj_cache_dispose(wj_cache *cache) {
    if (cache->is_open) close(cache->folder);
}

int wj_move_past_streams(int file) {
    if (file < 0 || file > STDERR_FILENO) return file;
    int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(file);
    return moved;
}

bool wj_may_keep_file(int file) {
    struct rlimit limit;
    return file >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && 2 * (uint64_t)file <= limit.rlim_cur;
}

static bool is_private(const struct stat *status) {
    return (status->st_uid == geteuid() || status->st_uid == 0) && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static void make_folders(const char *path) {
    char part[PATH_MAX];
    if (mkdir(path, S_IRWXU) == 0 || errno != ENOENT || strlen(path) >= sizeof part) return;
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *(char *)mempcpy(part, path, (size_t)(slash - path)) = '\0';
        mkdir(part, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
}

static void open_folder(wj_cache *cache) {
    struct stat status;
    cache->folder = wj_move_past_streams(open(cache->config->cache_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (cache->folder < 0) return;
    cache->is_open = fstat(cache->folder, &status) == 0 && is_private(&status);
    cache->is_unsafe = !cache->is_open;
    if (cache->is_unsafe) close(cache->folder);
}

int wj_cache_open(wj_cache *cache, bool may_create) {
    pthread_mutex_lock(&cache->lock);
    if (!cache->is_open && !cache->is_unsafe) {
        if (may_create && *cache->config->cache_folder) make_folders(cache->config->cache_folder);
        open_folder(cache);
    }
    if (cache->is_unsafe) errno = EPERM;
    int folder = cache->is_open ? cache->folder : -1;
    pthread_mutex_unlock(&cache->lock);
    return folder;
}

bool wj_cache_is_unsafe(wj_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    bool is_unsafe = cache->is_unsafe;
    pthread_mutex_unlock(&cache->lock);
    return is_unsafe;
}

void wj_cache_name(const wj_cache *cache, uint64_t first, const char *suffix, char name[WJ_CACHE_NAME]) {
    snprintf(name, WJ_CACHE_NAME, "%016" PRIx64 "-%016" PRIx64 "%s", first,
             wj_checksum(&cache->maker, sizeof cache->maker), suffix);
}

/* A new file is for anyone who can enter the folder, as the users of a container image must. */
int wj_cache_open_file(wj_cache *cache, const char *name, int flags, struct stat *status) {
    int folder = wj_cache_open(cache, flags & O_CREAT);
    if (folder < 0) return -1;
    int file = wj_move_past_streams(
        openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH));
    if (file < 0 || (fstat(file, status) == 0 && S_ISREG(status->st_mode) && is_private(status))) return file;
    close(file);
    errno = EPERM;
    return -1;
}
