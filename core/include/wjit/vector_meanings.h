/* The small functions that vector_meanings.def needs beyond those of meanings.h. */
#ifndef WJIT_VECTOR_MEANINGS_H
#define WJIT_VECTOR_MEANINGS_H

#include "meanings.h"

#define WJ_MIN(a, b) ((b) < (a) ? (b) : (a))
#define WJ_MAX(a, b) ((a) < (b) ? (b) : (a))

static inline int32_t wj_clamp(int32_t value, int32_t lowest, int32_t highest) {
    return WJ_MIN(WJ_MAX(value, lowest), highest);
}

static inline int32_t wj_clamp_s8(int32_t value) { return wj_clamp(value, INT8_MIN, INT8_MAX); }
static inline int32_t wj_clamp_u8(int32_t value) { return wj_clamp(value, 0, UINT8_MAX); }
static inline int32_t wj_clamp_s16(int32_t value) { return wj_clamp(value, INT16_MIN, INT16_MAX); }
static inline int32_t wj_clamp_u16(int32_t value) { return wj_clamp(value, 0, UINT16_MAX); }

/* a * b + c, rounded once. The IR asks for these only where the processor has FMA, so no backend need load libm. */
static inline float wj_f32_fma(float a, float b, float c) {
    __asm__("vfmadd231ss %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}

static inline double wj_f64_fma(double a, double b, double c) {
    __asm__("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
    return c;
}

/* Whether no lane of `bytes` bytes is zero. */
static inline bool wj_all_true(const wj_v128 *vector, int bytes) {
    for (int first = 0; first < 16; first += bytes) {
        int bits = 0;
        for (int i = 0; i < bytes; i++) bits |= vector->u8[first + i];
        if (bits == 0) return false;
    }
    return true;
}

/* The sign bit of each lane of `bytes` bytes. */
static inline uint32_t wj_bitmask(const wj_v128 *vector, int bytes) {
    uint32_t mask = 0;
    for (int i = 0; i < 16 / bytes; i++) mask |= (uint32_t)(vector->u8[(i + 1) * bytes - 1] >> 7) << i;
    return mask;
}

#endif
