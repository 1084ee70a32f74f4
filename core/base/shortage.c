/* mmap says only ENOMEM, whichever limit it met, so they are told apart by trying less. */
#include "core/base/shortage.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum { PAGE = 4096 };

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* Such a mapping takes address space, and no memory. */
static void *reserve(size_t size) {
    void *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room == MAP_FAILED ? NULL : room;
}

static bool can_reserve(size_t size) {
    void *room = reserve(size);
    if (room) munmap(room, size);
    return room != NULL;
}

/* A page with other rights than its neighbours splits a mapping in three. */
static bool can_add_mappings(void) {
    enum { SIZE = 3 * PAGE };
    char *room = reserve(SIZE);
    if (!room) return false;
    bool was_split = mprotect(room + PAGE, PAGE, PROT_READ) == 0;
    munmap(room, SIZE);
    return was_split;
}

const char *wj_mapping_limit(size_t size) {
    bool has_room = can_reserve(size);
    if (!has_room && is_limited(RLIMIT_AS)) return "the address space is limited (ulimit -v)";
    if (!can_add_mappings()) return "the process has too many mappings (vm.max_map_count)";
    if (!has_room) return "the address space has no room for it";
    if (is_limited(RLIMIT_DATA)) return "writable memory is limited (ulimit -d)";
    return "the system will not promise that much (vm.overcommit_memory)";
}

static sigset_t file_size_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGXFSZ);
    return set;
}

sigset_t wj_hold_file_size_signal(void) {
    sigset_t held = file_size_signal();
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, &held, &mask);
    return mask;
}

void wj_drop_file_size_signal(const sigset_t *mask) {
    sigset_t held = file_size_signal();
    sigtimedwait(&held, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}
