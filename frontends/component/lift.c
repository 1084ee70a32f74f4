/* Reads values from a guest, by the canonical ABI.
 *
 * Nothing of the guest's is trusted. Each range is checked before it is read, and everything is copied, text before it
 * is validated; so the values stay good whatever the guest's memory does afterwards. */
#include "core/base/utf8.h"
#include "frontends/component/runtime.h"

static void check_range(cm_call *call, const cm_side *side, uint32_t address, uint64_t size, uint32_t alignment,
                        const char *what) {
    size_t memory_size = 0;
    wj_memory_data(side->memory, &memory_size);
    if (address % alignment)
        cm_trap(call, "unaligned pointer: a %s at 0x%x must be aligned to %u bytes", what, address, alignment);
    if (address + size > memory_size)
        cm_trap(call, "%s content out-of-bounds: %llu bytes at 0x%x, in a memory of %zu", what,
                (unsigned long long)size, address, memory_size);
    if (size > CM_MAX_VALUE_BYTES) cm_trap(call, "a %s cannot take more than %u bytes", what, CM_MAX_VALUE_BYTES);
}

cm_place cm_place_at(cm_call *call, const cm_side *side, uint32_t address, const cm_type *type, uint32_t count) {
    check_range(call, side, address, (uint64_t)count * type->layout.size, type->layout.alignment,
                count == 1 ? "value" : "list");
    return (cm_place){.address = address};
}

static const uint8_t *bytes_at(const cm_side *side, uint32_t address) {
    return wj_memory_data(side->memory, NULL) + address;
}

/* From a slot it gives at least 32 bits, whatever the size. */
static uint64_t read_bits(const cm_side *side, cm_place place, uint32_t size) {
    if (place.flat) return size == sizeof(uint64_t) ? place.flat->i64 : place.flat->i32;
    uint64_t bits = 0;
    memcpy(&bits, bytes_at(side, place.address), size);
    return bits;
}

static void *allocate(cm_call *call, uint64_t size) {
    call->store->lifted_bytes += cm_align(size, sizeof(void *));
    if (call->store->lifted_bytes > CM_MAX_CALL_BYTES)
        cm_trap(call, "the values of the running calls are too large: wjit's limit is %u bytes", CM_MAX_CALL_BYTES);
    return WJ_NEW(&call->arena, char, size);
}

/* ---- Strings, which all become UTF-8. */

static wj_wit_value lift_utf8(cm_call *call, const uint8_t *bytes, uint32_t size) {
    char *text = allocate(call, size + 1);
    if (size) memcpy(text, bytes, size);
    text[size] = '\0';
    if (!wj_name_is_utf8((wj_name){text, size})) cm_trap(call, "invalid utf-8 in a string");
    return (wj_wit_value){WJ_WIT_STRING, .count = size, .text = text};
}

static uint32_t read_unit(const uint8_t *units, uint32_t position, uint32_t width) {
    return width == 1 ? units[position] : units[2 * position] | (uint32_t)units[2 * position + 1] << 8;
}

/* From Latin-1, whose units have a width of 1, or from UTF-16. */
static wj_wit_value transcode(cm_call *call, const uint8_t *units, uint32_t count, uint32_t width) {
    char *text = allocate(call, (uint64_t)count * (width + 1) + 1);
    uint32_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t point = read_unit(units, i, width);
        if (point >= 0xd800 && point < 0xdc00 && i + 1 < count) {
            uint32_t low = read_unit(units, ++i, width);
            if (low >= 0xdc00 && low < 0xe000) point = 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
        }
        if (!wj_is_unicode_scalar(point)) cm_trap(call, "invalid utf-16 in a string: half of a surrogate pair");
        size += wj_utf8_encode(point, text + size);
    }
    text[size] = '\0';
    return (wj_wit_value){WJ_WIT_STRING, .count = size, .text = text};
}

static wj_wit_value lift_string(cm_call *call, const cm_side *side, uint32_t address, uint32_t count) {
    bool is_tagged = side->encoding == CM_LATIN1_OR_UTF16 && count & CM_UTF16_TAG;
    uint32_t width = is_tagged || side->encoding == CM_UTF16 ? 2 : 1;
    if (is_tagged) count &= ~CM_UTF16_TAG;
    check_range(call, side, address, (uint64_t)count * width, side->encoding == CM_UTF8 ? 1 : 2, "string");
    const uint8_t *units = bytes_at(side, address);
    return side->encoding == CM_UTF8 ? lift_utf8(call, units, count) : transcode(call, units, count, width);
}

