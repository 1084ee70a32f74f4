/* Which of the features that came after WebAssembly 1.0 a module uses. */
#ifndef WJIT_INSPECT_FEATURES_H
#define WJIT_INSPECT_FEATURES_H

#include "frontends/inspect/sheet.h"
#include "frontends/wasm/module.h"

/* Adds a cell with the name of each. */
void wj_list_features(wj_sheet *sheet, const wj_wasm_module *module);

#endif
