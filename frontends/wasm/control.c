/* Translates structured control to blocks and edges, in the order of the Wasm code.
 *
 * A label gets a block only if something branches to it. A block that would hold nothing but a jump is taken back, and
 * its edges go straight on. Dead code is skipped. */
#include "frontends/wasm/translator.h"

static wj_label *find_label(const wj_translator *t, uint32_t depth) {
    return &t->labels.items[t->labels.count - 1 - depth];
}

static uint32_t arity_of(const wj_label *label) {
    return label->op == WJ_WASM_LOOP ? label->type->param_count : label->type->result_count;
}

static wj_edge_list *edges_to(const wj_translator *t, wj_label *label) {
    return label->op == WJ_WASM_LOOP ? &t->builder.blocks.items[label->header].incoming : &label->edges;
}

/* An edge's site is its own number. */
static void add_edge(wj_translator *t, wj_edge_list *list, uint32_t first_arg, uint32_t flags) {
    wj_builder_add_edge(&t->builder, list, first_arg, t->builder.edges.count, flags);
}

static void add_edge_to(wj_translator *t, wj_label *label, uint32_t first_arg) {
    add_edge(t, edges_to(t, label), first_arg, label->op == WJ_WASM_LOOP ? WJ_EDGE_BACK : 0);
}

static wj_inst *terminate(wj_translator *t, uint32_t op) { return wj_builder_emit(&t->builder, op, WJ_VOID, WJ_NONE); }

/* Ends the current block with a jump that passes the top `arity` operands. Returns the edges that it leaves by. */
static wj_edge_list jump(wj_translator *t, uint32_t arity) {
    wj_edge_list edges = WJ_NO_EDGES;
    t->is_reachable = false;
    if (arity == 0 && wj_builder_current_block(&t->builder) != t->newest_header &&
        wj_builder_retract_block(&t->builder, &edges))
        return edges;
    terminate(t, WJ_OP_JUMP);
    add_edge(t, &edges, wj_list_operands(t, arity), 0);
    return edges;
}

static void jump_to(wj_translator *t, wj_label *label) {
    wj_edge_list edges = jump(t, arity_of(label));
    if (label->op == WJ_WASM_LOOP)
        for (uint32_t edge = edges.first; edge != WJ_NONE; edge = t->builder.edges.items[edge].next)
            t->builder.edges.items[edge].edge.flags = WJ_EDGE_BACK;
    wj_builder_join(&t->builder, edges_to(t, label), edges);
}

/* Begins a block whose parameters are the stack's entries from `height` on. */
static void begin_block(wj_translator *t, wj_edge_list incoming, uint32_t height, const wj_type *types,
                        uint32_t count) {
    wj_builder_begin_block(&t->builder, incoming);
    t->is_reachable = true;
    t->stack.count = height;
    for (uint32_t i = 0; i < count; i++)
        wj_push_operand(t, wj_builder_add_param(&t->builder, types[i], wj_next_home(t)), types[i], WJ_NONE);
}

static void fall_through(wj_translator *t) {
    wj_edge_list edge = WJ_NO_EDGES;
    add_edge(t, &edge, 0, 0);
    wj_builder_begin_block(&t->builder, edge);
}

static void branch_to_arms(wj_translator *t, wj_label *label, wj_value condition) {
    label->first_saved = t->saved.count;
    for (uint32_t i = label->height; i < t->stack.count; i++) WJ_PUSH(&t->arena, t->saved, t->stack.items[i]);
    terminate(t, WJ_OP_BRANCH)->args[0] = condition;
    wj_edge_list to_then = WJ_NO_EDGES;
    add_edge(t, &to_then, 0, 0);
    add_edge(t, &label->to_else, 0, 0);
    wj_builder_begin_block(&t->builder, to_then);
}

static void translate_block(wj_translator *t, const wj_instruction *instruction) {
    const wj_functype *type = instruction->index == WJ_NONE ? &wj_simple_block_types[instruction->type]
                                                            : t->module->definition.types[instruction->index];
    wj_value condition = instruction->op == WJ_WASM_IF ? wj_pop_value(t) : WJ_NONE;
    wj_copy_aliases(t, WJ_NONE);
    wj_label label = {.type = type,
                      .op = instruction->op,
                      .height = t->stack.count - type->param_count,
                      .edges = WJ_NO_EDGES,
                      .to_else = WJ_NO_EDGES};
    if (instruction->op == WJ_WASM_IF) branch_to_arms(t, &label, condition);
    if (instruction->op == WJ_WASM_LOOP) {
        begin_block(t, jump(t, type->param_count), label.height, type->params, type->param_count);
        label.header = t->newest_header = wj_builder_current_block(&t->builder);
    }
    WJ_PUSH(&t->arena, t->labels, label);
}

