/* Making and linking nodes, blocks and edges. */
#include "optimizer/graph/graph.h"

node *graph_node(graph *g, uint32_t op, wj_type type, uint32_t arg_count, const node *origin) {
    node *n = wj_arena_alloc(g->arena, 1, sizeof(node) + arg_count * sizeof(node *));
    *n = (node){.op = op, .type = type, .id = g->node_count++, .inlined = WJ_NONE, .arg_count = arg_count};
    if (origin) {
        n->offset = origin->offset;
        n->inlined = origin->inlined;
    }
    return n;
}

node *graph_unary(graph *g, uint32_t op, wj_type type, node *operand, const node *origin) {
    node *n = graph_node(g, op, type, 1, origin);
    n->args[0] = operand;
    return n;
}

node *graph_binary(graph *g, uint32_t op, wj_type type, node *left, node *right, const node *origin) {
    node *n = graph_node(g, op, type, 2, origin);
    n->args[0] = left;
    n->args[1] = right;
    return n;
}

node *graph_with_constant(graph *g, uint32_t op, node *left, uint64_t constant, const node *origin) {
    wj_type type = is_integer_comparison(op) ? WJ_I32 : left->type;
    return graph_binary(g, op_for_type(op, left->type), type, left, graph_constant(g, left->type, constant), origin);
}

node *graph_clone(graph *g, const node *n) {
    node *clone = graph_node(g, n->op, n->type, n->arg_count, n);
    clone->lane = n->lane;
    clone->index = n->index;
    clone->imm = n->imm;
    for (uint32_t i = 0; i < n->arg_count; i++) clone->args[i] = n->args[i];
    return clone;
}

/* A v128 constant has a digest of its bits in `imm`. */
static node **find_constant(graph *g, wj_type type, uint64_t bits, const wj_v128 *vector) {
    uint32_t mask = g->constant_capacity - 1;
    for (uint32_t at = ((bits ^ bits >> 32) + type) * 0x9e3779b97f4a7c15U >> 32 & mask;; at = (at + 1) & mask) {
        const node *n = g->constants[at];
        if (!n) return &g->constants[at];
        if (n->type != type || n->imm != bits) continue;
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a vector constant has its bits there. */
        if (!vector || memcmp(g->vectors.items[n->index].u8, vector->u8, sizeof vector->u8) == 0)
            return &g->constants[at];
    }
}

static void make_room_for_constant(graph *g) {
    if (2 * g->constant_count < g->constant_capacity) return;
    node **old = g->constants;
    uint32_t old_capacity = g->constant_capacity;
    g->constant_capacity = old_capacity ? 4 * old_capacity : 64;
    g->constants = WJ_NEW_ZEROED(g->arena, node *, g->constant_capacity);
    for (uint32_t i = 0; i < old_capacity; i++) {
        node *n = old[i];
        if (n) *find_constant(g, n->type, n->imm, n->type == WJ_V128 ? &g->vectors.items[n->index] : NULL) = n;
    }
}

static node *intern_constant(graph *g, uint32_t op, wj_type type, uint64_t bits, const wj_v128 *vector) {
    make_room_for_constant(g);
    node **entry = find_constant(g, type, bits, vector);
    if (*entry) return *entry;
    node *n = *entry = graph_node(g, op, type, 0, NULL);
    n->imm = bits;
    g->constant_count++;
    if (vector) {
        n->index = g->vectors.count;
        WJ_PUSH(g->arena, g->vectors, *vector);
    }
    return n;
}

node *graph_constant(graph *g, wj_type type, uint64_t bits) {
    return intern_constant(g, wj_constant_op(type), type, bits & all_ones(type), NULL);
}

node *graph_vector(graph *g, wj_v128 bits) {
    return intern_constant(g, WJ_OP_V128_CONST, WJ_V128, bits.u64[0] * 31 + bits.u64[1], &bits);
}

block *graph_block(graph *g, float weight) {
    block *b = WJ_NEW_ZEROED(g->arena, block, 1);
    b->weight = weight;
    b->order = g->blocks.count;
    WJ_PUSH(g->arena, g->blocks, b);
    return b;
}

node *graph_param(graph *g, block *b, wj_type type) {
    node *param = graph_node(g, WJ_OP_PARAM, type, 0, NULL);
    param->block = b;
    WJ_PUSH(g->arena, b->params, param);
    return param;
}

void graph_append(graph *g, block *b, node *n) {
    n->block = b;
    WJ_PUSH(g->arena, b->body, n);
}

void graph_end(graph *g, block *b, uint32_t op, node *operand, const node *origin) {
    b->end = graph_node(g, op, WJ_VOID, operand ? 1 : 0, origin);
    b->end->block = b;
    if (operand) b->end->args[0] = operand;
    b->out = (edge_list){0};
}

edge *graph_connect(graph *g, block *from, block *to, float weight) {
    edge *e = WJ_NEW(g->arena, edge, 1);
    *e = (edge){from, to, WJ_NEW(g->arena, node *, to->params.count), weight};
    WJ_PUSH(g->arena, from->out, e);
    return e;
}

void graph_keep_edge(graph *g, block *b, edge *kept) {
    graph_end(g, b, WJ_OP_JUMP, NULL, b->end);
    kept->weight = b->weight;
    WJ_PUSH(g->arena, b->out, kept);
}

void graph_move_end(block *from, block *to) {
    to->end = from->end;
    to->end->block = to;
    to->out = from->out;
    to->cases = from->cases;
    to->case_count = from->case_count;
    for (uint32_t i = 0; i < to->out.count; i++) to->out.items[i]->from = to;
    from->end = NULL;
    from->out = (edge_list){0};
}

block *graph_split(graph *g, block *b, uint32_t position) {
    block *after = graph_block(g, b->weight);
    uint32_t moved = b->body.count - position;
    after->body = (node_list){b->body.items + position, moved, moved};
    for (uint32_t i = 0; i < moved; i++) after->body.items[i]->block = after;
    b->body.count = b->body.capacity = position;
    graph_move_end(b, after);
    return after;
}

block *graph_split_edge(graph *g, edge *e) {
    block *middle = graph_block(g, e->weight);
    middle->tree_first = e->from->tree_first;
    graph_end(g, middle, WJ_OP_JUMP, NULL, e->from->end);
    edge *onward = graph_connect(g, middle, e->to, e->weight);
    onward->args = e->args;
    for (uint32_t i = 0; i < e->to->in.count; i++)
        if (e->to->in.items[i] == e) e->to->in.items[i] = onward;
    e->to = middle;
    WJ_PUSH(g->arena, middle->in, e);
    return middle;
}

void graph_end_with_call(graph *g, block *b, node *call, block *after) {
    call->type = after->params.count == 1 ? after->params.items[0]->type : WJ_VOID;
    graph_append(g, b, call);
    graph_end(g, b, WJ_OP_JUMP, NULL, call);
    edge *e = graph_connect(g, b, after, b->weight);
    if (call->type != WJ_VOID) e->args[0] = call;
    for (uint32_t i = 0; call->type == WJ_VOID && i < after->params.count; i++) {
        e->args[i] = graph_node(g, WJ_OP_RESULT, after->params.items[i]->type, 0, call);
        e->args[i]->index = i;
        graph_append(g, b, e->args[i]);
    }
}

edge *block_edge_for(const block *b, uint32_t selector) {
    if (b->end->op == WJ_OP_BRANCH) return b->out.items[selector ? 0 : 1];
    return b->out.items[b->cases[selector < b->case_count ? selector : b->case_count - 1]];
}
