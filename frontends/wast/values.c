/* A script's constants and result patterns: reading, matching and showing them. Floats are compared by their bits. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/error.h"
#include "core/types/print.h"
#include "frontends/wast/script.h"

enum { SHOWN_VALUES = 1500 }; /* bytes, of what was expected and of what came */

/* A value matches if it equals `value` in the bits that `mask` has set, which covers the patterns for NaNs. */
typedef struct pattern {
    wj_val value; /* WJ_VOID for a null of any type */
    wj_v128 mask;
    wat_shape shape;
    bool is_any_reference; /* of its type, but not null */
    uint8_t forms;         /* that such an anyref may have */
} pattern;

static const wat_shape DEFAULT_SHAPE = {"i32x4", 4, false};

/* (ref.extern N) points at nothing, and must not be null. */
static void *extern_pointer(uint64_t number) { return (void *)(uintptr_t)(number + 1); }

static uint64_t fraction_mask(wat_shape shape) { return shape.lane_bytes == 4 ? 0x7fffff : 0xfffffffffffff; }

static uint64_t sign_mask(wat_shape shape) { return (uint64_t)1 << (8 * shape.lane_bytes - 1); }

/* ---- Reading. */

static void read_lanes(wat_reader *reader, pattern *read, uint32_t bytes, bool is_result) {
    wat_shape shape = read->shape;
    for (uint32_t at = 0; at < bytes; at += shape.lane_bytes) {
        uint64_t canonical_nan = (sign_mask(shape) - 1) & ~(fraction_mask(shape) >> 1);
        uint64_t bits = canonical_nan, mask = UINT64_MAX;
        if (is_result && shape.is_float && wat_accept(reader, "nan:canonical"))
            mask = ~sign_mask(shape);
        else if (is_result && shape.is_float && wat_accept(reader, "nan:arithmetic"))
            mask = canonical_nan;
        else
            bits = wat_read_lane(reader, shape);
        memcpy(read->value.v128.u8 + at, &bits, shape.lane_bytes);
        memcpy(read->mask.u8 + at, &mask, shape.lane_bytes);
    }
}

static bool accept_number(wat_reader *reader, pattern *read, bool is_result) {
    static const char *const keywords[] = {[WJ_I32] = "i32.const",
                                           [WJ_I64] = "i64.const",
                                           [WJ_F32] = "f32.const",
                                           [WJ_F64] = "f64.const",
                                           [WJ_V128] = "v128.const"};
    for (wj_type type = WJ_I32; type <= (wj_type)WJ_V128; type++) {
        if (!wat_accept_form(reader, keywords[type])) continue;
        read->value.type = type;
        read->shape = type == WJ_V128 ? wat_read_shape(reader) : wat_scalar_shape(type);
        read_lanes(reader, read, type == WJ_V128 ? sizeof(wj_v128) : read->shape.lane_bytes, is_result);
        return true;
    }
    return false;
}

/* A script knows no module's types, but any that it names must be a function's. */
static wj_type read_null_type(wat_reader *reader) {
    return wat_accept_id(reader).size > 0 ? WJ_FUNCREF : wj_exact_plain(wat_read_heap_type(reader));
}

static bool accept_kind_of_reference(wat_reader *reader, pattern *read) {
    static const struct {
        const char *keyword;
        wj_type type;
        uint8_t forms;
    } KINDS[] = {{"ref.func", WJ_FUNCREF, 0},
                 {"ref.any", WJ_ANYREF, 0},
                 {"ref.eq", WJ_ANYREF, WJ_FORMS_EQ},
                 {"ref.i31", WJ_ANYREF, WJ_FORM_I31},
                 {"ref.struct", WJ_ANYREF, WJ_FORM_STRUCT},
                 {"ref.array", WJ_ANYREF, WJ_FORM_ARRAY}};
    for (size_t i = 0; i < sizeof KINDS / sizeof KINDS[0]; i++) {
        if (!wat_accept_form(reader, KINDS[i].keyword)) continue;
        read->value.type = KINDS[i].type;
        read->forms = KINDS[i].forms;
        return read->is_any_reference = true;
    }
    return false;
}

