/* The atomics, for backends that leave them to the core. */
#ifndef WJIT_CORE_PERFORM_ATOMIC_H
#define WJIT_CORE_PERFORM_ATOMIC_H

#include <wjit/runtime.h>

/* As wj_host.perform, for an operation of WJ_FAMILY_ATOMIC. */
wj_status wj_perform_atomic(wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint64_t offset,
                            wj_slot *slots);

#endif
