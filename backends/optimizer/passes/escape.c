/* Partial escape analysis: makes a struct only where something needs its address.
 *
 * From its struct.new on, a struct is virtual: its fields are plain values, which struct.get and struct.set read and
 * replace. Any other use is an escape, and the struct is made just before it, with the values of that moment. It is
 * also made on an edge to a block that other paths reach with a real one. So it is made at most once, and nothing
 * can tell that it was late, except by when the heap runs out. Even a struct that always escapes gains, since the
 * stores of its constructor vanish into its making, and with them their barriers.
 *
 * Each struct is treated alone. One that is stored in another waits for the next round. */
#include "optimizer/graph/copy.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/references.h"

enum {
    MOST_FIELDS = 24,
    MOST_REGION = 300,   /* blocks that one struct is live in */
    MOST_MAKINGS = 6,    /* of one struct */
    STEPS_PER_NODE = 40, /* for all structs together */
};

/* In multiples of the weight of the struct.new: what its makings may weigh, with and without an access to save. */
static const float MOST_MADE = 1.05F, MOST_MADE_FOR_NOTHING = 0.7F;

/* What is known of a block, for one struct. */
typedef struct place {
    const node *object;
    bool is_live, is_virtual; /* at its start */
    bool escapes;
    node **fields; /* at its start, and once it is rewritten at its end */
} place;

typedef struct escaper {
    graph *graph;
    copier copier;
    block_list *users;          /* by id of a struct.new */
    bool *is_moved, *must_wait; /* likewise: it has moved in this round; a use of it has */
    place *places;              /* by block, with room for those on split edges */
    uint32_t capacity;
    int64_t steps_left;

    node *object;
    block_list region; /* its own block first, and those that it is live in */
    uint32_t written;  /* a bit for each field that is set */
    uint32_t access_count;
} escaper;

static bool is_candidate(const escaper *x, const node *n) {
    return n->op == WJ_OP_STRUCT_NEW && n->arg_count <= MOST_FIELDS && n->id < x->copier.original_count;
}

static void note_users(escaper *x, block *b, node *const *operands, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        block_list *users = is_candidate(x, operands[i]) ? &x->users[operands[i]->id] : NULL;
        if (users && (users->count == 0 || users->items[users->count - 1] != b)) WJ_PUSH(x->graph->arena, *users, b);
    }
}

static void find_users(escaper *x, block *b) {
    for (uint32_t i = 0; i < b->body.count; i++) note_users(x, b, b->body.items[i]->args, b->body.items[i]->arg_count);
    note_users(x, b, b->end->args, b->end->arg_count);
    for (uint32_t i = 0; i < b->out.count; i++)
        note_users(x, b, b->out.items[i]->args, b->out.items[i]->to->params.count);
}

static place *place_of(const escaper *x, const block *b) {
    place *p = &x->places[b->order];
    if (p->object != x->object) *p = (place){.object = x->object};
    return p;
}

static bool is_among(const node *object, node *const *operands, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i] == object) return true;
    return false;
}

static bool is_own_access(const escaper *x, const node *n) {
    bool is_access = is_struct_get(n->op) || (n->op == WJ_OP_STRUCT_SET && n->args[1] != x->object);
    return is_access && n->args[0] == x->object && is_made_with_field(x->graph->compiler->module, x->object, n);
}

static bool is_escape(const escaper *x, const node *n) {
    return is_among(x->object, n->args, n->arg_count) && !is_own_access(x, n);
}

static bool passes_object(const escaper *x, const edge *e) { return is_among(x->object, e->args, e->to->params.count); }

/* ---- Finding where it is virtual. */

static void make_live(escaper *x, block *b) {
    place *p = place_of(x, b);
    if (b == x->object->block || p->is_live) return;
    p->is_live = p->is_virtual = true;
    WJ_PUSH(x->graph->arena, x->region, b);
}

static bool find_region(escaper *x) {
    const block_list *users = &x->users[x->object->id];
    x->region.count = 0;
    WJ_PUSH(x->graph->arena, x->region, x->object->block);
    place_of(x, x->object->block)->is_virtual = true;
    for (uint32_t i = 0; i < users->count; i++) make_live(x, users->items[i]);
    for (uint32_t i = 1; i < x->region.count && x->region.count <= MOST_REGION; i++)
        for (uint32_t k = 0; k < x->region.items[i]->in.count; k++) make_live(x, x->region.items[i]->in.items[k]->from);
    for (uint32_t i = 0; i < x->region.count; i++)
        x->steps_left -= x->region.items[i]->body.count + x->region.items[i]->out.count + 1;
    return x->region.count <= MOST_REGION;
}

static bool has_escape(const escaper *x, const block *b) {
    for (uint32_t i = 0; i < b->body.count; i++)
        if (is_escape(x, b->body.items[i])) return true;
    return is_escape(x, b->end);
}

