/* The `spectest` module that the official scripts import: functions that print their arguments to standard output, four
 * globals, two tables and a memory. */
#include <inttypes.h>
#include <stdio.h>

#include <wjit/plugin.h>

static const char MODULE[] = "spectest";

static const struct {
    const char *name, *signature;
} PRINTERS[] = {
    {"print", ":"},      {"print_i32", "i:"},      {"print_i64", "l:"},      {"print_f32", "f:"},
    {"print_f64", "d:"}, {"print_i32_f32", "if:"}, {"print_f64_f64", "dd:"},
};

static const struct {
    const char *name;
    wj_val value;
} GLOBALS[] = {
    {"global_i32", {.type = WJ_I32, .i32 = 666}},
    {"global_i64", {.type = WJ_I64, .i64 = 666}},
    {"global_f32", {.type = WJ_F32, .f32 = 666.6F}},
    {"global_f64", {.type = WJ_F64, .f64 = 666.6}},
};

/* `data` is the function's signature. */
static wj_error *print(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    for (const char *type = data; *type != ':'; type++, slots++) {
        switch (*type) {
        case 'i': printf("%" PRId32 " : i32\n", (int32_t)slots->i32); break;
        case 'l': printf("%" PRId64 " : i64\n", (int64_t)slots->i64); break;
        case 'f': printf("%.9g : f32\n", slots->f32); break;
        default: printf("%.17g : f64\n", slots->f64);
        }
    }
    return NULL;
}

static wj_error *attach(const wj_plugin_host *host, wj_store *store, const wj_environment *environment, void **state) {
    (void)environment;
    (void)state;
    wj_error *error = NULL;
    for (size_t i = 0; !error && i < sizeof PRINTERS / sizeof PRINTERS[0]; i++) {
        const char *signature = PRINTERS[i].signature;
        error = host->define_function(store, MODULE, PRINTERS[i].name, signature, print, (void *)signature);
    }
    for (size_t i = 0; !error && i < sizeof GLOBALS / sizeof GLOBALS[0]; i++)
        error = host->define_global(store, MODULE, GLOBALS[i].name, GLOBALS[i].value, false);
    wj_limits table = {.min = 10, .max = 20, .has_max = true}, memory = {.min = 1, .max = 2, .has_max = true};
    if (!error) error = host->define_table(store, MODULE, "table", WJ_FUNCREF, table);
    table.is_64 = true;
    if (!error) error = host->define_table(store, MODULE, "table64", WJ_FUNCREF, table);
    if (!error) error = host->define_memory(store, MODULE, "memory", memory);
    return error;
}

const wj_plugin wjit_plugin = {
    .size = sizeof(wj_plugin),
    .abi_version = WJ_ABI_VERSION,
    .name = MODULE,
    .version = WJIT_VERSION,
    .attach = attach,
};
