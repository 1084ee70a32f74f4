/* Reads integers and floats exactly, at any length, with no allocation and whatever the locale or rounding. */
#include "frontends/wat/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/execute/x64/float_mode.h"
#include "frontends/wat/lexer.h"

enum {
    DECIMAL_DIGITS_KEPT = 800, /* no tie between two doubles has more than 768 significant digits */
    HEX_DIGITS_KEPT = 15,      /* with one more for all that follow, these fill 64 bits */
};

/* Written exponents are clamped to this, which no run of digits in a source can make up for. */
static const int64_t EXPONENT_LIMIT = (int64_t)1 << 40;

static bool take_prefix(wj_name *text, const char *prefix) {
    size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->bytes, prefix, size) != 0) return false;
    *text = (wj_name){text->bytes + size, text->size - size};
    return true;
}

/* Returns whether it is a minus. */
static bool take_sign(wj_name *text) { return !take_prefix(text, "+") && take_prefix(text, "-"); }

/* Takes the longest run of digits, with single underscores between them. It may be empty. */
static wj_name take_digits(wj_name *text, uint32_t base) {
    size_t size = 0;
    for (;;) {
        size_t digit = size + (size > 0 && size < text->size && text->bytes[size] == '_');
        if (digit >= text->size || wat_digit_value(text->bytes[digit]) >= base) break;
        size = digit + 1;
    }
    wj_name digits = {text->bytes, size};
    *text = (wj_name){text->bytes + size, text->size - size};
    return digits;
}

wat_number_status wat_parse_digits(wj_name text, uint32_t base, uint64_t *value) {
    wj_name digits = take_digits(&text, base);
    *value = 0;
    if (digits.size == 0 || text.size != 0) return WAT_NUMBER_MALFORMED;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.bytes[i] == '_') continue;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, wat_digit_value(digits.bytes[i]), value))
            return WAT_NUMBER_OUT_OF_RANGE;
    }
    return WAT_NUMBER_OK;
}

wat_number_status wat_parse_unsigned(wj_name text, uint64_t *value) {
    uint32_t base = take_prefix(&text, "0x") ? 16 : 10;
    return wat_parse_digits(text, base, value);
}

wat_number_status wat_parse_integer(wj_name text, uint32_t width, uint64_t *bits) {
    bool negative = take_sign(&text);
    uint64_t magnitude = 0, mask = UINT64_MAX >> (64 - width);
    wat_number_status status = wat_parse_unsigned(text, &magnitude);
    if (status != WAT_NUMBER_OK) return status;
    if (magnitude > (negative ? mask / 2 + 1 : mask)) return WAT_NUMBER_OUT_OF_RANGE;
    *bits = (negative ? 0 - magnitude : magnitude) & mask;
    return WAT_NUMBER_OK;
}

/* ---- Floats. */

typedef struct float_format {
    int fraction_bits;
    int least_exponent; /* of the smallest subnormal */
    uint64_t infinity;
} float_format;

static const float_format SINGLE = {23, -149, 0x7f800000}, DOUBLE = {52, -1074, 0x7ff0000000000000};

/* The integer `digits`, times the base to the power `scale`. */
typedef struct significand {
    char digits[DECIMAL_DIGITS_KEPT + 32]; /* with room for an exponent */
    uint32_t count;
    int64_t scale;
} significand;

/* Past `kept` significant digits only one thing matters, whether any is not zero: one more digit records that. */
static void add_digits(significand *number, wj_name digits, uint32_t kept, bool after_point) {
    for (size_t i = 0; i < digits.size; i++) {
        char digit = digits.bytes[i];
        if (digit == '_') continue;
        number->scale -= after_point;
        if (number->count > kept) {
            number->scale++;
            if (digit != '0') number->digits[kept] = '1';
        } else if (number->count > 0 || digit != '0') {
            number->digits[number->count++] = digit;
        }
    }
}

/* The bits of mantissa * 2^exponent, rounded to nearest with ties to even. On overflow, infinity's or more. */
static uint64_t round_binary(uint64_t mantissa, int64_t exponent, const float_format *format) {
    int leading_zeros = __builtin_clzll(mantissa);
    mantissa <<= leading_zeros;
    exponent -= leading_zeros;
    int64_t last_place = exponent + 63 - format->fraction_bits;
    if (last_place < format->least_exponent) last_place = format->least_exponent;
    int64_t dropped = last_place - exponent, biased = last_place - format->least_exponent;
    if (dropped > 64) return 0;
    if ((uint64_t)biased >= format->infinity >> format->fraction_bits) return format->infinity;
    uint64_t kept = dropped == 64 ? 0 : mantissa >> dropped, rest = mantissa << (64 - dropped);
    uint64_t half = (uint64_t)1 << 63;
    kept += rest > half || (rest == half && (kept & 1));
    /* The leading one, and any carry from rounding, add to the exponent field. */
    return ((uint64_t)biased << format->fraction_bits) + kept;
}

