/* The sheet of a module. */
#include "core/objects/module.h"

#include <inttypes.h>

#include "core/base/error.h"
#include "core/types/print.h"
#include "frontends/inspect/features.h"
#include "frontends/inspect/inspect.h"
#include "frontends/wasm/sections.h"

enum { LARGEST_SHOWN = 10, LONGEST_FIELD = 32 };

static const char *const MODULE_COLUMNS[] = {"name", "bytes", "functions", "tables", "globals", NULL};
static const char *const IMPORT_COLUMNS[] = {"kind", "module", "name", "type", NULL};
static const char *const EXPORT_COLUMNS[] = {"kind", "name", "type", NULL};
static const char *const MEMORY_COLUMNS[] = {"index", "min", "max", "address", "origin", NULL};
static const char *const PRODUCER_COLUMNS[] = {"field", "name", "version", NULL};
static const char *const SECTION_COLUMNS[] = {"bytes", "offset", "kind", "name", NULL};
static const char *const FUNCTION_COLUMNS[] = {"bytes", "index", "name", NULL};

typedef struct inspection {
    wj_sheet sheet;
    const wj_module *module;
    const wj_wasm_module *wasm;
    wj_reader reader; /* of the producers */
} inspection;

static void print_limits(FILE *out, wj_limits limits, const char *unit) {
    fprintf(out, "%" PRIu64, limits.min);
    if (limits.has_max) fprintf(out, " to %" PRIu64, limits.max);
    fprintf(out, "%s %s%s%s", limits.has_max ? "" : " or more", unit, limits.is_64 ? ", 64-bit" : "",
            limits.is_shared ? ", shared" : "");
}

static void print_type(FILE *out, const wj_extern_info *item) {
    char text[WJ_TYPE_TEXT_CAPACITY];
    switch (item->kind) {
    case WJ_EXTERN_FUNC:
    case WJ_EXTERN_TAG: wj_print_signature(out, item->functype); break;
    case WJ_EXTERN_TABLE: print_limits(out, item->limits, wj_type_text(item->type, item->refinement, text)); break;
    case WJ_EXTERN_MEMORY: print_limits(out, item->limits, "pages"); break;
    case WJ_EXTERN_GLOBAL:
        fprintf(out, "%s%s", item->is_mutable ? "mut " : "", wj_type_text(item->type, item->refinement, text));
        break;
    }
}

static void add_type(wj_sheet *sheet, const wj_extern_info *item) {
    size_t values = item->functype ? item->functype->param_count + item->functype->result_count : 0;
    size_t capacity = (values + 2) * (WJ_TYPE_TEXT_CAPACITY + sizeof ", ");
    char *text = WJ_NEW(&sheet->arena, char, capacity);
    FILE *out = fmemopen(text, capacity, "w");
    if (!out) wj_arena_abandon(&sheet->arena);
    print_type(out, item);
    fclose(out);
    wj_sheet_text(sheet, text);
}

static void add_externs(wj_sheet *sheet, const wj_extern_info *items, uint32_t count, bool are_imports) {
    static const char *const kinds[] = {"func", "table", "memory", "global", "tag"};
    for (const wj_extern_info *item = items; item < items + count; item++) {
        wj_sheet_text(sheet, kinds[item->kind]);
        if (are_imports) wj_sheet_name(sheet, item->module);
        wj_sheet_name(sheet, item->name);
        add_type(sheet, item);
    }
}

static void add_memories(wj_sheet *sheet, const wj_definition *definition) {
    wj_sheet_begin(sheet, "memories", "Memories, in pages of 64 KiB", MEMORY_COLUMNS);
    for (uint32_t i = 0; i < definition->memory_count; i++) {
        wj_limits limits = definition->memories[i];
        wj_sheet_number(sheet, i);
        wj_sheet_number(sheet, limits.min);
        if (limits.has_max)
            wj_sheet_number(sheet, limits.max);
        else
            wj_sheet_gap(sheet);
        wj_sheet_text(sheet, limits.is_64 ? "i64" : "i32");
        wj_sheet_text(sheet, i < definition->imported_memory_count ? "imported" : "own");
    }
}

