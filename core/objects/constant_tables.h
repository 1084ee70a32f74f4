/* Tables whose elements are the same in every instance, for good. A call through one needs no load from it. */
#ifndef WJIT_CORE_CONSTANT_TABLES_H
#define WJIT_CORE_CONSTANT_TABLES_H

#include "core/objects/module.h"

/* Sets constant_elements wherever it can. The module's globals must be described already. */
void wj_find_constant_tables(const wj_module *module, wj_table_info *tables);

#endif
