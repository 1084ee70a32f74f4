/* The two operations that strings and lists are made of, where they are short and can neither trap nor collect. All
 * else is left to wj_native_perform, so ecx and r9d stay as wj_native_perform_stub got them. */
#include "core/execute/x64/macros.inc"

#define OPERAND(n) [rsp + 8 + 8 * n]

.macro load_type register
    mov \register, [r14 + WJ_INSTANCE_MODULE]
    mov \register, [\register + WJ_MODULE_TYPES]
    mov \register, [\register + 8 * rcx]
.endm

/* Loads an array, and leaves unless it has edx elements from the next operand on. */
.macro load_slice array, operand
    mov \array, OPERAND(\operand)
    test \array, \array
    jz wj_native_perform_in_core
    mov eax, OPERAND((\operand + 1))
    add eax, edx
    jc wj_native_perform_in_core
    cmp eax, [\array + WJ_OBJECT_LENGTH]
    ja wj_native_perform_in_core
.endm

/* Moves a register from an array to that slice. r8d is an element's size, and rax its wj_field. */
.macro find_slice array, operand
    mov ecx, OPERAND((\operand + 1))
    imul ecx, r8d
    add ecx, [rax + WJ_FIELD_OFFSET]
    add \array, rcx
.endm

routine wj_native_copy_array
    mov edx, OPERAND(4)
    load_slice rdi, 0
    load_slice rsi, 2
    cmp dword ptr [rdi], 0 /* WJ_WATCHED is the sign */
    jl wj_native_perform_in_core
    load_type rax
    mov rax, [rax + WJ_TYPE_FIELDS]
    movzx r8d, byte ptr [rax + WJ_FIELD_BYTES]
    imul edx, r8d
    cmp edx, WJ_SMALL_BULK
    ja wj_native_perform_in_core
    find_slice rdi, 0
    find_slice rsi, 2
    jmp wj_native_copy_small
end_routine wj_native_copy_array

/* array.new_default. A run takes twice as many bytes as its sizes are apart. */
routine wj_native_new_array
    load_type rsi
    mov edi, OPERAND(0)
    mov rax, [rsi + WJ_TYPE_FIELDS]
    movzx edx, byte ptr [rax + WJ_FIELD_BYTES]
    imul rdx, rdi
    mov eax, [rsi + WJ_TYPE_SIZE]
    lea rdx, [rdx + rax + 7]
    and rdx, -8
    cmp rdx, WJ_MOST_IN_RUN
    ja wj_native_perform_in_core
    mov r8, [r14 + WJ_INSTANCE_SPACE]
    lea r8, [r8 + 2 * rdx + WJ_SPACE_RUNS]
    mov rax, [r8]
    cmp rax, [r8 + WJ_RUN_END]
    je wj_native_perform_in_core
    lea rcx, [rax + rdx]
    mov [r8], rcx
1:  mov qword ptr [rax + rdx - 8], 0
    sub edx, 8
    jnz 1b
    mov esi, [rsi + WJ_TYPE_ID]
    mov [rax], esi
    mov [rax + WJ_OBJECT_LENGTH], edi
    ret
end_routine wj_native_new_array
