/* The two ways that Linux has of mapping the same pages twice. */
#include "core/execute/views.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/shortage.h"

static void *map_view(int file, size_t size, int protection) {
    void *view = mmap(NULL, size, protection, MAP_SHARED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    return view == MAP_FAILED ? NULL : view;
}

/* The limit on files holds for this one too, and passing it raises SIGXFSZ. */
static void map_file(wj_views *views, size_t size) {
    struct rlimit limit;
    errno = EFBIG;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size) return;
    int file = memfd_create("wjit-code", MFD_CLOEXEC);
    if (file < 0) return;
    if (ftruncate(file, (off_t)size) == 0) views->executable = map_view(file, size, PROT_READ | PROT_EXEC);
    if (views->executable) views->writable = map_view(file, size, PROT_READ | PROT_WRITE);
    close(file);
}

/* The executable view comes first, since a hardened system lets no mapping become executable later. */
static void map_without_file(wj_views *views, size_t size) {
    views->executable = map_view(-1, size, PROT_READ | PROT_EXEC);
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
int wj_views_map(wj_views *views, size_t size, bool for_perf) {
    int first = map_by(for_perf ? map_without_file : map_file, views, size);
    int second = first ? map_by(for_perf ? map_file : map_without_file, views, size) : 0;
    return second && wj_is_shortage(first) ? first : second;
}

void wj_views_unmap(wj_views *views, size_t size) {
    if (views->executable) munmap((void *)views->executable, size);
    if (views->writable) munmap(views->writable, size);
    *views = (wj_views){0};
}
