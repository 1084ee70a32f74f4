/* Specializes a function for the value that a global nearly always has. Toolchains that add coroutines or setjmp to a
 * program test such a flag before almost every statement, so the tests can be a third of all that runs.
 *
 * The whole graph is copied. The copy takes the global for a constant, and is entered only through a guard that checks
 * it. After anything that may write the global, the copy checks again, and otherwise goes on at the same place in the
 * original. So the constant is right wherever the copy runs, whatever the profile says. The original comes back to the
 * copy, by the same guard, as it repeats a long loop. */
#include "optimizer/graph/copy.h"
#include "optimizer/passes/passes.h"

enum { MOST_CANDIDATES = 32, LEAST_TESTS = 3, MOST_NODES = 60000 };
static const float LEAST_AGREEMENT = 0.5F; /* of the tests against a value, that find it */
static const float LEAST_SAVING = 0.03F;   /* of the nodes that run, after paying for the guards */
static const float LEAST_MISS_SHARE = 1e-3F;
static const float LEAST_TRIPS = 16; /* of a loop that leads back to the copy */

typedef struct candidate {
    uint32_t global, value;
    uint32_t tests;
    float tested, found; /* weights */
} candidate;

typedef struct specializer {
    graph *graph;
    candidate candidates[MOST_CANDIDATES];
    uint32_t candidate_count;
    candidate chosen;
    float miss_share; /* of the original, in every weight */
    block **copies;   /* by the original's order */
} specializer;

static void count_test(specializer *s, const node *read, uint32_t value, const block *b, const edge *if_equal) {
    candidate *c = s->candidates, *end = c + s->candidate_count;
    while (c < end && (c->global != read->index || c->value != value)) c++;
    if (c == s->candidates + MOST_CANDIDATES) return;
    if (c == end) s->candidates[s->candidate_count++] = (candidate){.global = read->index, .value = value};
    c->tests++;
    c->tested += b->out.items[0]->weight + b->out.items[1]->weight;
    c->found += if_equal->weight;
}

static void survey_branch(specializer *s, const block *b) {
    const node *test = b->end->args[0];
    if (test->op == WJ_OP_GLOBAL_GET) count_test(s, test, 0, b, b->out.items[1]);
    bool is_equality = test->op == WJ_OP_I32_EQ || test->op == WJ_OP_I32_NE;
    if (is_equality && test->args[0]->op == WJ_OP_GLOBAL_GET && is_constant(test->args[1]))
        count_test(s, test->args[0], (uint32_t)test->args[1]->imm, b, b->out.items[test->op == WJ_OP_I32_NE]);
}

/* Two imported globals may be one and the same. A catch follows a call that may have written anything. */
static bool may_write(const specializer *s, const node *n) {
    if (effects_of(n) & WJ_RUNS_CODE || n->op == WJ_OP_EXCEPTION_CAUGHT) return true;
    const wj_global_info *globals = s->graph->compiler->module->globals;
    uint32_t global = s->chosen.global;
    return n->op == WJ_OP_GLOBAL_SET &&
           (n->index == global || (globals[n->index].offset == 0 && globals[global].offset == 0));
}

static bool is_read(const specializer *s, const node *n) {
    return n->op == WJ_OP_GLOBAL_GET && n->index == s->chosen.global;
}

/* A read, and what tests it, are about two nodes; a guard is as many. */
static bool is_worth_it(const specializer *s) {
    const graph *g = s->graph;
    float saved = -2, work = 0;
    size_t node_count = 0;
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        const block *b = g->blocks.items[i];
        node_count += b->params.count + b->body.count + 1;
        work += b->weight * (float)(b->body.count + 1);
        for (uint32_t k = 0; k < b->body.count; k++) {
            const node *n = b->body.items[k];
            saved += b->weight * (is_read(s, n) ? 1 + (float)n->uses : may_write(s, n) ? -2 : 0);
        }
    }
    return saved > LEAST_SAVING * work && node_count <= MOST_NODES && can_afford_copying(g, node_count);
}

static bool choose(specializer *s) {
    for (uint32_t i = 0; i < s->graph->blocks.count; i++)
        if (s->graph->blocks.items[i]->end->op == WJ_OP_BRANCH) survey_branch(s, s->graph->blocks.items[i]);
    for (const candidate *c = s->candidates; c < s->candidates + s->candidate_count; c++)
        if (c->tests >= LEAST_TESTS && c->found >= LEAST_AGREEMENT * c->tested && c->found > s->chosen.found)
            s->chosen = *c;
    if (s->chosen.tests == 0) return false;
    float missed = 1 - s->chosen.found / s->chosen.tested;
    s->miss_share = LEAST_MISS_SHARE + missed * missed; /* a miss passes more tests than a hit, and runs less else */
    return is_worth_it(s);
}

