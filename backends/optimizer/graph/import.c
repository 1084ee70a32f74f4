/* Copies IR into the graph, dropping copies, pooling constants, and weighing each edge. */
#include "optimizer/graph/import.h"

/* A loop variant exists because its loop is hot, whatever the estimate says of reaching it. */
static const float LEAST_VARIANT_LOOP_WEIGHT = 100;

typedef struct importer {
    graph *graph;
    import_job *job;
    const wj_ir *ir;
    float scale;
    node **values;
    block **blocks;
    uint32_t *latest_edge; /* by target: the position in its source's `out` of the last edge made to it */
} importer;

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

static void record_call(importer *im, const wj_inst *inst, node *call) {
    const wj_profile *profile = im->job->estimate->profile;
    bool profiled = is_indirect(inst->op) && profile && inst->list.site < profile->call_site_count;
    WJ_PUSH(im->graph->arena, im->job->found,
            (weighed_call){call, call->block->weight, profiled ? &profile->call_sites[inst->list.site] : NULL});
}

static node *import_inst(importer *im, block *b, const wj_inst *inst) {
    if (wj_inst_is_constant(inst)) return import_constant(im, inst);
    if (inst->op == WJ_OP_COPY) return im->values[inst->args[0]];
    node *n = import_node(im, inst);
    graph_append(im->graph, b, n);
    if (may_throw(n)) n->handler = im->job->handler;
    if (effects_of(n) & WJ_RUNS_CODE) record_call(im, inst, n);
    return n;
}

/* The jumps that lead a variant to its loop have no site. */
static float edge_weight(const importer *im, const block *from, const wj_edge *source) {
    if (source->site == WJ_NONE) return from->weight;
    return im->scale * im->job->estimate->edge_weights[source->site];
}

static edge *import_edge(importer *im, block *from, const wj_edge *source) {
    block *to = im->blocks[source->target];
    edge *e = graph_connect(im->graph, from, to, edge_weight(im, from, source));
    for (uint32_t i = 0; i < to->params.count; i++) e->args[i] = im->values[im->ir->operands[source->first_arg + i]];
    return e;
}

static bool is_same_edge(const importer *im, const edge *e, const wj_edge *source) {
    if (e->to != im->blocks[source->target]) return false;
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

/* An inlined function's tail call is a plain call, made from where that function was called. */
static void import_inlined_tail_call(importer *im, block *b, node *call) {
    wj_inlined outer = im->graph->inlined.items[im->job->inlined];
    call->op = plain_call(call->op);
    call->offset = outer.offset;
    call->inlined = outer.parent;
    call->handler = im->job->handler;
    graph_end_with_call(im->graph, b, call, im->job->continuation);
}

static void defer_catch(block *b) {
    uint32_t position = b->body.count - 1;
    while (b->body.items[position]->op == WJ_OP_RESULT) position--;
    b->body.items[position]->handler = b->out.items[--b->out.count];
    b->end->op = WJ_OP_JUMP;
}

static void import_end(importer *im, block *b, const wj_block *source) {
    node *end = import_node(im, wj_block_terminator(im->ir, source));
    if (end->op == WJ_OP_RETURN && im->job->continuation) {
        graph_end(im->graph, b, WJ_OP_JUMP, NULL, end);
        graph_connect(im->graph, b, im->job->continuation, b->weight)->args = end->args;
        return;
    }
    if (may_throw(end) && im->job->continuation) {
        import_inlined_tail_call(im, b, end);
        return;
    }
    b->end = end;
    end->block = b;
    const wj_edge *edges = im->ir->edges + source->first_edge;
    if (end->op == WJ_OP_SWITCH) {
        import_cases(im, b, edges, source->edge_count);
        return;
    }
    for (uint32_t i = 0; i < source->edge_count; i++) import_edge(im, b, &edges[i]);
    if (end->op == WJ_OP_CATCH) defer_catch(b);
}

static float find_scale(const import_job *job) {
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
        block *b = im->blocks[i] = graph_block(im->graph, i == 0 ? im->job->calls : 0);
        WJ_RESERVE(im->graph->arena, b->params, source->param_count);
        WJ_RESERVE(im->graph->arena, b->body, source->inst_count - source->param_count - 1);
        for (wj_value v = source->first_inst; v < source->first_inst + source->param_count; v++)
            im->values[v] = graph_param(im->graph, b, ir->insts[v].type);
    }
}

static void weigh_blocks(importer *im, bool by_sites) {
    const wj_ir *ir = im->ir;
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_edge *edges = ir->edges + ir->blocks[i].first_edge;
        for (uint32_t k = 0; k < ir->blocks[i].edge_count; k++)
            if ((edges[k].site != WJ_NONE) == by_sites)
                im->blocks[edges[k].target]->weight += edge_weight(im, im->blocks[i], &edges[k]);
    }
}

void graph_import(graph *g, import_job *job) {
    const wj_ir *ir = job->ir;
    importer im = {
        .graph = g,
        .job = job,
        .ir = ir,
        .scale = find_scale(job),
        .values = WJ_NEW(g->arena, node *, ir->inst_count),
        .blocks = WJ_NEW(g->arena, block *, ir->block_count),
        .latest_edge = WJ_NEW_NONE(g->arena, uint32_t, ir->block_count),
    };
    make_blocks(&im);
    weigh_blocks(&im, true);
    weigh_blocks(&im, false);
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_block *source = &ir->blocks[i];
        wj_value last = source->first_inst + source->inst_count - 1;
        for (wj_value v = source->first_inst + source->param_count; v < last; v++)
            im.values[v] = import_inst(&im, im.blocks[i], &ir->insts[v]);
        import_end(&im, im.blocks[i], source);
    }
    job->entry = im.blocks[0];
}

static void restore_catch(graph *g, block *b, uint32_t position) {
    const node *call = b->body.items[position++];
    while (position < b->body.count && b->body.items[position]->op == WJ_OP_RESULT) position++;
    block *after = graph_split(g, b, position);
    graph_end(g, b, WJ_OP_CATCH, NULL, call);
    graph_connect(g, b, after, b->weight);
    block *handler = call->handler->to;
    edge *thrown = graph_connect(g, b, handler, call->handler->weight);
    for (uint32_t i = 0; i < handler->params.count; i++) thrown->args[i] = call->handler->args[i];
}

void graph_restore_catches(graph *g) {
    for (uint32_t i = g->blocks.count; i-- > 0;)
        for (uint32_t position = g->blocks.items[i]->body.count; position-- > 0;)
            if (g->blocks.items[i]->body.items[position]->handler) restore_catch(g, g->blocks.items[i], position);
}
