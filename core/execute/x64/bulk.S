/* memory.copy and memory.fill. Up to WJ_SMALL_BULK bytes they move the head and the tail of the range, which may
 * overlap, and need no loop. Up to a chunk they call the C library. All else, traps included, is left to
 * wj_native_perform. */
#include "core/execute/x64/macros.inc"

.macro perform_instead operation
    xor ecx, ecx
    xor r8d, r8d
    mov r9d, \operation
    jmp wj_native_perform_in_core
.endm

.macro leave_unless_medium thread, label
    cmp rdx, WJ_BULK_CHUNK
    ja \label
    check_stack \thread
    cmp dword ptr [\thread + WJ_THREAD_INTERRUPT], 0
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
    movups xmm\n, [rsi + 8 * \n]
    .else
    movups xmm\n, [rsi + rdx - 8 * (\n + 1)]
    .endif
    .endr
    .irp n, \registers
    .if \n % 2 == 0
    movups [rdi + 8 * \n], xmm\n
    .else
    movups [rdi + rdx - 8 * (\n + 1)], xmm\n
    .endif
    .endr
    ret
.endm

.macro copy_scalar_ends head, tail, width
    mov \head, [rsi]
    mov \tail, [rsi + rdx - \width]
    mov [rdi], \head
    mov [rdi + rdx - \width], \tail
    ret
.endm

/* rdi: the target. rsi: the source. rdx: the count. Once they are checked, the two become pointers. */
routine wj_native_copy_stub
    mov rax, [r14 + WJ_INSTANCE_MEMORY]
    lea rcx, [rdi + rdx]
    lea r8, [rsi + rdx]
    cmp rcx, [rax + WJ_MEMORY_SIZE]
    ja .Lcopy_by_core
    cmp r8, [rax + WJ_MEMORY_SIZE]
    ja .Lcopy_by_core
    cmp edx, WJ_SMALL_BULK
    ja .Lcopy_large
    add rdi, r15
    add rsi, r15
    .globl wj_native_copy_small
    .hidden wj_native_copy_small
wj_native_copy_small:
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
    mov ecx, edx
    shr ecx, 1
    movzx eax, byte ptr [rsi]
    movzx r8d, byte ptr [rsi + rdx - 1]
    movzx esi, byte ptr [rsi + rcx]
    mov [rdi], al
    mov [rdi + rcx], sil
    mov [rdi + rdx - 1], r8b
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
    copy_ends 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.Lcopy_large:
    leave_unless_medium rax, .Lcopy_by_core
    add rdi, r15
    add rsi, r15
.Lcopy_by_library:
    call_library memmove
.Lcopy_by_core:
    perform_instead WJ_NUMBER_OF_MEMORY_COPY
end_routine wj_native_copy_stub

/* Fills more of both ends, and is done if the range is no longer than `covered`. */
.macro fill_ends covered, offsets:vararg
    .irp offset, \offsets
    movups [rdi + \offset], xmm0
    movups [rdi + rdx - 16 - \offset], xmm0
    .endr
    cmp edx, \covered
    jbe .Lfilled
.endm

/* rdi: the target. rsi: the byte. rdx: the count. */
routine wj_native_fill_stub
    mov rax, [r14 + WJ_INSTANCE_MEMORY]
    lea rcx, [rdi + rdx]
    cmp rcx, [rax + WJ_MEMORY_SIZE]
    ja .Lfill_by_core
    cmp edx, WJ_SMALL_BULK
    ja .Lfill_large
    add rdi, r15
.Lfill_small:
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
    fill_ends WJ_SMALL_BULK, 64, 80, 96, 112
.Lfilled:
    ret
.Lfill_under_16:
    cmp edx, 8
    jb .Lfill_under_8
    mov [rdi], rax
    mov [rdi + rdx - 8], rax
    ret
.Lfill_under_8:
    cmp edx, 4
    jb .Lfill_under_4
    mov [rdi], eax
    mov [rdi + rdx - 4], eax
    ret
.Lfill_under_4:
    test edx, edx
    jz .Lfilled
    mov [rdi], al
    mov [rdi + rdx - 1], al
    shr edx, 1
    mov [rdi + rdx], al
    ret
.Lfill_large:
    leave_unless_medium rax, .Lfill_by_core
    add rdi, r15
.Lfill_by_library:
    call_library memset
.Lfill_by_core:
    perform_instead WJ_NUMBER_OF_MEMORY_FILL
end_routine wj_native_fill_stub

/* Loads the record of memory `index`, and leaves unless rdx bytes at `address` are within it. It changes r15. */
.macro find_range record, index, address, label
    mov \record, [r14 + WJ_INSTANCE_MEMORIES]
    mov \record, [\record + 8 * \index]
    mov r15, \address
    add r15, rdx
    jc \label
    cmp r15, [\record + WJ_MEMORY_SIZE]
    ja \label
.endm

/* Any operation. A copy or a fill in any memory joins the routines above, and arrays.S has two more short ways. */
routine wj_native_perform_stub
    mov ecx, ecx
    cmp r9d, WJ_NUMBER_OF_ARRAY_COPY
    je wj_native_copy_array
    cmp r9d, WJ_NUMBER_OF_ARRAY_NEW_DEFAULT
    je wj_native_new_array
    cmp r9d, WJ_NUMBER_OF_MEMORY_FILL
    je .Lfill_any
    cmp r9d, WJ_NUMBER_OF_MEMORY_COPY
    jne wj_native_perform_in_core
    leave_unless_medium rax, wj_native_perform_in_core
    find_range rax, rcx, rdi, wj_native_perform_in_core
    find_range r9, r8, rsi, .Lcopy_any_by_core
    add rdi, [rax + WJ_MEMORY_BASE]
    add rsi, [r9 + WJ_MEMORY_BASE]
    load_memory_base
    cmp edx, WJ_SMALL_BULK
    jbe wj_native_copy_small
    jmp .Lcopy_by_library
.Lcopy_any_by_core:
    mov r9d, WJ_NUMBER_OF_MEMORY_COPY
    jmp wj_native_perform_in_core
.Lfill_any:
    leave_unless_medium rax, wj_native_perform_in_core
    find_range rax, rcx, rdi, wj_native_perform_in_core
    add rdi, [rax + WJ_MEMORY_BASE]
    load_memory_base
    cmp edx, WJ_SMALL_BULK
    jbe .Lfill_small
    jmp .Lfill_by_library
end_routine wj_native_perform_stub
