/* Components as a program that embeds wjit sees them. The guest is tests/components/host.wat. */
#include "tests/runtime/support.h"

#include <limits.h>
#include <malloc.h>
#include <sys/wait.h>

#include <wjit/component.h>

#define U32(number) ((wj_wit_value){WJ_WIT_U32, .u = (number)})
#define STRING(literal) ((wj_wit_value){WJ_WIT_STRING, .count = sizeof(literal) - 1, .text = (literal)})

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the analyzer loses track of a pointer in a value's union. */

static char guest_path[PATH_MAX];

typedef struct host {
    world world;
    wj_component *component;
    wj_component_instance *instance;
    long live_counters;
    const char *status_name;
    wj_environment environment;
} host;

static void *make_counter(host *self, uint64_t start) {
    uint64_t *counter = malloc(sizeof *counter);
    assert_non_null(counter);
    *counter = start; /* NOLINT(clang-analyzer-core.NullDereference): the assertion does not return */
    self->live_counters++;
    return counter;
}

static wj_error *new_counter(wj_wit_call *call) {
    call->result = (wj_wit_value){WJ_WIT_OWN, .object = make_counter(call->data, call->args[0].u)};
    return NULL;
}

static wj_error *drop_counter(wj_wit_call *call) {
    free(call->args[0].object);
    ((host *)call->data)->live_counters--;
    return NULL;
}

static wj_error *get_status(wj_wit_call *call) {
    const char *name = ((host *)call->data)->status_name;
    wj_wit_value *fields = call->allocate(call, 2 * sizeof *fields);
    if (!fields || call->allocate(call, SIZE_MAX)) return wj_error_host("allocation does not work");
    fields[0] = (wj_wit_value){WJ_WIT_STRING, .count = (uint32_t)strlen(name), .text = name};
    fields[1] = (wj_wit_value){WJ_WIT_U64, .u = *(uint64_t *)call->args[0].object};
    call->result = (wj_wit_value){WJ_WIT_RECORD, .count = 2, .items = fields};
    return NULL;
}

static wj_error *try(host *self, const char *name, const wj_wit_value *args, size_t count, wj_wit_value *result) {
    return wj_component_call(wj_component_instance_func(self->instance, NULL, name), args, count, result);
}

static wj_error *call_back_in(wj_wit_call *call) { return try(call->data, "destroyed", NULL, 0, NULL); }

static const wj_wit_item TYPES[] = {{"status", .type = "record { name: string, total: u64, }"}};
static const wj_wit_item COUNTERS[] = {
    {"counter", "resource", .function = drop_counter},
    {"status", .type = "use demo:host/types@1"},
    {"[constructor]counter", "func(start: u32) -> own<counter>", .function = new_counter},
    {"[method]counter.status", "func(borrow<counter>)->status", .function = get_status},
};
static const wj_wit_item ALONE[] = {{"notify", "func()", .function = call_back_in}};
static const wj_wit_interface INTERFACES[] = {
    {"demo:host/types@1.0.0", TYPES, COUNT(TYPES)},
    {"demo:host/counters@1.0", COUNTERS, COUNT(COUNTERS)},
    {"", ALONE, COUNT(ALONE)},
};

static void prepare(host *self) {
    *self = (host){.status_name = "cöunter", .environment.size = sizeof(wj_environment)};
    open_world(&self->world, CONFIG());
    wj_module *module = NULL;
    expect_success(wj_load_file(self->world.engine, guest_path, &module, &self->component));
    assert_null(module);
    expect_success(wj_define_interfaces(self->world.store, INTERFACES, COUNT(INTERFACES), self));
}

/* The instance keeps the component alive. */
static void start(host *self) {
    expect_success(wj_define_plugin(self->world.store, "wasip2", &self->environment));
    expect_success(wj_component_instantiate(self->world.store, self->component, &self->instance));
    wj_component_free(self->component);
}

static void finish(host *self) {
    close_world(&self->world);
    assert_int_equal(self->live_counters, 0);
}

