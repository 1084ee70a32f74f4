/* Values, to and from wjit's. A guest's externref is the address of its object. */
#include "internal.h"

void wasm_val_delete(wasm_val_t *value) {
    if (!value || !wasm_valkind_is_ref(value->kind)) return;
    wasm_ref_delete(value->of.ref);
    value->of.ref = NULL;
}

void wasm_val_copy(wasm_val_t *out, const wasm_val_t *value) {
    *out = *value;
    if (wasm_valkind_is_ref(out->kind)) wasm_ref_copy(out->of.ref);
}

static bool reference_to_guest(wasm_store_t *store, wasm_ref_t *object, wj_val *out) {
    if (!object) return true;
    if (out->type == WJ_FUNCREF) {
        if (object->kind == KIND_FUNC && object->store == store) out->ref = object->external.value.func;
    } else if (object->kind == KIND_GUEST_VALUE) {
        if (object->store == store) out->ref = object->guest_value;
    } else if (hold_object(store, object)) {
        out->ref = object;
    }
    return out->ref != NULL;
}

bool value_to_guest(wasm_store_t *store, const wasm_val_t *value, wj_type type, wj_val *out) {
    *out = (wj_val){.type = type, .ref = NULL};
    if (type == WJ_FUNCREF || type == WJ_EXTERNREF)
        return wasm_valkind_is_ref(value->kind) && reference_to_guest(store, value->of.ref, out);
    if (value->kind != kind_of_type(type) || value->kind > WASM_F64) return false;
    if (type == WJ_I32 || type == WJ_F32)
        out->i32 = value->of.i32;
    else
        out->i64 = value->of.i64;
    return true;
}

bool value_from_guest(wasm_store_t *store, wj_val value, wasm_val_t *out) {
    *out = (wasm_val_t){.kind = kind_of_type(value.type), .of.ref = NULL};
    switch (value.type) {
    case WJ_I32:
    case WJ_F32: out->of.i32 = value.i32; return true;
    case WJ_I64:
    case WJ_F64: out->of.i64 = value.i64; return true;
    case WJ_FUNCREF:
        if (value.ref) out->of.ref = object_for_extern(store, (wj_extern){.kind = WJ_EXTERN_FUNC, .func = value.ref});
        break;
    case WJ_EXTERNREF:
        if (value.ref) out->of.ref = object_for_externref(store, value.ref);
        break;
    default: return false;
    }
    return out->of.ref || !value.ref;
}
