/* The core's side of the native convention, tested with machine code written by hand. The blank backend fills Tier0,
 * and declines to the interpreter any function that has no routine. */
#include "tests/runtime/support.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct routine {
    uint32_t size, frame_start, frame_size, call_field;
    uint8_t bytes[];
} routine;

extern const routine routine_call_wide, routine_call, routine_jump, routine_copy, routine_fill, routine_grow,
    routine_double, routine_load, routine_load_from_null, routine_trap, routine_spin;

typedef struct choice {
    const routine *routine;
    uint32_t callee;
    bool inlines; /* claims to stand in function 2, inlined into 1, inlined into this one */
} choice;

enum { MAX_FUNCTIONS = 4, SITE_OFFSET = 700 };
static choice choices[MAX_FUNCTIONS];
static void (*spoil)(wj_machine_code *code);

static bool publish_choice(wj_request *request) {
    static const wj_inlined chain[] = {{1, 11, WJ_NONE}, {2, 22, 0}};
    const choice *chosen = &choices[request->ir->function];
    const routine *source = chosen->routine;
    if (!source) return request->host->decline(request, "no routine");
    wj_reloc reloc = {source->call_field, WJ_RELOC_CALL, chosen->callee};
    wj_site site = {0, SITE_OFFSET, chosen->inlines ? 1 : WJ_NONE, WJ_TRAP_INTEGER_OVERFLOW};
    /* A prologue pushes six registers, and here it may overflow the stack after any of them. */
    wj_frame_step steps[] = {
        {1, 8}, {2, 16}, {4, 24}, {6, 32}, {8, 40}, {10, 48}, {source->frame_start, source->frame_size}};
    wj_machine_code code = {.size = sizeof code,
                            .byte_count = source->size,
                            .reloc_count = source->call_field != 0,
                            .site_count = 1,
                            .inlined_count = chosen->inlines ? COUNT(chain) : 0,
                            .step_count = source->frame_size ? COUNT(steps) : 0,
                            .bytes = source->bytes,
                            .relocs = &reloc,
                            .sites = &site,
                            .inlined = chain,
                            .steps = steps};
    if (spoil) spoil(&code);
    return request->host->publish(request, &code);
}

