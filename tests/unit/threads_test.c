/* Shared memories in the C API, and two threads on one of them in every pair of backends. */
#include "tests/runtime/support.h"

static const wj_limits SHARED = {.min = 1, .max = 300, .has_max = true, .is_shared = true};

#define IMPORT "(import \"env\" \"memory\" (memory 1 300 shared))"

static wj_extern make_shared(wj_store *store) {
    wj_extern made = {.kind = WJ_EXTERN_MEMORY};
    expect_success(wj_make_memory(store, SHARED, &made.memory));
    expect_success(wj_define_extern(store, NAME("env"), NAME("memory"), made));
    return made;
}

/* A call of `int32_t name(int32_t)` in a store and on a thread of its own. */
typedef struct guest {
    wj_store *store;
    const wj_func *function;
    wj_val argument, result;
    wj_error *error;
    pthread_t thread;
} guest;

static void *run_guest(void *data) {
    guest *each = data;
    each->error = wj_call(each->function, &each->argument, 1, &each->result, 1);
    return NULL;
}

static void start(guest *each, wj_engine *engine, wj_module *module, wj_extern memory, const char *name, int argument) {
    wj_instance *instance = NULL;
    expect_success(wj_store_new(engine, &each->store));
    expect_success(wj_instantiate_with(each->store, module, &memory, 1, &instance));
    each->function = wj_instance_func(instance, name);
    each->argument = I32(argument);
    assert_int_equal(pthread_create(&each->thread, NULL, run_guest, each), 0);
}

static int32_t finish(guest *each) {
    pthread_join(each->thread, NULL);
    expect_success(each->error);
    wj_store_free(each->store);
    return each->result.i32;
}

/* Both threads run the same text, as two functions, so that each can have its own backend. `$side` is 0 or 1. In a
 * round each thread:
 *
 * - waits for the other at a barrier;
 * - sets its flag for that round and reads the other's, and they must not both read 0 (store buffering);
 * - takes a lock, and adds to a plain counter (a contended lock, and message passing);
 * - now and then grows the memory under that lock, and always writes the last page that either has announced. */
#define ROUNDS(name)                                                                                                   \
    "(func (export \"" name "\") (param $side i32) (result i32) (local $round i32) (local $seen i32)"                  \
    "  (loop $rounds"                                                                                                  \
    "    (local.set $round (i32.add (local.get $round) (i32.const 2)))"                                                \
    "    (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))"                                                      \
    "    (drop (memory.atomic.notify (i32.const 0) (i32.const 1)))"                                                    \
    "    (loop $meet (if (i32.lt_u (local.tee $seen (i32.atomic.load (i32.const 0))) (local.get $round)) (then"        \
    "      (drop (memory.atomic.wait32 (i32.const 0) (local.get $seen) (i64.const -1))) (br $meet))))"                 \
    "    (i32.atomic.store8 offset=4096 (i32.add (local.get $round) (local.get $side)) (i32.const 1))"                 \
    "    (i32.atomic.store8 offset=8192 (i32.add (local.get $round) (local.get $side))"                                \
    "      (i32.atomic.load8_u offset=4097 (i32.sub (local.get $round) (local.get $side))))"                           \
    "    (loop $lock (if (i32.atomic.rmw.cmpxchg (i32.const 64) (i32.const 0) (i32.const 1)) (then"                    \
    "      (drop (memory.atomic.wait32 (i32.const 64) (i32.const 1) (i64.const -1))) (br $lock))))"                    \
    "    (i32.store (i32.const 128) (i32.add (i32.load (i32.const 128)) (i32.const 1)))"                               \
    "    (if (i32.eqz (i32.and (local.get $round) (i32.const 15)))"                                                    \
    "      (then (i32.store (i32.const 136) (i32.shl (memory.grow (i32.const 1)) (i32.const 16)))))"                   \
    "    (i32.store offset=65532 (i32.load (i32.const 136)) (local.get $round))"                                       \
    "    (i32.atomic.store (i32.const 64) (i32.const 0))"                                                              \
    "    (drop (memory.atomic.notify (i32.const 64) (i32.const 1)))"                                                   \
    "    (br_if $rounds (i32.lt_u (local.get $round) (i32.const 2000))))"                                              \
    "  (local.get $round))"

