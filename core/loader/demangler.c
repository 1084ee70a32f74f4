/* Loads demangle.so at first need. Without it, names stay as they are. */
#include "core/loader/demangler.h"

#include <string.h>

enum { LONGEST_NAME = 4096 }; /* mangled or not */

static const wj_demangler_table *load(wj_demangler *demangler) {
    static const wj_library_kind kind = {"tool", "tools", "wjit_tool", sizeof(wj_demangler_table)};
    pthread_mutex_lock(&demangler->lock);
    wj_error *error = demangler->settled ? NULL : wj_library_open(&kind, NULL, "demangle", &demangler->library);
    demangler->settled = !error || wj_error_get_kind(error) != WJ_ERROR_RESOURCE;
    const wj_library_table *table = demangler->library.table;
    pthread_mutex_unlock(&demangler->lock);
    wj_error_free(error);
    return (const wj_demangler_table *)table;
}

static bool looks_mangled(wj_name name) {
    return name.size > 2 && name.size < LONGEST_NAME && name.bytes[0] == '_' &&
           (name.bytes[1] == 'Z' || name.bytes[1] == 'R') && !memchr(name.bytes, '\0', name.size);
}

char *wj_demangle(wj_demangler *demangler, wj_name name, char *buffer, size_t capacity) {
    const wj_demangler_table *table = looks_mangled(name) ? load(demangler) : NULL;
    if (!table) return wj_name_escape(name, buffer, capacity);
    char symbol[LONGEST_NAME];
    char plain[LONGEST_NAME];
    *(char *)mempcpy(symbol, name.bytes, name.size) = '\0';
    size_t size = table->demangle(symbol, plain, sizeof plain);
    return wj_name_escape(size ? (wj_name){plain, size} : name, buffer, capacity);
}
