/* Loads Jansson, and smooths its handling of failure. */
#include "core/profile/json.h"

#include <dlfcn.h>

#include "core/base/error.h"

static const char LIBRARY[] = "libjansson.so.4";

wj_error *wj_json_open(wj_json *json) {
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
    bool complete = library != NULL;
#define FIND(name) complete = complete && (json->name = dlsym(library, "json_" #name));
    WJ_JSON_FUNCTIONS(FIND)
#undef FIND
    if (library) dlclose(library);
    if (complete) return NULL;
    return wj_error_new(WJ_ERROR_PLUGIN, "profiles and reports need %s, from Debian's package libjansson4", LIBRARY);
}

/* Jansson's own json_decref is inline, and would link this file with the library. */
void wj_json_release(const wj_json *json, json_t *value) {
    if (value && value->refcount != SIZE_MAX && --value->refcount == 0) json->delete (value);
}

json_t *wj_json_append(const wj_json *json, json_t *array, json_t *item) {
    if (json->array_append_new(array, item) == 0) return array;
    wj_json_release(json, array);
    return NULL;
}

json_t *wj_json_set(const wj_json *json, json_t *object, const char *key, json_t *item) {
    if (json->object_set_new(object, key, item) == 0) return object;
    wj_json_release(json, object);
    return NULL;
}

/* A "<" can only be inside a string. */
static int write_text(const char *text, size_t size, void *stream) {
    for (size_t i = 0; i < size; i++)
        if ((text[i] == '<' ? fputs_unlocked("\\u003c", stream) : fputc_unlocked(text[i], stream)) == EOF) return -1;
    return 0;
}

bool wj_json_write(const wj_json *json, json_t *value, FILE *stream) {
    bool written = value && json->dump_callback(value, write_text, stream, JSON_COMPACT | JSON_ENCODE_ANY) == 0;
    wj_json_release(json, value);
    return written;
}
