/* The cores that wjit's own threads run on. */
#ifndef WJIT_CORE_CORES_H
#define WJIT_CORE_CORES_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* How many cores this process may use beside one, as of the first time that anybody asked. */
uint32_t wj_spare_cores(void);

/* From now on the calling thread gets a tenth of a core that another wants. */
void wj_give_way(void);

/* In a virtual machine Linux takes an idle core for an absent one. It then starts or wakes a thread on the core of the
 * one that asked, where either waits for the next tick, up to 4 ms. So a thread that is meant to run beside another is
 * barred from that one's core until it does run. */
typedef struct wj_detour {
    bool is_taken;
    cpu_set_t allowed, others;
} wj_detour;

/* The cores of the calling thread, without this one. It is not taken if no other is left. */
wj_detour wj_plan_detour(int busy_core);

/* These change the calling thread. The second leaves alone what somebody else has set meanwhile. */
void wj_begin_detour(const wj_detour *detour);
void wj_end_detour(const wj_detour *detour);

#endif
