/* x86-64 in the optimizer's terms: the roles of its registers, and the fields of an `instr` that are the backend's.
 *
 * `op` is an opcode of instructions.def, and `size`, `condition` and `immediate` are as in an encoding.
 *
 * An instruction with three vector operands has the third in the role of INDEX, and so no source in memory.
 *
 * Pseudo-instructions:
 *   COMPARE_EXCHANGE  at the address in rcx, puts rdx in the place of rax; rax = what was there
 *   FETCH_UPDATE      applies the opcode `immediate`, with rdx, at the address in rcx; rax = what was there
 *   ENTRY         defines the function's parameters
 *   CONSTANT      result = its constant source; may change the flags
 *   SET_BIT       result = 1 if the condition holds, else 0
 *   TRAP_IF, TRAP raise the wj_trap `immediate`. An access out of bounds starts `displacement` past what was compared
 *   CHECK_BOUNDS  traps unless `immediate` bytes at address `a` are in the memory whose inner size is its source
 *   ALLOCATE     result = the next cell of the wj_run that is its source, for `immediate` bytes; it does not take the
 * cell BARRIER      the write barrier, for the object whose header is its source HEADER       result = the header of
 * the anyref that is its source. For null that is the id of type `immediate`, unless that is WJ_NONE; and for all else
 * that is no object, 0 CALL          function `immediate` CALL_FUNC     the wj_func in rax, which is of this instance;
 * CALL_FOREIGN, of any instance CALL_LINK     the wj_link in rax, which must be of type `immediate` LEAVE, FINISH the
 * exit that is their origin CALL_TRAMPOLINE the core's trampoline at offset `immediate` in the instance FLOAT_CMOV like
 * CMOV SATURATESS/SD a saturating conversion to a signed integer BRANCH        takes edge 0 if the condition holds,
 * else edge 1 CATCH         takes edge 1 if the call before it threw TAIL_CALL...  like the first three calls; the
 * first `displacement` bytes of stack arguments wait in the outgoing area, and the rest are in place SWITCH         on
 * `a`, using its result as scratch; `immediate` is 0 if it cannot reach the default */
#ifndef X64_MACHINE_H
#define X64_MACHINE_H

#include "optimizer/machine/machine.h"
#include "x64/assembler/instructions.h"

/* These never hold a value. */
enum { INSTANCE = R14, MEMORY_BASE = R15, SCRATCH = XMM15 };

#define CALLEE_SAVED (BIT(RBX) | BIT(RBP) | BIT(R10) | BIT(R11) | BIT(R12) | BIT(R13))
#define INTEGER_REGISTERS (0xffffU & ~(BIT(RSP) | BIT(INSTANCE) | BIT(MEMORY_BASE)))
#define VECTOR_REGISTERS (0xffff0000U & ~BIT(SCRATCH))
#define CALLER_SAVED ((INTEGER_REGISTERS | VECTOR_REGISTERS) & ~CALLEE_SAVED)

/* Instruction set extensions beyond x86-64-v2. */
typedef struct cpu_features {
    bool avx;
    bool bmi; /* BMI1, BMI2 and LZCNT */
    bool fma; /* used only where the IR asks for it, since it changes results */
} cpu_features;

typedef enum source_kind {
    SOURCE_REGISTER, /* B, if there is one */
    SOURCE_MEMORY,   /* BASE + (INDEX << scale) + displacement */
    SOURCE_CONSTANT, /* the constant virtual register `displacement`, read from the pool */
    SOURCE_EXTERNAL, /* what the core places: `scale` is a wj_reloc_kind, and `displacement` its index */
} source_kind;

/* machine.c */

/* With `few_registers` nearly everything spills, which tests want. */
const target_info *describe_target(bool few_registers, bool reserves_rbp);
uint8_t traits_of(opcode op, cpu_features cpu);

/* lower/lower.c */
machine *lower(graph *g, const target_info *registers, cpu_features cpu);

/* emit/emit.c: returns false if the core did not take the code. */
bool emit(const machine *m, cpu_features cpu);

/* emit/disassemble.c: this is wj_backend.dump. */
void dump_machine_code(wj_request *request, const wj_machine_code *code);

#endif
