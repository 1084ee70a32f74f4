/* Walks the graph backward, sends each node to its family's code, and then puts the instructions in order. */
#include "x64/lower/lower.h"

void decline_operation(const lowerer *l, uint32_t op) {
    compiler_decline(l->machine->compiler, "no instructions for %s", wj_op_describe(op)->text);
}

static vreg lower_node(lowerer *l, const node *n) {
    switch (family_of(n)) {
    case WJ_FAMILY_SELECT: return lower_select(l, n);
    case WJ_FAMILY_INTEGER_COMPARISON:
    case WJ_FAMILY_FLOAT_COMPARISON:
    case WJ_FAMILY_REFERENCE_TEST: return lower_comparison(l, n);
    case WJ_FAMILY_BIT_COUNT:
    case WJ_FAMILY_INTEGER_ARITHMETIC: return lower_integer(l, n);
    case WJ_FAMILY_SHIFT: return lower_shift(l, n);
    case WJ_FAMILY_DIVISION: return lower_division(l, n);
    case WJ_FAMILY_FLOAT_ARITHMETIC: return lower_float(l, n);
    case WJ_FAMILY_CONVERSION: return lower_conversion(l, n);
    case WJ_FAMILY_LOAD: return lower_load(l, n);
    case WJ_FAMILY_STORE: return lower_store(l, n);
    case WJ_FAMILY_VECTOR_LOAD: return lower_vector_load(l, n);
    case WJ_FAMILY_VECTOR_STORE: return lower_vector_store(l, n);
    case WJ_FAMILY_LANES: return lower_lanes(l, n);
    case WJ_FAMILY_VECTOR_ARITHMETIC: return lower_vector(l, n);
    case WJ_FAMILY_SLOT:
    case WJ_FAMILY_GLOBAL:
    case WJ_FAMILY_ELEMENT:
    case WJ_FAMILY_PAYLOAD:
    case WJ_FAMILY_SIZE:
    case WJ_FAMILY_REFERENCE: return lower_state(l, n);
    case WJ_FAMILY_COUNTER: {
        condition ran_out = lower_count(l, n);
        return l->vregs[n->id] != NO_VREG ? set_bit(l, ran_out) : NO_VREG;
    }
    case WJ_FAMILY_RUNTIME: return lower_runtime(l, n);
    case WJ_FAMILY_ATOMIC: return lower_atomic(l, n);
    case WJ_FAMILY_HIGH_PRODUCT: return lower_high_product(l, n);
    case WJ_FAMILY_NATIVE_VECTOR: return lower_native_vector(l, n);
    case WJ_FAMILY_FIELD: return lower_field(l, n);
    case WJ_FAMILY_ALLOCATION: return lower_allocation(l, n);
    case WJ_FAMILY_CHECK: return lower_reference_check(l, n);
    case WJ_FAMILY_ANYREF: return lower_anyref(l, n);
    case WJ_FAMILY_NONE:
    case WJ_FAMILY_PROBE:
    case WJ_FAMILY_COPY:
    case WJ_FAMILY_CONSTANT:
    case WJ_FAMILY_ZERO_TEST: /* the optimizer leaves none of these in a block */
    case WJ_FAMILY_PARAMETER:
    case WJ_FAMILY_CALL:
    case WJ_FAMILY_TAIL_CALL:
    case WJ_FAMILY_TERMINATOR: break; /* these are lowered with their block or their call */
    }
    decline_operation(l, n->op);
}

