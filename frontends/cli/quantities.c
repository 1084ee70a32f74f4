/* Reads a decimal number and a unit. */
#include "frontends/cli/quantities.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

typedef struct unit {
    const char *name;
    uint64_t scale;
} unit;

static const unit SIZE_UNITS[] = {
    {"", 1},          {"B", 1},          {"K", 1 << 10},     {"KB", 1 << 10},     {"KiB", 1 << 10},
    {"M", 1 << 20},   {"MB", 1 << 20},   {"MiB", 1 << 20},   {"G", 1 << 30},      {"GB", 1 << 30},
    {"GiB", 1 << 30}, {"T", 1ULL << 40}, {"TB", 1ULL << 40}, {"TiB", 1ULL << 40}, {NULL, 0},
};

static const unit TIME_UNITS[] = {
    {"ns", 1},          {"us", 1000},         {"ms", 1000000},      {"", 1000000000}, {"s", 1000000000},
    {"m", 60000000000}, {"min", 60000000000}, {"h", 3600000000000}, {NULL, 0},
};

static bool parse_scaled(const char *text, const unit *units, uint64_t *result) {
    /* strtold alone would also take signs, exponents, "inf" and hexadecimal. */
    size_t length = strspn(text, DIGITS ".");
    char *end;
    long double number = strtold(text, &end);
    if (length == 0 || end != text + length) return false;
    for (; units->name; units++) {
        if (strcasecmp(end, units->name) != 0) continue;
        long double rounded = number * units->scale + 0.5L;
        if (rounded > INT64_MAX) return false;
        *result = (uint64_t)rounded;
        return true;
    }
    return false;
}

const char *cli_parse_count(const char *text, uint32_t *count) {
    unsigned long long number = strtoull(text, NULL, 10);
    if (text[strspn(text, DIGITS)] || number == 0 || number > UINT32_MAX) return "a whole number from 1 to 4294967295";
    *count = (uint32_t)number;
    return NULL;
}

const char *cli_parse_amount(const char *text, uint64_t *amount) {
    *amount = strtoull(text, NULL, 10);
    return *text && !text[strspn(text, DIGITS)] ? NULL : "a whole number";
}

const char *cli_parse_size(const char *text, uint64_t *bytes) {
    return parse_scaled(text, SIZE_UNITS, bytes) ? NULL : "a size, such as 65536, 512K, 256M or 2G";
}

const char *cli_parse_duration(const char *text, uint64_t *nanoseconds) {
    bool valid = parse_scaled(text, TIME_UNITS, nanoseconds) && *nanoseconds > 0;
    return valid ? NULL : "a time above zero, such as 500ms, 2s or 1m";
}
