/* Single operations, taken from ops.def so that none is missed, with operands that seldom make them trap. */
#include "generator.h"

/* Whether a vector operation's name says that its operands, or its result, have float lanes. */
static char vector_kind(const char *name, bool of_result) {
    const char *operand = strchr(name, '.');
    if (of_result && name[0] == 'f' && strlen(operand) == strlen(".eq")) return 'v';
    if (!of_result && strstr(operand, "32x4")) return strstr(operand, "f32x4") ? 'x' : 'v';
    if (!of_result && strstr(operand, "f64x2")) return 'y';
    return name[0] != 'f' ? 'v' : name[1] == '3' ? 'x' : 'y';
}

static char result_kind(const wj_op_info *info) {
    char letter = info->signature[info->operand_count + 1];
    return letter == '\0' ? 's' : letter == 'v' ? vector_kind(info->text, true) : letter;
}

/* Whether its operands and immediates are all that an operation needs. The other files make the rest. */
static bool stands_alone(const generator *g, uint32_t op) {
    switch (wj_op_family(op)) {
    case WJ_FAMILY_ZERO_TEST:
    case WJ_FAMILY_INTEGER_COMPARISON:
    case WJ_FAMILY_FLOAT_COMPARISON:
    case WJ_FAMILY_BIT_COUNT:
    case WJ_FAMILY_INTEGER_ARITHMETIC:
    case WJ_FAMILY_DIVISION:
    case WJ_FAMILY_SHIFT:
    case WJ_FAMILY_FLOAT_ARITHMETIC:
    case WJ_FAMILY_CONVERSION:
    case WJ_FAMILY_LOAD:
    case WJ_FAMILY_STORE: return true;
    case WJ_FAMILY_VECTOR_LOAD:
    case WJ_FAMILY_VECTOR_STORE:
    case WJ_FAMILY_LANES:
    case WJ_FAMILY_VECTOR_ARITHMETIC: return g->has_vectors;
    case WJ_FAMILY_NONE:
    case WJ_FAMILY_PARAMETER:
    case WJ_FAMILY_COPY:
    case WJ_FAMILY_SELECT:
    case WJ_FAMILY_CONSTANT:
    case WJ_FAMILY_SLOT:
    case WJ_FAMILY_GLOBAL:
    case WJ_FAMILY_ELEMENT:
    case WJ_FAMILY_PAYLOAD:
    case WJ_FAMILY_SIZE:
    case WJ_FAMILY_REFERENCE:
    case WJ_FAMILY_REFERENCE_TEST:
    case WJ_FAMILY_RUNTIME:
    case WJ_FAMILY_CALL:
    case WJ_FAMILY_TAIL_CALL:
    case WJ_FAMILY_COUNTER:
    case WJ_FAMILY_FIELD:
    case WJ_FAMILY_ALLOCATION:
    case WJ_FAMILY_CHECK:
    case WJ_FAMILY_ANYREF:
    case WJ_FAMILY_ATOMIC:
    case WJ_FAMILY_HIGH_PRODUCT:
    case WJ_FAMILY_NATIVE_VECTOR:
    case WJ_FAMILY_PROBE:
    case WJ_FAMILY_TERMINATOR: break;
    }
    return false;
}

void classify_operations(generator *g) {
    for (uint32_t op = 0; op < WJ_OP_LIMIT; op++) {
        const wj_op_info *info = wj_op_describe(op);
        if (!stands_alone(g, op)) continue;
        if (!g->has_floats && (strstr(info->text, "f32") || strstr(info->text, "f64"))) continue;
        WJ_PUSH(g->arena, g->operations[(int)result_kind(info)], (uint16_t)op);
    }
}

/* ---- Addresses. */

uint32_t memory_offset(generator *g) {
    static const uint32_t risky[] = {WJ_PAGE_SIZE - 128, 0x7fffffff, 0x80000000, 0xffffffff};
    if (takes_risk(g)) return ONE_OF(g, risky);
    return chance(g, 40) ? 0 : chance(g, 75) ? 4 * below(g, 6) : chance(g, 90) ? below(g, 40) : 0x8000;
}

