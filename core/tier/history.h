/* What the controller knows of a function: its IR, its profile, and each time it was compiled. */
#ifndef WJIT_CORE_HISTORY_H
#define WJIT_CORE_HISTORY_H

#include "core/cache/format.h"
#include "core/execute/x64/native.h"
#include "core/objects/module.h"
#include "core/profile/saved.h"
#include "core/tier/job.h"

struct wj_core_code {
    wj_code abi;
    wj_counters counters;
    const wj_backend *backend;
    const wj_backend *wrapped;       /* that made it for `backend`, or NULL */
    wj_ir *edited;                   /* what that one was given, if it keeps its IR */
    struct wj_core_request *request; /* only while it is being compiled */
    wj_native_target native;         /* its entry is NULL unless this is machine code */
    wj_ir *variant;                  /* a loop variant's IR; NULL for the function itself */
    uint64_t first_call;             /* the number of the call that it was made for, or 0 */
    wj_core_code *next;              /* the one before it in time */

    /* Of machine code. */
    uint32_t code_bytes, generation, inlined_count;
    const wj_inlined *inlined;
    int32_t *counter;       /* or NULL */
    const void *loop_entry; /* for `loops` */
    wj_headers loops;
    bool only_loops, is_quick, is_whole;
    int32_t exits_left; /* atomic, relaxed */
    wj_renewal renewal; /* under the history's lock: why it is out of date, if it is */

    /* For the cache. */
    void *packed; /* as it was published, or NULL; its routine's tables lie here */
    size_t packed_size;
    char *notes, *decisions; /* or NULL */
    uint32_t effort;         /* that its request had */
    bool is_recalled;
    bool unsaved;  /* under the history's lock, once the code is installed */
    bool was_left; /* atomic: by an exit other than its counter's */

    /* Under the history's lock: the variants that frames of this code may leave for. */
    wj_job *variants;
    uint32_t strays; /* atomic: back edges since the last call or exit, and since one came to a header that has code */
    int32_t calls_at_poll; /* counters.calls when a loop last polled */
};

/* What is remembered of a function's IR when that is dropped. */
typedef struct wj_outline {
    bool is_known;   /* atomic; the rest does not change once it is set */
    bool can_resume; /* its frames can move between backends with WJ_CAN_RESUME */
    uint32_t inst_count, block_count, home_count;
    wj_site_counts sites;
} wj_outline;

struct wj_history {
    wj_function *function;
    wj_history *earlier; /* of the same module */
    wj_outline outline;
    wj_ir *ir;               /* atomic; NULL until it is worth keeping */
    wj_profile *profile;     /* atomic; NULL until something counts or reads it */
    wj_prior *prior;         /* atomic: from a saved profile, or NULL */
    wj_core_code *codes;     /* atomic: the latest */
    wj_core_code *lower;     /* atomic: where frames go on that leave Tier1; NULL if they cannot */
    wj_core_code *best;      /* atomic: the latest code from Tier1 that serves the function's calls */
    wj_core_code *spare;     /* atomic: made for a loop, and fit for calls too */
    uint32_t unused_loops;   /* atomic: loops compiled for Tier1 since a frame last entered one */
    uint64_t promoted_ns;    /* atomic: when the function reached Tier1 */
    uint64_t rests_until_ns; /* atomic: after a shortage, nothing is asked for before this */
    uint32_t shortages;      /* atomic */
    bool has_news;           /* atomic: an exit or a window has added to the profile since it was last cached */
    /* Held while code is installed: with a saved profile, Tier1 can finish during the function's first compilation. */
    pthread_mutex_t install_lock;

    /* Held by the guest's thread while it decides, and while it compiles in place. The background thread never takes
     * it, and no thread holds two. */
    pthread_mutex_t lock;
    wj_tier earned;             /* the highest tier that one of its loops has asked for */
    bool has_asked;             /* for Tier1, in this run */
    bool is_called_again;       /* its loops have run in more than one call */
    bool skips_middle;          /* the middle tier has declined it */
    uint32_t variants;          /* how many have been asked for */
    wj_job optimization;        /* the function's own move to Tier1, and its later compilations there */
    wj_job *loop_job;           /* the latest for Tier1, or NULL */
    wj_headers polled, entered; /* loops at which frames have asked for Tier1; and have stayed long enough to need it */
    uint32_t generation;        /* compilations that were allowed exits */
    uint32_t windows;           /* times that it has been profiled again */
    bool in_window;             /* atomic: it is being, now */
    bool is_hot;                /* its code from Tier1 has run long enough to repay more effort */
    wj_record kept;             /* its latest record in the cache, or zeros */
    bool is_recalled, has_recalled_loops;
    bool can_get_lower; /* it has no `lower` yet, since it has not been interpreted in this run, but could have */
};

static inline wj_core_code *wj_core_code_of(const wj_code *code) { return (wj_core_code *)code; }

/* Under the history's lock. */
static inline bool wj_is_stale(const wj_core_code *code) {
    return code->renewal || __atomic_load_n(&code->was_left, __ATOMIC_RELAXED);
}

/* NULL if the function has never been needed. */
static inline wj_history *wj_history_if_any(const wj_function *function) {
    return __atomic_load_n(&((const wj_core_function *)function)->history, __ATOMIC_ACQUIRE);
}

static inline wj_history *wj_latest_history(const wj_module *module) {
    return __atomic_load_n(&module->histories, __ATOMIC_ACQUIRE);
}

/* Made at first need; NULL without memory. Any thread may call these three. */
wj_history *wj_history_of(const wj_function *function);

/* The function's own IR, which is built if need be, and stays as long as the module. */
wj_error *wj_history_keep_ir(const wj_function *function, const wj_ir **ir);

/* NULL if its IR cannot be built. */
const wj_outline *wj_history_outline(const wj_function *function);

/* Made at first need, from the cache's counts or its prior if it has any; NULL without memory. */
wj_profile *wj_history_open_profile(const wj_function *function);

/* Opens it only if the cache has counts, which code from there has no need to read. */
void wj_history_recall_profile(const wj_function *function);

/* What a saved profile says of the function. NULL if nothing, or once its outline shows that the counts do not fit. */
const wj_prior *wj_history_prior(const wj_history *history);

/* Builds IR for the caller to free, and checks it under config.verify. */
wj_error *wj_build_function_ir(const wj_function *function, wj_ir **ir);
wj_error *wj_build_variant_ir(const wj_core_code *from, uint32_t header, wj_ir **ir, const wj_live **live);

/* Notes a shortage, and returns how many there have been. Each makes the function rest twice as long as the last. */
uint32_t wj_history_rest(wj_history *history);
bool wj_history_is_resting(const wj_history *history);

/* Makes a code the one that new calls run, unless they run a higher tier's and this is not `forced`. */
void wj_history_make_current(wj_history *history, wj_core_code *code, bool forced);

void wj_history_add_code(wj_history *history, wj_core_code *code);
void wj_history_free(wj_history *history);

#endif