static void split_with_jump(graph *g, block *b, uint32_t position, const node *origin) {
    block *after = graph_split(g, b, position);
    graph_end(g, b, WJ_OP_JUMP, NULL, origin);
    graph_connect(g, b, after, b->weight);
}

/* Makes each possible write, with any results, the last thing in its block, which then has one way on. */
static void split_after_writes(const specializer *s, block *b) {
    for (uint32_t end = b->body.count, i = end; i-- > 0;) {
        const node *n = b->body.items[i];
        if (n->op == WJ_OP_RESULT) continue;
        bool is_last = end == b->body.count && (b->end->op == WJ_OP_CATCH || b->end->op == WJ_OP_JUMP);
        if (may_write(s, n) && !is_last) split_with_jump(s->graph, b, end, n);
        end = i;
    }
}

static bool ends_with_write(const specializer *s, const block *b) {
    uint32_t last = b->body.count;
    while (last > 0 && b->body.items[last - 1]->op == WJ_OP_RESULT) last--;
    return last > 0 && may_write(s, b->body.items[last - 1]);
}

/* Leads an edge to the copy of its target if the global has its value, and else to the original. */
static void guard_edge(const specializer *s, edge *e) {
    graph *g = s->graph;
    const node *origin = e->from->end;
    block *guard = graph_block(g, e->weight);
    node *read = graph_node(g, WJ_OP_GLOBAL_GET, WJ_I32, 0, origin);
    read->index = s->chosen.global;
    node *test = graph_with_constant(g, WJ_OP_I32_EQ, read, s->chosen.value, origin);
    graph_append(g, guard, read);
    graph_append(g, guard, test);
    graph_end(g, guard, WJ_OP_BRANCH, test, origin);
    edge *held = graph_connect(g, guard, s->copies[e->to->order], e->weight);
    edge *missed = graph_connect(g, guard, e->to, e->weight * s->miss_share);
    for (uint32_t i = 0; i < e->to->params.count; i++) held->args[i] = missed->args[i] = e->args[i];
    e->to = guard;
}

static void lead_on_from_copy(const specializer *s, block *copy) {
    for (uint32_t i = 0; i < copy->out.count; i++) {
        edge *e = copy->out.items[i];
        if (i == 0 && ends_with_write(s, copy))
            guard_edge(s, e);
        else
            e->to = s->copies[e->to->order];
    }
    for (uint32_t i = 0; i < copy->body.count; i++)
        if (is_read(s, copy->body.items[i]))
            copy->body.items[i]->replacement = graph_constant(s->graph, WJ_I32, s->chosen.value);
}

static bool is_long_loop(const block *header) {
    float entering = 0;
    for (uint32_t i = 0; i < header->in.count; i++)
        entering += is_retreating(header->in.items[i]) ? 0 : header->in.items[i]->weight;
    return header->weight >= LEAST_TRIPS * entering;
}

static void demote_original(const specializer *s, block *b) {
    bool leads_back = is_long_loop(b) && !(b->body.count > 0 && b->body.items[0]->op == WJ_OP_EXCEPTION_CAUGHT);
    reweigh_block(b, b->weight * s->miss_share);
    for (uint32_t i = 0; leads_back && i < b->in.count; i++)
        if (b->in.items[i]->from->order >= b->order) guard_edge(s, b->in.items[i]);
}

bool pass_specialize_global(graph *g) {
    specializer s = {.graph = g};
    if (!choose(&s)) return false;
    block *entry = g->blocks.items[0];
    split_with_jump(g, entry, 0, entry->end);
    for (uint32_t i = g->blocks.count; i-- > 1;) split_after_writes(&s, g->blocks.items[i]);
    graph_order(g);
    uint32_t count = g->blocks.count;
    copier c = start_copying(g);
    s.copies = WJ_NEW(g->arena, block *, count);
    for (uint32_t i = 1; i < count; i++) s.copies[i] = copy_block(&c, g->blocks.items[i], g->blocks.items[i]->weight);
    for (uint32_t i = 1; i < count; i++) lead_on_from_copy(&s, s.copies[i]);
    for (uint32_t i = count; i-- > 1;) demote_original(&s, g->blocks.items[i]);
    guard_edge(&s, entry->out.items[0]);
    repair_ssa(&c);
    compiler_note(g->compiler, "specialized for global %u being %d", s.chosen.global, (int32_t)s.chosen.value);
    graph_clean(g);
    return pass_number_values(g);
}
