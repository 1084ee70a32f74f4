/* Translates a valid body to IR, in one pass. It trusts every index and type, and control.c handles control. */
#include "core/base/error.h"
#include "core/ir/calls.h"
#include "core/ir/pack.h"
#include "frontends/wasm/translator.h"

enum {
    ALIAS_WINDOW =
        8, /* entries searched when a local is set; past it all are copied, so that deep stacks stay linear */
    BYTES_PER_INST = 2, /* a low guess, so that the draft seldom has to grow */
};

/* ---- The operand stack. */

uint32_t wj_list_operands(wj_translator *t, uint32_t count) {
    wj_builder *builder = &t->builder;
    uint32_t first = builder->operands.count;
    WJ_RESERVE(&t->arena, builder->operands, count);
    for (uint32_t i = t->stack.count - count; i < t->stack.count; i++)
        builder->operands.items[builder->operands.count++] = t->stack.items[i].value;
    return first;
}

/* A constant is made again, which keeps it plain to see. */
static wj_value emit_copy(wj_translator *t, const wj_operand *operand, uint32_t home) {
    wj_inst original = t->builder.insts.items[operand->value].inst;
    bool is_constant = wj_inst_is_constant(&original);
    wj_inst *copy = wj_builder_emit(&t->builder, is_constant ? original.op : WJ_OP_COPY, operand->type, home);
    if (is_constant) {
        copy->index = original.index;
        copy->imm = original.imm;
    } else {
        copy->args[0] = operand->value;
    }
    return wj_builder_last_value(&t->builder);
}

void wj_copy_aliases(wj_translator *t, uint32_t local) {
    for (uint32_t i = t->first_alias; i < t->stack.count; i++) {
        wj_operand *operand = &t->stack.items[i];
        if (operand->local == WJ_NONE || (local != WJ_NONE && operand->local != local)) continue;
        operand->value = emit_copy(t, operand, operand->home);
        operand->local = WJ_NONE;
    }
    if (local == WJ_NONE) t->first_alias = WJ_NONE;
}

static inline void push_alias(wj_translator *t, uint32_t local, wj_value value) {
    t->first_alias = t->stack.count < t->first_alias ? t->stack.count : t->first_alias;
    wj_push_operand(t, value, t->builder.variables.items[local].type, local);
}

static inline wj_inst *emit_constant(wj_translator *t, uint32_t op, wj_type type) {
    wj_inst *inst = wj_builder_emit(&t->builder, op, type, WJ_NONE);
    wj_push_operand(t, wj_builder_last_value(&t->builder), type, WJ_NONE);
    return inst;
}

/* ---- Locals. */

/* Whether the operand was computed by the last instruction, which can then write it straight to a local. */
static bool is_fresh(const wj_translator *t, const wj_operand *operand) {
    if (operand->local != WJ_NONE || operand->value != wj_builder_last_value(&t->builder)) return false;
    uint32_t op = t->builder.insts.items[operand->value].inst.op;
    return op != WJ_OP_PARAM && op != WJ_OP_RESULT;
}

/* A fresh operand's instruction moves past the copies, since it is about to overwrite what they read. */
static void save_old_value(wj_translator *t, uint32_t local, wj_operand *operand) {
    wj_builder *builder = &t->builder;
    if (t->stack.count - t->first_alias > ALIAS_WINDOW) local = WJ_NONE;
    if (!is_fresh(t, operand)) {
        wj_copy_aliases(t, local);
        return;
    }
    wj_draft_inst last = builder->insts.items[--builder->insts.count];
    wj_copy_aliases(t, local);
    WJ_PUSH(&t->arena, builder->insts, last);
    operand->value = wj_builder_last_value(builder);
}

static wj_value set_local(wj_translator *t, uint32_t local) {
    wj_operand *operand = &t->stack.items[--t->stack.count];
    if (operand->local == local) return operand->value;
    if (t->first_alias < t->stack.count) save_old_value(t, local, operand);
    uint32_t home = t->builder.variables.items[local].home;
    wj_value value = operand->value;
    if (is_fresh(t, operand))
        t->builder.insts.items[value].home = home;
    else
        value = emit_copy(t, operand, home);
    wj_builder_set(&t->builder, local, value);
    return value;
}

