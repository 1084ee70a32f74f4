/* Predecessors, uses and dominators. Dominators follow Lengauer and Tarjan's simple algorithm, which is O(m log n) on
 * any graph; the better known iterative one is quadratic on deep nests. */
#include "core/ir/graph.h"

wj_lists wj_group_pairs(wj_arena *arena, const wj_pair *pairs, uint32_t count, uint32_t key_count) {
    wj_lists lists = {WJ_NEW_ZEROED(arena, uint32_t, (size_t)key_count + 1), WJ_NEW(arena, uint32_t, count)};
    for (uint32_t i = 0; i < count; i++) lists.starts[pairs[i].key]++;
    for (uint32_t key = 0; key < key_count; key++) lists.starts[key + 1] += lists.starts[key];
    for (uint32_t i = count; i-- > 0;) lists.items[--lists.starts[pairs[i].key]] = pairs[i].item;
    return lists;
}

wj_lists wj_find_predecessors(wj_arena *arena, const wj_ir *ir) {
    wj_pair_list pairs = {0};
    WJ_RESERVE(arena, pairs, ir->edge_count);
    for (uint32_t block = 0; block < ir->block_count; block++)
        for (uint32_t i = 0; i < ir->blocks[block].edge_count; i++)
            WJ_PUSH(arena, pairs, (wj_pair){ir->edges[ir->blocks[block].first_edge + i].target, block});
    return wj_group_pairs(arena, pairs.items, pairs.count, ir->block_count);
}

uint32_t *wj_find_blocks_of_insts(wj_arena *arena, const wj_ir *ir) {
    uint32_t *blocks = WJ_NEW_NONE(arena, uint32_t, ir->inst_count);
    for (uint32_t block = 0; block < ir->block_count; block++)
        for (uint32_t i = 0; i < ir->blocks[block].inst_count; i++) blocks[ir->blocks[block].first_inst + i] = block;
    return blocks;
}

void wj_visit_uses(const wj_ir *ir, uint32_t block, uint32_t *seen,
                   void (*visit)(void *data, wj_value value, uint32_t user), void *data) {
    const wj_block *source = &ir->blocks[block];
    uint32_t end = source->first_inst + source->inst_count;
    for (uint32_t user = source->first_inst; user < end; user++) {
        const wj_value *operands = wj_inst_operands(ir, &ir->insts[user]);
        for (uint32_t i = 0; i < wj_inst_operand_count(&ir->insts[user]); i++) visit(data, operands[i], user);
    }
    for (uint32_t index = source->first_edge; index < source->first_edge + source->edge_count; index++) {
        const wj_edge *edge = &ir->edges[index];
        uint32_t earlier = seen[edge->target];
        if (earlier - source->first_edge < source->edge_count && ir->edges[earlier].first_arg == edge->first_arg)
            continue;
        seen[edge->target] = index;
        for (uint32_t i = 0; i < ir->blocks[edge->target].param_count; i++)
            visit(data, ir->operands[edge->first_arg + i], end - 1);
    }
}

/* A reachable block. Nodes are numbered, and name each other, in depth-first order. */
typedef struct node {
    uint32_t block, parent, next_edge;
    uint32_t semi, dominator;
    uint32_t ancestor, best; /* in the forest of finished nodes: `best` has the least semi on the way to `ancestor` */
    uint32_t bucket, next_in_bucket;
} node;

typedef struct search {
    node *nodes;
    uint32_t count;
    uint32_t *numbers; /* by block */
    uint32_t *path;
} search;

static uint32_t add_node(search *s, uint32_t block, uint32_t parent) {
    uint32_t number = s->numbers[block] = s->count++;
    s->nodes[number] = (node){
        .block = block, .parent = parent, .semi = number, .ancestor = WJ_NONE, .best = number, .bucket = WJ_NONE};
    return number;
}

static void number_blocks(search *s, const wj_ir *ir) {
    for (uint32_t at = add_node(s, 0, WJ_NONE); at != WJ_NONE;) {
        const wj_block *block = &ir->blocks[s->nodes[at].block];
        if (s->nodes[at].next_edge == block->edge_count) {
            at = s->nodes[at].parent;
            continue;
        }
        uint32_t target = ir->edges[block->first_edge + s->nodes[at].next_edge++].target;
        if (s->numbers[target] == WJ_NONE) at = add_node(s, target, at);
    }
}

/* The node of least semi on the way from `start` to its root, the root aside. Shortens that way. */
static uint32_t find_best(const search *s, uint32_t start) {
    node *nodes = s->nodes;
    if (nodes[start].ancestor == WJ_NONE) return start;
    uint32_t depth = 0;
    for (uint32_t at = start; nodes[nodes[at].ancestor].ancestor != WJ_NONE; at = nodes[at].ancestor)
        s->path[depth++] = at;
    while (depth > 0) {
        node *below = &nodes[s->path[--depth]];
        const node *above = &nodes[below->ancestor];
        if (nodes[above->best].semi < nodes[below->best].semi) below->best = above->best;
        below->ancestor = above->ancestor;
    }
    return nodes[start].best;
}

static void find_dominators(const search *s, wj_lists predecessors) {
    node *nodes = s->nodes;
    for (uint32_t at = s->count; at-- > 1;) {
        node *current = &nodes[at];
        for (uint32_t i = predecessors.starts[current->block]; i < predecessors.starts[current->block + 1]; i++) {
            uint32_t source = s->numbers[predecessors.items[i]];
            uint32_t semi = source == WJ_NONE ? WJ_NONE : nodes[find_best(s, source)].semi;
            if (semi < current->semi) current->semi = semi;
        }
        current->next_in_bucket = nodes[current->semi].bucket;
        nodes[current->semi].bucket = at;
        uint32_t parent = current->ancestor = current->parent;
        for (uint32_t waiting = nodes[parent].bucket; waiting != WJ_NONE; waiting = nodes[waiting].next_in_bucket) {
            uint32_t best = find_best(s, waiting);
            nodes[waiting].dominator = nodes[best].semi < nodes[waiting].semi ? best : parent;
        }
        nodes[parent].bucket = WJ_NONE;
    }
    for (uint32_t at = 1; at < s->count; at++)
        if (nodes[at].dominator != nodes[at].semi) nodes[at].dominator = nodes[nodes[at].dominator].dominator;
}

wj_dominance *wj_find_dominance(wj_arena *arena, const wj_ir *ir, wj_lists predecessors) {
    search s = {.nodes = WJ_NEW(arena, node, ir->block_count),
                .numbers = WJ_NEW_NONE(arena, uint32_t, ir->block_count),
                .path = WJ_NEW(arena, uint32_t, ir->block_count)};
    number_blocks(&s, ir);
    find_dominators(&s, predecessors);

    /* A dominator has a lower number than what it dominates, so sizes add up backwards and positions go out forwards.
     */
    wj_dominance *tree = WJ_NEW(arena, wj_dominance, ir->block_count);
    for (uint32_t block = 0; block < ir->block_count; block++) tree[block] = (wj_dominance){WJ_NONE, 1};
    for (uint32_t at = s.count; at-- > 1;)
        tree[s.nodes[s.nodes[at].dominator].block].size += tree[s.nodes[at].block].size;
    uint32_t *next_position = s.path;
    tree[0].position = 0;
    next_position[0] = 1;
    for (uint32_t at = 1; at < s.count; at++) {
        wj_dominance *entry = &tree[s.nodes[at].block];
        entry->position = next_position[s.nodes[at].dominator];
        next_position[s.nodes[at].dominator] += entry->size;
        next_position[at] = entry->position + 1;
    }
    return tree;
}