/* ---- The rest. */

static wj_wit_value lift_list(cm_call *call, const cm_side *side, const cm_type *type, uint32_t address,
                              uint32_t count) {
    const cm_type *element = cm_part(type, 0);
    cm_place cursor = cm_place_at(call, side, address, element, count);
    if (type->kind == WJ_WIT_BYTES) {
        uint8_t *bytes = allocate(call, count);
        if (count) memcpy(bytes, bytes_at(side, address), count);
        return (wj_wit_value){WJ_WIT_BYTES, .count = count, .bytes = bytes};
    }
    wj_wit_value *items = allocate(call, count * sizeof *items);
    for (uint32_t i = 0; i < count; i++) items[i] = cm_lift(call, side, element, cm_next_field(&cursor, element));
    return (wj_wit_value){WJ_WIT_LIST, .count = count, .items = items};
}

static wj_wit_value lift_range(cm_call *call, const cm_side *side, const cm_type *type, cm_place cursor) {
    const cm_type *u32 = cm_primitive(WJ_WIT_U32);
    uint32_t address = (uint32_t)read_bits(side, cm_next_field(&cursor, u32), sizeof address);
    uint32_t count = (uint32_t)read_bits(side, cursor, sizeof count);
    return type->kind == WJ_WIT_STRING ? lift_string(call, side, address, count)
                                       : lift_list(call, side, type, address, count);
}

static wj_wit_value lift_fields(cm_call *call, const cm_side *side, const cm_type *type, cm_place cursor) {
    wj_wit_value *items = allocate(call, type->count * sizeof *items);
    for (uint32_t i = 0; i < type->count; i++)
        items[i] = cm_lift(call, side, cm_part(type, i), cm_next_field(&cursor, cm_part(type, i)));
    return (wj_wit_value){type->kind, .count = type->count, .items = items};
}

static wj_wit_value lift_case(cm_call *call, const cm_side *side, const cm_type *type, cm_place place) {
    uint32_t index = (uint32_t)read_bits(side, place, type->layout.tag_size);
    if (index >= type->count) cm_trap(call, "invalid variant discriminant %u, for %u cases", index, type->count);
    wj_wit_value *payload = cm_part(type, index) ? allocate(call, sizeof *payload) : NULL;
    if (payload) *payload = cm_lift(call, side, cm_part(type, index), cm_payload_place(place, type));
    return (wj_wit_value){type->kind, .index = index, .payload = payload};
}

static wj_wit_value lift_scalar(cm_call *call, const cm_side *side, const cm_type *type, cm_place place) {
    uint64_t bits = read_bits(side, place, type->layout.size);
    uint32_t unused = 64 - (type->kind == WJ_WIT_FLAGS ? type->count : 8 * type->layout.size);
    if (type->kind == WJ_WIT_OWN || type->kind == WJ_WIT_BORROW)
        return cm_lift_handle(call, side->instance, type, (uint32_t)bits);
    if (type->kind == WJ_WIT_CHAR && !wj_is_unicode_scalar(bits))
        cm_trap(call, "invalid `char` bit pattern 0x%x", (uint32_t)bits);
    if (type->kind == WJ_WIT_BOOL) bits = bits != 0;
    bits = cm_is_signed(type->kind) ? (uint64_t)((int64_t)(bits << unused) >> unused) : bits << unused >> unused;
    return (wj_wit_value){type->kind, .u = bits};
}

wj_wit_value cm_lift(cm_call *call, const cm_side *side, const cm_type *type, cm_place place) {
    switch (type->kind) {
    case WJ_WIT_STRING ... WJ_WIT_LIST: return lift_range(call, side, type, place);
    case WJ_WIT_RECORD:
    case WJ_WIT_TUPLE: return lift_fields(call, side, type, place);
    case WJ_WIT_VARIANT ... WJ_WIT_RESULT: return lift_case(call, side, type, place);
    default: return lift_scalar(call, side, type, place);
    }
}
