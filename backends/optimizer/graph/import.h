/* Copies IR into the graph. */
#ifndef OPTIMIZER_IMPORT_H
#define OPTIMIZER_IMPORT_H

#include "optimizer/graph/estimate.h"
#include "optimizer/graph/graph.h"

typedef struct weighed_call {
    node *call;
    float weight;
    const wj_call_site *targets; /* of an indirect call, if it was profiled */
} weighed_call;

typedef struct import_job {
    const wj_ir *ir;
    const estimate *estimate; /* of the same function */
    float calls;              /* the weight of its entry */
    uint32_t inlined;         /* for its nodes */
    block *continuation;      /* if set, returns jump here */
    const edge *handler;      /* for the exceptions that it does not catch itself, or NULL */

    block *entry;                 /* set by graph_import */
    WJ_ARRAY(weighed_call) found; /* likewise */
} import_job;

/* Leaves each catch as a jump, with the exception's edge in node.handler. */
void graph_import(graph *g, import_job *job);

/* Turns the handlers back into catches. */
void graph_restore_catches(graph *g);

#endif
