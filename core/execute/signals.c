/* A handler claims a signal only if it stopped machine code of the store that this thread is running. The store keeps
 * that code alive, so the handler takes no lock. It notes the cause and the backtrace, and resumes
 * the thread at wj_native_unwind. */
#include "core/execute/signals.h"

#include <sys/mman.h>

#include "core/base/error.h"
#include "core/base/shortage.h"
#include "core/execute/raise.h"
#include "core/execute/x64/context.h"
#include "core/execute/x64/native.h"
#include "core/execute/x64/unwind.h"

enum { SIGNAL_STACK = 256 << 10, SIGNAL_STACK_GUARD = 4096, ADEQUATE_SIGNAL_STACK = 32 << 10 };

/* The handlers that ours displaced: when it was first installed, and most recently. */
typedef struct displaced {
    bool known;
    struct sigaction first, latest;
} displaced;

static displaced chains[NSIG];
static pthread_mutex_t chains_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_interrupt(int number) { return number != SIGSEGV && number != SIGILL; }

static void pass_on(int number, siginfo_t *info, ucontext_t *context) {
    /* The latest handler may well pass the signal back to the one that it displaced, which is this one. The kernel
     * clears uc_link and never reads it, so it can mark a signal that has been here. */
    const struct sigaction *action = context->uc_link ? &chains[number].first : &chains[number].latest;
    context->uc_link = context;
    bool is_fault = info->si_code > 0;
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        if (number == SIGURG || (action->sa_handler == SIG_IGN && !is_fault)) return;
        /* A fault happens again on return, and ends the process where it really was. */
        signal(number, SIG_DFL);
        if (!is_fault) raise(number);
        return;
    }
    if (action->sa_flags & SA_RESETHAND) signal(number, SIG_DFL);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
}

static wj_trap cause_of_access(const wj_core_thread *thread, uintptr_t address) {
    if (address - (uintptr_t)thread->stack.base < WJ_WHOLE_GUARD) return WJ_TRAP_STACK_OVERFLOW;
    return wj_is_reserved(&thread->store->reservations, address) ? WJ_TRAP_MEMORY_BOUNDS : WJ_TRAP_NONE;
}

static wj_trap cause_of(wj_core_thread *thread, int number, const siginfo_t *info, uintptr_t address) {
    if (number == SIGILL && address == (uintptr_t)wj_native_overflow) return WJ_TRAP_STACK_OVERFLOW;
    const wj_routine *routine = wj_find_routine(thread, address);
    if (!routine) return WJ_TRAP_NONE;
    if (is_interrupt(number)) {
        bool stops = wj_is_interrupted(&thread->abi) && wj_routine_frame_size(routine, address) != WJ_NONE;
        return stops ? wj_interrupt_cause(&thread->abi) : WJ_TRAP_NONE;
    }
    if (info->si_code <= 0) return WJ_TRAP_NONE; /* sent by a process */
    const wj_site *site = wj_routine_site(routine, address);
    wj_trap named = site ? (wj_trap)(uint8_t)site->trap : WJ_TRAP_NONE;
    if (number != SIGSEGV) return named;
    bool is_null = info->si_code == SEGV_MAPERR && (uintptr_t)info->si_addr < WJ_NULL_GUARD;
    if (is_null && (named == WJ_TRAP_NULL_STRUCT || named == WJ_TRAP_NULL_ARRAY)) return named;
    return cause_of_access(thread, (uintptr_t)info->si_addr);
}

/* For WJ_TRAP_MEMORY_BOUNDS: from the fault, or else from the registers that wj_site_outside has named. */
static bool find_address(wj_core_thread *thread, const siginfo_t *info, const ucontext_t *context, uint64_t *found) {
    if (info->si_signo == SIGSEGV) {
        *found = wj_reserved_position(&thread->store->reservations, (uintptr_t)info->si_addr);
        return true;
    }
    uintptr_t address = wj_context_address(context);
    uint32_t trap = wj_routine_site(wj_find_routine(thread, address), address)->trap;
    if (trap == WJ_TRAP_MEMORY_BOUNDS) return false;
    *found = wj_first_outside((const wj_memory *)wj_context_register(context, trap >> 12),
                              wj_context_register(context, trap >> 8) + (int16_t)(trap >> 16));
    return true;
}

static bool claim(int number, const siginfo_t *info, ucontext_t *context) {
    wj_core_thread *thread = wj_running_thread;
    uintptr_t address = wj_context_address(context);
    wj_trap cause = thread ? cause_of(thread, number, info, address) : WJ_TRAP_NONE;
    if (cause == WJ_TRAP_NONE) return false;

    wj_raw_trace *trace = &thread->trapping.trace;
    thread->trapping.fault = cause;
    thread->trapping.has_address =
        cause == WJ_TRAP_MEMORY_BOUNDS && find_address(thread, info, context, &thread->trapping.address);
    wj_trace_clear(trace);
    if (address == (uintptr_t)wj_native_overflow) {
        const wj_function *callee = wj_context_callee(context);
        wj_walk_callers(thread, wj_context_stack(context), callee ? wj_argument_bytes(callee->type) : 0, wj_trace_add,
                        trace);
    } else {
        wj_walk_machine_code(thread, address, wj_context_stack(context), wj_trace_add, trace);
    }
    wj_trace_add_frames(trace, thread->abi.frame);
    wj_context_resume_at(context, wj_native_unwind, thread->entry_frame);
    return true;
}

