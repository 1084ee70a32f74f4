/* Evaluates constant expressions, which have been validated. */
#include "core/objects/constant.h"

#include <stdlib.h>
#include <string.h>

static bool read_global(const wj_module *module, const wj_instance *instance, uint32_t index, uint64_t *bits) {
    const wj_global_info *global = &module->info.globals[index];
    if (!instance) {
        *bits = global->bits;
        return global->is_constant;
    }
    const wj_slot *cell = instance->globals[index];
    *bits = global->type == WJ_I32 || global->type == WJ_F32 ? cell->i32 : cell->i64;
    return true;
}

uint64_t wj_constant_combine(uint32_t op, uint64_t left, uint64_t right) {
    switch (op) {
    case WJ_OP_I32_ADD: return (uint32_t)(left + right);
    case WJ_OP_I32_SUB: return (uint32_t)(left - right);
    case WJ_OP_I32_MUL: return (uint32_t)(left * right);
    case WJ_OP_I64_ADD: return left + right;
    case WJ_OP_I64_SUB: return left - right;
    default: return left * right;
    }
}

bool wj_constant_number(const wj_module *module, const wj_instance *instance, wj_const_expr expression,
                        uint64_t *bits) {
    enum { SHORT_EXPRESSION = 4 };
    uint64_t small[SHORT_EXPRESSION] = {0};
    uint64_t *stack = expression.count <= SHORT_EXPRESSION ? small : calloc(expression.count, sizeof *stack);
    if (!stack) return false;
    bool known = true;
    uint32_t depth = 0;
    for (uint32_t i = 0; known && i < expression.count; i++) {
        const wj_const_term *term = &module->definition->const_terms[expression.first + i];
        if (term->op == WJ_OP_GLOBAL_GET) {
            known = read_global(module, instance, term->index, &stack[depth++]);
        } else if (term->op == WJ_OP_I32_CONST || term->op == WJ_OP_F32_CONST) {
            stack[depth++] = (uint32_t)term->bits;
        } else if (term->op == WJ_OP_I64_CONST || term->op == WJ_OP_F64_CONST) {
            stack[depth++] = term->bits;
        } else if (depth >= 2) {
            depth--;
            stack[depth - 1] = wj_constant_combine(term->op, stack[depth - 1], stack[depth]);
        }
    }
    *bits = known ? stack[0] : 0;
    if (stack != small) free(stack);
    return known;
}

void *wj_constant_reference(const wj_instance *instance, wj_const_expr expression) {
    const wj_const_term *term = &wj_module_of(instance->module)->definition->const_terms[expression.first];
    term += expression.count - 1;
    if (wj_term_has_object(term->op)) return wj_instance_constants(instance)[term->object];
    if (term->op == WJ_OP_REF_FUNC) return &instance->funcs[term->index];
    return term->op == WJ_OP_GLOBAL_GET ? instance->globals[term->index]->ref : NULL;
}

bool wj_constant_value(const wj_instance *instance, wj_const_expr expression, wj_type type, wj_slot *value) {
    const wj_module *module = wj_module_of(instance->module);
    if (wj_type_is_ref(type)) {
        value->ref = wj_constant_reference(instance, expression);
        return true;
    }
    if (type != WJ_V128) return wj_constant_number(module, instance, expression, &value->i64);
    const wj_const_term *term = &module->definition->const_terms[expression.first];
    if (term->op == WJ_OP_GLOBAL_GET)
        memcpy(value, instance->globals[term->index], sizeof(wj_v128));
    else
        memcpy(value, &module->definition->vectors[term->index], sizeof(wj_v128));
    return true;
}
