/* Builds the graph of the requested function, and keeps the estimates of every function that a compilation looks at. */
#include "optimizer/graph/build.h"

const estimate *find_estimate(graph *g, uint32_t function) {
    for (uint32_t i = 0; i < g->estimates.count; i++)
        if (g->estimates.items[i]->ir->function == function) return g->estimates.items[i];
    wj_request *request = g->compiler->request;
    bool is_at_hand = function == request->ir->function && !(request->flags & WJ_REQUEST_LOOP_VARIANT);
    const wj_ir *ir = is_at_hand ? request->ir : request->host->function_ir(request, function);
    if (!ir) return NULL;
    const estimate *found = estimate_function(g->arena, ir, request->host->function_profile(request, function));
    WJ_PUSH(g->arena, g->estimates, found);
    return found;
}

graph *graph_build(compiler *c, import_job *own) {
    graph *g = WJ_NEW(c->arena, graph, 1);
    *g = (graph){.compiler = c, .arena = c->arena, .source = c->request->ir};
    *own = (import_job){.ir = g->source, .calls = 1, .inlined = WJ_NONE};
    own->estimate = find_estimate(g, g->source->function);
    if (!own->estimate) compiler_decline(c, "the function's own IR could not be built");
    graph_import(g, own);
    return g;
}
