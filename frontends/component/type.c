/* Lays out types for the canonical ABI, and shows them to the host. */
#include "frontends/component/type.h"

#define SCALAR(name, size, core) [name] = {.kind = (name), .layout = {size, size, 0, 1, {core}}}

const cm_type *cm_primitive(wj_wit_kind kind) {
    static const cm_type primitives[] = {
        SCALAR(WJ_WIT_BOOL, 1, WJ_I32),
        SCALAR(WJ_WIT_S8, 1, WJ_I32),
        SCALAR(WJ_WIT_U8, 1, WJ_I32),
        SCALAR(WJ_WIT_S16, 2, WJ_I32),
        SCALAR(WJ_WIT_U16, 2, WJ_I32),
        SCALAR(WJ_WIT_S32, 4, WJ_I32),
        SCALAR(WJ_WIT_U32, 4, WJ_I32),
        SCALAR(WJ_WIT_S64, 8, WJ_I64),
        SCALAR(WJ_WIT_U64, 8, WJ_I64),
        SCALAR(WJ_WIT_F32, 4, WJ_F32),
        SCALAR(WJ_WIT_F64, 8, WJ_F64),
        SCALAR(WJ_WIT_CHAR, 4, WJ_I32),
        [WJ_WIT_STRING] = {.kind = WJ_WIT_STRING, .has_pointer = true, .layout = {8, 4, 0, 2, {WJ_I32, WJ_I32}}},
    };
    return &primitives[kind];
}

/* Cases share their flat values, each in a type that can hold the bits of all. */
static wj_type join(wj_type a, wj_type b) {
    if (a == WJ_VOID || a == b) return b;
    return (a == WJ_I32 || a == WJ_F32) && (b == WJ_I32 || b == WJ_F32) ? WJ_I32 : WJ_I64;
}

/* Puts a part into the whole, at a byte offset and a flat position. */
static void place(cm_layout *whole, const cm_layout *part, uint64_t offset, uint32_t position) {
    uint64_t end = offset + part->size;
    uint32_t flat_end = position + part->flat_count;
    if (end > CM_MAX_VALUE_BYTES) end = CM_MAX_VALUE_BYTES + 1;
    if (end > whole->size) whole->size = (uint32_t)end;
    if (part->alignment > whole->alignment) whole->alignment = part->alignment;
    for (uint32_t at = position; at < flat_end && at < CM_MAX_FLAT_PARAMS; at++)
        whole->flat[at] = join(whole->flat[at], part->flat[at - position]);
    if (flat_end > CM_MAX_FLAT_PARAMS) flat_end = CM_MAX_FLAT_PARAMS + 1;
    if (flat_end > whole->flat_count) whole->flat_count = (uint8_t)flat_end;
}

static cm_layout layout_of_fields(const cm_type *type) {
    cm_layout whole = {.alignment = 1};
    for (uint32_t i = 0; i < type->count; i++) {
        const cm_layout *field = &cm_part(type, i)->layout;
        place(&whole, field, cm_align(whole.size, field->alignment), whole.flat_count);
    }
    whole.size = (uint32_t)cm_align(whole.size, whole.alignment);
    return whole;
}

static cm_layout layout_of_bits(uint32_t bits) {
    return cm_primitive(bits <= 8 ? WJ_WIT_U8 : bits <= 16 ? WJ_WIT_U16 : WJ_WIT_U32)->layout;
}

static cm_layout layout_of_cases(const cm_type *type) {
    cm_layout whole = layout_of_bits(type->count <= 1 << 8 ? 8 : type->count <= 1 << 16 ? 16 : 32);
    whole.tag_size = whole.alignment;
    for (uint32_t i = 0; i < type->count; i++)
        if (cm_part(type, i) && cm_part(type, i)->layout.alignment > whole.alignment)
            whole.alignment = cm_part(type, i)->layout.alignment;
    for (uint32_t i = 0; i < type->count; i++)
        if (cm_part(type, i)) place(&whole, &cm_part(type, i)->layout, whole.alignment, 1);
    whole.size = (uint32_t)cm_align(whole.size, whole.alignment);
    return whole;
}

void cm_complete_type(cm_type *type) {
    type->has_resource = type->kind == WJ_WIT_RESOURCE;
    type->has_borrow = type->kind == WJ_WIT_BORROW;
    type->has_pointer = type->kind == WJ_WIT_BYTES || type->kind == WJ_WIT_LIST;
    type->depth = 0;
    for (uint32_t i = 0; i < type->count; i++) {
        const cm_type *part = cm_part(type, i);
        if (!part) continue;
        type->has_resource |= part->has_resource;
        type->has_borrow |= part->has_borrow;
        type->has_pointer |= part->has_pointer;
        if (part->depth >= type->depth) type->depth = part->depth + 1;
    }
    switch (type->kind) {
    case WJ_WIT_BYTES:
    case WJ_WIT_LIST: type->layout = cm_primitive(WJ_WIT_STRING)->layout; break;
    case WJ_WIT_RECORD:
    case WJ_WIT_TUPLE: type->layout = layout_of_fields(type); break;
    case WJ_WIT_VARIANT ... WJ_WIT_RESULT: type->layout = layout_of_cases(type); break;
    case WJ_WIT_FLAGS: type->layout = layout_of_bits(type->count); break;
    case WJ_WIT_OWN:
    case WJ_WIT_BORROW: type->layout = layout_of_bits(32); break;
    default: break;
    }
}

const char *cm_kind_word(wj_wit_kind kind) {
    static const char words[][sizeof "core module"] = {
        "nothing", "bool",     "s8",      "u8",       "s16",       "u16",         "s32",      "u32",
        "s64",     "u64",      "f32",     "f64",      "char",      "string",      "list<u8>", "list",
        "record",  "tuple",    "variant", "enum",     "option",    "result",      "flags",    "own",
        "borrow",  "resource", "func",    "instance", "component", "core module", "core item"};
    return (unsigned)kind <= WJ_WIT_CORE ? words[kind] : "unknown";
}

wj_wit_kind wj_wit_type_kind(const wj_wit_type *type) { return type->kind; }

wj_name wj_wit_type_name(const wj_wit_type *type) { return type->name; }

const wj_wit_member *wj_wit_type_member(const wj_wit_type *type, size_t position) {
    return position < type->count ? &type->members[position] : NULL;
}
