/* Gives announce.so the names and the source lines that only the core can find. */
#include "core/tier/announcer.h"

#include <stdio.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/shortage.h"
#include "core/loader/loader.h"
#include "core/objects/places.h"

static const wj_announcer_table *table_of(const wj_announcer *announcer) {
    return (const wj_announcer_table *)announcer->library.table;
}

wj_error *wj_announcer_open(wj_announcer *announcer, const wj_config *config) {
    static const wj_library_kind kind = {"tool", "tools", "wjit_tool", sizeof(wj_announcer_table)};
    if (!config->gdb && !config->jitdump) return NULL;
    wj_error *error = wj_library_open(&kind, NULL, "announce", &announcer->library);
    if (error) return error;
    sigset_t mask = wj_hold_file_size_signal();
    int number = config->jitdump ? table_of(announcer)->open_jitdump() : 0;
    wj_drop_file_size_signal(&mask);
    if (number) return wj_error_new(WJ_ERROR_FILE, "jit-%d.dump: cannot write: %s", (int)getpid(), strerror(number));
    announcer->to_gdb = config->gdb;
    announcer->to_perf = config->jitdump;
    return NULL;
}

typedef struct walk {
    wj_source_visitor visit;
    void *data;
    const wj_function *function; /* of the latest call */
    bool has_place;              /* likewise */
} walk;

static void visit_place(void *data, const wj_source_place *place) {
    walk *calls = data;
    char name[WJ_NAME_CAPACITY];
    wj_source_place named = *place;
    if (!named.inlined) named.inlined = wj_function_plain_name(calls->function, name, sizeof name);
    calls->has_place = true;
    calls->visit(calls->data, &named);
}

static void visit_call(void *data, const wj_function *function, uint32_t offset) {
    walk *calls = data;
    calls->function = function;
    calls->has_place = false;
    if (offset != WJ_NONE) wj_module_locate(wj_module_of(function->module), offset, visit_place, calls);
    if (!calls->has_place) visit_place(calls, &(wj_source_place){.file = ""});
}

/* After an inlined tail call the routine's own function is no longer among the calls, but its frame is still there. */
static void visit_calls(const wj_routine *routine, uintptr_t address, wj_source_visitor visit, void *data) {
    walk calls = {.visit = visit, .data = data};
    wj_routine_visit(routine, address, visit_call, &calls);
    if (calls.function != routine->function) visit_call(&calls, routine->function, WJ_NONE);
}

void wj_announce(const wj_announcer *announcer, const wj_routine *routine, bool is_for_loop) {
    if (!announcer->to_gdb && !announcer->to_perf) return;
    char name[WJ_NAME_CAPACITY], title[3 * WJ_NAME_CAPACITY];
    snprintf(title, sizeof title, "%s:%s [%s%s]", wj_module_of(routine->function->module)->name,
             wj_function_plain_name(routine->function, name, sizeof name), wj_tier_title(routine->owner->tier),
             is_for_loop ? "-OSR" : "");
    wj_announcement announcement = {routine, title, visit_calls};
    if (announcer->to_gdb) table_of(announcer)->tell_gdb(&announcement);
    if (!announcer->to_perf) return;
    sigset_t mask = wj_hold_file_size_signal();
    table_of(announcer)->tell_perf(&announcement);
    wj_drop_file_size_signal(&mask);
}

void wj_announce_end(const wj_announcer *announcer, const wj_module_info *module) {
    if (announcer->to_gdb) table_of(announcer)->withdraw(module);
}
