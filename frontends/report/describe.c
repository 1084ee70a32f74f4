/* The page's data: an overview, which it reads as it opens, and each function's details, which it reads on request.
 * Times are microseconds since the engine was made. */
#include "frontends/report/describe.h"

#include "core/ir/ir.h"
#include "core/tier/history.h"

enum { TIME_SLICES = 200, LONGEST_LISTING = 1 << 20 };

static double microseconds(uint64_t nanoseconds) { return (double)nanoseconds / 1e3; }

static json_t *safe_text(const wj_json *json, const char *text) {
    char shown[WJ_REPORT_NAME_CAPACITY];
    return json->pack("s", wj_text_escape(text, shown, sizeof shown));
}

static json_t *name_of(const wj_json *json, const wj_function *function) {
    char name[WJ_REPORT_NAME_CAPACITY];
    return json->pack("s", wj_function_plain_name(function, name, sizeof name));
}

/* ---- The overview. */

static json_t *describe_activities(const wj_json *json, const uint32_t *samples) {
    json_t *counts = json->array();
    for (int i = 0; i < WJ_ACTIVITY_COUNT; i++) counts = wj_json_append(json, counts, json->integer(samples[i]));
    return counts;
}

/* For each slice of the run, its samples in each activity. */
static json_t *describe_slices(const wj_json *json, const wj_report *report) {
    uint64_t origin = report->origin_ns, length = report->stopped_ns - origin + 1;
    uint32_t counts[TIME_SLICES][WJ_ACTIVITY_COUNT] = {0};
    for (uint32_t i = 0; i < report->sampler.count; i++) {
        uint64_t ns = report->sampler.samples[i].ns;
        if (ns >= origin) counts[(ns - origin) * TIME_SLICES / length][report->activities[i]]++;
    }
    json_t *slices = json->array();
    for (int slice = 0; slice < TIME_SLICES; slice++)
        slices = wj_json_append(json, slices, describe_activities(json, counts[slice]));
    return slices;
}

static json_t *describe_subject(const wj_json *json, const wj_subject *subject) {
    json_t *compilations = json->array();
    for (uint32_t i = 0; i < subject->compilation_count; i++) {
        const wj_compilation *compilation = &subject->compilations[i];
        const wj_compile_event *event = &compilation->event;
        compilations =
            wj_json_append(json, compilations,
                           json->pack("{si sb sb sb sf sf si}", "tier", (int)event->tier, "atLoop", event->at_loop,
                                      "declined", event->declined != NULL, "inPlace", compilation->thread != 0, "start",
                                      microseconds(event->start_ns), "took", microseconds(event->duration_ns),
                                      "codeBytes", (int)event->code_bytes));
    }
    const wj_function *function = subject->function;
    return json->pack("{ss so ss si si si so si so}", "module", wj_module_of(function->module)->name, "name",
                      name_of(json, function), "title", subject->name, "index", (int)function->index, "wasmBytes",
                      (int)function->body_size, "samples", (int)subject->code_samples, "ownIn",
                      describe_activities(json, subject->own_in), "total", (int)subject->total, "compilations",
                      compilations);
}

/* Three numbers for each node that has samples, the root aside: its parent's position among these, counting from 1; its
 * frame; and its own samples. */
static json_t *describe_tree(const wj_json *json, const wj_tree *tree) {
    uint32_t *positions = calloc(tree->count, sizeof *positions), count = 0;
    if (!positions) return NULL;
    json_t *numbers = json->array();
    for (uint32_t i = WJ_ROOT + 1; i < tree->count; i++) {
        const wj_node *node = &tree->nodes[i];
        if (node->total == 0) continue;
        positions[i] = ++count;
        numbers = wj_json_append(json, numbers, json->integer(positions[node->parent]));
        numbers = wj_json_append(json, numbers, json->integer(node->frame));
        numbers = wj_json_append(json, numbers, json->integer(node->own));
    }
    free(positions);
    return numbers;
}

