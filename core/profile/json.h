/* Jansson, loaded only when there is JSON to read or write, so that a plain run does not pay for it. */
#ifndef WJIT_CORE_JSON_H
#define WJIT_CORE_JSON_H

#include <jansson.h>

#include <wjit/wjit.h>

#define WJ_JSON_FUNCTIONS(X)                                                                                           \
    X(array)                                                                                                           \
    X(array_append_new)                                                                                                \
    X(array_get)                                                                                                       \
    X(array_size)                                                                                                      \
    X(delete)                                                                                                          \
    X(dump_callback)                                                                                                   \
    X(integer)                                                                                                         \
    X(loadb)                                                                                                           \
    X(number_value)                                                                                                    \
    X(object)                                                                                                          \
    X(object_set_new)                                                                                                  \
    X(object_get)                                                                                                      \
    X(pack)                                                                                                            \
    X(string_length)                                                                                                   \
    X(string_value)

/* Each member is Jansson's function json_MEMBER. */
typedef struct wj_json {
#define WJ_JSON_MEMBER(name) __typeof__(json_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    WJ_JSON_FUNCTIONS(WJ_JSON_MEMBER)
#undef WJ_JSON_MEMBER
} wj_json;

/* The library stays loaded, so there is nothing to close. */
wj_error *wj_json_open(wj_json *json);

/* Gives up a value that is in no container. Takes NULL too. */
void wj_json_release(const wj_json *json, json_t *value);

/* Moves `item` to the end of `array`, and returns that. If either is NULL, or memory runs out, it releases both and
 * returns NULL, so that only the last result of a series needs a check. */
json_t *wj_json_append(const wj_json *json, json_t *array, json_t *item);

/* The same for a member of an object. */
json_t *wj_json_set(const wj_json *json, json_t *object, const char *key, json_t *item);

/* Writes a value on one line, and releases it. No "<" appears, so the text is safe inside an HTML script element.
 * Returns false for NULL, or without memory. */
bool wj_json_write(const wj_json *json, json_t *value, FILE *stream);

/* The largest count that every JSON tool keeps exactly. */
#define WJ_JSON_MAX_COUNT (UINT64_C(1) << 53)

static inline json_int_t wj_json_count(uint64_t count) {
    return (json_int_t)(count < WJ_JSON_MAX_COUNT ? count : WJ_JSON_MAX_COUNT);
}

#endif