static void run_rounds(world *here, wj_module *module) {
    enum { ROUND_COUNT = 1000, COUNTER = 128, READINGS = 8192, ROUNDS_PER_PAGE = 8 };
    wj_extern memory = make_shared(here->store);
    guest left, right;
    start(&left, here->engine, module, memory, "left", 0);
    start(&right, here->engine, module, memory, "right", 1);
    assert_int_equal(finish(&left), 2 * ROUND_COUNT);
    assert_int_equal(finish(&right), 2 * ROUND_COUNT);
    size_t size = 0;
    const uint8_t *bytes = wj_memory_data(memory.memory, &size);
    assert_int_equal(*(const uint32_t *)(bytes + COUNTER), 2 * ROUND_COUNT);
    assert_int_equal(size / WJ_PAGE_SIZE, 1 + 2 * ROUND_COUNT / ROUNDS_PER_PAGE);
    for (int round = 1; round <= ROUND_COUNT; round++)
        assert_int_equal(bytes[READINGS + 2 * round] | bytes[READINGS + 2 * round + 1], 1);
}

static void two_threads_agree_in_every_pair_of_backends(void **state) {
    (void)state;
    for (unsigned turn = 0; turn < 2 * MIXED_BACKENDS * MIXED_BACKENDS; turn++) {
        unsigned mix = turn / 2;
        /* The thread sanitizer cannot see the lock that machine code takes. */
        if (THREAD_SANITIZER && (mix % MIXED_BACKENDS == 1 || mix / MIXED_BACKENDS == 1)) continue;
        world here;
        open_mixed(&here, CONFIG(.bounds = turn % 2 ? WJ_BOUNDS_EXPLICIT : WJ_BOUNDS_AUTO), mix);
        wj_module *module = load_text(here.engine, IMPORT ROUNDS("left") ROUNDS("right"));
        run_rounds(&here, module);
        wj_module_free(module);
        close_world(&here);
    }
}

static const char WAITING[] =
    IMPORT "(func (export \"wait\") (param i32) (result i32)"
           "  (memory.atomic.wait32 (local.get 0) (i32.const 0) (i64.const -1)))"
           "(func (export \"notify\") (param i32) (result i32) (memory.atomic.notify (local.get 0) (i32.const 1)))"
           "(func (export \"grow\") (param i32) (result i32) (memory.grow (local.get 0)))"
           "(func (export \"load\") (param i32) (result i32) (i32.load (local.get 0)))";

static void a_notify_wakes_only_its_own_address_and_an_interrupt_any(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, ONLY(tier));
        wj_extern memory = make_shared(here.store);
        add_instance(&here, WAITING);
        wj_module *module = load_text(here.engine, WAITING);
        guest stopped, woken[2];
        start(&stopped, here.engine, module, memory, "wait", 4);
        for (size_t i = 0; i < COUNT(woken); i++) start(&woken[i], here.engine, module, memory, "wait", 8);
        for (int32_t count = 0, more = 0; count < (int32_t)COUNT(woken); count += more)
            assert_in_range(more = call(&here, "notify", 8), 0, 1);
        for (size_t i = 0; i < COUNT(woken); i++) assert_int_equal(finish(&woken[i]), 0);

        wj_store_interrupt(stopped.store);
        pthread_join(stopped.thread, NULL);
        expect_trap(stopped.error, WJ_TRAP_INTERRUPTED);
        assert_int_equal(call(&here, "notify", 4), 0);
        wj_store_free(stopped.store);
        wj_module_free(module);
        close_world(&here);
    }
}

static void a_shared_memory_outlives_its_maker_and_never_moves(void **state) {
    (void)state;
    for (wj_bounds bounds = WJ_BOUNDS_GUARDED; bounds <= WJ_BOUNDS_EXPLICIT; bounds++) {
        world here;
        open_world(&here, CONFIG(.only = true, .only_tier = WJ_TIER1, .bounds = bounds));
        wj_store *maker = NULL;
        expect_success(wj_store_new(here.engine, &maker));
        wj_extern memory = make_shared(maker);
        uint8_t *bytes = wj_memory_data(memory.memory, NULL);
        bytes[100] = 7;
        expect_success(wj_define_extern(here.store, NAME("env"), NAME("memory"), memory));
        wj_store_free(maker);

        add_instance(&here, WAITING);
        int32_t result = 0;
        expect_trap(try_call(&here, "load", WJ_PAGE_SIZE, &result), WJ_TRAP_MEMORY_BOUNDS);
        expect_success(wj_memory_grow(memory.memory, SHARED.max - 1));
        assert_ptr_equal(wj_memory_data(memory.memory, NULL), bytes);
        assert_int_equal(call(&here, "load", 100), 7);
        assert_int_equal(call(&here, "load", WJ_PAGE_SIZE), 0);
        assert_int_equal(call(&here, "grow", 1), -1);
        assert_true(wj_extern_get_type(memory).limits.is_shared);
        close_world(&here);
    }
}

