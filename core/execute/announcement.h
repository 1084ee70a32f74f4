/* What the core and announce.so say to each other. That describes machine code to gdb and to perf; it is a library of
 * its own because both want one record for the whole process, and no other run should pay for it. */
#ifndef WJIT_CORE_ANNOUNCEMENT_H
#define WJIT_CORE_ANNOUNCEMENT_H

#include "core/execute/routine.h"
#include "core/ir/definition.h"
#include "core/loader/library.h"

typedef struct wj_announcement {
    const wj_routine *routine;
    const char *title; /* as in perf's map */
    /* Visits the calls at an address in the routine, innermost first, whichever compiler inlined them. The last is the
     * routine's own. Each place's `inlined` names its function, and all strings are safe to print. */
    void (*visit_calls)(const wj_routine *routine, uintptr_t address, wj_source_visitor visit, void *data);
} wj_announcement;

/* The table that announce.so exports as `wjit_tool`. It is private to wjit. Any thread may call these. Without memory,
 * or room on the disk, a routine goes untold. */
typedef struct wj_announcer_table {
    wj_library_table head;
    void (*tell_gdb)(const wj_announcement *announcement);
    /* Takes back from gdb all the code of a module that is going. */
    void (*withdraw)(const wj_module_info *module);
    /* Makes jit-PID.dump, unless this process has. Returns 0 or an errno. */
    int (*open_jitdump)(void);
    void (*tell_perf)(const wj_announcement *announcement);
} wj_announcer_table;

#endif
