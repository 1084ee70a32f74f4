/* Loads a host plugin, and lets it define its imports. */
#include <fcntl.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/engine/store.h"
#include "core/loader/library.h"

/* An engine keeps each that it has loaded: opening one costs more than all the rest of making a store. */
struct wj_loaded_plugin {
    wj_library library;
    wj_loaded_plugin *next;
    char name[]; /* as it was asked for */
};

typedef struct wj_attachment {
    const wj_plugin *plugin;
    void *state;
    const struct wj_attachment *earlier;
} attachment;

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
    .define_functions = wj_define_functions,
    .extern_get_type = wj_extern_get_type,
    .call = wj_call,
    .error_message = wj_error_message,
    .memory_grow = wj_memory_grow,
    .table_size = wj_table_size,
    .table_get = wj_table_get,
    .table_set = wj_table_set,
    .table_grow = wj_table_grow,
    .global_get = wj_global_get,
    .global_set = wj_global_set,
    .make_function = wj_make_function,
    .define_interfaces = wj_define_interfaces,
    .name_is_utf8 = wj_name_is_utf8,
};

/* A plugin can only make errors that look like traps, but no guest has run. */
static wj_error *as_plugin_error(wj_error *error) {
    if (!error || wj_error_get_kind(error) == WJ_ERROR_RESOURCE) return error;
    wj_error *made = wj_error_new(WJ_ERROR_PLUGIN, "%s", wj_error_message(error));
    wj_error_free(error);
    return made;
}

/* With the engine's lock held. */
static wj_error *find_or_load(wj_engine *engine, const char *name, const wj_plugin **plugin) {
    wj_loaded_plugin *loaded = engine->plugins;
    while (loaded && strcmp(loaded->name, name) != 0) loaded = loaded->next;
    if (!loaded) {
        loaded = malloc(sizeof *loaded + strlen(name) + 1);
        wj_error *error = loaded ? wj_library_open(&plugins, NULL, name, &loaded->library) : wj_error_out_of_memory();
        if (error || !loaded) {
            free(loaded);
            return error;
        }
        memcpy(loaded->name, name, strlen(name) + 1);
        loaded->next = engine->plugins;
        engine->plugins = loaded;
    }
    *plugin = (const wj_plugin *)loaded->library.table;
    return NULL;
}

static void detach(void *data) {
    const attachment *attached = data;
    if (attached->state && attached->plugin->detach) attached->plugin->detach(attached->state);
}

static const char *fault_of(const wj_stream *stream) {
    switch (stream->kind) {
    case WJ_STREAM_INHERIT:
    case WJ_STREAM_NOTHING: return NULL;
    case WJ_STREAM_DESCRIPTOR: return fcntl(stream->descriptor, F_GETFD) < 0 ? "a descriptor that is not open" : NULL;
    case WJ_STREAM_BUFFER: return stream->buffer ? NULL : "no buffer";
    case WJ_STREAM_CALLBACK: return stream->callback ? NULL : "no callback";
    }
    return "an unknown kind";
}

/* Whatever headers the host was built with, a plugin gets every field that this version has. */
static wj_error *complete_environment(const wj_environment *given, wj_environment *whole) {
    if (given && given->size < offsetof(wj_environment, streams))
        return wj_error_new(WJ_ERROR_USAGE, "the environment has no valid size: set it to sizeof(wj_environment)");
    if (given) memcpy(whole, given, given->size < sizeof *whole ? given->size : sizeof *whole);
    whole->size = sizeof *whole;
    for (int number = 0; number < WJ_STREAM_COUNT; number++) {
        const char *fault = fault_of(&whole->streams[number]);
        if (fault) return wj_error_new(WJ_ERROR_USAGE, "the environment's stream %d has %s", number, fault);
    }
    return NULL;
}

/* The plugin's attachment to a sibling, which may be NULL, if it can be joined; else NULL. */
static const attachment *find_joinable(const wj_store *sibling, const wj_plugin *plugin) {
    if (!sibling || plugin->size < offsetof(wj_plugin, join) + sizeof plugin->join || !plugin->join) return NULL;
    const attachment *found = wj_whole_store_of(sibling)->attachments;
    while (found && found->plugin != plugin) found = found->earlier;
    return found;
}

static wj_error *attach(wj_store *store, attachment *attached, const wj_environment *environment) {
    const wj_plugin *plugin = attached->plugin;
    if (!plugin->attach) return wj_error_new(WJ_ERROR_PLUGIN, "the plugin has no attach function");
    const attachment *joined = find_joinable(environment->sibling, plugin);
    wj_error *error = joined ? plugin->join(&services, store, joined->state, &attached->state)
                             : plugin->attach(&services, store, environment, &attached->state);
    if (error) return as_plugin_error(error);
    attached->earlier = wj_whole_store_of(store)->attachments;
    wj_whole_store_of(store)->attachments = attached;
    return NULL;
}

wj_error *wj_define_plugin(wj_store *store, const char *plugin, const wj_environment *environment) {
    wj_environment whole = {0};
    wj_error *error = complete_environment(environment, &whole);
    if (error) return error;
    attachment *attached = wj_store_allocate(store, sizeof *attached);
    if (!attached) return wj_error_out_of_memory();
    wj_engine *engine = wj_engine_of(store);
    pthread_mutex_lock(&engine->plugins_lock);
    error = find_or_load(engine, plugin, &attached->plugin);
    pthread_mutex_unlock(&engine->plugins_lock);
    if (!error) error = wj_store_on_free(store, detach, attached);
    return error ? error : attach(store, attached, &whole);
}

void wj_close_plugins(wj_engine *engine) {
    for (wj_loaded_plugin *loaded = engine->plugins, *next = NULL; loaded; loaded = next) {
        next = loaded->next;
        wj_library_close(&loaded->library);
        free(loaded);
    }
}
