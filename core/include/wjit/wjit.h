/* The C API of wjit.
 *
 * An engine holds the settings and the backends. A module is validated Wasm with its code and profile, which all its
 * instances share. A store owns instances, and the memories, tables, globals and host functions that they use; all of
 * those go with it, and none may be used in another store. Free an engine after its modules and stores.
 *
 * A shared memory is the exception, and is how a guest has threads: each is a store of its own. wj_define_extern and
 * wj_instantiate_with take one from any store of the same engine, whichever thread is using that. It never moves, any
 * thread may read or grow it, and it lasts until the last store that was given it is freed.
 *
 * Any thread may use an engine or a module at any time. A store belongs to one thread at a time, wj_store_interrupt
 * aside. An engine cannot be used in a forked child.
 *
 * A function that can fail returns NULL, or an error for the caller to free. Strings and structs that are passed in
 * are copied; a callback's `data` is not, and must outlive the engine or store that has the callback. A pointer may be
 * NULL only where that is stated, and for each function that frees. */
#ifndef WJIT_WJIT_H
#define WJIT_WJIT_H

#include "plugin.h"
#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Of the library that is running, such as "1.2.3". Never freed. */
WJ_EXPORT const char *wj_version(void);

/* Writes a name as safe, terminated text, with control characters and invalid UTF-8 as escapes. A name that does not
 * fit is cut short and ends in "...". Returns `buffer`. */
WJ_EXPORT char *wj_name_escape(wj_name name, char *buffer, size_t capacity);
/* The same for the name of the function with this index, which is written as "func[3]" if the name is empty. */
WJ_EXPORT char *wj_name_function(wj_name name, uint32_t index, char *buffer, size_t capacity);

/* Writes a type as wjit's messages do: "i32", or "(ref null func#3)" where the signature's id is 3. Returns `buffer`.
 */
enum { WJ_TYPE_TEXT_CAPACITY = 64 };
WJ_EXPORT char *wj_type_text(wj_type type, wj_refinement refinement, char buffer[WJ_TYPE_TEXT_CAPACITY]);

/* ---- Errors. Their strings are safe to print, and live until the error is freed. An error may pass to another thread,
 * and outlive its engine. */

typedef enum wj_error_kind {
    WJ_ERROR_USAGE = 0,       /* the API was given something wrong */
    WJ_ERROR_MALFORMED = 1,   /* not WebAssembly's binary or text format */
    WJ_ERROR_INVALID = 2,     /* well formed, but fails validation */
    WJ_ERROR_UNSUPPORTED = 3, /* needs a feature, which the message names, that wjit lacks */
    WJ_ERROR_UNLINKABLE = 4,
    WJ_ERROR_TRAP = 5,
    WJ_ERROR_EXIT = 6,       /* the guest asked to exit */
    WJ_ERROR_RESOURCE = 7,   /* out of memory, or past a limit */
    WJ_ERROR_PLUGIN = 8,     /* a backend or plugin did not load, or no backend took a function */
    WJ_ERROR_FILE = 9,       /* a file could not be read or written */
    WJ_ERROR_EXCEPTION = 10, /* the guest threw, and nothing caught it */
} wj_error_kind;

/* One call in a backtrace. Frozen. */
typedef struct wj_trace_frame {
    const char *module, *function;
    uint32_t function_index;
    uint32_t offset; /* in the module's binary form */
} wj_trace_frame;

/* A place in the source that a module was made from, by its DWARF or in its text. Frozen. */
typedef struct wj_source_place {
    const char *inlined;   /* the function that it is in, if the source's compiler inlined that; else NULL */
    const char *file;      /* empty if it is unknown */
    uint32_t line, column; /* each counts from 1, and is 0 if it is unknown */
} wj_source_place;

/* One call's places, innermost first: one in each inlined function, and the last in the call's own. Frozen. */
typedef struct wj_trace_source {
    const wj_source_place *places;
    size_t count; /* 0 where the module does not say */
} wj_trace_source;

/* The body of a frame's function. Frozen. */
typedef struct wj_trace_body {
    const wj_module *module; /* which may have been freed since */
    uint32_t offset;         /* of its start in that */
} wj_trace_body;

