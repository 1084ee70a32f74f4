/* Turns a routine's sites into a table of lines, and a tree of inlined calls with the code that each covers. */
#include "core/announce/announce.h"

typedef struct call {
    const char *function;
    position source;
} call;

typedef struct survey {
    outline code;
    void (*use)(const outline *code);
    WJ_ARRAY(call) calls;         /* at one site, innermost first */
    const wj_source_place *place; /* that is being visited */
    bool ran_short;
} survey;

static const char *keep(const outline *code, const char *text) {
    return memcpy(WJ_NEW(code->arena, char, strlen(text) + 1), text, strlen(text) + 1);
}

static uint32_t number_file(outline *code, const char *file) {
    if (!*file) return 0;
    for (uint32_t i = code->files.count; i > 0; i--)
        if (strcmp(code->files.items[i - 1], file) == 0) return i;
    WJ_PUSH(code->arena, code->files, keep(code, file));
    return code->files.count;
}

static void keep_call(void *data) {
    survey *work = data;
    const wj_source_place *place = work->place;
    position source = {number_file(&work->code, place->file), place->line, place->column};
    WJ_PUSH(work->code.arena, work->calls, (call){keep(&work->code, place->inlined), source});
}

/* A visitor must return. */
static void visit_call(void *data, const wj_source_place *place) {
    survey *work = data;
    work->place = place;
    work->ran_short |= !wj_arena_run(work->code.arena, keep_call, work);
}

static bool is_same(position a, position b) { return a.file == b.file && a.line == b.line && a.column == b.column; }

static uint32_t find_scope(outline *code, uint32_t parent, const char *function, position call_site) {
    uint32_t first = code->scopes.items[parent].first_child;
    for (uint32_t at = first; at != 0; at = code->scopes.items[at].next_sibling)
        if (is_same(code->scopes.items[at].call, call_site) && strcmp(code->scopes.items[at].function, function) == 0)
            return at;
    WJ_PUSH(code->arena, code->scopes, (scope){function, call_site, .parent = parent, .next_sibling = first});
    return code->scopes.items[parent].first_child = code->scopes.count - 1;
}

static void cover(outline *code, scope *covering, span part) {
    if (covering->spans.count && covering->spans.items[covering->spans.count - 1].end == part.start)
        covering->spans.items[covering->spans.count - 1].end = part.end;
    else
        WJ_PUSH(code->arena, covering->spans, part);
}

static void add_part(survey *work, span part) {
    outline *code = &work->code;
    const wj_routine *routine = code->announcement->routine;
    work->calls.count = 0;
    code->announcement->visit_calls(routine, routine->start + part.start, visit_call, work);
    if (work->ran_short || work->calls.count == 0) wj_arena_abandon(code->arena);
    const call *calls = work->calls.items;
    if (code->rows.count == 0 || !is_same(code->rows.items[code->rows.count - 1].source, calls[0].source))
        WJ_PUSH(code->arena, code->rows, (row){part.start, calls[0].source});
    if (code->scopes.count == 0)
        WJ_PUSH(code->arena, code->scopes, (scope){.function = calls[work->calls.count - 1].function});
    for (uint32_t i = work->calls.count - 1, at = 0; i > 0; i--) {
        at = find_scope(code, at, calls[i - 1].function, calls[i].source);
        cover(code, &code->scopes.items[at], part);
    }
}

static void run_survey(void *data) {
    survey *work = data;
    const wj_routine *routine = work->code.announcement->routine;
    for (uint32_t i = 0, start = 0; i <= routine->site_count; i++) {
        uint32_t end = i < routine->site_count ? routine->sites[i].code_offset : routine->size;
        if (end > start) add_part(work, (span){start, end});
        start = end;
    }
    if (work->code.scopes.count) work->use(&work->code);
}

void with_outline(const wj_announcement *announcement, void (*use)(const outline *code)) {
    wj_arena arena = {0};
    wj_arena_run(&arena, run_survey, &(survey){.code = {.arena = &arena, .announcement = announcement}, .use = use});
    wj_arena_free(&arena);
}
