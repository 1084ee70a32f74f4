/* What the core's assembly files share.
 *
 * Machine code may call a routine with the stack all but full, so nothing is pushed before the limit is checked. A
 * routine that reloads r15 at its end is free to use it until then. */
#include "core/execute/x64/bridge.h"

    .intel_syntax noprefix
    .section .note.GNU-stack, "", @progbits
    .text

.macro routine name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
.endm

.macro end_routine name
    .cfi_endproc
    .size \name, . - \name
.endm

/* Moves rsp down, and tells debuggers. */
.macro reserve bytes
    sub rsp, \bytes
    .cfi_adjust_cfa_offset \bytes
.endm

.macro release bytes
    add rsp, \bytes
    .cfi_adjust_cfa_offset -(\bytes)
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
.endm

/* Loads the thread into a register, and traps unless the reserve for C code is whole. */
.macro check_stack thread, overflow=wj_native_stub_overflow
    mov \thread, [r14 + WJ_INSTANCE_THREAD]
    cmp rsp, [\thread + WJ_THREAD_STACK_LIMIT]
    jb \overflow
.endm

.macro load_memory_base
    mov r15, [r14 + WJ_INSTANCE_MEMORY]
    mov r15, [r15 + WJ_MEMORY_BASE]
.endm