/* Calls, innermost first. A deep trace keeps both of its ends: `omitted` calls are missing before frames[gap]. */
typedef struct wj_trace {
    const wj_trace_frame *frames;
    size_t count, gap, omitted;
    const wj_trace_source *sources; /* one for each frame */
    const wj_trace_body *bodies;    /* likewise */
} wj_trace;

WJ_EXPORT wj_error_kind wj_error_get_kind(const wj_error *error);
/* The cause and the place, with no final newline. A trap's starts with the words of the official test suite. */
WJ_EXPORT const char *wj_error_message(const wj_error *error);
WJ_EXPORT wj_trap wj_error_trap(const wj_error *error);          /* WJ_TRAP_NONE for an error of another kind */
WJ_EXPORT const wj_trace *wj_error_trace(const wj_error *error); /* never NULL, but may be empty */
/* For an access out of bounds: the first of its addresses that the memory lacks; for a copy or a fill, any such.
 * Returns false for another error, or if the backend did not say. */
WJ_EXPORT bool wj_error_address(const wj_error *error, uint64_t *address);
WJ_EXPORT uint32_t wj_error_exit_status(const wj_error *error);
/* What was thrown, which the error keeps; NULL for an error of another kind. */
WJ_EXPORT wj_exception *wj_error_exception(const wj_error *error);
WJ_EXPORT void wj_error_free(wj_error *error);

/* For host functions to return: a WJ_TRAP_HOST with this message, and an exit. */
WJ_EXPORT wj_error *wj_error_host(const char *message);
WJ_EXPORT wj_error *wj_error_exit(uint32_t status);
/* For a host function to throw an exception. Any WJ_ERROR_EXCEPTION that it returns is thrown in its caller, unless the
 * exception is another store's: then nothing can catch it. */
WJ_EXPORT wj_error *wj_error_throw(wj_exception *exception);

/* ---- Engines. */

/* A finished or declined compilation. It is valid during the callback, and its strings are safe to print. */
typedef struct wj_compile_event {
    const char *module, *function;
    uint32_t function_index;
    const wj_functype *type; /* the function's own, even at a loop */
    wj_tier tier;
    bool at_loop;
    bool from_cache; /* an earlier run compiled it, and gave the notes and decisions if it was asked for those */
    const char *backend;
    const char *cause;              /* such as "call 31" */
    const char *declined;           /* the reason, or NULL if it was compiled */
    const char *notes;              /* what the backend said of its work; may be empty */
    uint64_t start_ns, duration_ns; /* since the engine was made */
    uint32_t wasm_bytes, ir_instructions, code_bytes;
    const char *decisions; /* under wj_config.explain: lines of a module offset in hex, a colon and a reason */
    const wj_module *owner;
    const void *machine_code; /* where its `code_bytes` start, or NULL */
} wj_compile_event;

typedef enum wj_features { WJ_FEATURES_ALL = 0, WJ_FEATURES_2_0 = 1 } wj_features;

/* AUTO takes guard pages, unless the address space is limited. */
typedef enum wj_bounds { WJ_BOUNDS_AUTO = 0, WJ_BOUNDS_GUARDED = 1, WJ_BOUNDS_EXPLICIT = 2 } wj_bounds;

enum { WJ_DEFAULT_CACHE_LIMIT = 1 << 30 };

/* Start from `wj_config config = WJ_CONFIG_INIT`. A field left at zero takes its default. An older libwjit refuses a
 * config that sets a field which it lacks. */
