/* The validator's fast path, where nearly all of a compiled program's instructions are accepted.
 *
 * Each `accept` function looks at the instruction at the cursor. It either accepts it and moves on, or changes nothing
 * and returns false. None checks the end of the file, since the loop stops short of it, and none pushes more than it
 * has bytes. Everything is inlined, so that the cursor stays in registers. */
#include "frontends/wasm/validator.h"

#define INLINE static inline __attribute__((always_inline))

enum { MOST_BYTES_READ = 16, MAX_U32_SIZE = 5 };

typedef struct cursor {
    const uint8_t *at;
    wj_exact *top; /* past the last operand */
    wj_control *control;
    const wj_validator *validator;
    const wj_exact *locals;
    uint32_t local_count;
    wj_exact address; /* of memory 0, or a type that nothing has */
} cursor;

/* The size of the LEB128 number at `at`, or 9 if it is longer than 8 bytes. */
INLINE uint32_t number_size(const uint8_t *at) {
    uint64_t bytes = 0;
    memcpy(&bytes, at, sizeof bytes);
    uint64_t ends = ~bytes & UINT64_C(0x8080808080808080);
    return ends ? __builtin_ctzll(ends) / 8 + 1 : 9;
}

typedef struct number {
    uint64_t value; /* past UINT32_MAX if it is no u32 */
    const uint8_t *end;
} number;

INLINE number read_index(const uint8_t *at) {
    if (__builtin_expect(at[0] < 0x80, 1)) return (number){at[0], at + 1};
    if (at[1] < 0x80) return (number){(at[0] & 0x7f) | at[1] << 7, at + 2};
    uint64_t value = 0;
    for (int i = 0; i < MAX_U32_SIZE; i++) {
        value |= (uint64_t)(at[i] & 0x7f) << 7 * i;
        if (at[i] < 0x80) return (number){value, at + i + 1};
    }
    return (number){UINT64_MAX, at};
}

/* Commits: pops, pushes `result` unless it is WJ_VOID, and moves to `next`. */
INLINE bool commit(cursor *c, uint32_t pops, wj_exact result, const uint8_t *next) {
    c->top -= pops;
    if (result != WJ_VOID) *c->top++ = result;
    c->at = next;
    return true;
}

/* The same, where there is always a result. */
INLINE bool commit_value(cursor *c, uint32_t pops, wj_exact result, const uint8_t *next) {
    c->top -= pops;
    *c->top++ = result;
    c->at = next;
    return true;
}

INLINE bool accept_local(cursor *c, uint32_t op) {
    number index = read_index(c->at + 1);
    if (index.value >= c->local_count) return false;
    wj_exact type = c->locals[index.value];
    if (op == WJ_WASM_LOCAL_GET) return commit_value(c, 0, type, index.end);
    return c->top[-1] == type && commit(c, op == WJ_WASM_LOCAL_SET, WJ_VOID, index.end);
}

INLINE bool accept_global(cursor *c, uint32_t op) {
    const wj_definition *definition = &c->validator->module->definition;
    number index = read_index(c->at + 1);
    if (index.value >= definition->global_count) return false;
    const wj_global_def *global = &definition->globals[index.value];
    wj_exact type = c->validator->module->exact_globals[index.value];
    if (op == WJ_WASM_GLOBAL_GET) return commit_value(c, 0, type, index.end);
    return global->is_mutable && c->top[-1] == type && commit(c, 1, WJ_VOID, index.end);
}

INLINE bool accept_i32_const(cursor *c) {
    uint32_t size = number_size(c->at + 1);
    if (size >= MAX_U32_SIZE) {
        uint8_t sign_and_above = c->at[MAX_U32_SIZE] >> 3;
        if (sign_and_above != 0 && sign_and_above != 0x0f) return false;
    }
    return commit_value(c, 0, WJ_I32, c->at + 1 + size);
}

INLINE bool accept_i64_const(cursor *c) {
    uint32_t size = number_size(c->at + 1);
    return size <= sizeof(uint64_t) && commit_value(c, 0, WJ_I64, c->at + 1 + size);
}

