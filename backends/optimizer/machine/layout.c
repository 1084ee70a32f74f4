/* Block layout, as in Pettis and Hansen, "Profile Guided Code Positioning": the heaviest edges become fall-throughs,
 * which also rotates loops, and cold code goes last. It comes after allocation, when it is known which edges need code
 * of their own. Any order that starts at the entry is right, since the emitter jumps wherever it cannot fall through.
 */
#include "optimizer/machine/layout.h"
#include "optimizer/sort.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const float COLD_WEIGHT = 0.02F;
static const float JUMP_BONUS = 1.2F;      /* falling through in place of a jump also saves the instruction */
static const float BACK_EDGE_BIAS = 0.95F; /* on a tie a loop keeps its own shape */
static const float ALIGNED_TRIPS = 4;      /* a loop that runs this often for each fall into it is aligned */
enum { MOST_HOPS = 8 };                    /* over empty blocks, which may form a cycle */

/* An edge between pieces. */
typedef struct link {
    uint32_t from, to;
    float weight;
} link;

typedef struct chain_node {
    uint32_t next, previous;
    uint32_t other_end; /* valid at either end of a chain */
} chain_node;

typedef struct planner {
    const machine *machine;
    layout layout;
    const bool *framed;
    WJ_ARRAY(link) links;
    wj_pair_list by_weight;
    chain_node *chains;
} planner;

static bool needs_code(const planner *p, const machine_edge *e) {
    return is_landing(e) || e->first_move != e->moves_end || p->framed[e->from->order] != p->framed[e->to->order];
}

static bool is_empty(const planner *p, const machine_block *b) {
    if (b->end - b->first != 1 || b->source->end->op != WJ_OP_JUMP) return false;
    return p->machine->instrs.items[b->first].moves_end == b->first_move && !needs_code(p, &b->out[0]);
}

static uint32_t skip_empty(const planner *p, const machine_block *b) {
    for (int hops = 0; hops < MOST_HOPS && is_empty(p, b); hops++) b = b->out[0].to;
    return b->order;
}

static void add_link(planner *p, uint32_t from, uint32_t to, float weight) {
    WJ_PUSH(p->machine->arena, p->by_weight, (wj_pair){heaviest_first(weight), p->links.count});
    WJ_PUSH(p->machine->arena, p->links, (link){from, to, weight});
}

/* The piece that an edge leads to, which is its own if it needs code that its source cannot hold. */
static uint32_t target_of(planner *p, const machine_edge *e) {
    uint32_t target = skip_empty(p, e->to);
    if (e->from->source->end->op == WJ_OP_JUMP || !needs_code(p, e)) return target;
    wj_arena *arena = p->machine->arena;
    piece own = {NULL, e, WJ_NEW(arena, uint32_t, 1), 1, e->weight, p->framed[e->from->order], false, 0};
    own.targets[0] = target;
    add_link(p, p->layout.pieces.count, target,
             e->weight * JUMP_BONUS * (target <= e->from->order ? BACK_EDGE_BIAS : 1));
    WJ_PUSH(arena, p->layout.pieces, own);
    return p->layout.pieces.count - 1;
}

static void make_pieces(planner *p) {
    const machine *m = p->machine;
    WJ_RESERVE(m->arena, p->layout.pieces, 2 * (size_t)m->block_count);
    p->layout.pieces.count = m->block_count;
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        uint32_t op = b->source->end->op;
        uint32_t *targets = WJ_NEW(m->arena, uint32_t, b->out_count);
        for (uint32_t i = 0; i < b->out_count; i++) {
            targets[i] = target_of(p, &b->out[i]);
            float bias = (op == WJ_OP_JUMP ? JUMP_BONUS : 1) * (targets[i] <= b->order ? BACK_EDGE_BIAS : 1);
            if (op != WJ_OP_SWITCH && !is_landing(&b->out[i]) && !is_empty(p, b))
                add_link(p, b->order, targets[i], b->out[i].weight * bias);
        }
        p->layout.pieces.items[b->order] = (piece){
            b, op == WJ_OP_JUMP ? b->out : NULL, targets, b->out_count, b->weight, p->framed[b->order], false, 0};
    }
}

