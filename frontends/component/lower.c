/* Writes values into a guest, by the canonical ABI. Its realloc may move its memory, so only addresses are kept. */
#include "core/base/utf8.h"
#include "frontends/component/runtime.h"

cm_place cm_allocate(cm_call *call, const cm_side *side, uint32_t alignment, uint64_t size) {
    if (size > CM_MAX_VALUE_BYTES) cm_trap(call, "a list or string cannot take more than %u bytes", CM_MAX_VALUE_BYTES);
    side->instance->is_confined = true;
    wj_slot args[] = {{.i64 = 0}, {.i64 = 0}, {.i64 = alignment}, {.i64 = size}};
    uint32_t address = (uint32_t)cm_call_core(call, side->realloc, args);
    side->instance->is_confined = false;

    size_t memory_size = 0;
    wj_memory_data(side->memory, &memory_size);
    if (address % alignment)
        cm_trap(call, "unaligned pointer from realloc: 0x%x is not aligned to %u bytes", address, alignment);
    if (address + size > memory_size)
        cm_trap(call, "out-of-bounds pointer from realloc: %u bytes at 0x%x, in a memory of %zu", (uint32_t)size,
                address, memory_size);
    return (cm_place){.address = address};
}

static uint8_t *bytes_at(const cm_side *side, uint32_t address) { return wj_memory_data(side->memory, NULL) + address; }

/* A slot takes at least 32 bits, whatever the size. */
static void write_bits(const cm_side *side, cm_place place, uint32_t size, uint64_t bits) {
    if (place.flat)
        place.flat->i64 = size == sizeof bits ? bits : (uint32_t)bits;
    else
        memcpy(bytes_at(side, place.address), &bits, size);
}

static void write_range(const cm_side *side, cm_place cursor, uint32_t address, uint32_t count) {
    write_bits(side, cm_next_field(&cursor, cm_primitive(WJ_WIT_U32)), sizeof address, address);
    write_bits(side, cursor, sizeof count, count);
}

static void lower_bytes(cm_call *call, const cm_side *side, const wj_wit_value *value, cm_place place) {
    uint32_t address = cm_allocate(call, side, 1, value->count).address;
    if (value->count) memcpy(bytes_at(side, address), value->bytes, value->count);
    write_range(side, place, address, value->count);
}

/* Into UTF-16, or Latin-1 where that is allowed and enough. The specification guesses a size and then mends it with
 * realloc; measuring first gives the same string with one call. */
static void transcode(cm_call *call, const cm_side *side, const wj_wit_value *value, cm_place place) {
    uint32_t count = 0, point = 0, all_bits = 0;
    for (uint32_t at = 0; at < value->count; count += point < 0x10000 ? 1 : 2) {
        at += wj_utf8_decode(value->text + at, value->count - at, &point);
        all_bits |= point;
    }
    bool may_narrow = side->encoding == CM_LATIN1_OR_UTF16;
    uint32_t width = may_narrow && all_bits < 0x100 ? 1 : 2;
    uint32_t address = cm_allocate(call, side, 2, (uint64_t)count * width).address;
    uint8_t *next = bytes_at(side, address);
    for (uint32_t at = 0; at < value->count;) {
        at += wj_utf8_decode(value->text + at, value->count - at, &point);
        bool is_pair = point >= 0x10000;
        if (is_pair) point = (0xd800 + ((point - 0x10000) >> 10)) | (0xdc00 + (point & 0x3ff)) << 16;
        next = mempcpy(next, &point, is_pair ? 4 : width);
    }
    write_range(side, place, address, may_narrow && width == 2 ? count | CM_UTF16_TAG : count);
}

static void lower_list(cm_call *call, const cm_side *side, const cm_type *element, const wj_wit_value *value,
                       cm_place place) {
    cm_place start = cm_allocate(call, side, element->layout.alignment, (uint64_t)value->count * element->layout.size);
    cm_place cursor = start;
    for (uint32_t i = 0; i < value->count; i++)
        cm_lower(call, side, element, &value->items[i], cm_next_field(&cursor, element));
    write_range(side, place, start.address, value->count);
}

void cm_lower(cm_call *call, const cm_side *side, const cm_type *type, const wj_wit_value *value, cm_place place) {
    switch (type->kind) {
    case WJ_WIT_STRING: (side->encoding == CM_UTF8 ? lower_bytes : transcode)(call, side, value, place); break;
    case WJ_WIT_BYTES: lower_bytes(call, side, value, place); break;
    case WJ_WIT_LIST: lower_list(call, side, cm_part(type, 0), value, place); break;
    case WJ_WIT_RECORD:
    case WJ_WIT_TUPLE:
        for (uint32_t i = 0; i < type->count; i++)
            cm_lower(call, side, cm_part(type, i), &value->items[i], cm_next_field(&place, cm_part(type, i)));
        break;
    case WJ_WIT_VARIANT ... WJ_WIT_RESULT:
        write_bits(side, place, type->layout.tag_size, value->index);
        if (cm_part(type, value->index))
            cm_lower(call, side, cm_part(type, value->index), value->payload, cm_payload_place(place, type));
        break;
    case WJ_WIT_OWN:
    case WJ_WIT_BORROW:
        write_bits(side, place, type->layout.size, cm_lower_handle(call, side->instance, type, value));
        break;
    default: write_bits(side, place, type->layout.size, value->u); break;
    }
}
