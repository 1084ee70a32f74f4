/* The ways between this code and a lower tier's frames: exits, the counter that leads to some, and loop entries.
 *
 * An exit passes on every value that is live in the function's own IR, so the lower tier goes on as if it had run the
 * call from the start. To the passes it is a return or a call with operands, which nothing that matters moves past. */
#include "optimizer/graph/copy.h"
#include "optimizer/graph/importer.h"

static const float COUNTED_SHARE = 1e-5F; /* of a block's runs, on which the counter is taken to run out */
static const float ENTRY_WEIGHT = 1e-3F;  /* in code that also takes calls */
enum { MOST_COUNTED = 10000 };            /* instructions, at once */
enum { MOST_AWAITED = 500 };              /* instructions of a function that is quick to compile */
enum { CALL_WORK = 8 };                   /* added for the entry, whose cost the IR does not show */
enum { SURE_SAMPLES = 20 };               /* of a branch, for a way that it took once to be a surprise too */

static node *node_at(importer *im, uint32_t index, uint32_t op, wj_type type, uint32_t arg_count) {
    node *n = graph_node(im->graph, op, type, arg_count, NULL);
    n->offset = im->ir->insts[im->ir->blocks[index].first_inst].offset;
    n->inlined = im->job->inlined;
    return n;
}

void import_exit(importer *im, block *b, uint32_t index, bool is_counted) {
    graph *g = im->graph;
    const live_values *live = &im->job->estimate->live[index];
    node *exit = node_at(im, index, im->job->continuation ? WJ_OP_FINISH : WJ_OP_LEAVE, WJ_VOID, live->count);
    for (uint32_t i = 0; i < live->count; i++) exit->args[i] = im->values[live->values[i]];
    exit->index = im->ir->function;
    exit->imm = g->exits.count;
    exit->block = b;
    WJ_PUSH(g->arena, g->exits, (graph_exit){im->ir, live->values, index, live->site, is_counted});
    if (im->job->continuation)
        end_in_place_of_inlined(im, b, exit);
    else
        b->end = exit;
}

/* ---- The counter. */

static uint32_t first_op(const wj_ir *ir, uint32_t index) {
    return ir->insts[ir->blocks[index].first_inst + ir->blocks[index].param_count].op;
}

/* A surprise is a way that the profile all but never saw a branch take. A count of 1 may be only a mark. */
void find_surprises(importer *im) {
    const wj_profile *profile = im->job->estimate->profile;
    if (!profile || !im->graph->compiler->is_thorough) return;
    im->is_surprise = WJ_NEW_ZEROED(im->graph->arena, bool, im->ir->block_count);
    for (uint32_t from = 0; from < im->ir->block_count; from++) {
        const wj_block *b = &im->ir->blocks[from];
        uint64_t samples = profile->blocks[from];
        for (uint32_t i = 0; samples > 1 && i < b->edge_count; i++) {
            uint32_t to = im->ir->edges[b->first_edge + i].target;
            uint32_t op = first_op(im->ir, to);
            if (op != WJ_OP_TRAP && op != WJ_OP_RETURN && profile->blocks[to] <= (samples >= SURE_SAMPLES))
                im->is_surprise[to] = true;
        }
    }
}

static bool has_call(const wj_ir *ir, uint32_t index) {
    for (uint32_t i = ir->blocks[index].first_inst; i < ir->blocks[index].first_inst + ir->blocks[index].inst_count;
         i++)
        if (wj_op_describe(ir->insts[i].op)->effects & WJ_RUNS_CODE) return true;
    return false;
}

/* What to take from the counter at the start of a block, or WJ_NONE to leave it alone. A call that misses its
 * guards counts, but cannot leave in the middle of a block; so the block tests the counter the next time round. */
static uint32_t amount_at(const importer *im, uint32_t index) {
    const loop_estimate *loop = &im->job->estimate->loops[index];
    if (first_op(im->ir, index) == WJ_OP_EXCEPTION_CAUGHT) return WJ_NONE;
    if (im->is_surprise && im->is_surprise[index]) return 1;
    if (im->graph->compiler->is_thorough)
        return im->is_surprise && im->job->estimate->profile->blocks[index] > 0 && has_call(im->ir, index) ? 0
                                                                                                           : WJ_NONE;
    if (index != 0 && loop->last == 0) return WJ_NONE;
    if (im->ir->block_count == 1 && !has_call(im->ir, 0)) return WJ_NONE; /* no effort or profile would improve it */
    float work = loop->trip_work + (index == 0 ? CALL_WORK : 1);
    return work < MOST_COUNTED ? (uint32_t)work : MOST_COUNTED;
}

/* A frame that leaves at a loop with no entry must wait for new code, which in a large function takes long. So there it
 * leaves only at an outermost one. */
static bool may_leave_at(const importer *im, uint32_t index) {
    const graph *g = im->graph;
    if (g->compiler->is_thorough || im->ways_in[index] != im->blocks[index]) return true;
    return im->job->estimate->loops[index].outer == 0 || im->ir->inst_count <= MOST_AWAITED;
}

