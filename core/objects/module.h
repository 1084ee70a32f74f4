/* A module: its definition, the view that backends have of it, and all that has been compiled from it. */
#ifndef WJIT_CORE_MODULE_H
#define WJIT_CORE_MODULE_H

#include <pthread.h>

#include <wjit/backend.h>

#include "core/objects/definition.h"
#include "core/profile/store.h"

typedef struct wj_code_space wj_code_space;
typedef struct wj_export_entry wj_export_entry;
typedef struct wj_hint wj_hint;
typedef struct wj_history wj_history;

/* Each wj_core_X starts with the wj_X that backends see, and adds the core's own fields. */
typedef struct wj_core_function {
    wj_function shared;
    wj_history *history; /* atomic; NULL until the function is first needed */
} wj_core_function;

enum { WJ_NAME_CAPACITY = 256 }; /* for a name as it is shown */

struct wj_module {
    wj_module_info info;
    wj_engine *engine;
    wj_definition *definition;
    uint32_t references; /* atomic: the user's, and one for each instance */
    wj_core_function *functions;
    wj_export_entry *export_entries, *export_table;
    uint32_t *first_exports; /* by function: one more than the position of its first export, or 0 */
    wj_profile_store profiles;
    pthread_mutex_t code_lock;
    wj_code_space *code_space; /* atomic; NULL until there is machine code */
    char name[WJ_NAME_CAPACITY];
};

static inline wj_module *wj_module_of(const wj_module_info *info) { return (wj_module *)info; }

void wj_module_retain(wj_module *module);

/* NULL if there is none of that name. */
const wj_extern_info *wj_module_find_export(const wj_module *module, wj_name name);

/* Writes the name to show for a function, and returns `buffer`. */
char *wj_function_name(const wj_function *function, char buffer[WJ_NAME_CAPACITY]);
/* The same, demangled. */
char *wj_function_plain_name(const wj_function *function, char *buffer, size_t capacity);

#endif
