/* Where a module's code came from, as text that is safe to print. */
#ifndef WJIT_CORE_PLACES_H
#define WJIT_CORE_PLACES_H

#include "core/objects/module.h"

enum { WJ_PATH_CAPACITY = 1024 }; /* for a file's name as it is shown */

/* As wj_definition.locate, with the strings demangled and escaped. */
void wj_module_locate(const wj_module *module, uint32_t offset, wj_source_visitor visit, void *data);

#endif