static json_t *describe_failure(const wj_json *json, const char *text) {
    json_t *lines = json->array();
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        char shown[2 * WJ_REPORT_NAME_CAPACITY];
        length = strcspn(text, "\n");
        lines =
            wj_json_append(json, lines, json->pack("s", wj_name_escape((wj_name){text, length}, shown, sizeof shown)));
    }
    return lines;
}

json_t *wj_report_overview(const wj_json *json, const wj_report *report) {
    json_t *activities = json->array(), *functions = json->array(), *chores = json->array();
    for (int i = 0; i < WJ_ACTIVITY_COUNT; i++)
        activities = wj_json_append(json, activities, json->pack("s", wj_activity_titles[i]));
    for (uint32_t i = 0; i < report->subjects.count; i++)
        functions = wj_json_append(json, functions, describe_subject(json, &report->subjects.items[i]));
    for (uint32_t i = 0; i < report->chores.count; i++) {
        wj_chore chore = report->chores.items[i];
        chores =
            wj_json_append(json, chores, json->pack("{ss si}", "title", chore.name, "activity", (int)chore.activity));
    }
    return json->pack("{ss so so so so sf sf so so so so so}", "version", wj_version(), "command",
                      safe_text(json, report->title.command), "outcome", safe_text(json, report->title.outcome), "heap",
                      safe_text(json, report->title.heap), "failure", describe_failure(json, report->title.failure),
                      "length", microseconds(report->stopped_ns - report->origin_ns), "interval",
                      microseconds(report->sampler.interval_ns), "activities", activities, "slices",
                      describe_slices(json, report), "functions", functions, "chores", chores, "tree",
                      describe_tree(json, &report->sampler.tree));
}

/* ---- Details. */

/* Null if there is none or the budget is spent, and cut at the end of a line if it is very long. A backend's text that
 * is not UTF-8 counts as none. */
static json_t *describe_listing(const wj_json *json, const char *text, size_t *budget) {
    size_t size = text ? strlen(text) : 0;
    bool is_cut = size > LONGEST_LISTING;
    const char *end = is_cut ? memrchr(text, '\n', LONGEST_LISTING) : NULL;
    if (is_cut) size = end ? (size_t)(end - text) : 0;
    json_t *listing = size && size <= *budget ? json->pack("{ss% sb}", "text", text, size, "isCut", is_cut) : NULL;
    if (!listing) return json->pack("n");
    *budget -= size;
    return listing;
}

static json_t *describe_compilation(const wj_json *json, const wj_report *report, const wj_compilation *compilation,
                                    size_t *budget) {
    const wj_compile_event *event = &compilation->event;
    json_t *heat = json->array(); /* pairs of an offset in the code and its samples */
    const uintptr_t *samples = report->code_samples.items + compilation->first_sample;
    for (uint32_t first = 0, end = 0; first < compilation->sample_count; first = end) {
        while (end < compilation->sample_count && samples[end] == samples[first]) end++;
        int offset = (int)(samples[first] - (uintptr_t)event->machine_code);
        heat = wj_json_append(json, heat, json->pack("[ii]", offset, (int)(end - first)));
    }
    return json->pack("{ss ss ss* ss si so so}", "cause", event->cause, "backend", event->backend, "declined",
                      event->declined, "decisions", event->decisions, "instructions", (int)event->ir_instructions,
                      "heat", heat, "code", describe_listing(json, compilation->listing, budget));
}

/* Each branch or switch that was seen: its block, its offset, and for each edge the target and the count. */
static json_t *describe_branches(const wj_json *json, const wj_ir *ir, const wj_profile *profile) {
    json_t *branches = json->array();
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_block *block = &ir->blocks[i];
        if (block->edge_count < 2 || profile->blocks[i] == 0) continue;
        json_t *edges = json->array();
        for (const wj_edge *edge = &ir->edges[block->first_edge];
             edge < &ir->edges[block->first_edge + block->edge_count]; edge++) {
            uint64_t count = edge->site < profile->edge_count ? profile->edges[edge->site] : 0;
            edges = wj_json_append(json, edges, json->pack("[iI]", (int)edge->target, wj_json_count(count)));
        }
        const wj_inst *end = wj_block_terminator(ir, block);
        branches = wj_json_append(json, branches,
                                  json->pack("{si sI sb so}", "block", (int)i, "offset", (json_int_t)end->offset,
                                             "isSwitch", end->op == WJ_OP_SWITCH, "edges", edges));
    }
    return branches;
}

