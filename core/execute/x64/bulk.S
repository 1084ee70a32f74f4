/* memory.copy and memory.fill. Up to SMALL_BULK bytes they move the head and the tail of the range, which may overlap, and
 * need no loop. Up to a chunk they call the C library. All else, traps included, is left to wj_native_perform. */
#include "core/execute/x64/macros.inc"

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
    cmp dword ptr [rax + WJ_THREAD_INTERRUPT], 0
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
