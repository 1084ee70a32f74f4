/* Values that a compiler would like to compute once: before a loop, or before a call. Something may change them all the
 * same, on a hot path or a rare one, and some would trap if they were computed where the program does not ask. */
#include "generator.h"

/* Templates that read some state, and that change it. */
typedef struct state_use {
    const char *read, *write;
} state_use;

static state_use memory_use(generator *g) {
    enum { REACH = 20 };
    const memory_info *memory = any_memory(g);
    const char *place = any_place(g, memory, REACH);
    const access_width *read = any_width(g), *written = any_width(g);
    state_use use = {see_load(g, memory, read, place, 2), NULL};
    memory = memory_beside(g, memory, place);
    use.write = chance(g, 80) ? store_at(g, memory, written, place, below(g, 5))
                              : format(g, "(memory.fill %s %s @I (%s.const 7))", memory->name, place, memory->type);
    return use;
}

static state_use global_use(generator *g) {
    uint32_t first = g->constant_global_count, global = first + below(g, (uint32_t)strlen(g->globals) - first);
    char kind = g->globals[global];
    /* Another name may mean the same global. */
    uint32_t written = find_kind(g, g->globals + first, kind) + first;
    state_use use = {see(g, kind, format(g, "(global.get $g%u)", global)), NULL};
    use.write = format(g, "(global.set $g%u @%c)", chance(g, g->peer ? 30 : 70) ? global : written, kind);
    return use;
}

static state_use any_state(generator *g) {
    static const state_use others[] = {
        {"(i32.load (i32.load8_u (local.get $p0)))", "(i32.store8 (local.get $p0) @I)"},
        {"(global.get $flag)", "(global.set $flag (i32.add (global.get $flag) (i32.const 1)))"},
        {"(memory.size)", "(drop (memory.grow (i32.lt_u (i32.shl (memory.size) (i32.const 2)) (global.get $phase))))"},
        {"(table.size $changing)", "(drop (table.grow $changing (ref.func $f0) (i32.and @I (i32.const 1))))"},
    };
    if (chance(g, 45)) return memory_use(g);
    if (chance(g, 55)) return global_use(g);
    state_use use = ONE_OF(g, others);
    use.read = see(g, 'i', use.read);
    return use;
}

static const char *any_call(generator *g) {
    uint32_t callee = any_callee(g);
    if (g->has_host && chance(g, 30)) return host_effect(g);
    return callee == WJ_NONE ? "" : call_and_take(g, callee);
}

/* ---- In straight code. */

const char *reads_around_write(generator *g) {
    state_use use = any_state(g);
    return format(g, "%s %s %s", use.read, use.write, use.read);
}

const char *reads_around_call(generator *g) {
    state_use use = any_state(g);
    const char *first = chance(g, 50) ? use.read : use.write;
    return format(g, "%s %s %s", first, any_call(g), use.read);
}

const char *flag_write(generator *g) {
    const char *test = chance(g, 40) ? later_phase(g, NULL) : seldom(g);
    return format(g, "(if %s (then (global.set $flag (i32.const %u))))", test, 1 + below(g, 2));
}

/* As Asyncify's code has after every call. */
const char *flag_test(generator *g) {
    const char *test = chance(g, 50) ? "(global.get $flag)" : "(i32.eq (global.get $flag) (i32.const 1))";
    const char *seen = see(g, 'i', "(global.get $flag)");
    return format(g, "(if %s (then %s" KEEP_SEEN " %s))", test, seen,
                  chance(g, 75) ? "(global.set $flag (i32.const 0))" : "@s");
}

/* ---- In loops. */