static void values_and_handles_pass_through_the_host(void **state) {
    (void)state;
    host self;
    prepare(&self);
    start(&self);
    wj_wit_value status;
    expect_success(try(&self, "status", &U32(41), 1, &status));
    assert_int_equal(status.kind, WJ_WIT_RECORD);
    assert_string_equal(status.items[0].text, "cöunter");
    assert_int_equal(status.items[1].u, 41);
    assert_int_equal(self.live_counters, 1);
    /* An argument may lie in the last result. */
    wj_wit_value args[] = {status.items[0], {WJ_WIT_OWN, .object = make_counter(&self, 0)}};
    expect_success(try(&self, "keep", args, 2, NULL));
    finish(&self);
}

static void a_component_shows_its_types(void **state) {
    (void)state;
    host self;
    prepare(&self);
    const wj_wit_member *counters = wj_wit_type_member(wj_component_imports(self.component), 0);
    assert_int_equal(wj_wit_type_kind(counters->type), WJ_WIT_INSTANCE);
    assert_null(wj_wit_type_member(counters->type, 4));
    const wj_wit_member *status = wj_wit_type_member(counters->type, 1);
    assert_true(status->is_type);
    assert_memory_equal(wj_wit_type_name(status->type).bytes, "status", 6);
    char text[64];
    assert_string_equal(wj_wit_type_text(status->type, text, sizeof text), "record { name: string, total: u64 }");
    assert_string_equal(wj_wit_type_text(status->type, text, 12), "record {...");
    start(&self);
    const wj_wit_type *keep = wj_component_func_type(wj_component_instance_func(self.instance, NULL, "keep"));
    assert_string_equal(wj_wit_type_text(keep, text, sizeof text), "func(label: string, it: counter)");
    assert_null(wj_component_instance_func(self.instance, NULL, "token"));
    assert_null(wj_component_instance_func(self.instance, "keep", "keep"));
    finish(&self);
}

static void the_host_holds_lends_and_drops_a_guests_resource(void **state) {
    (void)state;
    host self;
    prepare(&self);
    start(&self);
    wj_wit_value token, result;
    expect_success(try(&self, "mint", &(wj_wit_value){WJ_WIT_U8, .u = 9}, 1, &token));
    wj_wit_value loan = token;
    loan.kind = WJ_WIT_BORROW;
    expect_success(try(&self, "weigh", &loan, 1, &result));
    assert_int_equal(result.u, 9);
    expect_error(try(&self, "keep", (wj_wit_value[]){STRING(""), token}, 2, NULL), WJ_ERROR_USAGE, "another resource");
    expect_error(wj_component_drop(self.world.store, loan), WJ_ERROR_USAGE, "own handle");
    expect_success(wj_component_drop(self.world.store, token));
    expect_success(try(&self, "destroyed", NULL, 0, &result));
    assert_int_equal(result.u, 9);
    finish(&self);
}

static void a_wrong_argument_runs_none_of_the_guest(void **state) {
    (void)state;
    host self;
    prepare(&self);
    start(&self);
    wj_wit_value counter = {WJ_WIT_OWN, .object = make_counter(&self, 0)};
    expect_error(try(&self, "absent", NULL, 0, NULL), WJ_ERROR_USAGE, "NULL");
    expect_error(try(&self, "mint", NULL, 0, NULL), WJ_ERROR_USAGE, "1 parameters");
    expect_error(try(&self, "mint", &U32(1), 1, NULL), WJ_ERROR_USAGE, "of type u8, but is u32");
    expect_error(try(&self, "mint", &(wj_wit_value){WJ_WIT_U8, .u = 256}, 1, NULL), WJ_ERROR_USAGE, "out of range");
    expect_error(try(&self, "weigh", &(wj_wit_value){WJ_WIT_BORROW, .u = 1}, 1, NULL), WJ_ERROR_USAGE, "resource");
    expect_error(try(&self, "keep", (wj_wit_value[]){STRING("\xff"), counter}, 2, NULL), WJ_ERROR_USAGE, "UTF-8");
    assert_int_equal(self.live_counters, 1);
    expect_success(try(&self, "keep", (wj_wit_value[]){STRING("fine"), counter}, 2, NULL));
    finish(&self);
}

