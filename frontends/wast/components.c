/* Calls of components: their constants, such as (list.const (u32.const 1)), their results, and their traps. */
#include "core/base/error.h"
#include "core/base/utf8.h"
#include "frontends/component/type.h"
#include "frontends/component/wave.h"
#include "frontends/wast/script.h"

enum { KEYWORD_CAPACITY = 32 };

/* NOLINTBEGIN(misc-no-recursion): a value is no deeper than its type, which validation has bounded. */

static wj_wit_value read_contents(wast_script *script, const cm_type *type);

static wj_wit_value read_constant(wast_script *script, const cm_type *type) {
    if (script->reader.token.kind != WAT_OPEN) wat_fail_expected(&script->reader, cm_kind_word(type->kind));
    wat_advance(&script->reader);
    wj_wit_value value = read_contents(script, type);
    wat_expect_close(&script->reader);
    return value;
}

static uint32_t read_label(wast_script *script, const cm_type *type) {
    wj_name label = wat_read_name(&script->reader);
    for (uint32_t i = 0; i < type->count; i++)
        if (type->members[i].name.size == label.size && !memcmp(type->members[i].name.bytes, label.bytes, label.size))
            return i;
    wast_fail(script, "%s has no \"%s\"", cm_show_type(type), cm_show_name(label));
}

static wj_wit_value read_list(wast_script *script, const cm_type *type) {
    wj_arena *arena = &script->reader.arena;
    WJ_ARRAY(wj_wit_value) items = {0};
    WJ_ARRAY(uint8_t) bytes = {0};
    while (script->reader.token.kind == WAT_OPEN) {
        WJ_PUSH(arena, items, read_constant(script, cm_part(type, 0)));
        WJ_PUSH(arena, bytes, (uint8_t)items.items[bytes.count].u);
    }
    if (type->kind == WJ_WIT_BYTES) return (wj_wit_value){WJ_WIT_BYTES, .count = bytes.count, .bytes = bytes.items};
    return (wj_wit_value){WJ_WIT_LIST, .count = items.count, .items = items.items};
}

static wj_wit_value read_fields(wast_script *script, const cm_type *type, bool has_labels) {
    wj_wit_value *items = WJ_NEW(&script->reader.arena, wj_wit_value, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        if (!has_labels) {
            items[i] = read_constant(script, cm_part(type, i));
            continue;
        }
        wat_expect_form(&script->reader, "field");
        if (read_label(script, type) != i) wast_fail(script, "a record's fields must be in the order of its type");
        items[i] = read_contents(script, cm_part(type, i));
        wat_expect_close(&script->reader);
    }
    return (wj_wit_value){type->kind, .count = type->count, .items = items};
}

static wj_wit_value read_payload(wast_script *script, const cm_type *type, uint32_t index) {
    wj_wit_value *payload = cm_part(type, index) ? WJ_NEW(&script->reader.arena, wj_wit_value, 1) : NULL;
    if (payload) *payload = read_constant(script, cm_part(type, index));
    return (wj_wit_value){type->kind, .index = index, .payload = payload};
}

static uint64_t read_bits(wast_script *script, const cm_type *type) {
    wat_reader *reader = &script->reader;
    uint64_t bits = 0;
    if (type->kind == WJ_WIT_BOOL) {
        bits = wat_accept(reader, "true");
        if (!bits && !wat_accept(reader, "false")) wat_fail_expected(reader, "true or false");
    } else if (type->kind == WJ_WIT_FLAGS) {
        while (reader->token.kind == WAT_STRING) bits |= 1ULL << read_label(script, type);
    } else if (type->kind == WJ_WIT_CHAR) {
        wj_name text = wat_read_name(reader);
        uint32_t point = 0;
        if (text.size == 0 || wj_utf8_decode(text.bytes, text.size, &point) != text.size)
            wast_fail(script, "a char must be one character");
        bits = point;
    } else {
        uint32_t size = type->layout.size, unused = 64 - 8 * size;
        bits = wat_read_lane(reader, (wat_shape){cm_kind_word(type->kind), size, type->kind >= WJ_WIT_F32});
        if (cm_is_signed(type->kind)) bits = (uint64_t)((int64_t)(bits << unused) >> unused);
    }
    return bits;
}

