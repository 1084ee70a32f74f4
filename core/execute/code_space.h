/* A module's machine code. It sits in one region, so that any function can reach another with a direct call. */
#ifndef WJIT_CORE_CODE_SPACE_H
#define WJIT_CORE_CODE_SPACE_H

#include "core/execute/code_map.h"
#include "core/execute/routine.h"
#include "core/execute/views.h"
#include "core/objects/module.h"

/* Nothing is mapped until there is code. A `small` space takes less address space. It keeps `map` told of where its
 * code is. NULL without memory. */
wj_code_space *wj_code_space_new(const wj_module_info *module, wj_code_map *map, bool small, wj_onlooker onlooker);

/* Copies code to executable memory and links its calls. An error is WJ_ERROR_PLUGIN for a wrong description,
 * WJ_ERROR_RESOURCE for a shortage that may pass, and WJ_ERROR_UNSUPPORTED where there will never be room. */
wj_error *wj_code_space_publish(const wj_code *owner, const wj_machine_code *code, bool tables_last,
                                const wj_routine **published);

/* Makes a link if there is room, and returns the function in its element, or NULL if that is null. */
const wj_function *wj_code_space_link(wj_code_space *space, const wj_link *link);

static inline uint32_t wj_link_key(const wj_functype *type) { return type->id + 1; }

/* Sets a function's entry cell, and points every direct call at it. */
void wj_code_space_set_entry(wj_function *function, const void *entry);

/* Safe in a signal handler, while other threads publish. */
const wj_routine *wj_code_space_find(const wj_code_space *space, uintptr_t address);

void wj_code_space_free(wj_code_space *space);

#endif
