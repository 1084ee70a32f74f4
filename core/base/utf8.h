/* Reading and writing UTF-8. */
#ifndef WJIT_CORE_UTF8_H
#define WJIT_CORE_UTF8_H

#include <wjit/wjit.h>

static inline bool wj_is_unicode_scalar(uint64_t point) {
    return point < 0xd800 || (point > 0xdfff && point <= 0x10ffff);
}

/* The length of the well-formed sequence that starts `text`, which is not empty; or 0, and then `*point` is its first
 * byte. */
static inline uint32_t wj_utf8_decode(const void *text, size_t size, uint32_t *point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = text;
    *point = bytes[0];
    if (bytes[0] < 0x80) return 1;
    uint32_t length = bytes[0] < 0xc0 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : bytes[0] < 0xf8 ? 4 : 0;
    if (length == 0 || length > size) return 0;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (uint32_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < least[length] || !wj_is_unicode_scalar(value)) return 0;
    *point = value;
    return length;
}

/* Writes up to 4 bytes, and returns how many. */
static inline uint32_t wj_utf8_encode(uint32_t character, char *bytes) {
    static const uint8_t marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    uint32_t length = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (uint32_t i = length - 1; i > 0; i--, character >>= 6) bytes[i] = (char)(0x80 | (character & 0x3f));
    bytes[0] = (char)(marks[length] | character);
    return length;
}

static inline bool wj_utf8_is_valid(wj_name text) {
    uint32_t point = 0;
    for (size_t at = 0, length = 0; at < text.size; at += length) {
        length = wj_utf8_decode(text.bytes + at, text.size - at, &point);
        if (length == 0) return false;
    }
    return true;
}

#endif
