/* From a frame of machine code to its caller's. wjit/native.h gives the layout. */
#include "core/execute/x64/unwind.h"

#include "core/execute/x64/native.h"

/* For finding machine code on the stack. */
enum { MOST_SEARCHED_WORDS = 2048, MOST_GUESSED_ARGUMENT_BYTES = 128, CONVINCING_FRAMES = 8 };

const wj_routine *wj_find_routine(wj_core_thread *thread, uintptr_t address) {
    const wj_code_space *space = wj_code_map_find(thread->code_map, address);
    return space ? wj_code_space_find(space, address) : NULL;
}

/* Where the routine's return address is, when it is at `address` with `stack` in rsp. Wrong steps in a backend should
 * not cost the process, so this is NULL for a place outside the stack. */
static const uintptr_t *find_return_address(const wj_core_thread *thread, const wj_routine *routine, uintptr_t address,
                                            uintptr_t stack) {
    uint32_t size = wj_routine_frame_size(routine, address);
    uintptr_t position = stack + size - (uintptr_t)thread->stack.base;
    if (size == WJ_NONE || position < WJ_WHOLE_GUARD || position >= thread->stack.size) return NULL;
    return (const uintptr_t *)(stack + size);
}

/* After a tail call the arguments are not those that the caller passed, but they end in the same place. */
static uintptr_t stack_after_return(const uintptr_t *return_address, size_t argument_bytes) {
    return (uintptr_t)(return_address + 1) + argument_bytes;
}

void wj_walk_callers(wj_core_thread *thread, const uintptr_t *return_address, size_t argument_bytes,
                     wj_frame_visitor visit, void *data) {
    /* The byte before a return address is in the call instruction. */
    for (const wj_routine *routine = NULL;
         return_address && (routine = wj_find_routine(thread, *return_address - 1));) {
        wj_routine_visit(routine, *return_address - 1, visit, data);
        uintptr_t stack = stack_after_return(return_address, argument_bytes);
        return_address = find_return_address(thread, routine, *return_address, stack);
        argument_bytes = routine->argument_bytes;
    }
}

void wj_walk_machine_code(wj_core_thread *thread, uintptr_t address, const uintptr_t *stack, wj_frame_visitor visit,
                          void *data) {
    const wj_routine *routine = wj_find_routine(thread, address);
    if (!routine) return;
    wj_routine_visit(routine, address, visit, data);
    const uintptr_t *return_address = find_return_address(thread, routine, address, (uintptr_t)stack);
    wj_walk_callers(thread, return_address, routine->argument_bytes, visit, data);
}

/* Whether this word leads from frame to frame as a return address would, to the entry from C or at least for a while.
 */
__attribute__((no_sanitize_address)) static bool is_return_address(wj_core_thread *thread, const uintptr_t *word,
                                                                   size_t argument_bytes) {
    for (int frames = 0; word && frames < CONVINCING_FRAMES; frames++) {
        const wj_routine *routine = wj_find_routine(thread, *word - 1);
        if (!routine) return frames > 0 && *word == (uintptr_t)wj_native_entered;
        word = find_return_address(thread, routine, *word, stack_after_return(word, argument_bytes));
        argument_bytes = routine->argument_bytes;
    }
    return word != NULL;
}

/* A stub that machine code calls, and any C beneath it, leaves no record until it has to. Then only the stack tells. */
__attribute__((no_sanitize_address)) static void walk_from_stub(wj_core_thread *thread, const uintptr_t *stack,
                                                                wj_frame_visitor visit, void *data) {
    const uintptr_t *end = thread->entry_frame;
    bool has_record = thread->abi.frame && (uintptr_t)thread->abi.frame < (uintptr_t)end;
    if (has_record || (uintptr_t)stack < (uintptr_t)thread->stack.base + WJ_WHOLE_GUARD) return;
    for (const uintptr_t *word = stack; word < end && word < stack + MOST_SEARCHED_WORDS; word++) {
        if (!wj_find_routine(thread, *word - 1)) continue;
        for (size_t bytes = 0; bytes <= MOST_GUESSED_ARGUMENT_BYTES; bytes += 16) {
            if (!is_return_address(thread, word, bytes)) continue;
            wj_walk_callers(thread, word, bytes, visit, data);
            return;
        }
    }
}

void wj_walk_stopped(wj_core_thread *thread, const ucontext_t *context, wj_frame_visitor visit, void *data) {
    if (wj_find_routine(thread, wj_context_address(context)))
        wj_walk_machine_code(thread, wj_context_address(context), wj_context_stack(context), visit, data);
    else
        walk_from_stub(thread, wj_context_stack(context), visit, data);
    wj_walk_records(thread->abi.frame, visit, data);
}

uintptr_t wj_unwind_to_landing(wj_core_thread *thread, uintptr_t return_address, uintptr_t *registers) {
    for (const wj_routine *routine = NULL; (routine = wj_find_routine(thread, return_address - 1));) {
        uintptr_t pad = wj_routine_landing_pad(routine, return_address);
        if (pad) return pad;
        const uintptr_t *top = find_return_address(thread, routine, return_address, registers[WJ_RSP]);
        if (!top) break;
        const uintptr_t *saved = top;
        for (uint32_t left = routine->saved_registers; left; left &= left - 1)
            registers[__builtin_ctz(left)] = *--saved;
        registers[WJ_RSP] = stack_after_return(top, routine->argument_bytes);
        return_address = *top;
    }
    return 0;
}
