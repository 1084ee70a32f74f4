/* Types never change. So a value's type is an entry of one table, and a copy of any other is one more owner of it. */
#include "internal.h"

struct wasm_valtype_t {
    wasm_valkind_t kind;
    wj_type type;
    char letter;
};

/* The last stands for every other type of wjit's. */
static const wasm_valtype_t VALUE_TYPES[] = {
    {WASM_I32, WJ_I32, 'i'},         {WASM_I64, WJ_I64, 'l'},
    {WASM_F32, WJ_F32, 'f'},         {WASM_F64, WJ_F64, 'd'},
    {WASM_V128, WJ_V128, 'v'},       {WASM_EXTERNREF, WJ_EXTERNREF, 'e'},
    {WASM_FUNCREF, WJ_FUNCREF, 'r'}, {WJIT_WASM_OTHER_REF, WJ_VOID, '?'},
};

enum { VALUE_TYPE_COUNT = sizeof VALUE_TYPES / sizeof VALUE_TYPES[0] };

/* Each of the five kinds is one of these. So is an import or an export, which has `inner` for its type. */
struct wasm_externtype_t {
    size_t owners; /* atomic */
    wasm_externkind_t kind;
    wasm_mutability_t mutability;
    wasm_limits_t limits;
    const wasm_valtype_t *content;
    wasm_valtype_vec_t params, results;
    wasm_name_t module, name;
    wasm_externtype_t *inner; /* of a tag too */
};

static const wasm_externtype_t *parts_of(const void *type) { return type; }

/* ---- Value types. */

wasm_valtype_t *wasm_valtype_new(wasm_valkind_t kind) {
    for (const wasm_valtype_t *each = VALUE_TYPES; each < VALUE_TYPES + VALUE_TYPE_COUNT; each++)
        if (each->kind == kind) return (wasm_valtype_t *)each;
    return NULL;
}

static wasm_valtype_t *describe_value(wj_type type) {
    const wasm_valtype_t *each = VALUE_TYPES;
    while (each->type != type && each->type != WJ_VOID) each++;
    return (wasm_valtype_t *)each;
}

wasm_valtype_t *wasm_valtype_copy(const wasm_valtype_t *type) { return (wasm_valtype_t *)type; }

void wasm_valtype_delete(wasm_valtype_t *owned) { (void)owned; }

wasm_valkind_t wasm_valtype_kind(const wasm_valtype_t *type) { return type->kind; }

wasm_valkind_t kind_of_type(wj_type type) { return describe_value(type)->kind; }

wj_type plain_type_of(const wasm_valtype_t *type) { return type->type; }

char letter_of_type(const wasm_valtype_t *type) { return type ? type->letter : '?'; }

/* ---- The others. */

static void delete_parts(wasm_externtype_t *parts) {
    wasm_valtype_vec_delete(&parts->params);
    wasm_valtype_vec_delete(&parts->results);
    wasm_name_delete(&parts->module);
    wasm_name_delete(&parts->name);
}

void wasm_externtype_delete(wasm_externtype_t *owned) {
    while (owned && drop_owner(&owned->owners)) {
        wasm_externtype_t *inner = owned->inner;
        delete_parts(owned);
        free(owned);
        owned = inner;
    }
}

wasm_externtype_t *wasm_externtype_copy(const wasm_externtype_t *type) {
    wasm_externtype_t *same = (wasm_externtype_t *)type;
    if (same) add_owner(&same->owners);
    return same;
}

/* Takes the parts. */
static void *make(wasm_externtype_t parts, bool is_whole) {
    wasm_externtype_t *made = is_whole ? malloc(sizeof *made) : NULL;
    parts.owners = 1;
    if (made) return memcpy(made, &parts, sizeof parts);
    delete_parts(&parts);
    wasm_externtype_delete(parts.inner);
    return NULL;
}

/* Leaves the caller's empty, so that deleting it as well does no harm. */
#define TAKE(vector)                                                                                                   \
    ({                                                                                                                 \
        __typeof__(*(vector)) taken_ = *(vector);                                                                      \
        memset(vector, 0, sizeof taken_);                                                                              \
        taken_;                                                                                                        \
    })

wasm_functype_t *wasm_functype_new(wasm_valtype_vec_t *params, wasm_valtype_vec_t *results) {
    return make((wasm_externtype_t){.kind = WASM_EXTERN_FUNC, .params = TAKE(params), .results = TAKE(results)}, true);
}

wasm_globaltype_t *wasm_globaltype_new(wasm_valtype_t *content, wasm_mutability_t mutability) {
    return make((wasm_externtype_t){.kind = WASM_EXTERN_GLOBAL, .content = content, .mutability = mutability}, content);
}

wasm_tabletype_t *wasm_tabletype_new(wasm_valtype_t *element, const wasm_limits_t *limits) {
    return make((wasm_externtype_t){.kind = WASM_EXTERN_TABLE, .content = element, .limits = *limits}, element);
}

wasm_memorytype_t *wasm_memorytype_new(const wasm_limits_t *limits) {
    return make((wasm_externtype_t){.kind = WASM_EXTERN_MEMORY, .limits = *limits}, true);
}

wasm_tagtype_t *wasm_tagtype_new(wasm_functype_t *type) {
    return make((wasm_externtype_t){.kind = WASM_EXTERN_TAG, .inner = wasm_functype_as_externtype(type)}, type);
}

