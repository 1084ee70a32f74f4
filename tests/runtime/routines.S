/* Machine code for native_test.c to publish. Each routine starts with a `struct routine`: its size, where its frame
 * begins and how large that is, and the offset of the rel32 of its direct call, or 0. */
    .intel_syntax noprefix
    .section .rodata

#define PERFORM_STUB 56
#define COPY_STUB 64
#define FILL_STUB 72

.macro routine name, frame=0
    .globl \name
    .p2align 4
\name:
    .long 8f - 7f, 6f - 7f, \frame, 5f - 7f
7:
.endm

/* The rel32 is left for the core to fill in, within one aligned word. */
.macro direct opcode
    .p2align 3, 0x90
    .byte \opcode
5:  .long 0
.endm

/* Gives each preserved register a value of its own. */
.macro plant
    .irp register, rbx, rbp, r10, r11, r12, r13
    push \register
    .endr
    sub rsp, 40
6:  mov ebx, 101
    mov ebp, 102
    mov r10d, 103
    mov r11d, 104
    mov r12d, 105
    mov r13, rsp
.endm

/* Traps unless they, the stack pointer and the memory's base are as they should be. */
.macro check_and_return
    sub rbx, 101
    sub rbp, 102
    sub r10, 103
    sub r11, 104
    sub r12, 105
    sub r13, rsp
    mov rcx, [r14]
    mov rcx, [rcx]
    sub rcx, r15
    .irp register, rbx, rbp, r10, r11, r12, r13
    or rcx, \register
    .endr
    jz 1f
    ud2
1:  add rsp, 40
    .irp register, r13, r12, r11, r10, rbp, rbx
    pop \register
    .endr
    ret
8:
.endm

/* Calls with the i64s 1 to 8, two of them on the stack, and returns the sum of three results, one on the stack. */
routine routine_call_wide, 88
    plant
    mov edi, 1
    mov esi, 2
    mov edx, 3
    mov ecx, 4
    mov r8d, 5
    mov r9d, 6
    push 8
    push 7
    direct 0xe8
    add rax, rdx
    add rax, [rsp]
    mov eax, eax
    check_and_return

/* Passes its arguments on. */
routine routine_call, 88
    plant
    direct 0xe8
    check_and_return

routine routine_jump
6:  direct 0xe9
8:

routine routine_copy, 88
5:  plant
    call [r14 + COPY_STUB]
    check_and_return

routine routine_fill, 88
5:  plant
    call [r14 + FILL_STUB]
    check_and_return

routine routine_grow, 88
5:  plant
    xor ecx, ecx
    xor r8d, r8d
    mov r9d, 0x40
    call [r14 + PERFORM_STUB]
    check_and_return

routine routine_double
5:
6:  lea eax, [rdi + rdi]
    ret
8:

routine routine_load
5:
6:  mov eax, [r15 + rdi]
    ret
8:

/* A fault that is no access to the guest's memory. */
routine routine_load_from_null
5:
6:  xor eax, eax
    mov eax, [rax]
    ret
8:

routine routine_trap
5:
6:  ud2
8:

routine routine_spin
5:
6:  jmp 6b
8:

    .section .note.GNU-stack, "", @progbits
