/* Turns a name from a module into text that is safe to print. */
#include <stdio.h>
#include <string.h>

#include <wjit/wjit.h>

/* The length of the well-formed UTF-8 sequence at `bytes`, or 0. */
static size_t decode(const uint8_t *bytes, size_t size, uint32_t *point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *point = bytes[0];
    if (*point < 0x80) return 1;
    if (*point < 0xc0 || *point >= 0xf8) return 0;
    size_t length = *point >= 0xf0 ? 4 : *point >= 0xe0 ? 3 : 2;
    if (length > size) return 0;
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        *point = *point << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point < least[length] || *point > 0x10ffff || is_surrogate ? 0 : length;
}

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
        size_t length = decode(bytes, name.size - at, &point);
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
