/* What is known of references: whether one is null, its type, and which constant object it is.
 *
 * An object never changes its type, so what is known of a value where it is made holds everywhere, and what a test, a
 * check or an access shows holds wherever that dominates. An access shows the type that it names, since validation has
 * required it. Code that no run reaches may be said to have any type, so whoever reads a field by its number must
 * still see that the object has it. */
#include "optimizer/passes/references.h"

enum { FACT_WINDOW = 12 }; /* facts of one value that are examined */

struct reference_fact {
    knowledge known;
    const block *from;
    const struct reference_fact *earlier;
};

static knowledge of_type(const wj_deftype *type, bool is_exact, bool is_non_null) {
    return (knowledge){.type = type, .is_exact = type && (is_exact || !type->is_open), .is_non_null = is_non_null};
}

static knowledge as_declared(wj_refinement declared) { return of_type(declared.signature, false, declared.non_null); }

static knowledge of_constant(const wj_module_info *module, uint32_t constant) {
    knowledge known = of_type(module->types[module->constants[constant].type], true, true);
    known.constant = constant + 1;
    return known;
}

static knowledge of_parameter(const graph *g, const node *param) {
    const wj_functype *type = g->source->type;
    for (uint32_t i = 0; param->block->order == 0 && !g->only_loops && i < type->param_count; i++)
        if (param->block->params.items[i] == param) return as_declared(wj_functype_refinement(type, i));
    return (knowledge){0};
}

static knowledge by_origin(const graph *g, const node *n) {
    const wj_module_info *module = g->compiler->module;
    if (is_constant(n)) return (knowledge){.is_null = true};
    if (family_of(n) == WJ_FAMILY_ALLOCATION) return of_type(module->types[n->index], true, true);
    if (family_of(n) == WJ_FAMILY_FIELD) return as_declared(field_of(module, n)->refinement);
    if (family_of(n) == WJ_FAMILY_CALL) {
        const wj_functype *type = callee_type(module, n);
        return as_declared(wj_functype_refinement(type, type->param_count));
    }
    switch (n->op) {
    case WJ_OP_PARAM: return of_parameter(g, n);
    case WJ_OP_OBJECT_CONST: return of_constant(module, n->index);
    case WJ_OP_ARRAY_NEW_DATA:
    case WJ_OP_ARRAY_NEW_ELEM: return of_type(module->types[n->index], true, true);
    case WJ_OP_REF_FUNC:
    case WJ_OP_REF_I31:
    case WJ_OP_REF_AS_NON_NULL: return (knowledge){.is_non_null = true};
    default: return (knowledge){0};
    }
}

static knowledge knowledge_in(const facts *f, const block *b, const node *reference) {
    const struct reference_fact *found = reference->id < f->capacity ? f->references[reference->id] : NULL;
    for (int i = 0; found && i < FACT_WINDOW; i++, found = found->earlier)
        if (dominates(found->from, b)) return found->known;
    return by_origin(f->graph, reference);
}

knowledge knowledge_of(const facts *f, const node *reference) { return knowledge_in(f, f->block, reference); }

/* Where both hold. */
static knowledge both(knowledge a, knowledge b) {
    if (b.type && !a.is_exact && (!a.type || b.is_exact || b.type->depth > a.type->depth)) {
        a.type = b.type;
        a.is_exact = b.is_exact;
    }
    if (!a.constant) a.constant = b.constant;
    a.is_null |= b.is_null;
    a.is_non_null |= b.is_non_null;
    return a;
}

static const wj_deftype *common_supertype(const wj_deftype *a, const wj_deftype *b) {
    if (!a || !b) return NULL;
    for (uint32_t depth = (a->depth < b->depth ? a->depth : b->depth) + 1U; depth-- > 0;)
        if (a->supertypes[depth] == b->supertypes[depth]) return a->supertypes[depth];
    return NULL;
}

