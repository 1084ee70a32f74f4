/* Loops that stride through memory, and end by a test of the variable that makes their addresses:
 *
 *     for (i = start; i < start + trips * step; i += step) use(memory[(i << shift) + base]);
 *
 * The variable may cross zero or the sign bit, with a base that wraps the sum back into memory. The addresses may reach
 * the memory's first or last byte, or pass it and so trap midway. */
#include <inttypes.h>

#include "generator.h"

enum { MOST_USES = 3 };

typedef struct stride {
    const memory_info *memory;
    const char *type, *variable; /* the type is that of the memory's addresses */
    int64_t step;
    uint32_t shift;
    uint32_t span;   /* between the variable's lowest and highest values */
    uint64_t lowest; /* of those, unless the variable is itself the address */
    uint32_t use_count, distances[MOST_USES];
    const access_width *widths[MOST_USES];
    uint32_t reach; /* the bytes from the lowest address to the end of the highest access */
} stride;

static const char *number(generator *g, const stride *walk, uint64_t bits) {
    return format(g, "(%s.const %" PRId64 ")", walk->type,
                  strcmp(walk->type, "i32") == 0 ? (int32_t)bits : (int64_t)bits);
}

static stride choose_stride(generator *g, uint32_t rounds, bool is_pointer) {
    static const uint32_t pointer_steps[] = {1, 2, 3, 4, 4, 8, 8, 12, 16}, index_steps[] = {1, 1, 1, 2, 3, 4};
    stride walk = {.memory = any_memory(g), .reach = 1};
    walk.type = walk.memory->type;
    walk.variable = private_local(g, walk.type);
    uint32_t size = is_pointer ? ONE_OF(g, pointer_steps) : ONE_OF(g, index_steps);
    walk.step = chance(g, 60) ? size : -(int64_t)size;
    walk.shift = is_pointer ? 0 : below(g, 4);
    walk.span = (rounds - 1) * size;
    uint64_t sign = (uint64_t)1 << (strcmp(walk.type, "i64") == 0 && chance(g, 60) ? 63 : 31);
    const uint64_t edges[] = {0, sign, 2 * sign};
    const uint64_t leads[] = {0, 1, size, walk.span / 2, walk.span, walk.span + 1, walk.span + size};
    walk.lowest = chance(g, 45) ? below(g, 3) : ONE_OF(g, edges);
    if (chance(g, 60) && (walk.lowest == 0 || walk.lowest >= sign)) walk.lowest -= ONE_OF(g, leads);
    walk.use_count = 1 + below(g, MOST_USES);
    for (uint32_t i = 0; i < walk.use_count; i++) {
        walk.widths[i] = any_width(g);
        walk.distances[i] = below(g, 3) * (size << walk.shift);
        uint32_t reach = (walk.span << walk.shift) + walk.distances[i] + walk.widths[i]->bytes;
        if (reach > walk.reach) walk.reach = reach;
    }
    return walk;
}

static const char *lowest_address(generator *g, const stride *walk) {
    if (!chance(g, g->risk ? 20 : 1))
        return chance(g, 25) ? before_end(g, walk->memory, walk->reach) : any_place(g, walk->memory, walk->reach);
    uint32_t excess = chance(g, 40) ? 1 : 1 + below(g, walk->reach);
    if (chance(g, 30)) return number(g, walk, 0 - (uint64_t)excess);
    return chance(g, 50) ? before_end(g, walk->memory, walk->reach - excess)
                         : number(g, walk, WJ_PAGE_SIZE - walk->reach + excess);
}

/* Adds to `*setup` what must come before the loop. */
static const char *indexed_address(generator *g, const stride *walk, const char **setup) {
    const char *type = walk->type, *index = format(g, "(local.get %s)", walk->variable);
    if (walk->shift && chance(g, 75))
        index = format(g, "(%s.shl %s %s)", type, index, number(g, walk, walk->shift));
    else if (walk->shift)
        index = format(g, "(%s.mul %s %s)", type, index, number(g, walk, 1U << walk->shift));
    const char *place = lowest_address(g, walk);
    int64_t correction = (int64_t)(0 - (walk->lowest << walk->shift));
    if (chance(g, 40)) return plus(g, walk->memory, format(g, "(%s.add %s %s)", type, place, index), correction);
    const char *base = private_local(g, type);
    *setup = format(g, "%s (local.set %s %s)", *setup, base, plus(g, walk->memory, place, correction));
    return format(g, "(%s.add %s (local.get %s))", type, index, base);
}

