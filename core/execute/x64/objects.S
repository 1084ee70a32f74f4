/* The slow paths of allocation and of the write barrier. They keep every register, so that the fast paths cost the
 * register allocator nothing; and so the collector finds each on the stack. native.h declares them. */
#include "core/execute/x64/macros.inc"

.macro each_lost action
    .set .Lplace, 0
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
        \action mov, \register
        .set .Lplace, .Lplace + 8
    .endr
    .set .Lplace, WJ_ALL_REGISTERS_VECTORS
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
        \action movaps, xmm\n
        .set .Lplace, .Lplace + 16
    .endr
.endm

.macro put_away move, register
    \move [rsp + .Lplace], \register
.endm

.macro take_back move, register
    \move \register, [rsp + .Lplace]
.endm

/* Calls a C function with the instance, xmm15, and the place of the return address. It gives a status. */
.macro call_keeping_all function
    check_stack r15
    mov r15, rsp
    .cfi_def_cfa_register r15
    sub rsp, WJ_ALL_REGISTERS_SIZE
    and rsp, -16
    each_lost put_away
    mov rdi, r14
    movq rsi, xmm15
    mov rdx, r15
    call \function
    test eax, eax
    jnz 1f
    each_lost take_back
    mov rsp, r15
    .cfi_remember_state
    .cfi_def_cfa_register rsp
    load_memory_base
    ret
    .cfi_restore_state
1:  mov rsp, r15
    .cfi_def_cfa_register rsp
    mov r15, [r14 + WJ_INSTANCE_THREAD]
    jmp wj_native_fail
.endm

routine wj_native_refill_stub
    call_keeping_all wj_native_refill
end_routine wj_native_refill_stub

routine wj_native_barrier_stub
    call_keeping_all wj_native_remember
end_routine wj_native_barrier_stub