#define CHOOSE(...) memcpy(choices, (choice[MAX_FUNCTIONS]){__VA_ARGS__}, sizeof choices)
#define USE(name)                                                                                                      \
    { .routine = &routine_##name }
#define CALLING(name, function)                                                                                        \
    { .routine = &routine_##name, .callee = (function) }
#define INTERPRETED                                                                                                    \
    { .routine = NULL }
#define UNUSED_BODY "(param i32) (result i32) i32.const -1)"

static void open_native(world *here, wj_config config) {
    fill_blank(0, publish_choice);
    config.backends[WJ_TIER0] = BLANK_PATH;
    config.call_threshold = UINT32_MAX; /* Tier1 would inline the bodies that the routines replace */
    open_world(here, config);
}

static void the_adapter_keeps_the_convention(void **state) {
    (void)state;
    world here;
    CHOOSE(CALLING(call_wide, 1));
    open_native(&here, CONFIG(.bounds = WJ_BOUNDS_EXPLICIT));
    add_instance(&here,
                 "(module (memory 1) (func (export \"f\")" UNUSED_BODY
                 "(func (param i64 i64 i64 i64 i64 i64 i64 i64) (result i64 i64 i64)"
                 "  (drop (memory.grow (i32.const 100)))"
                 "  (i64.mul (local.get 5) (i64.const 100)) (i64.mul (local.get 6) (i64.const 10)) local.get 7))");
    const uint8_t *before = wj_instance_memory(here.instance, NULL);
    for (int i = 0; i < 5; i++) assert_int_equal(call(&here, "f", 0), 678);
    assert_ptr_not_equal(wj_instance_memory(here.instance, NULL), before);
    close_world(&here);
}

#define WIDE_TYPES "i32 f64 v128 i64 f32 i32 f64 v128 i64 f32 i32 f64 v128 i64 f32 i32 f64 v128 i64 f32"

static void every_type_passes_in_registers_and_on_the_stack(void **state) {
    (void)state;
    enum { WIDTH = 20 };
    static const wj_type types[] = {WJ_I32, WJ_F64, WJ_V128, WJ_I64, WJ_F32};
    char text[2048] = "(module (type (func (param " WIDE_TYPES ") (result " WIDE_TYPES ")))"
                      "(func (export \"f\") (type 0) unreachable) (func (type 0)";
    wj_val args[WIDTH];
    wj_val results[WIDTH];
    for (size_t i = 0; i < WIDTH; i++) {
        size_t used = strlen(text);
        snprintf(text + used, sizeof text - used, " local.get %zu%s", (i + 5) % WIDTH, i == WIDTH - 1 ? "))" : "");
        args[i].type = types[i % COUNT(types)];
        for (size_t j = 0; j < sizeof(wj_v128); j++) args[i].v128.u8[j] = (uint8_t)(i * 7 + j);
    }
    world here;
    CHOOSE(CALLING(jump, 1));
    open_native(&here, CONFIG());
    expect_success(wj_call(wj_instance_func(add_instance(&here, text), "f"), args, WIDTH, results, WIDTH));
    for (size_t i = 0; i < WIDTH; i++) {
        size_t size = args[i].type == WJ_V128 ? 16 : args[i].type == WJ_I32 || args[i].type == WJ_F32 ? 4 : 8;
        assert_memory_equal(&results[i].v128, &args[(i + 5) % WIDTH].v128, size);
    }
    close_world(&here);
}

static const uint8_t *entry_of(const world *here, uint32_t function) {
    return here->instance->funcs[function].function->entry;
}

static void a_direct_call_follows_its_callee(void **state) {
    (void)state;
    world here;
    CHOOSE(CALLING(call, 1), USE(double));
    open_native(&here, CONFIG());
    add_instance(&here, "(module (func (export \"f\")" UNUSED_BODY "(func" UNUSED_BODY ")");
    for (int i = 0; i < 2; i++) assert_int_equal(call(&here, "f", 21), 42);
    int32_t distance = 0;
    const uint8_t *field = entry_of(&here, 0) + routine_call.call_field;
    memcpy(&distance, field, sizeof distance);
    assert_ptr_equal(field + sizeof distance + distance, entry_of(&here, 1));
    assert_int_equal((uintptr_t)entry_of(&here, 1) % WJ_CODE_ALIGNMENT, 0);
    close_world(&here);
}

#define BULK_MODULE(pages)                                                                                             \
    "(module (memory " pages ") (func (export \"copy\") (param i32 i32 i32))"                                          \
    "(func (export \"fill\") (param i32 i32 i32)) (func (export \"grow\")" UNUSED_BODY ")"

static wj_error *bulk(world *here, const char *name, size_t to, size_t from, size_t count) {
    wj_val args[] = {I32((int32_t)to), I32((int32_t)from), I32((int32_t)count)};
    return wj_call(wj_instance_func(here->instance, name), args, COUNT(args), NULL, 0);
}

static void scramble(uint8_t *memory, uint8_t *model, size_t size) {
    for (size_t i = 0; i < size; i++) memory[i] = model[i] = (uint8_t)(i % 251);
}

static void small_copies_and_fills_match_the_library(void **state) {
    (void)state;
    enum { LONGEST = 300, MIDDLE = 400, AREA = 1200 };
    static const int distances[] = {-333, -129, -17, -16, -7, -1, 0, 1, 3, 15, 16, 100, 333};
    world here;
    CHOOSE(USE(copy), USE(fill));
    open_native(&here, CONFIG());
    uint8_t *memory = wj_instance_memory(add_instance(&here, BULK_MODULE("1")), NULL);
    uint8_t model[AREA];
    for (size_t count = 0; count <= LONGEST; count++) {
        for (size_t i = 0; i < COUNT(distances); i++) {
            scramble(memory, model, AREA);
            memmove(model + MIDDLE + distances[i], model + MIDDLE, count);
            expect_success(bulk(&here, "copy", MIDDLE + distances[i], MIDDLE, count));
            assert_memory_equal(memory, model, AREA);
        }
        memset(model + MIDDLE + 1, 0xfe, count);
        expect_success(bulk(&here, "fill", MIDDLE + 1, 0x123456fe, count));
        assert_memory_equal(memory, model, AREA);
    }
    close_world(&here);
}

static void bulk_operations_in_chunks_still_overlap_rightly(void **state) {
    (void)state;
    enum { SIZE = 300 * WJ_PAGE_SIZE, LENGTH = SIZE - 100 };
    world here;
    CHOOSE(USE(copy), USE(fill));
    open_native(&here, CONFIG());
    uint8_t *memory = wj_instance_memory(add_instance(&here, BULK_MODULE("300")), NULL);
    uint8_t *model = malloc(SIZE);
    assert_non_null(model);
    scramble(memory, model, SIZE);
    memmove(model + 70, model + 1, LENGTH);
    memmove(model + 2, model + 33, LENGTH);
    expect_success(bulk(&here, "copy", 70, 1, LENGTH));
    expect_success(bulk(&here, "copy", 2, 33, LENGTH));
    assert_int_equal(memcmp(memory, model, SIZE), 0);
    memset(model + 5, 9, LENGTH);
    expect_success(bulk(&here, "fill", 5, 9, LENGTH));
    assert_int_equal(memcmp(memory, model, SIZE), 0);
    free(model);
    close_world(&here);
}

static void the_stubs_check_bounds_before_they_write(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 9, 200, 5000};
    world here;
    CHOOSE(USE(copy), USE(fill), USE(grow));
    open_native(&here, CONFIG(.bounds = WJ_BOUNDS_EXPLICIT));
    add_instance(&here, BULK_MODULE("1 200"));
    for (size_t i = 0; i < COUNT(counts); i++) {
        size_t last = WJ_PAGE_SIZE - counts[i];
        expect_success(bulk(&here, "copy", last, last, counts[i]));
        expect_success(bulk(&here, "fill", last, 0, counts[i]));
        expect_trap(bulk(&here, "copy", last + 1, 0, counts[i]), WJ_TRAP_MEMORY_BOUNDS);
        expect_trap(bulk(&here, "copy", 0, last + 1, counts[i]), WJ_TRAP_MEMORY_BOUNDS);
        expect_trap(bulk(&here, "fill", last + 1, 1, counts[i]), WJ_TRAP_MEMORY_BOUNDS);
        assert_int_equal(wj_instance_memory(here.instance, NULL)[WJ_PAGE_SIZE - 1], 0);
    }
    wj_error *wrapped = bulk(&here, "copy", UINT32_MAX, 0, 2);
    expect_trace(wrapped, "copy");
    expect_trap(wrapped, WJ_TRAP_MEMORY_BOUNDS);
    assert_int_equal(call(&here, "grow", 150), 1);
    assert_int_equal(call(&here, "grow", 150), -1);
    close_world(&here);
}

static void a_trap_names_inlined_and_interpreted_frames(void **state) {
    (void)state;
    world here;
    CHOOSE({.routine = &routine_trap, .inlines = true}, INTERPRETED, CALLING(call, 1));
    open_native(&here, CONFIG());
    add_instance(&here, "(module (func $a" UNUSED_BODY "(func $b (param i32) (result i32) (call $a (local.get 0)))"
                        "(func $c (export \"f\")" UNUSED_BODY ")");
    wj_error *error = try_call(&here, "f", 0, NULL);
    expect_trace(error, "c b a b c");
    const wj_trace_frame *frames = wj_error_trace(error)->frames;
    assert_int_equal(frames[0].offset, SITE_OFFSET);
    assert_int_equal(frames[1].offset, 22);
    assert_int_equal(frames[2].offset, 11);
    assert_int_equal(frames[4].offset, SITE_OFFSET);
    expect_trap(error, WJ_TRAP_INTEGER_OVERFLOW);
    close_world(&here);
}

static void a_fault_in_the_reservation_is_a_trap(void **state) {
    (void)state;
    world here;
    CHOOSE(CALLING(call, 1), USE(load));
    open_native(&here, CONFIG(.bounds = WJ_BOUNDS_GUARDED));
    add_instance(&here, "(module (memory 1) (data (i32.const 65532) \"\\07\") (func (export \"f\")" UNUSED_BODY
                        "(func" UNUSED_BODY ")");
    for (int i = 0; i < 2; i++) {
        wj_error *error = try_call(&here, "f", i ? -1 : 65533, NULL);
        expect_trace(error, "func[1] f");
        expect_trap(error, WJ_TRAP_MEMORY_BOUNDS);
        assert_int_equal(call(&here, "f", 65532), 7);
    }
    close_world(&here);
}

static void endless_recursion_is_a_trap(void **state) {
    (void)state;
    for (uint32_t callee = 0; callee < 2; callee++) {
        world here;
        CHOOSE(CALLING(call, callee));
        open_native(&here, CONFIG(.max_stack = 1 << 20));
        add_instance(&here, "(module (func (export \"f\")" UNUSED_BODY
                            "(func (param i32) (result i32) (call 0 (local.get 0))))");
        for (int i = 0; i < 2; i++) {
            wj_error *error = try_call(&here, "f", 0, NULL);
            assert_true(wj_error_trace(error)->omitted > 200);
            expect_trap(error, WJ_TRAP_STACK_OVERFLOW);
        }
        close_world(&here);
    }
}

static void a_timeout_stops_machine_code(void **state) {
    (void)state;
    if (sanitizer_prevents(THREAD_SANITIZER, "ThreadSanitizer holds signals back from machine code")) skip();
    world here;
    CHOOSE(CALLING(call, 1), USE(spin));
    open_native(&here, CONFIG());
    add_instance(&here, "(module (func (export \"f\")" UNUSED_BODY "(func" UNUSED_BODY ")");
    expect_success(wj_store_set_timeout(here.store, 20000000));
    expect_trap(try_call(&here, "f", 0, NULL), WJ_TRAP_TIMEOUT);
    close_world(&here);
}

static sigjmp_buf recovery;
static struct sigaction displaced;
static volatile sig_atomic_t passes;

static void recover(int number) { siglongjmp(recovery, number); }

static void pass_back(int number, siginfo_t *info, void *context) {
    passes++;
    displaced.sa_sigaction(number, info, context);
}

static wj_error *touch(void *page, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    (void)slots;
    if (sigsetjmp(recovery, 1) != 0) return wj_error_host("the host's handler ran");
    *(volatile char *)page = 1;
    return NULL;
}

#define FAULTING_MODULE                                                                                                \
    "(module (import \"host\" \"touch\" (func (param i32) (result i32))) (export \"touch\" (func 0))"                  \
    "(memory 1) (func (export \"load\")" UNUSED_BODY ")"

static void the_host_gets_its_own_faults(void **state) {
    (void)state;
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover}, NULL), 0);
    world here;
    CHOOSE(INTERPRETED, USE(load));
    open_native(&here, CONFIG(.bounds = WJ_BOUNDS_GUARDED));
    expect_success(wj_define_function(here.store, "host", "touch", "i:i", touch, page));
    for (int round = 0; round < 2; round++) {
        add_instance(&here, FAULTING_MODULE);
        expect_trap(try_call(&here, "load", -1, NULL), WJ_TRAP_MEMORY_BOUNDS);
        expect_error(touch(page, NULL, NULL), WJ_ERROR_TRAP, "the host's handler ran");
        expect_error(try_call(&here, "touch", 0, NULL), WJ_ERROR_TRAP, "the host's handler ran");
        /* Even in the guest's reservation, a fault in C is the host's. */
        expect_error(touch(wj_instance_memory(here.instance, NULL) + WJ_PAGE_SIZE, NULL, NULL), WJ_ERROR_TRAP, "ran");
        /* A later handler that chains to ours must not make a cycle. */
        if (round == 0)
            sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = pass_back, .sa_flags = SA_SIGINFO}, &displaced);
    }
    assert_int_equal(passes, 3);
    close_world(&here);
    munmap(page, 1);
}