/* Where either holds. */
static knowledge either(knowledge a, knowledge b) {
    if (a.is_null && b.is_null) return (knowledge){.is_null = true};
    if (a.is_null || b.is_null)
        return a.is_null ? of_type(b.type, b.is_exact, false) : of_type(a.type, a.is_exact, false);
    knowledge known = of_type(common_supertype(a.type, b.type), a.is_exact && b.is_exact && a.type == b.type,
                              a.is_non_null && b.is_non_null);
    known.constant = a.constant == b.constant ? a.constant : 0;
    return known;
}

static void learn_reference(facts *f, const node *reference, knowledge added) {
    if (is_constant(reference) || reference->id >= f->capacity) return;
    knowledge old = knowledge_of(f, reference), known = both(old, added);
    if (known.type == old.type && known.constant == old.constant && known.is_exact == old.is_exact &&
        known.is_null == old.is_null && known.is_non_null == old.is_non_null)
        return;
    struct reference_fact *made = WJ_NEW(f->graph->arena, struct reference_fact, 1);
    *made = (struct reference_fact){known, f->block, f->references[reference->id]};
    f->references[reference->id] = made;
}

static knowledge having_passed(const wj_module_info *module, const node *cast) {
    return of_type(cast->imm & WJ_CAST_DEFINED ? module->types[cast->index] : NULL, cast->imm & WJ_CAST_EXACT,
                   !(cast->imm & WJ_CAST_NULL));
}

void learn_from_use(facts *f, const node *n) {
    const wj_module_info *module = f->graph->compiler->module;
    if (n->op == WJ_OP_REF_CAST)
        learn_reference(f, n->args[0], having_passed(module, n));
    else if (n->op == WJ_OP_REF_REQUIRE || n->op == WJ_OP_ARRAY_LEN)
        learn_reference(f, n->args[0], (knowledge){.is_non_null = true});
    else if (family_of(n) == WJ_FAMILY_FIELD)
        learn_reference(f, n->args[0], of_type(module->types[n->index], false, true));
}

/* The test of a reference that chooses this edge, or NULL. */
static const node *test_before(const edge *e) {
    const node *end = e->from->end;
    return end->op == WJ_OP_BRANCH && family_of(end->args[0]) == WJ_FAMILY_REFERENCE_TEST ? end->args[0] : NULL;
}

/* Of that test's first operand. */
static knowledge shown_by(const facts *f, const edge *e, const node *tested) {
    bool holds = e == e->from->out.items[0];
    switch (tested->op) {
    case WJ_OP_REF_IS_NULL: return (knowledge){.is_null = holds, .is_non_null = !holds};
    case WJ_OP_REF_EQ: return holds ? knowledge_in(f, e->from, tested->args[1]) : (knowledge){0};
    case WJ_OP_REF_TEST:
        return holds ? having_passed(f->graph->compiler->module, tested)
                     : (knowledge){.is_non_null = tested->imm & WJ_CAST_NULL};
    default: return (knowledge){0};
    }
}

void learn_references_from_edge(facts *f, const edge *e) {
    const node *tested = test_before(e);
    if (tested) learn_reference(f, tested->args[0], shown_by(f, e, tested));
}

static knowledge knowledge_on(const facts *f, const edge *e, const node *reference) {
    const node *tested = test_before(e);
    knowledge known = knowledge_in(f, e->from, reference);
    return tested && tested->args[0] == reference ? both(known, shown_by(f, e, tested)) : known;
}

void learn_parameters(facts *f, const edge *const *entries, uint32_t count) {
    for (uint32_t k = 0; k < f->block->params.count; k++) {
        const node *param = f->block->params.items[k];
        if (!wj_type_is_ref(param->type)) continue;
        knowledge known = knowledge_on(f, entries[0], entries[0]->args[k]);
        for (uint32_t i = 1; i < count; i++) known = either(known, knowledge_on(f, entries[i], entries[i]->args[k]));
        learn_reference(f, param->replacement ? param->replacement : param, known);
    }
}
