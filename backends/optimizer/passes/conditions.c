/* Splits a branch on "a or b", or on "a and b", into two, where the side that either one can settle is rare. Two
 * branches that are well predicted cost less than making two bits and joining them. Both operands have been computed
 * already, or can neither trap nor read, so skipping the second loses nothing; weights decide only what is split. */
#include "optimizer/passes/passes.h"

static const float RARE_SHARE = 0.2F;
enum { MOST_PARAMS = 64 }; /* of a block that gets a second edge, since each edge has its own arguments */

/* The branch takes edge `side` if `first` has the truth `when`, and else goes by `second`. */
typedef struct halves {
    node *first, *second;
    bool when;
    uint32_t side;
} halves;

static bool find_halves(const node *condition, halves *found) {
    node *const *args = condition->args;
    if (condition->op == WJ_OP_SELECT) {
        bool when = is_constant(args[0]);
        const node *settled = args[when ? 0 : 1];
        *found = (halves){args[2], args[when ? 1 : 0], when, settled->imm ? 0 : 1};
        return is_constant(settled);
    }
    bool is_or = condition->op == WJ_OP_I32_OR;
    if (!is_or && condition->op != WJ_OP_I32_AND) return false;
    *found = (halves){args[0], args[1], is_or, is_or ? 0 : 1};
    if (!is_comparison(args[0]->op) && !is_comparison(args[1]->op)) return false;
    return is_or || (possible_bits(args[0]) | possible_bits(args[1])) <= 1;
}

/* A comparison is taken along, so that it fuses with its branch. */
static node *test_in(graph *g, block *b, node *condition, const block *from) {
    if (condition->block != from || condition->uses != 1 || !is_movable(condition)) return condition;
    node *moved = graph_clone(g, condition);
    moved->uses = 1;
    graph_append(g, b, moved);
    return moved;
}

/* Returns the block of the second branch, or NULL. */
static block *split(graph *g, block *b) {
    node *end = b->end;
    halves h;
    if (end->op != WJ_OP_BRANCH || end->args[0]->uses != 1 || !find_halves(end->args[0], &h)) return NULL;
    edge *rare = b->out.items[h.side];
    if (rare->weight > RARE_SHARE * b->weight || rare->to->params.count > MOST_PARAMS) return NULL;

    rare->weight /= 2;
    block *rest = graph_block(g, b->weight - rare->weight);
    graph_move_end(b, rest);
    end->args[0] = test_in(g, rest, h.second, b);
    graph_end(g, b, WJ_OP_BRANCH, h.first, end);
    if (!h.when) graph_connect(g, b, rest, rest->weight);
    edge *early = graph_connect(g, b, rare->to, rare->weight);
    for (uint32_t i = 0; i < rare->to->params.count; i++) early->args[i] = rare->args[i];
    if (h.when) graph_connect(g, b, rest, rest->weight);
    return rest;
}

/* The new blocks come last, and are split in their turn. Each split uses up a node that had one use. */
bool pass_split_conditions(graph *g) {
    uint32_t block_count = g->blocks.count;
    for (uint32_t i = 0; i < g->blocks.count; i++)
        while (split(g, g->blocks.items[i])) continue;
    return g->blocks.count > block_count;
}