static void handle(int number, siginfo_t *info, void *context) {
    bool claimed = claim(number, info, context);
    if (is_interrupt(number)) claimed = info->si_code == SI_QUEUE && info->si_value.sival_ptr == chains;
    if (!claimed) pass_on(number, info, context);
}

static void catch_signal(int number) {
    pthread_mutex_lock(&chains_lock);
    struct sigaction current;
    sigaction(number, NULL, &current);
    /* A test framework that saves and restores handlers with signal() keeps the function but loses its flags. */
    bool is_ours = current.sa_sigaction == handle;
    if (!is_ours) {
        displaced *chain = &chains[number];
        if (!chain->known) chain->first = current;
        chain->known = true;
        chain->latest = current;
    }
    if (!is_ours || !(current.sa_flags & SA_SIGINFO)) {
        /* Without SA_RESTART, an interrupt ends a blocking call. */
        int kept = current.sa_flags & (is_interrupt(number) ? SA_NODEFER : SA_NODEFER | SA_RESTART);
        struct sigaction ours = {
            .sa_sigaction = handle, .sa_mask = current.sa_mask, .sa_flags = SA_SIGINFO | SA_ONSTACK | kept};
        sigaction(number, &ours, NULL);
    }
    pthread_mutex_unlock(&chains_lock);
}

void wj_signals_catch_faults(void) {
    catch_signal(SIGSEGV);
    catch_signal(SIGILL);
}

static bool is_spare(int number) {
    struct sigaction current;
    return sigaction(number, NULL, &current) == 0 &&
           (current.sa_sigaction == handle || current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN);
}

/* SIGURG is ignored by default, passed on by debuggers, and otherwise all but unused. But a host that does handle it,
 * as Go does, counts on SA_RESTART, which an interrupt must lack. Programs take real-time signals from the low end. */
static int find_spare_signal(void) {
    if (is_spare(SIGURG)) return SIGURG;
    for (int number = SIGRTMAX - 1; number >= SIGRTMIN; number--) /* Valgrind keeps the last */
        if (is_spare(number)) return number;
    return SIGURG;
}

/* The host may install a handler at any time, so this is asked afresh for each use. */
static int interrupt_signal(void) {
    static int latest = SIGURG;
    int number = __atomic_load_n(&latest, __ATOMIC_RELAXED);
    if (is_spare(number)) return number;
    number = find_spare_signal();
    __atomic_store_n(&latest, number, __ATOMIC_RELAXED);
    return number;
}

void wj_signals_interrupt(pthread_t guest) {
    int number = interrupt_signal();
    catch_signal(number);
    pthread_sigqueue(guest, number, (union sigval){.sival_ptr = chains});
}

_Thread_local wj_mask_habit wj_signals_mask __attribute__((tls_model("initial-exec")));

bool wj_signals_unblock(sigset_t *blocked) {
    const int needed[] = {SIGSEGV, SIGILL, interrupt_signal()};
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    sigemptyset(blocked);
    bool any = false;
    for (size_t i = 0; i < sizeof needed / sizeof needed[0]; i++) {
        if (!sigismember(&mask, needed[i])) continue;
        sigaddset(blocked, needed[i]);
        any = true;
    }
    if (any || wj_signals_mask == WJ_MASK_UNSEEN) wj_signals_mask = any ? WJ_MASK_BLOCKS : WJ_MASK_OPEN;
    if (any) pthread_sigmask(SIG_UNBLOCK, blocked, NULL);
    return any;
}

_Thread_local bool wj_signals_thread_is_ready __attribute__((tls_model("initial-exec")));

static pthread_key_t signal_stack_key;

static void free_signal_stack(void *mapping) {
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)mapping + SIGNAL_STACK_GUARD)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(mapping, SIGNAL_STACK);
    wj_signals_thread_is_ready = false;
}

/* The host may have taken every key, and may give one back. */
static bool make_key(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool has_key;
    pthread_mutex_lock(&lock);
    if (!has_key) has_key = pthread_key_create(&signal_stack_key, free_signal_stack) == 0;
    bool made = has_key;
    pthread_mutex_unlock(&lock);
    return made;
}

/* Returns NULL, or why it failed. */
static const char *add_signal_stack(void) {
    if (!make_key()) return "the process has used up its keys for thread-specific data";
    char *mapping = mmap(NULL, SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED) return wj_mapping_limit(SIGNAL_STACK);
    stack_t stack = {.ss_sp = mapping + SIGNAL_STACK_GUARD, .ss_size = SIGNAL_STACK - SIGNAL_STACK_GUARD};
    if (mprotect(mapping, SIGNAL_STACK_GUARD, PROT_NONE) == 0 && sigaltstack(&stack, NULL) == 0 &&
        pthread_setspecific(signal_stack_key, mapping) == 0)
        return NULL;
    free_signal_stack(mapping);
    return "the system refuses it";
}

wj_error *wj_signals_prepare_thread(void) {
    stack_t current;
    bool has_stack = sigaltstack(NULL, &current) == 0 && !(current.ss_flags & SS_DISABLE) &&
                     current.ss_size >= ADEQUATE_SIGNAL_STACK;
    const char *problem = has_stack ? NULL : add_signal_stack();
    if (problem) return wj_error_new(WJ_ERROR_RESOURCE, "cannot give the thread a stack for signals: %s", problem);
    /* The thread may have blocked them since its first call. Now a fault would be fatal. */
    sigset_t blocked;
    wj_signals_unblock(&blocked);
    wj_signals_thread_is_ready = true;
    return NULL;
}
