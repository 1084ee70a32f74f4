/* Inlines the direct calls that save most for their size, until a budget is spent. Sizes are bytes of Wasm.
 *
 * Only functions of this module are inlined, and a direct call to one stays in this instance, so the copy means the
 * same memories, tables and globals. Its returns jump to what followed the call, its tail calls become plain ones, and
 * the exceptions that it does not catch take the call's handler. Each copied node names its inlined call, so backtraces
 * keep every frame. Only the depth at which the stack overflows can change. */
#include "optimizer/passes/inliner.h"

enum {
    TINY_SIZE = 24,      /* no larger than the call that it replaces */
    LARGEST_SIZE = 1200, /* of a callee */
    BASE_BUDGET = 1500,  /* growth allowed to any function, on top of half its own size */
    MOST_BUDGET = 12000,
    MOST_DEPTH = 8,
    MOST_CALLEES = 1000, /* whose IR is looked at */
};

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const float BYTES_PER_CALL = 400;  /* growth that is worth one call saved in each run of the function */
static const float COLDEST_CALL = 0.002F; /* below this weight not even a tiny callee is inlined */
static const float MOST_WORK = 250;       /* in a callee that runs more instructions, the call itself hardly counts */

static uint32_t size_of(const inliner *in, uint32_t function) {
    return in->compiler->module->functions[function]->body_size;
}

/* A callee that is already being inlined here is unrolled once, and no further. */
static bool is_too_deep(const graph *g, const node *call) {
    uint32_t depth = 0;
    for (uint32_t at = call->inlined; at != WJ_NONE; at = g->inlined.items[at].parent, depth++)
        if (g->inlined.items[at].function == call->index) return true;
    return depth >= MOST_DEPTH;
}

static void explain(inliner *in, weighed_call candidate, const char *verdict, const char *reason) {
    compiler_explain(in->compiler, candidate.call->offset, verdict, candidate.call->index,
                     "%s (%u bytes, %.3g calls in each run)", reason, size_of(in, candidate.call->index),
                     candidate.weight);
}

void note_once(inliner *in, function_list *noted, const char *verb, uint32_t function) {
    wj_request *request = in->compiler->request;
    if (!(request->flags & WJ_REQUEST_NOTES)) return;
    for (uint32_t i = 0; i < noted->count; i++)
        if (noted->items[i] == function) return;
    WJ_PUSH(in->graph->arena, *noted, function);
    compiler_note(in->compiler, "%s %s", verb, request->host->function_name(request, function));
}

/* What speaks against inlining a call before its callee's IR is looked at, or NULL. */
static const char *first_objection(const inliner *in, const node *call, float weight) {
    uint32_t size = size_of(in, call->index);
    if (size > LARGEST_SIZE) return "it is too large";
    if (weight < COLDEST_CALL || (float)size > TINY_SIZE + weight * BYTES_PER_CALL)
        return "it is too rare for its size";
    return is_too_deep(in->graph, call) ? "it is nested too deep" : NULL;
}

void consider_inlining(inliner *in, weighed_call candidate) {
    if (candidate.call->index < in->compiler->module->imported_function_count) return;
    const char *objection = first_objection(in, candidate.call, candidate.weight);
    if (objection) {
        explain(in, candidate, "did not inline", objection);
        return;
    }
    float calls_per_byte = candidate.weight / (float)(size_of(in, candidate.call->index) + 1);
    wj_push_by_key(in->graph->arena, &in->queue, (wj_pair){heaviest_first(calls_per_byte), in->candidates.count});
    WJ_PUSH(in->graph->arena, in->candidates, candidate);
}

block *split_at_call(inliner *in, node *call) {
    graph *g = in->graph;
    block *before = call->block;
    in->splitting += before->body.count;
    uint32_t position = before->body.count - 1;
    while (before->body.items[position] != call) position--;
    uint32_t next = position + 1;
    while (next < before->body.count && before->body.items[next]->op == WJ_OP_RESULT) next++;
    block *after = graph_split(g, before, next);
    for (uint32_t i = position; i < next; i++) {
        node *result = before->body.items[i];
        if (result->type != WJ_VOID) result->replacement = graph_param(g, after, result->type);
    }
    before->body.count = position;
    return after;
}

/* Imports a scratch copy with static weights, and has the calls judged by the weights of their twins there. */
static void judge_without_profile(inliner *in, const import_job *job, float calls) {
    graph scratch = {.compiler = in->compiler, .arena = in->graph->arena};
    import_job guess = {.ir = job->ir, .calls = calls, .inlined = WJ_NONE};
    guess.estimate = estimate_function(scratch.arena, job->estimate->ir, NULL);
    graph_import(&scratch, &guess);
    for (uint32_t i = 0; i < job->found.count; i++)
        job->found.items[i].weight = guess.found.items[i].call->block->weight;
}

/* `calls` is the weight by which the imported function's own call was judged. */
static void consider_imported(inliner *in, import_job *job, float calls) {
    if (in->compiler->ignored == USE_INLINING) judge_without_profile(in, job, calls);
    for (uint32_t i = 0; i < job->found.count; i++) {
        weighed_call found = job->found.items[i];
        if (found.call->op == WJ_OP_CALL) consider_inlining(in, found);
        if (found.targets && in->compiler->ignored != USE_DEVIRTUALIZATION) devirtualize(in, found);
    }
}

static const char *last_objection(inliner *in, const node *call) {
    if (size_of(in, call->index) >= in->budget || in->graph->estimates.count >= MOST_CALLEES ||
        in->splitting >= MOST_SPLITTING)
        return "the budget is spent";
    const estimate *callee = find_estimate(in->graph, call->index);
    if (!callee || callee->ir->slot_count > 0) return "its IR cannot be copied";
    return callee->work > MOST_WORK ? "it runs long enough to dwarf the call" : NULL;
}

static void try_inlining(inliner *in, weighed_call candidate) {
    node *call = candidate.call;
    const char *objection = last_objection(in, call);
    explain(in, candidate, objection ? "did not inline" : "inlined",
            objection ? objection : "it is small for how often it is called");
    if (objection) return;
    in->budget -= size_of(in, call->index) + 1;

    graph *g = in->graph;
    const estimate *callee = find_estimate(in->graph, call->index);
    block *before = call->block;
    import_job job = {callee->ir, callee, before->weight, g->inlined.count, split_at_call(in, call), call->handler,
                      NULL,       {0}};
    WJ_PUSH(g->arena, g->inlined, (wj_inlined){call->index, call->offset, call->inlined});
    note_once(in, &in->inlined, "inlined", call->index);
    graph_import(g, &job);
    consider_imported(in, &job, candidate.weight);
    graph_end(g, before, WJ_OP_JUMP, NULL, call);
    graph_connect(g, before, job.entry, before->weight)->args = call->args;
}

void inline_calls(graph *g, import_job *own) {
    inliner in = {.graph = g, .compiler = g->compiler};
    in.budget = BASE_BUDGET + size_of(&in, g->source->function) / 2;
    if (in.budget > MOST_BUDGET) in.budget = MOST_BUDGET;
    consider_imported(&in, own, 1);
    while (in.queue.count > 0) try_inlining(&in, in.candidates.items[wj_pop_least_key(&in.queue).item]);
}
