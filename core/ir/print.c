/* Prints IR in the text form of docs/ir.md. It is also what shows broken IR, so it trusts no index. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ir/calls.h"
#include "core/ir/ir.h"
#include "core/types/print.h"

typedef struct printer {
    FILE *out;
    const wj_ir *ir;
    uint32_t offset;    /* the last one printed */
    uint32_t *seen;     /* by block: the last edge to it whose arguments were printed, or WJ_NONE */
    uint32_t next_site; /* what an edge with no site of its own in the text would get */
} printer;

static void print_home(const printer *p, wj_value value) {
    if (p->ir->homes && p->ir->homes[value] != WJ_NONE) fprintf(p->out, " @%u", p->ir->homes[value]);
}

static void print_offset(printer *p, const wj_inst *inst) {
    if (inst->offset != p->offset) fprintf(p->out, " !0x%x", inst->offset);
    p->offset = inst->offset;
}

static void print_list(const printer *p, uint32_t first, uint32_t count) {
    if ((uint64_t)first + count > p->ir->operand_count) {
        fputc('?', p->out);
        return;
    }
    for (uint32_t i = 0; i < count; i++) fprintf(p->out, "%sv%u", i ? ", " : "", p->ir->operands[first + i]);
}

static void print_bits(const printer *p, const wj_inst *inst) {
    if (inst->op == WJ_OP_I32_CONST && inst->imm <= UINT32_MAX)
        fprintf(p->out, " %" PRId32, (int32_t)inst->imm);
    else if (inst->op == WJ_OP_I64_CONST)
        fprintf(p->out, " %" PRId64, (int64_t)inst->imm);
    else
        fprintf(p->out, " 0x%" PRIx64, inst->imm);
}

static void print_immediates(const printer *p, const wj_inst *inst) {
    uint32_t kind = wj_op_describe(inst->op)->immediate;
    switch (kind) {
    case WJ_IMMEDIATE_BITS: print_bits(p, inst); break;
    case WJ_IMMEDIATE_INDEX:
    case WJ_IMMEDIATE_MEMORY:
    case WJ_IMMEDIATE_TABLE: fprintf(p->out, " %u", inst->index); break;
    case WJ_IMMEDIATE_INDEX_PAIR: fprintf(p->out, " %u %" PRIu64, inst->index, inst->imm); break;
    case WJ_IMMEDIATE_ADDRESS:
    case WJ_IMMEDIATE_ADDRESS_LANE:
        if (inst->index) fprintf(p->out, " memory=%u", inst->index);
        if (inst->imm) fprintf(p->out, " offset=%" PRIu64, inst->imm);
        break;
    case WJ_IMMEDIATE_VECTOR:
        for (int i = 0; i < 4 && inst->index < p->ir->vector_count; i++)
            fprintf(p->out, " 0x%08x", p->ir->vectors[inst->index].u32[i]);
        break;
    default: break;
    }
    if (kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE) fprintf(p->out, " %u", inst->lane);
}

static void print_site(const printer *p, uint32_t site) {
    if (site == WJ_NONE)
        fputs(" #none", p->out);
    else
        fprintf(p->out, " #%u", site);
}

static void print_edge(printer *p, const wj_block *source, uint32_t index) {
    const wj_ir *ir = p->ir;
    const wj_edge *edge = &ir->edges[index];
    fprintf(p->out, " %s%sb%u", edge->flags & WJ_EDGE_UNLIKELY ? "unlikely " : "",
            edge->flags & WJ_EDGE_BACK ? "back " : "", edge->target);
    if (edge->target < ir->block_count && ir->blocks[edge->target].param_count) {
        uint32_t earlier = p->seen[edge->target];
        fputc('(', p->out);
        if (earlier - source->first_edge < source->edge_count && ir->edges[earlier].first_arg == edge->first_arg)
            fputs("...", p->out);
        else
            print_list(p, edge->first_arg, ir->blocks[edge->target].param_count);
        fputc(')', p->out);
        p->seen[edge->target] = index;
    }
    if (edge->site != p->next_site) print_site(p, edge->site);
    if (edge->site != WJ_NONE) p->next_site = edge->site + 1;
}

