/* Threads constant jumps through a dispatch loop. Wasm has no goto, so compilers spell one as "set a local to a label's
 * number, and go back to a br_table on that local"; every jump of a Go function is such. Sending these edges straight
 * to their cases, before SSA is built, saves the dispatch in every tier, and shows which of the jumps are really loops.
 */
#include "core/ir/dispatch.h"

/* The variable that a block does nothing but switch on, or WJ_NONE. */
static uint32_t dispatched_variable(const wj_builder *builder, uint32_t block) {
    const wj_draft_block *draft = &builder->blocks.items[block];
    const wj_draft_inst *insts = builder->insts.items + draft->first_inst;
    bool is_dispatch = draft[1].first_inst - draft->first_inst == 2 && draft[1].first_write == draft->first_write &&
                       insts[0].inst.op == WJ_DRAFT_READ && insts[1].inst.op == WJ_OP_SWITCH &&
                       insts[1].inst.args[0] == draft->first_inst;
    return is_dispatch ? builder->reads.items[draft->first_read].variable : WJ_NONE;
}

/* The constant that a block leaves in a variable, or NULL. */
static const wj_inst *constant_left(const wj_builder *builder, uint32_t block, uint32_t variable) {
    const wj_draft_block *draft = &builder->blocks.items[block];
    for (uint32_t i = draft[1].first_write; i-- > draft->first_write;) {
        if (builder->writes.items[i].variable != variable) continue;
        const wj_inst *value = &builder->insts.items[builder->writes.items[i].value].inst;
        return value->op == WJ_OP_I32_CONST ? value : NULL;
    }
    return NULL;
}

/* Only back edges are threaded, so every block keeps its way in from before it. */
static bool thread_edge(const wj_builder *builder, wj_draft_edge *jump) {
    const wj_draft_block *blocks = builder->blocks.items;
    uint32_t source = jump->source, dispatch = jump->edge.target;
    if (dispatch > source || blocks[source + 1].first_edge - blocks[source].first_edge != 1) return false;
    uint32_t variable = dispatched_variable(builder, dispatch);
    const wj_inst *selector = variable == WJ_NONE ? NULL : constant_left(builder, source, variable);
    if (!selector) return false;
    uint32_t last_case = blocks[dispatch + 1].first_edge - blocks[dispatch].first_edge - 1;
    uint32_t taken = blocks[dispatch].first_edge + (selector->imm < last_case ? selector->imm : last_case);
    uint32_t target = builder->edges.items[taken].edge.target;
    if (target <= dispatch || blocks[target].param_count > 0) return false;
    jump->edge.target = target;
    jump->edge.flags = target <= source ? WJ_EDGE_BACK : 0;
    return true;
}

void wj_thread_dispatches(wj_builder *builder) {
    wj_draft_edge *edges = builder->edges.items;
    bool changed = false;
    for (uint32_t i = 0; i < builder->edges.count; i++) changed |= thread_edge(builder, &edges[i]);
    if (!changed) return;
    for (uint32_t block = 0; block < builder->blocks.count; block++)
        builder->blocks.items[block].incoming = WJ_NO_EDGES;
    for (uint32_t i = 0; i < builder->edges.count; i++) {
        edges[i].next = WJ_NONE;
        wj_builder_join(builder, &builder->blocks.items[edges[i].edge.target].incoming, (wj_edge_list){i, i});
    }
}
