/* Translates throwing and catching, in both encodings.
 *
 * A try gathers two lists of edges: from the calls in its body, which share one landing, and from the throws there,
 * which jump with the exception as their argument. Both meet in its dispatch, after the body, where the exception sits
 * on the stack at the try's height. The dispatch tests one tag after another, and throws what is left over again. So
 * each try and each clause is translated once, however deep the nesting. */
#include "frontends/wasm/translator.h"

static wj_value top_value(const wj_translator *t) { return t->stack.items[t->stack.count - 1].value; }

/* The entry is only for the next instruction or edge to read, so the value need not move to its home. */
static void push_again(wj_translator *t, wj_value exception) { wj_push_operand(t, exception, WJ_EXNREF, WJ_NONE); }

void wj_catch_call(wj_translator *t) {
    wj_terminate(t, WJ_OP_CATCH);
    wj_edge_list returned = WJ_NO_EDGES;
    wj_add_edge(t, &returned, 0, 0);
    wj_add_edge(t, &t->labels.items[wj_current_handler(t)].landings, 0, 0);
    wj_builder_begin_block(&t->builder, returned);
    t->kept_block = wj_builder_current_block(&t->builder);
}

/* Throws the top of the stack to the try at `handler`, or out of the function. */
static void throw_to(wj_translator *t, uint32_t handler) {
    if (handler != WJ_NONE) {
        wj_builder_join(&t->builder, &t->labels.items[handler].throws, wj_jump(t, 1));
        return;
    }
    wj_emit(t, WJ_OP_THROW, 1, WJ_VOID);
    wj_terminate(t, WJ_OP_TRAP)->index = WJ_TRAP_UNREACHABLE;
    t->is_reachable = false;
}

static void make_exception(wj_translator *t, uint32_t tag) {
    const wj_functype *type = t->module->definition.tags[tag];
    uint32_t first = t->stack.count - type->param_count;
    wj_emit(t, WJ_OP_EXCEPTION_NEW, 0, WJ_EXNREF)->index = tag;
    for (uint32_t i = 0, slot = 0; i < type->param_count; slot += wj_type_slots(type->params[i++])) {
        wj_inst *set = wj_emit(t, WJ_OP_EXCEPTION_SET, 0, WJ_VOID);
        set->args[0] = top_value(t);
        set->args[1] = t->stack.items[first + i].value;
        set->index = slot;
    }
}

/* Goes on where the condition is not zero, and adds the other edge to `otherwise`. */
static void branch_on_top(wj_translator *t, wj_edge_list *otherwise) {
    wj_value condition = wj_pop_value(t);
    wj_terminate(t, WJ_OP_BRANCH)->args[0] = condition;
    wj_edge_list taken = WJ_NO_EDGES;
    wj_add_edge(t, &taken, 0, 0);
    wj_add_edge(t, otherwise, 0, 0);
    wj_builder_begin_block(&t->builder, taken);
}

/* The throw operation does this itself, but a jump to a dispatch does not. */
static void trap_if_null(wj_translator *t) {
    wj_copy_aliases(t, WJ_NONE);
    push_again(t, top_value(t));
    wj_emit(t, WJ_OP_REF_IS_NULL, 1, WJ_I32);
    wj_edge_list not_null = WJ_NO_EDGES;
    branch_on_top(t, &not_null);
    wj_terminate(t, WJ_OP_TRAP)->index = WJ_TRAP_NULL_EXCEPTION;
    wj_builder_begin_block(&t->builder, not_null);
}

void wj_translate_throw(wj_translator *t, const wj_instruction *instruction) {
    if (instruction->op == WJ_WASM_THROW) make_exception(t, instruction->index);
    if (instruction->op == WJ_WASM_RETHROW) push_again(t, wj_find_label(t, instruction->index)->exception);
    if (instruction->op == WJ_WASM_THROW_REF && wj_current_handler(t) != WJ_NONE) trap_if_null(t);
    throw_to(t, wj_current_handler(t));
}

/* ---- Dispatches. */

static void begin_dispatch(wj_translator *t, wj_label *label) {
    if (label->landings.first != WJ_NONE) {
        wj_begin_block(t, label->landings, label->height, NULL, 0);
        wj_emit(t, WJ_OP_EXCEPTION_CAUGHT, 0, WJ_EXNREF);
        if (label->throws.first != WJ_NONE) wj_builder_join(&t->builder, &label->throws, wj_jump(t, 1));
    }
    if (label->throws.first != WJ_NONE) wj_begin_block(t, label->throws, label->height, (wj_type[]){WJ_EXNREF}, 1);
    label->landings = label->throws = WJ_NO_EDGES;
    label->exception = top_value(t);
}

static bool has_dispatch(const wj_label *label) {
    return label->landings.first != WJ_NONE || label->throws.first != WJ_NONE || label->to_else.first != WJ_NONE;
}

/* Leaves the body or the last clause, and goes to where an exception is still unmatched, if one can be. */
static bool resume_dispatch(wj_translator *t, wj_label *label) {
    if (t->is_reachable) wj_jump_to(t, label);
    label->handler = label[-1].handler;
    if (!has_dispatch(label)) return false;
    if (label->to_else.first == WJ_NONE) {
        begin_dispatch(t, label);
        return true;
    }
    wj_begin_block(t, label->to_else, label->height, NULL, 0);
    label->to_else = WJ_NO_EDGES;
    push_again(t, label->exception);
    return true;
}

/* Goes on, with the payload on the stack, where the exception has the tag. */
static void match_tag(wj_translator *t, wj_label *label, uint32_t tag) {
    push_again(t, label->exception);
    wj_emit(t, WJ_OP_EXCEPTION_IS, 1, WJ_I32)->index = tag;
    branch_on_top(t, &label->to_else);
    const wj_functype *type = t->module->definition.tags[tag];
    for (uint32_t i = 0, slot = 0; i < type->param_count; slot += wj_type_slots(type->params[i++])) {
        push_again(t, label->exception);
        wj_emit(t, WJ_OP_EXCEPTION_GET, 1, type->params[i])->index = slot;
    }
}

/* The exception stays under the clause's operands, for a rethrow. */
void wj_translate_catch(wj_translator *t, const wj_instruction *instruction) {
    wj_label *label = wj_find_label(t, 0);
    label->op = WJ_WASM_CATCH;
    if (resume_dispatch(t, label) && instruction->op == WJ_WASM_CATCH) match_tag(t, label, instruction->index);
}

void wj_finish_try(wj_translator *t, const wj_instruction *end) {
    wj_label *label = wj_find_label(t, 0);
    if (label->op != WJ_WASM_CATCH && !has_dispatch(label)) return;
    wj_reader clauses = t->reader;
    clauses.at = label->clauses;
    for (uint32_t i = 0; i < label->clause_count && resume_dispatch(t, label); i++) {
        wj_clause clause = wj_read_clause(&clauses);
        if (clause.has_tag) match_tag(t, label, clause.tag);
        if (clause.has_reference) push_again(t, label->exception);
        wj_jump_to(t, wj_find_label(t, clause.label + 1));
    }
    if (resume_dispatch(t, label))
        throw_to(t, wj_find_label(t, end->op == WJ_WASM_DELEGATE ? end->index + 1 : 1)->handler);
}
