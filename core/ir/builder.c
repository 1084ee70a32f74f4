/* Drafts blocks and edges. An edge learns its target only when the draft is finished, so a list of any length moves
 * from one block to another in one step. */
#include "core/ir/builder.h"

/* Compiled programs have about this many instructions to a block, an edge, a read or a write. */
enum { INSTS_PER_RECORD = 4 };

void wj_builder_start(wj_builder *builder, wj_arena *arena, uint32_t expected_insts) {
    *builder = (wj_builder){.arena = arena};
    uint32_t records = expected_insts / INSTS_PER_RECORD;
    WJ_RESERVE(arena, builder->insts, expected_insts);
    WJ_RESERVE(arena, builder->blocks, records);
    WJ_RESERVE(arena, builder->edges, records);
    WJ_RESERVE(arena, builder->operands, records);
    WJ_RESERVE(arena, builder->reads, records);
    WJ_RESERVE(arena, builder->writes, records);
    wj_builder_begin_block(builder, WJ_NO_EDGES);
}

void wj_builder_begin_block(wj_builder *builder, wj_edge_list incoming) {
    WJ_PUSH(builder->arena, builder->blocks,
            (wj_draft_block){.first_inst = builder->insts.count,
                             .first_edge = builder->edges.count,
                             .first_read = builder->reads.count,
                             .first_write = builder->writes.count,
                             .incoming = incoming});
}

bool wj_builder_retract_block(wj_builder *builder, wj_edge_list *list) {
    uint32_t current = wj_builder_current_block(builder);
    const wj_draft_block *block = &builder->blocks.items[current];
    if (current == 0 || block->first_inst != builder->insts.count) return false;
    wj_builder_join(builder, list, block->incoming);
    builder->blocks.count--;
    return true;
}

wj_value wj_builder_add_param(wj_builder *builder, wj_type type, uint32_t home) {
    wj_builder_emit(builder, WJ_OP_PARAM, type, home);
    builder->blocks.items[wj_builder_current_block(builder)].param_count++;
    return wj_builder_last_value(builder);
}

void wj_builder_add_edge(wj_builder *builder, wj_edge_list *list, uint32_t first_arg, uint32_t site, uint32_t flags) {
    uint32_t edge = builder->edges.count;
    WJ_PUSH(builder->arena, builder->edges,
            (wj_draft_edge){{WJ_NONE, first_arg, site, flags}, wj_builder_current_block(builder), WJ_NONE});
    wj_builder_join(builder, list, (wj_edge_list){edge, edge});
}

void wj_builder_join(wj_builder *builder, wj_edge_list *list, wj_edge_list more) {
    if (more.first == WJ_NONE) return;
    if (list->first == WJ_NONE)
        list->first = more.first;
    else
        builder->edges.items[list->last].next = more.first;
    list->last = more.last;
}
