/* Writes types much as the text format does. */
#include "core/types/print.h"

#include <string.h>

#include "core/types/signature.h"

char *wj_type_text(wj_type type, wj_refinement refinement, char buffer[WJ_TYPE_TEXT_CAPACITY]) {
    const char *name = wj_type_name(type);
    if (wj_refinements_equal(refinement, (wj_refinement){0})) {
        snprintf(buffer, WJ_TYPE_TEXT_CAPACITY, "%s", name);
        return buffer;
    }
    char id[sizeof "#4294967295"] = "";
    if (refinement.signature) snprintf(id, sizeof id, "#%u", refinement.signature->id);
    int heap_type_length = (int)(strlen(name) - strlen("ref"));
    snprintf(buffer, WJ_TYPE_TEXT_CAPACITY, "(ref %s%s%.*s%s)", refinement.non_null ? "" : "null ",
             refinement.only_null ? "no" : "", heap_type_length, name, id);
    return buffer;
}

void wj_print_types(FILE *out, const wj_type *types, const wj_refinement *refinements, uint32_t count) {
    char text[WJ_TYPE_TEXT_CAPACITY];
    fputc('(', out);
    for (uint32_t i = 0; i < count; i++)
        fprintf(out, "%s%s", i ? ", " : "",
                wj_type_text(types[i], refinements ? refinements[i] : (wj_refinement){0}, text));
    fputc(')', out);
}

void wj_print_signature(FILE *out, const wj_functype *type) {
    wj_print_types(out, type->params, type->refinements, type->param_count);
    fputs(" -> ", out);
    wj_print_types(out, type->results, type->refinements ? type->refinements + type->param_count : NULL,
                   type->result_count);
}
