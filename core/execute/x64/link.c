/* The only machine code that the core writes at run time: direct calls, and the trampolines that they may go through.
 */
#include <string.h>

#include "core/execute/x64/native.h"

void wj_native_write_entry_stub(uint8_t *bytes, const wj_function *function) {
    static const uint8_t move_to_rax[] = {0x48, 0xb8};
    static const uint8_t jump_through_rax[] = {0xff, 0x20};
    _Static_assert(offsetof(wj_function, entry) == 0, "the jump has no displacement");
    uintptr_t address = (uintptr_t)function;
    bytes = mempcpy(bytes, move_to_rax, sizeof move_to_rax);
    bytes = mempcpy(bytes, &address, sizeof address);
    memcpy(bytes, jump_through_rax, sizeof jump_through_rax);
}

/* A thread that is running this call sees the old target or the new, since the rel32 lies within one aligned word. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the linter does not see the builtin's store. */
void wj_native_patch_call(uint8_t *code, uint32_t field, uint32_t target) {
    uint64_t *word = (uint64_t *)(code + (field & ~7U));
    uint64_t bits = *word;
    uint32_t distance = target - (field + 4);
    memcpy((uint8_t *)&bits + field % 8, &distance, sizeof distance);
    __atomic_store_n(word, bits, __ATOMIC_RELEASE);
}

void wj_native_give_stubs(wj_instance *instance) {
    instance->perform_stub = wj_native_perform_stub;
    instance->copy_stub = wj_native_copy_stub;
    instance->fill_stub = wj_native_fill_stub;
    instance->tail_stub = wj_native_tail_stub;
    instance->leave_stub = wj_native_leave_stub;
    instance->link_stub = wj_native_link_stub;
    instance->refill_stub = wj_native_refill_stub;
    instance->barrier_stub = wj_native_barrier_stub;
}
