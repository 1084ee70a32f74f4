/* Validates any instruction, and explains what is wrong with one. */
#include <stdio.h>

#include "frontends/wasm/bounds.h"
#include "frontends/wasm/checks.h"
#include "frontends/wasm/object_rules.h"

enum { LISTED_TYPES = 8, LIST_CAPACITY = 16 + LISTED_TYPES * WJ_EXACT_NAME_CAPACITY };

static const wj_exact_signature *find_signature(wj_validator *v, uint32_t index) {
    check_index(v, index, v->module->definition.type_count, "type");
    if (v->module->definition.types[index]->form != WJ_FORM_FUNC)
        reject(v, "type mismatch: type %u is no function type", index);
    return &v->module->exact_types[index];
}

static uint32_t operand_budget(const wj_validator *v) {
    uint32_t bytes = v->module->definition.functions[v->reader.function].body_size;
    return WJ_OPERAND_BUDGET_BASE + WJ_OPERAND_BUDGET_PER_BYTE * bytes;
}

/* Each operand that is pushed, or passed on without a pop, is paid for. That pays for the pops too, and so bounds both
 * the work here and the draft of the IR. wj_skim pays nothing, since it pushes no more than it has bytes. */
static void spend_operands(wj_validator *v, uint32_t count) {
    v->operands_left -= count;
    if (v->operands_left < 0)
        wj_reader_fail(&v->reader, WJ_ERROR_RESOURCE,
                       "too many values pass through calls, blocks and branches: wjit's limit is %u for this body, "
                       "which is %u and %u for each of its bytes",
                       operand_budget(v), WJ_OPERAND_BUDGET_BASE, WJ_OPERAND_BUDGET_PER_BYTE);
}

static bool all_match(wj_validator *v, const wj_exact *found, const wj_exact *expected, uint32_t count) {
    spend_operands(v, count);
    for (uint32_t i = 0; i < count; i++)
        if (!matches(v, found[i], expected[i])) return false;
    return true;
}

/* ---- The operand stack. */

static wj_control *innermost(const wj_validator *v) { return &v->controls.items[v->controls.count - 1]; }

static uint32_t depth(const wj_validator *v) { return v->stack.count - innermost(v)->height; }

/* Of a long list it shows the end. */
static const char *list_types(const wj_exact *types, uint32_t count, char *buffer) {
    uint32_t first = count > LISTED_TYPES ? count - LISTED_TYPES : 0;
    int size = snprintf(buffer, LIST_CAPACITY, "[%s", first ? "..." : "");
    for (uint32_t i = first; i < count; i++)
        size += snprintf(buffer + size, LIST_CAPACITY - size, "%s%s", i ? " " : "",
                         types[i] == WJ_ANY_TYPE ? "any" : wj_exact_name(types[i]));
    snprintf(buffer + size, LIST_CAPACITY - size, "]");
    return buffer;
}

/* `shown` is how much of the stack is at fault. */
__attribute__((noreturn)) static void reject_operands(wj_validator *v, const wj_exact *types, uint32_t count,
                                                      uint32_t shown) {
    char expected[LIST_CAPACITY], found[LIST_CAPACITY];
    bool ends_body = v->op == WJ_WASM_END && v->controls.count == 1;
    reject(v, "type mismatch: %s expects %s, but finds %s",
           ends_body ? "the end of the function" : wj_instruction_name(v->op), list_types(types, count, expected),
           list_types(v->stack.items + v->stack.count - shown, shown, found));
}

/* Checks the top of the stack. Returns how many of the types are there: unreachable code makes up the rest. */
static uint32_t peek_types(wj_validator *v, const wj_exact *types, uint32_t count) {
    uint32_t present = count < depth(v) ? count : depth(v);
    bool fits = present == count || innermost(v)->is_unreachable;
    for (uint32_t i = 1; i <= present; i++) {
        wj_exact found = v->stack.items[v->stack.count - i], expected = types[count - i];
        fits &= matches(v, found, expected);
    }
    if (!fits) reject_operands(v, types, count, present);
    return present;
}

static void pop_types(wj_validator *v, const wj_exact *types, uint32_t count) {
    v->stack.count -= peek_types(v, types, count);
}

static void pop(wj_validator *v, wj_exact type) { pop_types(v, &type, 1); }

