/* Structs, arrays and i31, by the layout of wjit/objects.h. An access tests for null by faulting. */
#include "x64/lower/lower.h"

static source at_offset(lowerer *l, const node *access, uint32_t offset) {
    source place = from_memory(use(l, access->args[0]), offset);
    place.origin = access;
    return place;
}

static bool is_past_null_guard(const wj_field *field) { return field->offset + field->bytes > WJ_NULL_GUARD; }

static source element_place(lowerer *l, const node *access, const wj_field *element) {
    const node *position = access->args[1];
    source length = at_offset(l, access, offsetof(wj_object, length));
    bool is_checked = effects_of(access) & WJ_MAY_TRAP;
    if (is_constant(position) && position->imm * element->bytes <= WJ_MOST_ARRAY_BYTES) {
        if (is_checked) put_immediate(l, X_CMP_IMM, 4, length, (int32_t)position->imm);
        if (is_checked) trap_if(l, CC_BELOW_EQUAL, WJ_TRAP_ARRAY_BOUNDS);
        return from_memory(length.reg, element->offset + position->imm * element->bytes);
    }
    vreg index = use(l, position);
    if (is_checked) put(l, X_CMP, 4, index, length);
    if (is_checked) trap_if(l, CC_ABOVE_EQUAL, WJ_TRAP_ARRAY_BOUNDS);
    if (element->type != WJ_V128)
        return from_indexed(length.reg, index, __builtin_ctz(element->bytes), (int32_t)element->offset);
    return from_indexed(length.reg, integer_immediate(l, X_SHL_IMM, 8, index, 1), 3, (int32_t)element->offset);
}

/* Makes any checks that the access itself does not. */
static source place_of(lowerer *l, const node *access) {
    if (access->op == WJ_OP_ARRAY_LEN) return at_offset(l, access, offsetof(wj_object, length));
    const wj_field *field = field_of(l->module, access);
    if (is_element_access(access->op)) return element_place(l, access, field);
    source place = at_offset(l, access, field->offset);
    if (is_past_null_guard(field)) trap_if_null(l, place.reg, WJ_TRAP_NULL_STRUCT);
    return place;
}

static source constant_cell(const lowerer *l, const node *n) {
    return from_memory(INSTANCE, l->module->constants_offset + n->index * sizeof(wj_slot));
}

bool can_fuse_field(const lowerer *l, const node *n) {
    if (n->op == WJ_OP_OBJECT_CONST) return true;
    if (n->op == WJ_OP_STRUCT_GET ? n->type == WJ_V128 || is_past_null_guard(field_of(l->module, n))
                                  : n->op != WJ_OP_ARRAY_LEN)
        return false;
    return can_absorb(l, n) && l->epoch[n->id] + is_needed_unused(n) == l->epoch[l->current->id];
}

source fuse_field(lowerer *l, const node *n) {
    if (n->op == WJ_OP_OBJECT_CONST) return constant_cell(l, n);
    l->is_fused[n->id] = true;
    return place_of(l, n);
}

/* The collector need not hear of what is no object, nor of one that is a root for good. */
static bool needs_barrier(const node *value) {
    return wj_type_is_traced(value->type) && !is_constant(value) && family_of(value) != WJ_FAMILY_ANYREF;
}

static void lower_set(lowerer *l, const node *n) {
    const node *value = n->args[n->arg_count - 1];
    source place = place_of(l, n);
    if (needs_barrier(value)) put(l, X_BARRIER, 4, NO_VREG, at_offset(l, n, offsetof(wj_object, header)));
    store_bytes(l, value, field_of(l->module, n)->bytes, place);
}

vreg lower_field(lowerer *l, const node *n) {
    switch (n->op) {
    case WJ_OP_STRUCT_SET:
    case WJ_OP_ARRAY_SET: lower_set(l, n); return NO_VREG;
    case WJ_OP_STRUCT_GET_S:
    case WJ_OP_ARRAY_GET_S:
        return integer_load(l, field_of(l->module, n)->bytes == 1 ? X_MOVSX8 : X_MOVSX16, 4, place_of(l, n));
    case WJ_OP_STRUCT_GET_U:
    case WJ_OP_ARRAY_GET_U:
        return integer_load(l, field_of(l->module, n)->bytes == 1 ? X_MOVZX8 : X_MOVZX16, 4, place_of(l, n));
    default: return load_whole(l, n->type, place_of(l, n));
    }
}

