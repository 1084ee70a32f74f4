/* Copies IR into the graph. */
#ifndef OPTIMIZER_IMPORT_H
#define OPTIMIZER_IMPORT_H

#include "optimizer/graph/estimate.h"
#include "optimizer/graph/graph.h"

typedef struct weighed_call {
    node *call;
    float weight;
    uint32_t depth;               /* of the inlined calls that it came by */
    uint32_t own_offset;          /* of the call in the requested function that it is, or that it came by */
    const wj_call_site *targets;  /* of an indirect call, if it was profiled */
    const wj_length_site *length; /* likewise, of a memory.copy or memory.fill */
    const wj_type_site *classes;  /* likewise, of a method call's receiver */
} weighed_call;

static inline double type_site_total(const wj_type_site *site) {
    double total = (double)site->others;
    for (int i = 0; i < WJ_TYPE_SITE_CLASSES; i++) total += (double)site->counts[i];
    return total;
}

/* A test of the counter in thorough code, which is kept only if a call between these offsets counts its misses; or,
 * in a loop, has exits. */
typedef struct counter_test {
    node *count;
    uint32_t first_offset, last_offset;
    bool is_in_loop;
} counter_test;

/* A value that is live at a loop entry, and what it is when a frame enters there. */
typedef struct entering_value {
    node *original, *loaded;
} entering_value;

typedef struct import_job {
    const wj_ir *ir;
    estimate *estimate;  /* of the same function */
    float calls;         /* the weight of its entry */
    uint32_t inlined;    /* for its nodes */
    block *continuation; /* if set, returns jump here */
    const edge *handler; /* for the exceptions that it does not catch itself, or NULL */
    uint32_t depth;      /* for its calls */
    uint32_t own_offset; /* likewise, if it is inlined */
    bool counts;         /* it gets a counter, and the exits that go with it */

    block *entry;                      /* set by graph_import */
    WJ_ARRAY(weighed_call) found;      /* likewise */
    WJ_ARRAY(counter_test) tests;      /* likewise */
    WJ_ARRAY(entering_value) entering; /* likewise */
} import_job;

/* Leaves each catch as a jump, with the exception's edge in node.handler. */
void graph_import(graph *g, import_job *job);

/* catches.c: these turn a catch, or all of them, into a handler; and the handlers back into catches. */
void graph_defer_catch(block *b);
void graph_defer_catches(graph *g);
void graph_restore_catches(graph *g);

/* transfers.c: once inlining is over and the catches are back, joins the loop entries' values to the function's. */
void graph_join_entries(graph *g, const import_job *own);

#endif
