/* A guarded memory opens more of its reservation as it grows. Any other is mapped at its size, and may move. */
#include "core/objects/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/base/error.h"
#include "core/base/shortage.h"
#include "core/objects/store.h"

enum { MAX_PAGES_32 = 1 << 16, MAX_PAGES_64 = 1 << 24 };

/* Any 32-bit address, plus any 32-bit offset, plus the widest access. */
static const size_t reservation_size = (8ULL << 30) + WJ_PAGE_SIZE;

static uint64_t page_limit(wj_limits limits) {
    uint64_t pages = limits.is_64 ? MAX_PAGES_64 : MAX_PAGES_32;
    return limits.has_max && limits.max < pages ? limits.max : pages;
}

/* Huge pages spare a large memory most of its page faults. A small one is better off without, and so is the far end of
 * a vast one, which is seldom filled. */
static void advise_huge_pages(const wj_core_memory *memory, uint64_t size) {
    enum { FIRST_HUGE_BYTE = 2 << 20, LAST_HUGE_BYTE = 256 << 20, LEAST_SIZE = 6 << 20 };
    if (memory->guarded && memory->abi.size < LEAST_SIZE && size >= LEAST_SIZE)
        madvise(memory->abi.base + FIRST_HUGE_BYTE, LAST_HUGE_BYTE - FIRST_HUGE_BYTE, MADV_HUGEPAGE);
}

static bool resize(wj_core_memory *memory, uint64_t size) {
    wj_memory *abi = &memory->abi;
    if (memory->guarded && size > abi->size) {
        if (mprotect(abi->base + abi->size, size - abi->size, PROT_READ | PROT_WRITE) != 0) return false;
    } else if (size > memory->mapped) {
        void *moved = mremap(abi->base, memory->mapped, size, MREMAP_MAYMOVE);
        if (moved == MAP_FAILED) return false;
        abi->base = moved;
        memory->mapped = size;
    }
    advise_huge_pages(memory, size);
    abi->size = size;
    abi->inner_size = size ? size - WJ_MEMORY_MARGIN : 0;
    return true;
}

static bool map(wj_core_memory *memory, uint64_t size) {
    size_t mapped = memory->guarded ? reservation_size : size ? size : WJ_PAGE_SIZE;
    int protection = memory->guarded ? PROT_NONE : PROT_READ | PROT_WRITE;
    void *base = mmap(NULL, mapped, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) return false;
    memory->abi.base = base;
    memory->mapped = mapped;
    return resize(memory, size);
}

wj_error *wj_memory_new(wj_store *store, wj_limits limits, wj_memory **memory) {
    const wj_config *config = store->config;
    if (limits.min > page_limit(limits))
        return wj_error_new(WJ_ERROR_RESOURCE, "a memory of %" PRIu64 " pages is past the limit of %" PRIu64,
                            limits.min, page_limit(limits));
    wj_core_memory *made = calloc(1, sizeof *made);
    if (!made) return wj_error_out_of_memory();
    made->limits = limits;
    made->guarded = config->bounds == WJ_BOUNDS_GUARDED && !limits.is_64;
    made->max_bytes = config->max_memory;
    if (!map(made, limits.min * WJ_PAGE_SIZE)) {
        bool lacks_guard = made->guarded && !made->abi.base;
        wj_memory_free(made);
        return wj_error_new(WJ_ERROR_RESOURCE, "out of memory: cannot map a memory of %" PRIu64 " pages: %s%s",
                            limits.min, wj_mapping_limit(lacks_guard ? reservation_size : limits.min * WJ_PAGE_SIZE),
                            lacks_guard ? "; --bounds explicit spares its 8 GiB of guard pages" : "");
    }
    made->next = store->memories;
    store->memories = made;
    *memory = &made->abi;
    return NULL;
}

void wj_memory_free(wj_core_memory *memory) {
    if (memory->abi.base) munmap(memory->abi.base, memory->mapped);
    free(memory);
}

bool wj_memory_try_grow(wj_memory *memory, uint64_t pages) {
    wj_core_memory *core = wj_core_memory_of(memory);
    if (pages == 0) return true;
    if (pages > page_limit(core->limits) - memory->size / WJ_PAGE_SIZE) return false;
    uint64_t size = memory->size + pages * WJ_PAGE_SIZE;
    return size <= core->max_bytes && resize(core, size);
}

wj_error *wj_memory_grow(wj_memory *memory, uint64_t pages) {
    if (wj_memory_try_grow(memory, pages)) return NULL;
    return wj_error_new(WJ_ERROR_RESOURCE, "a memory of %" PRIu64 " pages cannot grow by %" PRIu64,
                        memory->size / WJ_PAGE_SIZE, pages);
}

uint8_t *wj_memory_data(wj_memory *memory, size_t *size) {
    if (size) *size = memory->size;
    return memory->base;
}
