/* What memories and stacks take of the process, as the kernel counts it. */
#include "tests/runtime/support.h"

#include <sys/resource.h>
#include <unistd.h>

static const size_t MIB = (size_t)1 << 20, GIB = (size_t)1 << 30, TIB = (size_t)1 << 40;
static const size_t SLACK = (size_t)8 << 20; /* for the heap, the backends and the stack's reserve */

#define GROWER "(memory 1) (func (export \"grow\") (param i32) (result i32) (memory.grow (local.get 0)))"

typedef struct footprint {
    size_t mapped, resident; /* bytes */
} footprint;

static footprint measure(void) {
    char line[256], *rest = NULL;
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    size_t page = (size_t)getpagesize(), mapped = strtoull(line, &rest, 10);
    return (footprint){mapped * page, strtoull(rest, NULL, 10) * page};
}

/* Since `before`, about this much more is mapped, and next to none of it takes memory. */
static void expect_mapped(footprint before, size_t size) {
    footprint now = measure();
    assert_in_range(now.mapped + SLACK, before.mapped + size, before.mapped + size + 2 * SLACK);
    assert_in_range(now.resident, 0, before.resident + SLACK);
}

static void expect_instance_to_map(wj_config config, const char *text, size_t size) {
    world here;
    open_world(&here, config);
    footprint before = measure();
    add_instance(&here, text);
    expect_mapped(before, size);
    close_world(&here);
    expect_mapped(before, 0);
}

static void only_a_guarded_32_bit_memory_reserves_8_gib(void **state) {
    (void)state;
    expect_instance_to_map(CONFIG(.bounds = WJ_BOUNDS_GUARDED), "(memory 16384)", 8 * GIB);
    expect_instance_to_map(CONFIG(.bounds = WJ_BOUNDS_EXPLICIT), "(memory 16384)", GIB);
    expect_instance_to_map(CONFIG(.bounds = WJ_BOUNDS_GUARDED), "(memory i64 16384)", GIB);
}

static void bounds_are_explicit_by_default_under_a_limit_of_1_tib(void **state) {
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_AS, &usual);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){TIB, usual.rlim_max}), 0);
    expect_instance_to_map(CONFIG(), "(memory 1)", 8 * GIB);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){TIB - 1, usual.rlim_max}), 0);
    expect_instance_to_map(CONFIG(), "(memory 1)", WJ_PAGE_SIZE);
    setrlimit(RLIMIT_AS, &usual);
}

static void a_process_has_room_for_16000_guarded_memories(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG(.bounds = WJ_BOUNDS_GUARDED));
    for (int i = 0; i < 16000; i++) expect_success(wj_define_memory(here.store, "m", "m", (wj_limits){.min = 1}));
    close_world(&here);
}

static void two_stacks_of_64_mib_are_mapped_at_the_first_call(void **state) {
    (void)state;
    world here;
    footprint before = measure();
    open_world(&here, CONFIG(.bounds = WJ_BOUNDS_EXPLICIT));
    add_instance(&here, GROWER);
    expect_mapped(before, 0);
    assert_int_equal(call(&here, "grow", 0), 1);
    expect_mapped(before, 2 * (64 * MIB));
    assert_int_equal(call(&here, "grow", 16384), 1);
    expect_mapped(before, 2 * (64 * MIB) + GIB);
    close_world(&here);
}

int main(void) {
    if (sanitizer_prevents(SANITIZED, "a sanitizer's own tables take terabytes")) return 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_guarded_32_bit_memory_reserves_8_gib),
        cmocka_unit_test(bounds_are_explicit_by_default_under_a_limit_of_1_tib),
        cmocka_unit_test(a_process_has_room_for_16000_guarded_memories),
        cmocka_unit_test(two_stacks_of_64_mib_are_mapped_at_the_first_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