static void a_wild_access_in_machine_code_is_no_trap(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL);
        world here;
        CHOOSE(USE(load_from_null));
        open_native(&here, CONFIG());
        add_instance(&here, "(module (memory 1) (func (export \"f\")" UNUSED_BODY ")");
        _exit(try_call(&here, "f", 0, NULL) != NULL);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

static void misalign_call(wj_machine_code *code) { ((wj_reloc *)code->relocs)->code_offset = 5; }
static void call_nothing(wj_machine_code *code) { ((wj_reloc *)code->relocs)->index = 9; }
static void lose_inlined(wj_machine_code *code) { ((wj_site *)code->sites)->inlined = 0; }
static void unsort_steps(wj_machine_code *code) { ((wj_frame_step *)code->steps)->code_offset = 3; }
static void overfill(wj_machine_code *code) { code->byte_count = UINT32_MAX; }

static void an_inconsistent_description_is_declined(void **state) {
    (void)state;
    static const struct {
        void (*spoil)(wj_machine_code *code);
        const char *reason;
    } cases[] = {{misalign_call, "crosses a multiple of 8"},
                 {call_nothing, "names no function"},
                 {lose_inlined, "names no inlined call"},
                 {unsort_steps, "not sorted"},
                 {overfill, "code space is full"}};
    world here;
    CHOOSE(CALLING(call, 0));
    open_native(&here, CONFIG(.only = true));
    add_instance(&here, "(module (func (export \"f\")" UNUSED_BODY ")");
    for (size_t i = 0; i < COUNT(cases); i++) {
        spoil = cases[i].spoil;
        wj_error *error = try_call(&here, "f", 0, NULL);
        spoil = NULL;
        expect_error(error, WJ_ERROR_PLUGIN, cases[i].reason);
    }
    close_world(&here);
}

