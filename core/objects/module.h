/* A module: its definition, the view that backends have of it, and its names. */
#ifndef WJIT_CORE_MODULE_H
#define WJIT_CORE_MODULE_H

#include <wjit/backend.h>

#include "core/base/name.h"
#include "core/ir/definition.h"
#include "core/loader/demangler.h"
#include "core/objects/image.h"

typedef struct wj_code_space wj_code_space;
typedef struct wj_controller wj_controller;
typedef struct wj_export_entry wj_export_entry;
typedef struct wj_history wj_history;
typedef struct wj_keeper wj_keeper;

/* Each wj_core_X starts with `abi`, the wj_X that backends see, and adds the core's own fields. */
typedef struct wj_core_function {
    wj_function abi;
    wj_history *history; /* for the controller. Atomic; NULL until the function is first needed */
} wj_core_function;

struct wj_module {
    wj_module_info info;
    wj_definition *definition;
    wj_demangler *demangler;
    uint32_t references; /* atomic: the user's, and one for each instance */
    bool has_fuel;       /* as a global after the definition's last */
    bool has_shared_memory;
    uint32_t root_count; /* its own globals that may hold what is collected, and one for any constant objects */
    wj_known_field *known_fields; /* of those objects */
    uint32_t code_bytes;          /* of all its bodies */
    wj_core_function *functions;
    wj_export_entry *export_entries, *export_table;
    uint32_t *first_exports; /* by function: one more than the position of its first export, or 0 */
    char name[WJ_NAME_CAPACITY];
    wj_image image;

    /* For the layers above. */
    wj_code_space *code_space;
    wj_controller *controller;
    wj_history *histories; /* atomic: the latest that was made */
    wj_keeper *keeper;     /* NULL unless there is a cache */
};

static inline wj_module *wj_module_of(const wj_module_info *info) { return (wj_module *)info; }

/* Fills in a module that has only its definition, its demangler and `has_fuel`. Each function's entry cell starts as
 * `entry`. Returns false without memory; the module must be disposed of either way. */
bool wj_module_describe(wj_module *module, const char *path, bool guarded, const void *entry);

/* Frees what this layer keeps in a module, its definition included. */
void wj_module_dispose(wj_module *module);

void wj_module_retain(wj_module *module);
/* Returns whether that was the last reference. */
bool wj_module_release(wj_module *module);

/* Whether it is exported, or is the start function. */
static inline bool wj_function_is_public(const wj_function *function) {
    const wj_module *module = wj_module_of(function->module);
    return module->first_exports[function->index] != 0 || module->definition->start == function->index;
}

/* NULL if there is none of that name. */
const wj_extern_info *wj_module_find_export(const wj_module *module, wj_name name);

/* Writes the name to show for a function, and returns `buffer`. */
char *wj_function_name(const wj_function *function, char buffer[WJ_NAME_CAPACITY]);
/* The same, demangled. */
char *wj_function_plain_name(const wj_function *function, char *buffer, size_t capacity);
/* The same, with each long list of template arguments folded to an ellipsis. */
char *wj_function_folded_name(const wj_function *function, char *buffer, size_t capacity);

#endif