/* What a compiler may decide from the variable's range. */
static const char *range_test(generator *g, const stride *walk) {
    static const char *const tests[] = {"lt_u", "lt_s", "le_u", "ge_s", "gt_u", "ne"};
    const uint64_t bounds[] = {0, walk->lowest, walk->lowest + walk->span / 2, walk->lowest + walk->span};
    const char *test = ONE_OF(g, tests);
    return format(g, "(%s.%s (local.get %s) %s)", walk->type, test, walk->variable, number(g, walk, ONE_OF(g, bounds)));
}

static const char *see_variable(generator *g, const stride *walk) {
    return see(g, strcmp(walk->type, "i32") == 0 ? 'i' : 'l', format(g, "(local.get %s)", walk->variable));
}

static const char *stride_body(generator *g, const stride *walk, const char *place) {
    const char *text = chance(g, 20) ? see_variable(g, walk) : "";
    for (uint32_t i = 0; i < walk->use_count; i++) {
        const char *use =
            (chance(g, 60) ? see_load : store_at)(g, walk->memory, walk->widths[i], place, walk->distances[i]);
        if (chance(g, 20)) use = format(g, "(if %s (then %s))", chance(g, 60) ? range_test(g, walk) : "@c", use);
        text = format(g, "%s %s", text, use);
    }
    return format(g, "%s %s", text, chance(g, 20) ? "@s" : chance(g, 8) ? growth(g) : "");
}

/* The variable meets a strict test's limit exactly, so that ends the loop. It could wrap past an inclusive one, which
 * is worth testing too, so there the counter gives another way out. */
static const char *stride_loop(generator *g, const stride *walk, const loop_plan *plan, const char *limit,
                               const char *body) {
    static const char *const upward[] = {"ne", "ne", "lt_u", "lt_s", "le_u", "le_s"};
    static const char *const downward[] = {"ne", "ne", "gt_u", "gt_s", "ge_u", "ge_s"};
    uint32_t name = plan->name;
    const char *relation = walk->step > 0 ? ONE_OF(g, upward) : ONE_OF(g, downward), *variable = walk->variable;
    bool is_inclusive = relation[1] == 'e' && relation[0] != 'n', subtracts = walk->step < 0 && chance(g, 50);
    const char *test = format(g, "(%s.%s (local.get %s) %s)", walk->type, relation, variable,
                              is_inclusive ? plus(g, walk->memory, limit, -walk->step) : limit);
    const char *step =
        format(g, "(local.set %s (%s.%s (local.get %s) %s))", variable, walk->type, subtracts ? "sub" : "add", variable,
               number(g, walk, subtracts ? -walk->step : walk->step));
    if (is_inclusive) step = format(g, "(br_if $E%u (i32.eqz %s)) %s", name, plan->again, step);
    const char *text = chance(g, 50) ? format(g, "(loop $L%u (br_if $E%u (i32.eqz %s)) %s %s (br $L%u))", name, name,
                                              test, body, step, name)
                                     : format(g, "(br_if $E%u (i32.eqz %s)) (loop $L%u %s %s (br_if $L%u %s))", name,
                                              test, name, body, step, name, test);
    return format(g, "(local.set $n%u (i32.const %u)) (block $E%u %s)", name, plan->rounds + 2, name, text);
}

node *striding_loop(generator *g, const loop_plan *plan) {
    bool is_pointer = chance(g, 35);
    stride walk = choose_stride(g, plan->rounds, is_pointer);
    const char *type = walk.type, *variable = format(g, "(local.get %s)", walk.variable);
    uint32_t lead = walk.step > 0 ? 0 : walk.span;
    const char *start =
        is_pointer ? plus(g, walk.memory, lowest_address(g, &walk), lead) : number(g, &walk, walk.lowest + lead);
    const char *setup = format(g, "(local.set %s %s)", walk.variable, start);
    const char *limit = number(g, &walk, walk.lowest + lead + plan->rounds * walk.step);
    if (is_pointer || chance(g, 50)) {
        const char *trips = number(g, &walk, plan->rounds), *end = private_local(g, type);
        if (chance(g, 50))
            trips = format(g, "(%s.rem_u @%c %s)", type, strcmp(type, "i32") == 0 ? 'I' : 'L',
                           number(g, &walk, plan->rounds + 1));
        setup = format(g, "%s (local.set %s (%s.add %s (%s.mul %s %s)))", setup, end, type, variable, type, trips,
                       number(g, &walk, walk.step));
        limit = format(g, "(local.get %s)", end);
    }
    const char *body = stride_body(g, &walk, is_pointer ? variable : indexed_address(g, &walk, &setup));
    const char *text = stride_loop(g, &walk, plan, limit, body);
    return expand(g, 's', 'i',
                  format(g, "%s %s %s" KEEP_SEEN, setup, text, chance(g, 50) ? see_variable(g, &walk) : ""));
}
