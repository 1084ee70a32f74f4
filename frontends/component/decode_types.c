/* The types of values, functions, resources, instances and components. */
#include "frontends/component/decoder.h"

enum {
    FIRST_PRIMITIVE_FORM = 0x7f, /* bool; the others count down from it, in the order of wj_wit_kind */
    LAST_PRIMITIVE_FORM = 0x73,
    RECORD_FORM = 0x72,
    VARIANT_FORM = 0x71,
    LIST_FORM = 0x70,
    TUPLE_FORM = 0x6f,
    FLAGS_FORM = 0x6e,
    ENUM_FORM = 0x6d,
    OPTION_FORM = 0x6b,
    RESULT_FORM = 0x6a,
    OWN_FORM = 0x69,
    BORROW_FORM = 0x68,
    FIXED_LIST_FORM = 0x67,
    STREAM_FORM = 0x66,
    FUTURE_FORM = 0x65,
    ERROR_CONTEXT_FORM = 0x64,
    MAP_FORM = 0x63,
    ASYNC_FUNC_FORM = 0x43,
    INSTANCE_FORM = 0x42,
    COMPONENT_FORM = 0x41,
    FUNC_FORM = 0x40,
    RESOURCE_FORM = 0x3f,
};

enum { DECLARE_CORE_TYPE, DECLARE_TYPE, DECLARE_ALIAS, DECLARE_IMPORT, DECLARE_EXPORT };

static const cm_type *primitive_of(cm_decoder *d, uint8_t form) {
    if (form == ERROR_CONTEXT_FORM) cm_refuse(d, "error contexts");
    if (form < LAST_PRIMITIVE_FORM || form > FIRST_PRIMITIVE_FORM) cm_refuse_byte(d, form, "a type");
    return cm_primitive((wj_wit_kind)(WJ_WIT_BOOL + FIRST_PRIMITIVE_FORM - form));
}

static const cm_type *read_value_type(cm_decoder *d) {
    if (wj_is_type_code_next(&d->reader)) return primitive_of(d, wj_read_byte(&d->reader));
    int64_t index = wj_read_signed(&d->reader, 33);
    if (index < 0) wj_malformed(&d->reader, "malformed value type");
    const cm_type *type = cm_find_entry(d, d->scope, CM_SORT_TYPE, (uint32_t)index).type;
    if (!cm_is_value(type)) cm_invalid(d, "type mismatch: expected a value's type, found %s", cm_show_type(type));
    return type;
}

static const cm_type *read_optional_type(cm_decoder *d) {
    return cm_read_presence(d, "an optional type") ? read_value_type(d) : NULL;
}

static const cm_type *read_members(cm_decoder *d, wj_wit_kind kind) {
    uint32_t count = wj_read_length(&d->reader, "members");
    wj_wit_member *members = WJ_NEW_ZEROED(d->reader.arena, wj_wit_member, count);
    cm_map labels = {0};
    for (wj_wit_member *member = members; member < members + count; member++) {
        if (kind != WJ_WIT_TUPLE) member->name = cm_read_name(d);
        if (kind == WJ_WIT_RECORD || kind == WJ_WIT_TUPLE) member->type = read_value_type(d);
        if (kind == WJ_WIT_VARIANT) {
            member->type = read_optional_type(d);
            cm_expect_byte(d, 0, "the end of a case");
        }
        if (kind != WJ_WIT_TUPLE) cm_check_label(d, &labels, member->name);
    }
    if (kind == WJ_WIT_FLAGS && count > CM_MAX_FLAGS) cm_invalid(d, "there cannot be more than %u flags", CM_MAX_FLAGS);
    return cm_make_type(d, (cm_type){.kind = kind, .count = count, .members = members});
}

static const cm_type *read_some_members(cm_decoder *d, wj_wit_kind kind) {
    const cm_type *type = read_members(d, kind);
    if (type->count == 0) cm_invalid(d, "a type of kind %s cannot be empty", cm_kind_word(kind));
    return type;
}

static const cm_type *wrap(cm_decoder *d, wj_wit_kind kind, const cm_type *inner) {
    wj_wit_member *member = WJ_NEW_ZEROED(d->reader.arena, wj_wit_member, 1);
    member->type = inner;
    if (kind == WJ_WIT_LIST && inner->kind == WJ_WIT_U8) kind = WJ_WIT_BYTES;
    return cm_make_type(d, (cm_type){.kind = kind, .count = 1, .members = member});
}

static const cm_type *read_result(cm_decoder *d) {
    const cm_type *ok = read_optional_type(d);
    return cm_make_pair(d, WJ_WIT_RESULT, ok, read_optional_type(d));
}

