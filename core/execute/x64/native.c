/* Moves arguments and results between slots and the places that the native convention gives them. */
#include "core/execute/x64/native.h"

#include <alloca.h>

#include "core/base/error.h"
#include "core/execute/call.h"
#include "core/execute/raise.h"
#include "core/execute/signals.h"
#include "core/execute/x64/bridge.h"
#include "core/execute/x64/unwind.h"

typedef enum direction { TO_NATIVE, TO_SLOTS } direction;

/* Always inlined, so that each use is a loop for one direction and one kind of placer. */
__attribute__((always_inline)) static inline void move_values(direction way, wj_placer placer, const wj_type *types,
                                                              uint32_t count, wj_slot *slots, wj_registers *registers,
                                                              uint64_t stack_offset) {
    for (uint32_t i = 0; i < count; i++) {
        wj_type type = types[i];
        wj_place place = wj_place_next(&placer, type);
        uint64_t *native = place.on_stack    ? (uint64_t *)(registers->stack + stack_offset + place.position)
                           : place.is_vector ? registers->vectors[place.position].u64
                                             : &registers->integers[place.position];
        uint64_t *to = way == TO_NATIVE ? native : &slots->i64;
        const uint64_t *from = way == TO_NATIVE ? &slots->i64 : native;
        to[0] = type == WJ_I32 || type == WJ_F32 ? *(const uint32_t *)from : from[0];
        if (type == WJ_V128) to[1] = from[1];
        slots += wj_type_slots(type);
    }
}

/* At a loop entry, the slots are a frame's homes. */
static wj_status enter(wj_thread *thread, wj_instance *instance, const wj_code *code, const void *loop_entry,
                       wj_slot *slots) {
    wj_error *error = wj_signals_thread_is_ready ? NULL : wj_signals_prepare_thread();
    if (error) return wj_raise(thread, error);
    const wj_native_target *target = code->data;
    const wj_functype *type = code->type;
    wj_registers registers;
    registers.stack = NULL;
    registers.argument_bytes = target->argument_bytes;
    registers.result_bytes = target->result_bytes;
    size_t stack_bytes = registers.argument_bytes + registers.result_bytes;
    if (stack_bytes) {
        /* Once here, and once where wj_native_enter copies it to. */
        if (!wj_stack_has_room(&wj_core_thread_of(thread)->stack, 2 * stack_bytes))
            return wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
        registers.stack = alloca(stack_bytes);
    }
    if (loop_entry)
        registers.integers[0] = (uintptr_t)slots;
    else
        move_values(TO_NATIVE, wj_place_arguments(), type->params, type->param_count, slots, &registers, 0);
    wj_status status = wj_native_enter(thread, instance, loop_entry ? loop_entry : target->entry, &registers);
    if (status != WJ_RETURNED) return wj_raise_fault(thread, status);
    move_values(TO_SLOTS, wj_place_results(), type->results, type->result_count, slots, &registers,
                registers.argument_bytes);
    return WJ_RETURNED;
}

static wj_status enter_with_any_types(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    return enter(thread, instance, code, NULL, slots);
}

wj_status wj_native_resume(wj_thread *thread, wj_instance *instance, const wj_code *code, const void *entry,
                           wj_slot *homes) {
    return enter(thread, instance, code, entry, homes);
}

/* Most functions take and give only a few integers, and then slot number N is register number N. */
static wj_status enter_with_integers(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    if (!wj_signals_thread_is_ready) return enter_with_any_types(thread, instance, code, slots);
    const wj_native_target *target = code->data;
    const wj_functype *type = code->type;
    wj_registers registers;
    registers.argument_bytes = registers.result_bytes = 0;
    for (size_t i = 0; i < type->param_count; i++)
        registers.integers[i] = type->params[i] == WJ_I32 ? slots[i].i32 : slots[i].i64;
    wj_status status = wj_native_enter(thread, instance, target->entry, &registers);
    if (status != WJ_RETURNED) return wj_raise_fault(thread, status);
    if (type->result_count) slots[0].i64 = registers.integers[0];
    return WJ_RETURNED;
}

static bool fits_integer_registers(wj_placer placer, const wj_type *types, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) wj_place_next(&placer, types[i]);
    return placer.integers == count;
}

void wj_native_bind(wj_code *code, wj_native_target *target, const void *entry) {
    const wj_functype *type = code->type;
    *target = (wj_native_target){
        .entry = entry,
        .argument_bytes = wj_stack_area(wj_place_arguments(), type->params, type->param_count),
        .result_bytes = wj_stack_area(wj_place_results(), type->results, type->result_count),
    };
    bool is_plain = fits_integer_registers(wj_place_arguments(), type->params, type->param_count) &&
                    fits_integer_registers(wj_place_results(), type->results, type->result_count) &&
                    type->result_count <= 1;
    code->generic = is_plain ? enter_with_integers : enter_with_any_types;
    code->data = target;
}

/* Stands in the chain of frame records for a run of machine code that has called C. */
typedef struct exit_frame {
    wj_frame frame;
    wj_thread *thread;
    const uintptr_t *return_address;
    size_t argument_bytes; /* above the return address */
} exit_frame;

static void walk_exit(const wj_frame *frame, wj_frame_visitor visit, void *data) {
    const exit_frame *left = (const exit_frame *)frame;
    wj_walk_callers(wj_core_thread_of(left->thread), left->return_address, left->argument_bytes, visit, data);
}

