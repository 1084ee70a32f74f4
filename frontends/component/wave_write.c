#include <inttypes.h>
#include <math.h>

#include "core/base/utf8.h"
#include "frontends/component/type.h"
#include "frontends/component/wave.h"

enum { LEAST_PLAIN_EXPONENT = -6, MOST_PLAIN_EXPONENT = 20, FLOAT_CAPACITY = 32 };

bool wj_wave_is_keyword(wj_name word) {
    static const char keywords[][sizeof "false"] = {"true", "false", "inf", "nan", "some", "none", "ok", "err"};
    for (size_t i = 0; i < sizeof keywords / sizeof keywords[0]; i++)
        if (word.size == strlen(keywords[i]) && memcmp(word.bytes, keywords[i], word.size) == 0) return true;
    return false;
}

/* With the fewest digits that read back as the same number. */
static void write_float(FILE *stream, double number, bool is_f32) {
    if (!isfinite(number)) {
        fputs(isnan(number) ? "nan" : number < 0 ? "-inf" : "inf", stream);
        return;
    }
    char text[FLOAT_CAPACITY];
    int decimals = -1;
    do snprintf(text, sizeof text, "%.*e", ++decimals, number);
    while ((is_f32 ? strtof(text, NULL) : strtod(text, NULL)) != number);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT)
        fputs(text, stream);
    else
        fprintf(stream, "%.*f", decimals > exponent ? decimals - exponent : 0, strtod(text, NULL));
}

static void write_character(FILE *stream, uint32_t point, char quote) {
    char bytes[4], safe[sizeof "\\xff"];
    wj_name character = {bytes, wj_utf8_encode(point, bytes)};
    if (point == (uint32_t)quote || point == '\\')
        fprintf(stream, "\\%c", (char)point);
    else if (point == '\n' || point == '\r' || point == '\t')
        fputs(point == '\n' ? "\\n" : point == '\r' ? "\\r" : "\\t", stream);
    else if (wj_name_escape(character, safe, sizeof safe)[0] != bytes[0])
        fprintf(stream, "\\u{%x}", point);
    else
        fputs(safe, stream);
}

static void write_string(FILE *stream, const wj_wit_value *value) {
    fputc('"', stream);
    for (uint32_t at = 0, point = 0; at < value->count;) {
        at += wj_utf8_decode(value->text + at, value->count - at, &point);
        write_character(stream, point, '"');
    }
    fputc('"', stream);
}

static void write_label(FILE *stream, wj_name label) { fwrite(label.bytes, 1, label.size, stream); }

static void write_items(FILE *stream, const cm_type *type, const wj_wit_value *value, const char *brackets) {
    fputc(brackets[0], stream);
    for (uint32_t i = 0; i < value->count; i++) {
        if (i) fputs(", ", stream);
        if (type->kind == WJ_WIT_RECORD) {
            write_label(stream, type->members[i].name);
            fputs(": ", stream);
        }
        if (type->kind == WJ_WIT_BYTES)
            fprintf(stream, "%u", value->bytes[i]);
        else
            wj_wave_write(stream, cm_part(type, type->kind == WJ_WIT_LIST ? 0 : i), &value->items[i]);
    }
    fputc(brackets[1], stream);
}

static void write_case(FILE *stream, const cm_type *type, const wj_wit_value *value) {
    const wj_wit_member *chosen = &type->members[value->index];
    if (type->kind <= WJ_WIT_ENUM && wj_wave_is_keyword(chosen->name)) fputc('%', stream);
    write_label(stream, chosen->name);
    if (!chosen->type) return;
    fputc('(', stream);
    wj_wave_write(stream, chosen->type, value->payload);
    fputc(')', stream);
}

static void write_flags(FILE *stream, const cm_type *type, uint64_t bits) {
    fputc('{', stream);
    for (; bits; bits &= bits - 1) {
        write_label(stream, type->members[__builtin_ctzll(bits)].name);
        if (bits & (bits - 1)) fputs(", ", stream);
    }
    fputc('}', stream);
}

void wj_wave_write(FILE *stream, const wj_wit_type *type, const wj_wit_value *value) {
    switch (type->kind) {
    case WJ_WIT_BOOL: fputs(value->u ? "true" : "false", stream); break;
    case WJ_WIT_S8 ... WJ_WIT_S64: fprintf(stream, "%" PRId64, value->s); break;
    case WJ_WIT_U64: fprintf(stream, "%" PRIu64, value->u); break;
    case WJ_WIT_F32: write_float(stream, value->f32, true); break;
    case WJ_WIT_F64: write_float(stream, value->f64, false); break;
    case WJ_WIT_CHAR:
        fputc('\'', stream);
        write_character(stream, (uint32_t)value->u, '\'');
        fputc('\'', stream);
        break;
    case WJ_WIT_STRING: write_string(stream, value); break;
    case WJ_WIT_BYTES:
    case WJ_WIT_LIST: write_items(stream, type, value, "[]"); break;
    case WJ_WIT_RECORD: write_items(stream, type, value, "{}"); break;
    case WJ_WIT_TUPLE: write_items(stream, type, value, "()"); break;
    case WJ_WIT_VARIANT ... WJ_WIT_RESULT: write_case(stream, type, value); break;
    case WJ_WIT_FLAGS: write_flags(stream, type, value->u); break;
    default: fprintf(stream, "<%s>", cm_show_type(type)); break;
    }
}
