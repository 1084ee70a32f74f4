/* Turns a frame of machine code that has come to an exit into the homes of a lower tier's frame. */
#include "core/base/error.h"
#include "core/execute/call.h"
#include "core/execute/raise.h"
#include "core/execute/x64/native.h"

static uint64_t read_value(const wj_all_registers *registers, wj_exit_value value, uint64_t so_far) {
    const uint8_t *stack = (const uint8_t *)(registers->integers[WJ_RSP] + sizeof(uintptr_t));
    const wj_v128 *vector = &registers->vectors[value.where % WJ_REGISTER_COUNT];
    switch ((wj_exit_source)value.source) {
    case WJ_FROM_REGISTER: return value.where < WJ_REGISTER_COUNT ? registers->integers[value.where] : vector->u64[0];
    case WJ_FROM_UPPER_HALF: return vector->u64[1];
    case WJ_FROM_STACK: return *(const uint64_t *)(stack + value.where);
    case WJ_FROM_CONSTANT: break;
    case WJ_FROM_HIGH_CONSTANT: return so_far | (uint64_t)value.where << 32;
    }
    return value.where;
}

/* Leaves the registers as they were when the routine was called. */
static void drop_frame(const wj_routine *routine, uintptr_t address, wj_all_registers *registers) {
    uint32_t size = wj_routine_frame_size(routine, address);
    const uintptr_t *saved = (const uintptr_t *)(registers->integers[WJ_RSP] += sizeof(uintptr_t) + size);
    for (uint32_t left = size ? routine->saved_registers : 0; left; left &= left - 1)
        registers->integers[__builtin_ctz(left)] = *--saved;
}

const wj_function *wj_native_leave(wj_instance *instance, wj_all_registers *registers) {
    wj_core_thread *thread = wj_thread_of_instance(instance);
    uintptr_t address = *(const uintptr_t *)registers->integers[WJ_RSP];
    const wj_routine *routine = wj_code_space_find(wj_module_of(instance->module)->code_space, address - 1);
    const wj_exit *exit = wj_routine_exit(routine, address);
    const wj_code *onward = exit ? thread->tiering->take_exit(&thread->abi, routine, exit) : NULL;
    if (!onward) wj_raise(&thread->abi, wj_error_new(WJ_ERROR_PLUGIN, "machine code left where it may not"));
    wj_slot *homes = onward ? wj_hand_over(&thread->abi, onward) : NULL;
    if (!homes) thread->transfer.code = NULL;
    thread->transfer.instance = instance;
    for (uint32_t i = 0; homes && i < exit->value_count; i++) {
        wj_exit_value value = routine->exit_values[exit->first_value + i];
        if (value.home < onward->type->param_slots)
            homes[value.home].i64 = read_value(registers, value, homes[value.home].i64);
    }
    bool returns = exit && exit->flags & WJ_EXIT_RETURNS;
    thread->transfer.popped = returns ? 0 : routine->argument_bytes;
    if (returns) return NULL;
    drop_frame(routine, address - 1, registers);
    return routine->function;
}
