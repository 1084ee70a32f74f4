/* Prints a backtrace. */
#include "frontends/trace/trace.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* A file beneath the working folder is shown from there. */
static const char *shorten(const char *file) {
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    return length && strncmp(file, folder, length) == 0 && file[length] == '/' ? file + length + 1 : file;
}

void wj_print_place(FILE *stream, const wj_source_place *place) {
    if (!*place->file) return;
    fprintf(stream, " %s", shorten(place->file));
    if (place->line) fprintf(stream, ":%" PRIu32, place->line);
    if (place->line && place->column) fprintf(stream, ":%" PRIu32, place->column);
}

static void print_call(FILE *stream, const wj_trace_frame *frame, wj_trace_source source) {
    for (size_t i = 0; i + 1 < source.count; i++) {
        fprintf(stream, "  at %s:%s (inlined)", frame->module, source.places[i].inlined);
        wj_print_place(stream, &source.places[i]);
        fputc('\n', stream);
    }
    fprintf(stream, "  at %s:%s (offset 0x%" PRIx32 ")", frame->module, frame->function, frame->offset);
    if (source.count) wj_print_place(stream, &source.places[source.count - 1]);
    fputc('\n', stream);
}

void wj_print_trace(FILE *stream, const wj_error *error) {
    uint64_t address;
    if (wj_error_address(error, &address)) fprintf(stream, " at address 0x%" PRIx64, address);
    fputc('\n', stream);
    const wj_trace *trace = wj_error_trace(error);
    for (size_t i = 0; i < trace->count; i++) {
        if (trace->omitted && i == trace->gap) fprintf(stream, "  ... %zu more calls\n", trace->omitted);
        print_call(stream, &trace->frames[i], trace->sources[i]);
    }
}