static bool leaves_virtual(const escaper *x, const edge *e) {
    const place *from = place_of(x, e->from);
    return from->is_virtual && !from->escapes;
}

static void find_virtual_blocks(escaper *x) {
    for (uint32_t i = 0; i < x->region.count; i++)
        place_of(x, x->region.items[i])->escapes = has_escape(x, x->region.items[i]);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = x->region.count; i-- > 1;) {
            const block *b = x->region.items[i];
            place *p = place_of(x, b);
            for (uint32_t k = 0; p->is_virtual && k < b->in.count; k++) {
                p->is_virtual = leaves_virtual(x, b->in.items[k]) && !passes_object(x, b->in.items[k]);
                changed |= !p->is_virtual;
            }
        }
    }
}

/* For an edge that it enters as virtual. */
static bool is_made_on(const escaper *x, const edge *e) {
    const place *to = place_of(x, e->to);
    return passes_object(x, e) || (to->is_live && !to->is_virtual);
}

/* ---- Judging. */

/* A value that has moved is not yet in SSA form, so no use of it may move further. */
static bool has_moved(const escaper *x, node *value) {
    value = resolved(value);
    return is_candidate(x, value) && x->is_moved[value->id];
}

static bool note_accesses(escaper *x, const block *b) {
    for (uint32_t i = 0; i < b->body.count && !is_escape(x, b->body.items[i]); i++) {
        const node *n = b->body.items[i];
        if (!is_own_access(x, n)) continue;
        x->access_count++;
        if (n->op != WJ_OP_STRUCT_SET) continue;
        x->written |= 1U << n->imm;
        if (has_moved(x, n->args[1])) return false;
    }
    return true;
}

static bool is_worth_moving(escaper *x) {
    float weight = 0;
    uint32_t makings = 0;
    x->written = x->access_count = 0;
    for (uint32_t i = 0; i < x->object->arg_count; i++)
        if (has_moved(x, x->object->args[i])) return false;
    for (uint32_t i = 0; i < x->region.count; i++) {
        const block *b = x->region.items[i];
        const place *p = place_of(x, b);
        if (!p->is_virtual) continue;
        if (!note_accesses(x, b)) return false;
        makings += p->escapes;
        weight += p->escapes ? b->weight : 0;
        for (uint32_t k = 0; !p->escapes && k < b->out.count; k++) {
            if (!is_made_on(x, b->out.items[k])) continue;
            if (b->end->op == WJ_OP_CATCH) return false;
            makings++;
            weight += b->out.items[k]->weight;
        }
    }
    return makings <= MOST_MAKINGS && x->graph->blocks.count + makings <= x->capacity &&
           weight <= x->object->block->weight * (x->access_count ? MOST_MADE : MOST_MADE_FOR_NOTHING);
}

/* ---- Rewriting. */

static node **fields_of(const escaper *x, const block *b) { return x->places[b->order].fields; }

static node *make_wait(escaper *x, node *value) {
    value = resolved(value);
    if (is_candidate(x, value)) x->must_wait[value->id] = true;
    return value;
}

static void replace_among(node **operands, uint32_t count, const node *object, node *made) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i] == object) operands[i] = made;
}

static node *make_real(escaper *x, block *b, node *const *fields) {
    node *made = graph_clone(x->graph, x->object);
    memcpy(made->args, fields, made->arg_count * sizeof(node *));
    graph_append(x->graph, b, made);
    add_twin(&x->copier, x->object, made);
    return made;
}

static void make_real_on(escaper *x, edge *e, node *const *fields) {
    for (uint32_t i = 0; i < e->to->params.count; i++) make_wait(x, e->args[i]);
    block *b = e->from->out.count == 1 ? e->from : graph_split_edge(x->graph, e);
    const edge *onward = b->out.items[0];
    replace_among(onward->args, onward->to->params.count, x->object, make_real(x, b, fields));
}

static void rewrite_access(escaper *x, block *b, node *n, node **fields) {
    if (n->op == WJ_OP_STRUCT_SET) {
        fields[n->imm] = make_wait(x, n->args[1]);
        return;
    }
    n->replacement = value_from_field(x->graph, n, fields[n->imm]);
    if (n->replacement != fields[n->imm]) graph_append(x->graph, b, n->replacement);
}

