/* What a frontend tells the core about a module. The frontend owns all of it until `destroy`. It has been validated:
 * every index is in range and every type fits. In each index space the imports come first. */
#ifndef WJIT_CORE_DEFINITION_H
#define WJIT_CORE_DEFINITION_H

#include <wjit/ir.h>
#include <wjit/wjit.h>

/* One term of a constant expression: a constant, ref.null, ref.func, global.get, an integer add, sub or mul, or one
 * that makes an anyref or converts a reference. Each of the last kinds has a number among the module's constant
 * objects.
 */
typedef struct wj_const_term {
    uint16_t op;
    uint32_t index; /* a function, a global, a type, or for v128.const a position in wj_definition.vectors */
    union {
        uint64_t bits;
        struct {
            uint32_t count; /* of array.new_fixed */
            uint32_t object;
        };
    };
} wj_const_term;

static inline bool wj_term_has_object(uint32_t op) {
    return wj_op_family(op) == WJ_FAMILY_ALLOCATION || op == WJ_OP_REF_I31 || op == WJ_OP_ANY_CONVERT_EXTERN ||
           op == WJ_OP_EXTERN_CONVERT_ANY;
}

/* A run of wj_definition.const_terms, in postfix order. */
typedef struct wj_const_expr {
    uint32_t first, count;
} wj_const_expr;

typedef struct wj_function_def {
    uint32_t type;
    uint32_t body_offset, body_size; /* 0 for an import */
} wj_function_def;

typedef struct wj_table_def {
    wj_limits limits;
    wj_type type;
    bool may_change; /* some instruction may write or grow it */
    wj_refinement refinement;
    wj_const_expr init; /* of every element; empty for null, and for an import */
} wj_table_def;

typedef struct wj_global_def {
    wj_type type;
    bool is_mutable;
    wj_const_expr init; /* empty for an import */
    wj_refinement refinement;
} wj_global_def;

typedef enum wj_segment_mode { WJ_SEGMENT_ACTIVE, WJ_SEGMENT_PASSIVE, WJ_SEGMENT_DECLARED } wj_segment_mode;

typedef struct wj_element_def {
    wj_segment_mode mode;
    wj_type type;
    wj_refinement refinement;
    uint32_t table;
    wj_const_expr offset;
    uint32_t count;
    const wj_const_expr *items;
} wj_element_def;

typedef struct wj_data_def {
    wj_segment_mode mode;
    uint32_t memory;
    wj_const_expr offset;
    uint32_t size;
    const uint8_t *bytes;
} wj_data_def;

/* The place and its strings last only for the call. */
typedef void (*wj_source_visitor)(void *data, const wj_source_place *place);

typedef struct wj_definition wj_definition;
struct wj_definition {
    uint32_t type_count, function_count, table_count, memory_count, global_count;
    uint32_t imported_function_count, imported_table_count, imported_memory_count, imported_global_count;
    uint32_t tag_count, imported_tag_count;
    uint32_t import_count, export_count, element_count, data_count;
    uint32_t constant_count;         /* of constant objects */
    uint32_t start;                  /* a function, or WJ_NONE */
    const wj_functype *const *types; /* from wj_engine_intern_type */
    const wj_function_def *functions;
    const wj_table_def *tables;
    const wj_limits *memories;
    const wj_global_def *globals;
    const wj_functype *const *tags; /* a payload is laid out in slots as the parameters are */
    const wj_extern_info *imports, *exports;
    const wj_element_def *elements;
    const wj_data_def *datas;
    const wj_const_term *const_terms;
    const wj_v128 *vectors;
    wj_name name;           /* from the name section; may be empty */
    struct wj_entry *entry; /* in the cache; or NULL */

    /* Any thread may call these four, several at once. */

    /* From the name section; empty where there is none. */
    wj_name (*function_name)(const wj_definition *definition, uint32_t function);
    /* A hash of a defined function that stays the same when its program is linked again. */
    uint64_t (*function_shape)(const wj_definition *definition, uint32_t function);
    /* Builds a defined function's IR, the same each time, for the caller to pass to wj_ir_free. Under lazy validation
     * the error may be the function's own, with its place in the message. */
    wj_error *(*build_ir)(const wj_definition *definition, uint32_t function, wj_ir **ir);
    /* Visits an instruction's places in the source, as wj_trace_source orders them. Their strings are the module's own,
     * and not safe to print. The visitor must return, and not ask again meanwhile. May be NULL. */
    void (*locate)(const wj_definition *definition, uint32_t offset, wj_source_visitor visit, void *data);

    void (*destroy)(wj_definition *definition);
};

#endif
