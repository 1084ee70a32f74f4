/* Simplifies operations on references by what references.c knows of them. A field that is not mutable keeps the value
 * that its object was made with, so a chain of them that starts at a constant object ends in a constant. */
#include "optimizer/passes/references.h"

enum { MOST_DEFAULT_FIELDS = 32 }; /* that are spelt out */

static node *truth_value(graph *g, bool is_true) { return graph_constant(g, WJ_I32, is_true); }

static node *with_index(graph *g, uint32_t op, wj_type type, uint64_t index, const node *origin) {
    node *made = graph_node(g, op, type, 0, origin);
    made->index = (uint32_t)index;
    return made;
}

node *value_from_field(graph *g, const node *read, node *value) {
    bool is_byte = field_of(g->compiler->module, read)->bytes == 1;
    if (read->op == WJ_OP_STRUCT_GET_S || read->op == WJ_OP_ARRAY_GET_S)
        return graph_unary(g, is_byte ? WJ_OP_I32_EXTEND8_S : WJ_OP_I32_EXTEND16_S, WJ_I32, value, read);
    if (read->op == WJ_OP_STRUCT_GET_U || read->op == WJ_OP_ARRAY_GET_U)
        return graph_with_constant(g, WJ_OP_I32_AND, value, is_byte ? UINT8_MAX : UINT16_MAX, read);
    return value;
}

wj_known_field constant_field(const wj_module_info *module, const node *read, uint64_t constant) {
    const wj_constant_object *object = constant < module->constant_count ? &module->constants[constant] : NULL;
    bool is_element = is_element_access(read->op);
    if (is_element && !is_constant(read->args[1])) return (wj_known_field){WJ_KNOWN_NOT, 0};
    uint64_t position = is_element ? read->args[1]->imm : read->imm;
    bool is_known = object && object->type != WJ_NONE && position < object->count &&
                    wj_type_extends(module->types[object->type], module->types[read->index]) &&
                    !field_of(module, read)->is_mutable;
    return is_known ? object->fields[position] : (wj_known_field){WJ_KNOWN_NOT, 0};
}

static node *fold_read(graph *g, node *n, knowledge object) {
    const wj_module_info *module = g->compiler->module;
    if (!field_of(module, n)->is_mutable && is_made_with_field(module, n->args[0], n))
        return value_from_field(g, n, n->args[0]->args[n->imm]);
    if (!object.constant) return n;
    wj_known_field field = constant_field(module, n, object.constant - 1);
    switch (field.kind) {
    case WJ_KNOWN_BITS: return value_from_field(g, n, graph_constant(g, n->type, field.value));
    case WJ_KNOWN_FUNC: return with_index(g, WJ_OP_REF_FUNC, n->type, field.value, n);
    case WJ_KNOWN_OBJECT: return n->type == WJ_ANYREF ? with_index(g, WJ_OP_OBJECT_CONST, n->type, field.value, n) : n;
    case WJ_KNOWN_NOT: break;
    }
    return n;
}

static node *fold_access(facts *f, node *n) {
    const node *object = n->args[0];
    knowledge known = knowledge_of(f, object);
    if (known.is_non_null) n->proofs |= IS_ON_OBJECT;
    if (n->op != WJ_OP_ARRAY_LEN) return effects_of(n) & WJ_WRITES ? n : fold_read(f->graph, n, known);
    if (object->op == WJ_OP_ARRAY_NEW_FIXED) return graph_constant(f->graph, WJ_I32, object->imm);
    bool has_length = object->op == WJ_OP_ARRAY_NEW || object->op == WJ_OP_ARRAY_NEW_DEFAULT;
    return has_length ? resolved(object->args[object->arg_count - 1]) : n;
}

/* Whether the reference of a cast or a test passes, if it is not null. */
static truth passes_unless_null(const wj_module_info *module, const node *n, knowledge known) {
    if (!known.type) return IS_UNKNOWN;
    if (!(n->imm & WJ_CAST_DEFINED)) return n->imm & known.type->form ? IS_TRUE : IS_FALSE;
    const wj_deftype *wanted = module->types[n->index];
    if (known.is_exact && n->imm & WJ_CAST_EXACT) return known.type == wanted ? IS_TRUE : IS_FALSE;
    if (wj_type_extends(known.type, wanted)) return n->imm & WJ_CAST_EXACT ? IS_UNKNOWN : IS_TRUE;
    return known.is_exact || !wj_type_extends(wanted, known.type) ? IS_FALSE : IS_UNKNOWN;
}

