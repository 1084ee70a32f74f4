/* What came after WebAssembly 2.0: exceptions, tail calls, typed references, more memories and relaxed SIMD. */
#include "generator.h"

void declare_later_features(generator *g) {
    for (uint32_t tag = 0; tag < TAGS; tag++) {
        for (uint32_t i = 0; !g->peer && i < tag * MOST_RESULTS / (TAGS - 1); i++)
            g->tags[tag][i] = exact_kind(any_kind(g));
        const char *type = format(g, "(param%s)", type_names(g, g->tags[tag])), *name = format(g, "e%u", tag);
        /* A tag of its own is one that the peer's handlers must not take for theirs. */
        if (g->peer && chance(g, 80))
            import_from_peer(g, "tag", name, name, type);
        else
            declare(g, format(g, "(tag $%s (export \"%s\") %s)", name, name, type));
    }
    declare(g, format(g, "(table $long i64 %u funcref)", g->signature_count * SLOTS_OF_A_SIGNATURE));
    declare_elements(g, "(elem (table $long) (i64.const 0) funcref ");
}

const char *later_call(generator *g, uint32_t function, const char *arguments) {
    uint32_t type = g->signature_of[function];
    if (chance(g, 25)) {
        const char *slot = takes_risk(g) ? "@l"
                                         : format(g, "(i64.add (i64.and @l (i64.const %u)) (i64.const %u))",
                                                  SLOTS_OF_A_SIGNATURE - 1, type * SLOTS_OF_A_SIGNATURE);
        return format(g, "(call_indirect $long (type $t%u)%s %s)", type, arguments, slot);
    }
    const char *other =
        takes_risk(g) ? "(ref.null nofunc)" : format(g, "(ref.func $f%u)", function_with_signature(g, type));
    const char *callee = format(g, "(select (result (ref null $t%u)) (ref.func $f%u) %s @c)", type, function, other);
    if (chance(g, 20)) callee = format(g, "(ref.func $f%u)", function);
    if (chance(g, 20)) callee = format(g, "(ref.as_non_null %s)", callee);
    return format(g, "(call_ref $t%u%s %s)", type, arguments, callee);
}

static const char *throw_text(generator *g) {
    if (g->has_host && chance(g, 40)) return format(g, "(if @c (then %s))", host_throw(g));
    uint32_t tag = below(g, TAGS);
    return format(g, "(if @c (then (throw $e%u%s)))", tag, holes(g, g->tags[tag]));
}

/* Statements that are likely to throw, or to call something that may. */
static const char *try_body(generator *g) {
    uint32_t callee = any_callee(g);
    if (callee == WJ_NONE || chance(g, 30)) return format(g, "@s %s @s", throw_text(g));
    return format(g, "@s %s @s", call_and_take(g, callee));
}

static const char *legacy_try(generator *g) {
    uint32_t tag = below(g, TAGS), name = g->scope.next_name++;
    const char *body = try_body(g), *taken = take_values(g, g->tags[tag]);
    const char *again = chance(g, 30) ? format(g, "(if @c (then (rethrow $b%u)))", name) : "";
    if (chance(g, 20)) body = format(g, "(try (do (try (do %s) (delegate %u))) (catch_all @s))", body, below(g, 2));
    const char *rest = chance(g, 75) ? format(g, " (catch_all @s %s)", again) : "";
    return format(g, "(try $b%u (do %s) (catch $e%u%s @s %s)%s)", name, body, tag, taken, again, rest);
}

static const char *try_table(generator *g) {
    uint32_t tag = below(g, TAGS);
    const char *body = try_body(g), *taken = take_values(g, g->tags[tag]), *types = type_names(g, g->tags[tag]);
    if (chance(g, 20))
        return format(g,
                      "(block (block (result exnref) (try_table (catch_all_ref 0) %s) (br 1)) @s "
                      "(if (param exnref) @c (then (throw_ref)) (else (drop))))",
                      body);
    bool keeps = chance(g, 25);
    return format(g, "(block (block (result%s%s) (try_table (catch%s $e%u 0)%s %s) (br 1))%s%s @s)", types,
                  keeps ? " exnref" : "", keeps ? "_ref" : "", tag, chance(g, 75) ? " (catch_all 1)" : "", body,
                  keeps ? " (drop)" : "", taken);
}

const char *tail_call(generator *g) {
    enum { TRIES = 8 };
    const char *own = g->signatures[g->signature_of[g->scope.function]].results;
    for (int i = 0; i < TRIES; i++) {
        uint32_t callee = any_callee(g);
        if (callee != WJ_NONE && strcmp(own, g->signatures[g->signature_of[callee]].results) == 0)
            return format(g, "(if @c (then (return_%s))", call_template(g, callee) + 1);
    }
    return NULL;
}

