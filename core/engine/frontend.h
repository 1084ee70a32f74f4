/* What a frontend asks of an engine, on the way from bytes to a module. */
#ifndef WJIT_CORE_FRONTEND_H
#define WJIT_CORE_FRONTEND_H

#include "core/cache/entry.h"
#include "core/ir/definition.h"
#include "core/types/group.h"

/* With every default filled in. */
const wj_config *wj_engine_config(const wj_engine *engine);

/* The engine's one copy of a signature, to be released with the definition: see wj_signatures_intern. */
const wj_functype *wj_engine_intern_type(wj_engine *engine, const wj_type *params, uint32_t param_count,
                                         const wj_type *results, uint32_t result_count,
                                         const wj_refinement *refinements);

/* Likewise for a recursion group. Returns false without memory. */
bool wj_engine_intern_group(wj_engine *engine, const wj_draft_type *drafts, uint32_t count, const wj_deftype **types);

void wj_engine_release_types(wj_engine *engine, const wj_functype *const *types, size_t count);

wj_cache *wj_engine_cache(wj_engine *engine);

/* Makes a module, which takes the definition even if this fails. `path` is as for wj_module_load. */
wj_error *wj_module_new(wj_engine *engine, wj_definition *definition, const char *path, wj_module **module);

#endif
