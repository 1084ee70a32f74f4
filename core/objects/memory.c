/* A guarded memory opens more of its reservation as it grows. So does a shared one, which must never move: without a
 * guard it reserves its maximum. Any other is mapped at its size, and may move.
 *
 * Making and unmapping a reservation costs more than all else in a short-lived instance. So a guarded memory whose
 * store has gone is put back as it was when new, and waits as a spare for the next that starts the same. */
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

enum { MOST_HOLDS = 1000 }; /* of one store, which adds up their sizes whenever it takes more memory */
enum { MAX_PAGES_32 = 1 << 16, MAX_PAGES_64 = 1 << 24 };

/* Any 32-bit address, plus any 32-bit offset, plus the widest access. */
static const size_t reservation_size = (8ULL << 30) + WJ_PAGE_SIZE;

static uint64_t page_limit(wj_limits limits) {
    uint64_t pages = limits.is_64 ? MAX_PAGES_64 : MAX_PAGES_32;
    return limits.has_max && limits.max < pages ? limits.max : pages;
}

static void set_size(wj_memory *memory, uint64_t size) {
    __atomic_store_n(&memory->size, size, __ATOMIC_RELEASE);
    __atomic_store_n(&memory->inner_size, size ? size - WJ_MEMORY_MARGIN : 0, __ATOMIC_RELEASE);
}

static bool is_fixed(const wj_core_memory *memory) { return memory->guarded || memory->limits.is_shared; }

static bool resize(wj_core_memory *memory, uint64_t size) {
    wj_memory *abi = &memory->abi;
    if (is_fixed(memory) && size > abi->size) {
        if (size > memory->mapped || mprotect(abi->base + abi->size, size - abi->size, PROT_READ | PROT_WRITE) != 0)
            return false;
    } else if (size > memory->mapped) {
        void *moved = mremap(abi->base, memory->mapped, size, MREMAP_MAYMOVE);
        if (moved == MAP_FAILED) return false;
        abi->base = moved;
        memory->mapped = size;
    }
    uint64_t old_size = abi->size;
    set_size(abi, size);
    wj_huge_pages_follow_growth(memory, old_size);
    return true;
}

