/* Builds the graph: imports the function, guards the indirect calls that the profile found skewed, and inlines the
 * calls that save most for their size, until a budget is spent. Sizes are bytes of Wasm. */
#include "graph/import.h"
#include "passes/passes.h"

enum {
    TINY_SIZE = 24,      /* no larger than the call that it replaces */
    LARGEST_SIZE = 1200, /* of a callee */
    BASE_BUDGET = 1500,  /* growth allowed to any function, on top of half its own size */
    MOST_BUDGET = 12000,
    MOST_DEPTH = 8,
    MOST_CALLEES = 1000,      /* whose IR is looked at */
    MOST_SPLITTING = 4 << 20, /* splitting a block at a call costs that block's length */
    MOST_GUARDS = 500,
};
static const float BYTES_PER_CALL = 400;  /* growth that is worth one call saved in each run of the function */
static const float COLDEST_CALL = 0.002F; /* below this weight not even a tiny callee is inlined */
static const float MOST_WORK = 250;       /* in a callee that runs more instructions, the call itself hardly counts */
static const double LEAST_GUARD_SHARE = 0.3; /* of an indirect call's samples */

typedef struct candidate {
    weighed_call call;
    float priority;
} candidate;

typedef WJ_ARRAY(uint32_t) function_list;

typedef struct inliner {
    graph *graph;
    compiler *compiler;
    WJ_ARRAY(candidate) heap; /* highest priority first */
    WJ_ARRAY(const estimate *) estimates;
    uint32_t budget, guard_count;
    size_t splitting;
    function_list inlined, devirtualized; /* for the summary */
} inliner;