/* The type that lies `distance` below the top, or WJ_ANY_TYPE. */
static wj_exact type_below(const wj_validator *v, uint32_t distance) {
    return distance < depth(v) ? v->stack.items[v->stack.count - 1 - distance] : WJ_ANY_TYPE;
}

static void push_types(wj_validator *v, const wj_exact *types, uint32_t count) {
    spend_operands(v, count);
    size_t bytes_left = v->reader.at < v->body_end ? v->body_end - v->reader.at : 0;
    wj_check_limit(&v->reader, (uint64_t)v->stack.count + count, WJ_MAX_STACK_DEPTH, "operands on the stack");
    WJ_RESERVE(v->reader.arena, v->stack, count + bytes_left + 1);
    for (uint32_t i = 0; i < count; i++) v->stack.items[v->stack.count++] = types[i];
}

static void push(wj_validator *v, wj_exact type) { push_types(v, &type, 1); }

/* Returns the type that the reference has where it is not null. */
static wj_exact pop_reference(wj_validator *v) {
    wj_exact type = type_below(v, 0);
    pop(v, is_reference(type) ? type : WJ_FUNCREF);
    return type | WJ_EXACT_NON_NULL;
}

/* ---- Control. */

static void open_control(wj_validator *v, uint32_t op, const wj_exact_signature *type) {
    push(v, WJ_FLOOR);
    uint32_t arity = op == WJ_WASM_LOOP ? type->param_count : type->result_count;
    WJ_PUSH(v->reader.arena, v->controls, (wj_control){type, v->stack.count, arity, op, false});
}

static wj_control close_control(wj_validator *v) {
    wj_control control = *innermost(v);
    if (depth(v) > control.type->result_count)
        reject_operands(v, control.type->results, control.type->result_count, depth(v));
    pop_types(v, control.type->results, control.type->result_count);
    v->stack.count--;
    while (v->set_locals.count > 0 && v->set_locals.items[v->set_locals.count - 1].depth == v->controls.count)
        *wj_locals_find(&v->locals, v->reader.arena, v->set_locals.items[--v->set_locals.count].local) |= WJ_UNSET;
    v->controls.count--;
    return control;
}

static void make_unreachable(wj_validator *v) {
    v->stack.count = innermost(v)->height;
    innermost(v)->is_unreachable = true;
}

static const wj_control *find_label(wj_validator *v, uint32_t label) {
    check_index(v, label, v->controls.count, "label");
    return innermost(v) - label;
}

static const wj_exact *label_types(const wj_control *control) {
    return control->op == WJ_WASM_LOOP ? control->type->params : control->type->results;
}

static const wj_exact_signature *find_tag(wj_validator *v, uint32_t tag) {
    check_index(v, tag, v->module->definition.tag_count, "tag");
    return v->module->exact_tags[tag];
}

static void check_clauses(wj_validator *v, const wj_instruction *instruction) {
    wj_reader clauses = v->reader;
    clauses.at = instruction->bytes;
    for (uint32_t i = 0; i < instruction->imm; i++) {
        wj_clause clause = wj_read_clause(&clauses);
        const wj_exact_signature *tag = clause.has_tag ? find_tag(v, clause.tag) : &wj_simple_signatures[WJ_VOID];
        const wj_control *target = find_label(v, clause.label);
        const wj_exact *taken = label_types(target);
        if (target->label_arity == tag->param_count + clause.has_reference &&
            all_match(v, tag->params, taken, tag->param_count) &&
            (!clause.has_reference || matches(v, WJ_EXNREF | WJ_EXACT_NON_NULL, taken[tag->param_count])))
            continue;
        char given[LIST_CAPACITY], expected[LIST_CAPACITY];
        reject(v, "type mismatch: a catch clause gives %s%s, but its label takes %s",
               list_types(tag->params, tag->param_count, given), clause.has_reference ? " and the exception" : "",
               list_types(taken, target->label_arity, expected));
    }
}