/* For (ref.host N) the value is an anyref that still has the externref's pointer. */
static void read_reference(wat_reader *reader, pattern *read, bool is_result) {
    read->mask.u64[0] = UINT64_MAX;
    if (wat_accept_form(reader, "ref.null")) {
        if (!is_result || reader->token.kind != WAT_CLOSE) read->value.type = read_null_type(reader);
    } else if (wat_accept_form(reader, "ref.extern")) {
        read->value.type = WJ_EXTERNREF;
        read->is_any_reference = is_result && reader->token.kind == WAT_CLOSE;
        if (!read->is_any_reference)
            read->value.ref = extern_pointer(wat_read_unsigned(reader, 0, UINT32_MAX, "the number of a reference"));
    } else if (wat_accept_form(reader, "ref.host")) {
        read->value.type = WJ_ANYREF;
        read->value.ref = extern_pointer(wat_read_unsigned(reader, 0, UINT32_MAX, "the number of a reference"));
    } else if (!is_result || !accept_kind_of_reference(reader, read)) {
        wat_fail_expected(reader, "a constant such as '(i32.const'");
    }
}

static pattern read_pattern(wat_reader *reader, bool is_result) {
    pattern read;
    memset(&read, 0, sizeof read);
    if (!accept_number(reader, &read, is_result)) read_reference(reader, &read, is_result);
    wat_expect_close(reader);
    return read;
}

/* It is kept for the rest of the script, since the next argument may collect. */
static void internalize(wast_script *script, wj_val *value) {
    script->outcome = wj_ref_convert(script->store, (wj_val){.type = WJ_EXTERNREF, .ref = value->ref}, value);
    if (!script->outcome) script->outcome = wj_ref_keep(script->store, *value);
    wast_require_success(script);
}

wast_values wast_read_arguments(wast_script *script) {
    wat_reader *reader = &script->reader;
    WJ_ARRAY(wj_val) values = {0};
    while (reader->token.kind != WAT_CLOSE) WJ_PUSH(&reader->arena, values, read_pattern(reader, false).value);
    for (uint32_t i = 0; i < values.count; i++)
        if (values.items[i].type == WJ_ANYREF) internalize(script, &values.items[i]);
    return (wast_values){.items = values.items, .count = values.count};
}

/* ---- Showing. */

typedef struct shown_text {
    char bytes[SHOWN_VALUES];
    size_t size;
} shown_text;

__attribute__((format(printf, 2, 3))) static void append(shown_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text->size += (size_t)vsnprintf(text->bytes + text->size, sizeof text->bytes - text->size, format, arguments);
    va_end(arguments);
    if (text->size < sizeof text->bytes) return;
    text->size = sizeof text->bytes - 1;
    memset(text->bytes + text->size - 3, '.', 3);
}

static void show_lane(shown_text *text, const uint8_t *lane, wat_shape shape) {
    wj_slot slot = {.i64 = 0};
    memcpy(&slot, lane, shape.lane_bytes);
    uint64_t sign = sign_mask(shape);
    double number = shape.lane_bytes == 4 ? slot.f32 : slot.f64;
    if (!shape.is_float)
        append(text, " %" PRId64, (int64_t)((slot.i64 ^ sign) - sign));
    else if (isnan(number))
        append(text, " %snan:0x%" PRIx64, slot.i64 & sign ? "-" : "", slot.i64 & fraction_mask(shape));
    else
        append(text, " %.*g", shape.lane_bytes == 4 ? 9 : 17, number);
}

static const char *heap_name(wj_type type) { return wj_heap_type_name(type, (wj_refinement){0}); }

static void show_value(shown_text *text, wj_val value, wat_shape vector_shape) {
    if (text->size > 0) append(text, " ");
    if (!wj_type_is_ref(value.type)) {
        bool is_vector = value.type == WJ_V128;
        wat_shape shape = is_vector ? vector_shape : wat_scalar_shape(value.type);
        append(text, "(%s.const%s%s", wj_type_name(value.type), is_vector ? " " : "", is_vector ? shape.name : "");
        for (uint32_t at = 0; at < (is_vector ? sizeof(wj_v128) : 1); at += shape.lane_bytes)
            show_lane(text, value.v128.u8 + at, shape);
        append(text, ")");
    } else if (!value.ref) {
        append(text, "(ref.null %s)", heap_name(value.type));
    } else if (value.type == WJ_ANYREF && wj_is_i31(value.ref)) {
        append(text, "(ref.i31 %d)", wj_i31_signed(value.ref));
    } else if (value.type != WJ_EXTERNREF || (uintptr_t)value.ref > (uintptr_t)extern_pointer(UINT32_MAX)) {
        append(text, "(ref.%s)", heap_name(value.type));
    } else {
        append(text, "(ref.extern %" PRIuPTR ")", (uintptr_t)value.ref - (uintptr_t)extern_pointer(0));
    }
}

