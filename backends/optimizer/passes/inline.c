/* Inlines the direct calls that save most for their size, until a budget is spent. Sizes are bytes of Wasm.
 *
 * Only functions of this module are inlined, and a direct call to one stays in this instance, so the copy means the
 * same memories, tables and globals. Its returns jump to what followed the call, its tail calls become plain ones, and
 * the exceptions that it does not catch take the call's handler. In place of a tail call, it keeps its own returns and
 * tail calls. Blocks that its profile never saw may be left out, so that only its hot part is copied. Each copied node
 * names its inlined call, so backtraces keep every frame. Only the depth at which the stack overflows can change. */
#include "optimizer/passes/inliner.h"

enum {
    TINY_SIZE = 24, /* no larger than the call that it replaces */
    MOST_DEPTH = 8,
    MOST_CALLEES = 1000, /* whose IR is looked at */
};

typedef struct inlining_limits {
    uint32_t largest_size;             /* of the part of a callee that is copied */
    uint32_t base_budget, most_budget; /* growth allowed to any function, on top of half its own size */
    float bytes_per_call;              /* growth that is worth one call saved in each run of the function */
    uint32_t most_pruned; /* a callee this many times too large is looked at, since only its hot part counts */
} inlining_limits;

/* Tuned on the benchmark's workloads: see "Tuning" in docs/optimizer.md. */
static const inlining_limits QUICK = {1200, 1500, 12000, 400, 1};
static const inlining_limits THOROUGH = {1200, 1500, 12000, 400, 5};
/* With objects, inlining also shows their types, and which of them need never be made. */
static const inlining_limits THOROUGH_WITH_OBJECTS = {1600, 5000, 16000, 4000, 5};
static const float COLDEST_CALL = 0.002F; /* below this weight not even a tiny callee is inlined */
static const float MOST_WORK = 250;       /* in a callee that runs more instructions, the call itself hardly counts */

static uint32_t size_of(const inliner *in, uint32_t function) {
    return in->compiler->module->functions[function]->body_size;
}

/* A callee that is already being inlined here is unrolled once, and no further. */
static bool is_too_deep(const graph *g, weighed_call candidate) {
    for (uint32_t at = candidate.call->inlined; at != WJ_NONE; at = g->inlined.items[at].parent)
        if (g->inlined.items[at].function == candidate.call->index) return true;
    return candidate.depth >= MOST_DEPTH;
}

static void explain_refusal(inliner *in, weighed_call candidate, const char *reason) {
    compiler_explain(in->compiler, candidate.call->offset, candidate.call->inlined, "did not inline",
                     candidate.call->index, "%s (%u bytes, %.3g calls in each run)", reason,
                     size_of(in, candidate.call->index), candidate.weight);
}

void note_once(inliner *in, function_list *noted, const char *verb, uint32_t function) {
    wj_request *request = in->compiler->request;
    if (!(request->flags & WJ_REQUEST_NOTES)) return;
    for (uint32_t i = 0; i < noted->count; i++)
        if (noted->items[i] == function) return;
    WJ_PUSH(in->graph->arena, *noted, function);
    compiler_note(in->compiler, "%s %s", verb, request->host->function_name(request, function));
}

static const char *objection_to_size(const inliner *in, uint32_t size, float weight) {
    if (size > in->limits->largest_size) return "it is too large";
    bool is_rare = weight < COLDEST_CALL || (float)size > TINY_SIZE + weight * in->limits->bytes_per_call;
    return is_rare ? "it is too rare for its size" : NULL;
}

/* What speaks against inlining a call before its callee's IR is looked at, or NULL. */
static const char *first_objection(const inliner *in, weighed_call candidate) {
    uint32_t callee = candidate.call->index, size = size_of(in, callee);
    const char *objection = objection_to_size(in, size, candidate.weight);
    if (objection && compiler_may_prune(in->compiler, callee))
        objection = objection_to_size(in, size / in->limits->most_pruned, candidate.weight);
    return objection ? objection : is_too_deep(in->graph, candidate) ? "it is nested too deep" : NULL;
}

void consider_inlining(inliner *in, weighed_call candidate) {
    if (candidate.call->index < in->compiler->module->imported_function_count) return;
    const char *objection = first_objection(in, candidate);
    if (objection) {
        explain_refusal(in, candidate, objection);
        return;
    }
    float calls_per_byte = candidate.weight / (float)(size_of(in, candidate.call->index) + 1);
    wj_push_by_key(in->graph->arena, &in->queue, (wj_pair){heaviest_first(calls_per_byte), in->candidates.count});
    WJ_PUSH(in->graph->arena, in->candidates, candidate);
}

block *split_at_call(inliner *in, node *call) {
    graph *g = in->graph;
    block *before = call->block;
    if (call == before->end) return NULL;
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
    guess.estimate = estimate_function(scratch.arena, job->estimate->ir, NULL, job->estimate->fates);
    graph_import(&scratch, &guess);
    for (uint32_t i = 0; i < job->found.count; i++)
        job->found.items[i].weight = guess.found.items[i].call->block->weight;
}

