/* The table of passes, and the driver that cleans, checks and dumps between them. */
#include "optimizer/passes/passes.h"

static const struct {
    const char *name;
    bool (*run)(graph *g);
} PASSES[] = {
    {"number-values", pass_number_values},
    {"thread-jumps", pass_thread_jumps},
    {"number-values-again", pass_number_values_again},
    {"peel-switches", pass_peel_switches},
};

static void clean_after(graph *g, const char *pass) {
    graph_clean(g);
    wj_request *request = g->compiler->request;
    if (!(request->flags & WJ_REQUEST_VERIFY)) return;
    const char *fault = request->host->verify_ir(request, graph_export(g));
    if (fault) compiler_decline(g->compiler, "the %s pass broke the IR: %s", pass, fault);
}

graph *optimize(compiler *c) {
    compiler_poll(c);
    import_job own;
    graph *g = graph_build(c, &own);
    /* Inlining comes before the table, since it splits blocks at calls, which is simple only while they end none. */
    inline_calls(g, &own);
    graph_restore_catches(g);
    clean_after(g, "inline");

    for (size_t i = 0; i < sizeof PASSES / sizeof PASSES[0]; i++) {
        compiler_poll(c);
        if (PASSES[i].run(g)) clean_after(g, PASSES[i].name);
    }
    if (c->request->flags & WJ_REQUEST_DUMP_IR)
        c->request->host->dump_ir(c->request, "after optimization", graph_export(g));
    return g;
}
