/* Integers are computed in 128 bits and floats as doubles, where nothing overflows, and are then cut to size. Rounding
 * a double to a float a second time is harmless for the operations that Wasm has. */
#include "arithmetic.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef __int128 integer;

/* Names. */

/* Reads the "32" or "16x8" at `digits`. */
static shape parse_shape(bool is_float, const char *digits) {
    char *end = NULL;
    int bits = (int)strtol(digits, &end, 10);
    return (shape){is_float, bits, *end == 'x' ? (int)strtol(end + 1, NULL, 10) : 1};
}

static void parse_verb(operation *op, const char *word) {
#define NAME(name) [VERB_##name] = #name,
    static const char *const names[] = {VERBS(NAME)};
    for (size_t i = 1; i < sizeof names / sizeof names[0]; i++) {
        size_t length = strlen(names[i]);
        if (strncmp(word, names[i], length) != 0 || isalpha((unsigned char)word[length])) continue;
        op->verb = (verb)i;
        if (isdigit((unsigned char)word[length])) op->source = parse_shape(false, word + length);
    }
}

static void parse_suffix(operation *op, const char *word) {
    if (word[0] == 's' && (word[1] == '_' || word[1] == '\0')) op->is_signed = true;
    if (strncmp(word, "sat", 3) == 0) op->saturates = true;
    if (strncmp(word, "high", 4) == 0) op->takes_high_half = true;
    if (strncmp(word, "splat", 5) == 0) op->splats = true;
    if (isdigit((unsigned char)word[1])) op->source = parse_shape(word[0] == 'f', word + 1);
}

operation reference_parse(uint32_t op) {
    const char *name = wj_op_describe(op)->text;
    operation parsed = {0};
    if (!isdigit((unsigned char)name[1])) return parsed;
    parsed.own = name[0] == 'v' ? (shape){false, 64, 2} : parse_shape(name[0] == 'f', name + 1);
    parsed.source = parsed.own;
    parse_verb(&parsed, strchr(name, '.') + 1);
    for (const char *word = strchr(name, '_'); word; word = strchr(word + 1, '_')) parse_suffix(&parsed, word + 1);
    return parsed;
}

/* Lanes. */

static integer power_of_two(int exponent) { return (integer)1 << exponent; }

static integer get_integer(const wj_v128 *vector, int bits, int lane, bool is_signed) {
    uint64_t raw = 0;
    memcpy(&raw, vector->u8 + lane * bits / 8, bits / 8);
    return is_signed && raw >> (bits - 1) ? raw - power_of_two(bits) : raw;
}

static void set_integer(wj_v128 *vector, int bits, int lane, integer value) {
    memcpy(vector->u8 + lane * bits / 8, &value, bits / 8);
}

static double get_float(const wj_v128 *vector, int bits, int lane) {
    return bits == 32 ? vector->f32[lane] : vector->f64[lane];
}

/* A long double holds any integer exactly, so that converting one rounds only once. */
static void set_float(wj_v128 *vector, int bits, int lane, long double value) {
    if (bits == 32)
        vector->f32[lane] = isnan(value) ? NAN : (float)value;
    else
        vector->f64[lane] = isnan(value) ? NAN : (double)value;
}

static integer lowest(const operation *op) { return op->is_signed ? -power_of_two(op->own.bits - 1) : 0; }
static integer highest(const operation *op) { return power_of_two(op->own.bits - op->is_signed) - 1; }

static integer clamp(const operation *op, integer value) {
    if (value < lowest(op)) return lowest(op);
    return value > highest(op) ? highest(op) : value;
}

/* One lane of a result. */

static bool is_comparison(verb which) { return which >= VERB_eqz && which <= VERB_ge; }

static bool compare(verb which, long double a, long double b) {
    switch (which) {
    case VERB_eqz: return a == 0;
    case VERB_eq: return a == b;
    case VERB_ne: return a != b;
    case VERB_lt: return a < b;
    case VERB_gt: return a > b;
    case VERB_le: return a <= b;
    default: return a >= b;
    }
}

static int count_bits(verb which, integer value, int bits) {
    int count = 0;
    for (int i = 0; i < bits; i++) {
        bool is_set = (value >> (which == VERB_clz ? bits - 1 - i : i)) & 1;
        if (is_set && which != VERB_popcnt) break;
        count += is_set == (which == VERB_popcnt);
    }
    return count;
}

