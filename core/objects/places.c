/* Makes safe what a frontend says of the source. */
#include "core/objects/places.h"

enum { LONGEST_SYMBOL = 4096 }; /* that is looked at */

typedef struct relay {
    const wj_module *module;
    wj_source_visitor visit;
    void *data;
} relay;

static void pass_on(void *data, const wj_source_place *place) {
    const relay *onward = data;
    char name[WJ_NAME_CAPACITY], file[WJ_PATH_CAPACITY];
    wj_source_place safe = *place;
    safe.file = wj_text_escape(place->file, file, sizeof file);
    if (place->inlined) {
        wj_name symbol = {place->inlined, strnlen(place->inlined, LONGEST_SYMBOL)};
        safe.inlined = symbol.size ? wj_demangle(onward->module->demangler, symbol, name, sizeof name) : "?";
    }
    onward->visit(onward->data, &safe);
}

void wj_module_locate(const wj_module *module, uint32_t offset, wj_source_visitor visit, void *data) {
    const wj_definition *definition = module->definition;
    if (definition->locate) definition->locate(definition, offset, pass_on, &(relay){module, visit, data});
}
