/* Tests of a reference's type. For a final type that is one comparison of an id. For another, it is one with the entry
 * that the reference's own type has for its supertype at that depth. */
#include "x64/lower/lower.h"

static void compare_id(lowerer *l, source id, uint32_t type) { put_immediate(l, X_CMP_TYPE_ID, 4, id, (int32_t)type); }

/* `found` is a wj_deftype. Where that is less deep than the type wanted, its own entry stands in, and differs. */
static void test_supertype(lowerer *l, vreg found, uint32_t type) {
    uint32_t depth = l->module->types[type]->depth;
    if (depth < WJ_NEAR_SUPERTYPES) {
        compare_id(l, from_memory(found, offsetof(wj_deftype, supertype_ids) + depth * sizeof(uint32_t)), type);
        return;
    }
    vreg wanted = integer_constant(l, depth), list = load_pointer(l, found, offsetof(wj_deftype, supertypes));
    vreg own = integer_load(l, X_MOVZX8, 4, from_memory(found, offsetof(wj_deftype, depth)));
    put(l, X_CMP, 4, own, from_register(wanted));
    vreg position = conditional_move(l, CLASS_INTEGER, 4, CC_ABOVE, own, from_register(wanted));
    vreg entry = integer_load(l, X_MOV, 8, from_indexed(list, position, 3, 0));
    compare_id(l, from_memory(entry, offsetof(wj_deftype, id)), type);
}

void test_func_type(lowerer *l, vreg func, uint32_t type) {
    if (!l->module->types[type]->is_open) {
        compare_id(l, from_memory(func, offsetof(wj_func, type_id)), type);
        return;
    }
    vreg function = load_pointer(l, func, offsetof(wj_func, function));
    test_supertype(l, load_pointer(l, function, offsetof(wj_function, type)), type);
}

/* `if_null` is as for HEADER. */
static source header_of(lowerer *l, const node *test, uint32_t if_null) {
    vreg reference = use(l, test->args[0]);
    if (test->proofs & IS_ON_OBJECT) return from_memory(reference, offsetof(wj_object, header));
    return from_register(compute(l, CLASS_INTEGER, X_HEADER, 4, NO_VREG, from_register(reference), (int32_t)if_null));
}

static vreg id_in(lowerer *l, source header) {
    vreg bits = header.kind == SOURCE_REGISTER ? header.reg : integer_load(l, X_MOV, 4, header);
    return integer_immediate(l, X_AND_IMM, 4, bits, (int32_t)~WJ_WATCHED);
}

static vreg type_in(lowerer *l, source header) {
    vreg types = load_pointer(l, load_pointer(l, INSTANCE, offsetof(wj_instance, space)), offsetof(wj_space, types));
    return integer_load(l, X_MOV, 8, from_indexed(types, id_in(l, header), 3, 0));
}

static bool may_be_watched(const wj_deftype *type) {
    for (uint32_t i = 0; i < type->field_count; i++)
        if (type->fields[i].is_mutable && wj_type_is_traced(type->fields[i].type)) return true;
    return false;
}

static void test_object_type(lowerer *l, const node *n) {
    const wj_deftype *type = l->module->types[n->index];
    source header = header_of(l, n, n->imm & WJ_CAST_NULL ? n->index : WJ_NONE);
    if (type->is_open && !(n->imm & WJ_CAST_EXACT))
        test_supertype(l, type_in(l, header), n->index);
    else
        compare_id(l, may_be_watched(type) ? from_register(id_in(l, header)) : header, n->index);
}

/* The rest are rare. Each gives 1 or 0, with no branch. */

static vreg compare_with_null(lowerer *l, const node *n, condition cc) {
    put_immediate(l, X_CMP_IMM, 8, from_register(use(l, n->args[0])), 0);
    return set_bit(l, cc);
}

/* The function itself stands in for null, to have something to read. */
static vreg func_passes(lowerer *l, const node *n) {
    vreg func = use(l, n->args[0]), stand_in = func_of(l, l->graph->source->function);
    put_immediate(l, X_CMP_IMM, 8, from_register(func), 0);
    test_func_type(l, conditional_move(l, CLASS_INTEGER, 8, CC_EQUAL, func, from_register(stand_in)), n->index);
    vreg has_type = set_bit(l, CC_EQUAL);
    return integer_op(l, X_AND, 4, has_type, compare_with_null(l, n, CC_NOT_EQUAL));
}

static vreg object_passes(lowerer *l, const node *n) {
    int32_t forms = (int32_t)(n->imm & (WJ_FORM_STRUCT | WJ_FORM_ARRAY));
    if (!forms) return integer_constant(l, 0);
    put_immediate(l, X_TEST_IMM, 1, from_memory(type_in(l, header_of(l, n, WJ_NONE)), offsetof(wj_deftype, form)),
                  forms);
    return set_bit(l, CC_NOT_EQUAL);
}

void test_cast(lowerer *l, const node *n) {
    if (n->imm & WJ_CAST_DEFINED && n->args[0]->type == WJ_ANYREF) {
        test_object_type(l, n);
        return;
    }
    vreg passes = n->imm & WJ_CAST_DEFINED ? func_passes(l, n) : object_passes(l, n);
    if (n->imm & WJ_FORM_I31) passes = integer_op(l, X_OR, 4, passes, compare_with_null(l, n, CC_LESS));
    if (n->imm & WJ_CAST_NULL) passes = integer_op(l, X_OR, 4, passes, compare_with_null(l, n, CC_EQUAL));
    put_immediate(l, X_CMP_IMM, 4, from_register(passes), 1);
}

vreg lower_reference_check(lowerer *l, const node *n) {
    if (n->op == WJ_OP_REF_REQUIRE) {
        trap_if_null(l, use(l, n->args[0]), (wj_trap)n->index);
        return NO_VREG;
    }
    test_cast(l, n);
    trap_if(l, CC_NOT_EQUAL, WJ_TRAP_CAST_FAILURE);
    return NO_VREG;
}