/* `shapes` may be NULL. */
static const char *show_values(wast_script *script, wast_values values, const wat_shape *shapes) {
    shown_text *text = WJ_NEW_ZEROED(&script->reader.arena, shown_text, 1);
    for (uint32_t i = 0; i < values.count; i++)
        show_value(text, values.items[i], shapes && shapes[i].name ? shapes[i] : DEFAULT_SHAPE);
    return values.count ? text->bytes : "no result";
}

const char *wast_show_values(wast_script *script, wast_values values) {
    if (values.component_func) return values.text;
    return show_values(script, values, NULL);
}

/* The patterns from `start` to the cursor as the script wrote them, on one line. */
static const char *show_expected(wat_reader *reader, uint32_t start) {
    shown_text *text = WJ_NEW_ZEROED(&reader->arena, shown_text, 1);
    wat_lexer lexer = {.text = reader->lexer.text, .position = start, .end = reader->token.position};
    wat_token_kind previous = WAT_OPEN;
    for (wat_token token = wat_lex(&lexer); token.kind != WAT_END; previous = token.kind, token = wat_lex(&lexer))
        append(text, "%s%.*s", previous == WAT_OPEN || token.kind == WAT_CLOSE ? "" : " ", (int)token.size,
               lexer.text + token.position);
    return text->size ? text->bytes : "no result";
}

/* ---- Matching. */

static bool is_host_reference(wj_store *store, wj_val anyref, const void *pointer) {
    if (wj_is_i31(anyref.ref)) return false;
    wj_val external = {0};
    wj_error_free(wj_ref_convert(store, anyref, &external));
    return external.ref == pointer;
}

static bool matches(wj_store *store, const pattern *expected, const wj_val *value) {
    if (expected->value.type == WJ_VOID) return wj_type_is_ref(value->type) && !value->ref;
    if (expected->value.type != value->type) return false;
    if (expected->is_any_reference)
        return wj_ref_test(store, *value, (wj_refinement){.non_null = true, .forms = expected->forms});
    if (value->type == WJ_ANYREF) return is_host_reference(store, *value, expected->value.ref);
    for (size_t i = 0; i < sizeof(wj_v128); i++)
        if ((expected->value.v128.u8[i] ^ value->v128.u8[i]) & expected->mask.u8[i]) return false;
    return true;
}

/* Reads one pattern, or an (either ...) of any depth. `value` is NULL where there is none to match. */
static bool read_and_match(wast_script *script, const wj_val *value, wat_shape *vector_shape) {
    wat_reader *reader = &script->reader;
    bool matched = false;
    uint32_t depth = 0;
    do {
        while (wat_accept_form(reader, "either")) depth++;
        pattern expected = read_pattern(reader, true);
        if (expected.value.type == WJ_V128) *vector_shape = expected.shape;
        matched = matched || (value && matches(script->store, &expected, value));
        for (; depth > 0 && reader->token.kind == WAT_CLOSE; depth--) wat_advance(reader);
    } while (depth > 0);
    return matched;
}

void wast_check_results(wast_script *script, wast_values results) {
    wat_reader *reader = &script->reader;
    uint32_t start = reader->token.position, count = 0;
    wat_shape *shapes = WJ_NEW_ZEROED(&reader->arena, wat_shape, results.count + 1);
    bool all_match = true;
    for (; reader->token.kind != WAT_CLOSE; count++) {
        bool exists = count < results.count;
        all_match &=
            read_and_match(script, exists ? &results.items[count] : NULL, &shapes[exists ? count : results.count]);
    }
    const wj_error *error = script->outcome;
    if (error)
        wast_fail(script, "expected %s, got %s: %s", show_expected(reader, start),
                  wj_error_get_kind(error) == WJ_ERROR_TRAP ? "a trap" : "an error", wj_error_message(error));
    if (!all_match || count != results.count)
        wast_fail(script, "expected %s, got %s", show_expected(reader, start), show_values(script, results, shapes));
}
