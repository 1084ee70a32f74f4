/* What `wjit inspect` prints. */
#ifndef WJIT_INSPECT_INSPECT_H
#define WJIT_INSPECT_INSPECT_H

#include <stdio.h>

#include <wjit/component.h>
#include <wjit/wjit.h>

/* The module must have been validated whole. */
wj_error *wj_inspect_module(const wj_module *module, bool as_json, FILE *stream);
wj_error *wj_inspect_component(const wj_component *component, bool as_json, FILE *stream);

#endif