typedef struct wj_config {
    uint32_t size;           /* of this struct */
    uint32_t call_threshold; /* calls in each of the two lower tiers */
    uint32_t osr_threshold;  /* back edges in each of them */
    bool no_pgo;
    bool sync_compile;
    bool only; /* run every function in only_tier */
    bool lazy_validation;
    bool verify; /* check all IR, and ask backends to check themselves */
    bool dump_ir, dump_asm;
    bool explain; /* asks backends for wj_compile_event.decisions */
    wj_tier only_tier;
    wj_features features;
    wj_bounds bounds;
    const char *backends[WJ_TIER_COUNT]; /* a name, or a path to a shared object */
    const char *backend_path;            /* folders, parted by colons, searched before the installed ones */
    const char *const *backend_options;  /* NAME=VALUE, ending in NULL; each must be one that a backend lists */
    const char *dump_function;           /* a name, raw or demangled, or an index; NULL for all */
    bool perf_map;                       /* names machine code in /tmp/perf-PID.map */
    uint64_t max_memory;                 /* bytes past which memory.grow fails, and of structs and arrays */
    uint64_t max_stack;                  /* bytes */
    /* Called on whichever thread compiled, one call at a time. They must not call into the engine. */
    void (*on_compile)(void *data, const wj_compile_event *event);
    void (*on_dump)(void *data, const char *text);
    void *callback_data;
    /* Called like those two: once if the system keeps hot code from being optimized, and once if the cache is unsafe.
     */
    void (*on_warning)(void *data, const char *message);
    /* The host's callbacks run on their thread's own stack if it has this many bytes free, or else on the guest's. */
    uint32_t host_stack;
    /* For a host whose threads block signals around some calls, but not their first. Each call then makes system calls.
     */
    bool check_signal_mask;
    bool no_recompile; /* a function's first code in Tier1 is whole, thorough, and its last */
    bool fuel;         /* code pays for its work: see wj_store_set_fuel */
    bool gc_stress;    /* collect at every allocation, and overwrite what is freed: for tests */
    bool gdb;          /* describes machine code to gdb, and lets that set breakpoints in it; implies sync_compile */
    bool jitdump;      /* describes it to perf, in ./jit-PID.dump, and has it keep a frame pointer */
    /* Relaxed SIMD gives the results that are fastest on this processor, in every tier. */
    bool native_relaxed_simd;
    uint8_t reserved[1];
    /* About how many instructions a small function runs in its first code from Tier1, before it is profiled and
     * compiled again. The other limits of recompiling are in proportion. */
    uint32_t recompile_threshold;
    /* Where optimized code is kept from one run to the next; NULL for nowhere. It is made when first needed. */
    const char *cache_folder;
    uint64_t cache_limit; /* bytes; WJ_DEFAULT_CACHE_LIMIT */
    /* Called like on_compile, with what was found in the cache for a module, or saved; or why not. */
    void (*on_cache)(void *data, const char *module, const char *message);
} wj_config;

#ifdef __cplusplus
static inline wj_config wj_default_config() {
    wj_config config = wj_config();
    config.size = sizeof config;
    return config;
}
#define WJ_CONFIG_INIT wj_default_config()
#else
#define WJ_CONFIG_INIT                                                                                                 \
    { .size = sizeof(wj_config) }
#endif

/* `config` may be NULL. Backends that it names are loaded now, as are all if it has backend options; the others when
 * first needed. */
WJ_EXPORT wj_error *wj_engine_new(const wj_config *config, wj_engine **engine);
/* Cancels any compilation, and waits for it to notice. A process may exit without freeing its engine. */
WJ_EXPORT void wj_engine_free(wj_engine *engine);
/* Ends the run for its backends, which may then write what they have gathered. wj_engine_free does so too, but cannot
 * tell of a failure. Only the first call does anything. */
WJ_EXPORT wj_error *wj_engine_finish(wj_engine *engine);
/* No callback of the config is running, or will start, once this returns. For a process that is about to exit. */
WJ_EXPORT void wj_engine_silence(wj_engine *engine);

/* Valid during the callback. */
typedef struct wj_backend_info {
    const char *name, *version, *path;
    uint32_t tiers;    /* a bit for each wj_tier */
    const char *error; /* why it cannot be used, or NULL */
} wj_backend_info;

/* Visits each shared object in the backend folders, in the order of the search. */
WJ_EXPORT void wj_engine_list_backends(wj_engine *engine, void (*visit)(void *data, const wj_backend_info *backend),
                                       void *data);

/* Like wj_name_escape, but first turns a symbol of C++ or Rust back into its name. */
WJ_EXPORT char *wj_name_demangle(wj_engine *engine, wj_name name, char *buffer, size_t capacity);

/* ---- Modules. */

/* An import or an export. It lives as long as its module. */
typedef struct wj_extern_info {
    wj_name module; /* of an import */
    wj_name name;
    wj_extern_kind kind;
    uint32_t index;
    const wj_functype *functype; /* of a function or a tag */
    wj_limits limits;            /* of a table or a memory, as declared */
    wj_refinement refinement;    /* of `type` */
    wj_type type;                /* of a global, or of a table's elements */
    bool is_mutable;             /* of a global */
} wj_extern_info;

