/* The section of branch hints. Like any custom section it cannot spoil a module: it is ignored from a fault on. */
#include "frontends/wasm/module.h"

enum { LEAST_HINT_BYTES = 3 };

typedef struct hint_reader {
    wj_reader reader;
    wj_wasm_module *module;
} hint_reader;

static int compare_places(const void *left, const void *right) {
    const wj_branch_hint *first = left, *second = right;
    if (first->function != second->function) return first->function < second->function ? -1 : 1;
    return (first->offset > second->offset) - (first->offset < second->offset);
}

static void read_hints(void *data) {
    hint_reader *work = data;
    wj_reader *reader = &work->reader;
    wj_wasm_module *module = work->module;
    for (uint32_t functions = wj_read_u32(reader); functions > 0; functions--) {
        uint32_t function = wj_read_u32(reader);
        for (uint32_t count = wj_read_u32(reader); count > 0; count--) {
            wj_branch_hint hint = {.function = function, .offset = wj_read_u32(reader)};
            if (wj_read_u32(reader) != 1 || wj_peek_byte(reader) > 1) return;
            hint.is_likely = wj_read_byte(reader);
            if (module->hint_count && compare_places(&module->hints[module->hint_count - 1], &hint) >= 0) return;
            module->hints[module->hint_count++] = hint;
        }
    }
}

void wj_read_hint_section(wj_wasm_module *module, const uint8_t *start, const uint8_t *end) {
    module->hints = WJ_NEW(&module->arena, wj_branch_hint, (size_t)(end - start) / LEAST_HINT_BYTES);
    module->hint_count = 0;
    if (!wj_source_prepare(&module->source, (size_t)(start - module->source.bytes), (size_t)(end - start))) return;
    wj_arena arena = {0};
    hint_reader work = {wj_module_reader(module, &arena, start - module->source.bytes), module};
    work.reader.end = end;
    wj_error_free(wj_reader_run(&work.reader, read_hints, &work));
}

const wj_branch_hint *wj_find_branch_hint(const wj_wasm_module *module, uint32_t function, uint32_t offset) {
    wj_branch_hint place = {function, offset - module->definition.functions[function].body_offset, false};
    return bsearch(&place, module->hints, module->hint_count, sizeof place, compare_places);
}
