/* Evaluates the constant expressions that allocate: for an instance, and as far as that goes for all instances at once.
 */
#include "core/objects/constant_objects.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/collector/values.h"
#include "core/objects/constant.h"
#include "core/objects/store.h"

/* How many values a term takes. */
static uint32_t operand_count(const wj_module *module, const wj_const_term *term) {
    switch (term->op) {
    case WJ_OP_STRUCT_NEW: return module->info.types[term->index]->field_count;
    case WJ_OP_ARRAY_NEW: return 2;
    case WJ_OP_ARRAY_NEW_DEFAULT: return 1;
    case WJ_OP_ARRAY_NEW_FIXED: return term->count;
    default: return wj_op_describe(term->op)->operand_count;
    }
}

/* ---- For a module. */

bool wj_start_constant_objects(wj_module *module) {
    const wj_definition *definition = module->definition;
    if (definition->constant_count == 0) return true;
    const wj_global_def *last = definition->global_count ? &definition->globals[definition->global_count - 1] : NULL;
    wj_constant_object *constants = calloc(definition->constant_count, sizeof *constants);
    module->known_fields = calloc(last ? last->init.first + last->init.count + 1 : 1, sizeof *module->known_fields);
    module->info.constants = constants;
    module->info.constant_count = definition->constant_count;
    for (uint32_t i = 0; constants && i < definition->constant_count; i++) constants[i].type = WJ_NONE;
    return constants && module->known_fields;
}

static wj_known_field known_value(const wj_module *module, const wj_const_term *term) {
    if (term->op == WJ_OP_REF_FUNC) return (wj_known_field){WJ_KNOWN_FUNC, term->index};
    if (wj_op_family(term->op) == WJ_FAMILY_ALLOCATION) return (wj_known_field){WJ_KNOWN_OBJECT, term->object};
    if (wj_op_family(term->op) == WJ_FAMILY_CONSTANT && term->op != WJ_OP_V128_CONST)
        return (wj_known_field){WJ_KNOWN_BITS, term->bits};
    const wj_global_info *global = term->op == WJ_OP_GLOBAL_GET ? &module->info.globals[term->index] : NULL;
    if (global && global->object) return (wj_known_field){WJ_KNOWN_OBJECT, global->object - 1};
    return global && global->is_constant ? (wj_known_field){WJ_KNOWN_BITS, global->bits} : (wj_known_field){0};
}

/* Lists an object's operands at `fields`, as far as they stay its fields. */
static void list_fields(wj_module *module, const wj_const_term *term, const wj_known_field *operands,
                        wj_known_field *fields) {
    const wj_deftype *type = module->info.types[term->index];
    wj_constant_object *object = (wj_constant_object *)&module->info.constants[term->object];
    object->count = operand_count(module, term);
    object->fields = fields;
    for (uint32_t i = 0; i < object->count; i++)
        if (!type->fields[type->form == WJ_FORM_STRUCT ? i : 0].is_mutable) fields[i] = operands[i];
}

/* Backward, since an object comes after those that it holds. Until now a kept one has only a mark for its type. */
static void name_kept_types(wj_module *module, const wj_const_term *terms, uint32_t count) {
    wj_constant_object *constants = (wj_constant_object *)module->info.constants;
    for (const wj_const_term *term = terms + count; term-- > terms;) {
        if (wj_op_family(term->op) != WJ_FAMILY_ALLOCATION) continue;
        wj_constant_object *object = &constants[term->object];
        if (term != terms + count - 1 && object->type == WJ_NONE) continue;
        object->type = term->index;
        for (const wj_known_field *field = object->fields; field && field < object->fields + object->count; field++)
            if (field->kind == WJ_KNOWN_OBJECT && constants[field->value].type == WJ_NONE)
                constants[field->value].type = 0;
    }
}

