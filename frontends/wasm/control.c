/* Translates structured control to blocks and edges, in the order of the Wasm code.
 *
 * A label gets a block only if something branches to it. A block that would hold nothing but a jump is taken back, and
 * its edges go straight on. Dead code is skipped. */
#include "frontends/wasm/translator.h"

static uint32_t arity_of(const wj_label *label) {
    return label->op == WJ_WASM_LOOP ? label->type->param_count : label->type->result_count;
}

static wj_edge_list *edges_to(const wj_translator *t, wj_label *label) {
    return label->op == WJ_WASM_LOOP ? &t->builder.blocks.items[label->header].incoming : &label->edges;
}

static void add_edge_to(wj_translator *t, wj_label *label, uint32_t first_arg) {
    wj_add_edge(t, edges_to(t, label), first_arg, label->op == WJ_WASM_LOOP ? WJ_EDGE_BACK : 0);
}

wj_edge_list wj_jump(wj_translator *t, uint32_t arity) {
    wj_edge_list edges = WJ_NO_EDGES;
    t->is_reachable = false;
    if (arity == 0 && wj_builder_current_block(&t->builder) != t->kept_block &&
        wj_builder_retract_block(&t->builder, &edges))
        return edges;
    wj_terminate(t, WJ_OP_JUMP);
    wj_add_edge(t, &edges, wj_list_operands(t, arity), 0);
    return edges;
}

void wj_jump_to(wj_translator *t, wj_label *label) {
    wj_edge_list edges = wj_jump(t, arity_of(label));
    if (label->op == WJ_WASM_LOOP)
        for (uint32_t edge = edges.first; edge != WJ_NONE; edge = t->builder.edges.items[edge].next)
            t->builder.edges.items[edge].edge.flags |= WJ_EDGE_BACK;
    wj_builder_join(&t->builder, edges_to(t, label), edges);
}

void wj_begin_block(wj_translator *t, wj_edge_list incoming, uint32_t height, const wj_type *types, uint32_t count) {
    wj_builder_begin_block(&t->builder, incoming);
    t->is_reachable = true;
    t->stack.count = height;
    for (uint32_t i = 0; i < count; i++)
        wj_push_operand(t, wj_builder_add_param(&t->builder, types[i], wj_next_home(t)), types[i], WJ_NONE);
}

static void fall_through(wj_translator *t) {
    wj_edge_list edge = WJ_NO_EDGES;
    wj_add_edge(t, &edge, 0, 0);
    wj_builder_begin_block(&t->builder, edge);
}

/* Marks one of the two edges that were just added, if the module hints at which is taken. */
static void apply_hint(wj_translator *t) {
    if (t->module->hint_count == 0) return;
    const wj_branch_hint *hint = wj_find_branch_hint(t->module, t->reader.function, t->builder.offset);
    if (hint) t->builder.edges.items[t->builder.edges.count - (hint->is_likely ? 1 : 2)].edge.flags |= WJ_EDGE_UNLIKELY;
}

static void branch_to_arms(wj_translator *t, wj_label *label, wj_value condition) {
    label->first_saved = t->saved.count;
    for (uint32_t i = label->height; i < t->stack.count; i++) WJ_PUSH(&t->arena, t->saved, t->stack.items[i]);
    wj_terminate(t, WJ_OP_BRANCH)->args[0] = condition;
    wj_edge_list to_then = WJ_NO_EDGES;
    wj_add_edge(t, &to_then, 0, 0);
    wj_add_edge(t, &label->to_else, 0, 0);
    apply_hint(t);
    wj_builder_begin_block(&t->builder, to_then);
}

static bool is_try(uint32_t op) { return op == WJ_WASM_TRY || op == WJ_WASM_TRY_TABLE || op == WJ_WASM_CATCH; }

static void translate_block(wj_translator *t, const wj_instruction *instruction) {
    const wj_functype *type = instruction->index == WJ_NONE ? &wj_simple_block_types[wj_exact_plain(instruction->type)]
                                                            : t->module->definition.types[instruction->index];
    wj_value condition = instruction->op == WJ_WASM_IF ? wj_pop_value(t) : WJ_NONE;
    wj_copy_aliases(t, WJ_NONE);
    wj_label label = {.type = type,
                      .op = instruction->op,
                      .height = t->stack.count - type->param_count,
                      .edges = WJ_NO_EDGES,
                      .to_else = WJ_NO_EDGES,
                      .handler = is_try(instruction->op) ? t->labels.count : wj_current_handler(t),
                      .landings = WJ_NO_EDGES,
                      .throws = WJ_NO_EDGES,
                      .clause_count = instruction->imm,
                      .clauses = instruction->bytes};
    if (instruction->op == WJ_WASM_IF) branch_to_arms(t, &label, condition);
    if (instruction->op == WJ_WASM_LOOP) {
        wj_begin_block(t, wj_jump(t, type->param_count), label.height, type->params, type->param_count);
        label.header = t->kept_block = wj_builder_current_block(&t->builder);
    }
    WJ_PUSH(&t->arena, t->labels, label);
}

static void translate_else(wj_translator *t) {
    wj_label *label = wj_find_label(t, 0);
    if (t->is_reachable) wj_jump_to(t, label);
    wj_begin_block(t, label->to_else, label->height, NULL, 0);
    for (uint32_t i = label->first_saved; i < t->saved.count; i++)
        wj_push_operand(t, t->saved.items[i].value, t->saved.items[i].type, WJ_NONE);
    t->saved.count = label->first_saved;
    label->op = WJ_WASM_ELSE;
}

