/* The part of wj_host.perform that is about structs, arrays and their references. */
#ifndef WJIT_CORE_PERFORM_OBJECTS_H
#define WJIT_CORE_PERFORM_OBJECTS_H

#include <wjit/backend.h>

static inline bool wj_performs_on_objects(uint32_t op) {
    return wj_op_builds_objects(op) || op == WJ_OP_ANY_CONVERT_EXTERN || op == WJ_OP_EXTERN_CONVERT_ANY;
}

/* The slots are on one of the guest's stacks, and so keep their objects through a collection. */
wj_trap wj_perform_on_objects(const wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint32_t imm,
                              wj_slot *slots);

#endif
