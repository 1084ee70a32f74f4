/* The types and small functions that meanings.def is written in. They need x86-64-v2, and no maths library. */
#ifndef WJIT_MEANINGS_H
#define WJIT_MEANINGS_H

#include "types.h"

typedef uint32_t wj_i32;
typedef uint64_t wj_i64;
typedef float wj_f32;
typedef double wj_f64;

/* Values to and from their bits. Bits above a 32-bit value are ignored on the way in, and zero on the way out. */

static inline wj_i32 wj_i32_from_bits(uint64_t bits) { return (uint32_t)bits; }
static inline wj_i64 wj_i64_from_bits(uint64_t bits) { return bits; }
static inline wj_f32 wj_f32_from_bits(uint64_t bits) { return __extension__(wj_slot){.i32 = (uint32_t)bits}.f32; }
static inline wj_f64 wj_f64_from_bits(uint64_t bits) { return __extension__(wj_slot){.i64 = bits}.f64; }

static inline uint64_t wj_i32_bits(wj_i32 value) { return value; }
static inline uint64_t wj_i64_bits(wj_i64 value) { return value; }
static inline uint64_t wj_f32_bits(wj_f32 value) { return __extension__(wj_slot){.f32 = value}.i32; }
static inline uint64_t wj_f64_bits(wj_f64 value) { return __extension__(wj_slot){.f64 = value}.i64; }

/* Integers. */

static inline wj_i32 wj_i32_rotl(wj_i32 value, wj_i32 count) { return value << (count & 31) | value >> (-count & 31); }
static inline wj_i32 wj_i32_rotr(wj_i32 value, wj_i32 count) { return value >> (count & 31) | value << (-count & 31); }
static inline wj_i64 wj_i64_rotl(wj_i64 value, wj_i64 count) { return value << (count & 63) | value >> (-count & 63); }
static inline wj_i64 wj_i64_rotr(wj_i64 value, wj_i64 count) { return value >> (count & 63) | value << (-count & 63); }

/* The trap of a division, or WJ_TRAP_NONE. */
static inline wj_trap wj_division_trap(uint64_t divisor, bool overflows) {
    if (divisor == 0) return WJ_TRAP_DIVIDE_BY_ZERO;
    return overflows ? WJ_TRAP_INTEGER_OVERFLOW : WJ_TRAP_NONE;
}

/* Floats. The compiler's own rounding may pass a signalling NaN through, or call the maths library; these instructions
 * do neither. */

#define WJ_FLOAT_INSTRUCTION(name, type, instruction)                                                                  \
    static inline type name(type value) {                                                                              \
        __asm__(instruction " %0, %0" : "+x"(value));                                                                  \
        return value;                                                                                                  \
    }
WJ_FLOAT_INSTRUCTION(wj_f32_nearest, wj_f32, "roundss $8,")
WJ_FLOAT_INSTRUCTION(wj_f32_floor, wj_f32, "roundss $9,")
WJ_FLOAT_INSTRUCTION(wj_f32_ceil, wj_f32, "roundss $10,")
WJ_FLOAT_INSTRUCTION(wj_f32_trunc, wj_f32, "roundss $11,")
WJ_FLOAT_INSTRUCTION(wj_f32_sqrt, wj_f32, "sqrtss")
WJ_FLOAT_INSTRUCTION(wj_f64_nearest, wj_f64, "roundsd $8,")
WJ_FLOAT_INSTRUCTION(wj_f64_floor, wj_f64, "roundsd $9,")
WJ_FLOAT_INSTRUCTION(wj_f64_ceil, wj_f64, "roundsd $10,")
WJ_FLOAT_INSTRUCTION(wj_f64_trunc, wj_f64, "roundsd $11,")
WJ_FLOAT_INSTRUCTION(wj_f64_sqrt, wj_f64, "sqrtsd")
#undef WJ_FLOAT_INSTRUCTION

/* Equal operands may be zeros of either sign, which their bits settle. Adding gives a quiet NaN. */

static inline wj_f32 wj_f32_min(wj_f32 a, wj_f32 b) {
    if (__builtin_isunordered(a, b)) return a + b;
    if (a == b) return wj_f32_from_bits(wj_f32_bits(a) | wj_f32_bits(b));
    return a < b ? a : b;
}

static inline wj_f32 wj_f32_max(wj_f32 a, wj_f32 b) {
    if (__builtin_isunordered(a, b)) return a + b;
    if (a == b) return wj_f32_from_bits(wj_f32_bits(a) & wj_f32_bits(b));
    return a > b ? a : b;
}

static inline wj_f64 wj_f64_min(wj_f64 a, wj_f64 b) {
    if (__builtin_isunordered(a, b)) return a + b;
    if (a == b) return wj_f64_from_bits(wj_f64_bits(a) | wj_f64_bits(b));
    return a < b ? a : b;
}

static inline wj_f64 wj_f64_max(wj_f64 a, wj_f64 b) {
    if (__builtin_isunordered(a, b)) return a + b;
    if (a == b) return wj_f64_from_bits(wj_f64_bits(a) & wj_f64_bits(b));
    return a > b ? a : b;
}

/* Conversions to integers. They take an f64, which holds any f32 exactly. */

static inline bool wj_fits_s32(wj_f64 value) { return value > -2147483649.0 && value < 2147483648.0; }
static inline bool wj_fits_u32(wj_f64 value) { return value > -1.0 && value < 4294967296.0; }
static inline bool wj_fits_s64(wj_f64 value) { return value >= -0x1p63 && value < 0x1p63; }
static inline bool wj_fits_u64(wj_f64 value) { return value > -1.0 && value < 0x1p64; }

/* The trap of a conversion, or WJ_TRAP_NONE. */
static inline wj_trap wj_conversion_trap(wj_f64 value, bool fits) {
    if (fits) return WJ_TRAP_NONE;
    return __builtin_isnan(value) ? WJ_TRAP_INVALID_CONVERSION : WJ_TRAP_INTEGER_OVERFLOW;
}

/* The result of a saturating conversion for a value that does not fit. */
static inline int64_t wj_saturated(wj_f64 value, int64_t lowest, int64_t highest) {
    if (__builtin_isnan(value)) return 0;
    return value < 0 ? lowest : highest;
}

static inline wj_i32 wj_saturate_s32(wj_f64 value) {
    return (wj_i32)(wj_fits_s32(value) ? (int32_t)value : wj_saturated(value, INT32_MIN, INT32_MAX));
}

static inline wj_i32 wj_saturate_u32(wj_f64 value) {
    return wj_fits_u32(value) ? (wj_i32)value : (wj_i32)wj_saturated(value, 0, -1);
}

static inline wj_i64 wj_saturate_s64(wj_f64 value) {
    return (wj_i64)(wj_fits_s64(value) ? (int64_t)value : wj_saturated(value, INT64_MIN, INT64_MAX));
}

static inline wj_i64 wj_saturate_u64(wj_f64 value) {
    return wj_fits_u64(value) ? (wj_i64)value : (wj_i64)wj_saturated(value, 0, -1);
}

#endif
