/* Calls, parameters and results, by the convention of wjit/native.h. */
#include "x64/lower/lower.h"

static const uint8_t ARGUMENT_REGISTERS[WJ_INTEGER_ARGUMENTS] = {RDI, RSI, RDX, RCX, R8, R9};
static const uint8_t RESULT_REGISTERS[WJ_INTEGER_RESULTS] = {RAX, RDX};

/* Places arguments or results, as one side of a call sees them. */
typedef struct placer {
    wj_placer convention;
    const uint8_t *integers;
    location_kind stack;
    uint32_t stack_offset;
} placer;

static uint32_t argument_bytes(const wj_functype *type) {
    return wj_stack_area(wj_place_arguments(), type->params, type->param_count);
}

static placer place_arguments(location_kind stack) {
    return (placer){wj_place_arguments(), ARGUMENT_REGISTERS, stack, 0};
}

static placer place_results(location_kind stack, uint32_t past_arguments) {
    return (placer){wj_place_results(), RESULT_REGISTERS, stack, past_arguments};
}

static location place_next(placer *p, wj_type type) {
    wj_place place = wj_place_next(&p->convention, type);
    if (place.on_stack) return location_of(p->stack, p->stack_offset + place.position);
    return at_register(place.is_vector ? XMM0 + place.position : p->integers[place.position]);
}

static void define_parameter(lowerer *l, fixed_operands *entry, const node *param, location at) {
    if (at.kind == AT_REGISTER) {
        fixed_result(l, entry, value_of(l, param), at);
    } else if (l->vregs[param->id] != NO_VREG) {
        vreg loaded = load_whole(l, param->type, from_memory(INCOMING_AREA, at.number));
        l->aliases.items[l->vregs[param->id]] = loaded;
    }
}

void lower_entry(lowerer *l, const block *entry) {
    fixed_operands *fixed = put_fixed(l, X_ENTRY, 0, 0, 0);
    l->machine->incoming_size = argument_bytes(l->graph->source->type);
    placer p = place_arguments(AT_INCOMING);
    for (uint32_t i = 0; i < entry->params.count; i++) {
        const node *param = entry->params.items[i];
        bool is_frame = i == l->graph->source->type->param_count;
        define_parameter(l, fixed, param, is_frame ? at_register(RAX) : place_next(&p, param->type));
    }
}

void lower_return(lowerer *l, const node *n) {
    const wj_functype *type = l->graph->source->type;
    fixed_operands *fixed = put_fixed(l, X_RETURN, 0, 0, 0);
    placer p = place_results(AT_INCOMING, argument_bytes(type));
    for (uint32_t i = 0; i < n->arg_count; i++)
        fixed_use(l, fixed, value_of(l, n->args[i]), place_next(&p, type->results[i]));
}

/* The wj_func that a call reaches, once it has passed its checks. */
static vreg find_callee(lowerer *l, const node *n) {
    if (!is_indirect(n->op)) return func_of(l, n->index);
    vreg picked = use(l, n->args[n->arg_count - 1]);
    if (plain_call(n->op) == WJ_OP_CALL_REF) {
        trap_if_null(l, picked, WJ_TRAP_NULL_FUNCTION);
        return picked;
    }
    vreg func = integer_load(l, X_MOV, 8, element_of(l, (uint32_t)n->imm, picked, WJ_TRAP_UNDEFINED_ELEMENT));
    trap_if_null(l, func, WJ_TRAP_UNINITIALIZED_ELEMENT);
    test_func_type(l, func, n->index);
    trap_if(l, CC_NOT_EQUAL, WJ_TRAP_CALL_TYPE_MISMATCH);
    return func;
}

/* A link spares three loads that depend on each other, and that a mispredicted call would wait for. */
static bool has_link(const lowerer *l, const node *n) {
    return n->op == WJ_OP_CALL_INDIRECT && l->module->tables[n->imm].has_links &&
           !l->module->types[n->index]->is_open && argument_bytes(callee_type(l->module, n)) == 0;
}

