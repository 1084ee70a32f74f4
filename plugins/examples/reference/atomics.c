/* An aligned access lies within one aligned word of 64 bits, so each is done as an update of that word. */
#include "atomics.h"

bool reference_is_atomic_access(uint32_t op) {
    return wj_op_family(op) == WJ_FAMILY_ATOMIC && wj_op_describe(op)->text[0] == 'i';
}

/* An operation is understood from its name, such as "i64.atomic.rmw8.add_u". */
static uint64_t updated(const char *name, uint64_t old, uint64_t first, uint64_t second) {
    if (strstr(name, ".load")) return old;
    if (strstr(name, ".add")) return old + first;
    if (strstr(name, ".sub")) return old - first;
    if (strstr(name, ".and")) return old & first;
    if (strstr(name, ".or")) return old | first;
    if (strstr(name, ".xor")) return old ^ first;
    if (strstr(name, ".cmpxchg")) return old == first ? second : old;
    return first;
}

wj_trap reference_access_atomically(const wj_memory *memory, const wj_inst *inst, const uint64_t operands[3],
                                    uint64_t *before) {
    const wj_op_info *info = wj_op_describe(inst->op);
    if ((operands[0] + inst->imm) % info->bytes != 0) return WJ_TRAP_UNALIGNED_ATOMIC;
    uint8_t *bytes = wj_locate_bytes(memory, operands[0], inst->imm, info->bytes);
    if (!bytes) return WJ_TRAP_MEMORY_BOUNDS;

    size_t position = (uintptr_t)bytes % sizeof(uint64_t), shift = 8 * position;
    uint64_t *word = (uint64_t *)(bytes - position), mask = UINT64_MAX >> (64 - 8 * info->bytes);
    uint64_t seen = __atomic_load_n(word, __ATOMIC_SEQ_CST), wanted = 0;
    do {
        *before = seen >> shift & mask;
        uint64_t after = updated(info->text, *before, operands[1] & mask, operands[2]) & mask;
        wanted = seen ^ (*before ^ after) << shift;
    } while (!__atomic_compare_exchange_n(word, &seen, wanted, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return WJ_TRAP_NONE;
}
