/* The letters in which the host writes types: see wj_define_function. */
#ifndef WJIT_CORE_LETTERS_H
#define WJIT_CORE_LETTERS_H

#include <wjit/wjit.h>

/* The result is the engine's one copy. */
wj_error *wj_signature_parse(wj_engine *engine, const char *text, const wj_functype **type);

wj_error *wj_type_parse(wj_engine *engine, const char *text, wj_type *type, wj_refinement *refinement);

#endif