static void a_wrong_result_stops_the_instance(void **state) {
    (void)state;
    host self;
    prepare(&self);
    start(&self);
    self.status_name = "\xff";
    expect_error(try(&self, "status", &U32(0), 1, NULL), WJ_ERROR_TRAP, "not UTF-8");
    expect_error(try(&self, "destroyed", NULL, 0, NULL), WJ_ERROR_TRAP, "it has trapped");
    finish(&self);
}

static void a_handle_on_its_way_at_a_trap_goes_back_to_the_host(void **state) {
    (void)state;
    static const char too_long[200];
    host self;
    prepare(&self);
    start(&self);
    wj_wit_value args[] = {STRING(too_long), {WJ_WIT_OWN, .object = make_counter(&self, 0)}};
    expect_trap(try(&self, "keep", args, 2, NULL), WJ_TRAP_UNREACHABLE);
    assert_int_equal(self.live_counters, 0);
    finish(&self);
}

static void the_host_cannot_call_back_in(void **state) {
    (void)state;
    host self;
    prepare(&self);
    start(&self);
    expect_error(try(&self, "notify", NULL, 0, NULL), WJ_ERROR_TRAP, "has not returned");
    finish(&self);
}

static void each_difference_from_the_hosts_wit_is_a_link_error(void **state) {
    (void)state;
    static const wj_wit_item wrong[] = {
        {"status", .type = "record { name: string, sum: u64 }"},
        {"status", .type = "record { name: string }"},
        {"status", .type = "record { name: string, total: u64, more: u8 }"},
        {"status", .type = "tuple<string, u64>"},
        {"status", .type = "status"},
        {"status", .type = "use demo:host/counters@1"},
        {"status", .type = "record {"},
        {"[constructor]counter", "func(u32) -> borrow<counter>", .function = new_counter},
        {"[constructor]counter", "func(u32)", .function = new_counter},
        {"[constructor]counter", "func(u32, u32) -> counter", .function = new_counter},
        {"[constructor]counter", "func(u32) -> other", .function = new_counter},
        {"[constructor]counter", .type = "func(u32) -> counter"},
    };
    for (size_t i = 0; i < COUNT(wrong); i++) {
        host self;
        prepare(&self);
        expect_success(wj_define_plugin(self.world.store, "wasip2", NULL));
        /* A function finds names in its own table first, so the status is replaced where that table gets it. */
        const wj_wit_item items[] = {wrong[i], {"other", .type = "resource"}};
        wj_wit_interface later = {wrong[i].name[0] == 's' ? "demo:host/types@1" : "demo:host/counters@1", items, 2};
        expect_success(wj_define_interfaces(self.world.store, &later, 1, &self));
        expect_error(wj_component_instantiate(self.world.store, self.component, &self.instance), WJ_ERROR_UNLINKABLE,
                     "incompatible import type");
        wj_component_free(self.component);
        finish(&self);
    }
}

/* The component passes WASI's functions on as its exports. */
static void standard_output_can_be_the_hosts_buffer(void **state) {
    (void)state;
    char bytes[6] = "";
    wj_buffer buffer = {bytes, sizeof bytes - 1, 0};
    host self;
    prepare(&self);
    self.environment.streams[WJ_STDOUT] = (wj_stream){WJ_STREAM_BUFFER, .buffer = &buffer};
    start(&self);
    wj_wit_value output, result;
    expect_success(try(&self, "get-stdout", NULL, 0, &output));
    wj_wit_value args[] = {output, {WJ_WIT_BYTES, .count = 3, .text = "abc"}};
    args[0].kind = WJ_WIT_BORROW;
    for (uint32_t is_full = 0; is_full < 2; is_full++) {
        expect_success(try(&self, "write", args, 2, &result));
        assert_int_equal(result.index, is_full);
    }
    assert_string_equal(bytes, "abcab");
    expect_success(wj_component_drop(self.world.store, output));
    finish(&self);
}

static ptrdiff_t give_dots(void *left, void *bytes, size_t size) {
    if (size > *(size_t *)left) size = *(size_t *)left;
    *(size_t *)left -= size;
    memset(bytes, '.', size);
    return (ptrdiff_t)size;
}