/* A scalar operation has one or two operands, of one type. */
INLINE bool accept_numeric(cursor *c) {
    const wj_op_types *types = &wj_op_types_table[c->at[0]];
    return c->top[-1] == types->operands[0] && c->top[-(int)types->operand_count] == types->operands[0] &&
           commit_value(c, types->operand_count, types->result, c->at + 1);
}

INLINE bool accept_access(cursor *c, bool is_store) {
    const wj_op_types *types = &wj_op_types_table[c->at[0]];
    uint32_t size = number_size(c->at + 2);
    if (c->at[1] > types->alignment) return false;
    if (size >= MAX_U32_SIZE && c->at[1 + MAX_U32_SIZE] > 0x0f) return false;
    if (!is_store) return c->top[-1] == c->address && commit_value(c, 1, types->result, c->at + 2 + size);
    return c->top[-1] == types->operands[1] && c->top[-2] == c->address && commit(c, 2, WJ_VOID, c->at + 2 + size);
}

/* A floor matches no parameter, so the loop stops before it leaves the stack. */
INLINE bool accept_call_of(cursor *c, const wj_exact_signature *type, uint32_t extra_operands, const uint8_t *next) {
    if (type->result_count > 1) return false;
    const wj_exact *operand = c->top - extra_operands;
    for (uint32_t i = type->param_count; i-- > 0;)
        if (*--operand != type->params[i]) return false;
    return commit(c, c->top - operand, type->result_count ? type->results[0] : WJ_VOID, next);
}

INLINE bool accept_call(cursor *c) {
    const wj_wasm_module *module = c->validator->module;
    number index = read_index(c->at + 1);
    return index.value < module->definition.function_count &&
           accept_call_of(c, module->exact_functions[index.value], 0, index.end);
}

INLINE bool accept_call_indirect(cursor *c) {
    const wj_definition *definition = &c->validator->module->definition;
    number type = read_index(c->at + 1), table = read_index(type.end);
    return type.value < definition->type_count && definition->types[type.value]->form == WJ_FORM_FUNC &&
           table.value < definition->table_count && definition->tables[table.value].type == WJ_FUNCREF &&
           c->top[-1] == wj_address_type(definition->tables[table.value].limits) &&
           accept_call_of(c, &c->validator->module->exact_types[type.value], 1, table.end);
}

INLINE bool accept_select(cursor *c) {
    wj_exact type = c->top[-2];
    return c->top[-1] == WJ_I32 && type >= WJ_I32 && type <= WJ_V128 && c->top[-3] == type &&
           commit(c, 2, WJ_VOID, c->at + 1);
}

INLINE bool accept_block(cursor *c, uint32_t op) {
    const wj_validator *v = c->validator;
    wj_exact result = wj_type_of_code(c->at[1]);
    if (result == WJ_VOID && c->at[1] != WJ_WASM_EMPTY_BLOCK_TYPE) return false;
    if (op == WJ_WASM_IF && c->top[-1] != WJ_I32) return false;
    if (c->control + 1 == v->controls.items + v->controls.capacity) return false;
    commit_value(c, op == WJ_WASM_IF, WJ_FLOOR, c->at + 2);
    *++c->control = (wj_control){&wj_simple_signatures[result], c->top - v->stack.items,
                                 result != WJ_VOID && op != WJ_WASM_LOOP, op, false};
    return true;
}

INLINE bool accept_end(cursor *c) {
    const wj_exact_signature *type = c->control->type;
    if (c->control == c->validator->controls.items || type->param_count > 0) return false;
    if (type->result_count == 0 && c->top[-1] == WJ_FLOOR) {
        c->control--;
        return commit(c, 1, WJ_VOID, c->at + 1);
    }
    if (type->result_count != 1 || c->top[-1] != type->results[0] || c->top[-2] != WJ_FLOOR ||
        c->control->op == WJ_WASM_IF)
        return false;
    c->control--;
    return commit_value(c, 2, type->results[0], c->at + 1);
}

