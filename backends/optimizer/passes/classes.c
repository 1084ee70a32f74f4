/* Devirtualizes a method call by its receiver's class. The method comes from a chain of immutable fields, which starts
 * with the receiver's table. Where that table is a certain constant object, the whole chain is known. So one comparison
 * guards a direct call, however long the chain is, and tells value numbering the class for any later call. The chain
 * itself is left to the path on which no guard holds. Only the choice of tables comes from the profile. */
#include "optimizer/passes/inliner.h"
#include "optimizer/passes/references.h"

enum { LONGEST_CHAIN = 8, MOST_DEFERRED = 3 * LONGEST_CHAIN };

static const double LEAST_CLASS_SHARE = 0.08; /* of a site's samples */

typedef struct chain {
    node *loads[LONGEST_CHAIN]; /* the method's first, and the table's last */
    uint32_t length;
    node *deferred[MOST_DEFERRED]; /* what runs just before the call and for it alone, the last first */
    uint32_t deferred_count;
} chain;

static bool find_loads(chain *c, const node *call, const node *probe) {
    for (node *n = call->args[call->arg_count - 1]; is_chain_load(n->op) && c->length < LONGEST_CHAIN; n = n->args[0]) {
        c->loads[c->length++] = n;
        if (n->op == WJ_OP_STRUCT_GET && n->args[0] == probe->args[0] && n->imm + 1 == probe->imm)
            return c->length > 1 && n->type == WJ_ANYREF;
    }
    return false;
}

static uint32_t position_in(const chain *c, const node *n) {
    for (uint32_t i = 0; i < c->length; i++)
        if (c->loads[i] == n) return i;
    return WJ_NONE;
}

/* Walks back from the probe. A load has all its uses here if they are as many as the IR had. */
static void find_deferred(chain *c, const node_list *body, uint32_t end) {
    uint32_t uses[LONGEST_CHAIN] = {1};
    while (end-- > 0 && c->deferred_count < MOST_DEFERRED) {
        node *n = body->items[end];
        uint32_t own = position_in(c, n), operand = n->arg_count > 0 ? position_in(c, n->args[0]) : WJ_NONE;
        bool is_check = n->op == WJ_OP_REF_CAST || n->op == WJ_OP_TYPE_PROBE;
        if (operand == WJ_NONE || (!is_check && (own == WJ_NONE || n->uses != uses[own]))) return;
        uses[operand]++;
        c->deferred[c->deferred_count++] = n;
    }
}

/* The function that the chain leads to from this table, with no trap on the way; or WJ_NONE. */
static uint32_t method_in(const wj_module_info *module, const chain *c, uint32_t table) {
    wj_known_field values[LONGEST_CHAIN];
    values[c->length - 1] = (wj_known_field){WJ_KNOWN_OBJECT, table};
    for (uint32_t i = c->length - 1; i > 0; i--) {
        if (values[i].kind != WJ_KNOWN_OBJECT) return WJ_NONE;
        values[i - 1] = constant_field(module, c->loads[i - 1], values[i].value);
    }
    if (values[0].kind != WJ_KNOWN_FUNC) return WJ_NONE;
    for (uint32_t i = 0; i < c->deferred_count; i++) {
        const node *cast = c->deferred[i];
        if (cast->op != WJ_OP_REF_CAST) continue;
        wj_known_field value = values[position_in(c, cast->args[0])];
        if (value.kind != WJ_KNOWN_OBJECT || !(cast->imm & WJ_CAST_DEFINED) ||
            !wj_type_extends(module->types[module->constants[value.value].type], module->types[cast->index]))
            return WJ_NONE;
    }
    return (uint32_t)values[0].value;
}

static uint32_t position_of(const node *call) {
    const node_list *body = &call->block->body;
    uint32_t position = body->count;
    while (call != call->block->end && body->items[--position] != call) continue;
    return position;
}

static void take_deferred(const chain *c, const node *call) {
    node_list *body = &call->block->body;
    uint32_t end = position_of(call), count = c->deferred_count + 1; /* with the probe */
    memmove(body->items + end - count, body->items + end, (body->count - end) * sizeof(node *));
    body->count -= count;
}

static void insert_before_call(graph *g, const node *call, node *n) {
    node_list *body = &call->block->body;
    uint32_t position = position_of(call);
    graph_append(g, call->block, n);
    memmove(body->items + position + 1, body->items + position, (body->count - 1 - position) * sizeof(node *));
    body->items[position] = n;
}

static node *make_guard(graph *g, const chain *c, const node *call, uint32_t table) {
    node *constant = graph_node(g, WJ_OP_OBJECT_CONST, WJ_ANYREF, 0, call);
    constant->index = table;
    insert_before_call(g, call, constant);
    return graph_binary(g, WJ_OP_REF_EQ, WJ_I32, c->loads[c->length - 1], constant, call);
}

/* Takes the commonest table out of a site, and returns its count. Several types may share one. */
static double take_commonest(wj_type_site *site, uint32_t *table) {
    int best = 0;
    double count = 0;
    for (int i = 1; i < WJ_TYPE_SITE_CLASSES; i++)
        if (site->counts[i] > site->counts[best]) best = i;
    *table = site->tables[best];
    for (int i = 0; i < WJ_TYPE_SITE_CLASSES; i++) {
        if (site->tables[i] != *table) continue;
        count += (double)site->counts[i];
        site->counts[i] = 0;
    }
    return count;
}

/* A saved profile follows functions into a later build of the module, but there a table's number may mean another. */
static bool was_called(const wj_call_site *site, uint32_t method) {
    for (int i = 0; i < WJ_CALL_SITE_TARGETS; i++)
        if (site->counts[i] > 0 && site->targets[i] == method) return true;
    return false;
}

bool devirtualize_by_class(inliner *in, weighed_call rest) {
    const wj_module_info *module = in->compiler->module;
    const node_list *body = &rest.call->block->body;
    uint32_t end = position_of(rest.call), guards = in->guard_count, table = 0;
    chain c = {0};
    in->splitting += body->count;
    if (end == 0 || body->items[end - 1]->op != WJ_OP_TYPE_PROBE || !find_loads(&c, rest.call, body->items[end - 1]))
        return false;
    find_deferred(&c, body, end - 1);
    const wj_call_site *targets = rest.targets;
    wj_type_site site = *rest.classes;
    double total = type_site_total(&site), unguarded = total;
    while (may_guard(in)) {
        double count = take_commonest(&site, &table);
        if (count == 0 || count < LEAST_CLASS_SHARE * total) break;
        uint32_t method = method_in(module, &c, table);
        if (!may_reach(module, rest.call, method) || !was_called(targets, method)) continue;
        compiler_explain(in->compiler, rest.call->offset, rest.call->inlined, "devirtualized", method,
                         "its class was %.0f%% of %.0f receivers", 100 * count / total, total);
        if (in->guard_count == guards) take_deferred(&c, rest.call);
        note_once(in, &in->devirtualized, "devirtualized by class", method);
        rest = guard_call(in, rest, make_guard(in->graph, &c, rest.call, table), method, count, unguarded);
        unguarded -= count;
    }
    if (in->guard_count == guards) return false;
    for (uint32_t i = c.deferred_count; i-- > 0;) insert_before_call(in->graph, rest.call, c.deferred[i]);
    expect_misses(in, rest, unguarded / total);
    return true;
}
