/* Finds natural loops, inner ones first, by walking back from each header's back edges. A walk crosses a finished loop
 * in one step, as in Tarjan, "Testing Flow Graph Reducibility", so the time does not grow with the depth of the nest.
 */
#include "optimizer/graph/loops.h"

typedef struct loop_finder {
    graph *graph;
    loop_tree tree;
    block **merged_into; /* by block: a header of some loop around it, or NULL */
    block_list pending;
} loop_finder;

/* The header of the outermost loop yet found around a block, or the block. */
static block *representative(const loop_finder *f, block *b) {
    block *top = b;
    while (f->merged_into[top->order]) top = f->merged_into[top->order];
    while (b != top) {
        block *next = f->merged_into[b->order];
        f->merged_into[b->order] = top;
        b = next;
    }
    return top;
}

static void take_in(loop_finder *f, loop *l, block *member) {
    block *b = representative(f, member);
    if (b == l->header) return;
    f->merged_into[b->order] = l->header;
    loop **inner = &f->tree.innermost[b->order];
    if (*inner) {
        (*inner)->parent = l;
        l->is_innermost = false;
    } else {
        *inner = l;
    }
    WJ_PUSH(f->graph->arena, f->pending, b);
}

static void find_loop(loop_finder *f, block *header) {
    loop *l = WJ_NEW(f->graph->arena, loop, 1);
    *l = (loop){.header = header, .is_innermost = true, .tree_size = 1};
    for (uint32_t i = 0; i < header->in.count; i++) {
        const edge *e = header->in.items[i];
        if (is_back_edge(e)) {
            take_in(f, l, e->from);
        } else {
            l->entry_weight += e->weight;
            l->entry_count++;
        }
    }
    if (l->entry_count == header->in.count) return;
    while (f->pending.count > 0) {
        const block *b = f->pending.items[--f->pending.count];
        for (uint32_t i = 0; i < b->in.count; i++) take_in(f, l, b->in.items[i]->from);
    }
    f->tree.innermost[header->order] = l;
    WJ_PUSH(f->graph->arena, f->tree.loops, l);
}

static void add_block(graph *g, loop *l, block *b) {
    WJ_PUSH(g->arena, l->blocks, b);
    l->node_count += b->body.count + 1;
    for (uint32_t i = 0; i < b->body.count; i++) {
        if (wj_op_alias_class(b->body.items[i]->op) != WJ_ALIAS_ANY) continue;
        l->runs_anything = true;
        l->call_weight += b->weight;
    }
}

static void sum_up(const loop_tree *tree) {
    for (uint32_t i = 0; i < tree->loops.count; i++) {
        loop *l = tree->loops.items[i];
        if (!l->parent) continue;
        l->tree_first = l->parent->tree_size; /* for now, counted from its parent's */
        l->parent->tree_size += l->tree_size;
        l->parent->node_count += l->node_count;
        l->parent->runs_anything |= l->runs_anything;
        l->parent->call_weight += l->call_weight;
    }
    uint32_t next_root = 0;
    for (uint32_t i = tree->loops.count; i-- > 0;) {
        loop *l = tree->loops.items[i];
        l->tree_first += l->parent ? l->parent->tree_first : next_root;
        if (!l->parent) next_root += l->tree_size;
    }
}

loop_tree find_loops(graph *g) {
    graph_find_dominators(g);
    loop_finder f = {.graph = g, .merged_into = WJ_NEW_ZEROED(g->arena, block *, g->blocks.count)};
    f.tree = (loop_tree){.innermost = WJ_NEW_ZEROED(g->arena, loop *, g->blocks.count), .block_count = g->blocks.count};
    for (uint32_t i = g->blocks.count; i-- > 1;) {
        block *b = g->blocks.items[i];
        if (has_retreating_edge(b)) find_loop(&f, b);
    }
    for (uint32_t i = 0; i < g->blocks.count; i++)
        if (f.tree.innermost[i]) add_block(g, f.tree.innermost[i], g->blocks.items[i]);
    sum_up(&f.tree);
    return f.tree;
}

void join_loop_copy(const loop_tree *tree, const loop *l, block *const *copies, block *next_trip) {
    for (uint32_t i = 0; i < l->blocks.count; i++) {
        const edge_list *out = &copies[l->blocks.items[i]->order]->out;
        for (uint32_t k = 0; k < out->count; k++) {
            block **to = &out->items[k]->to;
            if (is_in_loop(tree, l, *to)) *to = *to == l->header ? next_trip : copies[(*to)->order];
        }
    }
}
