/* The atomics. The interpreters leave all of them to the core, and Tier1 only wait and notify. */
#include "core/execute/perform_atomic.h"

#include <wjit/atomics.h>

#include "core/execute/raise.h"

#define DEFINE_ACCESS(name, cell)                                                                                      \
    static uint64_t name(wj_atomic_action action, void *place, const wj_slot *operands) {                              \
        __typeof__(cell) *at = place, value = action == WJ_ATOMIC_LOAD ? 0 : (cell)operands[0].i64;                    \
        switch (action) {                                                                                              \
        case WJ_ATOMIC_ADD: return __atomic_fetch_add(at, value, __ATOMIC_SEQ_CST);                                    \
        case WJ_ATOMIC_SUB: return __atomic_fetch_sub(at, value, __ATOMIC_SEQ_CST);                                    \
        case WJ_ATOMIC_AND: return __atomic_fetch_and(at, value, __ATOMIC_SEQ_CST);                                    \
        case WJ_ATOMIC_OR: return __atomic_fetch_or(at, value, __ATOMIC_SEQ_CST);                                      \
        case WJ_ATOMIC_XOR: return __atomic_fetch_xor(at, value, __ATOMIC_SEQ_CST);                                    \
        case WJ_ATOMIC_STORE:                                                                                          \
        case WJ_ATOMIC_EXCHANGE: return __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST);                              \
        case WJ_ATOMIC_COMPARE_EXCHANGE:                                                                               \
            __atomic_compare_exchange_n(at, &value, (cell)operands[1].i64, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
            return value;                                                                                              \
        default: return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                                         \
        }                                                                                                              \
    }

DEFINE_ACCESS(access_8, uint8_t)
DEFINE_ACCESS(access_16, uint16_t)
DEFINE_ACCESS(access_32, uint32_t)
DEFINE_ACCESS(access_64, uint64_t)

/* On x86-64 any locked instruction is a whole fence. The thread sanitizer understands this one, and not C's. */
static wj_status fence(void) {
    static uint32_t word;
    __atomic_fetch_add(&word, 1, __ATOMIC_SEQ_CST);
    return WJ_RETURNED;
}

static wj_status wait_at(wj_thread *thread, wj_sharing *sharing, const void *place, uint32_t bytes, wj_slot *slots) {
    if (!sharing) return wj_raise_trap(thread, WJ_TRAP_UNSHARED_WAIT);
    uint64_t expected = bytes == sizeof(uint32_t) ? slots[1].i32 : slots[1].i64;
    wj_wait_end end = wj_wait(sharing, thread, place, bytes, expected, (int64_t)slots[2].i64);
    slots[0].i64 = end;
    return end == WJ_WAIT_INTERRUPTED ? wj_raise_trap(thread, WJ_TRAP_INTERRUPTED) : WJ_RETURNED;
}

wj_status wj_perform_atomic(wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint64_t offset,
                            wj_slot *slots) {
    wj_atomic_action action = wj_atomic_action_of(op);
    if (action == WJ_ATOMIC_FENCE) return fence();
    const wj_core_memory *memory = wj_core_memory_of(instance->memories[index]);
    uint64_t address = memory->limits.is_64 ? slots[0].i64 : slots[0].i32;
    uint32_t bytes = wj_op_describe(op)->bytes;
    if ((address + offset) & (bytes - 1)) return wj_raise_trap(thread, WJ_TRAP_UNALIGNED_ATOMIC);
    void *place = wj_locate_bytes(&memory->abi, address, offset, bytes);
    if (!place) return wj_raise_outside(thread, &memory->abi, address + offset);

    if (action == WJ_ATOMIC_WAIT) return wait_at(thread, memory->sharing, place, bytes, slots);
    if (action == WJ_ATOMIC_NOTIFY)
        slots[0].i64 = memory->sharing ? wj_notify(memory->sharing, place, slots[1].i32) : 0;
    else
        slots[0].i64 = (bytes == 1   ? access_8
                        : bytes == 2 ? access_16
                        : bytes == 4 ? access_32
                                     : access_64)(action, place, slots + 1);
    return WJ_RETURNED;
}