wasm_importtype_t *wasm_importtype_new(wasm_name_t *module_name, wasm_name_t *name, wasm_externtype_t *type) {
    return make((wasm_externtype_t){.module = TAKE(module_name), .name = TAKE(name), .inner = type}, type);
}

wasm_exporttype_t *wasm_exporttype_new(wasm_name_t *name, wasm_externtype_t *type) {
    return make((wasm_externtype_t){.name = TAKE(name), .inner = type}, type);
}

#define DEFINE_TYPE(name)                                                                                              \
    void wasm_##name##_delete(wasm_##name##_t *owned) { wasm_externtype_delete((wasm_externtype_t *)owned); }          \
    wasm_##name##_t *wasm_##name##_copy(const wasm_##name##_t *type) {                                                 \
        return (wasm_##name##_t *)wasm_externtype_copy(parts_of(type));                                                \
    }
#define DEFINE_EXTERN_TYPE(name, number) DEFINE_TYPE(name) DEFINE_CASTS(name, externtype, object->kind == (number))

// clang-format off
DEFINE_EXTERN_TYPE(functype, WASM_EXTERN_FUNC)
DEFINE_EXTERN_TYPE(globaltype, WASM_EXTERN_GLOBAL)
DEFINE_EXTERN_TYPE(tabletype, WASM_EXTERN_TABLE)
DEFINE_EXTERN_TYPE(memorytype, WASM_EXTERN_MEMORY)
DEFINE_EXTERN_TYPE(tagtype, WASM_EXTERN_TAG)
DEFINE_TYPE(importtype)
DEFINE_TYPE(exporttype)

wasm_externkind_t wasm_externtype_kind(const wasm_externtype_t *type) { return type->kind; }
// clang-format on
const wasm_valtype_vec_t *wasm_functype_params(const wasm_functype_t *type) { return &parts_of(type)->params; }
const wasm_valtype_vec_t *wasm_functype_results(const wasm_functype_t *type) { return &parts_of(type)->results; }
const wasm_valtype_t *wasm_globaltype_content(const wasm_globaltype_t *type) { return parts_of(type)->content; }
wasm_mutability_t wasm_globaltype_mutability(const wasm_globaltype_t *type) { return parts_of(type)->mutability; }
const wasm_valtype_t *wasm_tabletype_element(const wasm_tabletype_t *type) { return parts_of(type)->content; }
const wasm_limits_t *wasm_tabletype_limits(const wasm_tabletype_t *type) { return &parts_of(type)->limits; }
const wasm_limits_t *wasm_memorytype_limits(const wasm_memorytype_t *type) { return &parts_of(type)->limits; }
const wasm_functype_t *wasm_tagtype_functype(const wasm_tagtype_t *type) { return (void *)parts_of(type)->inner; }
const wasm_name_t *wasm_importtype_module(const wasm_importtype_t *import_type) {
    return &parts_of(import_type)->module;
}
const wasm_name_t *wasm_importtype_name(const wasm_importtype_t *import_type) { return &parts_of(import_type)->name; }
const wasm_externtype_t *wasm_importtype_type(const wasm_importtype_t *import_type) {
    return parts_of(import_type)->inner;
}
const wasm_name_t *wasm_exporttype_name(const wasm_exporttype_t *export_type) { return &parts_of(export_type)->name; }
const wasm_externtype_t *wasm_exporttype_type(const wasm_exporttype_t *export_type) {
    return parts_of(export_type)->inner;
}

/* ---- From wjit's types. */

wasm_externkind_t kind_of_extern(wj_extern_kind kind) {
    switch (kind) {
    case WJ_EXTERN_FUNC: return WASM_EXTERN_FUNC;
    case WJ_EXTERN_GLOBAL: return WASM_EXTERN_GLOBAL;
    case WJ_EXTERN_TABLE: return WASM_EXTERN_TABLE;
    case WJ_EXTERN_MEMORY: return WASM_EXTERN_MEMORY;
    case WJ_EXTERN_TAG: break;
    }
    return WASM_EXTERN_TAG;
}

static wasm_valtype_vec_t describe_values(const wj_type *types, uint32_t count) {
    wasm_valtype_vec_t made;
    wasm_valtype_vec_new_uninitialized(&made, count);
    for (size_t i = 0; i < made.size; i++) made.data[i] = describe_value(types[i]);
    return made;
}

static wasm_externtype_t *describe_function(const wj_functype *type) {
    wasm_externtype_t parts = {.kind = WASM_EXTERN_FUNC,
                               .params = describe_values(type->params, type->param_count),
                               .results = describe_values(type->results, type->result_count)};
    return make(parts, parts.params.size == type->param_count && parts.results.size == type->result_count);
}

/* A 64-bit table or memory may have limits that do not fit. */
static uint32_t clamp(uint64_t size) { return size < UINT32_MAX ? (uint32_t)size : UINT32_MAX; }

wasm_externtype_t *describe_extern(wj_extern_type type) {
    if (type.kind == WJ_EXTERN_FUNC) return describe_function(type.functype);
    if (type.kind == WJ_EXTERN_TAG) return (void *)wasm_tagtype_new((void *)describe_function(type.functype));
    wasm_externtype_t parts = {
        .kind = kind_of_extern(type.kind),
        .mutability = type.is_mutable ? WASM_VAR : WASM_CONST,
        .limits = {clamp(type.limits.min), type.limits.has_max ? clamp(type.limits.max) : wasm_limits_max_default},
        .content = describe_value(type.type)};
    return make(parts, true);
}
