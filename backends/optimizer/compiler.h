/* What every stage of one compilation shares. */
#ifndef OPTIMIZER_COMPILER_H
#define OPTIMIZER_COMPILER_H

#include <wjit/arena.h>
#include <wjit/backend.h>

/* The uses of the profile. One may be switched off, to measure its worth. */
typedef enum profile_use {
    USE_NONE,
    USE_SPILLS,
    USE_LAYOUT,
    USE_INLINING,
    USE_DEVIRTUALIZATION,
    USE_PRUNING,
    USE_LENGTHS
} profile_use;

typedef struct compiler {
    wj_arena *arena;
    wj_request *request;
    const wj_module_info *module;
    profile_use ignored;
    const char *skipped; /* the names of passes to leave out, with commas between; or NULL */
    bool is_thorough;    /* the code is hot enough to repay the costly passes */
    bool copies_whole;   /* inlined functions have no exits, since curing one would take too long */
    bool has_declined;
} compiler;

/* Then every function has a frame from its start, for a profiler to follow. */
static inline bool keeps_frame_pointer(const compiler *c) { return c->request->flags & WJ_REQUEST_FRAME_POINTER; }

/* Abandons the compilation. */
__attribute__((noreturn, format(printf, 2, 3))) void compiler_decline(compiler *c, const char *format, ...);

/* Abandons the compilation if the core has cancelled it. */
void compiler_poll(compiler *c);

/* Whether a lower tier stands by for the blocks of this function that its profile has not seen. */
bool compiler_may_prune(const compiler *c, uint32_t function);

/* Adds a phrase to the verbose summary. */
__attribute__((format(printf, 2, 3))) void compiler_note(compiler *c, const char *format, ...);

/* Tells of a decision about a call: "VERDICT CALLEE: REASON", and then ", in copy N" if the call is in the inlined
 * copy `within`. */
__attribute__((format(printf, 6, 7))) void compiler_explain(compiler *c, uint32_t offset, uint32_t within,
                                                            const char *verdict, uint32_t callee, const char *format,
                                                            ...);

#endif
