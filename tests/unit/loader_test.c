/* Finding backends and plugins, and saying why one cannot be used. */
#include "tests/runtime/support.h"

#include <sys/stat.h>
#include <unistd.h>

#define FOLDER WJIT_BUILD_DIR "/tests/backends"

static void expect_refusal(const char *backend, const char *part) {
    wj_engine *engine = NULL;
    expect_error(wj_engine_new(&CONFIG(.backends[WJ_TIER1] = backend), &engine), WJ_ERROR_PLUGIN, part);
}

static void copy_start(const char *from, const char *to) {
    char bytes[2000];
    FILE *in = fopen(from, "rb");
    FILE *out = fopen(to, "wb");
    assert_true(in && out);
    assert_int_equal(fwrite(bytes, 1, fread(bytes, 1, sizeof bytes, in), out), sizeof bytes);
    fclose(in);
    fclose(out);
}

static void each_bad_file_has_its_own_message(void **state) {
    (void)state;
    expect_refusal("nowhere", "there is no backend named \"nowhere\" in " WJIT_BUILD_DIR "/lib/wjit/backends");
    expect_refusal(FOLDER "/missing.so", "missing.so: there is no such file");
    expect_refusal(FOLDER, "it is not a file");
    expect_refusal(WJIT_SOURCE_DIR "/CMakeLists.txt", "it is not a shared object");
    expect_refusal(WJIT_BUILD_DIR "/lib/wjit/plugins/wasi.so", "does not export the symbol wjit_backend");
    copy_start(INTERP_PATH, FOLDER "/short");
    expect_refusal(FOLDER "/short", "it is cut short");
    unlink(FOLDER "/short");
    assert_int_equal(mkfifo(FOLDER "/short", 0600), 0);
    expect_refusal(FOLDER "/short", "it is not a file");
    unlink(FOLDER "/short");
}

static void each_bad_table_has_its_own_message(void **state) {
    (void)state;
    fill_blank(0, interpret)->abi_version = 99;
    expect_refusal(BLANK_PATH, "built for ABI version 99, and this wjit has version 1");
    fill_blank(0, interpret)->size = 8;
    expect_refusal(BLANK_PATH, "lacks a size");
    fill_blank(0, NULL);
    expect_refusal(BLANK_PATH, "has no compile function");
    fill_blank(0, interpret)->tiers = 1 << WJ_TIER0 | 1 << WJ_TIER_INSTRUMENTED;
    expect_refusal(BLANK_PATH, "filled-in cannot fill Tier1: it fills Tier0 and Instrumented Tier0");
}

static void add_to_list(void *data, const wj_backend_info *backend) {
    char *list = data;
    size_t used = strlen(list);
    snprintf(list + used, LOG_CAPACITY - used, "%s/%s/%u/%s ", backend->name, backend->version, backend->tiers,
             backend->error ? "broken" : "fine");
}

static void a_folder_adds_backends_by_either_name(void **state) {
    (void)state;
    static const char *const names[] = {"blank", "filled-in"};
    for (size_t i = 0; i < COUNT(names); i++) {
        fill_blank(0, interpret);
        world here;
        open_world(&here, CONFIG(.backend_path = "/no/such/folder:" FOLDER, .backends[WJ_TIER1] = names[i]));
        char list[LOG_CAPACITY] = "";
        wj_engine_list_backends(here.engine, add_to_list, list);
        assert_ptr_equal(strstr(list, "filled-in/7/7/fine "), list);
        assert_non_null(strstr(list, " interp/"));
        fill_blank(0, interpret)->abi_version = 0;
        wj_engine_list_backends(here.engine, add_to_list, list);
        assert_non_null(strstr(list, "blank.so//0/broken "));
        close_world(&here);
    }
}

static void the_working_directory_is_not_searched(void **state) {
    (void)state;
    fill_blank(0, interpret);
    assert_int_equal(chdir(FOLDER), 0);
    wj_engine *engine = NULL;
    wj_config config = CONFIG(.backend_path = "::", .backends[WJ_TIER1] = "blank");
    expect_error(wj_engine_new(&config, &engine), WJ_ERROR_PLUGIN, "there is no backend named");
    config.backends[WJ_TIER1] = "blank.so";
    expect_success(wj_engine_new(&config, &engine));
    wj_engine_free(engine);
}

