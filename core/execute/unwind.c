/* From an address in machine code to its routine, its place in the module, and its caller. */
#include "core/execute/unwind.h"

#include "core/execute/x64/native.h"
#include "core/objects/store.h"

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

/* The last record at or before `offset`, or NULL. Sites, steps and landings all start with a code offset. */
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

static uint32_t frame_size(const wj_routine *routine, uintptr_t address) {
    const wj_frame_step *step =
        find_record(routine->steps, sizeof *step, routine->step_count, address - routine->start);
    return step ? step->size : 0;
}

bool wj_can_unwind(const wj_routine *routine, uintptr_t address) { return frame_size(routine, address) != WJ_NONE; }

/* Where the routine's return address is, when it is at `address` with `stack` in rsp. Wrong steps in a backend should
 * not cost the process, so this is NULL for a place outside the stack. */
static const uintptr_t *find_return_address(const wj_store *store, const wj_routine *routine, uintptr_t address,
                                            uintptr_t stack) {
    uint32_t size = frame_size(routine, address);
    uintptr_t position = stack + size - (uintptr_t)store->stack.base;
    if (size == WJ_NONE || position < WJ_STACK_GUARD || position >= store->stack.size) return NULL;
    return (const uintptr_t *)(stack + size);
}

/* After a tail call the arguments are not those that the caller passed, but they end in the same place. */
static uintptr_t stack_after_return(const uintptr_t *return_address, size_t argument_bytes) {
    return (uintptr_t)(return_address + 1) + argument_bytes;
}

void wj_walk_callers(wj_store *store, const uintptr_t *return_address, size_t argument_bytes, wj_frame_visitor visit,
                     void *data) {
    /* The byte before a return address is in the call instruction. */
    for (const wj_routine *routine = NULL; return_address && (routine = wj_find_routine(store, *return_address - 1));) {
        visit_site(routine, wj_find_site(routine, *return_address - 1), visit, data);
        uintptr_t stack = stack_after_return(return_address, argument_bytes);
        return_address = find_return_address(store, routine, *return_address, stack);
        argument_bytes = routine->argument_bytes;
    }
}

void wj_walk_machine_code(wj_store *store, uintptr_t address, const uintptr_t *stack, wj_frame_visitor visit,
                          void *data) {
    const wj_routine *routine = wj_find_routine(store, address);
    if (!routine) return;
    visit_site(routine, wj_find_site(routine, address), visit, data);
    const uintptr_t *return_address = find_return_address(store, routine, address, (uintptr_t)stack);
    wj_walk_callers(store, return_address, routine->argument_bytes, visit, data);
}

uintptr_t wj_unwind_to_landing(wj_store *store, uintptr_t return_address, uintptr_t *registers) {
    for (const wj_routine *routine = NULL; (routine = wj_find_routine(store, return_address - 1));) {
        uintptr_t offset = return_address - routine->start;
        const wj_landing *landing = find_record(routine->landings, sizeof *landing, routine->landing_count, offset);
        if (landing && landing->return_offset == offset) return routine->start + landing->pad_offset;
        const uintptr_t *top = find_return_address(store, routine, return_address, registers[WJ_RSP]);
        if (!top) break;
        const uintptr_t *saved = top;
        for (uint32_t left = routine->saved_registers; left; left &= left - 1)
            registers[__builtin_ctz(left)] = *--saved;
        registers[WJ_RSP] = stack_after_return(top, routine->argument_bytes);
        return_address = *top;
    }
    return 0;
}
