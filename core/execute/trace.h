/* Backtraces. Gathering one allocates nothing, so the signal handler can do it; names come later. */
#ifndef WJIT_CORE_TRACE_H
#define WJIT_CORE_TRACE_H

#include <wjit/runtime.h>
#include <wjit/wjit.h>

enum { WJ_TRACE_INNERMOST = 24, WJ_TRACE_OUTERMOST = 8 }; /* the calls that a deep trace keeps */

typedef struct wj_raw_frame {
    const wj_function *function;
    uint32_t offset;
} wj_raw_frame;

typedef struct wj_raw_trace {
    size_t depth;
    wj_raw_frame innermost[WJ_TRACE_INNERMOST];
    wj_raw_frame outermost[WJ_TRACE_OUTERMOST]; /* a ring */
} wj_raw_trace;

static inline void wj_trace_clear(wj_raw_trace *trace) { trace->depth = 0; }

/* A wj_frame_visitor that adds one call to the wj_raw_trace `data`. */
void wj_trace_add(void *data, const wj_function *function, uint32_t offset);

/* Visits the calls under `frame` and all its callers. */
void wj_walk_records(const wj_frame *frame, wj_frame_visitor visit, void *data);
/* Adds those. */
void wj_trace_add_frames(wj_raw_trace *trace, const wj_frame *frame);

/* Gives an error the trace. Without memory, the error goes without. */
void wj_trace_attach(const wj_raw_trace *trace, wj_error *error);

#endif