static uint64_t convert_hexadecimal(const significand *number, int64_t exponent, const float_format *format) {
    uint64_t mantissa = 0;
    wat_parse_digits((wj_name){number->digits, number->count}, 16, &mantissa);
    return round_binary(mantissa, 4 * number->scale + exponent, format);
}

/* glibc before 2.41 drops the last bit of a subnormal that is exact in one bit more than the format's precision, and
 * may then round it the wrong way. Such a number is never near a tie, so a long double decides it. */
static uint64_t correct_subnormal(const char *text, uint64_t bits, const float_format *format) {
    long double wide = strtold(text, NULL);
    uint64_t mantissa = 0;
    uint16_t biased = 0;
    memcpy(&mantissa, &wide, sizeof mantissa);
    memcpy(&biased, (char *)&wide + sizeof mantissa, sizeof biased);
    if (mantissa == 0 || __builtin_ctzll(mantissa) != 62 - format->fraction_bits) return bits;
    return round_binary(mantissa, biased - 16383 - 63, format);
}

/* The text given to libc has no decimal point, which is the one thing that a locale changes. */
static uint64_t convert_decimal(significand *number, int64_t exponent, const float_format *format) {
    (void)snprintf(number->digits + number->count, sizeof number->digits - number->count, "e%lld",
                   (long long)number->scale + exponent);
    wj_slot value = {0};
    wj_float_mode mode = wj_reset_float_mode();
    if (format == &SINGLE)
        value.f32 = strtof(number->digits, NULL);
    else
        value.f64 = strtod(number->digits, NULL);
    uint64_t bits = format == &SINGLE ? value.i32 : value.i64;
    if (!(bits & format->infinity)) bits = correct_subnormal(number->digits, bits, format);
    wj_restore_float_mode(mode);
    return bits;
}

/* `text` is all that follows the digits. */
static bool parse_exponent(wj_name text, bool hexadecimal, int64_t *exponent) {
    *exponent = 0;
    if (text.size == 0) return true;
    if (!take_prefix(&text, hexadecimal ? "p" : "e") && !take_prefix(&text, hexadecimal ? "P" : "E")) return false;
    bool negative = take_sign(&text);
    uint64_t magnitude = 0;
    wat_number_status status = wat_parse_digits(text, 10, &magnitude);
    *exponent = status != WAT_NUMBER_OK || magnitude > (uint64_t)EXPONENT_LIMIT ? EXPONENT_LIMIT : (int64_t)magnitude;
    if (negative) *exponent = -*exponent;
    return status != WAT_NUMBER_MALFORMED;
}

static wat_number_status parse_finite(wj_name text, const float_format *format, uint64_t *bits) {
    bool hexadecimal = take_prefix(&text, "0x");
    uint32_t base = hexadecimal ? 16 : 10, kept = hexadecimal ? HEX_DIGITS_KEPT : DECIMAL_DIGITS_KEPT;
    significand number = {0};
    wj_name whole = take_digits(&text, base);
    add_digits(&number, whole, kept, false);
    if (take_prefix(&text, ".")) add_digits(&number, take_digits(&text, base), kept, true);
    int64_t exponent = 0;
    if (whole.size == 0 || !parse_exponent(text, hexadecimal, &exponent)) return WAT_NUMBER_MALFORMED;
    *bits = number.count == 0 ? 0
            : hexadecimal     ? convert_hexadecimal(&number, exponent, format)
                              : convert_decimal(&number, exponent, format);
    return *bits >= format->infinity ? WAT_NUMBER_OUT_OF_RANGE : WAT_NUMBER_OK;
}

static wat_number_status parse_magnitude(wj_name text, const float_format *format, uint64_t *bits) {
    uint64_t payload = (uint64_t)1 << (format->fraction_bits - 1);
    if (take_prefix(&text, "nan:0x")) {
        wat_number_status status = wat_parse_digits(text, 16, &payload);
        if (status != WAT_NUMBER_OK) return status;
        *bits = format->infinity | payload;
        return payload == 0 || payload >> format->fraction_bits ? WAT_NUMBER_OUT_OF_RANGE : WAT_NUMBER_OK;
    }
    if (take_prefix(&text, "nan"))
        *bits = format->infinity | payload;
    else if (take_prefix(&text, "inf"))
        *bits = format->infinity;
    else
        return parse_finite(text, format, bits);
    return text.size == 0 ? WAT_NUMBER_OK : WAT_NUMBER_MALFORMED;
}

wat_number_status wat_parse_float(wj_name text, uint32_t width, uint64_t *bits) {
    bool negative = take_sign(&text);
    *bits = 0;
    wat_number_status status = parse_magnitude(text, width == 32 ? &SINGLE : &DOUBLE, bits);
    *bits |= (uint64_t)negative << (width - 1);
    return status;
}