/* The saturating conversions give the same for every NaN. */
static const char *costly_arithmetic(generator *g) {
    static const char *const values[] = {
        "(i64.trunc_sat_f64_s (f64.mul (f64.sqrt (f64.convert_i32_s @I)) (f64.const 1e9)))",
        "(i64.trunc_sat_f32_s (f32.mul (f32.sqrt (f32.convert_i64_u @L)) (f32.const 1e6)))",
        "(i64.trunc_sat_f64_s (f64.mul (f64.sqrt (f64.load (local.get $p1))) (f64.const 1e9)))",
        "(i64.trunc_sat_f64_s (f64.div (f64.convert_i64_s @L) (f64.convert_i32_s @I)))",
        "(i64.mul (i64.add @L @L) (i64.rotl @L @L))",
        "(i64.div_u @L (i64.or @L (i64.const 1)))",
    };
    return see(g, 'l', ONE_OF(g, values));
}

/* It traps just if that local, which is small, holds zero. */
static const char *traps_on_zero(generator *g, const char *local) {
    const char *get = format(g, "(local.get %s)", local);
    const char *const values[] = {
        format(g, "(i32.div_u @I %s)", get),
        format(g, "(i32.rem_s @I %s)", get),
        format(g, "(i32.div_s (i32.const 0x80000000) (i32.sub (i32.shl %s (i32.const 1)) (i32.const 1)))", get),
        format(g, "(i32.load (i32.sub %s (i32.const 1)))", get),
        format(g, "(i32.load8_u (i32.shl (i32.eqz %s) (i32.const 20)))", get),
        format(g, "(i32.trunc_f64_u (f64.div (f64.const 1000) (f64.convert_i32_u %s)))", get),
        format(g, "(ref.is_null (table.get $fixed (i32.shl (i32.eqz %s) (i32.const 20))))", get),
    };
    return see(g, 'i', ONE_OF(g, values));
}

/* Always, mostly, seldom, only from some round on, or by a test that may never change. */
static const char *on_some_path(generator *g, const loop_plan *plan, const char *text) {
    switch (below(g, 8)) {
    case 0: return format(g, "(if (i32.eqz %s) (then %s))", seldom(g), text);
    case 1: return format(g, "(if %s (then %s))", seldom(g), text);
    case 2:
        return format(g, "(if (i32.eq (local.get $n%u) (i32.const %u)) (then %s))", plan->name, below(g, plan->rounds),
                      text);
    case 3: return format(g, "(if %s (then %s))", later_phase(g, plan), text);
    case 4:
        return format(g, "(if %s (then %s))", chance(g, 50) ? "(i32.and @I (i32.const 2))" : "(i64.lt_s @L @L)", text);
    default: return text;
    }
}

static const char *invariant(generator *g, const char *trips, const char *guard) {
    if (chance(g, 40)) return costly_arithmetic(g);
    if (chance(g, 55)) return traps_on_zero(g, trips);
    const char *text = traps_on_zero(g, guard);
    return chance(g, g->risk ? 30 : 0) ? text : format(g, "(if (local.get %s) (then %s))", guard, text);
}

node *invariant_loop(generator *g, const loop_plan *plan) {
    const char *trips = private_local(g, "i32"), *guard = private_local(g, "i32"), *body = "";
    bool has_writes = chance(g, 55), has_calls = chance(g, 30);
    for (uint32_t count = 2 + below(g, 3); count > 0; count--) {
        state_use use = any_state(g);
        const char *part = on_some_path(g, plan, chance(g, 60) ? use.read : invariant(g, trips, guard));
        const char *change = has_calls && chance(g, 40) ? any_call(g) : has_writes && chance(g, 60) ? use.write : NULL;
        change = change ? on_some_path(g, plan, change) : "";
        body = chance(g, 50) ? format(g, "%s %s %s", body, part, change) : format(g, "%s %s %s", change, body, part);
    }
    const char *count = format(g, "(i32.const %u)", plan->rounds);
    if (chance(g, 70)) count = format(g, "(select (i32.const 0) %s %s)", count, chance(g, 50) ? seldom(g) : "@c");
    const char *setup = format(g, "(local.set %s %s) (local.set %s (i32.and @i (i32.const 3)))", trips, count, guard);
    return expand(g, 's', 'i', format(g, "%s %s", setup, counted(g, plan, format(g, "(local.get %s)", trips), body)));
}
