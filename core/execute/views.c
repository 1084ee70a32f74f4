/* The two ways that Linux has of mapping the same pages twice. */
#include "core/execute/views.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/shortage.h"

static void *map_view(int file, size_t size, int protection, bool is_private) {
    int flags = (is_private ? MAP_PRIVATE : MAP_SHARED) | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0);
    void *view = mmap(NULL, size, protection, flags, file, 0);
    return view == MAP_FAILED ? NULL : view;
}

/* The limit on files holds for this one too, and passing it raises SIGXFSZ. */
static void map_file(wj_views *views, size_t size) {
    struct rlimit limit;
    errno = EFBIG;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) return;
    int file = memfd_create("wjit-code", MFD_CLOEXEC);
    if (file < 0) return;
    if (ftruncate(file, (off_t)size) == 0)
        views->executable = map_view(file, size, PROT_READ | PROT_EXEC, views->is_private);
    if (views->executable) views->writable = map_view(file, size, PROT_READ | PROT_WRITE, false);
    close(file);
}

/* The executable view comes first, since a hardened system lets no mapping become executable later. */
static void map_without_file(wj_views *views, size_t size) {
    views->executable = map_view(-1, size, PROT_READ | PROT_EXEC, false);
    void *second = views->executable ? mremap((void *)views->executable, 0, size, MREMAP_MAYMOVE) : MAP_FAILED;
    if (second == MAP_FAILED) return;
    if (mprotect(second, size, PROT_READ | PROT_WRITE) == 0)
        views->writable = second;
    else
        munmap(second, size);
}

static int map_by(void (*way)(wj_views *views, size_t size), wj_views *views, size_t size) {
    way(views, size);
    if (views->writable) return 0;
    int number = errno;
    wj_views_unmap(views, size);
    return number;
}

/* perf reads its map of names only for memory that has no file, and Valgrind refuses a second view of such memory. */
int wj_views_map(wj_views *views, size_t size, wj_onlooker onlooker) {
    bool for_perf = onlooker == WJ_FOR_PERF_MAP;
    *views = (wj_views){.is_private = onlooker == WJ_FOR_DEBUGGER};
    int first = map_by(for_perf ? map_without_file : map_file, views, size);
    int second = first ? map_by(for_perf ? map_file : map_without_file, views, size) : 0;
    return second && wj_is_shortage(first) ? first : second;
}

/* It writes as the debugger does. Where the system forbids that, it drops the copy, and the breakpoints with it. */
void wj_views_refresh(const wj_views *views, size_t offset, size_t size) {
    if (!views->is_private || memcmp(views->executable + offset, views->writable + offset, size) == 0) return;
    uintptr_t address = (uintptr_t)views->executable + offset, before = address % (uintptr_t)getpagesize();
    int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    if (memory < 0 || pwrite(memory, views->writable + offset, size, (off_t)address) != (ssize_t)size)
        madvise((void *)(address - before), before + size, MADV_DONTNEED);
    if (memory >= 0) close(memory);
}

void wj_views_unmap(wj_views *views, size_t size) {
    if (views->executable) munmap((void *)views->executable, size);
    if (views->writable) munmap(views->writable, size);
    *views = (wj_views){0};
}
