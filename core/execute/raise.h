/* The two ways in which a call ends early: a trap, and an exception. */
#ifndef WJIT_CORE_RAISE_H
#define WJIT_CORE_RAISE_H

#include "core/execute/thread.h"

/* A backtrace costs as much as the stack is deep, so only the first few throws of a call from the host take one. */
enum { WJ_TRACED_THROWS = 64 };

/* Ends the guest's call with `error`, and gives a trap its backtrace if it has none. Returns WJ_TRAPPED. */
wj_status wj_raise(wj_thread *thread, wj_error *error);

/* This is wj_host.trap. */
wj_status wj_raise_trap(wj_thread *thread, wj_trap cause);

/* This is wj_host.trap_with_message. */
wj_status wj_raise_message(wj_thread *thread, const char *message);

/* This is wj_host.trap_outside. */
wj_status wj_raise_outside(wj_thread *thread, const wj_memory *memory, uint64_t address);

/* What an access that starts at `address`, and does not fit, is said to have reached. A fault tells no more. */
static inline uint64_t wj_first_outside(const wj_memory *memory, uint64_t address) {
    uint64_t size = wj_memory_size(memory);
    return address > size ? address : size;
}

/* Machine code was unwound with `status`. If the signal handler did that, this raises the trap that it noted. */
__attribute__((cold)) wj_status wj_raise_fault(wj_thread *thread, wj_status status);

/* Returns WJ_THREW, or traps if the exception is null. */
wj_status wj_throw(wj_thread *thread, wj_exception *exception);

/* The exception behind a WJ_THREW, which is then no longer in flight. */
wj_exception *wj_catch(wj_thread *thread);

/* The error behind a WJ_TRAPPED or a WJ_THREW that has reached the host. */
wj_error *wj_take_error(wj_core_thread *thread, wj_status status);

/* A counter that runs out can only be answered with code. This raises `error`, and gives an exit whose code takes no
 * arguments and fails at once, to stand in for `code`. */
const wj_loop_exit *wj_failing_exit(wj_thread *thread, const wj_code *code, wj_error *error);

#endif
