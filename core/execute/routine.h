/* The tables that a backend publishes with its machine code. */
#ifndef WJIT_CORE_ROUTINE_H
#define WJIT_CORE_ROUTINE_H

#include <wjit/backend.h>

/* One published piece of machine code, and what is needed to unwind it. It never changes. */
typedef struct wj_routine {
    uintptr_t start;
    uint32_t size, site_count, step_count, landing_count, exit_count;
    uint32_t argument_bytes; /* that it pops */
    uint32_t saved_registers;
    const wj_function *function;
    const wj_code *owner;
    int32_t *counter; /* or NULL */
    const wj_site *sites;
    const wj_frame_step *steps;
    const wj_inlined *inlined;
    const wj_landing *landings;
    const wj_exit *exits;
    const wj_exit_value *exit_values;
} wj_routine;

/* A backend's description with every field that this version knows. Its `size` is 0 if it lacks even the first ones. */
wj_machine_code wj_routine_complete(const wj_machine_code *code);

/* What is inconsistent in a description, or NULL. */
const char *wj_routine_check(const wj_module_info *module, const wj_machine_code *code);

/* It has no `start` yet, and a copy of the tables, unless they outlast it. One allocation; NULL without memory. */
wj_routine *wj_routine_new(const wj_code *owner, const wj_machine_code *code, bool tables_last);

/* These look up an address in the routine. They are safe in a signal handler. */

/* NULL before the first site. */
const wj_site *wj_routine_site(const wj_routine *routine, uintptr_t address);

/* The distance from the stack pointer to the return address, or WJ_NONE while that is on the move. */
uint32_t wj_routine_frame_size(const wj_routine *routine, uintptr_t address);

/* The landing pad of the call that returns to `address`, or 0. */
uintptr_t wj_routine_landing_pad(const wj_routine *routine, uintptr_t address);

/* The exit whose call returns to `address`, or NULL. */
const wj_exit *wj_routine_exit(const wj_routine *routine, uintptr_t address);

/* Visits the calls that were inlined there, innermost first, and then the routine's own function. */
void wj_routine_visit(const wj_routine *routine, uintptr_t address, wj_frame_visitor visit, void *data);

#endif
