/* Reads the frames of machine code, by the steps and sites that its backend published. All of it is safe in a signal
 * handler on the store's own thread. */
#ifndef WJIT_CORE_UNWIND_H
#define WJIT_CORE_UNWIND_H

#include "core/execute/thread.h"

/* The routine of one of the store's modules that holds an address, or NULL. */
const wj_routine *wj_find_routine(wj_core_thread *thread, uintptr_t address);

/* Visits the calls from the instruction at `address`, which has yet to change the stack pointer, out to the nearest
 * entry from C. Inlined calls are among them. */
void wj_walk_machine_code(wj_core_thread *thread, uintptr_t address, const uintptr_t *stack, wj_frame_visitor visit,
                          void *data);

/* The same from a return address on the stack, under the arguments that the callee would pop. */
void wj_walk_callers(wj_core_thread *thread, const uintptr_t *return_address, size_t argument_bytes,
                     wj_frame_visitor visit, void *data);

/* Visits all the guest's calls, wherever a signal has stopped the thread. That must not be in a backend that lacks
 * WJ_CAN_BE_SAMPLED, and no thread may be freeing a module. */
void wj_walk_stopped(wj_core_thread *thread, const ucontext_t *context, wj_frame_visitor visit, void *data);

/* For a call that has thrown. `registers`, by the machine's numbering, has rsp and the preserved ones as its return
 * would leave them. Gives the nearest landing pad, with `registers` set for it; or 0 if an entry from C comes first. */
uintptr_t wj_unwind_to_landing(wj_core_thread *thread, uintptr_t return_address, uintptr_t *registers);

#endif
