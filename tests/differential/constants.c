/* Constants, weighted towards the values at which encodings and arithmetic change. */
#include <math.h>

#include "generator.h"

static uint64_t random_integer(generator *g, uint32_t width) {
    uint64_t bits = next_random(&g->random), power = (uint64_t)1 << below(g, width), top = (uint64_t)1 << (width - 1);
    const uint64_t edges[] = {0, 1, UINT64_MAX, top, top - 1, 0xff, 0xffff, 0x80, 0x7fffffff, 0x80000000, 0xffffffff};
    switch (below(g, 10)) {
    case 0:
    case 1: return ONE_OF(g, edges);
    case 2:
    case 3: return bits % 17;
    case 4: return bits % 300 - 150;
    case 5: return power;
    case 6: return chance(g, 50) ? power + bits % 3 - 1 : 0 - power;
    case 7: return bits % power;
    default: return bits;
    }
}

/* Most are modest, so that long computations do not all end in infinity or NaN. */
static uint64_t random_float(generator *g, uint32_t width) {
    static const double edges[] = {0,      1,      0.5,    2,        1.5,    2.5,    0x1p31,
                                   0x1p32, 0x1p63, 0x1p64, 0x1p-140, 0x1p23, 0x1p52, INFINITY};
    uint64_t bits = next_random(&g->random), sign = bits & (uint64_t)1 << (width - 1);
    uint32_t choice = below(g, 40);
    if (choice == 0) return bits;
    if (choice == 1) return bits | 1 | (width == 32 ? 0x7f800000 : 0x7ff0000000000000);
    double number = choice < 14 ? ONE_OF(g, edges) : (double)below(g, 2000) / (choice < 24 ? 4 : 37);
    wj_slot slot = {.f64 = number};
    if (width == 32) slot.f32 = (float)number;
    return sign | (width == 32 ? slot.i32 : slot.i64);
}

wj_val random_value(generator *g, char kind) {
    wj_val value = {.type = type_of(kind), .v128 = {{0}}};
    bool is_float = strchr("fFdDxy", kind) != NULL;
    uint32_t size = value_bytes(value.type);
    uint32_t lane_size = kind == 'v' ? 1U << below(g, 4) : kind == 'x' ? 4 : size < 8 ? 4 : 8;
    bool is_splat = chance(g, 25);
    uint64_t bits = 0;
    for (uint32_t at = 0; at < size; at += lane_size) {
        if (at == 0 || !is_splat) bits = is_float ? random_float(g, 8 * lane_size) : random_integer(g, 8 * lane_size);
        memcpy(value.v128.u8 + at, &bits, lane_size);
    }
    return value;
}

const char *constant_text(generator *g, char kind) {
    enum { LONGEST = 80 };
    if (kind == 'r')
        return chance(g, 30) ? "(ref.null func)" : format(g, "(ref.func $f%u)", below(g, g->function_count));
    char *text = WJ_NEW(g->arena, char, LONGEST);
    FILE *file = fmemopen(text, LONGEST, "w");
    if (!file) wj_arena_abandon(g->arena);
    print_value(file, random_value(g, kind));
    (void)fclose(file);
    return text;
}
