/* Copies IR into the graph, dropping copies, pooling constants, and weighing each edge. */
#include "optimizer/graph/importer.h"

/* Code for a loop exists because that loop is hot, whatever the estimate says of reaching it. */
static const float LEAST_VARIANT_LOOP_WEIGHT = 100;
static const float LEAST_ENTERED_LOOP_WEIGHT = 1; /* if it takes calls too */

enum { TAIL_CALL_DEPTH = 2 }; /* extra, since a tail call may be a loop, which should not be unrolled far */

static node *import_constant(importer *im, const wj_inst *inst) {
    if (inst->op == WJ_OP_V128_CONST) return graph_vector(im->graph, im->ir->vectors[inst->index]);
    return graph_constant(im->graph, inst->type, inst->imm);
}

static node *import_node(importer *im, const wj_inst *inst) {
    if (wj_op_family(inst->op) == WJ_FAMILY_NONE)
        compiler_decline(im->graph->compiler, "unknown operation %u", inst->op);
    uint32_t count = wj_inst_operand_count(inst);
    const wj_value *operands = wj_inst_operands(im->ir, inst);
    node *n = graph_node(im->graph, inst->op, inst->type, count, NULL);
    n->lane = inst->lane;
    n->offset = inst->offset;
    n->inlined = im->job->inlined;
    n->index = inst->index;
    n->imm = inst->imm;
    for (uint32_t i = 0; i < count; i++) n->args[i] = im->values[operands[i]];
    if (inst->op == WJ_OP_I8X16_SHUFFLE) n->index = graph_vector(im->graph, im->ir->vectors[inst->index])->index;
    return n;
}

static const wj_length_site *find_length(const wj_profile *profile, const wj_inst *inst) {
    for (uint32_t i = 0; profile && i < profile->length_count; i++)
        if (profile->lengths[i].offset == inst->offset) return &profile->lengths[i];
    return NULL;
}

static void record_call(importer *im, const wj_inst *inst, node *call) {
    const wj_profile *profile = im->job->estimate->profile;
    bool profiled = is_indirect(inst->op) && profile && inst->list.site < profile->call_site_count;
    const wj_call_site *targets = profiled ? &profile->call_sites[inst->list.site] : NULL;
    uint32_t depth = im->job->depth + (wj_op_family(inst->op) == WJ_FAMILY_TAIL_CALL ? TAIL_CALL_DEPTH : 0);
    WJ_PUSH(im->graph->arena, im->job->found,
            (weighed_call){call, call->block->weight, depth,
                           im->job->inlined == WJ_NONE ? inst->offset : im->job->own_offset, targets,
                           find_length(profile, inst), type_site_before(im, inst)});
    if (is_indirect(inst->op)) WJ_PUSH(im->graph->arena, im->graph->indirect_calls, call);
}

static node *import_inst(importer *im, block *b, const wj_inst *inst) {
    if (wj_inst_is_constant(inst)) return import_constant(im, inst);
    if (inst->op == WJ_OP_COPY) return im->values[inst->args[0]];
    node *n = import_node(im, inst);
    graph_append(im->graph, b, n);
    if (may_throw(n)) n->handler = im->job->handler;
    if (n->op == WJ_OP_REF_CAST || n->op == WJ_OP_REF_TEST) note_likely_type(im, inst, n);
    if (effects_of(n) & WJ_RUNS_CODE || wj_has_varying_length(im->ir, inst)) record_call(im, inst, n);
    return n;
}

/* The jumps that lead a variant to its loop have no site. */
static float edge_weight(const importer *im, const block *from, const wj_edge *source) {
    if (source->site == WJ_NONE) return from->weight;
    return im->scale * im->job->estimate->edge_weights[source->site];
}

static block *target_of(const importer *im, const wj_edge *source) {
    return (source->flags & WJ_EDGE_BACK ? im->blocks : im->ways_in)[source->target];
}

static edge *import_edge(importer *im, block *from, const wj_edge *source) {
    block *to = target_of(im, source);
    edge *e = graph_connect(im->graph, from, to, edge_weight(im, from, source));
    for (uint32_t i = 0; i < to->params.count; i++) e->args[i] = im->values[im->ir->operands[source->first_arg + i]];
    return e;
}

static bool is_same_edge(const importer *im, const edge *e, const wj_edge *source) {
    if (e->to != target_of(im, source)) return false;
    for (uint32_t i = 0; i < e->to->params.count; i++)
        if (e->args[i] != im->values[im->ir->operands[source->first_arg + i]]) return false;
    return true;
}

static void import_cases(importer *im, block *b, const wj_edge *cases, uint32_t count) {
    b->cases = WJ_NEW(im->graph->arena, uint32_t, count);
    b->case_count = count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t *latest = &im->latest_edge[cases[i].target];
        if (*latest < b->out.count && is_same_edge(im, b->out.items[*latest], &cases[i])) {
            b->out.items[*latest]->weight += edge_weight(im, b, &cases[i]);
        } else {
            *latest = b->out.count;
            import_edge(im, b, &cases[i]);
        }
        b->cases[i] = *latest;
    }
}

void end_in_place_of_inlined(importer *im, block *b, node *call) {
    wj_inlined outer = im->graph->inlined.items[im->job->inlined];
    call->op = plain_call(call->op);
    call->offset = outer.offset;
    call->inlined = outer.parent;
    call->handler = im->job->handler;
    graph_end_with_call(im->graph, b, call, im->job->continuation);
}

