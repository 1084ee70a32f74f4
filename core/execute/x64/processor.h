/* What the processor must have. The core itself needs none of it, so that it can say so. */
#ifndef WJIT_CORE_PROCESSOR_H
#define WJIT_CORE_PROCESSOR_H

#include <features.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* cpuid is slow under a hypervisor, and glibc has asked already. From 2.34 it shares the answers. */
#if __GLIBC_PREREQ(2, 34)
#include <sys/platform/x86.h>
#define WJ_PROCESSOR_HAS(name, text) CPU_FEATURE_ACTIVE(name)
#else
#define WJ_PROCESSOR_HAS(name, text) __builtin_cpu_supports(text)
#endif

/* A bit for each feature that a compiler might use. AVX512VL comes with AVX512BW, and glibc's test for it overflows. */
static inline uint64_t wj_processor_features(void) {
    const bool features[] = {WJ_PROCESSOR_HAS(AVX, "avx"),
                             WJ_PROCESSOR_HAS(AVX2, "avx2"),
                             WJ_PROCESSOR_HAS(FMA, "fma"),
                             WJ_PROCESSOR_HAS(F16C, "f16c"),
                             WJ_PROCESSOR_HAS(BMI1, "bmi"),
                             WJ_PROCESSOR_HAS(BMI2, "bmi2"),
                             WJ_PROCESSOR_HAS(LZCNT, "lzcnt"),
                             WJ_PROCESSOR_HAS(MOVBE, "movbe"),
                             WJ_PROCESSOR_HAS(ADX, "adx"),
                             WJ_PROCESSOR_HAS(PCLMULQDQ, "pclmul"),
                             WJ_PROCESSOR_HAS(GFNI, "gfni"),
                             WJ_PROCESSOR_HAS(AVX_VNNI, "avxvnni"),
                             WJ_PROCESSOR_HAS(AVX512F, "avx512f"),
                             WJ_PROCESSOR_HAS(AVX512BW, "avx512bw"),
                             WJ_PROCESSOR_HAS(AVX512DQ, "avx512dq"),
                             WJ_PROCESSOR_HAS(AVX512CD, "avx512cd"),
                             WJ_PROCESSOR_HAS(AVX512_VBMI, "avx512vbmi"),
                             WJ_PROCESSOR_HAS(AVX512_VBMI2, "avx512vbmi2"),
                             WJ_PROCESSOR_HAS(AVX512_VNNI, "avx512vnni"),
                             WJ_PROCESSOR_HAS(AVX512_BITALG, "avx512bitalg"),
                             WJ_PROCESSOR_HAS(AVX512_VPOPCNTDQ, "avx512vpopcntdq")};
    uint64_t bits = 0;
    for (size_t i = 0; i < sizeof features; i++) bits |= (uint64_t)features[i] << i;
    return bits;
}

static inline bool wj_processor_is_v2(void) {
    return WJ_PROCESSOR_HAS(SSSE3, "ssse3") && WJ_PROCESSOR_HAS(SSE4_1, "sse4.1") &&
           WJ_PROCESSOR_HAS(SSE4_2, "sse4.2") && WJ_PROCESSOR_HAS(POPCNT, "popcnt");
}

#endif
