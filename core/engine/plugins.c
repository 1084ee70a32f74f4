/* Loads a host plugin, and lets it define its imports. */
#include "core/base/error.h"
#include "core/engine/store.h"
#include "core/loader/library.h"

struct wj_attachment {
    wj_library library;
    void *state;
    wj_attachment *next;
};

static const wj_library_kind plugins = {"plugin", "plugins", "wjit_plugin",
                                        offsetof(wj_plugin, detach) + sizeof(void *)};

static const wj_plugin_host services = {
    .size = sizeof services,
    .abi_version = WJ_ABI_VERSION,
    .define_function = wj_define_function,
    .define_global = wj_define_global,
    .define_table = wj_define_table,
    .define_memory = wj_define_memory,
    .instance_memory = wj_instance_memory,
    .error_host = wj_error_host,
    .error_exit = wj_error_exit,
    .check_interrupt = wj_check_interrupt,
    .define_tag = wj_define_tag,
    .define_typed_global = wj_define_typed_global,
    .define_typed_table = wj_define_typed_table,
    .store_find = wj_store_find,
    .instance_export = wj_instance_export,
    .memory_data = wj_memory_data,
    .exception_new = wj_exception_new,
    .exception_tag = wj_exception_tag,
    .exception_get = wj_exception_get,
    .exception_keep = wj_exception_keep,
    .exception_release = wj_exception_release,
    .error_throw = wj_error_throw,
    .error_free = wj_error_free,
};

/* A plugin can only make errors that look like traps, but no guest has run. */
static wj_error *as_plugin_error(wj_error *error) {
    if (!error || wj_error_get_kind(error) == WJ_ERROR_RESOURCE) return error;
    wj_error *made = wj_error_new(WJ_ERROR_PLUGIN, "%s", wj_error_message(error));
    wj_error_free(error);
    return made;
}

wj_error *wj_define_plugin(wj_store *store, const char *plugin, const wj_environment *environment) {
    static const wj_environment empty = {.size = sizeof empty};
    if (environment && environment->size < offsetof(wj_environment, directories) + sizeof(void *))
        return wj_error_new(WJ_ERROR_USAGE, "the environment has no valid size: set it to sizeof(wj_environment)");
    wj_attachment *attachment = wj_store_allocate(store, sizeof *attachment);
    if (!attachment) return wj_error_out_of_memory();
    wj_error *error = wj_library_open(&plugins, NULL, plugin, &attachment->library);
    if (error) return error;
    /* Even a plugin that fails may have defined functions, so it stays loaded. */
    attachment->next = wj_whole_store_of(store)->plugins;
    wj_whole_store_of(store)->plugins = attachment;
    const wj_plugin *table = (const wj_plugin *)attachment->library.table;
    if (!table->attach) return wj_error_new(WJ_ERROR_PLUGIN, "the plugin has no attach function");
    return as_plugin_error(table->attach(&services, store, environment ? environment : &empty, &attachment->state));
}

void wj_detach_plugins(wj_attachment *attachments) {
    for (wj_attachment *attachment = attachments; attachment; attachment = attachment->next) {
        const wj_plugin *table = (const wj_plugin *)attachment->library.table;
        if (attachment->state && table->detach) table->detach(attachment->state);
        wj_library_close(&attachment->library);
    }
}