static void lower_end(lowerer *l, const node *end) {
    switch (end->op) {
    case WJ_OP_JUMP: put(l, X_JUMP, 0, NO_VREG, (source){0}); break;
    case WJ_OP_BRANCH: {
        condition cc = try_charge(l, end->args[0]) ? CC_SIGN : lower_condition(l, end->args[0], true);
        put(l, X_BRANCH, 0, NO_VREG, (source){0})->condition = cc;
        break;
    }
    case WJ_OP_SWITCH: {
        bool may_default = possible_bits(end->args[0]) >= end->block->case_count - 1;
        compute(l, CLASS_INTEGER, X_SWITCH, 0, use(l, end->args[0]), (source){0}, may_default);
        break;
    }
    case WJ_OP_RETURN: lower_return(l, end); break;
    case WJ_OP_LEAVE: lower_exit(l, end); break;
    case WJ_OP_CATCH: put(l, X_CATCH, 0, NO_VREG, (source){0}); break;
    case WJ_OP_TRAP: put_immediate(l, X_TRAP, 0, (source){.origin = end}, (int32_t)end->index); break;
    case WJ_OP_RETURN_CALL:
    case WJ_OP_RETURN_CALL_INDIRECT:
    case WJ_OP_RETURN_CALL_REF: lower_tail_call(l, end); break;
    default: decline_operation(l, end->op);
    }
}

/* The function's instructions are collected last first. */
static void flush_pending(lowerer *l) {
    machine *m = l->machine;
    while (l->pending.count > 0) WJ_PUSH(m->arena, m->instrs, l->pending.items[--l->pending.count]);
}

static void survey_block(lowerer *l, const block *b) {
    uint32_t epoch = 0;
    for (uint32_t i = 0; i < b->body.count; i++) {
        const node *n = b->body.items[i];
        l->epoch[n->id] = epoch;
        epoch += is_needed_unused(n);
    }
    l->epoch[b->end->id] = epoch;
}

static void lower_body(lowerer *l, const block *b) {
    for (uint32_t i = b->body.count; i-- > 0;) {
        const node *n = l->current = b->body.items[i];
        vreg wanted = l->vregs[n->id];
        l->position = i;
        if (family_of(n) == WJ_FAMILY_ATOMIC) lower_alignment_check(l, n);
        if (l->needs_check[n->id]) lower_check(l, n);
        if (effects_of(n) & WJ_RUNS_CODE) {
            lower_call(l, &b->body.items[i]);
        } else if (n->op != WJ_OP_RESULT && (wanted != NO_VREG || (is_needed_unused(n) && !l->is_fused[n->id]))) {
            vreg value = lower_node(l, n);
            if (wanted != NO_VREG) l->aliases.items[wanted] = value;
        }
        flush_pending(l);
    }
}

static vreg *values_of(lowerer *l, node *const *nodes, uint32_t count) {
    vreg *values = WJ_NEW(l->machine->arena, vreg, count);
    for (uint32_t i = 0; i < count; i++) values[i] = value_of(l, nodes[i]);
    return values;
}

static void lower_block(lowerer *l, const block *b) {
    machine *m = l->machine;
    machine_block *made = &m->blocks[b->order];
    *made = (machine_block){.order = b->order, .end = m->instrs.count, .source = b};
    made->in = WJ_NEW(m->arena, machine_edge *, b->in.count);
    made->out = WJ_NEW(m->arena, machine_edge, b->out.count);
    made->out_count = b->out.count;
    for (uint32_t i = 0; i < b->out.count; i++) {
        const edge *e = b->out.items[i];
        vreg *args = values_of(l, e->args, e->to->params.count);
        made->out[i] = (machine_edge){made, &m->blocks[e->to->order], args, 0, 0, 0};
    }
    survey_block(l, b);
    l->current = b->end;
    if (l->held_from_end) load_held(l, &l->held_from_end[b->order]);
    lower_end(l, b->end);
    flush_pending(l);
    lower_body(l, b);
    load_held(l, &l->held_from_start);
    flush_pending(l);
    if (b->order == 0) {
        lower_entry(l, b);
        if (l->first_memory != NO_VREG) {
            vreg memory = memory_of(l, 0);
            l->aliases.items[l->first_memory] = memory;
        }
        flush_pending(l);
    } else {
        made->param_count = b->params.count;
        made->params = values_of(l, b->params.items, b->params.count);
    }
    made->first = m->instrs.count;
}

/* Replaces aliases, and numbers the virtual registers that remain densely. */
typedef struct renamer {
    machine *machine;
    const vreg *aliases;
    const vreg_info *old;
    vreg *names;
} renamer;