static void translate_else(wj_translator *t) {
    wj_label *label = find_label(t, 0);
    if (t->is_reachable) jump_to(t, label);
    begin_block(t, label->to_else, label->height, NULL, 0);
    for (uint32_t i = label->first_saved; i < t->saved.count; i++)
        wj_push_operand(t, t->saved.items[i].value, t->saved.items[i].type, WJ_NONE);
    t->saved.count = label->first_saved;
    label->op = WJ_WASM_ELSE;
}

static void translate_return(wj_translator *t) {
    uint32_t count = t->labels.items[0].type->result_count, first = wj_list_operands(t, count);
    wj_inst *inst = terminate(t, WJ_OP_RETURN);
    inst->list.first = first;
    inst->list.count = count;
    t->is_reachable = false;
}

static void translate_end(wj_translator *t) {
    wj_label *label = find_label(t, 0);
    if (label->op == WJ_WASM_IF) translate_else(t);
    bool ends_body = t->labels.count == 1;
    if (ends_body && t->is_reachable) translate_return(t);
    if (label->edges.first != WJ_NONE) {
        if (t->is_reachable) jump_to(t, label);
        begin_block(t, label->edges, label->height, label->type->results, label->type->result_count);
        if (ends_body) translate_return(t);
    }
    t->labels.count--;
}

static void translate_branch_if(wj_translator *t, wj_label *label) {
    wj_value condition = wj_pop_value(t);
    wj_copy_aliases(t, WJ_NONE);
    terminate(t, WJ_OP_BRANCH)->args[0] = condition;
    add_edge_to(t, label, wj_list_operands(t, arity_of(label)));
    fall_through(t);
}

static void translate_branch_table(wj_translator *t, const wj_instruction *instruction) {
    wj_value selector = wj_pop_value(t);
    terminate(t, WJ_OP_SWITCH)->args[0] = selector;
    wj_reader labels = t->reader;
    labels.at = instruction->bytes;
    uint32_t first_arg = 0;
    for (uint32_t i = 0; i <= instruction->index; i++) {
        wj_label *label = find_label(t, wj_read_u32(&labels));
        if (i == 0) first_arg = wj_list_operands(t, arity_of(label));
        add_edge_to(t, label, first_arg);
    }
    t->is_reachable = false;
}

/* Stops before the `else` or `end` of the current label. */
static void skip_dead_code(wj_translator *t) {
    for (uint32_t depth = 0; depth > 0 || (*t->reader.at != WJ_WASM_END && *t->reader.at != WJ_WASM_ELSE);) {
        uint32_t op = wj_read_instruction(&t->reader).op;
        if (op >= WJ_WASM_BLOCK && op <= WJ_WASM_IF) depth++;
        if (op == WJ_WASM_END) depth--;
    }
}

void wj_translate_control(wj_translator *t, const wj_instruction *instruction) {
    switch (instruction->op) {
    case WJ_WASM_UNREACHABLE:
        terminate(t, WJ_OP_TRAP)->index = WJ_TRAP_UNREACHABLE;
        t->is_reachable = false;
        break;
    case WJ_WASM_BLOCK ... WJ_WASM_IF: translate_block(t, instruction); break;
    case WJ_WASM_ELSE: translate_else(t); break;
    case WJ_WASM_END: translate_end(t); break;
    case WJ_WASM_BR:
        if (instruction->index == t->labels.count - 1)
            translate_return(t);
        else
            jump_to(t, find_label(t, instruction->index));
        break;
    case WJ_WASM_BR_IF: translate_branch_if(t, find_label(t, instruction->index)); break;
    case WJ_WASM_BR_TABLE: translate_branch_table(t, instruction); break;
    case WJ_WASM_RETURN: translate_return(t); break;
    default: break;
    }
    if (!t->is_reachable && t->labels.count > 0) skip_dead_code(t);
}
