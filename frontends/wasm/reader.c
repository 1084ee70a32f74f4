/* The binary format's smallest parts. */
#include "frontends/wasm/reader.h"

#include <stdio.h>

#include "core/runtime/error.h"
#include "core/runtime/utf8.h"

enum { CAUSE_CAPACITY = 512 };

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

void wj_refuse_feature(wj_reader *reader, wj_feature feature) {
    static const char *const names[] = {
        [WJ_FEATURE_EXCEPTIONS] = "exception handling",
        [WJ_FEATURE_GC] = "garbage collection (GC)",
        [WJ_FEATURE_MEMORY64] = "64-bit memories or tables (memory64)",
        [WJ_FEATURE_MULTI_MEMORY] = "multiple memories (multi-memory)",
        [WJ_FEATURE_RELAXED_SIMD] = "relaxed SIMD",
        [WJ_FEATURE_TAIL_CALLS] = "tail calls",
        [WJ_FEATURE_THREADS] = "threads (shared memory and atomics)",
        [WJ_FEATURE_TYPED_REFERENCES] = "typed function references",
        [WJ_FEATURE_WIDE_ARITHMETIC] = "wide arithmetic",
    };
    if (feature == WJ_FEATURE_NONE || reader->only_2_0) return;
    wj_reader_fail(reader, WJ_ERROR_UNSUPPORTED, "the module needs %s, which wjit does not support", names[feature]);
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

static wj_feature feature_of_type(uint8_t code) {
    switch (code) {
    case 0x63 ... 0x64: return WJ_FEATURE_TYPED_REFERENCES;
    case 0x69:
    case 0x74: return WJ_FEATURE_EXCEPTIONS;
    case 0x6a ... 0x6e:
    case 0x71 ... 0x73: return WJ_FEATURE_GC;
    default: return WJ_FEATURE_NONE;
    }
}

wj_type wj_read_value_type(wj_reader *reader) {
    uint8_t code = wj_read_type_code(reader);
    if (wj_type_of_code(code) != WJ_VOID) return wj_type_of_code(code);
    wj_refuse_feature(reader, feature_of_type(code));
    wj_malformed(reader, "malformed value type 0x%02x", code);
}

wj_type wj_read_reference_type(wj_reader *reader) {
    uint8_t code = wj_read_type_code(reader);
    if (wj_type_is_ref(wj_type_of_code(code))) return wj_type_of_code(code);
    wj_refuse_feature(reader, feature_of_type(code));
    wj_malformed(reader, "malformed reference type 0x%02x", code);
}
