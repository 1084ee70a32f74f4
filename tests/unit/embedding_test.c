/* Promises of docs/embedding.md that belong to no one feature. tests/README.md lists them all. */
#include "tests/runtime/support.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define ONLY(tier) CONFIG(.only = true, .only_tier = (tier))

#define COUNTER                                                                                                        \
    "(module (memory 1) (func (export \"add\") (param i32) (result i32)"                                               \
    "  (i32.store (local.get 0) (i32.add (i32.load (local.get 0)) (i32.const 1))) (i32.load (local.get 0))))"

static void a_module_needs_neither_its_bytes_nor_its_handle(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG(.lazy_validation = true));
    /* (func (export "f") (param i32) (result i32) (i32.const 42)) */
    char bytes[] = "\0asm\1\0\0\0\1\6\1\x60\1\x7f\1\x7f\3\2\1\0\7\5\1\1f\0\0\12\6\1\4\0\x41\x2a\13";
    wj_module *module = NULL;
    expect_success(wj_module_load(here.engine, bytes, sizeof bytes - 1, NULL, &module));
    memset(bytes, 0, sizeof bytes);
    expect_success(wj_instantiate(here.store, module, &here.instance));
    wj_module_free(module);
    assert_int_equal(call(&here, "f", 0), 42);
    close_world(&here);
}

/* Gives the trap of a second call, if the first returns. */
static void *add_and_trap(void *here) {
    wj_error *error = try_call(here, "add", 0, NULL);
    return error ? error : try_call(here, "add", WJ_PAGE_SIZE, NULL);
}

static void a_store_passes_from_thread_to_thread(void **state) {
    (void)state;
    enum { THREADS = 3 };
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, ONLY(tier));
        add_instance(&here, COUNTER);
        for (int i = 0; i < THREADS; i++) {
            pthread_t thread;
            void *error = NULL;
            assert_int_equal(pthread_create(&thread, NULL, add_and_trap, &here), 0);
            pthread_join(thread, &error);
            expect_trap(error, WJ_TRAP_MEMORY_BOUNDS);
        }
        assert_int_equal(call(&here, "add", 0), THREADS + 1);
        close_world(&here);
    }
}

static void each_failure_to_load_has_its_kind(void **state) {
    (void)state;
    static const struct {
        const char *text;
        wj_error_kind kind;
        const char *part;
    } cases[] = {{"(module (fun))", WJ_ERROR_MALFORMED, "fun"},
                 {"(module (func (result i32)))", WJ_ERROR_INVALID, "type mismatch"},
                 {"(component)", WJ_ERROR_UNSUPPORTED, "component"}};
    world here;
    open_world(&here, CONFIG());
    wj_module *module = NULL;
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_error(wj_module_load(here.engine, cases[i].text, strlen(cases[i].text), NULL, &module), cases[i].kind,
                     cases[i].part);
    expect_error(wj_module_load_file(here.engine, WJIT_BUILD_DIR "/absent", &module), WJ_ERROR_FILE, "absent");
    assert_null(module);
    close_world(&here);
}

static void a_deep_trace_keeps_24_and_8_calls(void **state) {
    (void)state;
    enum { INNERMOST = 24, OUTERMOST = 8 };
    world here;
    open_world(&here, CONFIG());
    add_instance(&here, "(module (func (export \"down\") (param i32) (result i32)"
                        "  (local.set 0 (i32.sub (local.get 0) (i32.const 1)))"
                        "  (if (i32.eqz (local.get 0)) (then unreachable)) (i32.eqz (call 0 (local.get 0)))))");
    static const int32_t depths[] = {INNERMOST + OUTERMOST, INNERMOST + OUTERMOST + 1, 1000};
    for (size_t i = 0; i < COUNT(depths); i++) {
        wj_error *error = try_call(&here, "down", depths[i], NULL);
        const wj_trace *trace = wj_error_trace(error);
        assert_int_equal(trace->count, INNERMOST + OUTERMOST);
        assert_int_equal(trace->omitted, depths[i] - INNERMOST - OUTERMOST);
        if (trace->omitted) assert_int_equal(trace->gap, INNERMOST);
        expect_trap(error, WJ_TRAP_UNREACHABLE);
    }
    close_world(&here);
}

/* Of type "ivl:lv": the sum of the numbers, and the vector with its halves swapped. */
static wj_error *mirror(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data, (void)caller;
    uint64_t first = slots[0].i32, low = slots[1].i64, high = slots[2].i64;
    slots[0].i64 = slots[3].i64 + first;
    slots[1].i64 = high;
    slots[2].i64 = low;
    return NULL;
}

