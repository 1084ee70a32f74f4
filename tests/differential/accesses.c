/* Loads and stores of any width in any memory, for the patterns to build on. Their operands are leaves, so that nothing
 * comes between two accesses unless the pattern puts it there. */
#include <inttypes.h>

#include "generator.h"

static const memory_info MEMORIES[] = {{"", "memory", "i32"}, {"$second", "second", "i32"}, {"$wide", "wide", "i64"}};

const memory_info *any_memory(generator *g) {
    return g->later_rate && chance(g, 60) ? &ONE_OF(g, MEMORIES) : &MEMORIES[0];
}

const memory_info *memory_beside(generator *g, const memory_info *memory, const char *place) {
    if (!g->later_rate || memory == &MEMORIES[2] || strstr(place, "memory.size")) return memory;
    return chance(g, g->has_one_memory_twice ? 60 : 25) ? &MEMORIES[memory == &MEMORIES[0]] : memory;
}

const access_width *any_width(generator *g) {
    static const access_width vector = {"v128.load", "v128.store", 'v', 16};
    static const access_width scalars[] = {
        {"i32.load", "i32.store", 'i', 4},       {"i32.load", "i32.store", 'i', 4},
        {"i64.load", "i64.store", 'l', 8},       {"i64.load", "i64.store", 'l', 8},
        {"f32.load", "f32.store", 'F', 4},       {"f64.load", "f64.store", 'D', 8},
        {"i32.load8_u", "i32.store8", 'i', 1},   {"i32.load8_s", "i32.store8", 'i', 1},
        {"i32.load16_u", "i32.store16", 'i', 2}, {"i32.load16_s", "i32.store16", 'i', 2},
        {"i64.load8_u", "i64.store8", 'l', 1},   {"i64.load8_s", "i64.store8", 'l', 1},
        {"i64.load16_u", "i64.store16", 'l', 2}, {"i64.load16_s", "i64.store16", 'l', 2},
        {"i64.load32_u", "i64.store32", 'l', 4}, {"i64.load32_s", "i64.store32", 'l', 4},
    };
    return g->has_vectors && chance(g, 15) ? &vector : &ONE_OF(g, scalars);
}

/* ---- Addresses. */

const char *before_end(generator *g, const memory_info *memory, uint32_t bytes) {
    const char *type = memory->type;
    return format(g, "(%s.sub (%s.shl (memory.size %s) (%s.const 16)) (%s.const %u))", type, type, memory->name, type,
                  type, bytes);
}

const char *any_place(generator *g, const memory_info *memory, uint32_t reach) {
    uint32_t choice = below(g, 10);
    if (choice == 0) return before_end(g, memory, reach);
    if (choice < 4)
        return format(g, "(%s.const %u)", memory->type, choice == 1 ? WJ_PAGE_SIZE - reach : 4 * below(g, 24));
    const char *pointer = format(g, "(local.get $p%u)", below(g, POINTERS));
    return strcmp(memory->type, "i64") == 0 ? format(g, "(i64.extend_i32_u %s)", pointer) : pointer;
}

const char *plus(generator *g, const memory_info *memory, const char *place, int64_t distance) {
    if (strcmp(memory->type, "i32") == 0) distance = (int32_t)distance;
    return distance ? format(g, "(%s.add %s (%s.const %" PRId64 "))", memory->type, place, memory->type, distance)
                    : place;
}

/* An access's immediates and address. The distance is in the offset, in an addition, or partly in each. */
static const char *located(generator *g, const memory_info *memory, const char *place, uint32_t distance) {
    uint32_t offset = chance(g, 60) ? distance : chance(g, 70) ? 0 : below(g, distance + 1);
    return format(g, "%s offset=%u %s", memory->name, offset, plus(g, memory, place, distance - offset));
}

/* ---- Values. */

const char *see(generator *g, char kind, const char *value) {
    if (kind == 'F') value = format(g, "(i32.reinterpret_f32 %s)", value);
    if (kind == 'F' || kind == 'i') value = format(g, "(i64.extend_i32_%c %s)", chance(g, 70) ? 'u' : 's', value);
    if (kind == 'D') value = format(g, "(i64.reinterpret_f64 %s)", value);
    if (kind == 'v') value = format(g, "(i64x2.extract_lane %u %s)", below(g, 2), value);
    return format(g, "(local.set $seen (i64.add (i64.mul (local.get $seen) (i64.const 3)) %s))", value);
}

const char *see_load(generator *g, const memory_info *memory, const access_width *width, const char *place,
                     uint32_t distance) {
    return see(g, width->kind, format(g, "(%s %s)", width->load, located(g, memory, place, distance)));
}

static const char *stored_value(generator *g, char kind) {
    if (chance(g, 15)) return constant_text(g, kind);
    const char *bits = chance(g, 50) ? "@L" : "(i64.xor (local.get $seen) @L)";
    switch (kind) {
    case 'i': return chance(g, 40) ? "@I" : format(g, "(i32.wrap_i64 %s)", bits);
    case 'F': return format(g, "(f32.reinterpret_i32 (i32.wrap_i64 %s))", bits);
    case 'D': return format(g, "(f64.reinterpret_i64 %s)", bits);
    case 'v': return format(g, "(i64x2.replace_lane 1 (i64x2.splat %s) @L)", bits);
    default: return bits;
    }
}

const char *store_at(generator *g, const memory_info *memory, const access_width *width, const char *place,
                     uint32_t distance) {
    const char *where = located(g, memory, place, distance);
    return format(g, "(%s %s %s)", width->store, where, stored_value(g, width->kind));
}

/* A few stores, and then loads that take the same bytes, a part of them, or parts of several. Some go to the same
 * address in another memory. */
const char *stores_then_loads(generator *g) {
    enum { SPREAD = 8, WIDEST = 16 };
    const memory_info *memory = any_memory(g);
    const char *place = any_place(g, memory, SPREAD + WIDEST), *text = "";
    const access_width *width = any_width(g);
    uint32_t distance = below(g, SPREAD + 1), stores = 1 + below(g, 3);
    for (uint32_t i = 0, count = stores + 1 + below(g, 3); i < count; i++) {
        if (chance(g, 45)) width = any_width(g);
        if (chance(g, 40)) distance = below(g, SPREAD + 1);
        const memory_info *used = memory_beside(g, memory, place);
        const char *next =
            i < stores ? store_at(g, used, width, place, distance) : see_load(g, used, width, place, distance);
        text = format(g, i > 0 && chance(g, 15) ? "%s (if @c (then %s))" : "%s %s", text, next);
    }
    return text;
}