static void import_end(importer *im, block *b, const wj_block *source) {
    const wj_inst *inst = wj_block_terminator(im->ir, source);
    node *end = import_node(im, inst);
    end->block = b;
    if (may_throw(end)) record_call(im, inst, end);
    if (end->op == WJ_OP_RETURN && im->job->continuation) {
        graph_end(im->graph, b, WJ_OP_JUMP, NULL, end);
        graph_connect(im->graph, b, im->job->continuation, b->weight)->args = end->args;
        return;
    }
    if (may_throw(end) && im->job->continuation) {
        end_in_place_of_inlined(im, b, end); /* a tail call becomes a plain one */
        return;
    }
    b->end = end;
    const wj_edge *edges = im->ir->edges + source->first_edge;
    if (end->op == WJ_OP_SWITCH) {
        import_cases(im, b, edges, source->edge_count);
        return;
    }
    for (uint32_t i = 0; i < source->edge_count; i++) import_edge(im, b, &edges[i]);
    if (end->op == WJ_OP_CATCH) graph_defer_catch(b);
}

static float scale_for_entries(const graph *g, const estimate *own) {
    float least = g->only_loops ? LEAST_VARIANT_LOOP_WEIGHT : LEAST_ENTERED_LOOP_WEIGHT;
    float weight = own->loops[g->entries.items[0]].weight;
    return weight < least ? least / weight : 1;
}

static float find_scale(const graph *g, const import_job *job) {
    if (job->inlined == WJ_NONE && g->entries.count > 0) return scale_for_entries(g, job->estimate);
    const wj_ir *ir = job->ir;
    uint32_t header = 0;
    while (ir->blocks[header].edge_count == 1 && ir->edges[ir->blocks[header].first_edge].site == WJ_NONE)
        header = ir->edges[ir->blocks[header].first_edge].target;
    if (header == 0) return job->calls;
    float weight = 0;
    for (uint32_t i = 0; i < ir->edge_count; i++)
        if (ir->edges[i].target == header && ir->edges[i].site != WJ_NONE)
            weight += job->estimate->edge_weights[ir->edges[i].site];
    return weight > 0 && weight < LEAST_VARIANT_LOOP_WEIGHT ? LEAST_VARIANT_LOOP_WEIGHT / weight : 1;
}

static void make_blocks(importer *im) {
    const wj_ir *ir = im->ir;
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_block *source = &ir->blocks[i];
        if (fate_of(im->fates, i) == DROPPED) continue;
        block *b = im->blocks[i] = im->ways_in[i] = graph_block(im->graph, i == 0 ? im->job->calls : 0);
        WJ_RESERVE(im->graph->arena, b->params, source->param_count);
        if (fate_of(im->fates, i) == KEPT)
            WJ_RESERVE(im->graph->arena, b->body, source->inst_count - source->param_count - 1);
        for (wj_value v = source->first_inst; v < source->first_inst + source->param_count; v++)
            im->values[v] = graph_param(im->graph, b, ir->insts[v].type);
    }
}

static void weigh_blocks(importer *im, bool by_sites) {
    const wj_ir *ir = im->ir;
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_edge *edges = ir->edges + ir->blocks[i].first_edge;
        for (uint32_t k = 0; fate_of(im->fates, i) == KEPT && k < ir->blocks[i].edge_count; k++)
            if ((edges[k].site != WJ_NONE) == by_sites)
                im->blocks[edges[k].target]->weight += edge_weight(im, im->blocks[i], &edges[k]);
    }
}

static void import_block(importer *im, uint32_t index) {
    const wj_block *source = &im->ir->blocks[index];
    block *b = im->job->counts ? import_count(im, index) : im->blocks[index];
    wj_value last = source->first_inst + source->inst_count - 1;
    for (wj_value v = source->first_inst + source->param_count; v < last; v++)
        im->values[v] = import_inst(im, b, &im->ir->insts[v]);
    import_end(im, b, source);
}

void graph_import(graph *g, import_job *job) {
    const wj_ir *ir = job->ir;
    estimate *known = job->estimate;
    bool has_entries = job->inlined == WJ_NONE && g->entries.count > 0;
    if (!known->live && (known->fates || job->counts || has_entries))
        known->live = find_live_values(g->arena, ir, known->fates);
    importer im = {
        .graph = g,
        .job = job,
        .ir = ir,
        .fates = known->fates,
        .scale = find_scale(g, job),
        .values = WJ_NEW(g->arena, node *, ir->inst_count),
        .blocks = WJ_NEW_ZEROED(g->arena, block *, ir->block_count),
        .ways_in = WJ_NEW_ZEROED(g->arena, block *, ir->block_count),
        .latest_edge = WJ_NEW_NONE(g->arena, uint32_t, ir->block_count),
    };
    block *root = has_entries ? graph_block(g, 1) : NULL;
    make_blocks(&im);
    weigh_blocks(&im, true);
    weigh_blocks(&im, false);
    if (job->counts) find_surprises(&im);
    if (has_entries) open_entries(&im);
    for (uint32_t i = 0; i < ir->block_count; i++)
        if (fate_of(im.fates, i) == KEPT) import_block(&im, i);
    for (uint32_t i = 0; im.fates && i < ir->block_count; i++)
        if (im.fates[i] == LEFT) import_exit(&im, im.blocks[i], i, false);
    if (has_entries) close_entries(&im, root);
    count_load_uses(&im);
    job->entry = im.blocks[0];
}
