/* Recognizes the two halves of a 128-bit product, which Wasm can only spell with four 32-bit multiplications. Hashes,
 * big numbers and the C compilers' own __multi3 all do, each with its carries in another order.
 *
 * So no one shape is matched. With a = a1 * 2^32 + a0, and b likewise, each node is written as a sum of known terms
 * with integer factors, and the root's sum is compared with that of a half. Where top(x) is x / 2^32, rounded down:
 *
 *     low half  = a0 b0 + 2^32 (a0 b1 + a1 b0), modulo 2^64
 *     high half = a1 b1 + top(a0 b1 + a1 b0 + top(a0 b0))
 *
 * Two identities bring any order of carries to that form: x & 0xffffffff = x - 2^32 top(x), and
 * top(x - 2^32 y) = top(x) - y. They hold for true integers, so `top` is taken only of a sum that cannot have wrapped.
 */
#include "x64/lower/lower.h"

enum { MOST_NODES = 80, MOST_ADDENDS = 8 };

/* TOP + m is top(the sum of the first three terms that have their bit in m). */
enum {
    A0_B1,
    A1_B0,
    TOP_A0_B0,
    MIDDLE_TERMS,
    A0_B0 = MIDDLE_TERMS,
    A1_B1,
    TOP,
    TERM_COUNT = TOP + (1 << MIDDLE_TERMS)
};

typedef struct sum {
    uint64_t factors[TERM_COUNT]; /* modulo 2^64 */
    uint64_t most;                /* that it can be */
    bool may_wrap;
} sum;

typedef struct matcher {
    const node *a, *b;
    int nodes_left;
} matcher;

static bool has_constant(const node *n, uint32_t op, uint64_t constant) {
    return n->op == op && is_constant_equal(n->args[1], constant);
}

/* The value whose low or high 32 bits a node is, or NULL. */
static const node *whole_of(const node *half) {
    if (has_constant(half, WJ_OP_I64_AND, UINT32_MAX) || has_constant(half, WJ_OP_I64_SHR_U, 32)) return half->args[0];
    bool is_low = half->op == WJ_OP_I64_EXTEND_I32_U && half->args[0]->op == WJ_OP_I32_WRAP_I64;
    return is_low ? half->args[0]->args[0] : NULL;
}

static bool match_product(matcher *m, const node *product, sum *out) {
    const node *left = whole_of(product->args[0]);
    const node *right = whole_of(product->args[1]);
    if (!left || !right) return false;
    if (!m->a) *m = (matcher){left, right, m->nodes_left};
    bool is_swapped = left != m->a;
    if ((is_swapped ? right : left) != m->a || (is_swapped ? left : right) != m->b) return false;
    bool a_is_high = product->args[is_swapped]->op == WJ_OP_I64_SHR_U;
    bool b_is_high = product->args[!is_swapped]->op == WJ_OP_I64_SHR_U;
    *out = (sum){.most = (uint64_t)UINT32_MAX * UINT32_MAX};
    out->factors[a_is_high ? (b_is_high ? A1_B1 : A1_B0) : (b_is_high ? A0_B1 : A0_B0)] = 1;
    return true;
}

static bool has_factors(const sum *s, const sum *wanted) {
    return memcmp(s->factors, wanted->factors, sizeof s->factors) == 0;
}

static void add_sum(sum *s, const sum *other, uint64_t factor) {
    for (int i = 0; i < TERM_COUNT; i++) s->factors[i] += factor * other->factors[i];
    s->may_wrap |= other->may_wrap || factor != 1 || __builtin_add_overflow(s->most, other->most, &s->most);
}

static bool take_top(const sum *s, sum *top) {
    *top = (sum){.most = s->most >> 32};
    if (s->may_wrap) return false;
    if (has_factors(s, &(sum){.factors[A0_B0] = 1})) {
        top->factors[TOP_A0_B0] = 1;
        return true;
    }
    uint32_t middle = 0;
    for (int i = 0; i < TERM_COUNT; i++) {
        bool is_taken_off = i >= TOP && s->factors[i] == -((uint64_t)1 << 32);
        if (is_taken_off)
            top->factors[i] = UINT64_MAX;
        else if (i < MIDDLE_TERMS && s->factors[i] == 1)
            middle |= 1U << i;
        else if (s->factors[i] != 0)
            return false;
    }
    top->factors[TOP + middle]++;
    return true;
}

static bool adds(const node *n) {
    return n->op == WJ_OP_I64_ADD ||
           (n->op == WJ_OP_I64_OR && !(possible_bits(n->args[0]) & possible_bits(n->args[1])));
}

/* NOLINTNEXTLINE(misc-no-recursion): the nodes are counted. */
static bool match_sum(matcher *m, const node *n, sum *out) {
    if (m->nodes_left-- <= 0) return false;
    if (n->op == WJ_OP_I64_MUL) return match_product(m, n, out);
    sum part;
    if (adds(n)) {
        if (!match_sum(m, n->args[0], out) || !match_sum(m, n->args[1], &part)) return false;
        add_sum(out, &part, 1);
        return true;
    }
    if (has_constant(n, WJ_OP_I64_SHL, 32)) {
        if (!match_sum(m, n->args[0], &part)) return false;
        *out = (sum){0};
        add_sum(out, &part, (uint64_t)1 << 32);
        return true;
    }
    if (!whole_of(n) || !match_sum(m, whole_of(n), out) || !take_top(out, &part)) return false;
    if (n->op == WJ_OP_I64_SHR_U) {
        *out = part;
        return true;
    }
    add_sum(out, &part, -((uint64_t)1 << 32));
    out->most = UINT32_MAX;
    out->may_wrap = false;
    return true;
}

/* A compiler mixes a half's terms with whatever else is added to it. */
static uint32_t list_addends(const lowerer *l, const node *root, const node **addends) {
    uint32_t count = 0;
    addends[count++] = root;
    for (uint32_t i = 0; i < count && count < MOST_ADDENDS;) {
        const node *n = addends[i];
        if (n == root || (n->op == WJ_OP_I64_ADD && can_absorb(l, n))) {
            addends[i] = n->args[0];
            addends[count++] = n->args[1];
        } else {
            i++;
        }
    }
    return count;
}

vreg try_wide_product(lowerer *l, const node *root) {
    static const sum LOW = {.factors = {[A0_B0] = 1, [A0_B1] = (uint64_t)1 << 32, [A1_B0] = (uint64_t)1 << 32}};
    static const sum HIGH = {.factors = {[A1_B1] = 1, [TERM_COUNT - 1] = 1}};
    if (!adds(root)) return NO_VREG;
    const node *addends[MOST_ADDENDS];
    uint32_t count = list_addends(l, root, addends);
    uint32_t others = 0;
    matcher m = {.nodes_left = MOST_NODES};
    sum total = {0};
    for (uint32_t i = 0; i < count; i++) {
        sum part;
        if (match_sum(&m, addends[i], &part))
            add_sum(&total, &part, 1);
        else
            addends[others++] = addends[i];
    }
    if (!has_factors(&total, &LOW) && !has_factors(&total, &HIGH)) return NO_VREG;
    vreg a = use(l, m.a);
    vreg b = use(l, m.b);
    vreg value = has_factors(&total, &LOW) ? integer_op(l, X_IMUL, 8, a, b) : wide_op(l, X_MUL_WIDE, 8, a, b, RDX);
    for (uint32_t i = 0; i < others; i++) value = integer_op(l, X_ADD, 8, value, use(l, addends[i]));
    return value;
}
