/* The table of passes, and the driver that cleans, checks and dumps between them. */
#include "optimizer/passes/passes.h"

typedef enum effort {
    REQUIRED, /* lowering relies on it */
    CHEAP,    /* worth its time in every compilation */
    THOROUGH, /* runs only if compiler.is_thorough */
} effort;

typedef struct pass {
    const char *name;
    bool (*run)(graph *g);
    effort effort;
} pass;

static const pass PASSES[] = {
    {"number-values", pass_number_values, REQUIRED},
    {"inline-again", pass_inline_again, CHEAP},
    {"replace-objects", pass_replace_objects, CHEAP},
    {"guard-casts", pass_guard_casts, THOROUGH},
    {"specialize-global", pass_specialize_global, THOROUGH},
    {"thread-jumps", pass_thread_jumps, CHEAP},
    {"duplicate-tails", pass_duplicate_tails, THOROUGH},
    {"number-values-again", pass_number_values_again, CHEAP},
    {"peel-switches", pass_peel_switches, CHEAP},
    {"split-conditions", pass_split_conditions, THOROUGH},
    {"add-preheaders", pass_add_preheaders, THOROUGH},
    {"peel-loops", pass_peel_loops, THOROUGH},
    {"reuse-reads", pass_reuse_reads, THOROUGH},
    {"add-preheaders-again", pass_add_preheaders, THOROUGH},
    {"unswitch-loops", pass_unswitch_loops, THOROUGH},
    {"find-ranges", pass_find_ranges, THOROUGH},
    {"hoist", pass_hoist, THOROUGH},
    {"guard-addresses", pass_guard_addresses, THOROUGH},
    {"sink", pass_sink, THOROUGH},
};

enum { PASS_COUNT = sizeof PASSES / sizeof PASSES[0] };

static bool is_word(const char *word, size_t size, const char *name) {
    return strlen(name) == size && strncmp(word, name, size) == 0;
}

static bool is_skipped(const compiler *c, const char *name) {
    for (const char *word = c->skipped; word && *word;) {
        size_t size = strcspn(word, ",");
        if (is_word(word, size, name)) return true;
        word += size + (word[size] == ',');
    }
    return false;
}

/* A misspelt name would otherwise pass for a measurement. */
static void check_skipped(compiler *c) {
    for (const char *word = c->skipped; word && *word;) {
        size_t size = strcspn(word, ",");
        bool is_optional = is_word(word, size, "inline");
        for (const pass *p = PASSES; p < PASSES + PASS_COUNT; p++)
            is_optional |= p->effort != REQUIRED && is_word(word, size, p->name);
        if (!is_optional) compiler_decline(c, "\"%.*s\" is not a pass that can be skipped", (int)size, word);
        word += size + (word[size] == ',');
    }
}

static void clean_after(graph *g, const char *name) {
    graph_clean(g);
    wj_request *request = g->compiler->request;
    if (!(request->flags & WJ_REQUEST_VERIFY)) return;
    const char *fault = request->host->verify_ir(request, graph_export(g));
    if (fault) compiler_decline(g->compiler, "the %s pass broke the IR: %s", name, fault);
}

graph *optimize(compiler *c) {
    compiler_poll(c);
    check_skipped(c);
    import_job own;
    graph *g = graph_build(c, &own);
    /* Inlining comes before the table, since it splits blocks at calls, which is simple only while they end none. */
    inline_calls(g, &own, !is_skipped(c, "inline"));
    graph_restore_catches(g);
    graph_join_entries(g, &own);
    clean_after(g, "inline");

    for (const pass *p = PASSES; p < PASSES + PASS_COUNT; p++) {
        if ((p->effort == THOROUGH && !c->is_thorough) || is_skipped(c, p->name)) continue;
        compiler_poll(c);
        if (p->run(g)) clean_after(g, p->name);
    }
    if (c->request->flags & WJ_REQUEST_DUMP_IR)
        c->request->host->dump_ir(c->request, "after optimization", graph_export(g));
    return g;
}