static wj_thread *link_exit(exit_frame *left, const wj_instance *instance, const uintptr_t *return_address,
                            size_t argument_bytes) {
    wj_thread *thread = wj_core_instance_of(instance)->thread;
    *left = (exit_frame){{.caller = thread->frame, .walk = walk_exit}, thread, return_address, argument_bytes};
    __atomic_signal_fence(__ATOMIC_RELEASE); /* for a sampler */
    thread->frame = &left->frame;
    return thread;
}

__attribute__((always_inline)) static inline wj_status call_with_slots(wj_thread *thread, const wj_func *callee,
                                                                       wj_registers *registers) {
    const wj_functype *type = callee->function->type;
    wj_slot *slots = wj_push_slots(thread, wj_call_slots(type));
    if (!slots) return wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
    move_values(TO_SLOTS, wj_place_arguments(), type->params, type->param_count, slots, registers, 0);
    wj_status status = wj_call_func(thread, callee, slots);
    if (status == WJ_RETURNED)
        move_values(TO_NATIVE, wj_place_results(), type->results, type->result_count, slots, registers,
                    registers->argument_bytes);
    thread->slots_top = slots;
    return status;
}

/* Gives a tail call to the loop in the core that entered the machine code, so that the stack does not grow. */
__attribute__((noinline)) static wj_status hand_back(wj_thread *thread, const wj_func *callee,
                                                     wj_registers *registers) {
    const wj_functype *type = callee->function->type;
    wj_slot *room = wj_tail_call(thread, callee);
    if (!room) return WJ_TRAPPED;
    move_values(TO_SLOTS, wj_place_arguments(), type->params, type->param_count, room, registers, 0);
    return WJ_TAIL_CALLED;
}

static inline wj_status call_out(const wj_instance *instance, const wj_func *callee, wj_registers *registers) {
    const uintptr_t *return_address = (const uintptr_t *)registers->stack - 1;
    if (*return_address == (uintptr_t)wj_native_entered)
        return hand_back(wj_core_instance_of(instance)->thread, callee, registers);
    registers->argument_bytes = wj_argument_bytes(callee->function->type);
    exit_frame left;
    wj_thread *thread = link_exit(&left, instance, return_address, registers->argument_bytes);
    wj_status status = call_with_slots(thread, callee, registers);
    thread->frame = left.frame.caller;
    return status;
}

wj_status wj_native_call_out(wj_instance *instance, wj_function *function, wj_registers *registers) {
    return call_out(instance, &(wj_func){.function = function, .instance = instance}, registers);
}

wj_status wj_native_tail_out(const wj_instance *instance, const wj_func *callee, wj_registers *registers) {
    return call_out(instance, callee, registers);
}

wj_status wj_native_call_link(wj_instance *instance, const wj_link *link, wj_registers *registers, uint32_t key) {
    const wj_function *callee = wj_code_space_link(wj_module_of(instance->module)->code_space, link);
    if (callee && wj_link_key(callee->type) == key)
        return call_out(instance, &instance->funcs[callee->index], registers);
    registers->argument_bytes = 0;
    exit_frame left;
    wj_thread *thread = link_exit(&left, instance, (const uintptr_t *)registers->stack - 1, 0);
    wj_status status = wj_raise_trap(thread, callee ? WJ_TRAP_CALL_TYPE_MISMATCH : WJ_TRAP_UNINITIALIZED_ELEMENT);
    thread->frame = left.frame.caller;
    return status;
}

wj_status wj_native_finish(wj_instance *instance, const void *unused, wj_registers *registers) {
    (void)unused;
    const wj_transfer *transfer = &wj_thread_of_instance(instance)->transfer;
    const uintptr_t *return_address = (const uintptr_t *)registers->stack - 1;
    registers->argument_bytes = transfer->popped;
    if (!transfer->code) return WJ_TRAPPED;
    if (*return_address == (uintptr_t)wj_native_entered) return WJ_HANDED_OVER;
    const wj_functype *type = transfer->code->function->type;
    exit_frame left;
    wj_thread *thread = link_exit(&left, instance, return_address, registers->argument_bytes);
    wj_slot *results = wj_push_slots(thread, type->result_slots);
    wj_status status = results ? wj_follow_call(thread, instance, WJ_HANDED_OVER, results)
                               : wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
    if (results && status == WJ_RETURNED)
        move_values(TO_NATIVE, wj_place_results(), type->results, type->result_count, results, registers,
                    registers->argument_bytes);
    if (results) thread->slots_top = results;
    thread->frame = left.frame.caller;
    return status;
}

wj_status wj_native_perform(wj_instance *instance, uint32_t op, wj_slot *slots, uint32_t index, uint64_t imm,
                            const uintptr_t *return_address) {
    exit_frame left;
    wj_thread *thread = link_exit(&left, instance, return_address, 0);
    wj_slot *operands = wj_op_has_list(op) ? (wj_slot *)(return_address + 1) : slots;
    wj_status status = wj_perform(thread, instance, op, index, imm, operands);
    slots[0] = operands[0];
    thread->frame = left.frame.caller;
    return status;
}

wj_status wj_native_refill(wj_instance *instance, uint32_t size, const uintptr_t *return_address) {
    exit_frame left;
    wj_thread *thread = link_exit(&left, instance, return_address, 0);
    bool has_room = wj_refill_run(wj_collector_of(instance->space), size);
    wj_status status = has_room ? WJ_RETURNED : wj_raise_trap(thread, WJ_TRAP_HEAP_EXHAUSTED);
    thread->frame = left.frame.caller;
    return status;
}

wj_status wj_native_remember(wj_instance *instance, wj_object *object) {
    wj_remember(instance->space, object);
    return WJ_RETURNED;
}
