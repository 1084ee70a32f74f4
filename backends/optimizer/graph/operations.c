/* Pairs each 32-bit operation with its 64-bit twin. */
#include "optimizer/graph/operations.h"

#define INTEGER_TWINS(X)                                                                                               \
    X(EQZ), X(EQ), X(NE), X(LT_S), X(LT_U), X(GT_S), X(GT_U), X(LE_S), X(LE_U), X(GE_S), X(GE_U), X(CLZ), X(CTZ),      \
        X(POPCNT), X(ADD), X(SUB), X(MUL), X(DIV_S), X(DIV_U), X(REM_S), X(REM_U), X(AND), X(OR), X(XOR), X(SHL),      \
        X(SHR_S), X(SHR_U), X(ROTL), X(ROTR)
#define FLOAT_TWINS(X)                                                                                                 \
    X(EQ), X(NE), X(LT), X(GT), X(LE), X(GE), X(ABS), X(NEG), X(CEIL), X(FLOOR), X(TRUNC), X(NEAREST), X(SQRT),        \
        X(ADD), X(SUB), X(MUL), X(DIV), X(MIN), X(MAX), X(COPYSIGN)

#define NARROW_INTEGER(name) [WJ_OP_I64_##name] = WJ_OP_I32_##name
#define NARROW_FLOAT(name) [WJ_OP_F64_##name] = WJ_OP_F32_##name
#define WIDE_INTEGER(name) [WJ_OP_I32_##name] = WJ_OP_I64_##name

const uint16_t NARROW_TWINS[WJ_OP_LIMIT] = {INTEGER_TWINS(NARROW_INTEGER), FLOAT_TWINS(NARROW_FLOAT)};
const uint16_t WIDE_TWINS[WJ_OP_LIMIT] = {INTEGER_TWINS(WIDE_INTEGER)};