static vreg find_link(lowerer *l, const node *n) {
    const node *picked = n->args[n->arg_count - 1];
    vreg position = use(l, picked);
    put_immediate(l, X_CMP_IMM, size_of(picked->type), from_register(position),
                  (int32_t)l->module->tables[n->imm].limits.min);
    trap_if(l, CC_ABOVE_EQUAL, WJ_TRAP_UNDEFINED_ELEMENT);
    vreg links = integer_load(l, X_LEA, 8, from_external(WJ_RELOC_LINKS, (uint32_t)n->imm));
    return integer_load(l, X_LEA, 8, from_indexed(links, position, 3, 0));
}

fixed_operands *lower_exit(lowerer *l, const node *n) {
    bool returns = n->op == WJ_OP_FINISH;
    fixed_operands *fixed = put_fixed(l, returns ? X_FINISH : X_LEAVE, 0, (int32_t)n->imm, returns ? CALLER_SAVED : 0);
    fixed->takes_any_place = true;
    WJ_RESERVE(l->machine->arena, fixed->uses, n->arg_count);
    for (uint32_t i = 0; i < n->arg_count; i++) fixed_use(l, fixed, value_of(l, n->args[i]), location_of(AT_SPILL, 0));
    return fixed;
}

static void reserve_outgoing(lowerer *l, const fixed_operands *fixed, const wj_functype *type) {
    uint32_t outgoing = fixed->popped + wj_stack_area(wj_place_results(), type->results, type->result_count);
    if (outgoing > l->machine->outgoing_size) l->machine->outgoing_size = outgoing;
}

/* `direct` is X_CALL or X_TAIL_CALL, each of which its other two forms follow. */
static fixed_operands *put_call(lowerer *l, const node *n, opcode direct) {
    fixed_operands *fixed = NULL;
    if (!is_indirect(n->op) && n->index >= l->module->imported_function_count) {
        fixed = put_fixed(l, direct, 0, (int32_t)n->index, CALLER_SAVED);
    } else if (has_link(l, n)) {
        vreg link = find_link(l, n);
        fixed = put_fixed(l, X_CALL_LINK, 0, (int32_t)n->index, CALLER_SAVED);
        fixed_use(l, fixed, link, at_register(RAX));
    } else {
        vreg func = find_callee(l, n);
        bool is_own = plain_call(n->op) == WJ_OP_CALL_INDIRECT && l->module->tables[n->imm].is_own;
        opcode op = direct - X_CALL + (is_own ? X_CALL_FUNC : X_CALL_FOREIGN);
        l->machine->changes_instance |= op == X_CALL_FOREIGN;
        fixed = put_fixed(l, op, 0, 0, CALLER_SAVED);
        fixed_use(l, fixed, func, at_register(RAX));
    }
    if (direct == X_TAIL_CALL) return fixed;
    const wj_functype *type = callee_type(l->module, n);
    placer p = place_arguments(AT_OUTGOING);
    for (uint32_t i = 0; i < type->param_count; i++)
        fixed_use(l, fixed, value_of(l, n->args[i]), place_next(&p, type->params[i]));
    fixed->popped = argument_bytes(type);
    reserve_outgoing(l, fixed, type);
    return fixed;
}

void lower_call(lowerer *l, node *const *place) {
    const node *n = *place;
    fixed_operands *fixed = n->op == WJ_OP_FINISH ? lower_exit(l, n) : put_call(l, n, X_CALL);
    const wj_functype *type = callee_type(l->module, n);
    reserve_outgoing(l, fixed, type);
    placer p = place_results(AT_OUTGOING, fixed->popped);
    for (uint32_t i = 0; i < type->result_count; i++)
        fixed_result(l, fixed, value_of(l, type->result_count == 1 ? n : place[1 + i]),
                     place_next(&p, type->results[i]));
}

/* Whether a value is the parameter that arrived at this place among the stack arguments. */
static bool has_arrived_at(const lowerer *l, const node *value, uint32_t position) {
    enum { MOST_EXAMINED = 32 };
    const node_list *params = &l->graph->blocks.items[0]->params;
    placer p = place_arguments(AT_INCOMING);
    for (uint32_t i = 0; i < l->graph->source->type->param_count && i < MOST_EXAMINED; i++) {
        location at = place_next(&p, params->items[i]->type);
        if (params->items[i] == value) return is_same_location(at, location_of(AT_INCOMING, position));
    }
    return false;
}

