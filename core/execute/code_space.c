/* Two views of one anonymous file: code is written through one and run through the other, so that no page is ever both
 * writable and executable. Space is handed out in order and never reused. The module's code_lock guards all writes. */
#include "core/execute/code_space.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/engine/engine.h"
#include "core/execute/signals.h"
#include "core/execute/x64/native.h"

/* The size of a space: a base, and so much for each byte of Wasm. Pages that are never written cost nothing. */
enum { AMPLE_BASE = 64 << 20, AMPLE_FACTOR = 32, SMALL_BASE = 256 << 10, SMALL_FACTOR = 6 };
enum { AMPLE_LIMIT = 1 << 30, SMALL_LIMIT = 64 << 20, HOST_PAGE = 4096, STUB_SIZE = 16 };

/* The direct calls to one function. */
typedef struct callers {
    uint32_t *fields; /* the offset of each rel32 */
    uint32_t count, capacity;
    uint32_t stub; /* its offset, or 0 while there is none */
} callers;

/* Routines by address. A full list is copied to a larger one, and stays for any handler that is still reading it. */
typedef struct routine_list {
    struct routine_list *smaller;
    uint32_t count; /* atomic */
    uint32_t capacity;
    const wj_routine *items[];
} routine_list;

struct wj_code_space {
    const uint8_t *executable;
    uint8_t *writable;
    uint32_t size, used;
    routine_list *routines; /* atomic */
    uint32_t function_count;
    callers callers[];
};

static uint32_t choose_size(const wj_module *module) {
    const wj_definition *definition = module->definition;
    uint64_t wasm_bytes = 0;
    for (uint32_t i = 0; i < definition->function_count; i++)
        wasm_bytes += definition->functions[i].body_size + WJ_CODE_ALIGNMENT;
    bool small = module->engine->small_address_space;
    uint64_t size = small ? SMALL_BASE + SMALL_FACTOR * wasm_bytes : AMPLE_BASE + AMPLE_FACTOR * wasm_bytes;
    uint64_t limit = small ? SMALL_LIMIT : AMPLE_LIMIT;
    /* The limit on files holds for this one too, and passing it raises SIGXFSZ. */
    struct rlimit files;
    if (getrlimit(RLIMIT_FSIZE, &files) == 0 && files.rlim_cur < limit) limit = files.rlim_cur;
    return (uint32_t)(size < limit ? size : limit) & ~(uint32_t)(HOST_PAGE - 1);
}

static void *map_view(int file, size_t size, int protection) {
    void *view = mmap(NULL, size, protection, MAP_SHARED | MAP_NORESERVE, file, 0);
    return view == MAP_FAILED ? NULL : view;
}

static void map_file(wj_code_space *space) {
    int file = memfd_create("wjit-code", MFD_CLOEXEC);
    if (file < 0) return;
    if (ftruncate(file, space->size) == 0) {
        space->executable = map_view(file, space->size, PROT_READ | PROT_EXEC);
        space->writable = map_view(file, space->size, PROT_READ | PROT_WRITE);
    }
    close(file);
}

