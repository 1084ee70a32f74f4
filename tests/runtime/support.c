/* Sets up engines and instances for tests, and checks what they report. */
#include "support.h"

#include <dlfcn.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000 };

static void record(void *data, const wj_compile_event *event) {
    world *here = data;
    pthread_mutex_lock(&here->lock);
    size_t used = strlen(here->log);
    snprintf(here->log + used, sizeof here->log - used, "%s%s:%d%s%s", used ? " " : "", event->function, event->tier,
             event->at_loop ? "@" : "", event->declined ? "!" : "");
    snprintf(here->cause, sizeof here->cause, "%s", event->cause);
    snprintf(here->notes, sizeof here->notes, "%s", event->notes);
    snprintf(here->declined, sizeof here->declined, "%s", event->declined ? event->declined : "");
    here->compiler = pthread_self();
    pthread_mutex_unlock(&here->lock);
}

static void record_warning(void *data, const char *message) {
    world *here = data;
    pthread_mutex_lock(&here->lock);
    here->warnings++;
    snprintf(here->warning, sizeof here->warning, "%s", message);
    pthread_mutex_unlock(&here->lock);
}

void open_world(world *here, wj_config config) {
    *here = (world){.lock = PTHREAD_MUTEX_INITIALIZER};
    config.on_compile = record;
    config.on_warning = record_warning;
    config.callback_data = here;
    expect_success(wj_engine_new(&config, &here->engine));
    expect_success(wj_store_new(here->engine, &here->store));
}

void close_world(world *here) {
    wj_store_free(here->store);
    wj_engine_free(here->engine);
}

wj_module *load_text(wj_engine *engine, const char *text) {
    wj_module *module = NULL;
    expect_success(wj_module_load(engine, text, strlen(text), "folder/test.wat", &module));
    return module;
}

wj_error *try_instance(world *here, const char *text) {
    wj_module *module = load_text(here->engine, text);
    wj_error *error = wj_instantiate(here->store, module, &here->instance);
    wj_module_free(module);
    return error;
}

wj_instance *add_instance(world *here, const char *text) {
    expect_success(try_instance(here, text));
    return here->instance;
}

wj_error *try_call(world *here, const char *name, int32_t argument, int32_t *result) {
    wj_val value = I32(argument);
    wj_error *error = wj_call(wj_instance_func(here->instance, name), &value, 1, &value, 1);
    if (result) *result = value.i32;
    return error;
}

int32_t call(world *here, const char *name, int32_t argument) {
    int32_t result = 0;
    expect_success(try_call(here, name, argument, &result));
    return result;
}

void expect_log(world *here, const char *expected) {
    char log[LOG_CAPACITY];
    pthread_mutex_lock(&here->lock);
    memcpy(log, here->log, sizeof log);
    here->log[0] = '\0';
    pthread_mutex_unlock(&here->lock);
    assert_string_equal(log, expected);
}

void wait_for_log(world *here, const char *part) {
    for (int waited = 0; waited < PATIENCE_MS; waited++) {
        pthread_mutex_lock(&here->lock);
        bool found = strstr(here->log, part) != NULL;
        pthread_mutex_unlock(&here->lock);
        if (found) return;
        usleep(1000);
    }
    fail_msg("\"%s\" never came; the log is \"%s\"", part, here->log);
}

void run_on_thread(size_t stack_size, void *(*work)(void *data), void *data) {
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    void *stack = malloc(stack_size); /* glibc might reuse a larger one */
    assert_int_equal(pthread_attr_setstack(&attributes, stack, stack_size), 0);
    assert_int_equal(pthread_create(&thread, &attributes, work, data), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
    free(stack);
}

void expect_success(const wj_error *error) {
    if (error) fail_msg("unexpected error: %s", wj_error_message(error));
}

void expect_error(wj_error *error, wj_error_kind kind, const char *part) {
    assert_non_null(error);
    if (!strstr(wj_error_message(error), part)) fail_msg("\"%s\" lacks \"%s\"", wj_error_message(error), part);
    assert_int_equal(wj_error_get_kind(error), kind);
    wj_error_free(error);
}

void expect_trap(wj_error *error, wj_trap cause) {
    assert_non_null(error);
    if (wj_error_trap(error) != cause) fail_msg("expected trap %d, got: %s", cause, wj_error_message(error));
    wj_error_free(error);
}

void expect_trace(const wj_error *error, const char *expected) {
    assert_non_null(error);
    const wj_trace *trace = wj_error_trace(error);
    char names[LOG_CAPACITY] = "";
    for (size_t i = 0; i < trace->count; i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? " " : "", trace->frames[i].function);
    }
    assert_string_equal(names, expected);
}

static void *open_table(const char *path, const char *symbol) {
    void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    assert_non_null(library);
    void *table = dlsym(library, symbol);
    dlclose(library);
    return table;
}

wj_plugin *blank_plugin(void) {
    wj_plugin *table = open_table(BLANK_PATH, "wjit_plugin");
    *table = (wj_plugin){.size = sizeof *table, .abi_version = WJ_ABI_VERSION, .name = "filled-in", .version = "7"};
    return table;
}

static const wj_backend *interpreter;

bool interpret(wj_request *request) { return interpreter->compile(request); }

wj_backend *fill_blank(uint32_t abilities, bool (*compile)(wj_request *request)) {
    interpreter = open_table(INTERP_PATH, "wjit_backend");
    wj_backend *table = open_table(BLANK_PATH, "wjit_backend");
    *table = (wj_backend){.size = sizeof *table,
                          .abi_version = WJ_ABI_VERSION,
                          .name = "filled-in",
                          .version = "7",
                          .tiers = (1U << WJ_TIER_COUNT) - 1,
                          .abilities = abilities,
                          .compile = compile,
                          .release = interpreter->release};
    return table;
}

static const wj_backend *mixed_backends[MIXED_BACKENDS];
static unsigned current_mix;

static const wj_backend *backend_in_mix(const wj_function *function) {
    unsigned digits = current_mix;
    for (uint32_t i = function->module->imported_function_count; i < function->index; i++) digits /= MIXED_BACKENDS;
    return mixed_backends[digits % MIXED_BACKENDS];
}

static bool compile_mixed(wj_request *request) {
    bool compiled = backend_in_mix(request->code->function)->compile(request);
    assert_true(compiled); /* or else the interpreter would quietly stand in */
    return compiled;
}

static void release_mixed(wj_code *code) {
    const wj_backend *backend = backend_in_mix(code->function);
    if (backend->release) backend->release(code);
}

void open_mixed(world *here, wj_config config, unsigned mix) {
    mixed_backends[0] = open_table(INTERP_PATH, "wjit_backend");
    mixed_backends[1] = open_table(WJIT_BUILD_DIR "/lib/wjit/backends/x64.so", "wjit_backend");
    mixed_backends[2] = open_table(WJIT_BUILD_DIR "/examples/reference.so", "wjit_backend");
    current_mix = mix;
    fill_blank(WJ_CAN_SHARE, compile_mixed)->release = release_mixed;
    config.backends[WJ_TIER0] = BLANK_PATH;
    config.verify = true;
    open_world(here, config);
}
