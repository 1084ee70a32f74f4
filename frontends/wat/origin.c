/* Lines are counted only when a place is asked for, and then only once. */
#include "frontends/wat/origin.h"

#include "core/base/error.h"

enum { STRIDE = 512 }; /* bytes of text between two milestones */

typedef struct milestone {
    uint32_t line_breaks, column;
} milestone;

/* One allocation: the marks follow it, then the milestones, then the text. */
typedef struct kept_text {
    wj_origin origin;
    wat_output binary; /* only its marks */
    wat_source source; /* only the module's part of it */
    uint32_t start;    /* of that part */
    uint32_t milestone_count;
    milestone *milestones;
    wat_mark marks[];
} kept_text;

/* Only a whole text is validated lazily, so the positions are the same in the kept part. */
static wj_error *explain(const wj_origin *origin, const char *path, wj_error *error) {
    const kept_text *kept = (const kept_text *)origin;
    wat_source source = kept->source;
    source.path = path;
    wj_error_at(error, wat_position_of(&kept->binary, wj_error_offset(error)), wj_error_function(error));
    return wat_source_explain(&source, error);
}

static milestone count_from(const kept_text *kept, uint32_t from, uint32_t position) {
    wat_source source = kept->source;
    source.known_position = from * STRIDE;
    source.known_line_breaks = kept->milestones[from].line_breaks;
    source.known_column = kept->milestones[from].column;
    wat_source_line(&source, position);
    return (milestone){source.known_line_breaks, source.known_column};
}

static void locate(wj_origin *origin, const char *path, uint32_t offset, wj_source_visitor visit, void *data) {
    kept_text *kept = (kept_text *)origin;
    uint32_t position = wat_position_of(&kept->binary, offset) - kept->start;
    if (position > kept->source.size) return;
    for (uint32_t next; (next = kept->milestone_count) <= position / STRIDE; kept->milestone_count++)
        kept->milestones[next] = count_from(kept, next - 1, next * STRIDE);
    milestone found = count_from(kept, position / STRIDE, position);
    visit(data, &(wj_source_place){NULL, path ? path : "<text>", found.line_breaks + 1, found.column + 1});
}

wj_origin *wat_keep_origin(const wat_output *binary, wat_source *source, uint32_t start, uint32_t end) {
    uint32_t count = binary->marks.count, size = end - start, most_milestones = size / STRIDE + 1;
    kept_text *kept = malloc(sizeof *kept + count * sizeof(wat_mark) + most_milestones * sizeof(milestone) + size);
    if (!kept) return NULL;
    *kept = (kept_text){.origin = {.explain = explain, .locate = locate},
                        .binary.marks = {kept->marks, count, count},
                        .start = start,
                        .milestone_count = 1,
                        .milestones = (milestone *)(kept->marks + count)};
    if (count) memcpy(kept->marks, binary->marks.items, count * sizeof(wat_mark));
    kept->source.text = memcpy(kept->milestones + most_milestones, source->text + start, size);
    kept->source.size = size;
    wat_source_line(source, start);
    kept->milestones[0] = (milestone){source->known_line_breaks, source->known_column};
    return &kept->origin;
}