/* Loads binary or text, told apart by content. `path` names the source in messages, and its stem names a module that
 * has no name of its own; it may be NULL. The bytes are copied. */
WJ_EXPORT wj_error *wj_module_load(wj_engine *engine, const void *bytes, size_t size, const char *path,
                                   wj_module **module);
/* The same from a file, or from standard input for "-". */
WJ_EXPORT wj_error *wj_module_load_file(wj_engine *engine, const char *path, wj_module **module);
/* The same, but takes only the binary format. */
WJ_EXPORT wj_error *wj_module_load_binary(wj_engine *engine, const void *bytes, size_t size, const char *path,
                                          wj_module **module);
/* Its instances keep it alive for as long as they need it. */
WJ_EXPORT void wj_module_free(wj_module *module);

/* NULL past the last. */
WJ_EXPORT const wj_extern_info *wj_module_import(const wj_module *module, size_t position);
WJ_EXPORT const wj_extern_info *wj_module_export(const wj_module *module, size_t position);

/* ---- The cache, for an engine whose config has a cache_folder. It changes no result, and no run fails for its sake.
 */

/* Adds what each module has learnt and compiled, in a few percent of the time since it was loaded. Freeing a module
 * does the same, so this is for a host that runs for long, or exits without freeing. */
WJ_EXPORT void wj_engine_save_cache(wj_engine *engine);

/* Finishes a module's entry, however long that takes: each function that has run, or if none has, every one. `progress`
 * may be NULL. */
WJ_EXPORT wj_error *wj_module_compile(wj_module *module, void (*progress)(void *data, uint32_t done, uint32_t total),
                                      void *data);

typedef struct wj_cache_entry {
    const char *module; /* its name */
    uint64_t bytes;
    int64_t last_use; /* in seconds since 1970 */
    bool is_draft;    /* no run has yet been long enough to copy all of the module */
} wj_cache_entry;

/* Visits the entries of every build, the latest used first. */
WJ_EXPORT wj_error *wj_engine_list_cache(wj_engine *engine, void (*visit)(void *data, const wj_cache_entry *entry),
                                         void *data);
/* Removes them, and no other file. Modules that are using one go on. */
WJ_EXPORT wj_error *wj_engine_clear_cache(wj_engine *engine);

/* ---- Saved profiles: JSON files, from which a later run knows at once what is hot. They change no result. */

/* It belongs to no engine, and any thread may read it. */
typedef struct wj_saved_profile wj_saved_profile;

/* It lives as long as its profile. */
typedef struct wj_saved_function_info {
    const char *name; /* safe to print; may be empty */
    uint64_t hash;
    uint32_t index;           /* in the module that was profiled */
    bool hot, by_loop;        /* whether it asked for Tier1, and whether a loop was the cause */
    uint64_t calls, branches; /* counted in the middle tier */
} wj_saved_function_info;

/* Writes what the module has counted, added to any saved profile that it uses. The file is replaced atomically. */
WJ_EXPORT wj_error *wj_module_save_profile(wj_module *module, const char *path);

/* A file of a later version is WJ_ERROR_UNSUPPORTED. */
WJ_EXPORT wj_error *wj_saved_profile_read(const char *path, wj_saved_profile **profile);
/* Hottest first; NULL past the last. */
WJ_EXPORT const wj_saved_function_info *wj_saved_profile_function(const wj_saved_profile *profile, size_t position);
WJ_EXPORT void wj_saved_profile_free(wj_saved_profile *profile);

/* Copies the counts of each function that the module has too, and starts compiling the hot ones for Tier1. Call it
 * before the module runs; a function keeps the first counts that it gets. `matched`, unless it is NULL, gets the number
 * of those functions. */
WJ_EXPORT wj_error *wj_module_use_profile(wj_module *module, const wj_saved_profile *profile, size_t *matched);

/* ---- Stores and instances. An instance, and all that a wj_extern can point to, lives as long as its store. */

WJ_EXPORT wj_error *wj_store_new(wj_engine *engine, wj_store **store);
/* A store for another thread of the same guest. It has the sibling's engine, and the two have one memory limit, which
 * counts what both hold. Either may be freed first. */
