/* Places code, and keeps direct calls pointed at their callees' latest code. Room is handed out in order and never
 * reused. The space's lock guards all writes.
 *
 * A space starts with its own address, from which links count. It ends with the counters of its code, which must be
 * near enough for a rel32; their pages are ordinary memory, mapped over the executable view. */
#include "core/execute/code_space.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <wjit/order.h>

#include "core/base/error.h"
#include "core/base/shortage.h"
#include "core/execute/signals.h"
#include "core/execute/x64/native.h"

/* The size of a space: a base, and so much for each byte of Wasm. Pages that are never written cost nothing. */
enum { AMPLE_BASE = 64 << 20, AMPLE_FACTOR = 32, SMALL_BASE = 256 << 10, SMALL_FACTOR = 6 };
enum { AMPLE_LIMIT = 1 << 30, SMALL_LIMIT = 64 << 20, HOST_PAGE = 4096 };
enum { COUNTER_SHARE = 16 }; /* of the space. Code with a counter is at least 16 times its size */

static const uint32_t IS_LINK = 1U << 31;

/* A direct call or a link. Those to one function form a chain, of positions that count from 1. */
typedef struct caller {
    uint32_t field; /* the offset of a call's distance; or with IS_LINK, of a link */
    uint32_t earlier;
} caller;

typedef struct callee_record {
    uint32_t latest; /* of its callers, or 0 */
    uint32_t stub;   /* its offset, or 0 while there is none */
} callee_record;

/* Routines by address. A full list is copied to a larger one, and stays for any handler that is still reading it. */
typedef struct routine_list {
    struct routine_list *smaller;
    uint32_t count; /* atomic */
    uint32_t capacity;
    const wj_routine *items[];
} routine_list;

struct wj_code_space {
    const wj_module_info *module;
    wj_code_map *map;
    bool small;
    wj_onlooker onlooker;
    pthread_mutex_t lock;
    wj_views views;
    uint32_t size; /* 0 until the views are mapped */
    uint32_t used;
    uint32_t counters, free_counter; /* the offsets of the first, and of the next */
    uint32_t *links;                 /* by table: the offset of its links, or 0 */
    routine_list *routines;          /* atomic */
    callee_record *callees;          /* by function */
    caller *callers;
    uint32_t caller_count, caller_capacity;
};

wj_code_space *wj_code_space_new(const wj_module_info *module, wj_code_map *map, bool small, wj_onlooker onlooker) {
    wj_code_space *space = malloc(sizeof *space);
    if (space)
        *space = (wj_code_space){
            .module = module, .map = map, .small = small, .onlooker = onlooker, .lock = PTHREAD_MUTEX_INITIALIZER};
    return space;
}

static uint32_t choose_size(const wj_code_space *space, bool small) {
    uint64_t wasm_bytes =
        wj_module_of(space->module)->code_bytes + (uint64_t)space->module->function_count * WJ_CODE_ALIGNMENT;
    uint64_t size = small ? SMALL_BASE + SMALL_FACTOR * wasm_bytes : AMPLE_BASE + AMPLE_FACTOR * wasm_bytes;
    uint64_t limit = small ? SMALL_LIMIT : AMPLE_LIMIT;
    return (uint32_t)(size < limit ? size : limit) & ~(uint32_t)(HOST_PAGE - 1);
}

static wj_error *cannot_map(int number, uint32_t size) {
    return wj_error_new(wj_is_shortage(number) ? WJ_ERROR_RESOURCE : WJ_ERROR_UNSUPPORTED,
                        "executable memory cannot be mapped: %s",
                        number == ENOMEM ? wj_mapping_limit(2 * (size_t)size) : strerror(number));
}

