/* Inlining splits blocks at calls, which is simple only while no call ends one. So meanwhile each catch is a jump, and
 * the edge for an exception hangs on the call itself. */
#include "optimizer/graph/import.h"

void graph_defer_catch(block *b) {
    uint32_t position = b->body.count - 1;
    while (b->body.items[position]->op == WJ_OP_RESULT) position--;
    b->body.items[position]->handler = b->out.items[--b->out.count];
    b->end->op = WJ_OP_JUMP;
}

void graph_defer_catches(graph *g) {
    for (uint32_t i = 0; i < g->blocks.count; i++)
        if (g->blocks.items[i]->end->op == WJ_OP_CATCH) graph_defer_catch(g->blocks.items[i]);
}

static void restore_catch(graph *g, block *b, uint32_t position) {
    node *call = b->body.items[position++];
    while (position < b->body.count && b->body.items[position]->op == WJ_OP_RESULT) position++;
    block *after = graph_split(g, b, position);
    graph_end(g, b, WJ_OP_CATCH, NULL, call);
    graph_connect(g, b, after, b->weight);
    block *handler = call->handler->to;
    edge *thrown = graph_connect(g, b, handler, call->handler->weight);
    for (uint32_t i = 0; i < handler->params.count; i++) thrown->args[i] = call->handler->args[i];
    call->handler = NULL;
}

void graph_restore_catches(graph *g) {
    for (uint32_t i = g->blocks.count; i-- > 0;)
        for (uint32_t position = g->blocks.items[i]->body.count; position-- > 0;)
            if (g->blocks.items[i]->body.items[position]->handler) restore_catch(g, g->blocks.items[i], position);
}
