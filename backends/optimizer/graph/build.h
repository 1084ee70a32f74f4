/* Where a compilation's graph comes from. */
#ifndef OPTIMIZER_BUILD_H
#define OPTIMIZER_BUILD_H

#include "optimizer/graph/import.h"

/* The graph of the requested function or loop variant, as graph_import leaves it: not clean, and with its catches
 * deferred until graph_restore_catches. `own` gets the import's record, which lists the calls. */
graph *graph_build(compiler *c, import_job *own);

/* A function's IR and weights for inlining it, made once in a compilation; or NULL if it has no IR. */
estimate *find_estimate(graph *g, uint32_t function);

#endif
