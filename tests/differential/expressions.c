/* Expressions: leaves, operations, the idioms that instruction selection looks for, calls, and blocks with a value. */
#include "generator.h"

static const char *const INTEGER_IDIOMS[] = {
    "(#.add @t @t)",
    "(#.add @t @k)",
    "(#.sub @t @t)",
    "(#.sub @k @t)",
    "(#.xor @t @t)",
    "(#.mul @t @k)",
    "(#.add (#.add @t @t) @k)",
    "(#.add (#.add @t @k) @k)",
    "(#.add (#.mul @t @k) @t)",
    "(#.add (#.add @t (#.shl @t (#.const 2))) @k)",
    "(#.add (#.shl @t (#.const 3)) @t)",
    "(#.mul @t (#.const 9))",
    "(#.sub (#.const 0) @t)",
    "(#.and @t (#.xor @t (#.const -1)))",
    "(#.and (#.shr_u @t @k) @k)",
    "(#.and (#.and @t @k) @k)",
    "(#.or (#.and @t @k) @k)",
    "(#.shl (#.shl @t @k) @k)",
    "(#.shr_u (#.shl @t @k) @k)",
    "(#.shr_s (#.shl @t (#.const 24)) (#.const 24))",
    "(#.shl @t (#.and @t (#.const 31)))",
    "(#.shr_u @t (#.and @t (#.const 63)))",
    "(#.shl (#.const 1) @t)",
    "(#.and (local.get ^1) (#.sub (local.get ^1) (#.const 1)))",
    "(#.and (local.get ^1) (#.sub (#.const 0) (local.get ^1)))",
    "(#.sub (#.add (local.get ^1) @t) (local.get ^1))",
    "(#.or (#.shl (local.get ^1) (#.const 7)) (#.shr_u (local.get ^1) (#.const 25)))",
    "(#.xor (#.rotl (local.get ^1) @k) (#.shr_u (local.get ^1) @k))",
    "(select (local.get ^1) (local.get ^2) (#.lt_s (local.get ^1) (local.get ^2)))",
    "(select (local.get ^1) (local.get ^2) (#.gt_u (local.get ^1) (local.get ^2)))",
    "(#.add @t (#.load @a))",
    "(#.sub (#.load @a) @t)",
    "(#.add (local.get ^1) (block (result #) @s (local.set ^1 @t) @t))",
};

static const char *const FLOAT_IDIOMS[] = {
    "(#.add @t @t)",
    "(#.add (#.mul @t @t) @t)",
    "(#.mul @t (#.load @a))",
    "(#.sub (#.load @a) @t)",
    "(#.div @t @k)",
    "(#.convert_i32_s (i32.extend8_s @i))",
    "(select (local.get ^1) (local.get ^2) (#.lt (local.get ^1) (local.get ^2)))",
    "(select (local.get ^1) (local.get ^2) (#.ge (local.get ^1) (local.get ^2)))",
};

/* These keep every bit, even of a signalling NaN. */
static const char *const EXACT_FLOAT_IDIOMS[] = {"(#.load @a)", "(#.neg @t)", "(#.abs @t)", "(#.copysign @t @t)"};

static const char *const STATE_QUERIES[] = {
    "(memory.size)",
    "(table.size $changing)",
    "(ref.is_null @r)",
    "(ref.is_null (table.get $externs (i32.and @i (i32.const 1))))",
    "(memory.grow (i32.and @i (i32.const 1)))",
    "(table.grow $changing @r (i32.and @i (i32.const 1)))",
};

/* ---- Calls. */

uint32_t any_callee(generator *g) {
    uint32_t caller = g->scope.function;
    if (caller < g->small_count) return caller == 0 || chance(g, 50) ? WJ_NONE : below(g, caller);
    if (g->own_count < g->function_count && chance(g, 25))
        return g->own_count + below(g, g->function_count - g->own_count);
    return chance(g, 55) ? below(g, g->small_count) : chance(g, 20) ? caller : below(g, g->function_count);
}

uint32_t function_with_signature(generator *g, uint32_t wanted) {
    uint32_t function = below(g, g->function_count);
    while (g->signature_of[function] != wanted) function = (function + 1) % g->function_count;
    return function;
}

static const char *table_slot(generator *g, uint32_t first) {
    uint32_t slot = first + below(g, SLOTS_OF_A_SIGNATURE);
    if (takes_risk(g)) return "(i32.and @i (i32.const 63))";
    if (chance(g, 30)) return format(g, "(i32.const %u)", slot);
    if (chance(g, 50)) return format(g, "(select (i32.const %u) (i32.const %u) @c)", slot, first);
    return format(g, "(i32.add (i32.and @i (i32.const %u)) (i32.const %u))", SLOTS_OF_A_SIGNATURE - 1, first);
}

