/* Names of C++ and Rust without their template arguments. */
#include <ctype.h>

#include "core/objects/module.h"

enum { LONGEST_UNFOLDED = 32 << 10, LONGEST_KEPT_LIST = 8 };

static const char FOLDED[] = "<\u2026>";

/* Not the "<" of an operator's name, nor Rust's in `<T as Trait>::method`. */
static bool opens_arguments(const char *name, const char *at) {
    size_t before = (size_t)(at - name), word = strlen("operator");
    if (*at != '<' || before == 0 || (before >= word && strncmp(at - word, "operator", word) == 0)) return false;
    return isalnum((unsigned char)at[-1]) || strchr("_]", at[-1]) || (at[-1] == ' ' && before > 1 && at[-2] == '<');
}

/* Just past the ">" that closes a "<", or else the end. */
static const char *skip_arguments(const char *at) {
    for (size_t depth = 0; *at; at++) {
        if (*at == '<') depth++;
        if (*at == '>' && at[-1] != '-' && --depth == 0) return at + 1;
    }
    return at;
}

/* Template arguments can fill a line many times over, and the function's own name comes after them. A short list stays.
 */
static void fold_templates(char *name) {
    char *to = name;
    for (const char *from = name; *from;) {
        *to = *from;
        const char *end = opens_arguments(name, to) ? skip_arguments(from) : from;
        if (end - from > LONGEST_KEPT_LIST) {
            to = mempcpy(to, FOLDED, strlen(FOLDED));
            from = end;
        } else {
            to++, from++;
        }
    }
    *to = '\0';
}

char *wj_function_folded_name(const wj_function *function, char *buffer, size_t capacity) {
    char whole[LONGEST_UNFOLDED];
    fold_templates(wj_function_plain_name(function, whole, sizeof whole));
    return wj_text_escape(whole, buffer, capacity);
}
