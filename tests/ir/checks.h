/* What all finished IR must satisfy. Shared by ir_corpus and the unit tests. */
#ifndef WJIT_TESTS_IR_CHECKS_H
#define WJIT_TESTS_IR_CHECKS_H

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/ir/homes.h"
#include "tests/ir/parse.h"

static inline bool same_list(const wj_ir *a, uint32_t first_a, const wj_ir *b, uint32_t first_b, uint32_t count) {
    return count == 0 || memcmp(a->operands + first_a, b->operands + first_b, count * sizeof(wj_value)) == 0;
}

/* Lists and vectors may lie elsewhere in their arrays. */
static inline bool same_inst(const wj_ir *a, const wj_ir *b, wj_value value) {
    wj_inst first = a->insts[value], second = b->insts[value];
    if (first.op != second.op || (a->homes && a->homes[value] != b->homes[value])) return false;
    if (wj_op_has_list(first.op)) {
        if (first.list.count != second.list.count ||
            !same_list(a, first.list.first, b, second.list.first, first.list.count))
            return false;
        first.list.first = second.list.first;
    }
    if (wj_op_describe(first.op)->immediate == WJ_IMMEDIATE_VECTOR) {
        if (memcmp(a->vectors[first.index].u8, b->vectors[second.index].u8, sizeof(wj_v128)) != 0) return false;
        first.index = second.index;
    }
    return first.type == second.type && first.lane == second.lane && first.offset == second.offset &&
           first.index == second.index && first.imm == second.imm &&
           memcmp(first.args, second.args, sizeof first.args) == 0;
}

static inline bool same_ir(const wj_ir *a, const wj_ir *b) {
    bool same = a->function == b->function && a->inst_count == b->inst_count && a->block_count == b->block_count &&
                a->edge_count == b->edge_count && a->slot_count == b->slot_count && a->home_count == b->home_count &&
                a->edge_site_count == b->edge_site_count && a->call_site_count == b->call_site_count &&
                !a->homes == !b->homes && memcmp(a->blocks, b->blocks, a->block_count * sizeof(wj_block)) == 0;
    for (uint32_t i = 0; same && i < a->inst_count; i++) same = same_inst(a, b, i);
    for (uint32_t i = 0; same && i < a->slot_count; i++)
        same = a->slots[i].home == b->slots[i].home && a->slots[i].type == b->slots[i].type;
    for (uint32_t i = 0; same && i < a->edge_count; i++) {
        wj_edge first = a->edges[i], second = b->edges[i];
        same = first.target == second.target && first.site == second.site && first.flags == second.flags &&
               same_list(a, first.first_arg, b, second.first_arg, a->blocks[first.target].param_count);
    }
    return same;
}

/* The IR verifies, and its text form gives the same IR back. `module` may be NULL. */
static inline wj_error *check_ir(const wj_ir *ir, const wj_module_info *module) {
    wj_error *error = wj_ir_verify(ir, module);
    if (error) return error;
    char *text = wj_ir_print(ir);
    if (!text) return wj_error_out_of_memory();
    const char *at = text;
    wj_ir *parsed = NULL;
    error = wj_ir_parse(text, &at, &parsed);
    if (!error) error = wj_ir_verify(parsed, module);
    if (!error && !same_ir(ir, parsed))
        error = wj_error_new(WJ_ERROR_INVALID, "function %u changes on its way through text", ir->function);
    wj_ir_free(parsed);
    free(text);
    return error;
}

struct compaction {
    wj_arena arena;
    wj_ir ir;
};

static inline void compact_homes(void *data) {
    struct compaction *work = data;
    wj_compact_homes(&work->arena, &work->ir);
}

/* For the builder's IR: check_ir, and that it would also verify with compact homes, which few functions get. */
static inline wj_error *check_built_ir(const wj_ir *ir, const wj_module_info *module) {
    struct compaction work = {.ir = *ir};
    work.ir.home_count = WJ_NONE;
    wj_error *error = check_ir(ir, module);
    if (!error)
        error =
            wj_arena_run(&work.arena, compact_homes, &work) ? wj_ir_verify(&work.ir, module) : wj_error_out_of_memory();
    wj_arena_free(&work.arena);
    return error;
}

/* The same for the variant at each loop. Adds how many there were to `count`. */
static inline wj_error *check_variants(const wj_ir *ir, const wj_module_info *module, size_t *count) {
    wj_error *error = NULL;
    for (uint32_t block = 0; block < ir->block_count && !error; block++) {
        if (!(ir->blocks[block].flags & WJ_BLOCK_LOOP)) continue;
        wj_ir *variant = NULL;
        const wj_live *live = NULL;
        error = wj_ir_loop_variant(ir, block, &variant, &live);
        if (!error) error = check_built_ir(variant, module);
        wj_ir_free(variant);
        ++*count;
    }
    return error;
}

#endif
