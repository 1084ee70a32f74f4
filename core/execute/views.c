/* The two ways that Linux has of mapping the same pages twice. */
#include "core/execute/views.h"

#include <sys/mman.h>
#include <unistd.h>

static void *map_view(int file, size_t size, int protection) {
    void *view = mmap(NULL, size, protection, MAP_SHARED | MAP_NORESERVE, file, 0);
    return view == MAP_FAILED ? NULL : view;
}

static void map_file(wj_views *views, size_t size) {
    int file = memfd_create("wjit-code", MFD_CLOEXEC);
    if (file < 0) return;
    if (ftruncate(file, (off_t)size) == 0) {
        views->executable = map_view(file, size, PROT_READ | PROT_EXEC);
        views->writable = map_view(file, size, PROT_READ | PROT_WRITE);
    }
    close(file);
}

/* perf reads its map of names only for memory that has no file. Valgrind refuses this way of getting a second view. */
static void map_without_file(wj_views *views, size_t size) {
    void *first = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (first == MAP_FAILED) return;
    views->writable = first;
    void *second = mremap(first, 0, size, MREMAP_MAYMOVE);
    if (second == MAP_FAILED) return;
    if (mprotect(second, size, PROT_READ | PROT_EXEC) == 0)
        views->executable = second;
    else
        munmap(second, size);
}

bool wj_views_map(wj_views *views, size_t size, bool for_perf) {
    if (for_perf)
        map_without_file(views, size);
    else
        map_file(views, size);
    if (views->executable && views->writable) return true;
    wj_views_unmap(views, size);
    return false;
}

void wj_views_unmap(wj_views *views, size_t size) {
    if (views->executable) munmap((void *)views->executable, size);
    if (views->writable) munmap(views->writable, size);
    *views = (wj_views){0};
}