WJ_EXPORT wj_error *wj_store_new_sibling(wj_store *sibling, wj_store **store);
/* Not while one of its calls is running. */
WJ_EXPORT void wj_store_free(wj_store *store);
/* Has wj_store_free call `finalizer`, the latest first and before it frees anything. It must not use the store. */
WJ_EXPORT wj_error *wj_store_on_free(wj_store *store, void (*finalizer)(void *data), void *data);
/* One pointer of the host's, at first NULL. A host function finds it by wj_store_data(wj_instance_store(caller)). */
WJ_EXPORT void wj_store_set_data(wj_store *store, void *data);
WJ_EXPORT void *wj_store_data(const wj_store *store);

/* Caps the bytes of the memories, tables (8 for each element), collected objects and exceptions of a store and its
 * siblings; at first there is no cap. Past it, growth fails, and making any of them is WJ_ERROR_RESOURCE. What they
 * hold already stays. A shared memory counts against each cap that covers it, and only that of the store whose guest
 * grows it can refuse. */
WJ_EXPORT void wj_store_set_memory_limit(wj_store *store, uint64_t bytes);
WJ_EXPORT uint64_t wj_store_memory_used(const wj_store *store);

/* These name what later instances may import; a later definition of a name replaces an earlier one. A signature is
 * parameters, a colon and results: i i32, l i64, f f32, d f64, v v128, r funcref, e externref, x exnref,
 * a anyref. So "ii:l". A tag's has no results. After a reference's letter may come a signature in parentheses (for r),
 * or 0 for the type that holds only null; and then ! if it cannot be null. So "r(i:i)!" is (ref $t), where $t takes and
 * gives an i32. */
WJ_EXPORT wj_error *wj_define_function(wj_store *store, const char *module, const char *name, const char *signature,
                                       wj_host_function function, void *data);
/* Defines many at almost no cost, since each is made and checked only when it is first imported or looked for. So the
 * array and its strings are not copied, and must outlive the store. */
WJ_EXPORT wj_error *wj_define_functions(wj_store *store, const wj_named_function *functions, size_t count);
WJ_EXPORT wj_error *wj_define_global(wj_store *store, const char *module, const char *name, wj_val value,
                                     bool is_mutable);
WJ_EXPORT wj_error *wj_define_table(wj_store *store, const char *module, const char *name, wj_type type,
                                    wj_limits limits);
/* The same two, for any type that a signature can name. Each of the table's elements starts as `element`. */
WJ_EXPORT wj_error *wj_define_typed_global(wj_store *store, const char *module, const char *name, const char *type,
                                           wj_val value, bool is_mutable);
WJ_EXPORT wj_error *wj_define_typed_table(wj_store *store, const char *module, const char *name, const char *type,
                                          wj_limits limits, wj_val element);
WJ_EXPORT wj_error *wj_define_memory(wj_store *store, const char *module, const char *name, wj_limits limits);
WJ_EXPORT wj_error *wj_define_tag(wj_store *store, const char *module, const char *name, const char *signature);
/* Gives a name to anything in the store. */
WJ_EXPORT wj_error *wj_define_extern(wj_store *store, wj_name module, wj_name name, wj_extern value);
/* Defines each of an instance's exports. */
WJ_EXPORT wj_error *wj_define_instance(wj_store *store, wj_name module, wj_instance *instance);
/* Defines each function that `module` imports and the store lacks, as a stub that traps. A name gets a stub for
 * each type that it is imported at. */
WJ_EXPORT wj_error *wj_define_trapping_imports(wj_store *store, const wj_module *module);
/* Lets a host plugin define its imports. `plugin` is the name of an installed one, such as "wasi", or a path.
 * `environment` may be NULL. */
WJ_EXPORT wj_error *wj_define_plugin(wj_store *store, const char *plugin, const wj_environment *environment);
/* Finds a definition. */
WJ_EXPORT bool wj_store_find(wj_store *store, wj_name module, wj_name name, wj_extern *found);

/* These make the same things with no name. */
WJ_EXPORT wj_error *wj_make_function(wj_store *store, const char *signature, wj_host_function function, void *data,
                                     wj_func **func);
WJ_EXPORT wj_error *wj_make_global(wj_store *store, const char *type, wj_val value, bool is_mutable,
                                   wj_global **global);