INLINE bool make_unreachable(cursor *c, const uint8_t *next) {
    c->control->is_unreachable = true;
    c->top = c->validator->stack.items + c->control->height;
    c->at = next;
    return true;
}

INLINE bool accept_branch(cursor *c, bool is_conditional) {
    number label = read_index(c->at + 1);
    if (label.value > (uint64_t)(c->control - c->validator->controls.items)) return false;
    if ((c->control - label.value)->label_arity != 0) return false;
    if (is_conditional) return c->top[-1] == WJ_I32 && commit(c, 1, WJ_VOID, label.end);
    return make_unreachable(c, label.end);
}

INLINE bool accept(cursor *c) {
    /* These are nearly half of all instructions, and a branch is predicted better than the switch's jump. */
    if (c->at[0] == WJ_WASM_LOCAL_GET) return accept_local(c, WJ_WASM_LOCAL_GET);
    if (c->at[0] == WJ_OP_I32_CONST) return accept_i32_const(c);
    switch (c->at[0]) {
    case WJ_WASM_UNREACHABLE: return make_unreachable(c, c->at + 1);
    case WJ_WASM_NOP: return commit(c, 0, WJ_VOID, c->at + 1);
    case WJ_WASM_BLOCK: return accept_block(c, WJ_WASM_BLOCK);
    case WJ_WASM_LOOP: return accept_block(c, WJ_WASM_LOOP);
    case WJ_WASM_IF: return accept_block(c, WJ_WASM_IF);
    case WJ_WASM_END: return accept_end(c);
    case WJ_WASM_BR: return accept_branch(c, false);
    case WJ_WASM_BR_IF: return accept_branch(c, true);
    case WJ_WASM_CALL: return accept_call(c);
    case WJ_WASM_CALL_INDIRECT: return accept_call_indirect(c);
    case WJ_WASM_DROP: return c->top[-1] != WJ_FLOOR && commit(c, 1, WJ_VOID, c->at + 1);
    case WJ_WASM_SELECT: return accept_select(c);
    case WJ_WASM_LOCAL_SET: return accept_local(c, WJ_WASM_LOCAL_SET);
    case WJ_WASM_LOCAL_TEE: return accept_local(c, WJ_WASM_LOCAL_TEE);
    case WJ_WASM_GLOBAL_GET: return accept_global(c, WJ_WASM_GLOBAL_GET);
    case WJ_WASM_GLOBAL_SET: return accept_global(c, WJ_WASM_GLOBAL_SET);
    case WJ_WASM_FIRST_LOAD ... WJ_WASM_LAST_LOAD: return accept_access(c, false);
    case WJ_WASM_FIRST_STORE ... WJ_WASM_LAST_STORE: return accept_access(c, true);
    case WJ_OP_I64_CONST: return accept_i64_const(c);
    case WJ_OP_F32_CONST: return commit_value(c, 0, WJ_F32, c->at + 1 + sizeof(float));
    case WJ_OP_F64_CONST: return commit_value(c, 0, WJ_F64, c->at + 1 + sizeof(double));
    case WJ_WASM_FIRST_NUMERIC ... WJ_WASM_LAST_NUMERIC: return accept_numeric(c);
    default: return false;
    }
}

void wj_skim(wj_validator *v) {
    if (v->reader.end - v->reader.at <= MOST_BYTES_READ || v->tracks_locals) return;
    const wj_definition *definition = &v->module->definition;
    const uint8_t *stop = v->reader.end - MOST_BYTES_READ < v->body_end ? v->reader.end - MOST_BYTES_READ : v->body_end;
    cursor c = {.at = v->reader.at,
                .top = v->stack.items + v->stack.count,
                .control = &v->controls.items[v->controls.count - 1],
                .validator = v,
                .locals = v->locals.near.items,
                .local_count = v->locals.near.count,
                .address = definition->memory_count ? wj_address_type(definition->memories[0]) : WJ_NONE};
    while (c.at < stop && accept(&c)) continue;
    v->reader.at = c.at;
    v->stack.count = c.top - v->stack.items;
    v->controls.count = c.control - v->controls.items + 1;
}
