/* The passes for collected objects that work on whole blocks, and the rounds in which they give each other work. A
 * struct that no longer escapes shows its fields, which may settle a call; inlining that call may free another. */
#include "optimizer/graph/copy.h"
#include "optimizer/passes/passes.h"

enum {
    QUICK_ROUNDS = 2,
    THOROUGH_ROUNDS = 4,
    MOST_COPIED = 12, /* nodes at the start of a block */
    MOST_ENTRIES = 6, /* of a block that is copied */
    MOST_EXITS = 2,   /* likewise */
};

static const float LEAST_WEIGHT = 0.02F; /* of an edge that gets a copy, and of a cast that gets a guard */

/* ---- Splitting merges. Where paths bring a new object or null, and the block that they meet in looks at which it is,
 * such a path gets its own copy of the block's start. Value numbering can then answer it. */

static bool is_plain_to_see(const node *reference) {
    return reference->type == WJ_ANYREF &&
           (is_constant(reference) || reference->op == WJ_OP_STRUCT_NEW || reference->op == WJ_OP_OBJECT_CONST);
}

static bool looks_at(const node *n, const node *reference) {
    bool is_look = family_of(n) == WJ_FAMILY_REFERENCE_TEST || family_of(n) == WJ_FAMILY_CHECK || is_struct_get(n->op);
    return is_look && n->args[0] == reference;
}

static uint32_t copyable_length(const block *b) {
    uint32_t length = 0;
    while (length < b->body.count && length < MOST_COPIED && !(effects_of(b->body.items[length]) & WJ_RUNS_CODE) &&
           b->body.items[length]->op != WJ_OP_FINISH)
        length++;
    return length;
}

/* How many of the block's first nodes it takes to include every look at what this edge makes plain. */
static uint32_t length_settled_by(const edge *e, uint32_t most) {
    const block *b = e->to;
    uint32_t length = 0;
    for (uint32_t i = 0; e->weight >= LEAST_WEIGHT && i < b->params.count; i++)
        for (uint32_t k = length; is_plain_to_see(e->args[i]) && k < most; k++)
            if (looks_at(b->body.items[k], b->params.items[i])) length = k + 1;
    return length;
}

/* Lists the edges into a block that deserve copies, and cuts it down to what is to be copied. */
static void choose_edges(graph *g, block *b, edge_list *chosen) {
    if (b->in.count < 2 || b->in.count > MOST_ENTRIES || has_retreating_edge(b) || is_handler(b)) return;
    uint32_t most = copyable_length(b), length = 0, count = 0;
    for (uint32_t i = 0; i < b->in.count; i++) {
        uint32_t settled = length_settled_by(b->in.items[i], most);
        if (settled > length) length = settled;
        if (settled > 0 && ++count < b->in.count) WJ_PUSH(g->arena, *chosen, b->in.items[i]);
    }
    if (count == 0 || (most == b->body.count && b->out.count <= MOST_EXITS)) return;
    block *rest = graph_split(g, b, length);
    graph_end(g, b, WJ_OP_JUMP, NULL, rest->end);
    graph_connect(g, b, rest, b->weight);
}

/* Later blocks first, so that a copy's edges lead to the copies that the original's do. */
static bool split_merges(graph *g) {
    edge_list chosen = {0};
    if (!can_afford_copying(g, g->node_count)) return false;
    for (uint32_t i = g->blocks.count; i-- > 1;) choose_edges(g, g->blocks.items[i], &chosen);
    if (chosen.count == 0) return false;
    copier c = start_copying(g);
    for (uint32_t i = 0; i < chosen.count; i++) {
        edge *e = chosen.items[i];
        block *original = e->to;
        e->to = copy_block(&c, original, e->weight);
        reweigh_block(original, weight_less(original->weight, e->weight));
    }
    repair_ssa(&c);
    return true;
}

static bool clean_and_number(graph *g, bool has_changed) {
    if (!has_changed) return false;
    graph_clean(g);
    pass_number_values(g);
    graph_clean(g);
    return true;
}

bool pass_replace_objects(graph *g) {
    if (!g->compiler->module->has_collected_types) return false;
    for (int round = g->compiler->is_thorough ? THOROUGH_ROUNDS : QUICK_ROUNDS; round > 0; round--) {
        compiler_poll(g->compiler);
        bool changed = clean_and_number(g, split_merges(g));
        changed |= clean_and_number(g, delay_allocations(g));
        if (!changed) break;
        if (pass_inline_again(g)) graph_clean(g);
    }
    return true;
}

/* ---- Guarding casts. Whether an object extends an open type takes several loads to learn. Where the profile saw one
 * type nearly always, a comparison with that comes first, and the full test runs only if it fails. */

static void guard_cast(graph *g, block *b, uint32_t position) {
    static const float MISS_SHARE = 0.02F;
    const wj_module_info *module = g->compiler->module;
    node *cast = b->body.items[position];
    bool passes = wj_type_extends(module->types[cast->likely_type - 1], module->types[cast->index]);
    if (!passes && cast->op == WJ_OP_REF_CAST) return;
    block *after = graph_split(g, b, position + 1), *miss = graph_block(g, b->weight * MISS_SHARE);
    node *guard = graph_unary(g, WJ_OP_REF_TEST, WJ_I32, cast->args[0], cast), *full = graph_clone(g, cast);
    guard->index = cast->likely_type - 1U;
    guard->imm = WJ_CAST_DEFINED | WJ_CAST_EXACT;
    guard->proofs = full->proofs = cast->proofs;
    if (cast->op == WJ_OP_REF_TEST) cast->replacement = graph_param(g, after, WJ_I32);
    b->body.count = position;
    graph_append(g, b, guard);
    graph_end(g, b, WJ_OP_BRANCH, guard, cast);
    edge *hit = graph_connect(g, b, after, b->weight - miss->weight);
    graph_connect(g, b, miss, miss->weight);
    graph_append(g, miss, full);
    graph_end(g, miss, WJ_OP_JUMP, NULL, cast);
    edge *rejoining = graph_connect(g, miss, after, miss->weight);
    if (cast->op == WJ_OP_REF_CAST) return;
    hit->args[0] = graph_constant(g, WJ_I32, passes);
    rejoining->args[0] = full;
}

bool pass_guard_casts(graph *g) {
    uint32_t count = g->blocks.count;
    for (uint32_t i = 0; g->compiler->module->has_collected_types && i < count; i++) {
        block *b = g->blocks.items[i];
        for (uint32_t k = b->body.count; b->weight >= LEAST_WEIGHT && k-- > 0;)
            if (b->body.items[k]->likely_type) guard_cast(g, b, k);
    }
    if (g->blocks.count == count) return false;
    compiler_note(g->compiler, "guarded casts by type: %u", (g->blocks.count - count) / 2);
    return true;
}