static void print_float_comment(const printer *p, const wj_inst *inst) {
    wj_slot slot = {.i64 = inst->imm};
    if (inst->op == WJ_OP_F32_CONST) fprintf(p->out, " ; %g", (double)slot.f32);
    if (inst->op == WJ_OP_F64_CONST) fprintf(p->out, " ; %g", slot.f64);
}

static void print_inst(printer *p, const wj_block *block, wj_value value) {
    const wj_inst *inst = &p->ir->insts[value];
    const wj_op_info *info = wj_op_describe(inst->op);
    fputs("    ", p->out);
    if (inst->type != WJ_VOID) {
        fprintf(p->out, "v%u", value);
        if (inst->type != wj_type_of_letter(info->signature[info->operand_count + 1]))
            fprintf(p->out, ": %s", wj_type_name(inst->type));
        print_home(p, value);
        fputs(" = ", p->out);
    }
    fputs(info->text[0] ? info->text : "?", p->out);
    print_immediates(p, inst);
    uint32_t count = wj_inst_operand_count(inst);
    if (wj_op_has_list(inst->op)) {
        if (count) fputc(' ', p->out);
        print_list(p, inst->list.first, count);
    } else {
        for (uint32_t i = 0; i < count; i++) fprintf(p->out, "%s v%u", i ? "," : "", inst->args[i]);
    }
    if (wj_op_has_call_site(inst->op)) print_site(p, inst->list.site);
    bool is_last = value == block->first_inst + block->inst_count - 1;
    for (uint32_t i = 0; is_last && i < block->edge_count && (uint64_t)block->first_edge + i < p->ir->edge_count; i++) {
        if (i || count) fputc(',', p->out);
        print_edge(p, block, block->first_edge + i);
    }
    print_offset(p, inst);
    print_float_comment(p, inst);
    fputc('\n', p->out);
}

static void print_block(printer *p, uint32_t index) {
    const wj_block *block = &p->ir->blocks[index];
    fprintf(p->out, "b%u", index);
    if (block->param_count > block->inst_count || (uint64_t)block->first_inst + block->inst_count > p->ir->inst_count) {
        fputs(": ?\n", p->out);
        return;
    }
    for (uint32_t i = 0; i < block->param_count; i++) {
        wj_value value = block->first_inst + i;
        fprintf(p->out, "%sv%u: %s", i ? ", " : "(", value, wj_type_name(p->ir->insts[value].type));
        print_home(p, value);
        print_offset(p, &p->ir->insts[value]);
    }
    fprintf(p->out, "%s:%s\n", block->param_count ? ")" : "", block->flags & WJ_BLOCK_LOOP ? " ; loop" : "");
    for (uint32_t i = block->param_count; i < block->inst_count; i++) print_inst(p, block, block->first_inst + i);
}

static void print_function(printer *p) {
    const wj_ir *ir = p->ir;
    fprintf(p->out, "function %u", ir->function);
    wj_print_types(p->out, ir->type->params, NULL, ir->type->param_count);
    fputs(" -> ", p->out);
    wj_print_types(p->out, ir->type->results, NULL, ir->type->result_count);
    if (ir->homes) fprintf(p->out, " homes=%u", ir->home_count);
    fprintf(p->out, " edge_sites=%u call_sites=%u {\n", ir->edge_site_count, ir->call_site_count);
    for (uint32_t i = 0; i < ir->slot_count; i++) {
        fprintf(p->out, "    slot %s", wj_type_name(ir->slots[i].type));
        if (ir->homes) fprintf(p->out, " @%u", ir->slots[i].home);
        fputc('\n', p->out);
    }
    for (uint32_t i = 0; i < ir->block_count; i++) print_block(p, i);
    fputs("}\n", p->out);
}

char *wj_ir_print(const wj_ir *ir) {
    char *text = NULL;
    size_t size = 0, seen_size = ((size_t)ir->block_count + 1) * sizeof(uint32_t);
    printer p = {.ir = ir, .seen = malloc(seen_size)};
    if (p.seen) p.out = open_memstream(&text, &size);
    bool failed = !p.out;
    if (p.out) {
        memset(p.seen, 0xff, seen_size);
        print_function(&p);
        failed = ferror(p.out) != 0;
        failed |= fclose(p.out) != 0;
    }
    free(p.seen);
    if (!failed) return text;
    free(text);
    return NULL;
}
