/* Joins a module's entry in the cache to its functions' histories. recall.c brings back what earlier runs left,
 * agenda.c has idle threads compile what they could not, and keeper.c saves what this run adds. docs/cache.md has the
 * rules. */
#ifndef WJIT_CORE_KEEPER_H
#define WJIT_CORE_KEEPER_H

#include "core/cache/entry.h"
#include "core/tier/agenda.h"
#include "core/tier/history.h"

struct wj_keeper {
    wj_module *module;
    wj_entry *entry;
    wj_agenda agenda;

    /* Under the controller's keepers_lock. */
    wj_keeper *prev, *next;
    bool is_copying; /* `copier` is making the entry's file */
    pthread_t copier;
    int copy_result;      /* 0 or an errno */
    uint64_t deadline_ns; /* atomic: for the copy */
};

/* The flags of a wj_record. */
enum {
    WJ_KEPT_CAN_LEAVE = 1 << 0, /* a lower tier can take over its frames */
    WJ_KEPT_ASKED = 1 << 1,     /* it has asked for Tier1, and did not merely run */
    WJ_KEPT_HOT = 1 << 2,       /* it has stayed hot there, and been profiled again */
    WJ_KEPT_STALE = 1 << 3,     /* its code is out of date */
    WJ_KEPT_DECLINED = 1 << 4,
};

/* Records for one function, after which its entry stops growing. */
enum { WJ_MOST_SAVES = 24 };

/* A record's piece of code starts so. The packed code follows, and then the two texts, each with its NUL. */
typedef struct wj_kept_code {
    uint32_t packed_size, notes_size, decisions_size;
    uint32_t ir_instructions;
    uint32_t effort; /* as in a job */
    uint32_t is_whole;
} wj_kept_code;

/* And its piece of counts so. A profile's counters follow. */
typedef struct wj_kept_counts {
    uint64_t calls;
    wj_headers polled, entered;
    wj_site_counts sites;
} wj_kept_counts;

/* ---- keeper.c */

/* For a module that has just been described, and whose definition has an entry. */
void wj_keeper_start(wj_module *module);

/* Saves, and ends all that was started. Does nothing for a module with no keeper. */
void wj_keeper_stop(wj_module *module);

/* As wj_engine_save_cache. */
void wj_keeper_save_all(wj_controller *controller);

/* Saves all, however long that takes and however little it gains. */
wj_error *wj_keeper_save_whole(wj_keeper *keeper);

/* ---- recall.c */

/* As the entry had it when the module was loaded; or NULL. */
static inline const wj_record *wj_record_of(const wj_function *function) {
    const wj_keeper *keeper = wj_module_of(function->module)->keeper;
    return keeper ? wj_entry_record(keeper->entry, function->index) : NULL;
}

static inline bool wj_has_cached_counts(const wj_function *function) {
    return wj_record_of(function) && wj_record_of(function)->counts;
}

/* For these three the caller holds the history's lock. The first two do their work only once. */
void wj_recall_history(const wj_function *function, wj_history *history);
void wj_recall_loops(const wj_function *function, wj_history *history);

/* Gives a function its cached code, if it has any. Returns whether it did. */
bool wj_recall_code(wj_function *function, wj_history *history);

/* Fills `seed` with the cached counts, if there are any for so many sites. Any thread may call it. */
bool wj_recall_counts(const wj_function *function, wj_site_counts sites, wj_profile *seed);

#endif
