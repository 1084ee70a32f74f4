/* Names and other text from outside, on their way into a message. */
#ifndef WJIT_CORE_NAME_H
#define WJIT_CORE_NAME_H

#include <string.h>

#include <wjit/wjit.h>

enum { WJ_NAME_CAPACITY = 256 }; /* for a name as it is shown */

static inline wj_name wj_name_of(const char *text) { return (wj_name){text, strlen(text)}; }

/* wj_name_escape, for terminated text. */
static inline char *wj_text_escape(const char *text, char *buffer, size_t capacity) {
    return wj_name_escape(wj_name_of(text), buffer, capacity);
}

#endif
