/* The chores of a module: functions that an earlier run left for Tier1, and that threads compile when they are idle. */
#ifndef WJIT_CORE_AGENDA_H
#define WJIT_CORE_AGENDA_H

#include "core/objects/module.h"
#include "core/tier/job.h"

/* Once the queue has it, it is under the queue's lock. */
typedef struct wj_agenda {
    wj_module *module;
    uint32_t *functions; /* the most urgent first */
    uint32_t count, taken;
    bool is_queued;
    struct wj_agenda *next;
} wj_agenda;

/* Lists the chores that the module's entry shows, and hands them to the queue if a core is free for them. */
void wj_agenda_start(wj_agenda *agenda, wj_module *module);

/* The next chore, as a pending job; or NULL. It never waits for a lock. */
wj_job *wj_agenda_take(wj_agenda *agenda);

#endif
