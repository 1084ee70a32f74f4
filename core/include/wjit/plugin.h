/* The host plugin ABI. A plugin is a shared object that exports one table, `wjit_plugin`, and gives a store imports.
 * It imports nothing from wjit: the core passes its services in another table. Plugins are trusted code. */
#ifndef WJIT_PLUGIN_H
#define WJIT_PLUGIN_H

#include "types.h"

/* A directory that the guest may use. Frozen. */
typedef struct wj_directory {
    const char *host_path, *guest_path;
    bool read_only;
} wj_directory;

/* What the guest is run with. It is valid only while a plugin is being attached. */
typedef struct wj_environment {
    uint32_t size; /* of this struct */
    uint32_t argument_count, variable_count, directory_count;
    const char *const *arguments; /* the program's name first */
    const char *const *variables; /* NAME=VALUE */
    const wj_directory *directories;
} wj_environment;

/* The core's services, for the thread that is using the store. Each is the function of wjit.h with the same name after
 * "wj_". The table is never freed. Check `size` before using an entry that an older wjit may lack. */
typedef struct wj_plugin_host {
    uint32_t size; /* of this struct */
    uint32_t abi_version;
    wj_error *(*define_function)(wj_store *store, const char *module, const char *name, const char *signature,
                                 wj_host_function function, void *data);
    wj_error *(*define_global)(wj_store *store, const char *module, const char *name, wj_val value, bool is_mutable);
    wj_error *(*define_table)(wj_store *store, const char *module, const char *name, wj_type type, wj_limits limits);
    wj_error *(*define_memory)(wj_store *store, const char *module, const char *name, wj_limits limits);
    uint8_t *(*instance_memory)(wj_instance *instance, size_t *size);
    wj_error *(*error_host)(const char *message);
    wj_error *(*error_exit)(uint32_t status);
    wj_error *(*check_interrupt)(wj_instance *instance);
    wj_error *(*define_tag)(wj_store *store, const char *module, const char *name, const char *signature);
    wj_error *(*define_typed_global)(wj_store *store, const char *module, const char *name, const char *type,
                                     wj_val value, bool is_mutable);
    wj_error *(*define_typed_table)(wj_store *store, const char *module, const char *name, const char *type,
                                    wj_limits limits, wj_val element);
    bool (*store_find)(wj_store *store, wj_name module, wj_name name, wj_extern *found);
    bool (*instance_export)(wj_instance *instance, wj_name name, wj_extern *found);
    uint8_t *(*memory_data)(wj_memory *memory, size_t *size);
    wj_error *(*exception_new)(const wj_tag *tag, const wj_val *payload, size_t count, wj_exception **exception);
    const wj_tag *(*exception_tag)(const wj_exception *exception);
    wj_error *(*exception_get)(const wj_exception *exception, size_t position, wj_val *value);
    void (*exception_keep)(wj_exception *exception);
    void (*exception_release)(wj_exception *exception);
    wj_error *(*error_throw)(wj_exception *exception);
    void (*error_free)(wj_error *error);
} wj_plugin_host;

typedef struct wj_plugin {
    uint32_t size; /* of this struct */
    uint32_t abi_version;
    const char *name;
    const char *version;
    /* Defines the plugin's imports in a store, and may set `*state`. Called once for each store, on the thread that is
     * using it, so for several stores at once. The core takes any error. */
    wj_error *(*attach)(const wj_plugin_host *host, wj_store *store, const wj_environment *environment, void **state);
    /* Frees a `state` that is not NULL on the thread that frees its store, even if attach failed. It must not use the
     * store. May be NULL. */
    void (*detach)(void *state);
} wj_plugin;

/* The one symbol that a plugin defines. */
extern WJ_EXPORT const wj_plugin wjit_plugin;

#endif