/* The callee's stack arguments end where this function's do, which the entry has read. So they go straight to their
 * places, but for any excess, whose place is still taken by the return address and the frame. */
void lower_tail_call(lowerer *l, const node *n) {
    fixed_operands *fixed = put_call(l, n, X_TAIL_CALL);
    const wj_functype *type = callee_type(l->module, n);
    fixed->popped = argument_bytes(type);
    int32_t excess = (int32_t)(fixed->popped - argument_bytes(l->graph->source->type));
    uint32_t waiting = 0;
    placer p = place_arguments(AT_OUTGOING);
    for (uint32_t i = 0; i < type->param_count; i++) {
        location at = place_next(&p, type->params[i]);
        if (at.kind == AT_OUTGOING && (int32_t)at.number >= excess) at = location_of(AT_INCOMING, at.number - excess);
        if (at.kind == AT_OUTGOING) waiting = p.convention.stack_bytes;
        if (at.kind != AT_INCOMING || !has_arrived_at(l, n->args[i], at.number))
            fixed_use(l, fixed, value_of(l, n->args[i]), at);
    }
    l->pending.items[l->pending.count - 1].displacement = (int32_t)waiting;
    /* With this much room, nothing is moved onto what still waits. */
    uint32_t outgoing = excess > 0 ? 2 * excess + sizeof(wj_v128) : 0;
    if (outgoing > l->machine->outgoing_size) l->machine->outgoing_size = outgoing;
}

static void pass_constant(lowerer *l, fixed_operands *fixed, uint64_t bits, uint32_t reg) {
    fixed_use(l, fixed, value_of(l, graph_constant(l->graph, WJ_I64, bits)), at_register(reg));
}

static void pass_in_slots(lowerer *l, fixed_operands *fixed, const node *n) {
    uint32_t bytes = 0;
    for (uint32_t i = 0; i < n->arg_count; bytes += sizeof(wj_slot) * wj_type_slots(n->args[i++]->type))
        fixed_use(l, fixed, value_of(l, n->args[i]), location_of(AT_OUTGOING, bytes));
    bytes = (bytes + sizeof(wj_v128)) & ~(sizeof(wj_v128) - 1);
    if (bytes > l->machine->outgoing_size) l->machine->outgoing_size = bytes;
}

/* Calls one of the core's trampolines. */
vreg lower_runtime(lowerer *l, const node *n) {
    bool is_quick = (n->op == WJ_OP_MEMORY_COPY || n->op == WJ_OP_MEMORY_FILL) && n->index == 0 && n->imm == 0 &&
                    n->args[0]->type == WJ_I32;
    size_t trampoline = !is_quick                    ? offsetof(wj_instance, perform_stub)
                        : n->op == WJ_OP_MEMORY_COPY ? offsetof(wj_instance, copy_stub)
                                                     : offsetof(wj_instance, fill_stub);
    fixed_operands *fixed = put_fixed(l, X_CALL_TRAMPOLINE, 0, (int32_t)trampoline, CALLER_SAVED);
    if (wj_op_has_list(n->op)) pass_in_slots(l, fixed, n);
    for (uint32_t i = 0; !wj_op_has_list(n->op) && i < n->arg_count; i++)
        fixed_use(l, fixed, value_of(l, n->args[i]), at_register(ARGUMENT_REGISTERS[i]));
    if (!is_quick) {
        pass_constant(l, fixed, n->index, RCX);
        pass_constant(l, fixed, n->imm, R8);
        pass_constant(l, fixed, n->op, R9);
    }
    if (n->type == WJ_VOID) return NO_VREG;
    vreg result = fixed_result(l, fixed, new_vreg(l, CLASS_INTEGER), at_register(RAX));
    return integer_load(l, X_MOV, size_of(n->type), from_register(result));
}