static void rename_vreg(renamer *r, vreg *v) {
    if (!is_virtual(*v)) return;
    while (r->aliases[*v] != NO_VREG) *v = r->aliases[*v];
    if (r->names[*v] == NO_VREG) {
        r->names[*v] = r->machine->vregs.count;
        r->machine->vregs.items[r->machine->vregs.count++] = r->old[*v];
    }
    *v = r->names[*v];
}

static void rename_instr(renamer *r, instr *in) {
    for (int i = 0; i < ROLE_COUNT; i++) rename_vreg(r, &in->vreg[i]);
    if (in->source == SOURCE_CONSTANT) rename_vreg(r, (vreg *)&in->displacement);
    for (uint32_t i = 0; in->fixed && i < in->fixed->uses.count; i++) rename_vreg(r, &in->fixed->uses.items[i].vreg);
    for (uint32_t i = 0; in->fixed && i < in->fixed->results.count; i++)
        rename_vreg(r, &in->fixed->results.items[i].vreg);
}

static void put_in_order(lowerer *l) {
    machine *m = l->machine;
    instr *instrs = m->instrs.items;
    for (uint32_t i = 0, k = m->instrs.count - 1; i < k; i++, k--) {
        instr first = instrs[i];
        instrs[i] = instrs[k];
        instrs[k] = first;
    }
    renamer r = {m, l->aliases.items, m->vregs.items, WJ_NEW_ZEROED(m->arena, vreg, m->vregs.count)};
    m->vregs.items = WJ_NEW_ZEROED(m->arena, vreg_info, m->vregs.count);
    m->vregs.capacity = m->vregs.count;
    m->vregs.count = FIRST_VREG;
    for (machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        b->first = m->instrs.count - b->first;
        b->end = m->instrs.count - b->end;
        for (uint32_t i = 0; i < b->param_count; i++) rename_vreg(&r, &b->params[i]);
        for (uint32_t at = b->first; at < b->end; at++) rename_instr(&r, &instrs[at]);
        for (machine_edge *e = b->out; e < b->out + b->out_count; e++) {
            for (uint32_t i = 0; i < e->to->param_count; i++) rename_vreg(&r, &e->args[i]);
            e->to->in[e->to->in_count++] = e;
        }
    }
}

machine *lower(graph *g, const target_info *registers, cpu_features cpu) {
    machine *m = WJ_NEW(g->arena, machine, 1);
    *m = (machine){.compiler = g->compiler, .arena = g->arena, .target = registers, .graph = g};
    m->block_count = g->blocks.count;
    m->blocks = WJ_NEW(g->arena, machine_block, g->blocks.count);
    m->area_size = g->source->slot_count * sizeof(wj_v128);

    lowerer l = {
        .machine = m,
        .graph = g,
        .module = g->compiler->module,
        .cpu = cpu,
        .wants_all_sites = g->compiler->request->flags & WJ_REQUEST_ALL_SITES,
        .vregs = WJ_NEW_ZEROED(g->arena, vreg, g->node_count),
        .epoch = WJ_NEW(g->arena, uint32_t, g->node_count),
        .is_fused = WJ_NEW_ZEROED(g->arena, bool, g->node_count),
        .needs_check = WJ_NEW_ZEROED(g->arena, bool, g->node_count),
    };
    plan_checks(&l);
    if (l.module->memory_count > 1) {
        l.loops = find_loops(g);
        l.held_from_end = WJ_NEW_ZEROED(g->arena, held_list, g->blocks.count);
    }
    WJ_RESERVE(g->arena, m->instrs, g->node_count + 16);
    WJ_RESERVE(g->arena, m->vregs, 2 * (size_t)g->node_count + FIRST_VREG);
    WJ_RESERVE(g->arena, l.aliases, m->vregs.capacity);
    while (m->vregs.count < FIRST_VREG) new_vreg(&l, CLASS_INTEGER);
    for (uint32_t i = g->blocks.count; i-- > 0;) lower_block(&l, g->blocks.items[i]);
    put_in_order(&l);
    return m;
}
