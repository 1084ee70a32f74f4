/* A guarded memory opens more of its reservation as it grows. Any other is mapped at its size, and may move. */
#include "core/objects/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <wjit/order.h>

#include "core/base/error.h"
#include "core/base/shortage.h"
#include "core/objects/huge_pages.h"
#include "core/objects/store.h"

enum { MAX_PAGES_32 = 1 << 16, MAX_PAGES_64 = 1 << 24 };

/* Any 32-bit address, plus any 32-bit offset, plus the widest access. */
static const size_t reservation_size = (8ULL << 30) + WJ_PAGE_SIZE;

static uint64_t page_limit(wj_limits limits) {
    uint64_t pages = limits.is_64 ? MAX_PAGES_64 : MAX_PAGES_32;
    return limits.has_max && limits.max < pages ? limits.max : pages;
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
    uint64_t old_size = abi->size;
    abi->size = size;
    abi->inner_size = size ? size - WJ_MEMORY_MARGIN : 0;
    wj_huge_pages_follow_growth(memory, old_size);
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

static uint32_t count_above(const wj_reservations *reservations, uintptr_t address) {
    return WJ_FIRST_WHERE(i, reservations->count, reservations->bases[i] <= address);
}

bool wj_is_reserved(const wj_reservations *reservations, uintptr_t address) {
    uint32_t below = count_above(reservations, address);
    return below < reservations->count && address - reservations->bases[below] < reservation_size;
}

static bool list_reservation(wj_reservations *list, uintptr_t base) {
    if (list->count == list->capacity) {
        uint32_t capacity = 2 * list->capacity + 1;
        uintptr_t *bases = reallocarray(list->bases, capacity, sizeof *bases);
        if (!bases) return false;
        list->bases = bases;
        list->capacity = capacity;
    }
    uint32_t place = count_above(list, base);
    memmove(list->bases + place + 1, list->bases + place, (list->count++ - place) * sizeof base);
    list->bases[place] = base;
    return true;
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
    if (made->guarded && !list_reservation(&store->reservations, (uintptr_t)made->abi.base)) {
        wj_memory_free(made);
        return wj_error_out_of_memory();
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