/* ---- Allocation. */

/* An array's length, if that is a constant; or else more than a small array has. */
static uint64_t known_length(const node *n) {
    if (n->op == WJ_OP_ARRAY_NEW_FIXED) return n->imm;
    const node *length = n->args[n->arg_count - 1];
    return is_constant(length) ? length->imm : WJ_SMALL_OBJECT;
}

static void clear(lowerer *l, vreg object, uint32_t from, uint32_t size) {
    if (from % sizeof(uint64_t)) put_immediate(l, X_MOV_IMM_TO, 4, from_memory(object, from), 0);
    for (uint32_t at = sizeof(uint64_t); at < size; at += sizeof(uint64_t))
        put_immediate(l, X_MOV_IMM_TO, 8, from_memory(object, at), 0);
}

static void fill_struct(lowerer *l, const node *n, const wj_deftype *type, vreg object) {
    if (n->op == WJ_OP_STRUCT_NEW_DEFAULT) clear(l, object, offsetof(wj_object, length), type->size);
    for (uint32_t i = 0; i < n->arg_count; i++)
        store_bytes(l, n->args[i], type->fields[i].bytes, from_memory(object, type->fields[i].offset));
}

static void fill_array(lowerer *l, const node *n, const wj_field *element, vreg array, uint32_t size) {
    uint32_t length = (uint32_t)known_length(n);
    put_immediate(l, X_MOV_IMM_TO, 4, from_memory(array, offsetof(wj_object, length)), (int32_t)length);
    if (n->op == WJ_OP_ARRAY_NEW_DEFAULT) clear(l, array, element->offset, size);
    for (uint32_t i = 0; n->op != WJ_OP_ARRAY_NEW_DEFAULT && i < length; i++)
        store_bytes(l, n->args[n->op == WJ_OP_ARRAY_NEW ? 0 : i], element->bytes,
                    from_memory(array, element->offset + i * element->bytes));
}

/* The cell is taken last, so that an interrupt never leaves half an object for the collector to find. */
vreg lower_allocation(lowerer *l, const node *n) {
    enum { MOST_ELEMENTS = 32 }; /* that each get a store */
    const wj_deftype *type = l->module->types[n->index];
    bool is_array = type->form == WJ_FORM_ARRAY;
    uint64_t size = type->size + (is_array ? known_length(n) * type->fields->bytes : 0);
    if (size > WJ_SMALL_OBJECT || (n->op == WJ_OP_ARRAY_NEW && known_length(n) > MOST_ELEMENTS))
        return lower_runtime(l, n);
    uint32_t size_class = (size + WJ_OBJECT_ALIGNMENT - 1) / WJ_OBJECT_ALIGNMENT;
    int32_t cell_size = (int32_t)(size_class * WJ_OBJECT_ALIGNMENT);

    source run = from_memory(load_pointer(l, INSTANCE, offsetof(wj_instance, space)),
                             offsetof(wj_space, runs) + size_class * sizeof(wj_run));
    run.origin = n;
    vreg object = compute(l, CLASS_INTEGER, X_ALLOCATE, 8, NO_VREG, run, cell_size);
    put_immediate(l, X_MOV_TYPE_ID_TO, 4, from_memory(object, offsetof(wj_object, header)), (int32_t)n->index);
    if (is_array)
        fill_array(l, n, type->fields, object, cell_size);
    else
        fill_struct(l, n, type, object);
    put(l, X_MOV_TO, 8, integer_load(l, X_LEA, 8, from_memory(object, cell_size)), run);
    return object;
}

vreg lower_anyref(lowerer *l, const node *n) {
    if (n->op == WJ_OP_OBJECT_CONST) return integer_load(l, X_MOV, 8, constant_cell(l, n));
    vreg operand = use(l, n->args[0]);
    if (n->op == WJ_OP_I31_GET_U) return integer_immediate(l, X_AND_IMM, 4, operand, INT32_MAX);
    if (n->op == WJ_OP_I31_GET_S)
        return integer_immediate(l, X_SAR_IMM, 4, integer_immediate(l, X_SHL_IMM, 4, operand, 1), 1);
    return integer_immediate(l, X_OR_IMM, 8, operand, INT32_MIN);
}
