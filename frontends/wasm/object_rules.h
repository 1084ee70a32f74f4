/* The types of the instructions on structs, arrays and i31, for bodies and for constant expressions. */
#ifndef WJIT_WASM_OBJECT_RULES_H
#define WJIT_WASM_OBJECT_RULES_H

#include "frontends/wasm/instruction.h"

enum { WJ_MOST_LISTED_OPERANDS = 5, WJ_FAULT_CAPACITY = 160 };

/* What an instruction takes and gives; or why it is invalid. */
typedef struct wj_object_rule {
    const wj_exact *operands;
    uint32_t count;
    bool repeats;    /* all the operands have the type of the first */
    wj_exact result; /* or WJ_VOID */
    wj_exact listed[WJ_MOST_LISTED_OPERANDS];
    char fault[WJ_FAULT_CAPACITY];
} wj_object_rule;

/* For any instruction of wj_instruction_is_on_objects but the two branches. A conversion's result also depends on the
 * type at the top of the stack, which is WJ_VOID if that may be any. Returns whether the instruction is valid. */
bool wj_find_object_rule(const wj_wasm_module *module, const wj_instruction *instruction, wj_exact top,
                         wj_object_rule *rule);

static inline wj_exact wj_rule_operand(const wj_object_rule *rule, uint32_t position) {
    return rule->operands[rule->repeats ? 0 : position];
}

#endif