static void declare_locals(wj_translator *t, const wj_functype *type) {
    wj_builder *builder = &t->builder;
    uint32_t home = 0;
    for (uint32_t i = 0; i < type->param_count; home += wj_type_slots(type->params[i++]))
        wj_builder_set(builder, wj_builder_add_variable(builder, type->params[i], home),
                       wj_builder_add_param(builder, type->params[i], home));
    for (uint32_t groups = wj_read_u32(&t->reader); groups > 0; groups--) {
        uint32_t count = wj_read_u32(&t->reader);
        wj_type local = wj_exact_plain(wj_read_value_type(&t->reader));
        WJ_RESERVE(&t->arena, builder->variables, count);
        for (; count > 0; count--, home += wj_type_slots(local)) wj_builder_add_variable(builder, local, home);
    }
    WJ_RESERVE(&t->arena, t->stack, 4 * ALIAS_WINDOW);
    t->stack.items[0].home = home;
}

/* ---- Other instructions. */

static void translate_call(wj_translator *t, uint32_t op, uint32_t index, uint32_t table) {
    bool is_indirect = wj_op_has_call_site(op), is_tail = wj_op_describe(op)->effects & WJ_ENDS_BLOCK;
    bool is_caught = !is_tail && wj_current_handler(t) != WJ_NONE;
    const wj_functype *type = is_indirect ? t->module->definition.types[index] : t->module->signatures[index];
    if (op == WJ_OP_CALL_REF || op == WJ_OP_RETURN_CALL_REF) wj_probe_receiver(t, type->param_count + 1);
    uint32_t count = type->param_count + is_indirect, first = wj_list_operands(t, count);
    uint32_t result_count = is_tail ? 0 : type->result_count;
    t->stack.count -= count;
    if (is_caught) wj_copy_aliases(t, WJ_NONE);
    wj_inst *call = wj_emit(t, op, 0, result_count == 1 ? type->results[0] : WJ_VOID);
    call->list.first = first;
    call->list.count = count;
    call->index = index;
    call->imm = table;
    if (is_indirect) call->list.site = t->call_site_count++;
    if (result_count > 1)
        for (uint32_t i = 0; i < result_count; i++) wj_emit(t, WJ_OP_RESULT, 0, type->results[i])->index = i;
    if (is_caught) wj_catch_call(t);
    if (is_tail) {
        t->is_reachable = false;
        wj_skip_dead_code(t);
    }
}

static void translate_by_signature(wj_translator *t, const wj_instruction *instruction) {
    uint32_t op = instruction->op;
    const wj_op_types *types = &wj_op_types_table[op];
    wj_type result = types->result;
    if (op == WJ_OP_REF_NULL) result = wj_exact_plain(instruction->type);
    if (wj_op_table[op].signature[types->operand_count + 1] == 'a')
        result = wj_operand_address_type(&t->module->definition, instruction, 0);
    if (op == WJ_OP_REF_FUNC) result = WJ_FUNCREF;
    if (op == WJ_OP_TABLE_GET) result = t->module->definition.tables[instruction->index].type;
    wj_inst *inst = wj_op_family(op) == WJ_FAMILY_CONSTANT ? emit_constant(t, op, result)
                                                           : wj_emit(t, op, types->operand_count, result);
    inst->index = instruction->index;
    inst->imm = instruction->imm;
    inst->lane = instruction->lane;
    if (instruction->bytes) {
        inst->index = t->builder.vectors.count;
        WJ_RESERVE(&t->arena, t->builder.vectors, 1);
        memcpy(&t->builder.vectors.items[t->builder.vectors.count++], instruction->bytes, sizeof(wj_v128));
    }
}

/* An object stays one value, which is how the optimizer knows it. Backends without WJ_CAN_COLLECT know only the other.
 */
static void translate_as_non_null(wj_translator *t) {
    wj_type type = t->stack.items[t->stack.count - 1].type;
    if (type == WJ_ANYREF)
        wj_require_reference(t, WJ_TRAP_NULL_REFERENCE);
    else
        wj_emit(t, WJ_OP_REF_AS_NON_NULL, 1, type);
}

