/* Builds the graph of the requested function, and keeps the estimates of every function that a compilation looks at. */
#include "optimizer/graph/build.h"

/* Instructions that pruning must spare. Below that it saves too little to risk a further compilation. */
enum { LEAST_OWN_SAVING = 40, LEAST_INLINED_SAVING = 16 };

enum { MOST_PARTIAL_CALLER = 2500 }; /* instructions of a function that inlines others in part */

enum { LEAST_SHARED_SIZE = 2048 };          /* bytes of a function that is compiled once for its calls and its loops */
static const float LEAST_NESTED_TRIPS = 50; /* of an inner loop, for the harm of an entry to the outer not to matter */

static estimate *estimate_callee(graph *g, uint32_t function) {
    wj_request *request = g->compiler->request;
    bool is_at_hand = function == request->ir->function && !(request->flags & WJ_REQUEST_LOOP_VARIANT);
    const wj_ir *ir = is_at_hand ? request->ir : request->host->function_ir(request, function);
    if (!ir) return NULL;
    const wj_profile *profile = request->host->function_profile(request, function);
    bool prunes = profile && compiler_may_prune(g->compiler, function);
    const uint8_t *fates = prunes ? prune_blocks(g->arena, ir, profile, NULL, 0, LEAST_INLINED_SAVING) : NULL;
    return estimate_function(g->arena, ir, profile, fates);
}

estimate *find_estimate(graph *g, uint32_t function) {
    for (uint32_t i = 0; i < g->estimates.count; i++)
        if (g->estimates.items[i]->ir->function == function) return g->estimates.items[i];
    estimate *found = estimate_callee(g, function);
    if (found) WJ_PUSH(g->arena, g->estimates, found);
    return found;
}

/* Code that has proved hot keeps all its blocks: while it was being compiled again, an exit would cost too much. */
static estimate *estimate_own(graph *g) {
    compiler *c = g->compiler;
    wj_request *request = c->request;
    if (request->flags & WJ_REQUEST_LOOP_VARIANT) return find_estimate(g, g->source->function);
    const wj_profile *profile = request->host->function_profile(request, g->source->function);
    const uint8_t *fates = NULL;
    if (profile && !c->is_thorough && compiler_may_prune(c, g->source->function))
        fates = prune_blocks(g->arena, g->source, profile, request->loops, request->loop_count, LEAST_OWN_SAVING);
    return estimate_function(g->arena, g->source, profile, fates);
}

/* An entry into an inner loop makes the outer loops irreducible, and every value that is live there a parameter. */
static bool may_share_entry(const graph *g, const estimate *own, uint32_t header) {
    const loop_estimate *loop = &own->loops[header];
    if (g->compiler->module->functions[g->source->function]->body_size < LEAST_SHARED_SIZE) return false;
    return !g->compiler->is_thorough || loop->outer == 0 || loop->trips >= LEAST_NESTED_TRIPS;
}

static void choose_entries(graph *g, const estimate *own) {
    const wj_request *request = g->compiler->request;
    g->only_loops = request->flags & WJ_REQUEST_FOR_LOOP && !may_share_entry(g, own, request->loops[0]);
    for (uint32_t i = 0; i < request->loop_count; i++)
        if (g->only_loops ? i == 0 : may_share_entry(g, own, request->loops[i]))
            WJ_PUSH(g->arena, g->entries, request->loops[i]);
}

graph *graph_build(compiler *c, import_job *own) {
    graph *g = WJ_NEW(c->arena, graph, 1);
    *g = (graph){.compiler = c, .arena = c->arena, .source = c->request->ir};
    *own = (import_job){.ir = g->source, .estimate = estimate_own(g), .calls = 1, .inlined = WJ_NONE};
    if (!own->estimate) compiler_decline(c, "the function's own IR could not be built");
    c->copies_whole = own->estimate->kept_count > MOST_PARTIAL_CALLER;
    choose_entries(g, own->estimate);
    own->counts = c->request->flags & WJ_REQUEST_MAY_LEAVE;
    graph_import(g, own);
    if (own->estimate->fates)
        compiler_note(c, "left out %u%% that never ran",
                      100 - (uint32_t)(100ULL * own->estimate->kept_count / g->source->inst_count));
    return g;
}