static const char *other_memory(generator *g) {
    static const char *const texts[] = {
        "(#.store $second offset=3 (i32.and @i (i32.const 63)) @t)",
        "(local.set ^1 (#.add (local.get ^1) (#.load $second (i32.and @i (i32.const 63)))))",
        "(#.store $wide offset=5 (i64.and @l (i64.const 63)) @t)",
        "(local.set ^1 (#.xor (local.get ^1) (#.load $wide (i64.and @l (i64.const 63)))))",
        "(#.store $wide offset=9 (i64.rem_u @l (i64.const 40)) (#.load $wide offset=4 (i64.rem_u @l (i64.const 9))))",
        "(#.store $wide offset=2000 (i64.rem_u @l (i64.const 40)) (#.load $wide (i64.rem_u @l (i64.const 2050))))",
        "(local.set ^1 (#.sub @t (#.load $wide offset=4 (i64.sub (i64.const 65524) (i64.and @l (i64.const 7))))))",
        "(#.store $wide (i64.sub (i64.const 65528) (i64.and @l (i64.const 15))) @t)",
        "(memory.copy $wide 0 (i64.const 2) @a (i32.and @i (i32.const 63)))",
        "(memory.copy 0 $wide @a (i64.const 1) (i32.and @i (i32.const 63)))",
        "(memory.copy 0 $second @a (i32.const 1) (i32.const 16))",
        "(memory.copy $wide $wide (i64.const 9) (i64.const 1) (i64.and @l (i64.const 63)))",
        "(memory.fill $wide (i64.and @l (i64.const 63)) @i (i64.const 9))",
        "(i64.store @a (i64.add (memory.grow $wide (i64.and @l (i64.const 1))) (memory.size $wide)))",
    };
    static const char *const risks[] = {
        "(local.set ^1 (#.load $wide offset=65528 (i64.and @l (i64.const 0x100000007))))",
        "(local.set ^1 (#.load $wide offset=8 (i64.sub (i64.const 65527) (i64.and @l (i64.const 0x10007)))))",
        "(#.store $wide offset=16 (i64.sub (i64.and @l (i64.const 31)) (i64.const 8)) @t)",
        "(#.store $wide offset=0xfffffffffffffff8 (i64.and @l (i64.const 15)) @t)",
        "(local.set ^1 (#.load $second offset=65526 (i32.and @i (i32.const 7))))",
    };
    return takes_risk(g) ? ONE_OF(g, risks) : ONE_OF(g, texts);
}

/* Floats that are small whole numbers: no NaN, no negative zero, and an exact product. */
#define WHOLE_F32 " (f32x4.convert_i32x4_s (i32x4.shr_s @v (i32.const 20)))"
#define WHOLE_F64 " (f64x2.convert_low_i32x4_s (i32x4.shr_s @v (i32.const 6)))"

/* Only on operands for which the specification allows one result, so that another engine can judge. */
static const char *const RELAXED[] = {
    "i8x16.relaxed_swizzle @v (i8x16.shr_u @v (i32.const 4))",
    "i32x4.relaxed_trunc_f32x4_s (f32x4.mul (v128.const f32x4 0.3 -7.7 1e5 1)" WHOLE_F32 ")",
    "i32x4.relaxed_trunc_f32x4_u (f32x4.abs (f32x4.mul (v128.const f32x4 0.3 7.7 2e6 1)" WHOLE_F32 "))",
    "i32x4.relaxed_trunc_f64x2_s_zero (f64x2.mul (v128.const f64x2 0.3 -63.7)" WHOLE_F64 ")",
    "i32x4.relaxed_trunc_f64x2_u_zero (f64x2.abs (f64x2.mul (v128.const f64x2 0.3 127.7)" WHOLE_F64 "))",
    "f32x4.relaxed_madd" WHOLE_F32 WHOLE_F32 " (f32x4.convert_i32x4_s @v)",
    "f32x4.relaxed_nmadd" WHOLE_F32 WHOLE_F32 " (f32x4.convert_i32x4_s @v)",
    "f64x2.relaxed_madd" WHOLE_F64 WHOLE_F64 WHOLE_F64,
    "f64x2.relaxed_nmadd" WHOLE_F64 WHOLE_F64 WHOLE_F64,
    "i8x16.relaxed_laneselect @v @v (i8x16.lt_s @v @v)",
    "i16x8.relaxed_laneselect @v @v (i16x8.lt_s @v @v)",
    "i32x4.relaxed_laneselect @v @v (i32x4.lt_s @v @v)",
    "i64x2.relaxed_laneselect @v @v (i64x2.lt_s @v @v)",
    "f32x4.relaxed_min" WHOLE_F32 WHOLE_F32,
    "f32x4.relaxed_max" WHOLE_F32 WHOLE_F32,
    "f64x2.relaxed_min" WHOLE_F64 WHOLE_F64,
    "f64x2.relaxed_max" WHOLE_F64 WHOLE_F64,
    "i16x8.relaxed_q15mulr_s @v (i16x8.shr_s @v (i32.const 1))",
    "i16x8.relaxed_dot_i8x16_i7x16_s (local.get ^1) (i8x16.shr_u @v (i32.const 1))",
    "i32x4.relaxed_dot_i8x16_i7x16_add_s @v (i8x16.shr_u @v (i32.const 1)) (local.get ^1)",
};

static const char *const NULL_TESTS[] = {
    "(block (br_on_null 0 (select (result funcref) @r (ref.null func) @c)) @s (drop))",
    "(block (block (result (ref func)) (br_on_non_null 0 (select (result funcref) @r (ref.null func) @c)) @s (br 1)) "
    "(drop))",
};

node *later_statement(generator *g) {
    if (chance(g, 25))
        return expand(g, 's', 'l', g->has_wide_arithmetic && chance(g, 40) ? wide_arithmetic(g) : atomics(g));
    uint32_t choice = below(g, 20);
    bool may_nest = g->scope.depth > 1 && g->scope.budget > 0;
    const char *text = NULL;
    if (choice < 9 && may_nest) text = g->has_legacy_exceptions ? legacy_try(g) : try_table(g);
    if (choice >= 9 && choice < 13) text = tail_call(g);
    if (choice == 13 || (choice == 14 && g->scope.function < g->small_count)) text = throw_text(g);
    if (choice == 15 && may_nest) text = ONE_OF(g, NULL_TESTS);
    if (choice >= 18 && g->has_vectors)
        return expand(g, 's', 'v', format(g, "(local.set ^1 (%s))", ONE_OF(g, RELAXED)));
    if (!text) text = other_memory(g);
    return expand(g, 's', chance(g, 60) ? 'i' : 'l', text);
}
