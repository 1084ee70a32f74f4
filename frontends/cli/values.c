/* Numbers are read as in the text format, and floats are printed with the fewest digits that identify them. */
#include "frontends/cli/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontends/wat/wat.h"

enum {
    V128_DIGITS = 32,
    NUMBER_CAPACITY = 32,
    F32_FRACTION_BITS = 23,
    F64_FRACTION_BITS = 52,
    /* From 0.000001 to just below 1e21 a float has no exponent, as in JavaScript. */
    MOST_LEADING_ZEROS = 5,
    MOST_WHOLE_DIGITS = 21,
};

static bool parse_v128(const char *text, wj_v128 *vector) {
    if (strncmp(text, "0x", 2) != 0) return false;
    size_t count = strlen(text += 2);
    if (count == 0 || count > V128_DIGITS) return false;
    for (size_t position = 0; position < count; position++) {
        char digit[] = {text[count - 1 - position], '\0'};
        if (!isxdigit((unsigned char)digit[0])) return false;
        vector->u8[position / 2] |= (uint8_t)(strtoul(digit, NULL, 16) << (position % 2 * 4));
    }
    return true;
}

const char *cli_parse_value(const char *text, wj_type type, wj_val *value) {
    memset(value, 0, sizeof *value);
    value->type = type;
    if (wj_type_is_ref(type)) return strcmp(text, "null") == 0 ? NULL : "null";
    if (type == WJ_V128) return parse_v128(text, &value->v128) ? NULL : "0x and up to 32 hexadecimal digits";
    uint64_t bits;
    if (wj_wat_parse_number(text, strlen(text), type, &bits)) {
        value->i64 = (int64_t)bits;
        return NULL;
    }
    if (type == WJ_I32) return "an integer from -2147483648 to 4294967295";
    if (type == WJ_I64) return "an integer from -9223372036854775808 to 18446744073709551615";
    return "a number in its range, such as 1.5, -2e10, 0x1p-3, inf or nan";
}

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

static bool reads_back(decimal candidate, double number, wj_type type) {
    char text[NUMBER_CAPACITY];
    snprintf(text, sizeof text, "%" PRIu64 "e%d", candidate.digits, candidate.exponent);
    return (type == WJ_F32 ? strtof(text, NULL) : strtod(text, NULL)) == number;
}

static decimal rounded(double number, int decimals) {
    char text[NUMBER_CAPACITY];
    snprintf(text, sizeof text, "%.*e", decimals, number);
    decimal result = {0};
    const char *next = text;
    for (; *next != 'e'; next++)
        if (*next != '.') result.digits = result.digits * 10 + (uint64_t)(*next - '0');
    result.exponent = (int)strtol(next + 1, NULL, 10) - decimals;
    return result;
}

/* Ends by 17 digits, which identify any double. */
static decimal shortest(double number, wj_type type) {
    for (int decimals = 0;; decimals++) {
        decimal candidate = rounded(number, decimals);
        if (reads_back(candidate, number, type)) return candidate;
        /* Floats lie twice as far apart above a power of two as below, so there the farther neighbour may do. */
        candidate.digits++;
        if (reads_back(candidate, number, type)) return candidate;
    }
}

static void print_decimal(FILE *stream, decimal number) {
    static const char zeros[MOST_WHOLE_DIGITS + 1] = "000000000000000000000";
    char digits[NUMBER_CAPACITY];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number.digits);
    int whole = count + number.exponent;
    if (whole > MOST_WHOLE_DIGITS || -whole > MOST_LEADING_ZEROS) {
        fprintf(stream, "%c%s%se%+d\n", digits[0], count > 1 ? "." : "", digits + 1, whole - 1);
    } else if (number.exponent >= 0) {
        fprintf(stream, "%s%.*s\n", digits, number.exponent, zeros);
    } else if (whole > 0) {
        fprintf(stream, "%.*s.%s\n", whole, digits, digits + whole);
    } else {
        fprintf(stream, "0.%.*s%s\n", -whole, zeros, digits);
    }
}

static void print_nan(FILE *stream, const wj_val *value) {
    uint64_t canonical = UINT64_C(1) << ((value->type == WJ_F32 ? F32_FRACTION_BITS : F64_FRACTION_BITS) - 1);
    uint64_t payload = (uint64_t)value->i64 & (2 * canonical - 1);
    if (payload == canonical) {
        fputs("nan\n", stream);
    } else {
        fprintf(stream, "nan:0x%" PRIx64 "\n", payload);
    }
}

static void print_float(FILE *stream, const wj_val *value) {
    double number = value->type == WJ_F32 ? value->f32 : value->f64;
    if (signbit(number)) fputc('-', stream);
    if (isnan(number)) {
        print_nan(stream, value);
    } else if (isinf(number)) {
        fputs("inf\n", stream);
    } else {
        print_decimal(stream, shortest(fabs(number), value->type));
    }
}

void cli_print_value(FILE *stream, const wj_val *value) {
    switch (value->type) {
    case WJ_I32: fprintf(stream, "%" PRId32 "\n", value->i32); break;
    case WJ_I64: fprintf(stream, "%" PRId64 "\n", value->i64); break;
    case WJ_F32:
    case WJ_F64: print_float(stream, value); break;
    case WJ_V128: fprintf(stream, "0x%016" PRIx64 "%016" PRIx64 "\n", value->v128.u64[1], value->v128.u64[0]); break;
    default: fprintf(stream, "%s\n", value->ref ? wj_type_name(value->type) : "null"); break;
    }
}
