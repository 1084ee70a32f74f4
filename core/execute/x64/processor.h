/* What the processor must have. The core itself needs none of it, so that it can say so. */
#ifndef WJIT_CORE_PROCESSOR_H
#define WJIT_CORE_PROCESSOR_H

#include <features.h>
#include <stdbool.h>

/* cpuid is slow under a hypervisor, and glibc has asked already. From 2.34 it shares the answers. */
#if __GLIBC_PREREQ(2, 34)
#include <sys/platform/x86.h>
#define WJ_PROCESSOR_HAS(name, text) CPU_FEATURE_ACTIVE(name)
#else
#define WJ_PROCESSOR_HAS(name, text) __builtin_cpu_supports(text)
#endif

static inline bool wj_processor_is_v2(void) {
    return WJ_PROCESSOR_HAS(SSSE3, "ssse3") && WJ_PROCESSOR_HAS(SSE4_1, "sse4.1") &&
           WJ_PROCESSOR_HAS(SSE4_2, "sse4.2") && WJ_PROCESSOR_HAS(POPCNT, "popcnt");
}

#endif