static void translate_return(wj_translator *t) {
    uint32_t count = t->labels.items[0].type->result_count, first = wj_list_operands(t, count);
    wj_inst *inst = wj_terminate(t, WJ_OP_RETURN);
    inst->list.first = first;
    inst->list.count = count;
    t->is_reachable = false;
}

static void translate_end(wj_translator *t, const wj_instruction *instruction) {
    wj_label *label = wj_find_label(t, 0);
    if (label->op == WJ_WASM_IF) translate_else(t);
    if (is_try(label->op)) wj_finish_try(t, instruction);
    bool ends_body = t->labels.count == 1;
    if (ends_body && t->is_reachable) translate_return(t);
    if (label->edges.first != WJ_NONE) {
        if (t->is_reachable) wj_jump_to(t, label);
        wj_begin_block(t, label->edges, label->height, label->type->results, label->type->result_count);
        if (ends_body) translate_return(t);
    }
    t->labels.count--;
}

static void translate_branch_if(wj_translator *t, wj_label *label) {
    wj_value condition = wj_pop_value(t);
    wj_copy_aliases(t, WJ_NONE);
    wj_terminate(t, WJ_OP_BRANCH)->args[0] = condition;
    add_edge_to(t, label, wj_list_operands(t, arity_of(label)));
    fall_through(t);
    apply_hint(t);
}

static void translate_branch_on_reference(wj_translator *t, wj_label *label, bool on_null) {
    wj_copy_aliases(t, WJ_NONE);
    wj_operand reference = t->stack.items[t->stack.count - 1];
    wj_emit(t, WJ_OP_REF_IS_NULL, 0, WJ_I32)->args[0] = reference.value;
    if (!on_null) wj_emit(t, WJ_OP_I32_EQZ, 1, WJ_I32);
    wj_value condition = wj_pop_value(t);
    wj_terminate(t, WJ_OP_BRANCH)->args[0] = condition;
    if (on_null) t->stack.count--;
    add_edge_to(t, label, wj_list_operands(t, arity_of(label)));
    fall_through(t);
    if (on_null)
        wj_push_operand(t, reference.value, reference.type, WJ_NONE);
    else
        t->stack.count--;
}

static void translate_branch_on_cast(wj_translator *t, const wj_instruction *instruction) {
    wj_copy_aliases(t, WJ_NONE);
    wj_test_reference(t, instruction->type);
    if (instruction->op == WJ_WASM_BR_ON_CAST_FAIL) wj_emit(t, WJ_OP_I32_EQZ, 1, WJ_I32);
    translate_branch_if(t, wj_find_label(t, instruction->index));
}

static void translate_branch_table(wj_translator *t, const wj_instruction *instruction) {
    wj_value selector = wj_pop_value(t);
    wj_terminate(t, WJ_OP_SWITCH)->args[0] = selector;
    wj_reader labels = t->reader;
    labels.at = instruction->bytes;
    uint32_t first_arg = 0;
    for (uint32_t i = 0; i <= instruction->index; i++) {
        wj_label *label = wj_find_label(t, wj_read_u32(&labels));
        if (i == 0) first_arg = wj_list_operands(t, arity_of(label));
        add_edge_to(t, label, first_arg);
    }
    t->is_reachable = false;
}

void wj_skip_dead_code(wj_translator *t) {
    for (uint32_t depth = 0; depth > 0 || !(wj_closes_block(*t->reader.at) || wj_divides_block(*t->reader.at));) {
        uint32_t op = wj_read_instruction(&t->reader).op;
        if (wj_opens_block(op)) depth++;
        if (wj_closes_block(op)) depth--;
    }
}

void wj_translate_control(wj_translator *t, const wj_instruction *instruction) {
    switch (instruction->op) {
    case WJ_WASM_UNREACHABLE:
        wj_terminate(t, WJ_OP_TRAP)->index = WJ_TRAP_UNREACHABLE;
        t->is_reachable = false;
        break;
    case WJ_WASM_TRY:
    case WJ_WASM_TRY_TABLE:
    case WJ_WASM_BLOCK:
    case WJ_WASM_LOOP:
    case WJ_WASM_IF: translate_block(t, instruction); break;
    case WJ_WASM_ELSE: translate_else(t); break;
    case WJ_WASM_CATCH:
    case WJ_WASM_CATCH_ALL: wj_translate_catch(t, instruction); break;
    case WJ_WASM_THROW:
    case WJ_WASM_RETHROW:
    case WJ_WASM_THROW_REF: wj_translate_throw(t, instruction); break;
    case WJ_WASM_DELEGATE:
    case WJ_WASM_END: translate_end(t, instruction); break;
    case WJ_WASM_BR_ON_NULL:
    case WJ_WASM_BR_ON_NON_NULL:
        translate_branch_on_reference(t, wj_find_label(t, instruction->index), instruction->op == WJ_WASM_BR_ON_NULL);
        break;
    case WJ_WASM_BR_ON_CAST:
    case WJ_WASM_BR_ON_CAST_FAIL: translate_branch_on_cast(t, instruction); break;
    case WJ_WASM_BR:
        if (instruction->index == t->labels.count - 1)
            translate_return(t);
        else
            wj_jump_to(t, wj_find_label(t, instruction->index));
        break;
    case WJ_WASM_BR_IF: translate_branch_if(t, wj_find_label(t, instruction->index)); break;
    case WJ_WASM_BR_TABLE: translate_branch_table(t, instruction); break;
    case WJ_WASM_RETURN: translate_return(t); break;
    default: break;
    }
    if (!t->is_reachable && t->labels.count > 0) wj_skip_dead_code(t);
}
