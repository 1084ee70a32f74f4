/* Huge pages spare a large memory most of its page faults, but make four bytes written cost 2 MiB. So a memory earns
 * them: they cover a window at its start, of a few times the bytes that it is known to use. Those are its data
 * segments, and the small pages that are found in use when it grows. A huge page is no evidence, since one store
 * brings in all of it.
 *
 * All of this is advice to the kernel, so a call that fails changes nothing. */
#include "core/objects/huge_pages.h"

#include <sys/mman.h>

enum {
    SMALL_PAGE = 4096,
    HUGE_PAGE = 2 << 20,
    WINDOW_FACTOR = 8,            /* covers the data, stack and early heap of clang, Ruby, pandoc and Go programs */
    LEAST_WINDOW = 2 * HUGE_PAGE, /* a memory is not aligned, so a smaller window may hold no huge page */
    MOST_SURVEYED = 256 << 20,    /* past the window, so that growing a vast memory stays cheap */
    PAGES_PER_QUERY = 4096,
};

static uint64_t least(uint64_t left, uint64_t right) { return left < right ? left : right; }

static uint64_t resident_bytes(const wj_core_memory *memory, uint64_t start, uint64_t end) {
    uint64_t pages = 0;
    unsigned char states[PAGES_PER_QUERY];
    for (uint64_t size = 0; start < end; start += size) {
        size = least(end - start, (uint64_t)PAGES_PER_QUERY * SMALL_PAGE);
        if (mincore(memory->abi.base + start, size, states) != 0) break;
        for (size_t i = 0; i < size / SMALL_PAGE; i++) pages += states[i] & 1;
    }
    return pages * SMALL_PAGE;
}

static uint64_t window_for(uint64_t used) {
    uint64_t window = WINDOW_FACTOR * used / HUGE_PAGE * HUGE_PAGE;
    return window < LEAST_WINDOW ? 0 : window;
}

/* Some systems give huge pages unless they are told not to. */
static void advise(const wj_core_memory *memory) {
    uint64_t window = least(memory->huge_window, memory->mapped);
    /* A memory that can move must stay one mapping, with one advice. */
    if (!memory->guarded && window < memory->mapped) window = 0;
    if (window > 0) madvise(memory->abi.base, window, MADV_HUGEPAGE);
    if (window < memory->mapped) madvise(memory->abi.base + window, memory->mapped - window, MADV_NOHUGEPAGE);
}

static bool widen(wj_core_memory *memory, uint64_t window) {
    if (window <= memory->huge_window) return false;
    memory->huge_window = window;
    return true;
}

/* Pages that stay outside the window are not added to `known_use`, since the next survey will find them again. */
static bool survey(wj_core_memory *memory, uint64_t size) {
    uint64_t start = memory->huge_window, end = least(size, start + MOST_SURVEYED);
    if (!widen(memory, window_for(memory->known_use + resident_bytes(memory, start, end)))) return false;
    memory->known_use += resident_bytes(memory, start, least(end, memory->huge_window));
    return true;
}

void wj_huge_pages_follow_growth(wj_core_memory *memory, uint64_t old_size) {
    if (memory->abi.size / HUGE_PAGE == old_size / HUGE_PAGE) return;
    if (survey(memory, old_size) || old_size < HUGE_PAGE || !memory->guarded) advise(memory);
}

void wj_huge_pages_expect_data(wj_core_memory *memory, uint64_t bytes) {
    memory->known_use += bytes;
    if (widen(memory, window_for(memory->known_use)) && memory->abi.size >= HUGE_PAGE) advise(memory);
}
