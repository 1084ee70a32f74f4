/* Writes types much as the text format does. */
#include "core/types/print.h"

#include "core/types/signature.h"

const char *wj_heap_type_name(wj_type type, wj_refinement refinement) {
    static const char *const tops[] = {"func", "extern", "exn", "any"};
    static const char *const bottoms[] = {"nofunc", "noextern", "noexn", "none"};
    if (!wj_type_is_ref(type) || type > WJ_ANYREF) return "any";
    if (refinement.only_null) return bottoms[type - WJ_FUNCREF];
    switch (type == WJ_ANYREF ? refinement.forms : 0) {
    case WJ_FORM_STRUCT: return "struct";
    case WJ_FORM_ARRAY: return "array";
    case WJ_FORM_I31: return "i31";
    case WJ_FORMS_EQ: return "eq";
    default: return tops[type - WJ_FUNCREF];
    }
}

char *wj_type_text(wj_type type, wj_refinement refinement, char buffer[WJ_TYPE_TEXT_CAPACITY]) {
    if (type != WJ_ANYREF) refinement.forms = 0; /* it was padding once */
    if (wj_refinements_equal(refinement, (wj_refinement){0})) {
        snprintf(buffer, WJ_TYPE_TEXT_CAPACITY, "%s", wj_type_name(type));
        return buffer;
    }
    char id[sizeof "#4294967295"] = "";
    if (refinement.signature) snprintf(id, sizeof id, "#%u", refinement.signature->id);
    snprintf(buffer, WJ_TYPE_TEXT_CAPACITY, "(ref %s%s%s)", refinement.non_null ? "" : "null ",
             wj_heap_type_name(type, refinement), id);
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
