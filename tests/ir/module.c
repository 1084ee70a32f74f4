/* A frontend for text IR: describes a test case to the core as a module. */
#include "core/base/error.h"
#include "core/engine/frontend.h"
#include "core/ir/pack.h"
#include "tests/ir/case.h"

/* Stands in for a body's size, which the inliner and the controller weigh. */
enum { WASM_BYTES_PER_INST = 3 };

typedef struct text_module {
    wj_definition definition;
    const test_case *test;
    WJ_ARRAY(wj_const_term) terms;
} text_module;

static wj_name name_of(const char *text) { return (wj_name){text, strlen(text)}; }

static wj_name function_name(const wj_definition *definition, uint32_t function) {
    return name_of(((const text_module *)definition)->test->functions.items[function].name);
}

static wj_error *build_ir(const wj_definition *definition, uint32_t function, wj_ir **ir) {
    wj_ir parts = *((const text_module *)definition)->test->functions.items[function].ir;
    parts.type = definition->types[definition->functions[function].type];
    *ir = wj_ir_pack(&parts, false, 0, NULL);
    return *ir ? NULL : wj_error_out_of_memory();
}

/* Everything is in the case's arena. */
static void destroy(wj_definition *definition) { (void)definition; }

static wj_const_expr add_constant(text_module *module, wj_const_term term) {
    WJ_PUSH(module->test->arena, module->terms, term);
    return (wj_const_expr){module->terms.count - 1, 1};
}

/* The declared types come first, and then one for each function. */
static void describe_types(text_module *module, wj_engine *engine) {
    const test_case *test = module->test;
    uint32_t count = module->definition.type_count = test->types.count + test->functions.count;
    const wj_functype **types = WJ_NEW(test->arena, const wj_functype *, count);
    for (uint32_t i = 0; i < count; i++) {
        const wj_functype *type =
            i < test->types.count ? &test->types.items[i] : test->functions.items[i - test->types.count].ir->type;
        types[i] =
            wj_engine_intern_type(engine, type->params, type->param_count, type->results, type->result_count, NULL);
        if (!types[i]) case_fail(test, 1, "out of memory");
    }
    module->definition.types = types;
}

static void describe_tags(text_module *module) {
    const test_case *test = module->test;
    const wj_functype **tags = WJ_NEW(test->arena, const wj_functype *, test->tags.count);
    for (uint32_t i = 0; i < test->tags.count; i++) tags[i] = module->definition.types[test->tags.items[i]];
    module->definition.tags = tags;
    module->definition.tag_count = test->tags.count;
}

static void describe_functions(text_module *module) {
    const test_case *test = module->test;
    wj_definition *definition = &module->definition;
    uint32_t count = definition->function_count = definition->export_count = test->functions.count;
    wj_function_def *functions = WJ_NEW(test->arena, wj_function_def, count);
    wj_extern_info *exports = WJ_NEW(test->arena, wj_extern_info, count);
    for (uint32_t i = 0; i < count; i++) {
        const case_function *function = &test->functions.items[i];
        functions[i] = (wj_function_def){test->types.count + i, 1, WASM_BYTES_PER_INST * function->ir->inst_count};
        exports[i] = (wj_extern_info){.name = name_of(function->name),
                                      .kind = WJ_EXTERN_FUNC,
                                      .index = i,
                                      .functype = definition->types[functions[i].type]};
    }
    definition->functions = functions;
    definition->exports = exports;
}

static void describe_globals(text_module *module) {
    const test_case *test = module->test;
    wj_global_def *globals = WJ_NEW(test->arena, wj_global_def, test->globals.count);
    for (uint32_t i = 0; i < test->globals.count; i++) {
        const case_global *global = &test->globals.items[i];
        wj_const_term term = {.op = wj_constant_op(global->value.type), .bits = global->value.i64};
        globals[i] = (wj_global_def){
            .type = global->value.type, .is_mutable = global->is_mutable, .init = add_constant(module, term)};
    }
    module->definition.globals = globals;
    module->definition.global_count = test->globals.count;
}

static void describe_tables(text_module *module) {
    const test_case *test = module->test;
    wj_table_def *tables = WJ_NEW(test->arena, wj_table_def, test->tables.count);
    wj_element_def *elements = WJ_NEW(test->arena, wj_element_def, test->tables.count);
    for (uint32_t i = 0; i < test->tables.count; i++) {
        const case_table *table = &test->tables.items[i];
        wj_const_expr *items = WJ_NEW(test->arena, wj_const_expr, table->functions.count);
        for (uint32_t position = 0; position < table->functions.count; position++) {
            uint32_t function = table->functions.items[position];
            items[position] =
                add_constant(module, function == WJ_NONE ? (wj_const_term){.op = WJ_OP_REF_NULL}
                                                         : (wj_const_term){.op = WJ_OP_REF_FUNC, .index = function});
        }
        tables[i] =
            (wj_table_def){.limits.min = table->functions.count, .type = WJ_FUNCREF, .may_change = table->may_change};
        wj_const_expr offset = add_constant(module, (wj_const_term){.op = WJ_OP_I32_CONST});
        elements[i] = (wj_element_def){.mode = WJ_SEGMENT_ACTIVE,
                                       .type = WJ_FUNCREF,
                                       .table = i,
                                       .offset = offset,
                                       .count = table->functions.count,
                                       .items = items};
    }
    module->definition.tables = tables;
    module->definition.elements = elements;
    module->definition.table_count = module->definition.element_count = test->tables.count;
}

wj_module *case_make_module(const test_case *test, wj_engine *engine) {
    text_module *module = WJ_NEW(test->arena, text_module, 1);
    *module = (text_module){.definition = {.start = WJ_NONE,
                                           .memories = test->memories.items,
                                           .memory_count = test->memories.count,
                                           .function_name = function_name,
                                           .build_ir = build_ir,
                                           .destroy = destroy},
                            .test = test};
    describe_types(module, engine);
    describe_tags(module);
    describe_functions(module);
    describe_globals(module);
    describe_tables(module);
    module->definition.const_terms = module->terms.items;
    wj_module *made = NULL;
    case_expect(test, 1, "the module", wj_module_new(engine, &module->definition, test->path, &made));
    return made;
}