/* Passes the keyword, and returns which case it names, if it names one. */
static __attribute__((noinline)) uint32_t read_keyword(wast_script *script, const cm_type *type) {
    wj_wit_kind kind = type->kind == WJ_WIT_BYTES ? WJ_WIT_LIST : type->kind;
    bool names_case = kind == WJ_WIT_OPTION || kind == WJ_WIT_RESULT;
    char keyword[KEYWORD_CAPACITY];
    if (kind > WJ_WIT_FLAGS) wast_fail(script, "a script cannot give or expect a handle");
    for (uint32_t i = 0; i < (names_case ? type->count : 1); i++) {
        snprintf(keyword, sizeof keyword, "%s.%s", kind == WJ_WIT_STRING ? "str" : cm_kind_word(kind),
                 names_case ? cm_show_name(type->members[i].name) : "const");
        if (wat_accept(&script->reader, keyword)) return i;
    }
    wat_fail_expected(&script->reader, keyword);
}

static wj_wit_value read_contents(wast_script *script, const cm_type *type) {
    uint32_t index = read_keyword(script, type);
    switch (type->kind) {
    case WJ_WIT_STRING: {
        wj_name text = wat_read_name(&script->reader);
        return (wj_wit_value){WJ_WIT_STRING, .count = (uint32_t)text.size, .text = text.bytes};
    }
    case WJ_WIT_BYTES:
    case WJ_WIT_LIST: return read_list(script, type);
    case WJ_WIT_RECORD:
    case WJ_WIT_TUPLE: return read_fields(script, type, type->kind == WJ_WIT_RECORD);
    case WJ_WIT_VARIANT:
    case WJ_WIT_ENUM: return read_payload(script, type, read_label(script, type));
    case WJ_WIT_OPTION:
    case WJ_WIT_RESULT: return read_payload(script, type, index);
    default: return (wj_wit_value){type->kind, .u = read_bits(script, type)};
    }
}

/* NOLINTEND(misc-no-recursion) */

/* Results are compared as WAVE, which has one text for each value, and the same for every NaN. */
static const char *show(wast_script *script, const cm_type *type, const wj_wit_value *value) {
    if (!type) return "nothing";
    free(script->shown);
    script->shown = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&script->shown, &size);
    if (stream) wj_wave_write(stream, type, value);
    if (!stream || fclose(stream) != 0 || !script->shown) wj_arena_abandon(&script->reader.arena);
    return memcpy(WJ_NEW(&script->reader.arena, char, size + 1), script->shown, size + 1);
}

wast_values wast_invoke_component(wast_script *script, wj_component_instance *instance) {
    wj_name name = wat_read_name(&script->reader);
    char *text = memcpy(WJ_NEW_ZEROED(&script->reader.arena, char, name.size + 1), name.bytes, name.size);
    const wj_component_func *func = wj_component_instance_func(instance, NULL, text);
    if (!func) wast_fail(script, "the component exports no function \"%s\"", cm_show_name(name));
    const cm_type *type = wj_component_func_type(func);
    wj_wit_value args = read_fields(script, cm_part(type, CM_PARAMS), false), result = {0};
    wat_expect_close(&script->reader);
    script->outcome = wj_component_call(func, args.items, args.count, &result);
    return (wast_values){.component_func = type,
                         .text = script->outcome ? "" : show(script, cm_part(type, CM_RESULT), &result)};
}

void wast_check_component_result(wast_script *script, wast_values results) {
    wast_require_success(script);
    const cm_type *type = script->reader.token.kind == WAT_OPEN ? cm_part(results.component_func, CM_RESULT) : NULL;
    wj_wit_value value = type ? read_constant(script, type) : (wj_wit_value){0};
    const char *expected = show(script, type, &value);
    if (strcmp(expected, results.text) != 0) wast_fail(script, "expected %s, got %s", expected, results.text);
}

/* The official scripts quote Wasmtime, which has several wordings for one fault. */
wj_name wast_reword_component_trap(wj_name cause) {
    static const char *const wordings[][2] = {
        {"realloc return: result not aligned", "unaligned pointer from realloc"},
        {"wasm trap: unaligned pointer", "unaligned pointer from realloc"},
        {"realloc return: beyond end of memory", "out-of-bounds pointer from realloc"},
        {"wasm trap: list content out-of-bounds", "out-of-bounds pointer from realloc"},
        {"string pointer/length out of bounds of memory", "string content out-of-bounds"},
        {"incomplete utf-8 byte sequence", "invalid utf-8"},
        {"handle index 1 used with the wrong type, expected guest-defined resource but found a different guest-defined "
         "resource",
         "handle index 1 used with the wrong type"},
    };
    for (size_t i = 0; i < sizeof wordings / sizeof wordings[0]; i++)
        if (wat_name_is(cause, wordings[i][0])) return (wj_name){wordings[i][1], strlen(wordings[i][1])};
    return cause;
}