static const wj_exact_signature *block_type(wj_validator *v, const wj_instruction *instruction) {
    if (instruction->index != WJ_NONE) return find_signature(v, instruction->index);
    if (instruction->type <= WJ_ANYREF) return &wj_simple_signatures[instruction->type];
    wj_exact *result = WJ_NEW(v->reader.arena, wj_exact, 1);
    wj_exact_signature *type = WJ_NEW(v->reader.arena, wj_exact_signature, 1);
    *result = check_type(v, instruction->type);
    *type = (wj_exact_signature){.results = result, .result_count = 1};
    return type;
}

static void check_block(wj_validator *v, const wj_instruction *instruction) {
    const wj_exact_signature *type = block_type(v, instruction);
    if (instruction->op == WJ_WASM_TRY_TABLE) check_clauses(v, instruction);
    if (instruction->op == WJ_WASM_IF) pop(v, WJ_I32);
    pop_types(v, type->params, type->param_count);
    open_control(v, instruction->op, type);
    push_types(v, type->params, type->param_count);
}

/* else, catch or catch_all. */
static void check_next_part(wj_validator *v, const wj_instruction *instruction) {
    wj_check_block_order(&v->reader, innermost(v)->op, instruction->op);
    const wj_exact_signature *type = close_control(v).type;
    open_control(v, instruction->op, type);
    if (instruction->op == WJ_WASM_CATCH) type = find_tag(v, instruction->index);
    if (instruction->op != WJ_WASM_CATCH_ALL) push_types(v, type->params, type->param_count);
}

/* end or delegate. */
static void check_end(wj_validator *v, const wj_instruction *instruction) {
    wj_check_block_order(&v->reader, innermost(v)->op, instruction->op);
    wj_control control = close_control(v);
    const wj_exact_signature *type = control.type;
    if (instruction->op == WJ_WASM_DELEGATE) find_label(v, instruction->index);
    if (control.op == WJ_WASM_IF &&
        (type->param_count != type->result_count || !all_match(v, type->params, type->results, type->param_count))) {
        char results[LIST_CAPACITY];
        reject(v, "type mismatch: an if that gives %s needs an else",
               list_types(type->results, type->result_count, results));
    }
    push_types(v, type->results, type->result_count);
}

static void check_throw(wj_validator *v, const wj_instruction *instruction) {
    if (instruction->op == WJ_WASM_THROW) {
        const wj_exact_signature *tag = find_tag(v, instruction->index);
        pop_types(v, tag->params, tag->param_count);
    } else if (instruction->op == WJ_WASM_RETHROW) {
        uint32_t part = find_label(v, instruction->index)->op;
        if (part != WJ_WASM_CATCH && part != WJ_WASM_CATCH_ALL) reject(v, "invalid rethrow label: it is no catch");
    } else {
        pop(v, WJ_EXNREF);
    }
    make_unreachable(v);
}

static void check_branch_on_reference(wj_validator *v, const wj_instruction *instruction) {
    const wj_control *target = find_label(v, instruction->index);
    wj_exact reference = pop_reference(v);
    bool is_passed = instruction->op == WJ_WASM_BR_ON_NON_NULL;
    if (is_passed && target->label_arity == 0)
        reject(v, "type mismatch: the label of br_on_non_null must take a reference");
    if (is_passed) push(v, reference);
    pop_types(v, label_types(target), target->label_arity);
    push_types(v, label_types(target), target->label_arity - is_passed);
    if (!is_passed) push(v, reference);
}

static void check_branch_on_cast(wj_validator *v, const wj_instruction *instruction) {
    const wj_control *target = find_label(v, instruction->index);
    wj_exact source = check_type(v, instruction->source_type), passed = check_type(v, instruction->type);
    wj_exact failed = passed & WJ_EXACT_NON_NULL ? source : source | WJ_EXACT_NON_NULL;
    bool on_failure = instruction->op == WJ_WASM_BR_ON_CAST_FAIL;
    if (!matches(v, passed, source))
        reject(v, "type mismatch: %s is no subtype of %s", wj_exact_name(passed), wj_exact_name(source));
    if (target->label_arity == 0) reject(v, "type mismatch: the label of a cast must take a reference");
    pop(v, source);
    push(v, on_failure ? failed : passed);
    pop_types(v, label_types(target), target->label_arity);
    push_types(v, label_types(target), target->label_arity - 1);
    push(v, on_failure ? passed : failed);
}

