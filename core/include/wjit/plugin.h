/* The host plugin ABI. A plugin is a shared object that exports one table, `wjit_plugin`, and gives a store imports.
 * It imports nothing from wjit: the core passes its services in another table. Plugins are trusted code. */
#ifndef WJIT_PLUGIN_H
#define WJIT_PLUGIN_H

#include "component.h"
#include "types.h"

/* A directory that the guest may use. Frozen. */
typedef struct wj_directory {
    const char *host_path, *guest_path;
    bool read_only;
} wj_directory;

/* The host's bytes, as a guest's input or as room for its output. Frozen. */
typedef struct wj_buffer {
    void *bytes;
    size_t size;
    size_t used; /* how many have been read or written so far */
} wj_buffer;

typedef enum wj_stream_kind {
    WJ_STREAM_INHERIT = 0,    /* the process's own */
    WJ_STREAM_NOTHING = 1,    /* input is empty, and output is dropped */
    WJ_STREAM_DESCRIPTOR = 2, /* which the host keeps open until the store is freed, and closes itself */
    WJ_STREAM_BUFFER = 3,     /* which must outlive the store. Writing to a full one fails with ENOSPC */
    WJ_STREAM_CALLBACK = 4,
} wj_stream_kind;

/* Fills, or takes, at most `size` bytes, which is not 0. Returns how many, 0 at the end of input, or minus an errno.
 * It runs on the guest's thread, may block, and must not use the store. */
typedef ptrdiff_t (*wj_stream_callback)(void *data, void *bytes, size_t size);

/* Where one of a guest's standard streams leads. Only the fields of its kind are read. Frozen. */
typedef struct wj_stream {
    wj_stream_kind kind;
    int descriptor;
    wj_buffer *buffer;
    wj_stream_callback callback;
    void *data; /* for the callback */
} wj_stream;

enum { WJ_STDIN = 0, WJ_STDOUT = 1, WJ_STDERR = 2, WJ_STREAM_COUNT = 3 };

enum { WJ_ALLOW_NETWORK = 1 }; /* sockets, and looking up names */

/* What the guest is run with. It is valid only while a plugin is being attached. */
typedef struct wj_environment {
    uint32_t size; /* of this struct */
    uint32_t argument_count, variable_count, directory_count;
    const char *const *arguments; /* the program's name first */
    const char *const *variables; /* NAME=VALUE */
    const wj_directory *directories;
    wj_stream streams[WJ_STREAM_COUNT];
    uint64_t permissions; /* WJ_ALLOW_* */
    /* NULL, or a store that runs another thread of the same guest, and that the calling thread is using. A plugin that
     * is attached there, and can be joined, then serves both from one state, and the other fields are not read. */
    wj_store *sibling;
} wj_environment;

/* The core's services, for the thread that is using the store. Each is the function of wjit.h or component.h with the
 * same name after "wj_". The table is never freed. Check `size` before using an entry that an older wjit may lack. */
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
    wj_error *(*define_functions)(wj_store *store, const wj_named_function *functions, size_t count);
    wj_extern_type (*extern_get_type)(wj_extern value);
    wj_error *(*call)(const wj_func *func, const wj_val *args, size_t arg_count, wj_val *results, size_t result_count);
    const char *(*error_message)(const wj_error *error);
    wj_error *(*memory_grow)(wj_memory *memory, uint64_t pages);
    uint64_t (*table_size)(const wj_table *table);
    wj_error *(*table_get)(const wj_table *table, uint64_t position, wj_val *value);
    wj_error *(*table_set)(wj_table *table, uint64_t position, wj_val value);
    wj_error *(*table_grow)(wj_table *table, uint64_t count, wj_val value);
    wj_val (*global_get)(const wj_global *global);
    wj_error *(*global_set)(wj_global *global, wj_val value);
    wj_error *(*make_function)(wj_store *store, const char *signature, wj_host_function function, void *data,
                               wj_func **func);
    wj_error *(*define_interfaces)(wj_store *store, const wj_wit_interface *interfaces, size_t count, void *data);
    bool (*name_is_utf8)(wj_name text);
} wj_plugin_host;

typedef struct wj_plugin {
    uint32_t size; /* of this struct */
    uint32_t abi_version;
    const char *name;
    const char *version;
    /* Defines the plugin's imports in a store, and may set `*state`. Called once for each store, on the thread that is
     * using it, so for several stores at once. The core takes any error. The plugin stays loaded until the engine
     * is freed. */
    wj_error *(*attach)(const wj_plugin_host *host, wj_store *store, const wj_environment *environment, void **state);
    /* Frees a `state` that is not NULL on the thread that frees its store, even if attach failed. It must not use the
     * store. May be NULL. */
    void (*detach)(void *state);
    /* Takes the place of attach for a store with a wj_environment.sibling, whose state is `sibling`. The two stores
     * then run at once, and either may be freed first. May be NULL. */
    wj_error *(*join)(const wj_plugin_host *host, wj_store *store, void *sibling, void **state);
} wj_plugin;

/* The one symbol that a plugin defines. */
extern WJ_EXPORT const wj_plugin wjit_plugin;

#endif
