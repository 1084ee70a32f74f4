/* Finds the ranges of parameters, induction variables above all, and numbers values again with them.
 *
 * One walk collects each argument's range on its edge, knowing nothing of any loop's parameters. A parameter lies
 * within the union of those, so no fixed point is needed. That gives a counter the bound that its loop tests. It gets
 * its other bound from its first value, if it only ever steps one way and cannot step over the values that it never
 * has. */
#include "optimizer/passes/facts.h"
#include "optimizer/passes/passes.h"

/* What the edges bring a parameter. A range with no `ones` is that of no edge yet. */
typedef struct arrivals {
    range entering, returning;
} arrivals;

static bool is_integer(const node *n) { return n->type == WJ_I32 || n->type == WJ_I64; }

static void note_edge(const facts *f, const edge *e, arrivals *const *by_block) {
    for (uint32_t i = 0; i < e->to->params.count; i++) {
        if (!is_integer(e->args[i])) continue;
        arrivals *a = &by_block[e->to->order][i];
        range *known = is_retreating(e) ? &a->returning : &a->entering;
        if (known->ones && known->span == known->ones) continue;
        range brought = range_on_edge(f, e, e->args[i]);
        *known = known->ones ? range_union(*known, brought) : brought;
    }
}

static void walk_block(facts *f, const block *b, arrivals *const *by_block) {
    f->block = b;
    const edge *entry = sole_entry(b);
    if (entry) learn_from_edge(f, entry);
    for (uint32_t i = 0; b->order > 0 && !has_retreating_edge(b) && i < b->params.count; i++)
        if (is_integer(b->params.items[i])) learn(f, b->params.items[i], by_block[b->order][i].entering);
    for (uint32_t i = 0; i < b->body.count; i++)
        if (accesses_memory(b->body.items[i])) learn_from_access(f, b->body.items[i]);
    for (uint32_t i = 0; i < b->out.count; i++) note_edge(f, b->out.items[i], by_block);
}

/* The constant that every returning edge adds to a parameter, or 0. */
static int64_t step_of(const block *header, uint32_t position) {
    int64_t step = 0;
    for (uint32_t i = header->in.count; i-- > 0 && is_retreating(header->in.items[i]);) {
        const node *next = header->in.items[i]->args[position];
        if (narrow_op(next->op) != WJ_OP_I32_ADD || next->args[0] != header->params.items[position]) return 0;
        if (!is_constant(next->args[1]) || (step && step != signed_value(next->args[1]))) return 0;
        step = signed_value(next->args[1]);
    }
    return step;
}

static uint64_t magnitude(int64_t step) { return step < 0 ? -(uint64_t)step : (uint64_t)step; }

/* For a loop that goes on while the next value is not `limit`: it must be sure to land on that, not to pass it. */
static bool stops_at(range start, int64_t step, range limit, range *found) {
    uint64_t distance = (step > 0 ? limit.first - start.first : start.first - limit.first) & start.ones;
    bool lands = start.span == 0 && limit.span == 0 && distance != 0 && distance % magnitude(step) == 0;
    if (step > 0 && (lands || (step == 1 && most_of(start) < least_of(limit))))
        *found = range_between(least_of(start), most_of(limit) - step, start.ones);
    else if (step < 0 && (lands || (step == -1 && least_of(start) > most_of(limit))))
        *found = range_between(least_of(limit) - step, most_of(start), start.ones);
    else
        return false;
    return true;
}

/* What the next value must differ from for the only returning edge to be taken, if the loop does not change it. */
static const node *limit_of(const facts *f, const block *header, uint32_t position) {
    const edge *back = header->in.items[header->in.count - 1];
    if (!dominates(header, back->from) || is_retreating(header->in.items[header->in.count - 2])) return NULL;
    test t = test_on_edge(f, back);
    if (narrow_op(t.op) != WJ_OP_I32_NE) return NULL;
    const node *limit = t.left == back->args[position] ? t.right : t.right == back->args[position] ? t.left : NULL;
    return limit && (is_constant(limit) || !dominates(header, limit->block)) ? limit : NULL;
}

static range range_of_loop_param(facts *f, const block *header, uint32_t position, const arrivals *a) {
    range all = range_union(a->entering, a->returning);
    int64_t step = step_of(header, position);
    if (step == 0) return all;
    f->block = header;
    const node *limit = limit_of(f, header, position);
    range found;
    if (limit && stops_at(a->entering, step, range_of(f, limit), &found)) return found;
    if (magnitude(step) > all.ones - all.span) return all;
    return step > 0 ? range_between(a->entering.first, last_of(all), all.ones)
                    : range_between(all.first, last_of(a->entering), all.ones);
}

bool pass_find_ranges(graph *g) {
    facts first = start_facts(g);
    uint32_t count = g->blocks.count;
    arrivals **by_block = WJ_NEW_ZEROED(g->arena, arrivals *, count);
    for (uint32_t i = 0; i < count; i++)
        by_block[i] = WJ_NEW_ZEROED(g->arena, arrivals, g->blocks.items[i]->params.count);
    for (uint32_t i = 0; i < count; i++) walk_block(&first, g->blocks.items[i], by_block);

    facts found = start_facts(g);
    for (uint32_t i = 1; i < count; i++) {
        const block *b = found.block = g->blocks.items[i];
        for (uint32_t k = 0; k < b->params.count; k++) {
            const node *param = b->params.items[k];
            if (!is_integer(param)) continue;
            const arrivals *a = &by_block[i][k];
            learn(&found, param, has_retreating_edge(b) ? range_of_loop_param(&first, b, k, a) : a->entering);
        }
    }
    number_with_facts(&found);
    return true;
}