static void rewrite_block(escaper *x, block *b, node **fields) {
    node_list body = b->body;
    node *made = NULL;
    b->body = (node_list){0};
    for (uint32_t i = 0; i < body.count; i++) {
        node *n = body.items[i];
        if (n == x->object) continue;
        if (!made && is_own_access(x, n)) {
            rewrite_access(x, b, n, fields);
            continue;
        }
        if (!made && is_escape(x, n)) made = make_real(x, b, fields);
        if (made) replace_among(n->args, n->arg_count, x->object, made);
        graph_append(x->graph, b, n);
    }
    if (!made && is_escape(x, b->end)) made = make_real(x, b, fields);
    if (made) replace_among(b->end->args, b->end->arg_count, x->object, made);
    for (uint32_t i = 0; made && i < b->out.count; i++)
        replace_among(b->out.items[i]->args, b->out.items[i]->to->params.count, x->object, made);
}

/* A block that paths meet in gets a parameter for each field that is ever set. */
static node **fields_on_entry(escaper *x, block *b, node *const *inherited) {
    node **fields = WJ_NEW(x->graph->arena, node *, x->object->arg_count);
    for (uint32_t i = 0; i < x->object->arg_count; i++) {
        bool varies = x->written >> i & 1 && b->in.count > 1;
        fields[i] = varies ? graph_param(x->graph, b, inherited[i]->type) : inherited[i];
    }
    return fields;
}

static void pass_fields(escaper *x, edge *e, node *const *fields) {
    uint32_t count = e->to->params.count, at = count - (uint32_t)__builtin_popcount(x->written);
    node **args = WJ_NEW(x->graph->arena, node *, count);
    for (uint32_t i = 0; i < at; i++) args[i] = e->args[i];
    for (uint32_t i = 0; i < x->object->arg_count; i++)
        if (x->written >> i & 1) args[at++] = fields[i];
    e->args = args;
}

/* A block's parameters come at once, but the edges into it get their arguments last. */
static void move_object(escaper *x) {
    wj_arena *arena = x->graph->arena;
    block *home = x->object->block;
    block_list pending = {0};
    edge_list merging = {0}, making = {0};
    node **first = place_of(x, home)->fields = WJ_NEW(arena, node *, x->object->arg_count);
    for (uint32_t i = 0; i < x->object->arg_count; i++) first[i] = make_wait(x, x->object->args[i]);
    WJ_PUSH(arena, pending, home);
    for (uint32_t i = 0; i < pending.count; i++) {
        block *b = pending.items[i];
        rewrite_block(x, b, fields_of(x, b));
        for (uint32_t k = 0; !place_of(x, b)->escapes && k < b->out.count; k++) {
            edge *e = b->out.items[k];
            place *to = place_of(x, e->to);
            if (!to->is_live || !to->is_virtual) {
                if (is_made_on(x, e)) WJ_PUSH(arena, making, e);
                continue;
            }
            if (e->to->in.count > 1) WJ_PUSH(arena, merging, e);
            if (to->fields) continue;
            to->fields = fields_on_entry(x, e->to, fields_of(x, b));
            WJ_PUSH(arena, pending, e->to);
        }
    }
    for (uint32_t i = 0; i < merging.count; i++) pass_fields(x, merging.items[i], fields_of(x, merging.items[i]->from));
    for (uint32_t i = 0; i < making.count; i++) make_real_on(x, making.items[i], fields_of(x, making.items[i]->from));
}

static bool try_moving(escaper *x, node *object) {
    x->object = object;
    if (x->must_wait[object->id] || x->steps_left <= 0 || !find_region(x)) return false;
    find_virtual_blocks(x);
    if (!is_worth_moving(x)) return false;
    move_object(x);
    x->is_moved[object->id] = true;
    return true;
}

bool delay_allocations(graph *g) {
    escaper x = {.graph = g, .copier.original_count = g->node_count};
    node_list objects = {0};
    for (uint32_t i = 0; i < g->blocks.count; i++)
        for (uint32_t k = 0; k < g->blocks.items[i]->body.count; k++)
            if (is_candidate(&x, g->blocks.items[i]->body.items[k]))
                WJ_PUSH(g->arena, objects, g->blocks.items[i]->body.items[k]);
    if (objects.count == 0 || !can_afford_copying(g, objects.count)) return false;
    x.copier = start_copying(g);
    x.users = WJ_NEW_ZEROED(g->arena, block_list, g->node_count);
    x.must_wait = WJ_NEW_ZEROED(g->arena, bool, g->node_count);
    x.is_moved = WJ_NEW_ZEROED(g->arena, bool, g->node_count);
    x.capacity = 2 * g->blocks.count + MOST_MAKINGS;
    x.places = WJ_NEW_ZEROED(g->arena, place, x.capacity);
    x.steps_left = (int64_t)STEPS_PER_NODE * g->node_count;
    for (uint32_t i = 0; i < g->blocks.count; i++) find_users(&x, g->blocks.items[i]);
    bool changed = false;
    for (uint32_t i = objects.count; i-- > 0;) changed |= try_moving(&x, objects.items[i]);
    if (changed) repair_ssa(&x.copier);
    return changed;
}
