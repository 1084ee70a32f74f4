/* The vectors, and how each kind of item is copied and deleted. */
#include "internal.h"

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression): the arguments are types, often pointers. */

/* `duplicate` is a statement that sets `*to` from `*from`, and `discard` one that deletes `*item`. Taking the items is
 * a promise, so without room they are deleted. */
#define DEFINE_VECTOR(name, item_type, duplicate, discard)                                                             \
    static void delete_##name##s(item_type *items, size_t size) {                                                      \
        for (item_type *item = items; size-- > 0; item++) discard;                                                     \
    }                                                                                                                  \
    void wasm_##name##_vec_new_empty(wasm_##name##_vec_t *out) { *out = (wasm_##name##_vec_t){0, NULL}; }              \
    void wasm_##name##_vec_new_uninitialized(wasm_##name##_vec_t *out, size_t size) {                                  \
        out->data = size ? calloc(size, sizeof(item_type)) : NULL;                                                     \
        out->size = out->data ? size : 0;                                                                              \
    }                                                                                                                  \
    void wasm_##name##_vec_new(wasm_##name##_vec_t *out, size_t size, item_type const *items) {                        \
        wasm_##name##_vec_new_uninitialized(out, size);                                                                \
        if (out->data)                                                                                                 \
            memcpy(out->data, items, size * sizeof(item_type));                                                        \
        else                                                                                                           \
            delete_##name##s((item_type *)items, size);                                                                \
    }                                                                                                                  \
    void wasm_##name##_vec_copy(wasm_##name##_vec_t *out, const wasm_##name##_vec_t *vector) {                         \
        wasm_##name##_vec_t made;                                                                                      \
        wasm_##name##_vec_new_uninitialized(&made, vector->size);                                                      \
        item_type const *from = vector->data;                                                                          \
        item_type *to = made.data;                                                                                     \
        for (size_t left = made.size; left-- > 0; from++, to++) duplicate;                                             \
        *out = made;                                                                                                   \
    }                                                                                                                  \
    void wasm_##name##_vec_delete(wasm_##name##_vec_t *vector) {                                                       \
        if (!vector) return;                                                                                           \
        delete_##name##s(vector->data, vector->data ? vector->size : 0);                                               \
        free(vector->data);                                                                                            \
        wasm_##name##_vec_new_empty(vector);                                                                           \
    }

#define DEFINE_POINTERS(name)                                                                                          \
    DEFINE_VECTOR(name, wasm_##name##_t *, *to = wasm_##name##_copy(*from), wasm_##name##_delete(*item))

DEFINE_VECTOR(byte, wasm_byte_t, *to = *from, (void)item)
DEFINE_VECTOR(val, wasm_val_t, wasm_val_copy(to, from), wasm_val_delete(item))
DEFINE_POINTERS(valtype)
DEFINE_POINTERS(functype)
DEFINE_POINTERS(globaltype)
DEFINE_POINTERS(tabletype)
DEFINE_POINTERS(memorytype)
DEFINE_POINTERS(tagtype)
DEFINE_POINTERS(externtype)
DEFINE_POINTERS(importtype)
DEFINE_POINTERS(exporttype)
DEFINE_POINTERS(frame)
DEFINE_POINTERS(extern)

/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */
