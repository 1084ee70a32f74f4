/* The atomic accesses, as a loop around one compare-and-swap. Like the arithmetic, they share nothing with wjit's own.
 */
#ifndef REFERENCE_ATOMICS_H
#define REFERENCE_ATOMICS_H

#include <wjit/helpers.h>

/* Whether it is an atomic load, store or update. Waiting, waking and fences are left to the core. */
bool reference_is_atomic_access(uint32_t op);

/* The operands are zero-extended, and the first is the address. `before` gets what the memory held. */
wj_trap reference_access_atomically(const wj_memory *memory, const wj_inst *inst, const uint64_t operands[3],
                                    uint64_t *before);

#endif
