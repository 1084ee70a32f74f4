/* The text of a module, kept beside its binary form: for backtraces, and for errors that lazy validation finds. */
#ifndef WJIT_WAT_ORIGIN_H
#define WJIT_WAT_ORIGIN_H

#include "frontends/wasm/wasm.h"
#include "frontends/wat/output.h"
#include "frontends/wat/source.h"

/* Copies the source from `start` to `end`, of which `binary` was made. NULL without memory. */
wj_origin *wat_keep_origin(const wat_output *binary, wat_source *source, uint32_t start, uint32_t end);

#endif