static void a_shared_memory_counts_in_each_store(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_store *other = NULL;
    expect_success(wj_store_new(here.engine, &other));
    wj_extern memory = make_shared(other);
    for (int i = 0; i < 2; i++) expect_success(wj_define_extern(here.store, NAME("env"), NAME("memory"), memory));
    add_instance(&here, WAITING);
    wj_store_set_memory_limit(here.store, 3 * WJ_PAGE_SIZE);
    assert_int_equal(call(&here, "grow", 2), 1);
    assert_int_equal(call(&here, "grow", 1), -1);
    assert_int_equal(wj_store_memory_used(other), 3 * WJ_PAGE_SIZE);
    expect_error(wj_define_memory(here.store, "env", "more", SHARED), WJ_ERROR_RESOURCE, "past the memory limit");
    wj_store_free(other);
    close_world(&here);
}

static void siblings_have_one_memory_limit(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_store_set_memory_limit(here.store, 4 * WJ_PAGE_SIZE);
    wj_store *sibling = NULL;
    expect_success(wj_store_new_sibling(here.store, &sibling));
    expect_success(wj_define_extern(here.store, NAME("env"), NAME("memory"), make_shared(sibling)));
    add_instance(&here, WAITING);
    expect_success(wj_define_memory(sibling, "env", "private", (wj_limits){.min = 1}));
    expect_success(wj_define_memory(sibling, "env", "unused", SHARED));
    assert_int_equal(call(&here, "grow", 1), 1);
    assert_int_equal(call(&here, "grow", 1), -1);
    expect_error(wj_define_memory(sibling, "env", "more", SHARED), WJ_ERROR_RESOURCE, "past the memory limit");
    assert_int_equal(wj_store_memory_used(sibling), 4 * WJ_PAGE_SIZE);
    wj_store_free(sibling);
    assert_int_equal(wj_store_memory_used(here.store), 2 * WJ_PAGE_SIZE);
    assert_int_equal(call(&here, "grow", 2), 2);
    close_world(&here);
}

static void misuse_is_refused(void **state) {
    (void)state;
    world here, there;
    open_world(&here, CONFIG(.bounds = WJ_BOUNDS_EXPLICIT));
    open_world(&there, CONFIG());
    expect_error(wj_define_extern(here.store, NAME("a"), NAME("b"), make_shared(there.store)), WJ_ERROR_USAGE,
                 "it is a shared memory of another engine");
    expect_error(wj_define_memory(here.store, "a", "b", (wj_limits){.is_shared = true}), WJ_ERROR_USAGE, "maximum");
    expect_error(wj_define_table(here.store, "a", "b", WJ_FUNCREF, SHARED), WJ_ERROR_USAGE, "cannot be shared");
    wj_error *error = NULL;
    int count = 0;
    for (; !error && count < 2000; count++) error = wj_define_memory(here.store, "a", "b", SHARED);
    expect_error(error, WJ_ERROR_RESOURCE, "too many shared memories");
    assert_int_equal(count, 1001);
    close_world(&there);
    close_world(&here);
}

static void a_backend_that_cannot_share_gets_no_such_module(void **state) {
    (void)state;
    fill_blank(0, interpret);
    world here;
    open_world(&here, CONFIG(.only = true, .backends = {BLANK_PATH}));
    make_shared(here.store);
    add_instance(&here, WAITING);
    int32_t result = 0;
    expect_error(try_call(&here, "load", 0, &result), WJ_ERROR_PLUGIN, "lacks WJ_CAN_SHARE");
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_threads_agree_in_every_pair_of_backends),
        cmocka_unit_test(a_notify_wakes_only_its_own_address_and_an_interrupt_any),
        cmocka_unit_test(a_shared_memory_outlives_its_maker_and_never_moves),
        cmocka_unit_test(a_shared_memory_counts_in_each_store),
        cmocka_unit_test(siblings_have_one_memory_limit),
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(a_backend_that_cannot_share_gets_no_such_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
