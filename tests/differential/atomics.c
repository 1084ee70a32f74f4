/* Atomics, among plain accesses of the same bytes; and wide arithmetic. Nothing waits, since there is one thread. */
#include <wjit/atomics.h>

#include "generator.h"

static const char *aligned(generator *g, const memory_info *memory, const char *place, uint32_t bytes) {
    return takes_risk(g) ? place : format(g, "(%s.and %s (%s.const -%u))", memory->type, place, memory->type, bytes);
}

/* What a cmpxchg expects is mostly there, under high bits that a narrow one must ignore. */
static const char *expected_value(generator *g, const memory_info *memory, const char *place, char kind) {
    if (chance(g, 30)) return format(g, "@%c", kind);
    return format(g, "(%s.load %s %s)", kind == 'i' ? "i32" : "i64", memory->name, place);
}

static uint32_t any_access(generator *g) {
    uint32_t accesses[WJ_OP_LIMIT], count = 0;
    for (uint32_t op = 0; op < WJ_OP_LIMIT; op++)
        if (wj_op_family(op) == WJ_FAMILY_ATOMIC && wj_atomic_action_of(op) <= WJ_ATOMIC_COMPARE_EXCHANGE)
            accesses[count++] = op;
    return count ? accesses[below(g, count)] : WJ_OP_I32_ATOMIC_LOAD;
}

static const char *atomic_access(generator *g, const memory_info *memory, const char *place) {
    uint32_t op = any_access(g);
    if (chance(g, 3)) op = WJ_OP_MEMORY_ATOMIC_NOTIFY;
    const wj_op_info *info = wj_op_describe(op);
    uint32_t offset = takes_risk(g) ? memory_offset(g) : chance(g, 60) ? 0 : info->bytes;
    place = aligned(g, memory, place, info->bytes);
    const char *text = format(g, "(%s %s offset=%u %s", info->text, memory->name, offset, place);
    if (wj_atomic_action_of(op) == WJ_ATOMIC_COMPARE_EXCHANGE)
        text = format(g, "%s %s", text, expected_value(g, memory, place, info->signature[1]));
    if (info->operand_count > 1) text = format(g, "%s @%c", text, info->signature[1]);
    char result = info->signature[info->operand_count + 1];
    text = format(g, "%s)", text);
    return !result ? text : chance(g, 25) ? format(g, "(drop %s)", text) : see(g, result, text);
}

const char *atomics(generator *g) {
    enum { REACH = 24 };
    const memory_info *memory = any_memory(g);
    const char *place = any_place(g, memory, REACH), *text = "";
    for (uint32_t left = 1 + below(g, 3); left > 0; left--) {
        const access_width *width = any_width(g);
        if (chance(g, 30)) text = format(g, "%s %s", text, store_at(g, memory, width, place, 0));
        if (chance(g, 10)) text = format(g, "%s (atomic.fence)", text);
        text = format(g, "%s %s", text, atomic_access(g, memory, place));
        if (chance(g, 50)) text = format(g, "%s %s", text, see_load(g, memory, width, place, 0));
    }
    return format(g, "%s" KEEP_SEEN, text);
}

/* The last few are carries as a C compiler writes them, and near misses of those. */
const char *wide_arithmetic(generator *g) {
    static const char *const PAIRS[] = {
        "(i64.add128 @l @l @l @l)",
        "(i64.sub128 @l @l @l @l)",
        "(i64.mul_wide_s @l @l)",
        "(i64.mul_wide_u @l @l)",
        "(i64.mul_wide_u (local.get ^1) @k)",
        "(i64.mul_wide_s (local.get ^2) (local.get ^2))",
        "(i64.add128 (local.get ^1) (local.get ^2) @k @k)",
        "(i64.sub128 (local.get ^2) (local.get ^1) @L (i64.const 0))",
        "(i64.sub128 (i64.const 0) (i64.const 0) (local.get ^1) (local.get ^2))",
        "(i64.add128 (i64.add128 (i64.mul_wide_u @L @L) (local.get ^1) (i64.const 0)) (local.get ^2) (i64.const 0))",
        "(i64.add128 (i64.add128 (i64.load @a) (i64.const 0) (local.get ^2) (i64.const 0)) (i64.mul_wide_u @L @L))",
        "(i64.sub128 (i64.sub128 @L @L (local.get ^1) (i64.const 0)) (i64.load @a) @L)",
        ("(local.tee ^1 (i64.add (local.get ^2) @L)) (i64.store @a (local.get ^1)) "
         "(i64.add (i64.extend_i32_u (i64.gt_u (local.get ^2) (local.get ^1))) @L)"),
        ("(local.tee ^1 (i64.sub @L (local.get ^2))) "
         "(i64.sub @L (i64.extend_i32_u (i64.gt_u (local.get ^1) (local.get ^2))))"),
        ("(local.tee ^1 (i64.add @L (local.get ^2))) "
         "(i64.add @L (i64.extend_i32_u (i64.gt_u (local.get ^1) (local.get ^2))))"),
    };
    static const char *const TAKERS[] = {
        "(local.set ^2) (local.set ^1)",
        "(local.set ^2) (local.set ^1)",
        "(local.set ^1) (drop)",
        "(drop) (local.set ^2)",
    };
    const char *pair = ONE_OF(g, PAIRS);
    return format(g, "%s %s", pair, ONE_OF(g, TAKERS));
}
