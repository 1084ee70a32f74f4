/* Gathers both ends of the guest's call stack, and names what it finds. */
#include "core/execute/trace.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/objects/places.h"

void wj_trace_add(void *data, const wj_function *function, uint32_t offset) {
    wj_raw_trace *trace = data;
    size_t depth = trace->depth++;
    wj_raw_frame frame = {function, offset};
    if (depth < WJ_TRACE_INNERMOST)
        trace->innermost[depth] = frame;
    else
        trace->outermost[depth % WJ_TRACE_OUTERMOST] = frame;
}

void wj_walk_records(const wj_frame *frame, wj_frame_visitor visit, void *data) {
    for (; frame; frame = frame->caller) {
        if (frame->walk)
            frame->walk(frame, visit, data);
        else
            visit(data, frame->code->function, frame->offset);
    }
}

void wj_trace_add_frames(wj_raw_trace *trace, const wj_frame *frame) { wj_walk_records(frame, wj_trace_add, trace); }

/* A raw trace on its way to an error. */
typedef struct naming {
    const wj_raw_trace *raw;
    wj_trace trace;
    wj_arena arena;
    WJ_ARRAY(wj_source_place) places; /* of one call */
    const wj_source_place *place;     /* that is being visited */
    bool lost_place;
} naming;

static const char *keep(naming *work, const char *text) {
    return text ? memcpy(WJ_NEW(&work->arena, char, strlen(text) + 1), text, strlen(text) + 1) : NULL;
}

static void keep_place(void *data) {
    naming *work = data;
    wj_source_place place = *work->place;
    place.inlined = keep(work, place.inlined);
    place.file = keep(work, place.file);
    WJ_PUSH(&work->arena, work->places, place);
}

static void visit_place(void *data, const wj_source_place *place) {
    naming *work = data;
    work->place = place;
    work->lost_place |= !wj_arena_run(&work->arena, keep_place, work);
}

static wj_trace_source find_source(naming *work, wj_raw_frame call) {
    memset(&work->places, 0, sizeof work->places);
    wj_module_locate(wj_module_of(call.function->module), call.offset, visit_place, work);
    return (wj_trace_source){work->places.items, work->lost_place ? 0 : work->places.count};
}

static void name_calls(void *data) {
    enum { KEPT = WJ_TRACE_INNERMOST + WJ_TRACE_OUTERMOST };
    naming *work = data;
    const wj_raw_trace *raw = work->raw;
    size_t count = raw->depth < KEPT ? raw->depth : KEPT, omitted = raw->depth - count;
    wj_trace_frame *frames = WJ_NEW(&work->arena, wj_trace_frame, count);
    wj_trace_source *sources = WJ_NEW(&work->arena, wj_trace_source, count);
    wj_trace_body *bodies = WJ_NEW(&work->arena, wj_trace_body, count);
    for (size_t i = 0; i < count; i++) {
        wj_raw_frame call =
            i < WJ_TRACE_INNERMOST ? raw->innermost[i] : raw->outermost[(i + omitted) % WJ_TRACE_OUTERMOST];
        const wj_module *module = wj_module_of(call.function->module);
        char name[WJ_NAME_CAPACITY];
        frames[i] = (wj_trace_frame){
            .module = keep(work, module->name), .function_index = call.function->index, .offset = call.offset};
        frames[i].function = keep(work, wj_function_plain_name(call.function, name, sizeof name));
        sources[i] = find_source(work, call);
        bodies[i] = (wj_trace_body){module, module->definition->functions[call.function->index].body_offset};
    }
    work->trace = (wj_trace){frames, count, omitted ? WJ_TRACE_INNERMOST : count, omitted, sources, bodies};
}

void wj_trace_attach(const wj_raw_trace *trace, wj_error *error) {
    wj_error_kind kind = wj_error_get_kind(error);
    if (trace->depth == 0 || (kind != WJ_ERROR_TRAP && kind != WJ_ERROR_EXCEPTION)) return;
    naming work = {.raw = trace};
    if (wj_arena_run(&work.arena, name_calls, &work))
        wj_error_set_trace(error, work.trace, work.arena);
    else
        wj_arena_free(&work.arena);
}