static void check_branch(wj_validator *v, uint32_t label, bool is_conditional) {
    const wj_control *target = find_label(v, label);
    if (is_conditional) pop(v, WJ_I32);
    pop_types(v, label_types(target), target->label_arity);
    if (is_conditional)
        push_types(v, label_types(target), target->label_arity);
    else
        make_unreachable(v);
}

static void check_branch_table(wj_validator *v, const wj_instruction *instruction) {
    wj_reader labels = v->reader;
    labels.at = instruction->bytes;
    for (uint32_t i = 0; i <= instruction->index; i++) find_label(v, wj_read_u32(&labels));
    pop(v, WJ_I32);
    labels.at = instruction->bytes;
    uint32_t arity = 0;
    for (uint32_t i = 0; i <= instruction->index; i++) {
        const wj_control *target = innermost(v) - wj_read_u32(&labels);
        if (i > 0 && target->label_arity != arity)
            reject(v, "type mismatch: one label of br_table takes %u values, and another %u", arity,
                   target->label_arity);
        arity = target->label_arity;
        spend_operands(v, arity);
        if (arity) peek_types(v, label_types(target), arity);
    }
    make_unreachable(v);
}

/* Pops what chooses the callee, and returns its signature. */
static const wj_exact_signature *check_callee(wj_validator *v, const wj_instruction *instruction) {
    const wj_definition *definition = &v->module->definition;
    if (instruction->op == WJ_WASM_CALL || instruction->op == WJ_WASM_RETURN_CALL) {
        check_index(v, instruction->index, definition->function_count, "function");
        return v->module->exact_functions[instruction->index];
    }
    wj_exact chooser = wj_exact_of_index(instruction->index);
    if (instruction->op == WJ_WASM_CALL_INDIRECT || instruction->op == WJ_WASM_RETURN_CALL_INDIRECT) {
        check_index(v, instruction->imm, definition->table_count, "table");
        if (definition->tables[instruction->imm].type != WJ_FUNCREF)
            reject(v, "type mismatch: %s needs a table of funcref", wj_instruction_name(instruction->op));
        chooser = wj_address_type(definition->tables[instruction->imm].limits);
    }
    const wj_exact_signature *type = find_signature(v, instruction->index);
    pop(v, chooser);
    return type;
}

static void check_call(wj_validator *v, const wj_instruction *instruction) {
    const wj_exact_signature *type = check_callee(v, instruction);
    pop_types(v, type->params, type->param_count);
    push_types(v, type->results, type->result_count);
}

static void check_tail_call(wj_validator *v, const wj_instruction *instruction) {
    const wj_exact_signature *type = check_callee(v, instruction), *own = v->controls.items[0].type;
    if (type->result_count != own->result_count || !all_match(v, type->results, own->results, own->result_count)) {
        char given[LIST_CAPACITY], expected[LIST_CAPACITY];
        reject(v, "type mismatch: the tail call gives %s, but the function must give %s",
               list_types(type->results, type->result_count, given),
               list_types(own->results, own->result_count, expected));
    }
    pop_types(v, type->params, type->param_count);
    make_unreachable(v);
}

/* ---- Other instructions. */

static void check_select(wj_validator *v, const wj_instruction *instruction) {
    wj_exact type = check_type(v, instruction->type);
    if (instruction->op == WJ_WASM_SELECT_TYPED && instruction->index != 1)
        reject(v, "invalid result arity: select gives one value");
    if (instruction->op == WJ_WASM_SELECT) {
        type = type_below(v, 1) != WJ_ANY_TYPE ? type_below(v, 1) : type_below(v, 2);
        if (is_reference(type)) reject(v, "type mismatch: select needs a result type to choose between references");
    }
    pop_types(v, (wj_exact[]){type, type, WJ_I32}, 3);
    push(v, type);
}

static void check_local(wj_validator *v, const wj_instruction *instruction) {
    check_index(v, instruction->index, v->locals.count, "local");
    wj_exact *local = wj_locals_find(&v->locals, v->reader.arena, instruction->index);
    if (*local & WJ_UNSET) {
        if (instruction->op == WJ_WASM_LOCAL_GET)
            reject(v, "uninitialized local %u: its type has no default", instruction->index);
        WJ_PUSH(v->reader.arena, v->set_locals, (wj_set_local){instruction->index, v->controls.count});
    }
    wj_exact type = *local &= ~(wj_exact)WJ_UNSET;
    if (instruction->op != WJ_WASM_LOCAL_GET) pop(v, type);
    if (instruction->op != WJ_WASM_LOCAL_SET) push(v, type);
}

