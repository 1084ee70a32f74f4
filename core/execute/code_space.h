/* A module's machine code. It sits in one region, so that any function can reach another with a rel32. */
#ifndef WJIT_CORE_CODE_SPACE_H
#define WJIT_CORE_CODE_SPACE_H

#include "core/objects/module.h"

/* One published piece of machine code, and what is needed to unwind it. It never changes. */
typedef struct wj_routine {
    uintptr_t start;
    uint32_t size, site_count, step_count, landing_count;
    uint32_t argument_bytes; /* that it pops */
    uint32_t saved_registers;
    const wj_function *function;
    const wj_site *sites;
    const wj_frame_step *steps;
    const wj_inlined *inlined;
    const wj_landing *landings;
} wj_routine;

/* Copies code to executable memory and links its calls. Returns NULL, with the reason in `*problem`, if it cannot. */
const wj_routine *wj_code_space_publish(const wj_code *owner, const wj_machine_code *code, const char **problem);

/* Sets a function's entry cell, and points every direct call at it. */
void wj_code_space_set_entry(wj_function *function, const void *entry);

/* These two are safe in a signal handler, while other threads publish. The first takes NULL too. */
bool wj_code_space_holds(const wj_code_space *space, uintptr_t address);
const wj_routine *wj_code_space_find(const wj_code_space *space, uintptr_t address);

void wj_code_space_free(wj_code_space *space);

#endif
