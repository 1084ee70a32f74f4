/* From an address in machine code to its routine, its place in the module, and its caller. */
#include "core/runtime/unwind.h"

#include "core/runtime/store.h"

/* A store may have thousands of instances, and a stack millions of frames; but a deep stack repeats a few modules. */
static const wj_code_space *find_space(wj_store *store, uintptr_t address) {
    const wj_code_space **recent = store->recent_spaces;
    for (int i = 0; i < WJ_RECENT_SPACES; i++)
        if (wj_code_space_holds(recent[i], address)) return recent[i];
    const wj_core_instance *instance = __atomic_load_n(&store->instances, __ATOMIC_ACQUIRE);
    for (; instance; instance = instance->next) {
        wj_module *module = wj_module_of(instance->shared.module);
        const wj_code_space *space = __atomic_load_n(&module->code_space, __ATOMIC_ACQUIRE);
        if (!wj_code_space_holds(space, address)) continue;
        for (int i = WJ_RECENT_SPACES - 1; i > 0; i--) recent[i] = recent[i - 1];
        recent[0] = space;
        return space;
    }
    return NULL;
}

const wj_routine *wj_find_routine(wj_store *store, uintptr_t address) {
    const wj_code_space *space = find_space(store, address);
    return space ? wj_code_space_find(space, address) : NULL;
}

/* The last record at or before `offset`, or NULL. Sites and steps both start with their code offset. */
static const void *find_record(const void *records, size_t record_size, uint32_t count, uintptr_t offset) {
    const char *first = records;
    uint32_t low = 0;
    uint32_t high = count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (*(const uint32_t *)(first + middle * record_size) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? first + (low - 1) * record_size : NULL;
}

const wj_site *wj_find_site(const wj_routine *routine, uintptr_t address) {
    return find_record(routine->sites, sizeof(wj_site), routine->site_count, address - routine->start);
}

static void visit_site(const wj_routine *routine, const wj_site *site, wj_frame_visitor visit, void *data) {
    const wj_function *function = routine->function;
    const wj_module *module = wj_module_of(function->module);
    uint32_t offset = site ? site->offset : module->definition->functions[function->index].body_offset;
    for (uint32_t i = site ? site->inlined : WJ_NONE; i != WJ_NONE; i = routine->inlined[i].parent) {
        visit(data, module->info.functions[routine->inlined[i].function], offset);
        offset = routine->inlined[i].offset;
    }
    visit(data, function, offset);
}

void wj_walk_machine_code(wj_store *store, uintptr_t address, const uintptr_t *stack, wj_frame_visitor visit,
                          void *data) {
    uintptr_t stack_end = (uintptr_t)store->stack.base + store->stack.size;
    for (const wj_routine *routine = NULL; (routine = wj_find_routine(store, address));) {
        visit_site(routine, wj_find_site(routine, address), visit, data);
        const wj_frame_step *step =
            find_record(routine->steps, sizeof *step, routine->step_count, address - routine->start);
        if (step) stack += step->size / sizeof *stack;
        /* Wrong steps in a backend should cost the rest of the trace, not the process. */
        if ((uintptr_t)stack < (uintptr_t)store->stack.base + WJ_STACK_GUARD || (uintptr_t)stack >= stack_end) return;
        /* The byte before a return address is in the call instruction. */
        address = *stack++ - 1;
    }
}