static void form_chains(planner *p) {
    chain_node *chains = p->chains = WJ_NEW(p->machine->arena, chain_node, p->layout.pieces.count);
    for (uint32_t i = 0; i < p->layout.pieces.count; i++) chains[i] = (chain_node){WJ_NONE, WJ_NONE, i};
    sort_by_key(p->machine->arena, &p->by_weight);
    for (uint32_t i = 0; i < p->links.count; i++) {
        uint32_t from = p->links.items[p->by_weight.items[i].item].from;
        uint32_t to = p->links.items[p->by_weight.items[i].item].to;
        if (chains[from].next != WJ_NONE || chains[to].previous != WJ_NONE || chains[from].other_end == to) continue;
        uint32_t head = chains[from].other_end;
        uint32_t tail = chains[to].other_end;
        chains[from].next = to;
        chains[to].previous = from;
        chains[head].other_end = tail;
        chains[tail].other_end = head;
    }
}

static void place_chain(planner *p, uint32_t member, uint32_t *position) {
    if (position[member] != WJ_NONE) return;
    while (p->chains[member].previous != WJ_NONE) member = p->chains[member].previous;
    for (; member != WJ_NONE; member = p->chains[member].next) {
        position[member] = p->layout.order.count;
        WJ_PUSH(p->machine->arena, p->layout.order, member);
    }
}

/* A chain goes where the first block that leads to it is reached in reverse postorder. */
static void order_chains(planner *p, uint32_t *position, float least_weight) {
    const piece *pieces = p->layout.pieces.items;
    for (uint32_t i = 0; i < p->machine->block_count; i++) {
        if (pieces[i].weight >= least_weight && !is_empty(p, pieces[i].block)) place_chain(p, i, position);
        for (uint32_t k = 0; k < pieces[i].target_count; k++) {
            uint32_t target = pieces[i].targets[k];
            bool has_no_turn = !pieces[target].block || is_empty(p, pieces[target].block);
            if (!has_no_turn || pieces[target].weight < least_weight) continue;
            place_chain(p, target, position);
            place_chain(p, pieces[target].targets[0], position);
        }
    }
}

static void mark_loop_tops(planner *p, const uint32_t *position) {
    float *jumps_back = WJ_NEW_ZEROED(p->machine->arena, float, p->layout.pieces.count);
    float *heaviest = WJ_NEW_ZEROED(p->machine->arena, float, p->layout.pieces.count);
    for (const link *l = p->links.items; l < p->links.items + p->links.count; l++) {
        if (position[l->to] == position[l->from] + 1) jumps_back[l->to] -= l->weight * ALIGNED_TRIPS;
        if (position[l->to] > position[l->from]) continue;
        jumps_back[l->to] += l->weight;
        if (l->weight < heaviest[l->to]) continue;
        heaviest[l->to] = l->weight;
        p->layout.pieces.items[l->to].loop_bottom = l->from;
    }
    for (uint32_t i = 0; i < p->layout.pieces.count; i++)
        p->layout.pieces.items[i].is_loop_top =
            jumps_back[i] > 1 && jumps_back[i] > p->layout.pieces.items[i].weight / 2;
}

layout lay_out(const machine *m) {
    planner p = {.machine = m, .framed = place_frame(m)};
    make_pieces(&p);
    form_chains(&p);
    uint32_t *position = WJ_NEW_NONE(m->arena, uint32_t, p.layout.pieces.count);
    place_chain(&p, 0, position);
    order_chains(&p, position, COLD_WEIGHT);
    order_chains(&p, position, 0);
    mark_loop_tops(&p, position);
    return p.layout;
}
