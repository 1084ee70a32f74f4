/* What a module may hold. docs/limits.md lists these for users. */
#ifndef WJIT_WASM_BOUNDS_H
#define WJIT_WASM_BOUNDS_H

/* None is lower than in WebAssembly's JavaScript API. */
enum {
    WJ_MAX_MODULE_BYTES = 1 << 30,
    WJ_MAX_BODY_BYTES = 1 << 26,
    WJ_MAX_TYPES = 1000000,
    WJ_MAX_FUNCTIONS = 1000000, /* here and below, apart from imported ones */
    WJ_MAX_TABLES = 100000,
    WJ_MAX_MEMORIES = 100000,
    WJ_MAX_TAGS = 1000000,
    WJ_MAX_GLOBALS = 1000000,
    WJ_MAX_IMPORTS = 1000000,
    WJ_MAX_EXPORTS = 1000000,
    WJ_MAX_DATA_SEGMENTS = 1000000,
    WJ_MAX_ELEMENT_SEGMENTS = 10000000,
    WJ_MAX_SEGMENT_ELEMENTS = 10000000,
    WJ_MAX_PARAMS = 1000,
    WJ_MAX_RESULTS = 1000,
    WJ_MAX_FIELDS = 10000,
    WJ_MAX_FIXED_ELEMENTS = 10000, /* of array.new_fixed */
    WJ_MAX_CONSTANT_OBJECTS = 10000000,
    WJ_MAX_LOCALS = 100000,                 /* parameters included */
    WJ_MAX_STACK_DEPTH = WJ_MAX_BODY_BYTES, /* only calls and blocks with many results can get there */
};

/* A body's budget of operands. Two bytes can call a function with 1,000 results, or branch with 1,000 values, and each
 * of those costs the validator a step and the IR an instruction or an operand. With one value at a time no body can
 * spend more than 2 for each byte. The JavaScript API has no such limit. */
enum { WJ_OPERAND_BUDGET_BASE = 16384, WJ_OPERAND_BUDGET_PER_BYTE = 16 };

#endif