static int map_views(wj_code_space *space, uint32_t size) {
    int number = wj_views_map(&space->views, size, space->onlooker);
    if (number) return number;
    space->counters = space->free_counter = (size - size / COUNTER_SHARE) & ~(uint32_t)(HOST_PAGE - 1);
    if (mmap((void *)(space->views.executable + space->counters), size - space->counters, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED)
        return 0;
    number = errno;
    wj_views_unmap(&space->views, size);
    return number;
}

static wj_error *map_space(wj_code_space *space) {
    if (!space->callees) space->callees = calloc(space->module->function_count, sizeof *space->callees);
    if (!space->links) space->links = calloc(space->module->table_count + 1, sizeof *space->links);
    if (!space->callees || !space->links) return wj_error_out_of_memory();
    uint32_t size = choose_size(space, space->small);
    int number = map_views(space, size);
    if (number && !space->small) {
        size = choose_size(space, true);
        number = map_views(space, size);
    }
    if (number) return cannot_map(number, size);
    memcpy(space->views.writable, &space->views.executable, sizeof space->views.executable);
    space->used = WJ_CODE_ALIGNMENT;
    wj_signals_catch_faults();
    space->size = size;
    return NULL;
}

void wj_code_space_free(wj_code_space *space) {
    if (!space) return;
    wj_code_map_remove(space->map, space->views.executable, space->used);
    wj_views_unmap(&space->views, space->size);
    for (uint32_t i = 0; space->routines && i < space->routines->count; i++) free((void *)space->routines->items[i]);
    for (routine_list *list = space->routines, *next = NULL; list; list = next) {
        next = list->smaller;
        free(list);
    }
    free(space->callees);
    free(space->callers);
    free(space->links);
    free(space);
}

/* The offset of fresh room, or 0. */
static uint32_t take_room(wj_code_space *space, uint32_t size, uint32_t alignment) {
    uint32_t offset = (space->used + alignment - 1) & ~(alignment - 1);
    if ((uint64_t)offset + size > space->counters) return 0;
    space->used = offset + size;
    return offset;
}

/* Where a direct call should go: the callee's machine code, or a stub that goes through its entry cell. 0 if there is
 * no room for that. */
static uint32_t call_target(wj_code_space *space, const wj_function *callee) {
    const uint8_t *entry = __atomic_load_n(&callee->entry, __ATOMIC_RELAXED);
    if (entry != (const void *)wj_native_adapter) return (uint32_t)(entry - space->views.executable);
    callee_record *calls = &space->callees[callee->index];
    if (calls->stub) return calls->stub;
    calls->stub = take_room(space, WJ_ENTRY_STUB_SIZE, WJ_ENTRY_STUB_SIZE);
    if (!calls->stub) return 0;
    wj_native_write_entry_stub(space->views.writable + calls->stub, callee);
    wj_views_refresh(&space->views, calls->stub, WJ_ENTRY_STUB_SIZE);
    return calls->stub;
}

static void point_at(wj_code_space *space, uint32_t field, uint32_t target) {
    if (field & IS_LINK)
        __atomic_store_n(&((wj_link *)(space->views.writable + (field & ~IS_LINK)))->offset, target, __ATOMIC_RELEASE);
    else
        wj_native_patch_call(space->views.writable, field, target);
    wj_views_refresh(&space->views, field & ~IS_LINK, sizeof field);
}

static bool link_call(wj_code_space *space, uint32_t field, const wj_function *callee) {
    if (space->caller_count == space->caller_capacity) {
        uint32_t capacity = space->caller_capacity ? 2 * space->caller_capacity : 16;
        caller *callers = reallocarray(space->callers, capacity, sizeof *callers);
        if (!callers) return false;
        space->callers = callers;
        space->caller_capacity = capacity;
    }
    uint32_t target = call_target(space, callee), *latest = &space->callees[callee->index].latest;
    if (!target) return false;
    space->callers[space->caller_count++] = (caller){field, *latest};
    *latest = space->caller_count;
    point_at(space, field, target);
    return true;
}

static wj_error *space_is_full(void) { return wj_error_new(WJ_ERROR_UNSUPPORTED, "the module's code space is full"); }

/* These two give an offset, or 0 if there is no room. */

static uint32_t find_counter(wj_code_space *space, wj_routine *routine) {
    if (!routine->counter) {
        if (space->free_counter == space->size) return 0;
        routine->counter = (int32_t *)(space->views.executable + space->free_counter);
        space->free_counter += sizeof *routine->counter;
    }
    return (uint32_t)((const uint8_t *)routine->counter - space->views.executable);
}

/* Links get pages of their own, since a processor takes a write near running code for a change of it. */
static uint32_t find_links(wj_code_space *space, uint32_t table) {
    uint32_t pages = (uint32_t)(space->module->tables[table].limits.min * sizeof(wj_link) + HOST_PAGE - 1) / HOST_PAGE;
    if (!space->links[table]) space->links[table] = take_room(space, pages * HOST_PAGE, HOST_PAGE);
    return space->links[table];
}

static wj_error *relocate(wj_code_space *space, wj_routine *routine, const wj_reloc *reloc) {
    const wj_module_info *module = space->module;
    uint32_t field = (uint32_t)(routine->start - (uintptr_t)space->views.executable) + reloc->code_offset;
    uint32_t end = field + sizeof field, bits = 0;
    switch ((wj_reloc_kind)reloc->kind) {
    case WJ_RELOC_CALL:
        if (link_call(space, field, module->functions[reloc->index])) return NULL;
        return space->counters - space->used < WJ_ENTRY_STUB_SIZE ? space_is_full() : wj_error_out_of_memory();
    case WJ_RELOC_TYPE_ID: bits = module->types[reloc->index]->id; break;
    case WJ_RELOC_LINK_KEY: bits = wj_link_key(module->types[reloc->index]); break;
    case WJ_RELOC_LINK_BASE: bits = -end; break;
    case WJ_RELOC_COUNTER:
        if (!find_counter(space, routine)) return space_is_full();
        bits = find_counter(space, routine) - end - reloc->index;
        break;
    case WJ_RELOC_LINKS:
        if (!find_links(space, reloc->index)) return space_is_full();
        bits = find_links(space, reloc->index) - end;
        break;
    }
    memcpy(space->views.writable + field, &bits, sizeof bits);
    return NULL;
}

static bool list_routine(wj_code_space *space, const wj_routine *routine) {
    routine_list *list = space->routines;
    uint32_t count = list ? list->count : 0;
    if (!list || count == list->capacity) {
        uint32_t capacity = count ? 2 * count : 16;
        routine_list *larger = malloc(sizeof *larger + capacity * sizeof(wj_routine *));
        if (!larger) return false;
        *larger = (routine_list){list, count, capacity};
        if (list) memcpy(larger->items, list->items, count * sizeof(wj_routine *));
        list = larger;
        __atomic_store_n(&space->routines, list, __ATOMIC_RELEASE);
    }
    list->items[count] = routine;
    __atomic_store_n(&list->count, count + 1, __ATOMIC_RELEASE);
    return true;
}

static wj_error *place(wj_code_space *space, wj_routine *routine, const wj_machine_code *code) {
    wj_error *error = space->size ? NULL : map_space(space);
    if (error) return error;
    uint32_t start = take_room(space, code->byte_count, code->alignment ? code->alignment : WJ_CODE_ALIGNMENT);
    if (!start) return space_is_full();
    memcpy(space->views.writable + start, code->bytes, code->byte_count);
    routine->start = (uintptr_t)space->views.executable + start;
    if (!wj_code_map_add(space->map, space->views.executable + start, code->byte_count, space))
        return wj_error_out_of_memory();
    for (uint32_t i = 0; !error && i < code->reloc_count; i++) error = relocate(space, routine, &code->relocs[i]);
    wj_views_refresh(&space->views, start, code->byte_count);
    return error || list_routine(space, routine) ? error : wj_error_out_of_memory();
}

wj_error *wj_code_space_publish(const wj_code *owner, const wj_machine_code *code, bool tables_last,
                                const wj_routine **published) {
    wj_code_space *space = wj_module_of(owner->function->module)->code_space;
    const char *problem = wj_routine_check(space->module, code);
    if (problem) return wj_error_new(WJ_ERROR_PLUGIN, "%s", problem);
    wj_routine *routine = wj_routine_new(owner, code, tables_last);
    if (!routine) return wj_error_out_of_memory();
    pthread_mutex_lock(&space->lock);
    wj_error *error = place(space, routine, code);
    pthread_mutex_unlock(&space->lock);
    if (error)
        free(routine);
    else
        *published = routine;
    return error;
}

const wj_function *wj_code_space_link(wj_code_space *space, const wj_link *link) {
    const wj_module_info *module = space->module;
    uint32_t offset = (uint32_t)((const uint8_t *)link - space->views.executable), table = 0;
    pthread_mutex_lock(&space->lock);
    while (!space->links[table] || offset - space->links[table] >= module->tables[table].limits.min * sizeof *link)
        table++;
    uint32_t index = module->tables[table].constant_elements[(offset - space->links[table]) / sizeof *link];
    const wj_function *callee = index == WJ_NONE ? NULL : module->functions[index];
    if (callee && link->key == 0 && link_call(space, offset | IS_LINK, callee))
        __atomic_store_n(&((wj_link *)(space->views.writable + offset))->key, wj_link_key(callee->type),
                         __ATOMIC_RELEASE);
    pthread_mutex_unlock(&space->lock);
    return callee;
}

void wj_code_space_set_entry(wj_function *function, const void *entry) {
    if (__atomic_load_n(&function->entry, __ATOMIC_RELAXED) == entry) return;
    wj_code_space *space = wj_module_of(function->module)->code_space;
    pthread_mutex_lock(&space->lock);
    __atomic_store_n(&function->entry, entry, __ATOMIC_RELEASE);
    uint32_t latest = space->callees[function->index].latest;
    /* Without room for a stub the calls keep their old code, which is still right. */
    uint32_t target = latest ? call_target(space, function) : 0;
    for (uint32_t at = latest; target && at; at = space->callers[at - 1].earlier)
        point_at(space, space->callers[at - 1].field, target);
    pthread_mutex_unlock(&space->lock);
}

const wj_routine *wj_code_space_find(const wj_code_space *space, uintptr_t address) {
    const routine_list *list = __atomic_load_n(&space->routines, __ATOMIC_ACQUIRE);
    if (!list) return NULL;
    uint32_t count = __atomic_load_n(&list->count, __ATOMIC_ACQUIRE);
    uint32_t found = WJ_FIRST_WHERE(i, count, list->items[i]->start > address);
    const wj_routine *routine = found ? list->items[found - 1] : NULL;
    return routine && address - routine->start < routine->size ? routine : NULL;
}