node *address(generator *g) {
    scope *here = &g->scope;
    uint32_t pointer = below(g, POINTERS), shift = below(g, 4), base = 4 * below(g, 24);
    if (takes_risk(g))
        return chance(g, 50) ? expression(g, 'i')
                             : plain(g, 'i', format(g, "(i32.const %u)", WJ_PAGE_SIZE - below(g, 20)));
    const char *text = format(g, "(local.get $p%u)", pointer);
    switch (below(g, 12)) {
    case 0:
    case 1: text = format(g, "(i32.const %u)", chance(g, 80) ? base : below(g, 200)); break;
    case 2: text = "(i32.and @i (i32.const 255))"; break;
    case 3: text = format(g, "(i32.add %s (i32.const %u))", text, base); break;
    case 4: text = format(g, "(i32.add %s (i32.shl (i32.and @i (i32.const 15)) (i32.const %u)))", text, shift); break;
    case 5: text = format(g, "(i32.add (i32.load8_u %s) (i32.const %u))", text, base); break;
    case 6:
        /* These add up right only in 32 bits. */
        text = chance(g, 50) ? "(i32.add (i32.or @i (i32.const -128)) (i32.const 160))"
                             : "(i32.wrap_i64 (i64.and @l (i64.const 0xffffffff000000fc)))";
        break;
    case 7:
    case 8:
        if (here->counter_count == 0) break;
        text = format(g, "(i32.add (i32.shl (local.get $n%u) (i32.const %u)) %s)",
                      here->counters[below(g, here->counter_count)], shift, text);
        break;
    default: break;
    }
    return expand(g, 'i', 'i', text);
}

/* ---- Operands and immediates. */

static const char *divisor(generator *g, char kind) {
    if (chance(g, 50))
        return chance(g, 50) ? "(#.add (#.and @t (#.const 0xffff)) (#.const 1))"
                             : "(#.and (#.or @t (#.const 2)) (#.const -2))";
    wj_val value = random_value(g, kind);
    long long number = kind == 'i' ? value.i32 : value.i64;
    return format(g, "(#.const %lld)", number == 0 || (number == -1 && chance(g, 80)) ? 10 : number);
}

/* Clamps a float into the range of a conversion. min and max would let a NaN through, so a comparison decides. */
static const char *convertible(generator *g, const char *name) {
    const char *limit = name[1] == '3' ? "0x1p31" : "0x1p63";
    bool is_signed = name[strlen(name) - 1] == 's';
    return format(g, "(select (local.tee ^1 %s) (#.const 7.5) (#.lt (#.abs (local.get ^1)) (#.const %s)))",
                  is_signed ? "@t" : "(#.abs @t)", limit);
}

static const char *operand(generator *g, const wj_op_info *info, uint32_t position) {
    char letter = info->signature[position];
    bool may_trap = info->effects == WJ_MAY_TRAP && !takes_risk(g);
    if (may_trap && position == 1) return divisor(g, letter);
    if (may_trap && info->operand_count == 1) return convertible(g, info->text);
    if (letter == 'v') letter = vector_kind(info->text, false);
    bool shows_bits = (info->effects & WJ_WRITES) || strstr(info->text, "reinterpret") ||
                      (position == 1 && strstr(info->text, "copysign"));
    if (position == 1 && letter == info->signature[0] && !shows_bits && chance(g, 25)) return "@k";
    return format(g, "@%c", shows_bits ? exact_kind(letter) : letter);
}

/* Whole lanes of some width, in a pattern or at random. */
static const char *shuffle_lanes(generator *g) {
    uint32_t size = 1U << below(g, 4), count = 16 / size, start = below(g, 2 * count), pattern = below(g, 7);
    const char *text = "";
    for (uint32_t i = 0; i < count; i++) {
        uint32_t any = below(g, 2 * count);
        uint32_t choices[] = {
            start,                                               /* a splat */
            start + i,                                           /* a rotation */
            start / count * (count / 2) + i / 2 + i % 2 * count, /* interleaved */
            2 * i + start % 2,                                   /* every other lane */
            i + any / count * count,                             /* a blend */
            any % count + 2 * i / count * count,                 /* a half from each operand */
            any,
        };
        uint32_t lane = choices[pattern];
        for (uint32_t byte = 0; byte < size; byte++) text = format(g, "%s %u", text, (lane * size + byte) % 32);
    }
    return text;
}

node *operation(generator *g, char kind) {
    uint32_t count = g->operations[(int)kind].count;
    const wj_op_info *info = wj_op_describe(g->operations[(int)kind].items[below(g, count)]);
    wj_immediate immediate = info->immediate;
    const char *text = format(g, "(%s", info->text);
    if (immediate == WJ_IMMEDIATE_ADDRESS || immediate == WJ_IMMEDIATE_ADDRESS_LANE)
        text = format(g, "%s offset=%u", text, memory_offset(g));
    if (immediate == WJ_IMMEDIATE_LANE || immediate == WJ_IMMEDIATE_ADDRESS_LANE)
        text = format(g, "%s %u", text, below(g, 16 / info->bytes));
    if (immediate == WJ_IMMEDIATE_VECTOR) text = format(g, "%s%s", text, shuffle_lanes(g));
    for (uint32_t i = 0; i < info->operand_count; i++) text = format(g, "%s %s", text, operand(g, info, i));
    char first = info->signature[0];
    return expand(g, kind, first == 'v' ? vector_kind(info->text, false) : first, format(g, "%s)", text));
}