static void read_producers(void *data) {
    inspection *work = data;
    wj_reader *reader = &work->reader;
    for (uint32_t fields = wj_read_u32(reader); fields > 0; fields--) {
        wj_name field = wj_read_name(reader);
        for (uint32_t count = wj_read_u32(reader); count > 0; count--) {
            wj_name name = wj_read_name(reader), version = wj_read_name(reader);
            /* It is repeated in each row, so a long one is cut. */
            wj_sheet_name(&work->sheet,
                          (wj_name){field.bytes, field.size < LONGEST_FIELD ? field.size : LONGEST_FIELD});
            wj_sheet_name(&work->sheet, name);
            wj_sheet_name(&work->sheet, version);
        }
    }
}

/* Like any custom section, it is ignored from a fault on. */
static void add_producers(inspection *work) {
    wj_sheet_begin(&work->sheet, "producers", "Producers", PRODUCER_COLUMNS);
    wj_section section = wj_find_custom_section(work->wasm, "producers");
    work->reader = wj_module_reader(work->wasm, &work->sheet.arena, section.offset);
    work->reader.end = work->reader.at + section.size;
    wj_error *error = wj_reader_run(&work->reader, read_producers, work);
    if (error == wj_error_out_of_memory()) wj_arena_abandon(&work->sheet.arena);
    wj_error_free(error);
}

static void add_sections(wj_sheet *sheet, const wj_wasm_module *wasm) {
    wj_sheet_begin(sheet, "sections", "Sections", SECTION_COLUMNS);
    for (wj_section section = {0}; wj_next_section(wasm, &section);) {
        wj_sheet_number(sheet, section.size);
        wj_sheet_number(sheet, section.offset);
        wj_sheet_text(sheet, section.id == WJ_SECTION_CUSTOM ? "custom" : "standard");
        wj_sheet_name(sheet, section.name);
    }
}

static int by_size(const void *left, const void *right) {
    const wj_function *a = *(const wj_function *const *)left, *b = *(const wj_function *const *)right;
    if (a->body_size != b->body_size) return a->body_size > b->body_size ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static void add_largest_functions(wj_sheet *sheet, const wj_module_info *info) {
    wj_sheet_begin(sheet, "largestFunctions", "Largest functions", FUNCTION_COLUMNS);
    uint32_t count = info->function_count - info->imported_function_count;
    const wj_function **functions = WJ_NEW(&sheet->arena, const wj_function *, count);
    for (uint32_t i = 0; i < count; i++) functions[i] = info->functions[info->imported_function_count + i];
    qsort(functions, count, sizeof(const wj_function *), by_size);
    for (uint32_t i = 0; i < count && i < LARGEST_SHOWN; i++) {
        char name[WJ_NAME_CAPACITY];
        wj_sheet_number(sheet, functions[i]->body_size);
        wj_sheet_number(sheet, functions[i]->index);
        wj_sheet_text(sheet, wj_function_plain_name(functions[i], name, sizeof name));
    }
}

static void fill(void *data) {
    inspection *work = data;
    wj_sheet *sheet = &work->sheet;
    const wj_definition *definition = work->module->definition;
    wj_sheet_begin(sheet, NULL, "Module", MODULE_COLUMNS)->is_single = true;
    wj_sheet_text(sheet, work->module->name);
    wj_sheet_number(sheet, work->wasm->source.size);
    wj_sheet_number(sheet, definition->function_count - definition->imported_function_count);
    wj_sheet_number(sheet, definition->table_count - definition->imported_table_count);
    wj_sheet_number(sheet, definition->global_count - definition->imported_global_count);
    wj_sheet_begin(sheet, "features", "Features", NULL);
    wj_list_features(sheet, work->wasm);
    wj_sheet_begin(sheet, "imports", "Imports", IMPORT_COLUMNS);
    add_externs(sheet, definition->imports, definition->import_count, true);
    wj_sheet_begin(sheet, "exports", "Exports", EXPORT_COLUMNS);
    add_externs(sheet, definition->exports, definition->export_count, false);
    add_memories(sheet, definition);
    add_producers(work);
    add_sections(sheet, work->wasm);
    add_largest_functions(sheet, &work->module->info);
}

wj_error *wj_inspect_module(const wj_module *module, bool as_json, FILE *stream) {
    inspection work = {.module = module, .wasm = (const wj_wasm_module *)module->definition};
    return wj_sheet_show(&work.sheet, fill, &work, as_json, stream);
}
