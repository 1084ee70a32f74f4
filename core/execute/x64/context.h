/* The processor's registers, as C code and signal handlers reach them. */
#ifndef WJIT_CORE_CONTEXT_H
#define WJIT_CORE_CONTEXT_H

#include <stdint.h>
#include <ucontext.h>

__attribute__((always_inline)) static inline uintptr_t wj_stack_pointer(void) {
    uintptr_t pointer;
    __asm__("mov %%rsp, %0" : "=r"(pointer));
    return pointer;
}

/* Where a signal stopped its thread. */
static inline uintptr_t wj_context_address(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline const uintptr_t *wj_context_stack(const ucontext_t *context) {
    return (const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

/* The register in which a call through an entry cell passes its wj_function. */
static inline const void *wj_context_callee(const ucontext_t *context) {
    return (const void *)context->uc_mcontext.gregs[REG_RAX];
}

/* By the machine's numbering. */
static inline uint64_t wj_context_register(const ucontext_t *context, uint32_t number) {
    static const uint8_t PLACES[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                     REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return (uint64_t)context->uc_mcontext.gregs[PLACES[number % sizeof PLACES]];
}

/* Has the thread go on from somewhere else once the handler returns. */
static inline void wj_context_resume_at(ucontext_t *context, void (*routine)(void), void *stack) {
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)routine;
    context->uc_mcontext.gregs[REG_RSP] = (greg_t)stack;
}

#endif
