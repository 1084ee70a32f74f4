/* Coalescing: joins each block parameter with its arguments where their lives do not overlap, along the heaviest edges
 * first. Also measures each life. Times are finer than positions: instruction i reads at 2i, and writes at 2i + 1. */
#include <wjit/order.h>

#include "optimizer/regalloc/liveness.h"
#include "optimizer/sort.h"

enum { MOST_SPANS = 20000 }; /* in one web, since adding to it costs its size */

typedef struct span {
    uint32_t from, to; /* `to` is excluded */
} span;

typedef WJ_ARRAY(span) span_list; /* latest first */

typedef struct web_finder {
    const machine *machine;
    liveness *live;
    value_facts *values;
    double *calls_before; /* by position: the summed weight of the calls before it */
    uint32_t *open_until; /* by value: the end of the span that the backward scan is in, or 0 */
    span_list **spans;    /* by value; only for parameters and arguments */
} web_finder;

static void sum_call_weights(web_finder *w) {
    const machine *m = w->machine;
    w->calls_before = WJ_NEW(m->arena, double, m->instrs.count + 1);
    w->calls_before[0] = 0;
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++)
        for (uint32_t at = b->first; at < b->end; at++)
            w->calls_before[at + 1] = w->calls_before[at] + (is_call(&m->instrs.items[at]) ? b->weight : 0);
}

static void cover(value_facts *facts, uint32_t first, uint32_t last) {
    if (first < facts->first) facts->first = first;
    if (last > facts->last) facts->last = last;
}

static void close_span(web_finder *w, vreg v, uint32_t from) {
    uint32_t to = w->open_until[v] ? w->open_until[v] : from + 1;
    w->open_until[v] = 0;
    cover(&w->values[v], from / 2, (to - 1) / 2);
    if (to / 2 > (from + 1) / 2) w->values[v].call_weight += w->calls_before[to / 2] - w->calls_before[(from + 1) / 2];
    span_list *spans = w->spans[v];
    if (!spans) return;
    if (spans->count > 0 && spans->items[spans->count - 1].from == to)
        spans->items[spans->count - 1].from = from;
    else
        WJ_PUSH(w->machine->arena, *spans, (span){from, to});
}

static void open_span(web_finder *w, vreg v, uint32_t to) {
    if (!w->open_until[v] && is_allocated(w->machine, v) && !w->values[v].is_untracked) w->open_until[v] = to;
}

static void scan_block(web_finder *w, const machine_block *b) {
    for (const machine_edge *e = b->out; e < b->out + b->out_count; e++) {
        const live_set *next = &w->live->live_in[e->to->order];
        for (uint32_t i = e->to->param_count; i < next->count; i++) w->open_until[next->values[i].vreg] = 2 * b->end;
        for (uint32_t i = 0; i < e->to->param_count; i++) {
            open_span(w, e->args[i], 2 * b->end);
            /* The edge may write the parameter's spill slot. */
            cover(&w->values[e->to->params[i]], b->end - 1, b->end - 1);
        }
    }
    for (uint32_t at = b->end; at-- > b->first;) {
        const instr *in = &w->machine->instrs.items[at];
        for (uint32_t i = 0; i < result_count(in); i++) close_span(w, result_at(in, i), 2 * at + 1);
        for (uint32_t i = 0; i < use_count(in); i++) open_span(w, use_at(in, i), 2 * at + 1);
    }
    const live_set *set = &w->live->live_in[b->order];
    for (uint32_t i = 0; i < set->count; i++) close_span(w, set->values[i].vreg, 2 * b->first);
}

static vreg find_web(value_facts *values, vreg v) {
    while (values[v].web != v) v = values[v].web = values[values[v].web].web;
    return v;
}

/* The first span of a list that starts before `time`. */
static uint32_t first_before(const span_list *spans, uint32_t time) {
    return WJ_FIRST_WHERE(i, spans->count, spans->items[i].from < time);
}