/* `calls` is the weight by which the imported function's own call was judged. */
static void consider_imported(inliner *in, import_job *job, float calls) {
    if (in->compiler->ignored == USE_INLINING) judge_without_profile(in, job, calls);
    for (uint32_t i = 0; i < job->found.count; i++) {
        weighed_call found = job->found.items[i];
        if (plain_call(found.call->op) == WJ_OP_CALL) consider_inlining(in, found);
        if (found.length && in->compiler->ignored != USE_LENGTHS) guard_length(in, found);
        if (found.targets && in->compiler->ignored != USE_DEVIRTUALIZATION) devirtualize(in, found);
    }
}

static uint32_t kept_size_of(const inliner *in, const estimate *callee) {
    return (uint32_t)((uint64_t)size_of(in, callee->ir->function) * callee->kept_count / callee->ir->inst_count);
}

static const char *last_objection(inliner *in, weighed_call candidate) {
    static const char SPENT[] = "the budget is spent";
    if (size_of(in, candidate.call->index) / in->limits->most_pruned >= in->budget ||
        in->graph->estimates.count >= MOST_CALLEES || in->splitting >= MOST_SPLITTING)
        return SPENT;
    const estimate *callee = find_estimate(in->graph, candidate.call->index);
    if (!callee || callee->ir->slot_count > 0) return "its IR cannot be copied";
    if (kept_size_of(in, callee) >= in->budget) return SPENT;
    if (callee->work > MOST_WORK) return "it runs long enough to dwarf the call";
    return objection_to_size(in, kept_size_of(in, callee), candidate.weight);
}

static void try_inlining(inliner *in, weighed_call candidate) {
    node *call = candidate.call;
    const char *objection = last_objection(in, candidate);
    if (objection) {
        explain_refusal(in, candidate, objection);
        return;
    }
    graph *g = in->graph;
    estimate *callee = find_estimate(g, call->index);
    compiler_explain(in->compiler, call->offset, call->inlined, "inlined", call->index,
                     "%s is small for how often it is called (%u bytes, %.3g calls in each run), as copy %u",
                     callee->fates ? "the part that ran" : "it", size_of(in, call->index), candidate.weight,
                     g->inlined.count + 1);
    if (callee->fates) WJ_PUSH(g->arena, in->left_offsets, candidate.own_offset);
    in->budget -= kept_size_of(in, callee) + 1;
    block *before = call->block;
    import_job job = {callee->ir,
                      callee,
                      before->weight,
                      g->inlined.count,
                      split_at_call(in, call),
                      call->handler,
                      .depth = candidate.depth + 1,
                      .own_offset = candidate.own_offset};
    WJ_PUSH(g->arena, g->inlined, (wj_inlined){call->index, job.continuation ? call->offset : WJ_NONE, call->inlined});
    note_once(in, &in->inlined, "inlined", call->index);
    graph_import(g, &job);
    consider_imported(in, &job, candidate.weight);
    graph_end(g, before, WJ_OP_JUMP, NULL, call);
    graph_connect(g, before, job.entry, before->weight)->args = call->args;
}

static inliner start_inlining(graph *g, uint32_t own_size) {
    inliner in = {.graph = g, .compiler = g->compiler, .limits = g->compiler->is_thorough ? &THOROUGH : &QUICK};
    if (g->compiler->is_thorough && g->compiler->module->has_collected_types) in.limits = &THOROUGH_WITH_OBJECTS;
    in.budget = in.limits->base_budget + own_size / 2;
    if (in.budget > in.limits->most_budget) in.budget = in.limits->most_budget;
    return in;
}

static void inline_candidates(inliner *in) {
    while (in->queue.count > 0) try_inlining(in, in->candidates.items[wj_pop_least_key(&in->queue).item]);
}

static bool has_offset_within(const offset_list *offsets, const counter_test *test) {
    for (uint32_t i = 0; i < offsets->count; i++)
        if (offsets->items[i] - test->first_offset <= test->last_offset - test->first_offset) return true;
    return false;
}

void inline_calls(graph *g, import_job *own, bool is_enabled) {
    uint32_t size = g->compiler->module->functions[g->source->function]->body_size;
    inliner in =
        start_inlining(g, (uint32_t)((uint64_t)size * own->estimate->kept_count / own->estimate->ir->inst_count));
    if (is_enabled) consider_imported(&in, own, 1);
    inline_candidates(&in);
    for (const counter_test *test = own->tests.items; test < own->tests.items + own->tests.count; test++) {
        if (has_offset_within(&in.counted_offsets, test) ||
            (test->is_in_loop && has_offset_within(&in.left_offsets, test)))
            continue;
        test->count->replacement = graph_constant(g, WJ_I32, 0);
        graph_keep_edge(g, test->count->block, test->count->block->out.items[1]);
    }
}

/* For the calls that folding has made direct. */
bool pass_inline_again(graph *g) {
    inliner in = start_inlining(g, 0);
    node_list calls = g->indirect_calls;
    g->indirect_calls = (node_list){0};
    for (uint32_t i = 0; i < calls.count; i++) {
        node *call = calls.items[i];
        const block *b = call->block;
        bool is_reachable = b->order < g->blocks.count && g->blocks.items[b->order] == b;
        if (is_indirect(call->op)) WJ_PUSH(g->arena, g->indirect_calls, call);
        if (call->op == WJ_OP_CALL && is_reachable)
            consider_inlining(&in, (weighed_call){.call = call, .weight = b->weight});
    }
    if (in.queue.count == 0) return false;
    graph_defer_catches(g);
    inline_candidates(&in);
    graph_restore_catches(g);
    graph_clean(g);
    return pass_number_values(g);
}