/* The size of a shared memory is read as an atomic is, and growing it by nothing does that. */
static void translate_memory_size(wj_translator *t, wj_instruction instruction) {
    wj_limits limits = t->module->definition.memories[instruction.index];
    if (limits.is_shared) {
        emit_constant(t, wj_constant_op(wj_address_type(limits)), wj_address_type(limits));
        instruction.op = WJ_OP_MEMORY_GROW;
    }
    translate_by_signature(t, &instruction);
}

static void translate_decoded(wj_translator *t) {
    t->reader.at = t->reader.start + t->builder.offset;
    wj_instruction instruction = wj_read_instruction(&t->reader);
    switch (instruction.op) {
    case WJ_WASM_DELEGATE:
    case WJ_WASM_CATCH_ALL:
    case WJ_WASM_TRY_TABLE:
    case WJ_WASM_BR_ON_NULL:
    case WJ_WASM_BR_ON_NON_NULL:
    case WJ_WASM_BR_ON_CAST:
    case WJ_WASM_BR_ON_CAST_FAIL:
    case WJ_WASM_UNREACHABLE:
    case WJ_WASM_NOP:
    case WJ_WASM_BLOCK:
    case WJ_WASM_LOOP:
    case WJ_WASM_IF:
    case WJ_WASM_ELSE:
    case WJ_WASM_TRY:
    case WJ_WASM_CATCH:
    case WJ_WASM_THROW:
    case WJ_WASM_RETHROW:
    case WJ_WASM_THROW_REF:
    case WJ_WASM_END:
    case WJ_WASM_BR:
    case WJ_WASM_BR_IF:
    case WJ_WASM_BR_TABLE:
    case WJ_WASM_RETURN: wj_translate_control(t, &instruction); break;
    case WJ_WASM_CALL_INDIRECT: translate_call(t, WJ_OP_CALL_INDIRECT, instruction.index, instruction.imm); break;
    case WJ_WASM_CALL_REF: translate_call(t, WJ_OP_CALL_REF, instruction.index, 0); break;
    case WJ_WASM_RETURN_CALL: translate_call(t, WJ_OP_RETURN_CALL, instruction.index, 0); break;
    case WJ_WASM_RETURN_CALL_INDIRECT:
        translate_call(t, WJ_OP_RETURN_CALL_INDIRECT, instruction.index, instruction.imm);
        break;
    case WJ_WASM_RETURN_CALL_REF: translate_call(t, WJ_OP_RETURN_CALL_REF, instruction.index, 0); break;
    case WJ_OP_REF_AS_NON_NULL: translate_as_non_null(t); break;
    case WJ_WASM_FIRST_RELAXED ... WJ_WASM_LAST_RELAXED: wj_translate_relaxed(t, instruction.op); break;
    case WJ_WASM_ADD128 ... WJ_WASM_MUL_WIDE_U: wj_translate_wide(t, instruction.op); break;
    case WJ_OP_MEMORY_SIZE: translate_memory_size(t, instruction); break;
    case WJ_WASM_SELECT:
    case WJ_WASM_SELECT_TYPED: wj_emit(t, WJ_OP_SELECT, 3, t->stack.items[t->stack.count - 2].type); break;
    default:
        (wj_instruction_is_on_objects(instruction.op) ? wj_translate_object : translate_by_signature)(t, &instruction);
    }
}

/* A LEB128 number that is known to be well formed. */
static inline uint64_t next_number(wj_translator *t, bool is_signed) {
    const uint8_t *at = t->reader.at;
    uint64_t value = *at & 0x7f;
    int shift = 7;
    for (; *at++ >= 0x80; shift += 7) value |= (uint64_t)(*at & 0x7f) << shift;
    t->reader.at = at;
    return is_signed && shift < 64 ? (uint64_t)((int64_t)(value << (64 - shift)) >> (64 - shift)) : value;
}

static inline uint32_t next_index(wj_translator *t) { return (uint32_t)next_number(t, false); }

/* The alignment changes nothing. */
static inline void read_address(wj_translator *t, wj_inst *access) {
    if (next_index(t) & WJ_WASM_MEMORY_INDEX_FLAG) access->index = next_index(t);
    access->imm = next_number(t, false);
}

