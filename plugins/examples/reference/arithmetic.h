/* Wasm's arithmetic, done the slow and obvious way. It shares nothing with wjit's own, so that each checks the other.
 *
 * An operation is understood from its name, such as "i16x8.extend_low_i8x16_s". A scalar is a vector of one lane. */
#ifndef REFERENCE_ARITHMETIC_H
#define REFERENCE_ARITHMETIC_H

#include <wjit/ir.h>

// clang-format off
#define VERBS(X) \
    X(eqz) X(eq) X(ne) X(lt) X(gt) X(le) X(ge) X(clz) X(ctz) X(popcnt) X(add) X(sub) X(mul) X(div) X(rem) X(and) X(or) \
    X(xor) X(not) X(andnot) X(bitselect) X(shl) X(shr) X(rotl) X(rotr) X(abs) X(neg) X(ceil) X(floor) X(trunc) \
    X(nearest) X(sqrt) X(min) X(max) X(pmin) X(pmax) X(copysign) X(wrap) X(extend) X(convert) X(demote) X(promote) \
    X(reinterpret) X(shuffle) X(swizzle) X(splat) X(extract) X(replace) X(any) X(all) X(bitmask) X(narrow) X(avgr) \
    X(extadd) X(extmul) X(dot) X(q15mulr) X(load) X(store) X(mulhi) X(fma) X(fnma) X(blend) X(lookup) X(mixdot)
// clang-format on

typedef enum verb {
    NO_VERB,
#define ENUMERATE(name) VERB_##name,
    VERBS(ENUMERATE)
#undef ENUMERATE
} verb;

typedef struct shape {
    bool is_float;
    int bits, lanes;
} shape;

typedef struct operation {
    verb verb;
    shape own;    /* what the name starts with */
    shape source; /* of the operands, or of the bytes in memory */
    bool is_signed, saturates, takes_high_half, splats;
} operation;

/* The verb is NO_VERB for anything but arithmetic, loads and stores. */
operation reference_parse(uint32_t op);

/* Scalars are zero-extended, and a shuffle's immediate is its third input. Returns the trap, or WJ_TRAP_NONE. */
wj_trap reference_compute(const operation *op, const wj_v128 inputs[3], int lane, wj_v128 *result);

/* The value of a load that read `bytes`, unless it is the load of one lane. */
wj_v128 reference_widen(const operation *op, wj_v128 bytes);

#endif