static void a_vector_takes_two_slots(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, ONLY(tier));
        expect_success(wj_define_function(here.store, "host", "mirror", "ivl:lv", mirror, NULL));
        add_instance(&here, "(module (import \"host\" \"mirror\" (func (param i32 v128 i64) (result i64 v128)))"
                            "(func (export \"f\") (result i64 v128)"
                            "  (call 0 (i32.const 1) (v128.const i64x2 2 3) (i64.const 40))))");
        wj_val results[2];
        expect_success(wj_call(wj_instance_func(here.instance, "f"), NULL, 0, results, 2));
        assert_int_equal(results[0].i64, 41);
        assert_memory_equal(results[1].v128.u64, ((uint64_t[]){3, 2}), sizeof(wj_v128));
        close_world(&here);
    }
}

static void each_letter_names_its_type_and_no_other(void **state) {
    (void)state;
    static const char *const types[][2] = {
        {"i:", "i32"},
        {"l:", "i64"},
        {"f:", "f32"},
        {"d:", "f64"},
        {"v:", "v128"},
        {"r:", "funcref"},
        {"e:", "externref"},
        {"x:", "exnref"},
        {"r(i:i):", "(ref null $t)"},
        {"r0:", "nullfuncref"},
        {"e0:", "nullexternref"},
        {"x0:", "nullexnref"},
        {"e!:", "(ref extern)"},
        {"r(i:i)!:", "(ref $t)"},
        {"r0!:", "(ref nofunc)"},
    };
    world here;
    open_world(&here, CONFIG());
    for (size_t defined = 0; defined < COUNT(types); defined++) {
        expect_success(wj_define_tag(here.store, "host", "tag", types[defined][0]));
        for (size_t imported = 0; imported < COUNT(types); imported++) {
            char text[256];
            snprintf(text, sizeof text,
                     "(type $t (func (param i32) (result i32))) (import \"host\" \"tag\" (tag (param %s)))",
                     types[imported][1]);
            if (imported == defined)
                add_instance(&here, text);
            else
                expect_error(try_instance(&here, text), WJ_ERROR_UNLINKABLE, "incompatible import type");
        }
    }
    close_world(&here);
}

static wj_error *attach_objects(const wj_plugin_host *host, wj_store *store, const wj_environment *environment,
                                void **state) {
    (void)environment, (void)state;
    expect_success(host->define_global(store, "p", "global", I32(100), false));
    expect_success(host->define_table(store, "p", "table", WJ_FUNCREF, (wj_limits){.min = 20}));
    return host->define_memory(store, "p", "memory", (wj_limits){.min = 3});
}

static void a_plugin_defines_globals_tables_and_memories(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    blank_plugin()->attach = attach_objects;
    expect_success(wj_define_plugin(here.store, BLANK_PATH, NULL));
    add_instance(&here, "(import \"p\" \"global\" (global i32)) (import \"p\" \"table\" (table 0 funcref))"
                        "(import \"p\" \"memory\" (memory 0)) (func (export \"f\") (param i32) (result i32)"
                        "  (i32.add (global.get 0) (i32.add (table.size) (memory.size))))");
    assert_int_equal(call(&here, "f", 0), 123);
    close_world(&here);
}

/* `f` catches all but the last of as many throws as it is asked for. A throw in its own body would be only a branch. */
#define THROWER                                                                                                        \
    "(tag $t (param i32)) (func $throw (throw $t (i32.const -1)))"                                                     \
    "(func $f (export \"f\") (param i32) (result i32) (local $left i32) (local.set $left (local.get 0))"               \
    "  (loop $more (if (local.tee $left (i32.sub (local.get $left) (i32.const 1)))"                                    \
    "    (then (try_table (catch_all $more) (call $throw)))))"                                                         \
    "  (throw $t (local.get 0)))"

static void the_first_64_throws_of_each_call_have_a_backtrace(void **state) {
    (void)state;
    enum { TRACED = 64 };
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, ONLY(tier));
        add_instance(&here, THROWER);
        wj_error *error = try_call(&here, "f", TRACED + 1, NULL);
        if (tier != WJ_TIER1) expect_trace(error, ""); /* Tier1 may inline the other throws away */
        expect_error(error, WJ_ERROR_EXCEPTION, "uncaught");
        error = try_call(&here, "f", TRACED, NULL);
        expect_trace(error, "f");
        expect_error(error, WJ_ERROR_EXCEPTION, "uncaught");
        close_world(&here);
    }
}

static void an_error_keeps_its_exception(void **state) {
    (void)state;
    enum { ENOUGH_TO_COLLECT = 20000 };
    world here;
    open_world(&here, ONLY(WJ_TIER0));
    add_instance(&here, THROWER);
    wj_error *kept = try_call(&here, "f", 7, NULL);
    expect_error(try_call(&here, "f", ENOUGH_TO_COLLECT, NULL), WJ_ERROR_EXCEPTION, "uncaught");
    wj_val payload;
    expect_success(wj_exception_get(wj_error_exception(kept), 0, &payload));
    assert_int_equal(payload.i32, 7);
    wj_error_free(kept);
    close_world(&here);
}