void wj_describe_constant_objects(wj_module *module, uint32_t index, wj_global_info *global) {
    wj_const_expr expression = module->definition->globals[index].init;
    const wj_const_term *terms = module->definition->const_terms + expression.first;
    wj_known_field *stack = module->known_fields ? calloc(expression.count, sizeof *stack) : NULL;
    if (!stack) return; /* it is then as if nothing were known */
    wj_known_field *top = stack, *fields = module->known_fields + expression.first;
    for (const wj_const_term *term = terms; term < terms + expression.count; term++) {
        top -= operand_count(module, term);
        if (term->op == WJ_OP_STRUCT_NEW || term->op == WJ_OP_ARRAY_NEW_FIXED) {
            list_fields(module, term, top, fields);
            fields += operand_count(module, term);
        }
        *top++ = known_value(module, term);
    }
    if (stack->kind == WJ_KNOWN_OBJECT) global->object = (uint32_t)stack->value + 1;
    name_kept_types(module, terms, expression.count);
    free(stack);
}

/* ---- For an instance. */

/* The operands lie in slots. `starts` has the first slot of each, and of the next. */
typedef struct evaluation {
    wj_instance *instance;
    wj_slot *slots;
    uint32_t *starts, depth;
} evaluation;

/* Every operand is in a cell or a global, so a collection here loses none. */
static bool make_reference(const evaluation *e, const wj_const_term *term, wj_slot *operands) {
    wj_collector *collector = wj_collector_of(e->instance->space);
    switch (term->op) {
    case WJ_OP_REF_I31: operands->ref = wj_i31_new(operands->i32); return true;
    case WJ_OP_ANY_CONVERT_EXTERN: return wj_internalize(collector, &operands->ref);
    case WJ_OP_EXTERN_CONVERT_ANY: return wj_externalize(collector, &operands->ref);
    default:
        operands->ref =
            wj_make_object(collector, term->op, e->instance->module->types[term->index], term->count, operands);
        return operands->ref != NULL;
    }
}

static bool evaluate(evaluation *e, const wj_const_term *term) {
    const wj_module *module = wj_module_of(e->instance->module);
    e->depth -= operand_count(module, term);
    wj_slot *value = e->slots + e->starts[e->depth];
    uint32_t width = 1;
    if (wj_term_has_object(term->op)) {
        if (!make_reference(e, term, value)) return false;
        wj_instance_constants(e->instance)[term->object] = value->ref;
    } else if (term->op == WJ_OP_GLOBAL_GET) {
        width = wj_type_slots(module->info.globals[term->index].type);
        memcpy(value, e->instance->globals[term->index], width * sizeof *value);
    } else if (term->op == WJ_OP_V128_CONST) {
        width = wj_type_slots(WJ_V128);
        memcpy(value, &module->definition->vectors[term->index], sizeof(wj_v128));
    } else if (term->op == WJ_OP_REF_FUNC) {
        value->ref = &e->instance->funcs[term->index];
    } else {
        bool is_constant = wj_op_family(term->op) == WJ_FAMILY_CONSTANT;
        value->i64 = is_constant ? term->bits : wj_constant_combine(term->op, value[0].i64, value[1].i64);
    }
    e->starts[e->depth + 1] = e->starts[e->depth] + width;
    e->depth++;
    return true;
}

wj_error *wj_make_constant_objects(wj_instance *instance, wj_const_expr expression) {
    if (expression.count == 0) return NULL;
    const wj_const_term *terms = wj_module_of(instance->module)->definition->const_terms + expression.first;
    if (!wj_term_has_object(terms[expression.count - 1].op)) return NULL;
    evaluation e = {instance, calloc(expression.count, wj_type_slots(WJ_V128) * sizeof(wj_slot)),
                    calloc(expression.count + 1, sizeof(uint32_t)), 0};
    wj_error *error = e.slots && e.starts ? NULL : wj_error_out_of_memory();
    for (uint32_t i = 0; e.slots && e.starts && !error && i < expression.count; i++)
        if (!evaluate(&e, &terms[i])) error = wj_error_of_trap(WJ_TRAP_HEAP_EXHAUSTED);
    free(e.slots);
    free(e.starts);
    return error;
}

void wj_forget_constant_objects(wj_instance *instance, wj_const_expr expression) {
    const wj_module *module = wj_module_of(instance->module);
    for (uint32_t i = 0; module->info.constants && i < expression.count; i++) {
        const wj_const_term *term = &module->definition->const_terms[expression.first + i];
        if (wj_term_has_object(term->op) && module->info.constants[term->object].type == WJ_NONE)
            wj_instance_constants(instance)[term->object] = NULL;
    }
}
