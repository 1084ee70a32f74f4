/* Looks at what the module declares and at every instruction, since a `target_features` section tells only what the
 * compiler was allowed. */
#include "frontends/inspect/features.h"

#include "frontends/wasm/instruction.h"

/* The names are those of the proposals, as Wasmtime's -W spells them. */
#define FEATURES(X)                                                                                                    \
    X(SIGN_EXTENSION, "sign-extension")                                                                                \
    X(SATURATING, "saturating-float-to-int")                                                                           \
    X(MULTI_VALUE, "multi-value")                                                                                      \
    X(BULK_MEMORY, "bulk-memory")                                                                                      \
    X(REFERENCE_TYPES, "reference-types")                                                                              \
    X(SIMD, "simd")                                                                                                    \
    X(EXTENDED_CONST, "extended-const")                                                                                \
    X(TAIL_CALL, "tail-call")                                                                                          \
    X(EXCEPTIONS, "exceptions")                                                                                        \
    X(LEGACY_EXCEPTIONS, "legacy-exceptions")                                                                          \
    X(FUNCTION_REFERENCES, "function-references")                                                                      \
    X(GC, "gc")                                                                                                        \
    X(MULTI_MEMORY, "multi-memory")                                                                                    \
    X(MEMORY64, "memory64")                                                                                            \
    X(RELAXED_SIMD, "relaxed-simd")                                                                                    \
    X(THREADS, "threads")                                                                                              \
    X(WIDE_ARITHMETIC, "wide-arithmetic")                                                                              \
    X(BRANCH_HINTING, "branch-hinting")

#define AS_ENUMERATOR(name, text) name,
#define AS_TEXT(name, text) text,
typedef enum feature { FEATURES(AS_ENUMERATOR) FEATURE_COUNT } feature;

enum { GC_PREFIX = 0xfb, MISC_PREFIX = 0xfc, VECTOR_PREFIX = 0xfd, ATOMIC_PREFIX = 0xfe };

/* The binary format gives each proposal runs of codes, alone or after a prefix. */
static const struct run {
    uint8_t prefix;
    uint32_t first, last;
    feature feature;
} RUNS[] = {
    {0, 0x06, 0x07, LEGACY_EXCEPTIONS},
    {0, 0x09, 0x09, LEGACY_EXCEPTIONS},
    {0, 0x0a, 0x0a, EXCEPTIONS},
    {0, 0x12, 0x13, TAIL_CALL},
    {0, 0x14, 0x15, FUNCTION_REFERENCES},
    {0, 0x15, 0x15, TAIL_CALL},
    {0, 0x1c, 0x1c, REFERENCE_TYPES},
    {0, 0x1f, 0x1f, EXCEPTIONS},
    {0, 0x25, 0x26, REFERENCE_TYPES},
    {0, 0xc0, 0xc4, SIGN_EXTENSION},
    {0, 0xd0, 0xd2, REFERENCE_TYPES},
    {0, 0xd3, 0xd3, GC},
    {0, 0xd4, 0xd6, FUNCTION_REFERENCES},
    {GC_PREFIX, 0, UINT32_MAX, GC},
    {MISC_PREFIX, 0, 7, SATURATING},
    {MISC_PREFIX, 8, 14, BULK_MEMORY},
    {MISC_PREFIX, 15, 17, REFERENCE_TYPES},
    {MISC_PREFIX, 19, 22, WIDE_ARITHMETIC},
    {VECTOR_PREFIX, 0, UINT32_MAX, SIMD},
    {VECTOR_PREFIX, 0x100, UINT32_MAX, RELAXED_SIMD},
    {ATOMIC_PREFIX, 0, UINT32_MAX, THREADS},
};

static void note_type(bool *uses, wj_type type, wj_refinement refinement) {
    uses[SIMD] |= type == WJ_V128;
    uses[REFERENCE_TYPES] |= wj_type_is_ref(type);
    uses[EXCEPTIONS] |= type == WJ_EXNREF;
    uses[GC] |= type > WJ_EXNREF;
    uses[FUNCTION_REFERENCES] |= refinement.signature || refinement.non_null;
}

