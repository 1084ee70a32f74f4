/* Checks a value that the host made against its type, so that lowering can rely on it. */
#include "core/base/error.h"
#include "core/base/utf8.h"
#include "frontends/component/runtime.h"

#define WRONG_VALUE "a value from the host must be of type %s, but is %s"

/* A wrong result is a trap, since a guest has run by then. */
static __attribute__((noreturn, noinline)) void refuse(cm_call *call, const cm_type *type, const char *found) {
    call->moved.count = call->arrived; /* the host keeps its handles */
    if (call->host.allocate) cm_trap(call, WRONG_VALUE, cm_show_type(type), found);
    cm_fail(call, wj_error_new(WJ_ERROR_USAGE, WRONG_VALUE, cm_show_type(type), found));
}

/* Where there are handles the parts are copied, so that each can be given its number. */
static wj_wit_value check_parts(cm_call *call, const cm_func *func, const cm_type *type, wj_wit_value value,
                                uint32_t count) {
    wj_wit_value *copies = type->has_resource ? WJ_NEW(&call->arena, wj_wit_value, count) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t member = type->kind == WJ_WIT_LIST ? 0 : type->kind >= WJ_WIT_VARIANT ? value.index : i;
        wj_wit_value part = cm_check_host_value(call, func, cm_part(type, member), value.items[i]);
        if (copies) copies[i] = part;
    }
    if (copies) value.items = copies;
    return value;
}

static wj_wit_value check_case(cm_call *call, const cm_func *func, const cm_type *type, wj_wit_value value) {
    if (value.index >= type->count) refuse(call, type, "past its last case");
    const cm_type *payload = cm_part(type, value.index);
    if (!payload != !value.payload) refuse(call, type, payload ? "without its payload" : "with a needless payload");
    return payload ? check_parts(call, func, type, value, 1) : value;
}

static wj_wit_value check_handle(cm_call *call, const cm_func *func, const cm_type *type, wj_wit_value value) {
    const cm_resource *resource = cm_resource_in(func->side.instance, cm_part(type, 0));
    if (resource && !resource->owner && value.resource == 0) value.resource = resource->number;
    if (!resource || value.resource != resource->number) refuse(call, type, "a handle for another resource");
    if (type->kind == WJ_WIT_OWN) WJ_PUSH(&call->arena, call->moved, value);
    return value;
}

static bool is_in_range(const cm_type *type, uint64_t bits) {
    switch (type->kind) {
    case WJ_WIT_BOOL: return bits <= 1;
    case WJ_WIT_S8 ... WJ_WIT_U64: return cm_integer_fits(bits, type->layout.size, cm_is_signed(type->kind));
    case WJ_WIT_CHAR: return wj_is_unicode_scalar(bits);
    case WJ_WIT_FLAGS: return bits >> type->count == 0;
    default: return true;
    }
}

wj_wit_value cm_check_host_value(cm_call *call, const cm_func *func, const cm_type *type, wj_wit_value value) {
    if (value.kind != type->kind) refuse(call, type, cm_kind_word(value.kind));
    if (type->kind >= WJ_WIT_STRING && type->kind <= WJ_WIT_TUPLE && value.count && !value.items)
        refuse(call, type, "NULL");
    switch (type->kind) {
    case WJ_WIT_STRING:
        if (!wj_name_is_utf8((wj_name){value.text, value.count})) refuse(call, type, "not UTF-8");
        return value;
    case WJ_WIT_LIST ... WJ_WIT_TUPLE:
        if (type->kind != WJ_WIT_LIST && value.count != type->count) refuse(call, type, "of another length");
        return check_parts(call, func, type, value, value.count);
    case WJ_WIT_VARIANT ... WJ_WIT_RESULT: return check_case(call, func, type, value);
    case WJ_WIT_OWN:
    case WJ_WIT_BORROW: return check_handle(call, func, type, value);
    default:
        if (!is_in_range(type, value.u)) refuse(call, type, "out of range");
        return value;
    }
}