/* Decodes the usual instructions on the spot. Returns false for any other. */
static inline bool translate_usual(wj_translator *t) {
    uint32_t op = *t->reader.at++, index = 0;
    const wj_op_types *types = &wj_op_types_table[op];
    switch (op) {
    case WJ_WASM_BLOCK:
    case WJ_WASM_LOOP:
    case WJ_WASM_IF:
        if (*t->reader.at != WJ_WASM_EMPTY_BLOCK_TYPE) return false;
        t->reader.at++;
        wj_translate_control(t, &(wj_instruction){.op = op, .index = WJ_NONE});
        break;
    case WJ_WASM_END: wj_translate_control(t, &(wj_instruction){.op = op}); break;
    case WJ_WASM_BR:
    case WJ_WASM_BR_IF: wj_translate_control(t, &(wj_instruction){.op = op, .index = next_index(t)}); break;
    case WJ_WASM_CALL: translate_call(t, WJ_OP_CALL, next_index(t), 0); break;
    case WJ_WASM_DROP: t->stack.count--; break;
    case WJ_WASM_LOCAL_GET:
        index = next_index(t);
        push_alias(t, index, wj_builder_get(&t->builder, index));
        break;
    case WJ_WASM_LOCAL_SET: set_local(t, next_index(t)); break;
    case WJ_WASM_LOCAL_TEE:
        index = next_index(t);
        push_alias(t, index, set_local(t, index));
        break;
    case WJ_WASM_GLOBAL_GET:
        index = next_index(t);
        wj_emit(t, WJ_OP_GLOBAL_GET, 0, t->module->definition.globals[index].type)->index = index;
        break;
    case WJ_WASM_GLOBAL_SET: wj_emit(t, WJ_OP_GLOBAL_SET, 1, WJ_VOID)->index = next_index(t); break;
    case WJ_WASM_FIRST_LOAD ... WJ_WASM_LAST_LOAD: read_address(t, wj_emit(t, op, 1, types->result)); break;
    case WJ_WASM_FIRST_STORE ... WJ_WASM_LAST_STORE: read_address(t, wj_emit(t, op, 2, WJ_VOID)); break;
    case WJ_OP_I32_CONST: emit_constant(t, op, WJ_I32)->imm = (uint32_t)next_number(t, true); break;
    case WJ_OP_I64_CONST: emit_constant(t, op, WJ_I64)->imm = next_number(t, true); break;
    case WJ_WASM_FIRST_NUMERIC ... WJ_WASM_LAST_NUMERIC:
        if (types->operand_count == 1)
            wj_emit(t, op, 1, types->result);
        else
            wj_emit(t, op, 2, types->result);
        break;
    default: return false;
    }
    return true;
}

static void translate_body(void *data) {
    wj_translator *t = data;
    uint32_t function = t->reader.function;
    const wj_functype *type = t->module->signatures[function];
    const wj_function_def *body = &t->module->definition.functions[function];
    wj_builder_start(&t->builder, &t->arena, body->body_size / BYTES_PER_INST + type->param_count);
    t->builder.offset = body->body_offset;
    declare_locals(t, type);
    WJ_PUSH(&t->arena, t->labels,
            (wj_label){.type = type, .op = WJ_WASM_BLOCK, .edges = WJ_NO_EDGES, .handler = WJ_NONE});
    while (t->labels.count > 0) {
        t->builder.offset = t->reader.at - t->reader.start;
        if (!translate_usual(t)) translate_decoded(t);
    }

    t->builder.threads_dispatches = true;
    wj_ir parts = wj_builder_finish(&t->builder);
    parts.type = type;
    parts.function = function;
    parts.edge_site_count = parts.edge_count;
    parts.call_site_count = t->call_site_count;
    t->result = wj_ir_pack(&parts, false, 0, NULL);
}

wj_error *wj_translate(const wj_wasm_module *module, uint32_t function, wj_ir **ir) {
    wj_translator t = {.module = module, .first_alias = WJ_NONE, .is_reachable = true};
    t.reader = wj_module_reader(module, &t.arena, module->definition.functions[function].body_offset);
    t.reader.function = function;
    wj_error *error = wj_reader_run(&t.reader, translate_body, &t);
    wj_arena_free(&t.arena);
    *ir = t.result;
    return error || t.result ? error : wj_error_out_of_memory();
}
