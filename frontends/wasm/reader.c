/* The binary format's smallest parts. */
#include "frontends/wasm/reader.h"

#include <stdio.h>

#include "core/base/error.h"
#include "core/base/utf8.h"
#include "core/types/print.h"

enum { CAUSE_CAPACITY = 512, NULLABLE_CODE = 0x63, NON_NULL_CODE = 0x64 };

wj_error *wj_reader_run(wj_reader *reader, void (*work)(void *data), void *data) {
    reader->error = NULL;
    if (wj_arena_run(reader->arena, work, data)) return NULL;
    return reader->error ? reader->error : wj_error_out_of_memory();
}

wj_error *wj_reader_error(const wj_reader *reader, wj_error_kind kind, const char *format, va_list arguments) {
    char cause[CAUSE_CAPACITY];
    vsnprintf(cause, sizeof cause, format, arguments);
    return wj_error_at(wj_error_new(kind, "%s", cause), (uint32_t)(reader->item - reader->start), reader->function);
}

void wj_reader_fail(wj_reader *reader, wj_error_kind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reader->error = wj_reader_error(reader, kind, format, arguments);
    va_end(arguments);
    wj_arena_abandon(reader->arena);
}

void wj_check_limit(wj_reader *reader, uint64_t count, uint32_t limit, const char *what) {
    if (count > limit)
        wj_reader_fail(reader, WJ_ERROR_RESOURCE, "too many %s: %llu, and wjit's limit is %u", what,
                       (unsigned long long)count, limit);
}

const uint8_t *wj_read_bytes(wj_reader *reader, size_t count) {
    if (count > (size_t)(reader->end - reader->at))
        wj_malformed(reader, "unexpected end of section or function: the module is cut short");
    reader->at += count;
    return reader->at - count;
}

uint64_t wj_read_unsigned(wj_reader *reader, int bits) {
    uint64_t value = 0;
    for (int shift = 0; shift < bits; shift += 7) {
        uint8_t byte = wj_read_byte(reader);
        if (bits - shift < 7 && (byte & 0x7f) >> (bits - shift)) wj_malformed(reader, "integer too large");
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    wj_malformed(reader, "integer representation too long");
}

int64_t wj_read_signed(wj_reader *reader, int bits) {
    uint64_t value = 0;
    for (int shift = 0; shift < bits; shift += 7) {
        uint8_t byte = wj_read_byte(reader);
        if (bits - shift < 7) {
            /* The bits above the sign must repeat it. */
            int high = (byte & 0x7f) >> (bits - shift - 1);
            if (high != 0 && high != 0x7f >> (bits - shift - 1)) wj_malformed(reader, "integer too large");
        }
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte >= 0x80) continue;
        if (byte & 0x40 && shift + 7 < 64) value |= UINT64_MAX << (shift + 7);
        return (int64_t)value;
    }
    wj_malformed(reader, "integer representation too long");
}

uint32_t wj_read_length(wj_reader *reader, const char *what) {
    size_t room = reader->end - reader->at;
    uint32_t length = wj_read_u32(reader);
    if (length > room)
        wj_malformed(reader, "length out of bounds: %u %s, with only %zu bytes left; the module may be cut short",
                     length, what, (size_t)(reader->end - reader->at));
    return length;
}

wj_name wj_read_name(wj_reader *reader) {
    uint32_t size = wj_read_length(reader, "bytes in a name");
    wj_name name = {(const char *)wj_read_bytes(reader, size), size};
    if (!wj_utf8_is_valid(name)) wj_malformed(reader, "malformed UTF-8 encoding in a name");
    return name;
}

uint8_t wj_read_type_code(wj_reader *reader) { return wj_read_signed(reader, 7) & 0x7f; }

/* The nullable reference that a code stands for. */
static wj_exact abstract_reference(wj_reader *reader, uint8_t code, const char *what) {
    if (wj_type_is_ref(wj_type_of_code(code))) return wj_type_of_code(code);
    switch (reader->only_2_0 ? 0 : code) {
    case 0x69: return WJ_EXNREF;
    case 0x72: return WJ_EXTERNREF | WJ_EXACT_ONLY_NULL;
    case 0x73: return WJ_FUNCREF | WJ_EXACT_ONLY_NULL;
    case 0x74: return WJ_EXNREF | WJ_EXACT_ONLY_NULL;
    case 0x6a: return WJ_EXACT_ARRAYREF;
    case 0x6b: return WJ_EXACT_STRUCTREF;
    case 0x6c: return WJ_EXACT_I31REF;
    case 0x6d: return WJ_EXACT_EQREF;
    case 0x6e: return WJ_ANYREF;
    case 0x71: return WJ_ANYREF | WJ_EXACT_ONLY_NULL;
    default: break;
    }
    wj_malformed(reader, "malformed %s type 0x%02x", what, code);
}

wj_exact wj_read_heap_type(wj_reader *reader) {
    if (reader->only_2_0 || wj_is_type_code_next(reader))
        return abstract_reference(reader, wj_read_type_code(reader), "reference");
    int64_t index = wj_read_signed(reader, 33);
    if (index < 0) wj_malformed(reader, "malformed heap type");
    return wj_defined_reference(reader->definition, (uint32_t)index);
}

static wj_exact finish_reference_type(wj_reader *reader, uint8_t code, const char *what) {
    if (reader->only_2_0 || (code != NULLABLE_CODE && code != NON_NULL_CODE))
        return abstract_reference(reader, code, what);
    return wj_read_heap_type(reader) | (code == NON_NULL_CODE ? WJ_EXACT_NON_NULL : 0);
}

wj_exact wj_read_value_type(wj_reader *reader) {
    uint8_t code = wj_read_type_code(reader);
    return wj_type_of_code(code) != WJ_VOID ? wj_type_of_code(code) : finish_reference_type(reader, code, "value");
}

wj_exact wj_read_reference_type(wj_reader *reader) {
    return finish_reference_type(reader, wj_read_type_code(reader), "reference");
}

const char *wj_write_exact_name(wj_exact type, char *buffer) {
    if (type == wj_exact_plain(type)) return wj_type_name(type);
    const char *null = type & WJ_EXACT_NON_NULL ? "" : "null ";
    if (wj_exact_index(type) != WJ_NONE)
        snprintf(buffer, WJ_EXACT_NAME_CAPACITY, "(ref %s%u)", null, wj_exact_index(type) & 0xffffff);
    else
        snprintf(buffer, WJ_EXACT_NAME_CAPACITY, "(ref %s%s)", null,
                 wj_heap_type_name(wj_exact_plain(type), wj_exact_refinement(NULL, type)));
    return buffer;
}