static void note_signature(bool *uses, const wj_functype *type) {
    uses[MULTI_VALUE] |= type->result_count > 1;
    for (uint32_t i = 0; i < type->param_count; i++) note_type(uses, type->params[i], wj_functype_refinement(type, i));
    for (uint32_t i = 0; i < type->result_count; i++)
        note_type(uses, type->results[i], wj_functype_refinement(type, type->param_count + i));
}

static void note_constant(bool *uses, const wj_definition *definition, wj_const_expr expression) {
    for (uint32_t i = 0; i < expression.count; i++) {
        uint16_t op = definition->const_terms[expression.first + i].op;
        uses[EXTENDED_CONST] |= op == WJ_OP_I32_ADD || op == WJ_OP_I32_SUB || op == WJ_OP_I32_MUL ||
                                op == WJ_OP_I64_ADD || op == WJ_OP_I64_SUB || op == WJ_OP_I64_MUL;
    }
}

static void note_declarations(bool *uses, const wj_definition *definition) {
    for (uint32_t i = 0; i < definition->type_count; i++) uses[GC] |= wj_type_needs_collector(definition->types[i]);
    uses[MULTI_MEMORY] = definition->memory_count > 1;
    uses[REFERENCE_TYPES] |= definition->table_count > 1;
    for (uint32_t i = 0; i < definition->memory_count; i++) {
        uses[MEMORY64] |= definition->memories[i].is_64;
        uses[THREADS] |= definition->memories[i].is_shared;
    }
    for (uint32_t i = 0; i < definition->table_count; i++) {
        const wj_table_def *table = &definition->tables[i];
        uses[MEMORY64] |= table->limits.is_64;
        if (table->type != WJ_FUNCREF || table->refinement.signature) note_type(uses, table->type, table->refinement);
    }
    for (uint32_t i = 0; i < definition->global_count; i++) {
        note_type(uses, definition->globals[i].type, definition->globals[i].refinement);
        note_constant(uses, definition, definition->globals[i].init);
    }
    for (uint32_t i = 0; i < definition->element_count; i++) {
        uses[BULK_MEMORY] |= definition->elements[i].mode == WJ_SEGMENT_PASSIVE;
        note_constant(uses, definition, definition->elements[i].offset);
    }
    for (uint32_t i = 0; i < definition->data_count; i++) {
        uses[BULK_MEMORY] |= definition->datas[i].mode == WJ_SEGMENT_PASSIVE;
        note_constant(uses, definition, definition->datas[i].offset);
    }
}

static void note_instruction(bool *uses, wj_reader *reader) {
    wj_reader ahead = *reader;
    uint8_t first = wj_read_byte(&ahead), prefix = first >= GC_PREFIX ? first : 0;
    uint32_t code = prefix ? wj_read_u32(&ahead) : first;
    for (const struct run *run = RUNS; run < RUNS + sizeof RUNS / sizeof RUNS[0]; run++)
        uses[run->feature] |= run->prefix == prefix && code >= run->first && code <= run->last;
    wj_instruction instruction = wj_read_instruction(reader);
    uses[MULTI_VALUE] |= wj_opens_block(instruction.op) && instruction.index != WJ_NONE;
}

static void note_body(bool *uses, wj_reader reader, uint32_t size) {
    const uint8_t *end = reader.at + size;
    for (uint32_t groups = wj_read_u32(&reader); groups > 0; groups--) {
        wj_read_u32(&reader);
        uses[SIMD] |= wj_read_value_type(&reader) == WJ_V128;
    }
    while (reader.at < end) note_instruction(uses, &reader);
}

void wj_list_features(wj_sheet *sheet, const wj_wasm_module *module) {
    static const char *const names[] = {FEATURES(AS_TEXT)};
    const wj_definition *definition = &module->definition;
    bool uses[FEATURE_COUNT] = {[BRANCH_HINTING] = module->hint_count > 0};
    note_declarations(uses, definition);
    for (uint32_t i = 0; i < definition->function_count; i++) {
        const wj_function_def *function = &definition->functions[i];
        note_signature(uses, module->signatures[i]);
        if (function->body_size)
            note_body(uses, wj_module_reader(module, &sheet->arena, function->body_offset), function->body_size);
    }
    uses[EXCEPTIONS] |= definition->tag_count > 0 && !uses[LEGACY_EXCEPTIONS];
    for (feature i = 0; i < FEATURE_COUNT; i++)
        if (uses[i]) wj_sheet_text(sheet, names[i]);
}