static bool overlap(const span_list *few, const span_list *many) {
    for (uint32_t i = 0; i < few->count; i++) {
        uint32_t at = first_before(many, few->items[i].to);
        if (at < many->count && many->items[at].to > few->items[i].from) return true;
    }
    return false;
}

/* Lengthens a span that touches `added`, if there is one. So a chain of parameters stays one span, however long. */
static bool try_extending(span_list *spans, span added) {
    uint32_t at = first_before(spans, added.to);
    if (at < spans->count && spans->items[at].to == added.from)
        spans->items[at].to = added.to;
    else if (at > 0 && spans->items[at - 1].from == added.to)
        spans->items[at - 1].from = added.from;
    else
        return false;
    return true;
}

static void merge_spans(wj_arena *arena, span_list *few, span_list *many) {
    uint32_t apart = 0;
    for (uint32_t i = 0; i < few->count; i++)
        if (!try_extending(many, few->items[i])) few->items[apart++] = few->items[i];
    few->count = apart;
    WJ_RESERVE(arena, *many, few->count);
    uint32_t total = many->count + few->count;
    for (uint32_t i = few->count; i-- > 0;) {
        uint32_t at = first_before(many, few->items[i].to);
        memmove(many->items + at + i + 1, many->items + at, (many->count - at) * sizeof(span));
        many->items[at + i] = few->items[i];
        many->count = at;
    }
    many->count = total;
}

static void try_joining(web_finder *w, vreg param, vreg arg) {
    if (!w->spans[param] || !w->spans[arg]) return;
    vreg small = find_web(w->values, param);
    vreg large = find_web(w->values, arg);
    if (small == large) return;
    if (w->spans[small]->count > w->spans[large]->count) {
        vreg larger = small;
        small = large;
        large = larger;
    }
    if (w->spans[large]->count > MOST_SPANS || overlap(w->spans[small], w->spans[large])) return;
    merge_spans(w->machine->arena, w->spans[small], w->spans[large]);
    w->values[small].web = large;
    w->values[large].call_weight += w->values[small].call_weight;
    cover(&w->values[large], w->values[small].first, w->values[small].last);
}

static void want_spans(web_finder *w, vreg v) {
    if (!w->spans[v] && is_allocated(w->machine, v) && !w->values[v].is_untracked)
        w->spans[v] = WJ_NEW_ZEROED(w->machine->arena, span_list, 1);
}

void find_webs(const machine *m, liveness *live) {
    web_finder w = {.machine = m, .live = live, .values = live->values};
    w.open_until = WJ_NEW_ZEROED(m->arena, uint32_t, m->vregs.count);
    w.spans = WJ_NEW_ZEROED(m->arena, span_list *, m->vregs.count);
    WJ_ARRAY(const machine_edge *) edges = {0};
    wj_pair_list by_weight = {0};
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        for (uint32_t i = 0; i < b->param_count; i++) want_spans(&w, b->params[i]);
        for (uint32_t k = 0; k < b->in_count && b->param_count > 0; k++) {
            WJ_PUSH(m->arena, by_weight, (wj_pair){heaviest_first(b->in[k]->weight), edges.count});
            WJ_PUSH(m->arena, edges, b->in[k]);
            for (uint32_t i = 0; i < b->param_count; i++) want_spans(&w, b->in[k]->args[i]);
        }
    }
    sum_call_weights(&w);
    for (uint32_t i = m->block_count; i-- > 0;) scan_block(&w, &m->blocks[i]);

    sort_by_key(m->arena, &by_weight);
    for (uint32_t k = 0; k < edges.count; k++) {
        const machine_edge *e = edges.items[by_weight.items[k].item];
        for (uint32_t i = 0; i < e->to->param_count; i++) try_joining(&w, e->to->params[i], e->args[i]);
    }
    for (vreg v = 0; v < m->vregs.count; v++) {
        vreg web = live->values[v].web = find_web(live->values, v);
        if (web != v) live->values[v].bundle = live->values[web].bundle = web; /* a lone value has no bundle yet */
        if (live->values[v].is_untracked) cover(&live->values[v], 0, m->instrs.count);
    }
}