WJ_EXPORT wj_error *wj_make_table(wj_store *store, const char *type, wj_limits limits, wj_val element,
                                  wj_table **table);
WJ_EXPORT wj_error *wj_make_memory(wj_store *store, wj_limits limits, wj_memory **memory);
WJ_EXPORT wj_error *wj_make_tag(wj_store *store, const char *signature, wj_tag **tag);
WJ_EXPORT wj_extern_type wj_extern_get_type(wj_extern value);

/* Links, initializes, and runs the start function. A link error lists every import that is missing or mistyped. */
WJ_EXPORT wj_error *wj_instantiate(wj_store *store, wj_module *module, wj_instance **instance);
/* The same with one value for each import, in the order of wj_module_import. A null one is looked up by its name. */
WJ_EXPORT wj_error *wj_instantiate_with(wj_store *store, wj_module *module, const wj_extern *imports, size_t count,
                                        wj_instance **instance);
WJ_EXPORT wj_store *wj_instance_store(const wj_instance *instance);
WJ_EXPORT bool wj_instance_export(wj_instance *instance, wj_name name, wj_extern *found);
/* An exported function, or NULL. */
WJ_EXPORT wj_func *wj_instance_func(wj_instance *instance, const char *name);
/* The bytes of memory 0; `*size` is 0 if there is none. They may move whenever the memory grows. */
WJ_EXPORT uint8_t *wj_instance_memory(wj_instance *instance, size_t *size);

/* ---- Linkages: a module whose imports are matched with host functions once, for any number of stores and threads. */

typedef struct wj_linkage wj_linkage;

/* A function of the wrong type is WJ_ERROR_UNLINKABLE. Imports that `functions` lacks, such as WASI's, are left to each
 * store. The linkage keeps its module alive. */
WJ_EXPORT wj_error *wj_linkage_new(wj_module *module, const wj_named_function *functions, size_t count,
                                   wj_linkage **linkage);
/* Like wj_instantiate. */
WJ_EXPORT wj_error *wj_linkage_instantiate(wj_linkage *linkage, wj_store *store, wj_instance **instance);
/* Its instances keep it alive for as long as they need it. */
WJ_EXPORT void wj_linkage_free(wj_linkage *linkage);

/* ---- Calls. */

WJ_EXPORT const wj_functype *wj_func_type(const wj_func *func);
/* Checks the counts and the arguments' types. Once the function is compiled, a call that returns allocates nothing. */
WJ_EXPORT wj_error *wj_call(const wj_func *func, const wj_val *args, size_t arg_count, wj_val *results,
                            size_t result_count);

/* Under wj_config.fuel, the store's code uses up a unit for about each instruction, the same in every tier, and traps
 * with WJ_TRAP_OUT_OF_FUEL rather than run unpaid. A store starts with none, and holds at most INT64_MAX. A host
 * function may call these. */
WJ_EXPORT wj_error *wj_store_set_fuel(wj_store *store, uint64_t units);
WJ_EXPORT uint64_t wj_store_fuel(const wj_store *store);

/* From any thread: stops the store's running call, or else its next one, with WJ_TRAP_INTERRUPTED. */
WJ_EXPORT void wj_store_interrupt(wj_store *store);
/* Stops the call that is running this long from now, and every later one, with WJ_TRAP_TIMEOUT. 0 lifts the limit. */
WJ_EXPORT wj_error *wj_store_set_timeout(wj_store *store, uint64_t nanoseconds);
/* For a host function whose blocking call failed with EINTR: the error to return, or NULL to block again. */
WJ_EXPORT wj_error *wj_check_interrupt(wj_instance *instance);

/* ---- Memories, tables and globals. */

/* Unless the memory is shared, the bytes may move whenever it grows. `size`, in bytes, may be NULL. */
WJ_EXPORT uint8_t *wj_memory_data(wj_memory *memory, size_t *size);
WJ_EXPORT wj_error *wj_memory_grow(wj_memory *memory, uint64_t pages);

WJ_EXPORT uint64_t wj_table_size(const wj_table *table);
WJ_EXPORT wj_error *wj_table_get(const wj_table *table, uint64_t position, wj_val *value);
WJ_EXPORT wj_error *wj_table_set(wj_table *table, uint64_t position, wj_val value);
WJ_EXPORT wj_error *wj_table_grow(wj_table *table, uint64_t count, wj_val value);

