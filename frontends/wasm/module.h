/* A decoded module, and the functions that make and use it. */
#ifndef WJIT_WASM_MODULE_H
#define WJIT_WASM_MODULE_H

#include <pthread.h>

#include "core/engine/frontend.h"
#include "frontends/wasm/reader.h"
#include "frontends/wasm/source.h"
#include "frontends/wasm/wasm.h"

/* Bytes that hold an id and a size, or a size alone. */
enum { WJ_LONGEST_HEADER = 6 };

typedef struct wj_branch_hint {
    uint32_t function;
    uint32_t offset; /* in the body */
    bool is_likely;
} wj_branch_hint;

typedef struct wj_wasm_module {
    wj_definition definition; /* first, so that its callbacks find the rest */
    wj_engine *engine;
    wj_source source;
    char *path;        /* may be NULL */
    wj_origin *origin; /* likewise */
    wj_arena arena;    /* holds the definition's arrays */
    bool only_2_0;
    bool is_lazy;       /* each body is validated when its IR is built */
    bool is_summarized; /* by the cache, so its bodies need no validation: see summary.c for what that must tell */
    bool has_data_count;
    const wj_functype **signatures;    /* by function */
    bool *is_declared;                 /* by function: whether a body may take a reference to it */
    wj_table_def *tables;              /* the definition's; validating a body sets may_change, atomically */
    uint32_t names_offset, names_size; /* of the function names in the name section */
    uint32_t *name_offsets;            /* atomic, by function: made when first needed */
    wj_branch_hint *hints;             /* sorted */
    uint32_t hint_count;

    /* For places.c. The lock also guards the origin's `locate`. */
    pthread_mutex_t places_lock;
    struct wj_dwarf *dwarf;
    uint32_t code_offset; /* of the code section's contents */

    /* The exact types, each by its own index. */
    const wj_exact_signature *exact_types;
    const wj_exact_signature *const *exact_functions, *const *exact_tags;
    const wj_exact *exact_globals, *exact_tables, *exact_elements;
} wj_wasm_module;

/* Loads what the user gave as binary, and takes the source even if it fails. An error's message gives its place. */
wj_error *wj_wasm_load(wj_engine *engine, wj_source source, const char *path, wj_module **module);

/* Puts the path, unless it is NULL, before the message. */
wj_error *wj_error_in_file(wj_error *error, const char *path);

/* Decodes and checks all but the bodies. Returns what stopped it. Otherwise `*invalid` may be set to the first fault
 * that validation found, which a malformed body outranks. */
wj_error *wj_decode_sections(wj_wasm_module *module, wj_error **invalid);

/* Checks the bodies of the functions from `first` up to `end`. Takes `invalid`, which may be NULL, and returns the
 * first thing that is malformed, or else the first that is invalid. */
wj_error *wj_check_bodies(const wj_wasm_module *module, uint32_t first, uint32_t end, wj_error *invalid);

/* Takes the error that stopped wj_decode_sections, and returns it unless a body found before then is malformed. A body
 * that overruns its size is often the real cause. */
wj_error *wj_prefer_malformed_body(const wj_wasm_module *module, wj_error *error);

/* Builds the IR of a valid body. */
wj_error *wj_translate(const wj_wasm_module *module, uint32_t function, wj_ir **ir);

/* Notes the contents of a name section. One that is malformed is ignored from the fault on. */
void wj_read_name_section(wj_wasm_module *module, const uint8_t *start, const uint8_t *end);

wj_name wj_wasm_function_name(const wj_definition *definition, uint32_t function);
void wj_wasm_locate(const wj_definition *definition, uint32_t offset, wj_source_visitor visit, void *data);
uint64_t wj_wasm_function_shape(const wj_definition *definition, uint32_t function);

/* Reads branch hints into the module's arena, which must be running. */
void wj_read_hint_section(wj_wasm_module *module, const uint8_t *start, const uint8_t *end);

/* For a module that has hints: the one for the instruction at `offset` in the module, or NULL. */
const wj_branch_hint *wj_find_branch_hint(const wj_wasm_module *module, uint32_t function, uint32_t offset);

/* The type of ref.func. */
static inline wj_exact wj_function_reference(const wj_wasm_module *module, uint32_t type) {
    return module->only_2_0 ? WJ_FUNCREF : wj_exact_of_index(type) | WJ_EXACT_NON_NULL;
}

static inline wj_type wj_address_type(wj_limits limits) { return limits.is_64 ? WJ_I64 : WJ_I32; }

static inline wj_reader wj_module_reader(const wj_wasm_module *module, wj_arena *arena, uint32_t offset) {
    const uint8_t *start = module->source.bytes;
    return (wj_reader){.at = start + offset,
                       .start = start,
                       .end = start + module->source.size,
                       .item = start + offset,
                       .function = WJ_NONE,
                       .only_2_0 = module->only_2_0,
                       .definition = &module->definition,
                       .arena = arena};
}

#endif