static json_t *describe_targets(const wj_json *json, const wj_module_info *module, const wj_call_site *site) {
    json_t *targets = json->array();
    for (int i = 0; i < WJ_CALL_SITE_TARGETS; i++) {
        if (site->counts[i] == 0 || site->targets[i] >= module->function_count) continue;
        char name[WJ_NAME_CAPACITY];
        wj_function_folded_name(module->functions[site->targets[i]], name, sizeof name);
        targets = wj_json_append(json, targets, json->pack("[sI]", name, wj_json_count(site->counts[i])));
    }
    if (site->others == 0) return targets;
    return wj_json_append(json, targets, json->pack("[sI]", "(others)", wj_json_count(site->others)));
}

static json_t *describe_calls(const wj_json *json, const wj_module_info *module, const wj_ir *ir,
                              const wj_profile *profile) {
    json_t *calls = json->array();
    for (const wj_inst *inst = ir->insts; inst < ir->insts + ir->inst_count; inst++) {
        if (inst->op != WJ_OP_CALL_INDIRECT || inst->list.site >= profile->call_site_count) continue;
        json_t *targets = describe_targets(json, module, &profile->call_sites[inst->list.site]);
        calls =
            wj_json_append(json, calls, json->pack("{sI so}", "offset", (json_int_t)inst->offset, "targets", targets));
    }
    return calls;
}

static json_t *describe_profile(const wj_json *json, const wj_function *function, const wj_ir *ir) {
    const wj_profile *counts = __atomic_load_n(&wj_history_of(function)->profile, __ATOMIC_ACQUIRE);
    if (!counts || !ir) return json->pack("n");
    wj_profile *profile = wj_profile_snapshot(counts, ir);
    if (!profile) return NULL;
    json_t *blocks = json->array();
    for (uint32_t i = 0; i < profile->block_count; i++)
        blocks = wj_json_append(json, blocks, json->integer(wj_json_count(profile->blocks[i])));
    json_t *described =
        json->pack("{sI so so so}", "calls", wj_json_count(profile->calls), "blocks", blocks, "branches",
                   describe_branches(json, ir, profile), "sites", describe_calls(json, function->module, ir, profile));
    free(profile);
    return described;
}

static json_t *describe_lines(const wj_json *json, const wj_subject *subject) {
    json_t *lines = json->array();
    for (uint32_t i = 0; i < subject->line_count; i++) {
        const wj_source_place *place = &subject->lines[i].place;
        lines = wj_json_append(json, lines,
                               json->pack("{ss sI ss si}", "file", place->file, "line", (json_int_t)place->line,
                                          "inlined", place->inlined, "samples", (int)subject->lines[i].samples));
    }
    return lines;
}

json_t *wj_report_details(const wj_json *json, const wj_report *report, const wj_subject *subject, size_t *budget) {
    const wj_history *history = wj_history_of(subject->function);
    if (!history) return NULL;
    wj_history_recall_profile(subject->function);
    const wj_ir *ir = __atomic_load_n(&history->ir, __ATOMIC_ACQUIRE);
    bool has_room = *budget > LONGEST_LISTING;
    if (!ir && (has_room || __atomic_load_n(&history->profile, __ATOMIC_RELAXED)))
        wj_error_free(wj_history_keep_ir(subject->function, &ir));
    char *text = ir && has_room ? wj_ir_print(ir) : NULL;
    json_t *listing = describe_listing(json, text, budget);
    free(text);
    json_t *compilations = json->array();
    for (uint32_t i = 0; i < subject->compilation_count; i++)
        compilations =
            wj_json_append(json, compilations, describe_compilation(json, report, &subject->compilations[i], budget));
    return json->pack("{so so so so}", "ir", listing, "compilations", compilations, "lines",
                      describe_lines(json, subject), "profile", describe_profile(json, subject->function, ir));
}
