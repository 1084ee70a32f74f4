/* Describes x86-64 to the register allocator. */
#include "x64/machine.h"

#define FEW_INTEGER_REGISTERS (BIT(RAX) | BIT(RCX) | BIT(RDX) | BIT(RSI) | BIT(RBX))
#define FEW_VECTOR_REGISTERS (BIT(XMM0) | BIT(XMM0 + 1) | BIT(XMM0 + 2))

static void note_swap(instr *in) {
    if (in->op == X_CMOV) in->condition = negated(in->condition);
}

const target_info *describe_target(bool few_registers, bool reserves_rbp) {
    static const target_info ALL = {INTEGER_REGISTERS, VECTOR_REGISTERS, CALLEE_SAVED, SCRATCH, note_swap};
    static const target_info FEW = {FEW_INTEGER_REGISTERS, FEW_VECTOR_REGISTERS, CALLEE_SAVED, SCRATCH, note_swap};
    static const target_info BUT_RBP = {INTEGER_REGISTERS & ~BIT(RBP), VECTOR_REGISTERS, CALLEE_SAVED, SCRATCH,
                                        note_swap};
    return few_registers ? &FEW : reserves_rbp ? &BUT_RBP : &ALL;
}

uint8_t traits_of(opcode op, cpu_features cpu) {
    const opcode_info *info = &OPCODES[op];
    bool has_avx_form = cpu.avx && (info->kind == KIND_SCALAR || info->kind == KIND_PACKED);
    uint8_t traits = 0;
    if (info->flags & CALLS) traits |= IS_CALL;
    if ((info->shape == SHAPE_TIED || info->shape == SHAPE_DIGIT_TIED) && !has_avx_form) traits |= IS_TIED;
    if (info->shape == SHAPE_ACCUMULATE) traits |= IS_TIED;
    if (op == X_SWITCH || op == X_ALLOCATE) traits |= WRITES_EARLY;
    if (info->flags & SWAPS || op == X_CMOV) traits |= MAY_SWAP;
    if (info->flags & NO_MEMORY) return traits;
    /* A packed instruction reads 16 bytes, and a scalar's spill slot has 8. */
    return traits | READS_SPILLED_VECTOR | (info->kind == KIND_PACKED ? 0 : READS_SPILLED_SCALAR);
}