WJ_EXPORT wj_val wj_global_get(const wj_global *global);
WJ_EXPORT wj_error *wj_global_set(wj_global *global, wj_val value);

/* ---- Tags and exceptions.
 *
 * A store frees an exception once its guest cannot reach it. So an exnref that the host holds is valid only until the
 * store next runs guest code or makes an exception, unless the host keeps it. A host function's arguments last until
 * it overwrites them or returns. */

WJ_EXPORT const wj_functype *wj_tag_type(const wj_tag *tag);

WJ_EXPORT wj_error *wj_exception_new(const wj_tag *tag, const wj_val *payload, size_t count, wj_exception **exception);
WJ_EXPORT const wj_tag *wj_exception_tag(const wj_exception *exception);
WJ_EXPORT wj_error *wj_exception_get(const wj_exception *exception, size_t position, wj_val *value);
/* Each keep needs a release. Once its store is gone, an exception can only be released. */
WJ_EXPORT void wj_exception_keep(wj_exception *exception);
WJ_EXPORT void wj_exception_release(wj_exception *exception);

/* ---- Structs and arrays.
 *
 * An object is the `ref` of a WJ_ANYREF value; wj_i31_new in types.h makes the other kind. A store frees an object once
 * its guest cannot reach it. So, like an exnref, one that the host holds is valid only until the store next runs guest
 * code or makes an object or an exception, unless the host keeps it. That goes for an externref that the guest has
 * made of an object, too. */

/* The module's type with this index, or NULL past the last. */
WJ_EXPORT const wj_deftype *wj_module_type(const wj_module *module, size_t index);

/* As wj_make_function, for a signature that the letters cannot spell: that of an import which names a struct, say.
 * `type` must be of the store's engine. */
WJ_EXPORT wj_error *wj_make_typed_function(wj_store *store, const wj_functype *type, wj_host_function function,
                                           void *data, wj_func **func);

/* `type` must be of the store's engine. A packed field takes and gives an i32, which is read without its sign. */
WJ_EXPORT wj_error *wj_struct_new(wj_store *store, const wj_deftype *type, const wj_val *fields, size_t count,
                                  wj_val *object);
WJ_EXPORT wj_error *wj_array_new(wj_store *store, const wj_deftype *type, uint32_t length, wj_val element,
                                 wj_val *object);

/* NULL for anything but a struct or an array of this store. */
WJ_EXPORT const wj_deftype *wj_object_type(wj_store *store, wj_val object);

/* The number of a struct's fields or of an array's elements; 0 for anything else. */
WJ_EXPORT uint32_t wj_object_length(wj_store *store, wj_val object);

WJ_EXPORT wj_error *wj_object_get(wj_store *store, wj_val object, uint32_t position, wj_val *value);
WJ_EXPORT wj_error *wj_object_set(wj_store *store, wj_val object, uint32_t position, wj_val value);

/* A cast: whether a reference of any kind may be used in this store at its wj_type with this refinement. */
WJ_EXPORT bool wj_ref_test(wj_store *store, wj_val reference, wj_refinement refinement);

/* Turns an anyref into an externref, or an externref into an anyref, as the guest's conversions do. */
WJ_EXPORT wj_error *wj_ref_convert(wj_store *store, wj_val reference, wj_val *converted);

/* Each keep lasts until a release, or until the store is freed. They do nothing to what is no object of the store. */
WJ_EXPORT wj_error *wj_ref_keep(wj_store *store, wj_val reference);
WJ_EXPORT void wj_ref_release(wj_store *store, wj_val reference);

/* Frees all that cannot be reached, now. */
WJ_EXPORT void wj_store_collect(wj_store *store);

/* It lives as long as its store, and changes whenever that collects or its heap grows. */
typedef struct wj_heap_info {
    uint64_t collections, full_collections; /* the first counts the second too */
    uint64_t pause_ns, longest_pause_ns;
    uint64_t allocated_bytes;   /* up to the last collection */
    uint64_t old_bytes;         /* what outlived that one */
    uint64_t bytes, peak_bytes; /* that the heap has from the system */
} wj_heap_info;

WJ_EXPORT const wj_heap_info *wj_store_heap_info(const wj_store *store);

#ifdef __cplusplus
}
#endif

#endif
