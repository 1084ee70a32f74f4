/* The table of passes, and the driver that cleans, checks and dumps between them. */
#include "passes/passes.h"

static const struct {
    const char *name;
    bool (*run)(graph *g);
} PASSES[] = {
    {"inline", pass_inline},
    {"number-values", pass_number_values},
    {"thread-jumps", pass_thread_jumps},
    {"number-values-again", pass_number_values_again},
    {"peel-switches", pass_peel_switches},
};

static void verify(graph *g, const char *pass) {
    wj_request *request = g->compiler->request;
    const char *fault = request->host->verify_ir(request, graph_export(g));
    if (fault) compiler_decline(g->compiler, "the %s pass broke the IR: %s", pass, fault);
}

graph *optimize(compiler *c) {
    graph *g = WJ_NEW(c->arena, graph, 1);
    *g = (graph){.compiler = c, .arena = c->arena, .source = c->request->ir};
    for (size_t i = 0; i < sizeof PASSES / sizeof PASSES[0]; i++) {
        compiler_poll(c);
        if (!PASSES[i].run(g)) continue;
        graph_clean(g);
        if (c->request->flags & WJ_REQUEST_VERIFY) verify(g, PASSES[i].name);
    }
    if (c->request->flags & WJ_REQUEST_DUMP_IR)
        c->request->host->dump_ir(c->request, "after optimization", graph_export(g));
    return g;
}
