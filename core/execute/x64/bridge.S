/* The stack switch, and the passages between C and machine code. native.h declares each routine. */
#include "core/execute/x64/macros.inc"

/* rdi, rsi, rdx: arguments for the function in rcx. r8: the cell that has the new stack. r9: the cell for the old. */
routine wj_native_switch_stack
    save rbp
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    mov [r9], rsp
    mov rsp, [r8]
__morestack: /* by this name gdb knows that the stack may jump here, and goes on with a backtrace */
    call rcx
    leave
    .type __morestack, @function
    .size __morestack, . - __morestack
    .cfi_def_cfa rsp, 8
    ret
end_routine wj_native_switch_stack

/* Copies rcx bytes, a multiple of 16 and not 0. */
.macro copy_area to, from
1:  movups xmm0, [\from + rcx - 16]
    movups [\to + rcx - 16], xmm0
    sub rcx, 16
    jnz 1b
.endm

/* From C to machine code. rdi: the thread. rsi: the instance. rdx: the entry. rcx: a wj_registers.
 * Its frame is the outer entry frame, the thread, and the registers that C needs back. */
routine wj_native_enter
    save rbp
    save rbx
    save r12
    save r13
    save r14
    save r15
    push rdi
    push qword ptr [rdi + WJ_THREAD_ENTRY_FRAME]
    mov [rdi + WJ_THREAD_ENTRY_FRAME], rsp
    mov rbp, rsp
    .cfi_def_cfa rbp, 72
    mov rbx, rcx
    mov r14, rsi
    mov rax, rdx
    load_memory_base
    and rsp, -16
    mov rcx, [rbx + WJ_REGISTERS_ARGUMENT_BYTES]
    add rcx, [rbx + WJ_REGISTERS_RESULT_BYTES]
    jnz .Lpush_arguments
.Lload_arguments:
    mov rdi, [rbx + WJ_REGISTERS_INTEGERS]
    mov rsi, [rbx + WJ_REGISTERS_INTEGERS + 8]
    mov rdx, [rbx + WJ_REGISTERS_INTEGERS + 16]
    mov rcx, [rbx + WJ_REGISTERS_INTEGERS + 24]
    mov r8, [rbx + WJ_REGISTERS_INTEGERS + 32]
    mov r9, [rbx + WJ_REGISTERS_INTEGERS + 40]
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups xmm\n, [rbx + WJ_REGISTERS_VECTORS + 16 * \n]
    .endr
    call rax
    .globl wj_native_entered
    .hidden wj_native_entered
wj_native_entered:
    mov [rbx + WJ_REGISTERS_INTEGERS], rax
    mov [rbx + WJ_REGISTERS_INTEGERS + 8], rdx
    movups [rbx + WJ_REGISTERS_VECTORS], xmm0
    movups [rbx + WJ_REGISTERS_VECTORS + 16], xmm1
    mov rcx, [rbx + WJ_REGISTERS_RESULT_BYTES]
    test rcx, rcx
    jnz .Lpop_results
.Lreturned:
    xor eax, eax
    mov rsp, rbp
.Lland:
    .cfi_remember_state
    .cfi_def_cfa rsp, 72
    mov rcx, [rsp]
    mov rdi, [rsp + 8]
    mov [rdi + WJ_THREAD_ENTRY_FRAME], rcx
    release 16
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_restore_state
.Lpush_arguments:
    mov rsi, [rbx + WJ_REGISTERS_STACK]
    sub rsp, rcx
    copy_area rsp, rsi
    jmp .Lload_arguments
.Lpop_results:
    mov rdi, [rbx + WJ_REGISTERS_STACK]
    add rdi, [rbx + WJ_REGISTERS_ARGUMENT_BYTES]
    copy_area rdi, rsp
    jmp .Lreturned
end_routine wj_native_enter

/* Drops every frame of machine code since the innermost wj_native_enter, and makes that return a status. The signal
 * handler comes in with rsp at the entry frame, for WJ_TRAPPED; a passage, with the status in eax and the thread in r15. */
routine wj_native_unwind
    .cfi_undefined rip
    mov eax, 1
    jmp .Lland
.Lleave_machine_code:
    mov rsp, [r15 + WJ_THREAD_ENTRY_FRAME]
    jmp .Lland
end_routine wj_native_unwind

.macro each_preserved action
    \action rbx, 3
    \action rbp, 5
    .irp number, 10, 11, 12, 13, 14
    \action r\number, \number
    .endr
.endm

.macro store_numbered register, number
    mov [rsp + 8 * \number], \register
.endm

.macro load_numbered register, number
    mov \register, [rsp + 8 * \number]
.endm

/* Where a passage goes in place of returning. eax: the status. rcx: the bytes of arguments that it would have popped.
 * r15: the thread. The frame is the sixteen registers, by number. */
#define THROW_FRAME (16 * 8 + 8)
routine wj_native_fail
    cmp eax, WJ_NUMBER_OF_THREW
    jne .Lleave_machine_code
    mov rsi, [rsp]
    lea rcx, [rsp + 8 + rcx]
    reserve THROW_FRAME
    each_preserved store_numbered
    store_numbered rcx, 4
    mov rdi, r15
    mov rdx, rsp
    call wj_unwind_to_landing
    mov rcx, rax
    mov eax, WJ_NUMBER_OF_THREW
    test rcx, rcx
    jz .Lleave_machine_code
    each_preserved load_numbered
    load_memory_base
    load_numbered rsp, 4
    .cfi_undefined rip
    jmp rcx
end_routine wj_native_fail

/* There may be no stack left even to raise a trap. The signal handler has its own, and knows this address.
 * rax: the wj_function whose arguments are on the stack, or NULL. */
