/* All of the core's assembly: the stack switch, the passages between C and machine code, and the stubs that
 * wjit/native.h promises. core/execute/x64/native.h declares each routine.
 *
 * Machine code may call here with the stack all but full, so nothing is pushed before the limit is checked. A routine
 * that reloads r15 at its end is free to use it until then. */
#include "core/execute/x64/bridge.h"

    .intel_syntax noprefix
    .text

#define DEFAULT_MXCSR 0x1f80 /* round to nearest, keep subnormals, mask every exception */
#define MXCSR_FLAGS 0x3f     /* exceptions that have happened, which change no result */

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

/* Loads the store into a register, and traps unless the reserve for C code is whole. */
.macro check_stack store, overflow=.Lstub_overflow
    mov \store, [r14 + WJ_INSTANCE_STORE]
    cmp rsp, [\store + WJ_STORE_STACK_LIMIT]
    jb \overflow
.endm

.macro load_memory_base
    mov r15, [r14 + WJ_INSTANCE_MEMORY]
    mov r15, [r15 + WJ_MEMORY_BASE]
.endm

/* rdi, rsi, rdx: arguments for the function in rcx. r8: the new stack. r9: where to note the old one. */
routine wj_native_switch_stack
    save rbp
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    sub rsp, 16
    mov [r9], rsp
    mov rsp, r8
    stmxcsr [rbp - 4]
    mov eax, [rbp - 4]
    and eax, ~MXCSR_FLAGS
    cmp eax, DEFAULT_MXCSR
    jne .Lodd_rounding
    call rcx
.Lswitch_back:
    leave
    .cfi_remember_state
    .cfi_def_cfa rsp, 8
    ret
    .cfi_restore_state
.Lodd_rounding: /* as in a host that was linked with -ffast-math */
    mov dword ptr [rbp - 8], DEFAULT_MXCSR
    ldmxcsr [rbp - 8]
    call rcx
    ldmxcsr [rbp - 4]
    jmp .Lswitch_back
end_routine wj_native_switch_stack

/* Copies rcx bytes, a multiple of 16 and not 0. */
.macro copy_area to, from
1:  movups xmm0, [\from + rcx - 16]
    movups [\to + rcx - 16], xmm0
    sub rcx, 16
    jnz 1b
.endm

/* From C to machine code. rdi: the store. rsi: the instance. rdx: the entry. rcx: a wj_registers.
 * The landing is the outer landing, the store, and the registers that C needs back. */
routine wj_native_enter
    save rbp
    save rbx
    save r12
    save r13
    save r14
    save r15
    push rdi
    push qword ptr [rdi + WJ_STORE_LANDING]
    mov [rdi + WJ_STORE_LANDING], rsp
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
    mov [rdi + WJ_STORE_LANDING], rcx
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
 * handler comes in with rsp at the landing, for WJ_TRAPPED; a passage, with the status in eax and the store in r15. */
routine wj_native_unwind
    .cfi_undefined rip
    mov eax, 1
    jmp .Lland
.Lleave_machine_code:
    mov rsp, [r15 + WJ_STORE_LANDING]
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
 * r15: the store. The frame is the sixteen registers, by number. */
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
.Lstub_overflow:
    xor eax, eax
    jmp wj_native_overflow
.Ltail_overflow:
    mov rax, [rax + WJ_FUNC_FUNCTION]
    jmp wj_native_overflow
end_routine wj_native_overflow

/* Has a C function make the call whose callee is in rax. The frame is a wj_registers, r10 and r11. */
#define ADAPTER_FRAME (WJ_REGISTERS_SIZE + 16)
.macro call_by function, overflow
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

/* The frame is three slots, r10 and r11. */
routine wj_native_perform_stub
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
end_routine wj_native_perform_stub

/* The copy and fill stubs. Up to SMALL_BULK bytes they move the head and the tail of the range, which may overlap, and
 * need no loop. Up to a chunk they call the C library. All else, traps included, is left to wj_native_perform. */
#define SMALL_BULK 256

.macro perform_instead operation
    xor ecx, ecx
    xor r8d, r8d
    mov r9d, \operation
    jmp wj_native_perform_stub
.endm

.macro leave_unless_medium label
    cmp edx, WJ_BULK_CHUNK
    ja \label
    check_stack rax
    cmp dword ptr [rax + WJ_STORE_INTERRUPT], 0
    jne \label
.endm

.macro call_library function
    reserve 24
    mov [rsp], r10
    mov [rsp + 8], r11
    call [rip + \function@GOTPCREL]
    mov r10, [rsp]
    mov r11, [rsp + 8]
    release 24
    ret
.endm

