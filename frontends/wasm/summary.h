/* The frontend's part of an entry in the cache. */
#ifndef WJIT_WASM_SUMMARY_H
#define WJIT_WASM_SUMMARY_H

#include "frontends/wasm/decoder.h"

/* For a module that has been validated, and whose entry has no file yet. */
void wj_summarize(const wj_wasm_module *module);

/* Stands in for reading and validating the code section. False if there is no summary that fits. */
bool wj_apply_summary(wj_decoder *d);

#endif