static bool map_bytes(wj_core_memory *memory, size_t bytes) {
    int protection = is_fixed(memory) ? PROT_NONE : PROT_READ | PROT_WRITE;
    memory->mapped = bytes ? bytes : WJ_PAGE_SIZE;
    void *base = mmap(NULL, memory->mapped, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    memory->abi.base = base == MAP_FAILED ? NULL : base;
    return base != MAP_FAILED;
}

static bool map(wj_core_memory *memory, uint64_t size) {
    if (memory->guarded) return map_bytes(memory, reservation_size) && resize(memory, size);
    /* Where the address space has no room for a shared memory's maximum, growth will fail sooner. */
    for (uint64_t pages = page_limit(memory->limits); is_fixed(memory) && pages > memory->limits.min; pages /= 2)
        if (map_bytes(memory, pages * WJ_PAGE_SIZE)) return resize(memory, size);
    return map_bytes(memory, size) && resize(memory, size);
}

static bool map_image(wj_core_memory *memory, const wj_image *image) {
    if (mmap(memory->abi.base + image->start, image->size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, image->file, (off_t)image->file_offset) == MAP_FAILED)
        return false;
    wj_huge_pages_expect_data(memory, image->data_bytes);
    return true;
}

static uint32_t count_above(const wj_reservations *reservations, uintptr_t address) {
    return WJ_FIRST_WHERE(i, reservations->count, reservations->bases[i] <= address);
}

bool wj_is_reserved(const wj_reservations *reservations, uintptr_t address) {
    uint32_t below = count_above(reservations, address);
    return below < reservations->count && address - reservations->bases[below] < reservation_size;
}

uint64_t wj_reserved_position(const wj_reservations *reservations, uintptr_t address) {
    return address - reservations->bases[count_above(reservations, address)];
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

static void destroy(void *thing) {
    wj_core_memory *memory = thing;
    if (memory && memory->abi.base) munmap(memory->abi.base, memory->mapped);
    if (memory) free(memory->sharing);
    free(memory);
}

static wj_error *make(wj_limits limits, bool guarded, const wj_image *image, wj_core_memory **memory) {
    wj_core_memory *made = calloc(1, sizeof *made);
    if (!made) return wj_error_out_of_memory();
    made->guarded = guarded;
    made->limits = limits;
    if (!map(made, limits.min * WJ_PAGE_SIZE) || (image && !map_image(made, image))) {
        bool lacks_guard = guarded && !made->abi.base;
        destroy(made);
        return wj_error_new(WJ_ERROR_RESOURCE, "out of memory: cannot map a memory of %" PRIu64 " pages: %s%s",
                            limits.min, wj_mapping_limit(lacks_guard ? reservation_size : limits.min * WJ_PAGE_SIZE),
                            lacks_guard ? "; --bounds explicit spares its 8 GiB of guard pages" : "");
    }
    made->first_use = made->known_use;
    made->first_window = made->huge_window;
    *memory = made;
    return NULL;
}

/* An image belongs to one module, so it implies the size. */
static uint64_t label_of(wj_limits limits, const wj_image *image) {
    return image ? MAX_PAGES_32 + (uintptr_t)image : limits.min;
}

wj_error *wj_memory_hold(wj_store *store, wj_core_memory *memory) {
    uint32_t count = 0;
    for (const wj_hold *hold = store->holds; hold; hold = hold->next, count++)
        if (hold->memory == memory) return NULL;
    if (count == MOST_HOLDS)
        return wj_error_new(WJ_ERROR_RESOURCE, "too many shared memories: wjit's limit is %d in a store", MOST_HOLDS);
    wj_hold *hold = wj_store_allocate(store, sizeof *hold);
    if (!hold || (memory->guarded && !list_reservation(&store->reservations, (uintptr_t)memory->abi.base)))
        return wj_error_out_of_memory();
    __atomic_add_fetch(&memory->sharing->holders, 1, __ATOMIC_RELAXED);
    *hold = (wj_hold){memory, store->holds};
    store->holds = hold;
    return NULL;
}

void wj_memory_release(wj_core_memory *memory) {
    if (__atomic_sub_fetch(&memory->sharing->holders, 1, __ATOMIC_ACQ_REL) > 0) return;
    wj_account_refund(memory->sharing->payer, memory->abi.size);
    wj_account_release(memory->sharing->payer);
    destroy(memory);
}

static wj_error *share(wj_store *store, wj_core_memory *memory) {
    memory->sharing = malloc(sizeof *memory->sharing);
    if (!memory->sharing) return wj_error_out_of_memory();
    *memory->sharing = (wj_sharing){.config = store->config,
                                    .payer = store->account,
                                    .growth = PTHREAD_MUTEX_INITIALIZER,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    return wj_memory_hold(store, memory);
}

static wj_error *make_shared(wj_store *store, wj_limits limits, bool guarded, wj_memory **memory) {
    uint64_t size = limits.min * WJ_PAGE_SIZE;
    if (!wj_store_charge_shared(store, store->account, size)) return wj_store_limit_error(store, "a memory", size);
    wj_core_memory *made = NULL;
    wj_error *error = make(limits, guarded, NULL, &made);
    if (made) error = share(store, made);
    if (!made || error) {
        destroy(made);
        wj_account_refund(store->account, size);
        return error;
    }
    wj_account_hold(store->account);
    *memory = &made->abi;
    return NULL;
}

wj_error *wj_memory_new(wj_store *store, wj_limits limits, const wj_image *image, wj_memory **memory) {
    if (limits.min > page_limit(limits))
        return wj_error_new(WJ_ERROR_RESOURCE, "a memory of %" PRIu64 " pages is past the limit of %" PRIu64,
                            limits.min, page_limit(limits));
    uint64_t size = limits.min * WJ_PAGE_SIZE, label = label_of(limits, image);
    bool guarded = store->config->bounds == WJ_BOUNDS_GUARDED && !limits.is_64;
    if (limits.is_shared) return make_shared(store, limits, guarded, memory);
    if (!wj_store_charge(store, size)) return wj_store_limit_error(store, "a memory", size);
    wj_core_memory *made = guarded && store->spare_memories ? wj_spares_take(store->spare_memories, label) : NULL;
    wj_error *error = made ? NULL : make(limits, guarded, image, &made);
    if (!made || (guarded && !list_reservation(&store->reservations, (uintptr_t)made->abi.base))) {
        destroy(made);
        wj_store_refund(store, size);
        return error ? error : wj_error_out_of_memory();
    }
    made->limits = limits;
    made->label = label;
    made->store = store;
    made->next = store->memories;
    store->memories = made;
    *memory = &made->abi;
    return NULL;
}

/* The kernel drops every page that was written, which leaves zeros and the image. It refuses if one is locked. */
static bool wipe(wj_core_memory *memory) {
    wj_memory *abi = &memory->abi;
    uint64_t first_size = memory->limits.min * WJ_PAGE_SIZE;
    if (memory->huge_window != memory->first_window || madvise(abi->base, abi->size, MADV_DONTNEED) != 0) return false;
    if (abi->size > first_size && mprotect(abi->base + first_size, abi->size - first_size, PROT_NONE) != 0)
        return false;
    set_size(abi, first_size);
    memory->known_use = memory->first_use;
    return true;
}

void wj_memory_retire(wj_core_memory *memory) {
    wj_spares *spares = memory->store->spare_memories;
    destroy(spares && memory->guarded && wipe(memory) ? wj_spares_put(spares, memory->label, memory) : memory);
}

void wj_memory_forget_image(wj_spares *spares, const wj_image *image) {
    for (void *memory = NULL; (memory = wj_spares_take(spares, label_of((wj_limits){0}, image)));) destroy(memory);
}

void wj_memory_free_spares(wj_spares *spares) { wj_spares_clear(spares, destroy); }

static bool grow_shared(wj_core_memory *memory, wj_store *store, uint64_t added) {
    wj_account *payer = memory->sharing->payer;
    if (store && !wj_store_charge_shared(store, payer, added)) return false;
    if (!store) wj_account_add(payer, added);
    if (resize(memory, memory->abi.size + added)) return true;
    wj_account_refund(payer, added);
    return false;
}

static bool grow(wj_core_memory *memory, wj_store *store, uint64_t pages) {
    if (pages == 0) return true;
    if (pages > page_limit(memory->limits) - memory->abi.size / WJ_PAGE_SIZE) return false;
    uint64_t added = pages * WJ_PAGE_SIZE, size = memory->abi.size + added;
    if (size > (memory->sharing ? memory->sharing->config : store->config)->max_memory) return false;
    if (memory->sharing) return grow_shared(memory, store, added);
    if (!wj_store_charge(store, added)) return false;
    if (resize(memory, size)) return true;
    wj_store_refund(store, added);
    return false;
}

bool wj_memory_try_grow(wj_memory *memory, wj_store *store, uint64_t pages, uint64_t *before) {
    wj_core_memory *core = wj_core_memory_of(memory);
    if (core->sharing) pthread_mutex_lock(&core->sharing->growth);
    *before = memory->size / WJ_PAGE_SIZE;
    bool grew = grow(core, store, pages);
    if (core->sharing) pthread_mutex_unlock(&core->sharing->growth);
    return grew;
}

wj_error *wj_memory_grow(wj_memory *memory, uint64_t pages) {
    uint64_t before = 0;
    if (wj_memory_try_grow(memory, wj_core_memory_of(memory)->store, pages, &before)) return NULL;
    return wj_error_new(WJ_ERROR_RESOURCE, "a memory of %" PRIu64 " pages cannot grow by %" PRIu64, before, pages);
}

uint8_t *wj_memory_data(wj_memory *memory, size_t *size) {
    if (size) *size = wj_memory_size(memory);
    return memory->base;
}
