/* Turns a name from a module into text that is safe to print. */
#include "core/base/name.h"

#include <stdio.h>

#include <wjit/component.h>

#include "core/base/utf8.h"

/* Besides the control characters proper: those that break a line or reorder what follows. */
static bool is_control(uint32_t point) {
    return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

char *wj_name_escape(wj_name name, char *buffer, size_t capacity) {
    static const char ellipsis[] = "...";
    if (capacity == 0) return buffer;
    size_t used = 0;
    size_t cut = 0; /* the last boundary between characters that leaves room for the ellipsis */
    for (size_t at = 0; at < name.size;) {
        const uint8_t *bytes = (const uint8_t *)name.bytes + at;
        uint32_t point = 0;
        size_t length = wj_utf8_decode(bytes, name.size - at, &point);
        char escape[sizeof "\\xff"];
        bool escaped = length == 0 || is_control(point);
        size_t width = escaped ? (size_t)snprintf(escape, sizeof escape, "\\x%02x", bytes[0]) : length;
        if (used + width >= capacity) {
            snprintf(buffer + cut, capacity - cut, "%s", ellipsis);
            return buffer;
        }
        memcpy(buffer + used, escaped ? (const void *)escape : bytes, width);
        used += width;
        at += escaped ? 1 : length;
        if (used + sizeof ellipsis <= capacity) cut = used;
    }
    buffer[used] = '\0';
    return buffer;
}

bool wj_name_is_utf8(wj_name text) { return wj_utf8_is_valid(text); }

char *wj_name_function(wj_name name, uint32_t index, char *buffer, size_t capacity) {
    if (name.size != 0) return wj_name_escape(name, buffer, capacity);
    snprintf(buffer, capacity, "func[%u]", index);
    return buffer;
}
