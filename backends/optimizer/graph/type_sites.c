/* Reads a profile's type sites while a function is imported. Each belongs to the instruction after its type.probe. */
#include "optimizer/graph/importer.h"

static const double LEAST_LIKELY_SHARE = 0.9; /* of a cast's samples */

const wj_type_site *type_site_before(const importer *im, const wj_inst *inst) {
    const wj_profile *profile = im->job->estimate->profile;
    if (!profile || inst == im->ir->insts || inst[-1].op != WJ_OP_TYPE_PROBE) return NULL;
    return inst[-1].index < profile->type_site_count ? &profile->type_sites[inst[-1].index] : NULL;
}

void note_likely_type(const importer *im, const wj_inst *inst, node *cast) {
    const compiler *c = im->graph->compiler;
    const wj_type_site *site = c->ignored == USE_DEVIRTUALIZATION ? NULL : type_site_before(im, inst);
    for (int i = 0; site && i < WJ_TYPE_SITE_CLASSES; i++) {
        uint32_t type = site->types[i];
        if (site->counts[i] == 0 || (double)site->counts[i] < LEAST_LIKELY_SHARE * type_site_total(site)) continue;
        if (type < c->module->type_count && type < UINT16_MAX && c->module->types[type]->form != WJ_FORM_FUNC)
            cast->likely_type = (uint16_t)(type + 1);
    }
}

void count_load_uses(const importer *im) {
    const wj_ir *ir = im->ir;
    const wj_profile *profile = im->job->estimate->profile;
    if (!profile || profile->type_site_count == 0) return;
    uint32_t *uses = WJ_NEW_ZEROED(im->graph->arena, uint32_t, ir->inst_count);
    for (uint32_t i = 0; i < ir->operand_count; i++)
        if (ir->operands[i] < ir->inst_count) uses[ir->operands[i]]++;
    for (const wj_inst *inst = ir->insts; inst < ir->insts + ir->inst_count; inst++)
        for (uint32_t i = 0; !wj_op_has_list(inst->op) && i < wj_inst_operand_count(inst); i++) uses[inst->args[i]]++;
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_block *b = &ir->blocks[i];
        for (wj_value v = b->first_inst; fate_of(im->fates, i) == KEPT && v < b->first_inst + b->inst_count; v++)
            if (is_chain_load(ir->insts[v].op)) im->values[v]->uses = uses[v];
    }
}