static void push_candidate(inliner *in, candidate added) {
    WJ_PUSH(in->graph->arena, in->heap, added);
    candidate *heap = in->heap.items;
    uint32_t at = in->heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].priority < added.priority; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static weighed_call pop_candidate(inliner *in) {
    candidate *heap = in->heap.items;
    weighed_call best = heap[0].call;
    candidate last = heap[--in->heap.count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < in->heap.count; child = 2 * at + 1) {
        if (child + 1 < in->heap.count && heap[child + 1].priority > heap[child].priority) child++;
        if (heap[child].priority <= last.priority) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return best;
}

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

static void explain(inliner *in, weighed_call site, const char *verdict, const char *reason) {
    compiler_explain(in->compiler, site.call->offset, verdict, site.call->index,
                     "%s (%u bytes, %.3g calls in each run)", reason, size_of(in, site.call->index), site.weight);
}

/* Lists a function in the summary, the first time that this is done to it. */
static void note_once(inliner *in, function_list *noted, const char *verb, uint32_t function) {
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

static void consider(inliner *in, weighed_call site) {
    if (site.call->index < in->compiler->module->imported_function_count) return;
    const char *objection = first_objection(in, site.call, site.weight);
    if (objection)
        explain(in, site, "did not inline", objection);
    else
        push_candidate(in, (candidate){site, site.weight / (float)(size_of(in, site.call->index) + 1)});
}

/* Takes a call out of its block, which is left with no end. What followed it moves to the block returned, whose
 * parameters take the place of the call's results. */
static block *split_at_call(inliner *in, node *call) {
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

/* Ends a block with a call like `model`, on its first `arg_count` operands, whose results go to `after`. */
static node *end_with_call(graph *g, block *b, const node *model, uint32_t op, uint32_t arg_count, block *after) {
    node *call = graph_node(g, op, model->type, arg_count, model);
    memcpy(call->args, model->args, arg_count * sizeof(node *));
    call->handler = model->handler;
    graph_end_with_call(g, b, call, after);
    return call;
}

/* A test that an indirect call is about to reach `target`; NULL if it never can. */
static node *make_guard(inliner *in, const node *call, uint32_t target) {
    const wj_module_info *module = in->compiler->module;
    if (target < module->imported_function_count || target >= module->function_count) return NULL;
    if (module->functions[target]->type != module->types[call->index]) return NULL;
    graph *g = in->graph;
    node *position = call->args[call->arg_count - 1];
    const wj_table_info *table = call->op == WJ_OP_CALL_REF ? NULL : &module->tables[call->imm];
    if (table && table->limits.is_64) return NULL;
    if (!table || !table->constant_elements) {
        node *guard = graph_node(g, table ? WJ_OP_TABLE_HOLDS : WJ_OP_FUNC_IS, WJ_I32, 1, call);
        guard->args[0] = position;
        guard->index = target;
        guard->imm = call->imm;
        return guard;
    }
    for (uint64_t i = 0; i < table->limits.min; i++)
        if (table->constant_elements[i] == target)
            return graph_binary(g, WJ_OP_I32_EQ, WJ_I32, position, graph_constant(g, WJ_I32, i), call);
    return NULL;
}

/* Calls `target` directly where the guard holds. Returns the indirect call that remains for the other cases. */
static weighed_call guard_call(inliner *in, weighed_call site, node *guard, uint32_t target, float probability) {
    graph *g = in->graph;
    node *call = site.call;
    block *before = call->block;
    block *after = split_at_call(in, call);
    block *hit = graph_block(g, before->weight * probability);
    block *miss = graph_block(g, before->weight * (1 - probability));
    graph_append(g, before, guard);
    graph_end(g, before, WJ_OP_BRANCH, guard, call);
    graph_connect(g, before, hit, hit->weight);
    graph_connect(g, before, miss, miss->weight);

    node *direct = end_with_call(g, hit, call, WJ_OP_CALL, call->arg_count - 1, after);
    direct->index = target;
    consider(in, (weighed_call){direct, site.weight * probability, NULL});
    node *indirect = end_with_call(g, miss, call, call->op, call->arg_count, after);
    indirect->index = call->index;
    indirect->imm = call->imm;
    in->guard_count++;
    note_once(in, &in->devirtualized, "devirtualized", target);
    return (weighed_call){indirect, site.weight * (1 - probability), NULL};
}

static void devirtualize(inliner *in, weighed_call rest) {
    wj_call_site site = *rest.targets;
    double total = (double)site.others;
    for (int i = 0; i < WJ_CALL_SITE_TARGETS; i++) total += (double)site.counts[i];
    double unguarded = total;
    while (in->guard_count < MOST_GUARDS && in->splitting < MOST_SPLITTING) {
        int best = 0;
        for (int i = 1; i < WJ_CALL_SITE_TARGETS; i++)
            if (site.counts[i] > site.counts[best]) best = i;
        double count = (double)site.counts[best];
        if (count == 0) return;
        bool is_common = count >= LEAST_GUARD_SHARE * total;
        compiler_explain(in->compiler, rest.call->offset, is_common ? "devirtualized" : "did not devirtualize",
                         site.targets[best], "it took %.0f%% of %.0f calls", 100 * count / total, total);
        if (!is_common) return;
        site.counts[best] = 0;
        node *guard = make_guard(in, rest.call, site.targets[best]);
        if (!guard) continue;
        double probability = count / (unguarded * 1.01 + 1); /* never certain */
        rest = guard_call(in, rest, guard, site.targets[best], (float)probability);
        unguarded -= count;
    }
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
static void import_and_consider(inliner *in, import_job *job, float calls) {
    graph_import(in->graph, job);
    if (in->compiler->ignored == USE_INLINING) judge_without_profile(in, job, calls);
    for (uint32_t i = 0; i < job->found.count; i++) {
        weighed_call found = job->found.items[i];
        if (found.call->op == WJ_OP_CALL) consider(in, found);
        if (found.targets && in->compiler->ignored != USE_DEVIRTUALIZATION) devirtualize(in, found);
    }
}

/* NULL if the function has no IR. */
static const estimate *find_estimate(inliner *in, uint32_t function) {
    for (uint32_t i = 0; i < in->estimates.count; i++)
        if (in->estimates.items[i]->ir->function == function) return in->estimates.items[i];
    wj_request *request = in->compiler->request;
    bool is_at_hand = function == request->ir->function && !(request->flags & WJ_REQUEST_LOOP_VARIANT);
    const wj_ir *ir = is_at_hand ? request->ir : request->host->function_ir(request, function);
    if (!ir) return NULL;
    const estimate *found = estimate_function(in->graph->arena, ir, request->host->function_profile(request, function));
    WJ_PUSH(in->graph->arena, in->estimates, found);
    return found;
}

static const char *last_objection(inliner *in, const node *call) {
    if (size_of(in, call->index) >= in->budget || in->estimates.count >= MOST_CALLEES ||
        in->splitting >= MOST_SPLITTING)
        return "the budget is spent";
    const estimate *callee = find_estimate(in, call->index);
    if (!callee || callee->ir->slot_count > 0) return "its IR cannot be copied";
    return callee->work > MOST_WORK ? "it runs long enough to dwarf the call" : NULL;
}

static void try_inlining(inliner *in, weighed_call site) {
    node *call = site.call;
    const char *objection = last_objection(in, call);
    explain(in, site, objection ? "did not inline" : "inlined",
            objection ? objection : "it is small for how often it is called");
    if (objection) return;
    in->budget -= size_of(in, call->index) + 1;

    graph *g = in->graph;
    const estimate *callee = find_estimate(in, call->index);
    block *before = call->block;
    import_job job = {callee->ir, callee, before->weight, g->inlined.count, split_at_call(in, call), call->handler,
                      NULL,       {0}};
    WJ_PUSH(g->arena, g->inlined, (wj_inlined){call->index, call->offset, call->inlined});
    note_once(in, &in->inlined, "inlined", call->index);
    import_and_consider(in, &job, site.weight);
    graph_end(g, before, WJ_OP_JUMP, NULL, call);
    graph_connect(g, before, job.entry, before->weight)->args = call->args;
}

bool pass_inline(graph *g) {
    inliner in = {.graph = g, .compiler = g->compiler};
    in.budget = BASE_BUDGET + size_of(&in, g->source->function) / 2;
    if (in.budget > MOST_BUDGET) in.budget = MOST_BUDGET;
    import_job job = {g->source, find_estimate(&in, g->source->function), 1, WJ_NONE, NULL, NULL, NULL, {0}};
    if (!job.estimate) compiler_decline(g->compiler, "the function's own IR could not be built");
    import_and_consider(&in, &job, 1);
    while (in.heap.count > 0) try_inlining(&in, pop_candidate(&in));
    graph_restore_catches(g);
    return true;
}