static ptrdiff_t take_one(void *text, void *bytes, size_t size) {
    (void)size;
    strncat(text, bytes, 1);
    return 1;
}

/* Reads three bytes at a time, until the stream closes. */
static void copy_input_to_output(host *self) {
    enum { CLOSED = 1 };
    wj_wit_value input, output, result;
    expect_success(try(self, "get-stdin", NULL, 0, &input));
    expect_success(try(self, "get-stdout", NULL, 0, &output));
    input.kind = output.kind = WJ_WIT_BORROW;
    for (;;) {
        expect_success(try(self, "read", (wj_wit_value[]){input, {WJ_WIT_U64, .u = 3}}, 2, &result));
        if (result.index != 0) break;
        assert_in_range(result.payload->count, 1, 3);
        expect_success(try(self, "write", (wj_wit_value[]){output, *result.payload}, 2, &result));
        assert_int_equal(result.index, 0);
    }
    assert_int_equal(result.payload->index, CLOSED);
    input.kind = output.kind = WJ_WIT_OWN;
    expect_success(wj_component_drop(self->world.store, input));
    expect_success(wj_component_drop(self->world.store, output));
}

static void each_kind_of_input_reaches_a_callback(void **state) {
    (void)state;
    const struct {
        wj_stream input;
        const char *expected;
    } cases[] = {
        {{WJ_STREAM_BUFFER, .buffer = &(wj_buffer){"abcdefg", 7, 0}}, "abcdefg"},
        {{WJ_STREAM_CALLBACK, .callback = give_dots, .data = &(size_t){4}}, "...."},
        {{.kind = WJ_STREAM_NOTHING}, ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[8] = "";
        host self;
        prepare(&self);
        self.environment.streams[WJ_STDIN] = cases[i].input;
        self.environment.streams[WJ_STDOUT] = (wj_stream){WJ_STREAM_CALLBACK, .callback = take_one, .data = text};
        start(&self);
        copy_input_to_output(&self);
        assert_string_equal(text, cases[i].expected);
        finish(&self);
    }
}

static size_t heap_in_use(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

/* Each round makes and drops one resource of the guest's, one of the host's and one of WASI's. */
static void a_million_resources_leave_nothing(void **state) {
    (void)state;
    enum { ROUNDS = 1000000, SLACK = 1 << 20 /* for compiling; a byte a round would pass it */ };
    host self;
    prepare(&self);
    start(&self);
    expect_success(try(&self, "churn", &U32(10000), 1, NULL));
    size_t before = heap_in_use();
    expect_success(try(&self, "churn", &U32(ROUNDS), 1, NULL));
    assert_true(heap_in_use() < before + SLACK);
    assert_int_equal(self.live_counters, 0);
    wj_wit_value destroyed;
    expect_success(try(&self, "destroyed", NULL, 0, &destroyed));
    assert_int_equal(destroyed.u, ROUNDS + 10000);
    finish(&self);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

int main(void) {
    enum { NO_JCO = 77 };
    FILE *made = popen("cd '" WJIT_SOURCE_DIR "/tests/components' && ./make parse <host.wat", "r");
    if (!made) return 1;
    if (fgets(guest_path, sizeof guest_path, made)) guest_path[strcspn(guest_path, "\n")] = '\0';
    int status = pclose(made);
    if (WEXITSTATUS(status) == NO_JCO) return puts("skip: jco is not installed; ./dev test-tools installs it") < 0;

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_handles_pass_through_the_host),
        cmocka_unit_test(a_component_shows_its_types),
        cmocka_unit_test(the_host_holds_lends_and_drops_a_guests_resource),
        cmocka_unit_test(a_wrong_argument_runs_none_of_the_guest),
        cmocka_unit_test(a_wrong_result_stops_the_instance),
        cmocka_unit_test(a_handle_on_its_way_at_a_trap_goes_back_to_the_host),
        cmocka_unit_test(the_host_cannot_call_back_in),
        cmocka_unit_test(each_difference_from_the_hosts_wit_is_a_link_error),
        cmocka_unit_test(standard_output_can_be_the_hosts_buffer),
        cmocka_unit_test(each_kind_of_input_reaches_a_callback),
        cmocka_unit_test(a_million_resources_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