/* For a cast or a test that every reference passes, or fails, unless it is null. */
static node *by_nullness(graph *g, node *n, bool passes) {
    bool null_passes = n->imm & WJ_CAST_NULL;
    if (n->op == WJ_OP_REF_TEST) {
        if (passes == null_passes) return truth_value(g, passes);
        node *is_null = graph_unary(g, WJ_OP_REF_IS_NULL, WJ_I32, n->args[0], n);
        return passes ? graph_with_constant(g, WJ_OP_I32_EQ, is_null, 0, n) : is_null;
    }
    if (!passes) return n;
    if (null_passes) return n->args[0];
    node *check = graph_unary(g, WJ_OP_REF_REQUIRE, WJ_VOID, n->args[0], n);
    check->index = WJ_TRAP_CAST_FAILURE;
    return check;
}

static node *fold_cast(facts *f, node *n) {
    knowledge known = knowledge_of(f, n->args[0]);
    if (known.is_null) return by_nullness(f->graph, n, n->imm & WJ_CAST_NULL);
    truth passes = passes_unless_null(f->graph->compiler->module, n, known);
    if (passes != IS_UNKNOWN) return by_nullness(f->graph, n, passes == IS_TRUE);
    if (known.is_non_null && known.type && n->args[0]->type == WJ_ANYREF) n->proofs |= IS_ON_OBJECT;
    return n;
}

static node *fold_null_test(facts *f, node *n) {
    knowledge known = knowledge_of(f, n->args[0]);
    return known.is_null || known.is_non_null ? truth_value(f->graph, known.is_null) : n;
}

static node *fold_equality(facts *f, node *n) {
    graph *g = f->graph;
    node *left = n->args[0], *right = n->args[1];
    if (left == right) return truth_value(g, true);
    knowledge a = knowledge_of(f, left), b = knowledge_of(f, right);
    if (a.is_null || b.is_null) return graph_unary(g, WJ_OP_REF_IS_NULL, WJ_I32, a.is_null ? right : left, n);
    if (a.constant && b.constant) return truth_value(g, a.constant == b.constant);
    bool are_distinct = (a.constant || family_of(left) == WJ_FAMILY_ALLOCATION) &&
                        (b.constant || family_of(right) == WJ_FAMILY_ALLOCATION);
    return are_distinct ? truth_value(g, false) : n;
}

/* So that other rules need know only struct.new. */
static node *spell_out_defaults(graph *g, node *n) {
    const wj_deftype *type = g->compiler->module->types[n->index];
    if (type->field_count > MOST_DEFAULT_FIELDS) return n;
    node *made = graph_node(g, WJ_OP_STRUCT_NEW, n->type, type->field_count, n);
    made->index = n->index;
    for (uint32_t i = 0; i < type->field_count; i++)
        made->args[i] = type->fields[i].type == WJ_V128 ? graph_vector(g, (wj_v128){0})
                                                        : graph_constant(g, type->fields[i].type, 0);
    return made;
}

static node *fold_global(graph *g, node *n) {
    uint32_t object = n->type == WJ_ANYREF ? g->compiler->module->globals[n->index].object : 0;
    return object ? with_index(g, WJ_OP_OBJECT_CONST, n->type, object - 1, n) : n;
}

node *fold_reference(facts *f, node *n) {
    if (family_of(n) == WJ_FAMILY_FIELD) return fold_access(f, n);
    switch (n->op) {
    case WJ_OP_GLOBAL_GET: return fold_global(f->graph, n);
    case WJ_OP_STRUCT_NEW_DEFAULT: return spell_out_defaults(f->graph, n);
    case WJ_OP_REF_IS_NULL: return fold_null_test(f, n);
    case WJ_OP_REF_EQ: return fold_equality(f, n);
    case WJ_OP_REF_TEST:
    case WJ_OP_REF_CAST: return fold_cast(f, n);
    case WJ_OP_REF_AS_NON_NULL:
    case WJ_OP_REF_REQUIRE: return knowledge_of(f, n->args[0]).is_non_null ? n->args[0] : n;
    case WJ_OP_FUNC_IS:
        return n->args[0]->op == WJ_OP_REF_FUNC ? truth_value(f->graph, n->args[0]->index == n->index) : n;
    default: return n;
    }
}