static void perf_is_told_each_name(void **state) {
    (void)state;
    world here;
    CHOOSE(USE(double));
    open_native(&here, CONFIG(.perf_map = true));
    add_instance(&here, "(module (func (export \"f\")" UNUSED_BODY ")");
    char path[64];
    char line[128] = "";
    char expected[128];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    unlink(path);
    call(&here, "f", 0);
    FILE *map = fopen(path, "r");
    assert_non_null(map);
    assert_non_null(fgets(line, sizeof line, map));
    fclose(map);
    unlink(path);
    snprintf(expected, sizeof expected, "%lx 4 test:f [Tier0]\n", (unsigned long)entry_of(&here, 0));
    assert_string_equal(line, expected);
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        /* First, so that its handler is the one that the core displaces first. */
        cmocka_unit_test(the_host_gets_its_own_faults),
        cmocka_unit_test(a_wild_access_in_machine_code_is_no_trap),
        cmocka_unit_test(the_adapter_keeps_the_convention),
        cmocka_unit_test(every_type_passes_in_registers_and_on_the_stack),
        cmocka_unit_test(a_direct_call_follows_its_callee),
        cmocka_unit_test(small_copies_and_fills_match_the_library),
        cmocka_unit_test(bulk_operations_in_chunks_still_overlap_rightly),
        cmocka_unit_test(the_stubs_check_bounds_before_they_write),
        cmocka_unit_test(a_trap_names_inlined_and_interpreted_frames),
        cmocka_unit_test(a_fault_in_the_reservation_is_a_trap),
        cmocka_unit_test(endless_recursion_is_a_trap),
        cmocka_unit_test(a_timeout_stops_machine_code),
        cmocka_unit_test(an_inconsistent_description_is_declined),
        cmocka_unit_test(perf_is_told_each_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
