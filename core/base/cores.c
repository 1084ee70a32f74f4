/* Counts the cores, and keeps wjit's threads out of the guest's way. */
#include "core/base/cores.h"

#include <sys/prctl.h>
#include <unistd.h>

enum { MEEK_NICENESS = 10 };

uint32_t wj_spare_cores(void) {
    static uint32_t known; /* atomic: all of them, or 0 */
    uint32_t count = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (count == 0) {
        cpu_set_t cores;
        count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 1;
        __atomic_store_n(&known, count, __ATOMIC_RELAXED);
    }
    return count - 1;
}

/* A seccomp filter may kill a process that sets an affinity or a priority, as systemd's `~@resources` does. */
static bool may_steer_threads(void) { return prctl(PR_GET_SECCOMP) == 0; }

/* On Linux this changes the one thread. */
void wj_give_way(void) {
    if (may_steer_threads()) (void)!nice(MEEK_NICENESS);
}

wj_detour wj_plan_detour(int busy_core) {
    wj_detour detour = {0};
    if (busy_core < 0 || !may_steer_threads()) return detour;
    if (sched_getaffinity(0, sizeof detour.allowed, &detour.allowed) != 0) return detour;
    detour.others = detour.allowed;
    CPU_CLR(busy_core, &detour.others);
    detour.is_taken = CPU_COUNT(&detour.others) > 0;
    return detour;
}

void wj_begin_detour(const wj_detour *detour) {
    if (detour->is_taken) sched_setaffinity(0, sizeof detour->others, &detour->others);
}

/* A host may have put a filter on all of its threads while this one slept. */
void wj_end_detour(const wj_detour *detour) {
    if (!detour->is_taken || !may_steer_threads()) return;
    cpu_set_t now;
    if (sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &detour->others))
        sched_setaffinity(0, sizeof detour->allowed, &detour->allowed);
}
