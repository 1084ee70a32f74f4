/* The sheet of a component. */
#include "core/base/name.h"
#include "core/objects/module.h"
#include "frontends/inspect/inspect.h"
#include "frontends/inspect/sheet.h"

enum { TYPE_CAPACITY = 1024 };

static const char *const ITEM_COLUMNS[] = {"interface", "kind", "name", "type", NULL};
static const char *const MODULE_COLUMNS[] = {"index", "bytes", "functions", "name", NULL};

typedef struct inspection {
    wj_sheet sheet;
    const wj_component *component;
} inspection;

/* It may be repeated in many rows, so a long one is cut. */
static void add_name(wj_sheet *sheet, wj_name name) {
    char text[WJ_NAME_CAPACITY];
    wj_sheet_text(sheet, wj_name_escape(name, text, sizeof text));
}

static void add_item(wj_sheet *sheet, const wj_wit_member *interface, const wj_wit_member *item) {
    char type[TYPE_CAPACITY];
    wj_wit_kind kind = wj_wit_type_kind(item->type);
    wj_wit_type_text(item->type, type, sizeof type);
    if (interface)
        add_name(sheet, interface->name);
    else
        wj_sheet_gap(sheet);
    wj_sheet_text(sheet, item->is_type ? "type" : kind == WJ_WIT_FUNC ? "func" : type);
    add_name(sheet, item->name);
    wj_sheet_text(sheet, type);
}

/* An interface has a row for each of its items, unless it has none. */
static void add_items(wj_sheet *sheet, const wj_wit_type *side) {
    const wj_wit_member *outer, *inner;
    for (size_t i = 0; (outer = wj_wit_type_member(side, i)); i++) {
        if (outer->is_type || wj_wit_type_kind(outer->type) != WJ_WIT_INSTANCE || !wj_wit_type_member(outer->type, 0))
            add_item(sheet, NULL, outer);
        else
            for (size_t j = 0; (inner = wj_wit_type_member(outer->type, j)); j++) add_item(sheet, outer, inner);
    }
}

static void fill(void *data) {
    inspection *work = data;
    wj_sheet *sheet = &work->sheet;
    wj_sheet_begin(sheet, "imports", "Imports", ITEM_COLUMNS);
    add_items(sheet, wj_component_imports(work->component));
    wj_sheet_begin(sheet, "exports", "Exports", ITEM_COLUMNS);
    add_items(sheet, wj_component_exports(work->component));
    wj_sheet_begin(sheet, "modules", "Core modules", MODULE_COLUMNS);
    const wj_module *module;
    for (size_t i = 0, size = 0; (module = wj_component_module(work->component, i, &size)); i++) {
        wj_sheet_number(sheet, i);
        wj_sheet_number(sheet, size);
        wj_sheet_number(sheet, module->definition->function_count - module->definition->imported_function_count);
        wj_sheet_text(sheet, module->name);
    }
}

wj_error *wj_inspect_component(const wj_component *component, bool as_json, FILE *stream) {
    inspection work = {.component = component};
    return wj_sheet_show(&work.sheet, fill, &work, as_json, stream);
}