const char *call_template(generator *g, uint32_t function) {
    enum { COST_OF_A_SMALL_FUNCTION = 20 };
    uint32_t type = g->signature_of[function];
    const char *arguments = holes(g, g->signatures[type].params);
    g->scope.cost += COST_OF_A_SMALL_FUNCTION * g->scope.repeats;
    if (g->scope.function < g->small_count || chance(g, 60)) return format(g, "(call $f%u%s)", function, arguments);
    if (g->later_rate && chance(g, 50)) return later_call(g, function, arguments);
    const char *table = chance(g, 50) ? "$fixed" : "$changing";
    return format(g, "(call_indirect %s (type $t%u)%s %s)", table, type, arguments,
                  table_slot(g, type * SLOTS_OF_A_SIGNATURE));
}

/* NULL if it finds no function whose first result fits. */
static const char *call_for_value(generator *g, char kind) {
    enum { TRIES = 4 };
    for (int i = 0; i < TRIES; i++) {
        uint32_t function = any_callee(g);
        if (function == WJ_NONE) return NULL;
        const char *results = g->signatures[g->signature_of[function]].results;
        if (results[0] != exact_kind(kind)) continue;
        const char *text = call_template(g, function);
        for (results++; *results; results++) text = format(g, "(drop %s)", text);
        return text;
    }
    return NULL;
}

/* ---- Values. */

node *leaf(generator *g, char kind) {
    scope *here = &g->scope;
    uint32_t choice = below(g, 20), global = find_kind(g, g->globals, exact_kind(kind));
    if (choice < 2 && global != WJ_NONE) return plain(g, kind, format(g, "(global.get $g%u)", global));
    if (choice < 5 && kind == 'i' && here->counter_count > 0)
        return plain(g, kind, format(g, "(local.get $n%u)", here->counters[below(g, here->counter_count)]));
    if (choice < 8 && choice >= 5) return plain(g, kind, constant_text(g, kind));
    return plain(g, kind, format(g, "(local.get $l%u)", any_local(g, kind)));
}

/* The one way from a kind that may be any NaN to the exact one. `value` is evaluated first, and leaves it in `local`.
 */
static const char *canonical(generator *g, char loose, const char *value, const char *local) {
    const char *again = format(g, "(local.get %s) (local.get %s)", local, local), *type = wj_type_name(type_of(loose));
    if (loose == 'x')
        return format(g, "(v128.bitselect %s (v128.const f32x4 nan nan nan nan) (f32x4.eq %s))", value, again);
    if (loose == 'y') return format(g, "(v128.bitselect %s (v128.const f64x2 nan nan) (f64x2.eq %s))", value, again);
    return format(g, "(select %s (%s.const nan) (%s.eq %s))", value, type, type, again);
}

static node *make_canonical(generator *g, char loose) {
    return expand(g, exact_kind(loose), loose, canonical(g, loose, "(local.tee ^1 @t)", "^1"));
}

const char *exact_local(generator *g, uint32_t local) {
    char kind = g->scope.locals[local];
    const char *name = format(g, "$l%u", local), *value = format(g, "(local.get %s)", name);
    return kind == exact_kind(kind) ? value : canonical(g, kind, value, name);
}

/* Operations with constants, one upon another, and few enough constants that a fold's special cases come up. */
static node *constant_chain(generator *g, char kind) {
    static const char *const shifts[] = {"shl", "shl", "shr_s", "shr_u", "rotl"};
    static const char *const others[] = {"add", "sub",   "mul",   "and",   "and",  "or",
                                         "xor", "div_s", "div_u", "rem_s", "rem_u"};
    static const int counts[] = {1, 2, 8, 16, 16, 24, 24, 31, 32, 48, 56, 63};
    static const int numbers[] = {1, 2, 3, 4, 8, 31, 63, 0xff, 0x100, 0xff00, 0xffff, 0x7fffffff, -2, -4, -256};
    const char *text = "@t";
    for (uint32_t length = 2 + below(g, 2); length > 0; length--) {
        bool is_shift = chance(g, 55);
        const char *name = is_shift ? ONE_OF(g, shifts) : ONE_OF(g, others);
        text = format(g, "(#.%s %s (#.const %d))", name, text, is_shift ? ONE_OF(g, counts) : ONE_OF(g, numbers));
    }
    return expand(g, kind, kind, text);
}

