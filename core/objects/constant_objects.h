/* The objects that constant expressions make. An instance has a cell for each, which is a root. Those that an immutable
 * global leads to by immutable fields keep their cells, and backends are told of them. The others' cells are cleared
 * once the expression has been used, or else a list's first node would keep all that ever followed it. */
#ifndef WJIT_CORE_CONSTANT_OBJECTS_H
#define WJIT_CORE_CONSTANT_OBJECTS_H

#include "core/objects/module.h"

/* Makes wj_module_info.constants, with none known yet. Returns false without memory. */
bool wj_start_constant_objects(wj_module *module);

/* Notes what an immutable global holds. Call it for each in order. */
void wj_describe_constant_objects(wj_module *module, uint32_t index, wj_global_info *global);

/* Fills the cells of an expression, which is of any type. */
wj_error *wj_make_constant_objects(wj_instance *instance, wj_const_expr expression);

void wj_forget_constant_objects(wj_instance *instance, wj_const_expr expression);

#endif
