/* The floating-point mode. Wasm needs the default one, and a host may run with another: -ffast-math flushes subnormals
 * to zero, and fesetround and feenableexcept change more. */
#ifndef WJIT_CORE_FLOAT_MODE_H
#define WJIT_CORE_FLOAT_MODE_H

#include <stdint.h>

enum {
    WJ_DEFAULT_MXCSR = 0x1f80, /* round to nearest, keep subnormals, mask every exception */
    WJ_MXCSR_FLAGS = 0x3f,     /* exceptions that have happened, which change no result */
    WJ_DEFAULT_X87_CONTROL = 0x37f,
};

/* Puts SSE, which is all that guest code uses, in the default mode. Returns what wj_restore_sse_mode needs. Reading
 * the register is much quicker than writing it. */
static inline uint32_t wj_reset_sse_mode(void) {
    uint32_t before = __builtin_ia32_stmxcsr();
    if (__builtin_expect((before & ~(uint32_t)WJ_MXCSR_FLAGS) == WJ_DEFAULT_MXCSR, true)) return WJ_DEFAULT_MXCSR;
    __builtin_ia32_ldmxcsr(WJ_DEFAULT_MXCSR);
    return before;
}

static inline void wj_restore_sse_mode(uint32_t before) {
    if (before != WJ_DEFAULT_MXCSR) __builtin_ia32_ldmxcsr(before);
}

/* The C library also heeds the x87's mode: strtod rounds by it. */
typedef struct wj_float_mode {
    uint32_t sse;
    uint16_t x87;
} wj_float_mode;

/* An exception that has happened would trap once it is unmasked, so those are cleared. */
static inline void wj_set_x87_control(uint16_t control) {
    __asm__ volatile("fnclex\n fldcw %0" : : "m"(control) : "memory");
}

static inline wj_float_mode wj_reset_float_mode(void) {
    wj_float_mode before = {.sse = wj_reset_sse_mode()};
    __asm__ volatile("fnstcw %0" : "=m"(before.x87));
    if (before.x87 != WJ_DEFAULT_X87_CONTROL) wj_set_x87_control(WJ_DEFAULT_X87_CONTROL);
    return before;
}

static inline void wj_restore_float_mode(wj_float_mode before) {
    wj_restore_sse_mode(before.sse);
    if (before.x87 != WJ_DEFAULT_X87_CONTROL) wj_set_x87_control(before.x87);
}

#endif