block *import_count(importer *im, uint32_t index) {
    graph *g = im->graph;
    block *head = im->blocks[index];
    uint32_t amount = amount_at(im, index);
    if (amount == WJ_NONE) return head;
    node *count = node_at(im, index, WJ_OP_COUNT, WJ_I32, 0);
    count->index = amount;
    if (!may_leave_at(im, index)) {
        graph_append(g, head, count);
        return head;
    }
    if (amount == 0)
        WJ_PUSH(g->arena, im->job->tests,
                (counter_test){count, count->offset, wj_block_terminator(im->ir, &im->ir->blocks[index])->offset,
                               im->job->estimate->loops[index].is_in_loop});
    block *rest = graph_block(g, head->weight), *out = graph_block(g, head->weight * COUNTED_SHARE);
    rest->body = head->body;
    head->body = (node_list){0};
    graph_append(g, head, count);
    graph_end(g, head, WJ_OP_BRANCH, count, count);
    graph_connect(g, head, out, out->weight);
    graph_connect(g, head, rest, rest->weight);
    import_exit(im, out, index, true);
    return rest;
}

/* ---- Loop entries. */

/* An entry joins the function's own way in before the header, so that the loop keeps a single one. */
void open_entries(importer *im) {
    graph *g = im->graph;
    for (uint32_t i = 0; i < g->entries.count; i++) {
        uint32_t index = g->entries.items[i];
        if (first_op(im->ir, index) == WJ_OP_EXCEPTION_CAUGHT)
            compiler_decline(g->compiler, "the loop starts at a catch");
        block *header = im->blocks[index];
        block *way_in = im->ways_in[index] = graph_block(g, header->weight / im->job->estimate->loops[index].trips);
        graph_end(g, way_in, WJ_OP_JUMP, NULL, node_at(im, index, WJ_OP_JUMP, WJ_VOID, 0));
        edge *e = graph_connect(g, way_in, header, way_in->weight);
        for (uint32_t k = 0; k < header->params.count; k++)
            e->args[k] = graph_param(g, way_in, header->params.items[k]->type);
    }
}

static node *load_home(importer *im, block *b, uint32_t index, node *frame, uint32_t home, wj_type type) {
    node *load = node_at(im, index, WJ_OP_HOME_GET, type, 1);
    load->args[0] = frame;
    load->index = home;
    graph_append(im->graph, b, load);
    return load;
}

static block *make_entry(importer *im, uint32_t index, node *frame) {
    graph *g = im->graph;
    const wj_block *header = &im->ir->blocks[index];
    const live_values *live = &im->job->estimate->live[index];
    block *way_in = im->ways_in[index];
    block *b = graph_block(g, g->only_loops ? way_in->weight : ENTRY_WEIGHT);
    graph_end(g, b, WJ_OP_JUMP, NULL, way_in->end);
    edge *e = graph_connect(g, b, way_in, b->weight);
    for (uint32_t i = 0; i < header->param_count; i++) {
        wj_type type = way_in->params.items[i]->type;
        e->args[i] = type == WJ_V128 ? graph_vector(g, (wj_v128){{0}}) : graph_constant(g, type, 0); /* if unused */
    }
    for (const wj_value *v = live->values; v < live->values + live->count; v++) {
        node *loaded = load_home(im, b, index, frame, im->ir->homes[*v], im->ir->insts[*v].type);
        if (*v - header->first_inst < header->param_count)
            e->args[*v - header->first_inst] = loaded;
        else
            WJ_PUSH(g->arena, im->job->entering, (entering_value){im->values[*v], loaded});
    }
    return b;
}

/* Ends a block with a branch on whether `value` is `bits`. Returns the edge for when it is. */
static edge *branch_on(importer *im, block *b, node *value, uint64_t bits, block *if_equal, block *otherwise) {
    graph *g = im->graph;
    node *test = node_at(im, 0, op_for_type(WJ_OP_I32_EQ, value->type), WJ_I32, 2);
    test->args[0] = value;
    test->args[1] = graph_constant(g, value->type, bits);
    graph_append(g, b, test);
    graph_end(g, b, WJ_OP_BRANCH, test, test);
    edge *equal = graph_connect(g, b, if_equal, if_equal->weight);
    graph_connect(g, b, otherwise, otherwise->weight);
    return equal;
}

void close_entries(importer *im, block *root) {
    graph *g = im->graph;
    block *body = im->blocks[0];
    for (uint32_t i = 0; i < body->params.count; i++) graph_param(g, root, body->params.items[i]->type);
    node *frame = graph_param(g, root, WJ_I64);
    block *chosen = make_entry(im, g->entries.items[0], frame);
    for (uint32_t i = 1; i < g->entries.count; i++) {
        block *choice = graph_block(g, chosen->weight + ENTRY_WEIGHT);
        node *header = load_home(im, choice, 0, frame, im->ir->home_count, WJ_I32);
        branch_on(im, choice, header, g->entries.items[i], make_entry(im, g->entries.items[i], frame), chosen);
        chosen = choice;
    }
    if (g->only_loops) {
        graph_end(g, root, WJ_OP_JUMP, NULL, chosen->end);
        graph_connect(g, root, chosen, 1);
        return;
    }
    edge *called = branch_on(im, root, frame, 0, body, chosen);
    for (uint32_t i = 0; i < body->params.count; i++) called->args[i] = root->params.items[i];
}

void graph_join_entries(graph *g, const import_job *own) {
    if (own->entering.count == 0) return;
    copier c = start_copying(g);
    for (const entering_value *v = own->entering.items; v < own->entering.items + own->entering.count; v++)
        if (!is_constant(resolved(v->original))) add_twin(&c, resolved(v->original), v->loaded);
    repair_ssa(&c);
}