/* Every load comes before the first store, since the source and the target may overlap. */
.macro copy_ends registers:vararg
    .irp n, \registers
    .if \n % 2 == 0
    movups xmm\n, [r15 + rsi + 8 * \n]
    .else
    movups xmm\n, [r15 + r8 - 8 * (\n + 1)]
    .endif
    .endr
    .irp n, \registers
    .if \n % 2 == 0
    movups [r15 + rdi + 8 * \n], xmm\n
    .else
    movups [r15 + rcx - 8 * (\n + 1)], xmm\n
    .endif
    .endr
    ret
.endm

.macro copy_scalar_ends head, tail, width
    mov \head, [r15 + rsi]
    mov \tail, [r15 + r8 - \width]
    mov [r15 + rdi], \head
    mov [r15 + rcx - \width], \tail
    ret
.endm

/* rdi: the target, and rcx its end. rsi: the source, and r8 its end. rdx: the count. */
routine wj_native_copy_stub
    mov rax, [r14 + WJ_INSTANCE_MEMORY]
    lea rcx, [rdi + rdx]
    lea r8, [rsi + rdx]
    cmp rcx, [rax + WJ_MEMORY_SIZE]
    ja .Lcopy_by_core
    cmp r8, [rax + WJ_MEMORY_SIZE]
    ja .Lcopy_by_core
    cmp edx, 16
    jb .Lcopy_under_16
    cmp edx, 32
    ja .Lcopy_over_32
    copy_ends 0, 1
.Lcopy_under_16:
    cmp edx, 8
    jb .Lcopy_under_8
    copy_scalar_ends rax, r9, 8
.Lcopy_under_8:
    cmp edx, 4
    jb .Lcopy_under_4
    copy_scalar_ends eax, r9d, 4
.Lcopy_under_4: /* the first, middle and last bytes are all of them */
    test edx, edx
    jz .Lcopied
    shr edx, 1
    add rdx, r15
    movzx eax, byte ptr [r15 + rsi]
    movzx esi, byte ptr [rdx + rsi]
    movzx r8d, byte ptr [r15 + r8 - 1]
    mov [r15 + rdi], al
    mov [rdx + rdi], sil
    mov [r15 + rcx - 1], r8b
.Lcopied:
    ret
.Lcopy_over_32:
    cmp edx, 64
    ja .Lcopy_over_64
    copy_ends 0, 1, 2, 3
.Lcopy_over_64:
    cmp edx, 128
    ja .Lcopy_over_128
    copy_ends 0, 1, 2, 3, 4, 5, 6, 7
.Lcopy_over_128:
    cmp edx, SMALL_BULK
    ja .Lcopy_by_library
    copy_ends 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.Lcopy_by_library:
    leave_unless_medium .Lcopy_by_core
    add rdi, r15
    add rsi, r15
    call_library memmove
.Lcopy_by_core:
    perform_instead WJ_NUMBER_OF_MEMORY_COPY
end_routine wj_native_copy_stub

/* Fills more of both ends, and is done if the range is no longer than `covered`. */
.macro fill_ends covered, offsets:vararg
    .irp offset, \offsets
    movups [r15 + rdi + \offset], xmm0
    movups [r15 + rcx - 16 - \offset], xmm0
    .endr
    cmp edx, \covered
    jbe .Lfilled
.endm

/* rdi: the target, and rcx its end. rsi: the byte. rdx: the count. */
routine wj_native_fill_stub
    mov rax, [r14 + WJ_INSTANCE_MEMORY]
    lea rcx, [rdi + rdx]
    cmp rcx, [rax + WJ_MEMORY_SIZE]
    ja .Lfill_by_core
    cmp edx, SMALL_BULK
    ja .Lfill_by_library
    movzx esi, sil
    movabs rax, 0x0101010101010101
    imul rax, rsi
    cmp edx, 16
    jb .Lfill_under_16
    movq xmm0, rax
    punpcklqdq xmm0, xmm0
    fill_ends 32, 0
    fill_ends 64, 16
    fill_ends 128, 32, 48
    fill_ends SMALL_BULK, 64, 80, 96, 112
.Lfilled:
    ret
.Lfill_under_16:
    cmp edx, 8
    jb .Lfill_under_8
    mov [r15 + rdi], rax
    mov [r15 + rcx - 8], rax
    ret
.Lfill_under_8:
    cmp edx, 4
    jb .Lfill_under_4
    mov [r15 + rdi], eax
    mov [r15 + rcx - 4], eax
    ret
.Lfill_under_4:
    test edx, edx
    jz .Lfilled
    shr edx, 1
    add rdx, rdi
    mov [r15 + rdi], al
    mov [r15 + rdx], al
    mov [r15 + rcx - 1], al
    ret
.Lfill_by_library:
    leave_unless_medium .Lfill_by_core
    add rdi, r15
    call_library memset
.Lfill_by_core:
    perform_instead WJ_NUMBER_OF_MEMORY_FILL
end_routine wj_native_fill_stub

    .section .note.GNU-stack, "", @progbits
