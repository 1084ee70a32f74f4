/* Where C meets machine code: the routines of bridge.S and bulk.S, and the C that goes with them. */
#ifndef WJIT_CORE_NATIVE_H
#define WJIT_CORE_NATIVE_H

#include <wjit/backend.h>
#include <wjit/wjit.h>

/* A call by the native convention, as C can see it. The results take the place of the first arguments. */
typedef struct wj_registers {
    uint64_t integers[WJ_INTEGER_ARGUMENTS];
    wj_v128 vectors[WJ_VECTOR_ARGUMENTS];
    uint8_t *stack; /* the arguments that got no register, then room for the results that get none */
    uint64_t argument_bytes, result_bytes;
} wj_registers;

/* By the machine's numbering. Calls preserve rbx, rbp, and r10 to r14. */
enum { WJ_RSP = 4, WJ_REGISTER_COUNT = 16, WJ_PRESERVED_REGISTERS = 1 << 3 | 1 << 5 | 0x1f << 10 };

/* Every register at an exit. */
typedef struct wj_all_registers {
    uintptr_t integers[WJ_REGISTER_COUNT];
    wj_v128 vectors[WJ_REGISTER_COUNT];
} wj_all_registers;

/* What a function of this type pops as it returns. */
static inline uint32_t wj_argument_bytes(const wj_functype *type) {
    if (type->param_count <= WJ_INTEGER_ARGUMENTS) return 0;
    return wj_stack_area(wj_place_arguments(), type->params, type->param_count);
}

/* What wj_code.data points to for machine code. */
typedef struct wj_native_target {
    const void *entry;
    uint32_t argument_bytes, result_bytes;
} wj_native_target;

/* Gives `code` a generic entry that calls the machine code at `entry`. `target` must live as long as the code. */
void wj_native_bind(wj_code *code, wj_native_target *target, const void *entry);

/* Runs machine code from its loop entry. The results take the place of the homes. */
wj_status wj_native_resume(wj_thread *thread, wj_instance *instance, const wj_code *code, const void *entry,
                           wj_slot *homes);

/* Writes a trampoline that jumps through a function's entry cell. */
enum { WJ_ENTRY_STUB_SIZE = 16 };
void wj_native_write_entry_stub(uint8_t *bytes, const wj_function *function);

/* Points a direct call at `target`, while it may be running. Its distance is at `field`; both are offsets in `code`. */
void wj_native_patch_call(uint8_t *code, uint32_t field, uint32_t target);

static inline bool wj_native_can_patch(uint32_t field) { return field % 8 <= 4; }

/* Fills in the stubs that wjit/native.h promises. */
void wj_native_give_stubs(wj_instance *instance);

/* ---- In assembly. */

/* Calls `work` with the stack pointer at `*to`. First `*from` gets the point down to which the old stack is in use. The
 * two may be one cell. */
wj_error *wj_native_switch_stack(void *data, wj_instance *instance, wj_slot *slots, wj_host_function work,
                                 void *const *to, void **from);

/* Any status but WJ_RETURNED means that the frames of machine code were dropped. */
wj_status wj_native_enter(wj_thread *thread, wj_instance *instance, const void *entry, wj_registers *registers);

/* Not for C to call. */
void wj_native_adapter(void);
void wj_native_tail_stub(void);
void wj_native_leave_stub(void);
void wj_native_link_stub(void);
void wj_native_perform_stub(void);
void wj_native_copy_stub(void);
void wj_native_fill_stub(void);
void wj_native_unwind(void);
void wj_native_overflow(void);
void wj_native_entered(void); /* where the call in wj_native_enter returns to */

/* ---- For bridge.S to call. */

wj_status wj_native_call_out(wj_instance *instance, wj_function *function, wj_registers *registers);
wj_status wj_native_tail_out(const wj_instance *instance, const wj_func *callee, wj_registers *registers);
/* Readies the call that finishes a frame, and sets `registers` to make it from. Returns the function whose arguments
 * are then on the stack, if there are any. */
const wj_function *wj_native_leave(wj_instance *instance, wj_all_registers *registers);
wj_status wj_native_finish(wj_instance *instance, const void *unused, wj_registers *registers);
wj_status wj_native_call_link(wj_instance *instance, const wj_link *link, wj_registers *registers, uint32_t key);
wj_status wj_native_perform(wj_instance *instance, uint32_t op, wj_slot *slots, uint32_t index, uint64_t imm,
                            const uintptr_t *return_address);

/* objects.S: the two stubs for objects, and what they call. */
void wj_native_refill_stub(void);
void wj_native_barrier_stub(void);
wj_status wj_native_refill(wj_instance *instance, uint32_t size, const uintptr_t *return_address);
wj_status wj_native_remember(wj_instance *instance, wj_object *object);

#endif