routine wj_native_overflow
    ud2
    .globl wj_native_stub_overflow
    .hidden wj_native_stub_overflow
wj_native_stub_overflow:
    xor eax, eax
    jmp wj_native_overflow
.Ltail_overflow:
    mov rax, [rax + WJ_FUNC_FUNCTION]
    jmp wj_native_overflow
end_routine wj_native_overflow

/* Has a C function make the call whose callee is in rax. The frame is a wj_registers, r10 and r11. */
#define ADAPTER_FRAME (WJ_REGISTERS_SIZE + 16)
.macro call_by function, overflow, prepare=
    check_stack r15, \overflow
    reserve ADAPTER_FRAME
    mov [rsp + WJ_REGISTERS_INTEGERS], rdi
    mov [rsp + WJ_REGISTERS_INTEGERS + 8], rsi
    mov [rsp + WJ_REGISTERS_INTEGERS + 16], rdx
    mov [rsp + WJ_REGISTERS_INTEGERS + 24], rcx
    mov [rsp + WJ_REGISTERS_INTEGERS + 32], r8
    mov [rsp + WJ_REGISTERS_INTEGERS + 40], r9
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups [rsp + WJ_REGISTERS_VECTORS + 16 * \n], xmm\n
    .endr
    mov [rsp + WJ_REGISTERS_SIZE], r10
    mov [rsp + WJ_REGISTERS_SIZE + 8], r11
    lea rcx, [rsp + ADAPTER_FRAME + 8]
    mov [rsp + WJ_REGISTERS_STACK], rcx
    mov rdi, r14
    mov rsi, rax
    mov rdx, rsp
    \prepare
    call \function
    test eax, eax
    cmovz rax, [rsp + WJ_REGISTERS_INTEGERS]
    mov rdx, [rsp + WJ_REGISTERS_INTEGERS + 8]
    movups xmm0, [rsp + WJ_REGISTERS_VECTORS]
    movups xmm1, [rsp + WJ_REGISTERS_VECTORS + 16]
    mov r10, [rsp + WJ_REGISTERS_SIZE]
    mov r11, [rsp + WJ_REGISTERS_SIZE + 8]
    mov rcx, [rsp + WJ_REGISTERS_ARGUMENT_BYTES]
    lea rsp, [rsp + ADAPTER_FRAME] /* keeps the flags */
    .cfi_adjust_cfa_offset -ADAPTER_FRAME
    jnz wj_native_fail
    load_memory_base
    /* Pops the arguments by moving the return address over them, so that the return is still predicted. */
    mov rsi, [rsp]
    add rsp, rcx
    mov [rsp], rsi
    ret
.endm

/* From machine code to a function that has none. rax: the wj_function. */
routine wj_native_adapter
    call_by wj_native_call_out, wj_native_overflow
end_routine wj_native_adapter

/* A tail call to another instance. rax: the wj_func. A caller in machine code must get its r14 back, so the call is
 * made from C. From then on the caller is wj_native_enter, which does not care, and so a jump will do. */
routine wj_native_tail_stub
    lea r15, [rip + wj_native_entered]
    cmp r15, [rsp]
    jne .Lkeep_instance
    mov r14, [rax + WJ_FUNC_INSTANCE]
    load_memory_base
    mov rax, [rax + WJ_FUNC_FUNCTION]
    jmp [rax]
.Lkeep_instance:
    call_by wj_native_tail_out, .Ltail_overflow
end_routine wj_native_tail_stub

/* An indirect call whose link is not made, or is of the wrong type. xmm15: the link. xmm14: the key that it wants. */
.macro pass_link
    movq rsi, xmm15
    movd ecx, xmm14
.endm

routine wj_native_link_stub
    call_by wj_native_call_link, wj_native_stub_overflow, pass_link
end_routine wj_native_link_stub

/* An exit. It keeps every register for C to read, in a wj_all_registers; the stack may have either alignment. C then
 * drops the frame, unless only an inlined call is leaving, and the rest of the call is made as by the adapter. */
routine wj_native_leave_stub
    check_stack r15
    mov r15, rsp
    .cfi_def_cfa_register r15
    sub rsp, WJ_ALL_REGISTERS_SIZE
    and rsp, -16
    each_preserved store_numbered
    store_numbered rax, 0
    store_numbered rcx, 1
    store_numbered rdx, 2
    store_numbered r15, 4
    store_numbered rsi, 6
    store_numbered rdi, 7
    store_numbered r8, 8
    store_numbered r9, 9
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps [rsp + WJ_ALL_REGISTERS_VECTORS + 16 * \n], xmm\n
    .endr
    mov rdi, r14
    mov rsi, rsp
    call wj_native_leave
    each_preserved load_numbered
    load_numbered rsp, 4
    .cfi_def_cfa_register rsp
    cmp rsp, r15
    je 1f
    /* The exit's call never returns. One return in its place keeps the processor's guesses of the others in step. */
    lea rcx, [rip + 1f]
    push rcx
    ret
1:  call_by wj_native_finish, wj_native_overflow
end_routine wj_native_leave_stub

/* The frame is three slots, r10 and r11. */
routine wj_native_perform_in_core
    check_stack r15
    reserve 40
    mov [rsp], rdi
    mov [rsp + 8], rsi
    mov [rsp + 16], rdx
    mov [rsp + 24], r10
    mov [rsp + 32], r11
    mov rdi, r14
    mov esi, r9d
    mov rdx, rsp
    lea r9, [rsp + 40]
    call wj_native_perform
    mov rdx, [rsp]
    mov r10, [rsp + 24]
    mov r11, [rsp + 32]
    release 40
    xor ecx, ecx
    test eax, eax
    jnz wj_native_fail
    mov rax, rdx
    load_memory_base
    ret
end_routine wj_native_perform_in_core
