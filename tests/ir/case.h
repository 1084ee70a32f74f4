/* One test file: text IR with the declarations that make it a module, calls to make, and checks of Tier1's output. */
#ifndef WJIT_TESTS_IR_CASE_H
#define WJIT_TESTS_IR_CASE_H

#include <wjit/arena.h>

#include "core/ir/definition.h"
#include "core/ir/ir.h"

typedef enum check_kind { CHECK_FOUND, CHECK_NOT_FOUND, CHECK_COUNT } check_kind;

typedef struct check {
    check_kind kind;
    uint32_t line, count;
    const char *pattern;
} check;

typedef struct case_function {
    const char *name;
    uint32_t line;
    wj_ir *ir; /* with homes */
    WJ_ARRAY(check) checks;
} case_function;

typedef struct case_call {
    uint32_t line, function;
    const wj_val *args, *results;
    const char *trap; /* how its message starts, or NULL */
} case_call;

typedef struct case_global {
    wj_val value;
    bool is_mutable;
} case_global;

typedef struct case_table {
    WJ_ARRAY(uint32_t) functions; /* WJ_NONE for null */
    bool may_change;
} case_table;

typedef struct test_case {
    wj_arena *arena;
    const char *path;
    WJ_ARRAY(case_function) functions;
    WJ_ARRAY(wj_functype) types;
    WJ_ARRAY(uint32_t) tags; /* the type of each */
    WJ_ARRAY(case_global) globals;
    WJ_ARRAY(case_table) tables;
    WJ_ARRAY(wj_limits) memories;
    WJ_ARRAY(const char *) options; /* ends in NULL */
    WJ_ARRAY(case_call) warm_ups, runs;
} test_case;

/* Reports a failure as PATH:LINE: and the text, and abandons the arena. */
__attribute__((noreturn, format(printf, 3, 4))) void case_fail(const test_case *test, uint32_t line, const char *format,
                                                               ...);

/* The same for an error, which it frees. Returns if there is none. */
void case_expect(const test_case *test, uint32_t line, const char *context, wj_error *error);

/* Fills in a case that has its arena and path. */
void case_read(test_case *test);

/* A module that exports each function by its name. The case must outlive it. */
wj_module *case_make_module(const test_case *test, wj_engine *engine);

/* Matches a function's checks against the text form of its IR. */
void case_match(const test_case *test, const case_function *function, const char *dump);

#endif