static node *computation(generator *g, char kind) {
    switch (kind) {
    case 'i':
        if (chance(g, 3)) return expand(g, kind, kind, ONE_OF(g, STATE_QUERIES));
        if (chance(g, 5)) return condition(g);
        __attribute__((fallthrough));
    case 'l':
        if (chance(g, 18)) return constant_chain(g, kind);
        return chance(g, 45) ? expand(g, kind, kind, ONE_OF(g, INTEGER_IDIOMS)) : operation(g, kind);
    case 'f':
    case 'd': return chance(g, 35) ? expand(g, kind, kind, ONE_OF(g, FLOAT_IDIOMS)) : operation(g, kind);
    case 'F':
    case 'D':
        if (chance(g, 20)) return expand(g, kind, kind, ONE_OF(g, EXACT_FLOAT_IDIOMS));
        return make_canonical(g, kind == 'F' ? 'f' : 'd');
    case 'v': return g->has_floats && chance(g, 12) ? make_canonical(g, chance(g, 50) ? 'x' : 'y') : operation(g, kind);
    case 'r': return expand(g, kind, kind, "(table.get $changing (i32.and @i (i32.const 3)))");
    default: return chance(g, 15) ? expand(g, kind, kind, "@v") : operation(g, kind);
    }
}

static node *block_with_value(generator *g, char kind) {
    /* The condition of an `if` lies outside its label. */
    node *test = chance(g, 50) ? expand(g, 'k', kind, "@c") : NULL;
    uint32_t name = push_label(g, (char[]){kind, '\0'});
    node *made =
        plain(g, kind, format(g, "(%s $b%u (result %s) ", test ? "if" : "block", name, wj_type_name(type_of(kind))));
    if (test) append(g, made, test);
    const char *inside = test            ? " (then @s @t) (else @t))"
                         : chance(g, 50) ? "@s @t)"
                                         : format(g, "(drop (br_if $b%u @t @c)) @t)", name);
    append(g, made, expand(g, 'k', kind, inside));
    g->scope.label_count--;
    return made;
}

static node *new_expression(generator *g, char kind) {
    uint32_t choice = below(g, 100);
    const char *text = NULL;
    if (choice < 5) return block_with_value(g, kind);
    if (choice < 11)
        text = kind == 'r' ? "(select (result funcref) @t @t @c)" : "(select @t @t @c)";
    else if (choice < 16)
        text = "(local.tee ^1 @t)";
    else if (choice < 16 + g->call_rate)
        text = call_for_value(g, kind);
    return text ? expand(g, kind, kind, text) : computation(g, kind);
}

node *expression(generator *g, char kind) {
    enum { DEEPEST_EXPRESSION = 4 };
    scope *here = &g->scope;
    if (here->depth == 0 || here->budget <= 0 || chance(g, 30)) return leaf(g, kind);
    uint32_t depth = here->depth;
    remembered *recent = &here->recent[below(g, REMEMBERED)];
    bool repeats = recent->kind == kind && recent->depth <= depth && chance(g, 25);
    uint64_t resumed = next_random(&g->random);
    if (!repeats)
        *recent = (remembered){next_random(&g->random), depth < DEEPEST_EXPRESSION ? depth : DEEPEST_EXPRESSION, kind};
    g->random = recent->random;
    here->depth = recent->depth;
    node *made = new_expression(g, kind);
    here->depth = depth;
    g->random = resumed;
    return made;
}

/* Even, lopsided either way, and fixed by the loop's round or the program's phase. */
node *condition(generator *g) {
    static const char *const integer_tests[] = {"eq",   "ne",   "lt_s", "lt_u", "gt_s",
                                                "gt_u", "le_s", "le_u", "ge_s", "ge_u"};
    static const char *const float_tests[] = {"eq", "ne", "lt", "gt", "le", "ge"};
    static const char *const others[] = {
        "@i",
        "(i32.and @i (i32.const 1))",
        "(i32.and @i (i32.const 31))",
        "(i32.eqz (i32.and @i (i32.const 15)))",
        "(i64.eqz (i64.and @l @l))",
        "(i32.eqz (i32.sub @i @i))",
        "(i32.load8_u @a)",
        "(i32.wrap_i64 @l)",
    };
    static const char *const compounds[] = {"(i32.eqz @c)", "(i32.eqz @c)", "(i32.and @c @c)", "(i32.or @c @c)"};
    scope *here = &g->scope;
    char kind = any_kind(g);
    uint32_t choice = below(g, 20);
    if (choice < 3 && here->depth > 0) return expand(g, 'i', 'i', ONE_OF(g, compounds));
    if (choice < 6 && here->counter_count > 0) {
        uint32_t counter = here->counters[below(g, here->counter_count)], round = below(g, 12);
        return plain(g, 'i',
                     format(g, "(i32.%s (local.get $n%u) (i32.const %u))", ONE_OF(g, integer_tests), counter, round));
    }
    if (choice == 6) return plain(g, 'i', later_phase(g, NULL));
    if (choice < 10 || type_of(kind) == WJ_V128) return expand(g, 'i', 'i', ONE_OF(g, others));
    const char *test = kind == 'i' || kind == 'l' ? ONE_OF(g, integer_tests) : ONE_OF(g, float_tests);
    return expand(g, 'i', kind, format(g, "(#.%s @t %s)", test, chance(g, 40) ? "@k" : "@t"));
}