static integer compute_integer(const operation *op, integer a, integer b, integer c) {
    int bits = op->own.bits;
    int count = (int)(b & (bits - 1));
    switch (op->verb) {
    case VERB_clz:
    case VERB_ctz:
    case VERB_popcnt: return count_bits(op->verb, a, bits);
    case VERB_add: return a + b;
    case VERB_sub: return a - b;
    case VERB_mul:
    case VERB_extmul: return (uint64_t)a * (uint64_t)b;
    case VERB_mulhi: return (integer)((unsigned __int128)a * (unsigned __int128)b >> 64);
    case VERB_blend: return c >> (bits - 1) ? a : b;
    case VERB_div: return a / b;
    case VERB_rem: return a % b;
    case VERB_and: return a & b;
    case VERB_or: return a | b;
    case VERB_xor: return a ^ b;
    case VERB_not: return ~a;
    case VERB_andnot: return a & ~b;
    case VERB_bitselect: return (a & c) | (b & ~c);
    case VERB_shl: return a << count;
    case VERB_shr: return a >> count;
    case VERB_rotl: return a << count | a >> (bits - count);
    case VERB_rotr: return a >> count | (a % power_of_two(count)) << (bits - count);
    case VERB_abs: return a >> (bits - 1) ? -a : a;
    case VERB_neg: return -a;
    case VERB_min: return a < b ? a : b;
    case VERB_max: return a > b ? a : b;
    case VERB_avgr: return (a + b + 1) / 2;
    case VERB_q15mulr: return (a * b + 0x4000) >> 15;
    default: return a; /* only the width changes */
    }
}

static double compute_float(verb which, double a, double b) {
    switch (which) {
    case VERB_add: return a + b;
    case VERB_sub: return a - b;
    case VERB_mul: return a * b;
    case VERB_div: return a / b;
    case VERB_ceil: return ceil(a);
    case VERB_floor: return floor(a);
    case VERB_trunc: return trunc(a);
    case VERB_nearest: return nearbyint(a);
    case VERB_sqrt: return sqrt(a);
    case VERB_min:
    case VERB_max:
        if (isnan(a) || isnan(b)) return NAN;
        return (a < b || (a == b && signbit(a))) == (which == VERB_min) ? a : b;
    default: return a; /* only the width changes */
    }
}

static wj_trap truncate_float(const operation *op, double value, integer *result) {
    /* Anything past these bounds is out of every range, and anything within them fits an `integer`. */
    integer whole = isnan(value) ? 0 : (integer)fmax(-0x1p100, fmin(value, 0x1p100));
    *result = clamp(op, whole);
    if (op->saturates) return WJ_TRAP_NONE;
    if (isnan(value)) return WJ_TRAP_INVALID_CONVERSION;
    return *result == whole ? WJ_TRAP_NONE : WJ_TRAP_INTEGER_OVERFLOW;
}

static wj_trap float_lane(const operation *op, const wj_v128 inputs[3], int lane, wj_v128 *result) {
    int bits = op->source.bits;
    double a = get_float(&inputs[0], bits, lane);
    double b = get_float(&inputs[1], bits, lane);
    /* Some operations keep the very bits of a NaN. */
    integer a_bits = get_integer(&inputs[0], bits, lane, false);
    integer b_bits = get_integer(&inputs[1], bits, lane, false);
    integer sign = power_of_two(bits - 1);
    integer exact = 0;
    wj_trap trap = WJ_TRAP_NONE;
    switch (op->verb) {
    case VERB_abs: exact = a_bits & ~sign; break;
    case VERB_neg: exact = a_bits ^ sign; break;
    case VERB_copysign: exact = (a_bits & ~sign) | (b_bits & sign); break;
    case VERB_fma:
    case VERB_fnma:
        /* Here a second rounding would show. */
        a = op->verb == VERB_fnma ? -a : a;
        set_float(result, bits, lane,
                  bits == 32 ? fmaf((float)a, (float)b, inputs[2].f32[lane]) : fma(a, b, inputs[2].f64[lane]));
        return WJ_TRAP_NONE;
    case VERB_pmin: exact = b < a ? b_bits : a_bits; break;
    case VERB_pmax: exact = a < b ? b_bits : a_bits; break;
    default:
        if (is_comparison(op->verb)) {
            exact = compare(op->verb, a, b) * (op->own.lanes == 1 ? 1 : -1);
        } else if (!op->own.is_float) {
            trap = truncate_float(op, a, &exact);
        } else {
            set_float(result, op->own.bits, lane, compute_float(op->verb, a, b));
            return WJ_TRAP_NONE;
        }
    }
    set_integer(result, op->own.bits, lane, exact);
    return trap;
}

