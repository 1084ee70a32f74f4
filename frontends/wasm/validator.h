/* Validates function bodies, by the algorithm in the specification's appendix.
 *
 * validate.c can judge any instruction, and words every error. skim.c shares its state, and only accepts the usual
 * forms of the usual instructions, quickly; it leaves all else to validate.c. */
#ifndef WJIT_WASM_VALIDATOR_H
#define WJIT_WASM_VALIDATOR_H

#include "frontends/wasm/instruction.h"
#include "frontends/wasm/module.h"

/* Besides types the stack holds these. A floor lies under each block's operands, so a pop needs no test of depth. */
enum { WJ_ANY_TYPE = WJ_VOID, WJ_FLOOR = 0xff };

typedef struct wj_control {
    const wj_functype *type;
    uint32_t height; /* of the stack, with the block's floor */
    uint16_t label_arity;
    uint8_t op; /* block, loop, if or else; the body itself is a block */
    bool is_unreachable;
} wj_control;

/* It may check one body after another, and reuses its memory. */
typedef struct wj_validator {
    wj_reader reader;
    const wj_wasm_module *module;
    const uint8_t *body_end;
    uint32_t op; /* being checked */
    WJ_ARRAY(wj_type) locals;
    WJ_ARRAY(wj_type) stack; /* has room for a push by each byte that is left of the body */
    WJ_ARRAY(wj_control) controls;
} wj_validator;

/* Reads a body's locals and checks the syntax of the rest. */
void wj_scan_body(wj_validator *v, uint32_t function);

/* Of a malformed body this may report the wrong cause, which wj_scan_body gets right. */
void wj_validate_body(wj_validator *v, uint32_t function);

/* Accepts instructions, up to one that it is not sure of. That is at the latest the body's last `end`. */
void wj_skim(wj_validator *v);

#endif