/* perf reads its map of names only for memory that has no file. Valgrind refuses this way of getting a second view. */
static void map_without_file(wj_code_space *space) {
    void *first = mmap(NULL, space->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (first == MAP_FAILED) return;
    space->writable = first;
    void *second = mremap(first, 0, space->size, MREMAP_MAYMOVE);
    if (second == MAP_FAILED) return;
    if (mprotect(second, space->size, PROT_READ | PROT_EXEC) == 0)
        space->executable = second;
    else
        munmap(second, space->size);
}

static wj_code_space *new_space(const wj_module *module) {
    uint32_t function_count = module->info.function_count;
    wj_code_space *space = calloc(1, sizeof *space + function_count * sizeof(callers));
    if (!space) return NULL;
    space->function_count = function_count;
    space->size = choose_size(module);
    space->used = STUB_SIZE; /* so that no stub is at offset 0 */
    if (module->engine->config.perf_map)
        map_without_file(space);
    else
        map_file(space);
    if (!space->executable || !space->writable) {
        wj_code_space_free(space);
        return NULL;
    }
    wj_signals_catch_faults();
    return space;
}

void wj_code_space_free(wj_code_space *space) {
    if (!space) return;
    if (space->executable) munmap((void *)space->executable, space->size);
    if (space->writable) munmap(space->writable, space->size);
    for (uint32_t i = 0; space->routines && i < space->routines->count; i++) free((void *)space->routines->items[i]);
    for (routine_list *list = space->routines, *next = NULL; list; list = next) {
        next = list->smaller;
        free(list);
    }
    for (uint32_t i = 0; i < space->function_count; i++) free(space->callers[i].fields);
    free(space);
}

/* The offset of fresh room, or 0. */
static uint32_t take_room(wj_code_space *space, uint32_t size, uint32_t alignment) {
    uint32_t offset = (space->used + alignment - 1) & ~(alignment - 1);
    if ((uint64_t)offset + size > space->size) return 0;
    space->used = offset + size;
    return offset;
}

/* Where a direct call should go: the callee's machine code, or a stub that goes through its entry cell. 0 if there is
 * no room for that. */
static uint32_t call_target(wj_code_space *space, const wj_function *callee) {
    const uint8_t *entry = __atomic_load_n(&callee->entry, __ATOMIC_RELAXED);
    if (entry != (const void *)wj_native_adapter) return (uint32_t)(entry - space->executable);
    callers *calls = &space->callers[callee->index];
    if (calls->stub) return calls->stub;
    calls->stub = take_room(space, STUB_SIZE, STUB_SIZE);
    if (calls->stub) wj_native_write_entry_stub(space->writable + calls->stub, callee);
    return calls->stub;
}

/* A thread that is running this call sees the old target or the new, since the rel32 lies within one aligned word. */
static void patch_call(wj_code_space *space, uint32_t field, uint32_t target) {
    uint64_t *word = (uint64_t *)(space->writable + (field & ~7U));
    uint64_t bits = *word;
    uint32_t distance = target - (field + 4);
    memcpy((uint8_t *)&bits + field % 8, &distance, sizeof distance);
    __atomic_store_n(word, bits, __ATOMIC_RELEASE);
}

static bool link_call(wj_code_space *space, uint32_t field, const wj_function *callee) {
    callers *calls = &space->callers[callee->index];
    if (calls->count == calls->capacity) {
        uint32_t capacity = calls->capacity ? 2 * calls->capacity : 4;
        uint32_t *fields = reallocarray(calls->fields, capacity, sizeof *fields);
        if (!fields) return false;
        calls->fields = fields;
        calls->capacity = capacity;
    }
    uint32_t target = call_target(space, callee);
    if (!target) return false;
    calls->fields[calls->count++] = field;
    patch_call(space, field, target);
    return true;
}

static bool relocate(wj_code_space *space, const wj_module_info *module, const wj_machine_code *code, uint32_t start) {
    for (uint32_t i = 0; i < code->reloc_count; i++) {
        const wj_reloc *reloc = &code->relocs[i];
        uint32_t field = start + reloc->code_offset;
        if (reloc->kind == WJ_RELOC_TYPE_ID)
            memcpy(space->writable + field, &module->types[reloc->index]->id, sizeof(uint32_t));
        else if (!link_call(space, field, module->functions[reloc->index]))
            return false;
    }
    return true;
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

static const void *append(char **next, const void *records, size_t size) {
    void *copy = *next;
    if (size) memcpy(copy, records, size);
    *next += size;
    return copy;
}

static wj_routine *new_routine(const wj_code *owner, const wj_machine_code *code) {
    size_t sites = code->site_count * sizeof(wj_site);
    size_t steps = code->step_count * sizeof(wj_frame_step);
    size_t inlined = code->inlined_count * sizeof(wj_inlined);
    size_t landings = code->landing_count * sizeof(wj_landing);
    wj_routine *routine = malloc(sizeof *routine + sites + steps + inlined + landings);
    if (!routine) return NULL;
    *routine = (wj_routine){.size = code->byte_count,
                            .site_count = code->site_count,
                            .step_count = code->step_count,
                            .landing_count = code->landing_count,
                            .argument_bytes = wj_argument_bytes(owner->type),
                            .saved_registers = code->saved_registers,
                            .function = owner->function};
    char *next = (char *)(routine + 1);
    routine->sites = append(&next, code->sites, sites);
    routine->steps = append(&next, code->steps, steps);
    routine->inlined = append(&next, code->inlined, inlined);
    routine->landings = append(&next, code->landings, landings);
    return routine;
}

static bool is_defined(const wj_module_info *module, uint32_t function) {
    return function >= module->imported_function_count && function < module->function_count;
}

static const char *check_reloc(const wj_module_info *module, const wj_reloc *reloc, uint32_t byte_count) {
    if ((uint64_t)reloc->code_offset + 4 > byte_count) return "a relocation lies outside the code";
    if (reloc->kind == WJ_RELOC_TYPE_ID) return reloc->index < module->type_count ? NULL : "a relocation names no type";
    if (reloc->kind != WJ_RELOC_CALL) return "a relocation has an unknown kind";
    if (!is_defined(module, reloc->index)) return "a direct call names no function that the module defines";
    return reloc->code_offset % 8 <= 4 ? NULL : "the rel32 of a direct call crosses a multiple of 8";
}

static const char *check_frames(const wj_machine_code *code) {
    for (uint32_t i = 0; i < code->step_count; i++) {
        const wj_frame_step *step = &code->steps[i];
        if (i && step->code_offset < step[-1].code_offset) return "the frame steps are not sorted";
        if (step->size % 8 != 0 && step->size != WJ_NONE) return "a frame's size is no multiple of 8";
    }
    for (uint32_t i = 0; i < code->landing_count; i++) {
        const wj_landing *landing = &code->landings[i];
        if (i && landing->return_offset <= landing[-1].return_offset) return "the landings are not sorted";
        if (landing->pad_offset >= code->byte_count) return "a landing pad lies outside the code";
    }
    return code->saved_registers & ~WJ_PRESERVED_REGISTERS ? "a saved register is not one that calls preserve" : NULL;
}

static const char *check_description(const wj_module_info *module, const wj_machine_code *code) {
    if (code->size < offsetof(wj_machine_code, saved_registers) + sizeof code->saved_registers)
        return "wj_machine_code.size is not set";
    if (code->byte_count == 0) return "the machine code is empty";
    for (uint32_t i = 0; i < code->reloc_count; i++) {
        const char *problem = check_reloc(module, &code->relocs[i], code->byte_count);
        if (problem) return problem;
    }
    for (uint32_t i = 0; i < code->site_count; i++) {
        const wj_site *site = &code->sites[i];
        if (i && site->code_offset < site[-1].code_offset) return "the sites are not sorted";
        if (site->code_offset > code->byte_count) return "a site lies outside the code";
        if (site->inlined != WJ_NONE && site->inlined >= code->inlined_count) return "a site names no inlined call";
    }
    for (uint32_t i = 0; i < code->inlined_count; i++) {
        const wj_inlined *call = &code->inlined[i];
        if (!is_defined(module, call->function)) return "an inlined call names no function that the module defines";
        if (call->parent != WJ_NONE && call->parent >= i) return "an inlined call comes before its parent";
    }
    return check_frames(code);
}

static const char *place(wj_module *module, wj_routine *routine, const wj_machine_code *code) {
    if (!module->code_space) __atomic_store_n(&module->code_space, new_space(module), __ATOMIC_RELEASE);
    wj_code_space *space = module->code_space;
    if (!space) return "executable memory cannot be mapped";
    uint32_t start = take_room(space, code->byte_count, WJ_CODE_ALIGNMENT);
    if (!start) return "the module's code space is full";
    memcpy(space->writable + start, code->bytes, code->byte_count);
    routine->start = (uintptr_t)space->executable + start;
    return relocate(space, &module->info, code, start) && list_routine(space, routine) ? NULL : "no room for the code";
}

const wj_routine *wj_code_space_publish(const wj_code *owner, const wj_machine_code *code, const char **problem) {
    wj_module *module = wj_module_of(owner->function->module);
    *problem = check_description(&module->info, code);
    if (*problem) return NULL;
    wj_routine *routine = new_routine(owner, code);
    pthread_mutex_lock(&module->code_lock);
    *problem = routine ? place(module, routine, code) : "out of memory";
    pthread_mutex_unlock(&module->code_lock);
    if (!*problem) return routine;
    free(routine);
    return NULL;
}

void wj_code_space_set_entry(wj_function *function, const void *entry) {
    if (__atomic_load_n(&function->entry, __ATOMIC_RELAXED) == entry) return;
    wj_module *module = wj_module_of(function->module);
    pthread_mutex_lock(&module->code_lock);
    __atomic_store_n(&function->entry, entry, __ATOMIC_RELEASE);
    wj_code_space *space = module->code_space;
    const callers *calls = &space->callers[function->index];
    /* Without room for a stub the calls keep their old code, which is still right. */
    uint32_t target = calls->count ? call_target(space, function) : 0;
    for (uint32_t i = 0; target && i < calls->count; i++) patch_call(space, calls->fields[i], target);
    pthread_mutex_unlock(&module->code_lock);
}

bool wj_code_space_holds(const wj_code_space *space, uintptr_t address) {
    return space && address - (uintptr_t)space->executable < space->size;
}

const wj_routine *wj_code_space_find(const wj_code_space *space, uintptr_t address) {
    const routine_list *list = __atomic_load_n(&space->routines, __ATOMIC_ACQUIRE);
    uint32_t low = 0;
    uint32_t high = list ? __atomic_load_n(&list->count, __ATOMIC_ACQUIRE) : 0;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        const wj_routine *routine = list->items[middle];
        if (address - routine->start < routine->size) return routine;
        if (routine->start < address)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