static wj_trap integer_lane(const operation *op, const wj_v128 inputs[3], int lane, wj_v128 *result) {
    int from = op->takes_high_half ? op->own.lanes + lane : lane;
    bool shifts = op->verb == VERB_shl || op->verb == VERB_shr;
    integer a = get_integer(&inputs[0], op->source.bits, from, op->is_signed);
    integer b = get_integer(&inputs[1], op->source.bits, shifts ? 0 : from, op->is_signed);
    integer c = get_integer(&inputs[2], op->source.bits, from, op->is_signed);
    if (op->own.is_float) {
        set_float(result, op->own.bits, lane, (long double)a);
        return WJ_TRAP_NONE;
    }
    if ((op->verb == VERB_div || op->verb == VERB_rem) && b == 0) return WJ_TRAP_DIVIDE_BY_ZERO;
    integer value = is_comparison(op->verb)
                        ? compare(op->verb, (long double)a, (long double)b) * (op->own.lanes == 1 ? 1 : -1)
                        : compute_integer(op, a, b, c);
    if (op->verb == VERB_div && value > highest(op)) return WJ_TRAP_INTEGER_OVERFLOW;
    set_integer(result, op->own.bits, lane, op->saturates ? clamp(op, value) : value);
    return WJ_TRAP_NONE;
}

/* For an operation that moves lanes about or combines them, gives one lane of its result, and true. */
static bool gather_lane(const operation *op, const wj_v128 inputs[3], int chosen, int lane, integer *value) {
    const wj_v128 *a = &inputs[0];
    const wj_v128 *b = &inputs[1];
    int bits = op->source.bits;
    int lanes = op->source.lanes;
    switch (op->verb) {
    case VERB_reinterpret:
    case VERB_splat: *value = get_integer(a, bits, 0, false); break;
    case VERB_replace:
        *value = lane == chosen ? get_integer(b, bits, 0, false) : get_integer(a, bits, lane, false);
        break;
    case VERB_shuffle: *value = inputs[inputs[2].u8[lane] / 16].u8[inputs[2].u8[lane] % 16]; break;
    case VERB_swizzle: *value = b->u8[lane] < 16 ? a->u8[b->u8[lane]] : 0; break;
    case VERB_lookup: *value = b->u8[lane] < 128 ? a->u8[b->u8[lane] % 16] : 0; break;
    case VERB_mixdot:
        for (int i = 2 * lane; i < 2 * lane + 2; i++) *value += get_integer(a, bits, i, true) * b->u8[i];
        *value = *value < INT16_MIN ? INT16_MIN : *value > INT16_MAX ? INT16_MAX : *value;
        break;
    case VERB_narrow: *value = clamp(op, get_integer(&inputs[lane / lanes], bits, lane % lanes, true)); break;
    case VERB_extadd:
    case VERB_dot:
        for (int i = 2 * lane; i < 2 * lane + 2; i++)
            *value +=
                get_integer(a, bits, i, op->is_signed) * (op->verb == VERB_dot ? get_integer(b, bits, i, true) : 1);
        break;
    default: return false;
    }
    return true;
}

/* For an operation from a vector to a scalar, gives its result, and true. */
static bool reduce(const operation *op, const wj_v128 *vector, int chosen, wj_v128 *result) {
    int bits = op->own.bits;
    if (op->verb == VERB_extract) {
        set_integer(result, bits == 64 ? 64 : 32, 0, get_integer(vector, bits, chosen, op->is_signed));
        return true;
    }
    if (op->verb != VERB_any && op->verb != VERB_all && op->verb != VERB_bitmask) return false;
    int nonzero = 0;
    for (int lane = 0; lane < op->own.lanes; lane++) {
        nonzero += get_integer(vector, bits, lane, true) != 0;
        if (get_integer(vector, bits, lane, true) < 0) result->u32[0] |= 1U << lane;
    }
    if (op->verb == VERB_any) result->u32[0] = nonzero > 0;
    if (op->verb == VERB_all) result->u32[0] = nonzero == op->own.lanes;
    return true;
}

wj_trap reference_compute(const operation *op, const wj_v128 inputs[3], int lane, wj_v128 *result) {
    *result = (wj_v128){0};
    if (reduce(op, &inputs[0], lane, result)) return WJ_TRAP_NONE;
    wj_trap trap = WJ_TRAP_NONE;
    for (int i = 0; i < op->own.lanes; i++) {
        integer gathered = 0;
        if (gather_lane(op, inputs, lane, i, &gathered))
            set_integer(result, op->own.bits, i, gathered);
        else if (i < op->source.lanes)
            trap = op->source.is_float ? float_lane(op, inputs, i, result) : integer_lane(op, inputs, i, result);
    }
    return trap;
}

wj_v128 reference_widen(const operation *op, wj_v128 bytes) {
    int bits = op->source.bits;
    int wider = op->source.lanes > 1 && bits < 64 ? 2 * bits : op->own.bits;
    wj_v128 result = {0};
    if (op->splats) {
        for (int i = 0; i < 128 / bits; i++) set_integer(&result, bits, i, get_integer(&bytes, bits, 0, false));
    } else {
        for (int i = 0; i < op->source.lanes; i++)
            set_integer(&result, wider, i, get_integer(&bytes, bits, i, op->is_signed));
    }
    return result;
}
