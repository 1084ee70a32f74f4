/* Gathers both ends of the guest's call stack, and names what it finds. */
#include "core/execute/trace.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/objects/module.h"

void wj_trace_add(void *data, const wj_function *function, uint32_t offset) {
    wj_raw_trace *trace = data;
    size_t depth = trace->depth++;
    wj_raw_frame frame = {function, offset};
    if (depth < WJ_TRACE_INNERMOST)
        trace->innermost[depth] = frame;
    else
        trace->outermost[depth % WJ_TRACE_OUTERMOST] = frame;
}

void wj_trace_add_frames(wj_raw_trace *trace, const wj_frame *frame) {
    for (; frame; frame = frame->caller) {
        if (frame->walk)
            frame->walk(frame, wj_trace_add, trace);
        else
            wj_trace_add(trace, frame->code->function, frame->offset);
    }
}

void wj_trace_attach(const wj_raw_trace *trace, wj_error *error) {
    enum { KEPT = WJ_TRACE_INNERMOST + WJ_TRACE_OUTERMOST };
    wj_error_kind kind = wj_error_get_kind(error);
    if (trace->depth == 0 || (kind != WJ_ERROR_TRAP && kind != WJ_ERROR_EXCEPTION)) return;
    size_t count = trace->depth < KEPT ? trace->depth : KEPT;
    size_t omitted = trace->depth - count;
    wj_trace_frame *frames = malloc(count * (sizeof *frames + 2 * (size_t)WJ_NAME_CAPACITY));
    if (!frames) return;
    char *names = (char *)(frames + count);
    for (size_t i = 0; i < count; i++) {
        wj_raw_frame raw =
            i < WJ_TRACE_INNERMOST ? trace->innermost[i] : trace->outermost[(i + omitted) % WJ_TRACE_OUTERMOST];
        frames[i].module = memcpy(names, wj_module_of(raw.function->module)->name, WJ_NAME_CAPACITY);
        frames[i].function = wj_function_plain_name(raw.function, names + WJ_NAME_CAPACITY, WJ_NAME_CAPACITY);
        frames[i].function_index = raw.function->index;
        frames[i].offset = raw.offset;
        names += 2 * (size_t)WJ_NAME_CAPACITY;
    }
    wj_error_set_trace(error, (wj_trace){frames, count, omitted ? WJ_TRACE_INNERMOST : count, omitted});
}