static void a_plugin_defines_its_imports(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    expect_error(wj_define_plugin(here.store, "nowhere", NULL), WJ_ERROR_PLUGIN, "there is no plugin named");
    expect_error(wj_define_plugin(here.store, INTERP_PATH, NULL), WJ_ERROR_PLUGIN, "symbol wjit_plugin");
    wj_environment environment = {.directory_count = 1, .directories = &(wj_directory){FOLDER "/absent", "/", false}};
    expect_error(wj_define_plugin(here.store, "wasi", &environment), WJ_ERROR_USAGE, "no valid size");
    environment.size = sizeof environment;
    expect_error(wj_define_plugin(here.store, "wasi", &environment), WJ_ERROR_PLUGIN, "cannot open the directory");
    expect_success(wj_define_plugin(here.store, "wasi", NULL));
    add_instance(&here, "(module (import \"wasi_snapshot_preview1\" \"proc_exit\" (func (param i32)))"
                        "(func (export \"f\") (param i32) (result i32) (call 0 (local.get 0)) unreachable))");
    expect_error(try_call(&here, "f", 3, NULL), WJ_ERROR_EXIT, "status 3");
    close_world(&here);
}

typedef struct thrower {
    const wj_plugin_host *host;
    wj_extern tag;
} thrower;

/* Throws the byte at an address in the caller's second memory. */
static wj_error *throw_byte(void *data, wj_instance *caller, wj_slot *slots) {
    const thrower *plugin = data;
    wj_extern memory;
    assert_true(plugin->host->instance_export(caller, NAME("second"), &memory));
    wj_val byte = I32(plugin->host->memory_data(memory.memory, NULL)[slots[0].i32]);
    wj_exception *exception = NULL;
    wj_error *error = plugin->host->exception_new(plugin->tag.tag, &byte, 1, &exception);
    return error ? error : plugin->host->error_throw(exception);
}

static wj_error *unpack(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    const thrower *plugin = data;
    assert_ptr_equal(plugin->host->exception_tag(slots[0].ref), plugin->tag.tag);
    wj_val payload = {0};
    wj_error *error = plugin->host->exception_get(slots[0].ref, 0, &payload);
    slots[0].i32 = payload.i32;
    return error;
}

static wj_error *attach_thrower(const wj_plugin_host *host, wj_store *store, const wj_environment *environment,
                                void **state) {
    (void)environment;
    (void)state;
    static thrower plugin;
    plugin.host = host;
    expect_success(host->define_tag(store, "p", "tag", "i:"));
    assert_true(host->store_find(store, NAME("p"), NAME("tag"), &plugin.tag));
    expect_success(host->define_function(store, "p", "unpack", "x!:i", unpack, &plugin));
    return host->define_function(store, "p", "throw", "i:", throw_byte, &plugin);
}

static void a_plugin_throws_with_a_tag_of_its_own(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    blank_plugin()->attach = attach_thrower;
    expect_success(wj_define_plugin(here.store, BLANK_PATH, NULL));
    add_instance(&here,
                 "(module (import \"p\" \"tag\" (tag (param i32)))"
                 "(import \"p\" \"throw\" (func $throw (param i32)))"
                 "(import \"p\" \"unpack\" (func $unpack (param (ref exn)) (result i32)))"
                 "(memory 1) (memory (export \"second\") (data \"\\01\\15\"))"
                 "(func (export \"f\") (param i32) (result i32)"
                 "  (block (result i32 (ref exn)) (try_table (catch_ref 0 0) (call $throw (local.get 0))) unreachable)"
                 "  call $unpack i32.add))");
    assert_int_equal(call(&here, "f", 1), 42);
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bad_file_has_its_own_message),
        cmocka_unit_test(each_bad_table_has_its_own_message),
        cmocka_unit_test(a_folder_adds_backends_by_either_name),
        cmocka_unit_test(the_working_directory_is_not_searched),
        cmocka_unit_test(a_plugin_defines_its_imports),
        cmocka_unit_test(a_plugin_throws_with_a_tag_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