static void check_global(wj_validator *v, const wj_instruction *instruction) {
    check_index(v, instruction->index, v->module->definition.global_count, "global");
    const wj_global_def *global = &v->module->definition.globals[instruction->index];
    if (instruction->op == WJ_WASM_GLOBAL_GET) {
        push(v, v->module->exact_globals[instruction->index]);
        return;
    }
    if (!global->is_mutable) reject(v, "global is immutable: global.set cannot change global %u", instruction->index);
    pop(v, v->module->exact_globals[instruction->index]);
}

static void check_by_signature(wj_validator *v, const wj_instruction *instruction) {
    const wj_op_info *info = wj_op_describe(instruction->op);
    wj_exact reference = wj_check_immediates(v, instruction, type_below(v, 0)), types[4];
    uint32_t count = info->operand_count;
    for (uint32_t i = 0; i <= count; i++) {
        char letter = info->signature[i + (i == count)];
        types[i] =
            letter == 'a' ? wj_operand_address_type(&v->module->definition, instruction, i) : wj_type_of_letter(letter);
        if (types[i] == WJ_VOID) types[i] = reference;
    }
    pop_types(v, types, count);
    if (info->signature[count + 1]) push(v, types[count]);
}

static void check_object_instruction(wj_validator *v, const wj_instruction *instruction) {
    wj_object_rule rule;
    if (wj_instruction_names_data(instruction->op) && !v->module->has_data_count)
        wj_malformed(&v->reader, "data count section required");
    if (!wj_find_object_rule(v->module, instruction, type_below(v, 0), &rule)) reject(v, "%s", rule.fault);
    if (rule.repeats) wj_check_limit(&v->reader, rule.count, WJ_MAX_FIXED_ELEMENTS, "operands of array.new_fixed");
    /* Unreachable code makes up any number of operands, at no cost. */
    if (rule.repeats && rule.count > depth(v)) rule.count = depth(v) + 1;
    for (uint32_t i = 0; rule.repeats && i < rule.count; i++) pop(v, rule.operands[0]);
    if (!rule.repeats) pop_types(v, rule.operands, rule.count);
    if (rule.result != WJ_VOID) push(v, rule.result);
}

static void check_relaxed(wj_validator *v, uint32_t op) {
    for (uint32_t i = wj_relaxed_operand_count(op); i > 0; i--) pop(v, WJ_V128);
    push(v, WJ_V128);
}

static void check_wide(wj_validator *v, uint32_t op) {
    static const wj_exact HALVES[] = {WJ_I64, WJ_I64, WJ_I64, WJ_I64};
    pop_types(v, HALVES, wj_wide_operand_count(op));
    push_types(v, HALVES, 2);
}