static const cm_type *read_func(cm_decoder *d) {
    const cm_type *params = read_members(d, WJ_WIT_RECORD), *result = NULL;
    if (cm_read_presence(d, "a function's result"))
        cm_expect_byte(d, 0, "a function's named results, which are no longer in the format");
    else
        result = read_value_type(d);
    if (result && result->has_borrow) cm_invalid(d, "a function's result cannot hold a borrow");
    return cm_make_pair(d, WJ_WIT_FUNC, params, result);
}

static const cm_type *read_resource(cm_decoder *d) {
    uint8_t code = wj_read_byte(&d->reader);
    if (wj_type_of_code(code) == WJ_VOID) cm_refuse_byte(d, code, "a resource's representation");
    if (wj_type_of_code(code) == WJ_I64) cm_refuse(d, "64-bit resources");
    if (wj_type_of_code(code) != WJ_I32) cm_invalid(d, "a resource must be represented by an i32");
    if (d->scope->kind != CM_IN_COMPONENT) cm_invalid(d, "only a component can define a resource, and a type cannot");
    uint32_t destructor = cm_read_presence(d, "a destructor")
                              ? cm_read_core_func(d, (wj_type[]){WJ_I32}, 1, WJ_VOID, "a destructor")
                              : WJ_NONE;
    cm_type *resource = cm_make_resource(d, &d->scope->exports, (wj_name){"", 0});
    resource->resource.is_defined = true;
    cm_emit(d, (cm_step){.action = CM_RESOURCE, .from = destructor, .type = resource});
    return resource;
}

static const cm_type *read_declarations(cm_decoder *d, cm_scope_kind kind) {
    cm_open_scope(d, kind);
    for (uint32_t left = wj_read_length(&d->reader, "declarations"); left > 0; left--) {
        d->reader.item = d->reader.at;
        uint8_t form = wj_read_byte(&d->reader);
        if (form > DECLARE_EXPORT || (form == DECLARE_IMPORT && kind == CM_IN_INSTANCE_TYPE))
            cm_refuse_byte(d, form, "a declaration");
        switch (form) {
        case DECLARE_CORE_TYPE: cm_read_core_type(d); break;
        case DECLARE_TYPE: cm_read_type(d); break;
        case DECLARE_ALIAS: cm_read_alias(d); break;
        case DECLARE_IMPORT: cm_read_import(d); break;
        default: cm_read_export_declaration(d); break;
        }
    }
    return cm_close_scope(d);
}

static const cm_type *read_form(cm_decoder *d, uint8_t form) {
    switch (form) {
    case RECORD_FORM: return read_some_members(d, WJ_WIT_RECORD);
    case VARIANT_FORM: return read_some_members(d, WJ_WIT_VARIANT);
    case TUPLE_FORM: return read_some_members(d, WJ_WIT_TUPLE);
    case FLAGS_FORM: return read_some_members(d, WJ_WIT_FLAGS);
    case ENUM_FORM: return read_some_members(d, WJ_WIT_ENUM);
    case LIST_FORM: return wrap(d, WJ_WIT_LIST, read_value_type(d));
    case OPTION_FORM: return cm_make_pair(d, WJ_WIT_OPTION, NULL, read_value_type(d));
    case RESULT_FORM: return read_result(d);
    case OWN_FORM: return wrap(d, WJ_WIT_OWN, cm_read_type_index(d, CM_SORT_TYPE, WJ_WIT_RESOURCE));
    case BORROW_FORM: return wrap(d, WJ_WIT_BORROW, cm_read_type_index(d, CM_SORT_TYPE, WJ_WIT_RESOURCE));
    case FUNC_FORM: return read_func(d);
    case RESOURCE_FORM: return read_resource(d);
    case COMPONENT_FORM: return read_declarations(d, CM_IN_COMPONENT_TYPE);
    case INSTANCE_FORM: return read_declarations(d, CM_IN_INSTANCE_TYPE);
    case FIXED_LIST_FORM: cm_refuse(d, "lists of a fixed length");
    case STREAM_FORM: cm_refuse(d, "async streams");
    case FUTURE_FORM: cm_refuse(d, "async futures");
    case MAP_FORM: cm_refuse(d, "maps");
    case ASYNC_FUNC_FORM: cm_refuse(d, "async functions");
    default: return primitive_of(d, form);
    }
}

void cm_read_type(cm_decoder *d) { cm_define(d, CM_SORT_TYPE, read_form(d, wj_read_byte(&d->reader)), WJ_NONE); }
