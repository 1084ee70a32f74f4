/* Turns the graph back into IR, so that the core's one verifier and one printer serve the optimizer too. */
#include "optimizer/graph/graph.h"

typedef struct exporter {
    graph *graph;
    wj_value *values; /* by node id */
    uint32_t call_sites;
    WJ_ARRAY(wj_inst) insts;
    WJ_ARRAY(wj_edge) edges;
    WJ_ARRAY(wj_value) operands;
    node_list nodes; /* in their new order */
} exporter;

static void place(exporter *x, node *n) {
    x->values[n->id] = x->nodes.count;
    WJ_PUSH(x->graph->arena, x->nodes, n);
}

static void place_all(exporter *x, const node_list *nodes) {
    for (uint32_t i = 0; i < nodes->count; i++) place(x, nodes->items[i]);
}

/* IR has no floating constants, so those still in use open the entry block. */
static void place_constants(exporter *x) {
    for (uint32_t i = 0; i < x->graph->constant_capacity; i++) {
        node *constant = x->graph->constants[i];
        if (constant && constant->uses > 0) place(x, constant);
    }
}

static uint32_t export_list(exporter *x, node *const *nodes, uint32_t count) {
    uint32_t first = x->operands.count;
    for (uint32_t i = 0; i < count; i++) WJ_PUSH(x->graph->arena, x->operands, x->values[nodes[i]->id]);
    return first;
}

static void export_node(exporter *x, const node *n) {
    wj_inst inst = {n->op, n->type, n->lane, n->offset, {{WJ_NONE, WJ_NONE, WJ_NONE}}, n->index, n->imm};
    if (n->op == WJ_OP_V128_CONST) inst.imm = 0;
    if (wj_op_has_list(n->op)) {
        inst.list.first = export_list(x, n->args, n->arg_count);
        inst.list.count = n->arg_count;
        inst.list.site = is_indirect(n->op) ? x->call_sites++ : 0;
    } else {
        for (uint32_t i = 0; i < n->arg_count; i++) inst.args[i] = x->values[n->args[i]->id];
    }
    WJ_PUSH(x->graph->arena, x->insts, inst);
}

static void export_edges(exporter *x, const block *b, wj_block *blocks) {
    bool is_switch = b->end->op == WJ_OP_SWITCH;
    blocks[b->order].first_edge = x->edges.count;
    blocks[b->order].edge_count = is_switch ? b->case_count : b->out.count;
    for (uint32_t i = 0; i < blocks[b->order].edge_count; i++) {
        const edge *e = b->out.items[is_switch ? b->cases[i] : i];
        wj_edge exported = {e->to->order, export_list(x, e->args, e->to->params.count), x->edges.count, 0};
        if (is_retreating(e)) {
            exported.flags = WJ_EDGE_BACK;
            blocks[e->to->order].flags = WJ_BLOCK_LOOP;
        }
        WJ_PUSH(x->graph->arena, x->edges, exported);
    }
}

static const wj_functype *type_of_entry(graph *g) {
    const node_list *params = &g->blocks.items[0]->params;
    wj_type *types = WJ_NEW(g->arena, wj_type, params->count);
    for (uint32_t i = 0; i < params->count; i++) types[i] = params->items[i]->type;
    wj_functype *type = WJ_NEW(g->arena, wj_functype, 1);
    *type = *g->source->type;
    type->params = types;
    type->param_count++;
    type->param_slots++;
    type->refinements = NULL;
    return type;
}

const wj_ir *graph_export(graph *g) {
    exporter x = {.graph = g, .values = WJ_NEW_NONE(g->arena, wj_value, g->node_count)};
    wj_block *blocks = WJ_NEW_ZEROED(g->arena, wj_block, g->blocks.count);
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        block *b = g->blocks.items[i];
        blocks[i].first_inst = x.nodes.count;
        blocks[i].param_count = b->params.count;
        place_all(&x, &b->params);
        if (i == 0) place_constants(&x);
        place_all(&x, &b->body);
        place(&x, b->end);
        blocks[i].inst_count = x.nodes.count - blocks[i].first_inst;
    }
    for (uint32_t i = 0; i < x.nodes.count; i++) export_node(&x, x.nodes.items[i]);
    for (uint32_t i = 0; i < g->blocks.count; i++) export_edges(&x, g->blocks.items[i], blocks);

    wj_ir *ir = WJ_NEW(g->arena, wj_ir, 1);
    *ir = *g->source;
    if (g->entries.count > 0) ir->type = type_of_entry(g);
    ir->inst_count = x.insts.count;
    ir->insts = x.insts.items;
    ir->block_count = g->blocks.count;
    ir->blocks = blocks;
    ir->edge_count = ir->edge_site_count = x.edges.count;
    ir->edges = x.edges.items;
    ir->operand_count = x.operands.count;
    ir->operands = x.operands.items;
    ir->vector_count = g->vectors.count;
    ir->vectors = g->vectors.items;
    ir->call_site_count = x.call_sites;
    ir->homes = NULL;
    return ir;
}
