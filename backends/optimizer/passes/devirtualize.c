/* Guarded devirtualization: gives an indirect call a test and a direct call for each target that the profile found
 * common. It is sound whatever the profile says. A guard holds only if the indirect call would have reached that very
 * function of this instance, with the right type, and so without a trap; and where no guard holds, the indirect call
 * still runs. */
#include "optimizer/passes/inliner.h"

enum { MOST_GUARDS = 500 };

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const double LEAST_GUARD_SHARE = 0.3; /* of an indirect call's samples */
static const double MOST_SURPRISING_SHARE = 0.05;

/* Ends a block with a call like `model`, on its first `arg_count` operands, whose results go to `after`; or, if that is
 * NULL, with a tail call. */
static node *end_with_call(graph *g, block *b, const node *model, uint32_t op, uint32_t arg_count, block *after) {
    node *call = graph_node(g, op, model->type, arg_count, model);
    memcpy(call->args, model->args, arg_count * sizeof(node *));
    call->handler = model->handler;
    call->block = b;
    if (after)
        graph_end_with_call(g, b, call, after);
    else
        b->end = call;
    return call;
}

bool may_guard(const inliner *in) { return in->guard_count < MOST_GUARDS && in->splitting < MOST_SPLITTING; }

bool may_reach(const wj_module_info *module, const node *call, uint32_t target) {
    return target >= module->imported_function_count && target < module->function_count &&
           wj_type_extends(module->functions[target]->type, module->types[call->index]);
}

/* A test that an indirect call is about to reach `target`; NULL if it never can. */
static node *make_guard(inliner *in, const node *call, uint32_t target) {
    const wj_module_info *module = in->compiler->module;
    if (!may_reach(module, call, target)) return NULL;
    graph *g = in->graph;
    node *position = call->args[call->arg_count - 1];
    const wj_table_info *table = plain_call(call->op) == WJ_OP_CALL_REF ? NULL : &module->tables[call->imm];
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

weighed_call guard_call(inliner *in, weighed_call original, node *guard, uint32_t target, double count, double total) {
    float probability = (float)(count / (total * 1.01 + 1)); /* never certain */
    graph *g = in->graph;
    node *call = original.call;
    block *before = call->block;
    block *after = split_at_call(in, call);
    block *hit = graph_block(g, before->weight * probability);
    block *miss = graph_block(g, before->weight * (1 - probability));
    graph_append(g, before, guard);
    graph_end(g, before, WJ_OP_BRANCH, guard, call);
    graph_connect(g, before, hit, hit->weight);
    graph_connect(g, before, miss, miss->weight);

    node *direct = end_with_call(g, hit, call, after ? WJ_OP_CALL : WJ_OP_RETURN_CALL, call->arg_count - 1, after);
    direct->index = target;
    consider_inlining(in, (weighed_call){direct, original.weight * probability, original.depth, original.own_offset,
                                         NULL, NULL, NULL});
    node *indirect = end_with_call(g, miss, call, call->op, call->arg_count, after);
    indirect->index = call->index;
    indirect->imm = call->imm;
    in->guard_count++;
    if (original.classes) WJ_PUSH(g->arena, g->indirect_calls, indirect);
    return (weighed_call){
        indirect,        original.weight * (1 - probability), original.depth, original.own_offset, NULL, NULL,
        original.classes};
}

/* Thorough code counts the calls that its profile did not expect, so that a change of targets has it compiled again. */
void expect_misses(inliner *in, weighed_call rest, double share) {
    const node *call = rest.call;
    graph *g = in->graph;
    if (share >= MOST_SURPRISING_SHARE) return;
    if (!in->compiler->is_thorough || !(in->compiler->request->flags & WJ_REQUEST_MAY_LEAVE)) return;
    node *count = graph_node(g, WJ_OP_COUNT, WJ_I32, 0, call);
    count->index = 1;
    node_list *body = &call->block->body;
    graph_append(g, call->block, count);
    memmove(body->items + 1, body->items, (body->count - 1) * sizeof(node *));
    body->items[0] = count;
    WJ_PUSH(g->arena, in->counted_offsets, rest.own_offset);
}

void devirtualize(inliner *in, weighed_call rest) {
    if (rest.classes && devirtualize_by_class(in, rest)) return;
    wj_call_site site = *rest.targets;
    double total = (double)site.others;
    for (int i = 0; i < WJ_CALL_SITE_TARGETS; i++) total += (double)site.counts[i];
    double unguarded = total;
    while (may_guard(in)) {
        int best = 0;
        for (int i = 1; i < WJ_CALL_SITE_TARGETS; i++)
            if (site.counts[i] > site.counts[best]) best = i;
        double count = (double)site.counts[best];
        if (count == 0) break;
        bool is_common = count >= LEAST_GUARD_SHARE * total;
        compiler_explain(in->compiler, rest.call->offset, rest.call->inlined,
                         is_common ? "devirtualized" : "did not devirtualize", site.targets[best],
                         "it took %.0f%% of %.0f calls", 100 * count / total, total);
        if (!is_common) break;
        site.counts[best] = 0;
        node *guard = make_guard(in, rest.call, site.targets[best]);
        if (!guard) continue;
        note_once(in, &in->devirtualized, "devirtualized", site.targets[best]);
        rest = guard_call(in, rest, guard, site.targets[best], count, unguarded);
        unguarded -= count;
    }
    if (total > 0) expect_misses(in, rest, unguarded / total);
}
