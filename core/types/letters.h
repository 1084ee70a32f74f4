/* The letters in which the host writes types: see wj_define_function. */
#ifndef WJIT_CORE_LETTERS_H
#define WJIT_CORE_LETTERS_H

#include "core/types/signature.h"

/* Every signature in the text is interned and never released: the host chose these, so no module can add to them. */
wj_error *wj_signature_parse(wj_signatures *signatures, const char *text, const wj_functype **type);

wj_error *wj_type_parse(wj_signatures *signatures, const char *text, wj_type *type, wj_refinement *refinement);

#endif
