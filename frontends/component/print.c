/* Writes a type in WIT. The walk stops once the buffer is full, so a huge type costs no more than a small one. */
#include "frontends/component/type.h"

typedef struct printer {
    char *at, *end; /* `end` is kept for the NUL */
    bool is_full;
} printer;

/* Validation has kept the names of values, functions and resources to printable ASCII. */
static void put_name(printer *out, wj_name name) {
    size_t room = out->end - out->at, size = name.size < room ? name.size : room;
    if (size) out->at = mempcpy(out->at, name.bytes, size);
    out->is_full |= size < name.size;
}

static void put(printer *out, const char *text) { put_name(out, (wj_name){text, strlen(text)}); }

static void put_structure(printer *out, const cm_type *type);

static void put_type(printer *out, const cm_type *type) {
    if (!type)
        put(out, "_");
    else if (type->name.size)
        put_name(out, type->name);
    else
        put_structure(out, type);
}

/* Each member's type goes between `before` and `after`, following its name. */
static void put_members(printer *out, const cm_type *type, const char *before, const char *after) {
    for (uint32_t i = 0; i < type->count && !out->is_full; i++) {
        if (i) put(out, ", ");
        put_name(out, type->members[i].name);
        if (!cm_part(type, i)) continue;
        put(out, before);
        put_type(out, cm_part(type, i));
        put(out, after);
    }
}

static void put_arguments(printer *out, const cm_type *type, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end && !out->is_full; i++) {
        put(out, i == first ? "<" : ", ");
        put_type(out, cm_part(type, i));
    }
    if (first < end) put(out, ">");
}

static void put_structure(printer *out, const cm_type *type) {
    if (type->kind != WJ_WIT_OWN) put(out, cm_kind_word(type->kind));
    switch (type->kind) {
    case WJ_WIT_OWN: put_type(out, cm_part(type, 0)); break;
    case WJ_WIT_LIST:
    case WJ_WIT_TUPLE:
    case WJ_WIT_BORROW: put_arguments(out, type, 0, type->count); break;
    case WJ_WIT_OPTION: put_arguments(out, type, 1, 2); break;
    case WJ_WIT_RESULT: put_arguments(out, type, 0, cm_part(type, 1) ? 2 : cm_part(type, 0) != NULL); break;
    case WJ_WIT_RECORD:
    case WJ_WIT_VARIANT:
    case WJ_WIT_ENUM:
    case WJ_WIT_FLAGS:
        put(out, " { ");
        put_members(out, type, type->kind == WJ_WIT_RECORD ? ": " : "(", type->kind == WJ_WIT_RECORD ? "" : ")");
        put(out, " }");
        break;
    case WJ_WIT_FUNC:
        put(out, "(");
        put_members(out, cm_part(type, CM_PARAMS), ": ", "");
        put(out, cm_part(type, CM_RESULT) ? ") -> " : ")");
        if (cm_part(type, CM_RESULT)) put_type(out, cm_part(type, CM_RESULT));
        break;
    default: break;
    }
}

char *wj_wit_type_text(const wj_wit_type *type, char *buffer, size_t capacity) {
    printer out = {buffer, buffer + capacity - 1, false};
    put_structure(&out, type);
    *out.at = '\0';
    if (out.is_full) memset(out.at - 3, '.', 3);
    return buffer;
}
