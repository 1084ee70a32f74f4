/* What an instance holds apart from its memory's bytes: globals, tables, references and exceptions; and frame slots. */
#include "x64/lower/lower.h"

vreg load_pointer(lowerer *l, vreg base, size_t offset) { return integer_load(l, X_MOV, 8, from_memory(base, offset)); }

bool can_fuse_global(const lowerer *l, const node *n) {
    return n->op == WJ_OP_GLOBAL_GET && n->type != WJ_V128 && can_absorb(l, n) &&
           l->epoch[n->id] == l->epoch[l->current->id];
}

source cell_of(lowerer *l, uint32_t global) {
    uint32_t offset = l->module->globals[global].offset;
    if (offset) return from_memory(INSTANCE, offset);
    size_t cells = l->module->funcs_offset + l->module->function_count * sizeof(wj_func);
    return from_memory(load_pointer(l, INSTANCE, cells + global * sizeof(wj_slot *)), 0);
}

vreg memory_of(lowerer *l, uint32_t memory) {
    if (memory == 0) return load_pointer(l, INSTANCE, offsetof(wj_instance, memory));
    return load_pointer(l, load_pointer(l, INSTANCE, offsetof(wj_instance, memories)), memory * sizeof(wj_memory *));
}

static vreg table_of(lowerer *l, uint32_t table) {
    if (table == 0) return load_pointer(l, INSTANCE, offsetof(wj_instance, table));
    return load_pointer(l, load_pointer(l, INSTANCE, offsetof(wj_instance, tables)), table * sizeof(wj_table *));
}

source element_of(lowerer *l, uint32_t table, vreg position, wj_trap if_outside) {
    vreg record = table_of(l, table);
    put(l, X_CMP, 8, position, from_memory(record, offsetof(wj_table, size)));
    trap_if(l, CC_ABOVE_EQUAL, if_outside);
    return from_indexed(load_pointer(l, record, offsetof(wj_table, elements)), position, 3, 0);
}

vreg func_of(lowerer *l, uint32_t function) {
    return integer_load(l, X_LEA, 8, from_memory(INSTANCE, l->module->funcs_offset + function * sizeof(wj_func)));
}

/* Out of bounds it reads the table's own record instead, whose first word is no function. */
static void test_table_holds(lowerer *l, const node *n) {
    vreg position = use(l, n->args[0]);
    vreg record = table_of(l, (uint32_t)n->imm);
    vreg elements = load_pointer(l, record, offsetof(wj_table, elements));
    vreg element = integer_load(l, X_LEA, 8, from_indexed(elements, position, 3, 0));
    put(l, X_CMP, 8, position, from_memory(record, offsetof(wj_table, size)));
    element = conditional_move(l, CLASS_INTEGER, 8, CC_ABOVE_EQUAL, element, from_register(record));
    put(l, X_CMP, 8, func_of(l, n->index), from_memory(element, 0));
}

void test_reference(lowerer *l, const node *n) {
    if (n->op == WJ_OP_TABLE_HOLDS) {
        test_table_holds(l, n);
        return;
    }
    if (n->op == WJ_OP_REF_TEST) {
        test_cast(l, n);
    } else if (n->op == WJ_OP_REF_IS_NULL) {
        put_immediate(l, X_CMP_IMM, 8, use_source(l, n->args[0]), 0);
    } else if (n->op == WJ_OP_REF_EQ) {
        vreg left = use(l, n->args[0]);
        put(l, X_CMP, 8, left, use_source(l, n->args[1]));
    } else if (n->op == WJ_OP_FUNC_IS) {
        source reference = use_source(l, n->args[0]);
        put(l, X_CMP, 8, func_of(l, n->index), reference);
    } else if (n->op == WJ_OP_EXCEPTION_IS) {
        vreg reference = use(l, n->args[0]);
        vreg tag = load_pointer(l, load_pointer(l, INSTANCE, offsetof(wj_instance, tags)), n->index * sizeof(wj_tag *));
        put(l, X_CMP, 8, tag, from_memory(reference, offsetof(wj_exception, tag)));
    } else {
        decline_operation(l, n->op);
    }
}

void trap_if_null(lowerer *l, vreg reference, wj_trap cause) {
    put_immediate(l, X_CMP_IMM, 8, from_register(reference), 0);
    trap_if(l, CC_EQUAL, cause);
}

condition lower_count(lowerer *l, const node *n) {
    put_immediate(l, n->index ? X_SUB_IMM_TO : X_CMP_IMM, 4, from_external(WJ_RELOC_COUNTER, 0), (int32_t)n->index);
    return CC_LESS;
}

static source place_of(lowerer *l, const node *n) {
    if (n->op == WJ_OP_HOME_GET) return from_memory(use(l, n->args[0]), n->index * sizeof(wj_slot));
    if (n->op == WJ_OP_SLOT_GET || n->op == WJ_OP_SLOT_SET) return from_memory(FRAME_AREA, n->index * sizeof(wj_v128));
    if (n->op == WJ_OP_GLOBAL_GET || n->op == WJ_OP_GLOBAL_SET) return cell_of(l, n->index);
    if (n->op == WJ_OP_EXCEPTION_GET || n->op == WJ_OP_EXCEPTION_SET)
        return from_memory(use(l, n->args[0]), offsetof(wj_exception, payload) + n->index * sizeof(wj_slot));
    return element_of(l, n->index, use(l, n->args[0]), WJ_TRAP_TABLE_BOUNDS);
}

vreg lower_state(lowerer *l, const node *n) {
    switch (n->op) {
    case WJ_OP_SLOT_GET:
    case WJ_OP_GLOBAL_GET:
    case WJ_OP_HOME_GET:
    case WJ_OP_EXCEPTION_GET:
    case WJ_OP_TABLE_GET: return load_whole(l, n->type, place_of(l, n));
    case WJ_OP_SLOT_SET:
    case WJ_OP_GLOBAL_SET:
    case WJ_OP_EXCEPTION_SET:
    case WJ_OP_TABLE_SET: store_whole(l, n->args[n->arg_count - 1], place_of(l, n)); return NO_VREG;
    case WJ_OP_TABLE_SIZE:
        return integer_load(l, X_MOV, size_of(n->type), from_memory(table_of(l, n->index), offsetof(wj_table, size)));

    case WJ_OP_MEMORY_SIZE: {
        vreg size = load_pointer(l, memory_of(l, n->index), offsetof(wj_memory, size));
        return integer_immediate(l, X_SHR_IMM, 8, size, __builtin_ctz(WJ_PAGE_SIZE));
    }
    case WJ_OP_REF_FUNC: return func_of(l, n->index);
    case WJ_OP_REF_AS_NON_NULL: {
        vreg reference = use(l, n->args[0]);
        trap_if_null(l, reference, WJ_TRAP_NULL_REFERENCE);
        return reference;
    }
    default: decline_operation(l, n->op);
    }
}
