/* Gathers the compilations and the samples by function, and adds up the tree. */
#include "frontends/report/record.h"

static const wj_function *function_of(const wj_compilation *compilation) {
    return compilation->event.owner->info.functions[compilation->event.function_index];
}

static bool is_guest_code(const wj_node *node) {
    return node->function && node->function->index >= node->function->module->imported_function_count;
}

static int by_function_and_time(const void *left, const void *right) {
    const wj_compilation *a = left, *b = right;
    int order = wj_compare((uintptr_t)function_of(a), (uintptr_t)function_of(b));
    return order ? order : wj_compare(a->event.start_ns, b->event.start_ns);
}

/* For an array of anything that starts with a pointer to a function. */
static int by_function(const void *left, const void *right) {
    return wj_compare((uintptr_t) * (const wj_function *const *)left, (uintptr_t) * (const wj_function *const *)right);
}

static int by_samples(const void *left, const void *right) {
    const wj_subject *a = left, *b = right;
    if (a->own != b->own) return wj_compare(b->own, a->own);
    if (a->total != b->total) return wj_compare(b->total, a->total);
    if (a->compilation_count != b->compilation_count) return wj_compare(b->compilation_count, a->compilation_count);
    return wj_compare(a->function->index, b->function->index);
}

/* While the subjects are sorted by function. */
static wj_subject *find_subject(const wj_report *report, const wj_function *function) {
    return bsearch(&function, report->subjects.items, report->subjects.count, sizeof(wj_subject), by_function);
}

static void add_up_tree(wj_report *report) {
    wj_node *nodes = report->sampler.tree.nodes;
    for (uint32_t i = 0; i < report->sampler.count; i++) nodes[report->sampler.samples[i].node].own++;
    for (uint32_t i = report->sampler.tree.count; i-- > 0;) {
        nodes[i].total += nodes[i].own;
        if (i != WJ_ROOT) nodes[nodes[i].parent].total += nodes[i].total;
    }
}

static void list_subjects(wj_report *report) {
    const wj_sampler *sampler = &report->sampler;
    const wj_function **seen =
        WJ_NEW(&report->arena, const wj_function *, report->compilations.count + sampler->count + sampler->tree.count);
    size_t count = 0;
    for (uint32_t i = 0; i < report->compilations.count; i++)
        seen[count++] = function_of(&report->compilations.items[i]);
    for (uint32_t i = 0; i < sampler->count; i++)
        if (sampler->samples[i].function) seen[count++] = sampler->samples[i].function;
    for (const wj_node *node = sampler->tree.nodes; node < sampler->tree.nodes + sampler->tree.count; node++)
        if (node->total && is_guest_code(node)) seen[count++] = node->function;
    qsort(seen, count, sizeof(const wj_function *), by_function);
    bool has_several_modules = false;
    for (size_t i = 1; i < count; i++) has_several_modules |= seen[i]->module != seen[0]->module;
    for (size_t i = 0; i < count; i++) {
        if (i && seen[i] == seen[i - 1]) continue;
        const char *name = wj_report_name_subject(report, seen[i], has_several_modules);
        WJ_PUSH(&report->arena, report->subjects, (wj_subject){.function = seen[i], .name = name});
    }
}

static void share_out_compilations_and_lines(wj_report *report) {
    qsort(report->compilations.items, report->compilations.count, sizeof(wj_compilation), by_function_and_time);
    for (uint32_t i = 0; i < report->compilations.count; i++) {
        wj_compilation *compilation = &report->compilations.items[i];
        wj_subject *subject = find_subject(report, function_of(compilation));
        if (subject->compilation_count++ == 0) subject->compilations = compilation;
        subject->code_samples += compilation->sample_count;
    }
    for (uint32_t i = 0; i < report->lines.count; i++) {
        wj_subject *subject = find_subject(report, report->lines.items[i].function);
        if (subject->line_count++ == 0) subject->lines = &report->lines.items[i];
    }
}

/* A function that is on the stack twice counts once. */
static void count_in_total(wj_subject *subject, uint32_t sample) {
    subject->total += subject->last_counted != sample + 1;
    subject->last_counted = sample + 1;
}

static void charge_samples(wj_report *report) {
    const wj_node *nodes = report->sampler.tree.nodes;
    for (uint32_t i = 0; i < report->sampler.count; i++) {
        const wj_sample *sample = &report->sampler.samples[i];
        if (!sample->function) continue;
        wj_subject *subject = find_subject(report, sample->function);
        subject->own++;
        subject->own_in[report->activities[i]]++;
        count_in_total(subject, i);
        for (uint32_t at = sample->node; at != WJ_ROOT; at = nodes[at].parent)
            if (is_guest_code(&nodes[at])) count_in_total(find_subject(report, nodes[at].function), i);
    }
}

static void add_chore(wj_report *report, wj_node *node, uint8_t activity) {
    char label[WJ_NAME_CAPACITY];
    if (node->label) snprintf(label, sizeof label, "[%s]", node->label);
    const char *name = node->label ? wj_report_keep(report, label) : wj_report_name_import(report, node->function);
    node->frame = report->subjects.count + report->chores.count;
    WJ_PUSH(&report->arena, report->chores, (wj_chore){name, activity});
}

/* Puts the subjects in their last order, and gives each node its frame. */
static void number_frames(wj_report *report) {
    wj_tree *tree = &report->sampler.tree;
    uint32_t count = report->subjects.count;
    wj_subject *sorted =
        memcpy(WJ_NEW(&report->arena, wj_subject, count), report->subjects.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_samples);
    uint32_t *positions = WJ_NEW(&report->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        positions[find_subject(report, sorted[i].function) - report->subjects.items] = i;
    uint8_t *activities = wj_arena_filled(&report->arena, tree->count, 1, WJ_IN_RUNTIME);
    for (uint32_t i = 0; i < report->sampler.count; i++)
        activities[report->sampler.samples[i].node] = report->activities[i];
    for (uint32_t i = WJ_ROOT + 1; i < tree->count; i++) {
        wj_node *node = &tree->nodes[i];
        if (node->total && is_guest_code(node))
            node->frame = positions[find_subject(report, node->function) - report->subjects.items];
        else if (node->total)
            add_chore(report, node, activities[i]);
    }
    memcpy(report->subjects.items, sorted, count * sizeof *sorted);
}

void wj_report_analyze(void *report) {
    wj_report *r = report;
    /* Sorting needs an array, even an empty one. */
    WJ_RESERVE(&r->arena, r->compilations, 1);
    WJ_RESERVE(&r->arena, r->code_samples, 1);
    WJ_RESERVE(&r->arena, r->subjects, 1);
    WJ_RESERVE(&r->arena, r->lines, 1);
    wj_report_classify_samples(r);
    wj_report_find_lines(r);
    add_up_tree(r);
    list_subjects(r);
    share_out_compilations_and_lines(r);
    charge_samples(r);
    number_frames(r);
}
