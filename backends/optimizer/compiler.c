/* How a compilation talks to the core. */
#include "optimizer/compiler.h"

#include <stdarg.h>
#include <stdio.h>

enum { MESSAGE_SIZE = 400 };

void compiler_decline(compiler *c, const char *format, ...) {
    char reason[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    c->request->host->decline(c->request, reason);
    c->has_declined = true;
    wj_arena_abandon(c->arena);
}

void compiler_poll(compiler *c) {
    if (__atomic_load_n(c->request->cancelled, __ATOMIC_RELAXED)) compiler_decline(c, "cancelled");
}

bool compiler_may_prune(const compiler *c, uint32_t function) {
    wj_request *request = c->request;
    return request->flags & WJ_REQUEST_MAY_LEAVE && c->ignored != USE_PRUNING && !c->copies_whole &&
           request->host->may_prune(request, function);
}

void compiler_note(compiler *c, const char *format, ...) {
    if (!(c->request->flags & WJ_REQUEST_NOTES)) return;
    char note[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    c->request->host->note(c->request, note);
}

void compiler_explain(compiler *c, uint32_t offset, uint32_t within, const char *verdict, uint32_t callee,
                      const char *format, ...) {
    if (!(c->request->flags & WJ_REQUEST_EXPLAIN)) return;
    const wj_host *host = c->request->host;
    char line[3 * MESSAGE_SIZE];
    int used = snprintf(line, MESSAGE_SIZE, "%s %.300s: ", verdict, host->function_name(c->request, callee));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    if (within != WJ_NONE) snprintf(line + strlen(line), MESSAGE_SIZE, ", in copy %u", within + 1);
    host->explain(c->request, offset, line);
}