static void check_instruction(wj_validator *v) {
    wj_instruction instruction = wj_read_instruction(&v->reader);
    v->op = instruction.op;
    switch (instruction.op) {
    case WJ_WASM_UNREACHABLE: make_unreachable(v); break;
    case WJ_WASM_NOP: break;
    case WJ_WASM_BLOCK:
    case WJ_WASM_LOOP:
    case WJ_WASM_IF:
    case WJ_WASM_TRY:
    case WJ_WASM_TRY_TABLE: check_block(v, &instruction); break;
    case WJ_WASM_ELSE:
    case WJ_WASM_CATCH:
    case WJ_WASM_CATCH_ALL: check_next_part(v, &instruction); break;
    case WJ_WASM_END:
    case WJ_WASM_DELEGATE: check_end(v, &instruction); break;
    case WJ_WASM_THROW:
    case WJ_WASM_RETHROW:
    case WJ_WASM_THROW_REF: check_throw(v, &instruction); break;
    case WJ_WASM_BR_ON_NULL:
    case WJ_WASM_BR_ON_NON_NULL: check_branch_on_reference(v, &instruction); break;
    case WJ_WASM_BR_ON_CAST:
    case WJ_WASM_BR_ON_CAST_FAIL: check_branch_on_cast(v, &instruction); break;
    case WJ_WASM_BR:
    case WJ_WASM_BR_IF: check_branch(v, instruction.index, instruction.op == WJ_WASM_BR_IF); break;
    case WJ_WASM_BR_TABLE: check_branch_table(v, &instruction); break;
    case WJ_WASM_RETURN: check_branch(v, v->controls.count - 1, false); break;
    case WJ_WASM_CALL:
    case WJ_WASM_CALL_REF:
    case WJ_WASM_CALL_INDIRECT: check_call(v, &instruction); break;
    case WJ_WASM_RETURN_CALL:
    case WJ_WASM_RETURN_CALL_REF:
    case WJ_WASM_RETURN_CALL_INDIRECT: check_tail_call(v, &instruction); break;
    case WJ_OP_REF_AS_NON_NULL: push(v, pop_reference(v)); break;
    case WJ_WASM_FIRST_RELAXED ... WJ_WASM_LAST_RELAXED: check_relaxed(v, instruction.op); break;
    case WJ_WASM_ADD128 ... WJ_WASM_MUL_WIDE_U: check_wide(v, instruction.op); break;
    case WJ_WASM_DROP: pop(v, WJ_ANY_TYPE); break;
    case WJ_WASM_SELECT:
    case WJ_WASM_SELECT_TYPED: check_select(v, &instruction); break;
    case WJ_WASM_LOCAL_GET:
    case WJ_WASM_LOCAL_SET:
    case WJ_WASM_LOCAL_TEE: check_local(v, &instruction); break;
    case WJ_WASM_GLOBAL_GET:
    case WJ_WASM_GLOBAL_SET: check_global(v, &instruction); break;
    default:
        (wj_instruction_is_on_objects(instruction.op) ? check_object_instruction : check_by_signature)(v, &instruction);
    }
}

/* ---- Bodies. */

static void start_body(wj_validator *v, uint32_t function, bool checks_types) {
    wj_reader *reader = &v->reader;
    const wj_function_def *body = &v->module->definition.functions[function];
    const wj_exact_signature *type = v->module->exact_functions[function];
    reader->function = function;
    reader->item = reader->at = reader->start + body->body_offset;
    v->body_end = reader->at + body->body_size;

    v->set_locals.count = 0;
    v->tracks_locals = false;
    wj_locals_start(&v->locals, reader->arena, type, body->body_size);
    uint64_t declared = 0;
    for (uint32_t groups = wj_read_length(reader, "groups of locals"); groups > 0; groups--) {
        uint32_t count = wj_read_u32(reader);
        wj_exact local = wj_read_value_type(reader);
        if (checks_types) check_type(v, local);
        declared += count;
        if (count == 0 || type->param_count + declared > WJ_MAX_LOCALS) continue;
        if (local & WJ_EXACT_NON_NULL) {
            local |= WJ_UNSET;
            v->tracks_locals = true;
        }
        wj_locals_add(&v->locals, reader->arena, count, local);
    }
    if (declared > UINT32_MAX) wj_malformed(reader, "too many locals");
    wj_check_limit(reader, type->param_count + declared, WJ_MAX_LOCALS, "locals");
}

static void finish_body(wj_validator *v) {
    if (v->reader.at != v->body_end)
        wj_malformed(&v->reader, "section size mismatch: the body's last end comes %s its size is used up",
                     v->reader.at < v->body_end ? "before" : "after");
}

void wj_scan_body(wj_validator *v, uint32_t function) {
    start_body(v, function, false);
    wj_skip_expression(&v->reader, v->module->has_data_count);
    finish_body(v);
}

void wj_validate_body(wj_validator *v, uint32_t function) {
    start_body(v, function, true);
    v->operands_left = operand_budget(v);
    v->stack.count = v->controls.count = 0;
    /* Spare floors let wj_skim look at an instruction's operands before it knows that they are there. */
    push_types(v, (wj_exact[]){WJ_FLOOR, WJ_FLOOR}, 2);
    open_control(v, WJ_WASM_BLOCK, v->module->exact_functions[function]);
    while (v->controls.count > 0) {
        wj_skim(v);
        if (v->reader.at >= v->body_end) wj_malformed(&v->reader, "unexpected end of section or function");
        check_instruction(v);
    }
    finish_body(v);
}
