/* Validates function bodies, by the algorithm in the specification's appendix.
 *
 * validate.c can judge any instruction, and words every error. skim.c shares its state, and only accepts the usual
 * forms of the usual instructions, quickly; it leaves all else to validate.c. */
#ifndef WJIT_WASM_VALIDATOR_H
#define WJIT_WASM_VALIDATOR_H

#include "frontends/wasm/instruction.h"
#include "frontends/wasm/locals.h"
#include "frontends/wasm/module.h"

/* Besides types the stack holds these. A floor lies under each block's operands, so a pop needs no test of depth. */
enum { WJ_ANY_TYPE = WJ_VOID, WJ_ANY_REFERENCE = WJ_EXACT_NON_NULL, WJ_FLOOR = WJ_EXACT_PLAIN_MASK };

/* Marks a local that has no default, while it may not have been set. */
enum { WJ_UNSET = 0x40 };

typedef struct wj_set_local {
    uint32_t local;
    uint32_t depth; /* of the block with which it becomes unset again */
} wj_set_local;

typedef struct wj_control {
    const wj_exact_signature *type;
    uint32_t height; /* of the stack, with the block's floor */
    uint16_t label_arity;
    uint8_t op; /* that began its current part; the body itself is a block */
    bool is_unreachable;
} wj_control;

/* It may check one body after another, and reuses its memory. */
typedef struct wj_validator {
    wj_reader reader;
    const wj_wasm_module *module;
    const uint8_t *body_end;
    uint32_t op;           /* being checked */
    int64_t operands_left; /* of the body's budget */
    wj_locals locals;
    bool tracks_locals; /* some local has no default, which wj_skim cannot follow */
    WJ_ARRAY(wj_set_local) set_locals;
    WJ_ARRAY(wj_exact) stack; /* has room for a push by each byte that is left of the body */
    WJ_ARRAY(wj_control) controls;
} wj_validator;

/* Reads a body's locals and checks the syntax of the rest. */
void wj_scan_body(wj_validator *v, uint32_t function);

/* Of a malformed body this may report the wrong cause, which wj_scan_body gets right. */
void wj_validate_body(wj_validator *v, uint32_t function);

/* Accepts instructions, up to one that it is not sure of. That is at the latest the body's last `end`. */
void wj_skim(wj_validator *v);

#endif
