/* Block order and dominators. The dominators are by Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
 */
#include "optimizer/graph/graph.h"

typedef struct visit {
    block *block;
    uint32_t next;
} visit;

/* The search takes the lighter side of a branch first, which puts the heavier side first in reverse postorder. */
static block *successor_to_search(const block *b, uint32_t nth) {
    edge *const *out = b->out.items;
    if (b->out.count == 2 && out[0]->weight < out[1]->weight) return out[nth]->to;
    return out[b->out.count - 1 - nth]->to;
}

/* Fills the end of `sorted`, and returns how many blocks are reachable. */
static uint32_t search(graph *g, block **sorted) {
    visit *stack = WJ_NEW(g->arena, visit, g->blocks.count);
    uint32_t depth = 0;
    uint32_t first = g->blocks.count;
    stack[depth++] = (visit){g->blocks.items[0], 0};
    g->blocks.items[0]->order = 0;
    while (depth > 0) {
        visit *top = &stack[depth - 1];
        if (top->next == top->block->out.count) {
            sorted[--first] = top->block;
            depth--;
            continue;
        }
        block *next = successor_to_search(top->block, top->next++);
        if (next->order != WJ_NONE) continue;
        next->order = 0;
        stack[depth++] = (visit){next, 0};
    }
    return g->blocks.count - first;
}

void graph_order(graph *g) {
    g->has_dominators = false;
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        g->blocks.items[i]->order = WJ_NONE;
        g->blocks.items[i]->in.count = 0;
    }
    block **sorted = WJ_NEW(g->arena, block *, g->blocks.count);
    uint32_t count = search(g, sorted);
    g->blocks = (block_list){sorted + g->blocks.count - count, count, count};
    for (uint32_t i = 0; i < count; i++) {
        block *b = g->blocks.items[i];
        b->order = i;
        for (uint32_t k = 0; k < b->out.count; k++) WJ_PUSH(g->arena, b->out.items[k]->to->in, b->out.items[k]);
    }
}

/* Two shortcuts of equal length make one of twice that, as in Myers, "An Applicative Random-Access Stack". So any
 * dominator is a logarithmic number of hops away. */
static void set_dominator(block *b, block *dominator) {
    const block *next = dominator->shortcut;
    bool are_equal = dominator->depth - next->depth == next->depth - next->shortcut->depth;
    b->dominator = dominator;
    b->shortcut = are_equal ? next->shortcut : dominator;
    b->depth = dominator->depth + 1;
}

static block *climb_to(block *b, uint32_t order) {
    while (b->order > order) b = b->shortcut->order >= order ? b->shortcut : b->dominator;
    return b;
}

static block *common_dominator(block *a, block *b) {
    while (a != b) {
        a = climb_to(a, b->order);
        b = climb_to(b, a->order);
    }
    return a;
}

static block *dominator_from_predecessors(const block *b) {
    block *dominator = NULL;
    for (uint32_t i = b->in.count; i-- > 0;) {
        block *from = b->in.items[i]->from;
        if (from->dominator) dominator = dominator ? common_dominator(dominator, from) : from;
    }
    return dominator;
}

static void number_tree(graph *g) {
    block *const *blocks = g->blocks.items;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only the entry has no dominator. */
    for (uint32_t i = g->blocks.count; i-- > 1;) blocks[i]->dominator->tree_size += blocks[i]->tree_size;
    uint32_t *next_child = WJ_NEW(g->arena, uint32_t, g->blocks.count);
    blocks[0]->tree_first = 0;
    next_child[0] = 1;
    for (uint32_t i = 1; i < g->blocks.count; i++) {
        block *b = blocks[i];
        b->tree_first = next_child[b->dominator->order];
        next_child[b->dominator->order] += b->tree_size;
        next_child[i] = b->tree_first + 1;
    }
}

void graph_find_dominators(graph *g) {
    if (g->has_dominators) return;
    g->has_dominators = true;
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        g->blocks.items[i]->dominator = NULL;
        g->blocks.items[i]->tree_size = 1;
    }
    block *entry = g->blocks.items[0];
    entry->dominator = entry->shortcut = entry;
    entry->depth = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = 1; i < g->blocks.count; i++) {
            block *b = g->blocks.items[i];
            block *dominator = dominator_from_predecessors(b);
            changed |= dominator != b->dominator;
            if (dominator) set_dominator(b, dominator);
        }
        compiler_poll(g->compiler);
    }
    entry->dominator = NULL;
    number_tree(g);
}

edge *sole_entry(const block *b) {
    edge *entry = NULL;
    for (uint32_t i = 0; i < b->in.count; i++) {
        if (dominates(b, b->in.items[i]->from)) continue;
        if (entry) return NULL;
        entry = b->in.items[i];
    }
    return entry;
}