enum { REFUSE, EXIT, INTERRUPT, OUT_OF_BOUNDS, RECURSE };

static wj_error *end_as_asked(void *store, wj_instance *caller, wj_slot *slots) {
    if (slots[0].i32 == REFUSE) return wj_error_host("refused");
    if (slots[0].i32 == EXIT) return wj_error_exit(3);
    if (slots[0].i32 == INTERRUPT) wj_store_interrupt(store);
    return wj_check_interrupt(caller);
}

static void a_guest_catches_no_trap_and_no_exit(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        wj_config config = ONLY(tier);
        config.max_stack = 100000;
        open_world(&here, config);
        expect_success(wj_define_function(here.store, "host", "end", "i:", end_as_asked, here.store));
        add_instance(&here, "(import \"host\" \"end\" (func $end (param i32))) (memory 1)"
                            "(func $f (export \"f\") (param i32) (result i32) (block (try_table (catch_all 0)"
                            "  (call $end (local.get 0))"
                            "  (if (i32.eq (local.get 0) (i32.const 3)) (then (drop (i32.load (i32.const -1)))))"
                            "  (drop (call $f (local.get 0))))) (i32.const 0))");
        expect_trap(try_call(&here, "f", REFUSE, NULL), WJ_TRAP_HOST);
        expect_error(try_call(&here, "f", EXIT, NULL), WJ_ERROR_EXIT, "3");
        expect_trap(try_call(&here, "f", INTERRUPT, NULL), WJ_TRAP_INTERRUPTED);
        expect_trap(try_call(&here, "f", OUT_OF_BOUNDS, NULL), WJ_TRAP_MEMORY_BOUNDS);
        expect_trap(try_call(&here, "f", RECURSE, NULL), WJ_TRAP_STACK_OVERFLOW);
        close_world(&here);
    }
}

static wj_store *store_to_interrupt;

static bool compile_through_an_interrupt(wj_request *request) {
    wj_store_interrupt(store_to_interrupt);
    usleep(10000); /* for the signal to come */
    return interpret(request);
}

static void an_interrupt_waits_for_a_compilation_on_the_guests_thread(void **state) {
    (void)state;
    world here;
    fill_blank(0, compile_through_an_interrupt);
    open_world(&here, CONFIG(.backends[WJ_TIER0] = BLANK_PATH));
    store_to_interrupt = here.store;
    add_instance(&here, "(func $spin (export \"spin\") (param i32) (result i32) (loop (br_if 0 (local.get 0)))"
                        "  (i32.const 5))");
    expect_trap(try_call(&here, "spin", 1, NULL), WJ_TRAP_INTERRUPTED);
    assert_int_equal(call(&here, "spin", 0), 5);
    expect_log(&here, "spin:0");
    close_world(&here);
}

/* From here on, any system call but the one that exits kills the process. */
static bool forbid_system_calls(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(steps), steps}) == 0;
}

static bool counts_without_system_calls(wj_tier tier) {
    enum { CALLS = 1000 };
    world here;
    open_world(&here, ONLY(tier));
    add_instance(&here, COUNTER);
    int32_t count = call(&here, "add", 0);
    if (!forbid_system_calls()) return false;
    for (int i = 0; i < CALLS; i++) count = call(&here, "add", 0);
    return count == CALLS + 1;
}

static void a_warm_call_makes_no_system_call(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer makes system calls of its own")) skip();
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        pid_t child = fork();
        if (child == 0) _exit(!counts_without_system_calls(tier));
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_needs_neither_its_bytes_nor_its_handle),
        cmocka_unit_test(a_store_passes_from_thread_to_thread),
        cmocka_unit_test(each_failure_to_load_has_its_kind),
        cmocka_unit_test(a_deep_trace_keeps_24_and_8_calls),
        cmocka_unit_test(a_vector_takes_two_slots),
        cmocka_unit_test(each_letter_names_its_type_and_no_other),
        cmocka_unit_test(a_plugin_defines_globals_tables_and_memories),
        cmocka_unit_test(the_first_64_throws_of_each_call_have_a_backtrace),
        cmocka_unit_test(an_error_keeps_its_exception),
        cmocka_unit_test(a_guest_catches_no_trap_and_no_exit),
        cmocka_unit_test(an_interrupt_waits_for_a_compilation_on_the_guests_thread),
        cmocka_unit_test(a_warm_call_makes_no_system_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
