/* A job: one function, or one of its loops, to be compiled for one tier. */
#ifndef WJIT_CORE_JOB_H
#define WJIT_CORE_JOB_H

#include <wjit/backend.h>
#include <wjit/wjit.h>

typedef struct wj_core_code wj_core_code;

typedef enum wj_job_state {
    WJ_JOB_IDLE,    /* not asked for yet, dropped from the queue, or put off by a shortage */
    WJ_JOB_PENDING, /* queued, or being compiled */
    WJ_JOB_DONE,
    WJ_JOB_DECLINED,
} wj_job_state;

/* Why a function that has code from Tier1 is compiled again. */
typedef enum wj_renewal { WJ_NOT_RENEWED, WJ_LEFT_OFTEN, WJ_STAYED_HOT, WJ_SURPRISED } wj_renewal;

enum { WJ_MOST_ENTRIES = 6 }; /* loops at which one code can be entered */

typedef struct wj_headers {
    uint32_t count, blocks[WJ_MOST_ENTRIES];
} wj_headers;

/* Code from the cache. What it points to lasts as long as the module. */
typedef struct wj_recalled {
    wj_machine_code code;
    const char *notes, *decisions;
    uint32_t ir_instructions;
} wj_recalled;

typedef struct wj_job wj_job;
struct wj_job {
    /* What to compile. Fixed while the job is pending. */
    wj_function *function;
    wj_tier tier;
    const wj_core_code *from;    /* for a loop, the code that is running the loop; else NULL */
    uint32_t header;             /* in that code's IR */
    uint64_t call;               /* the number of the call that asked, or 0 if a loop came into it */
    bool saved;                  /* a saved profile asked */
    bool is_chore;               /* an earlier run left it to do */
    bool for_exit;               /* code from the cache needs a lower tier to leave to */
    const wj_recalled *recalled; /* need only be published; or NULL */
    wj_renewal renewal;
    uint32_t effort;     /* WJ_REQUEST_QUICK and WJ_REQUEST_MAY_LEAVE, for a backend that can add entries */
    uint32_t generation; /* how many compilations with exits the function has had before */
    bool is_whole;       /* no block may be left out */
    wj_headers loops;    /* that should get entries; `header` first */
    wj_core_code *ready; /* code for a loop that takes calls too, and need only be installed; or NULL */

    wj_job_state state;   /* atomic */
    uint32_t cancelled;   /* atomic */
    uint64_t polled_ns;   /* atomic: when a frame last asked for this variant */
    uint64_t started_ns;  /* atomic: when a background thread took it, or 0 */
    wj_loop_exit exit;    /* the code, once it is done; and `live`, if that is a variant */
    uint32_t loop_offset; /* of the header in the module, for listeners */
    bool is_barred;       /* it failed for want of a backend or of room for code, and not by a backend's choice */
    wj_job *next_variant;

    /* The queue's. */
    uint32_t heat;
    bool queued;
    uint8_t level;
    wj_job *prev, *next;
};

static inline bool wj_has_header(const wj_headers *headers, uint32_t block) {
    for (uint32_t i = 0; i < headers->count; i++)
        if (headers->blocks[i] == block) return true;
    return false;
}

static inline void wj_add_headers(wj_headers *to, const wj_headers *from) {
    for (uint32_t i = 0; i < from->count && to->count < WJ_MOST_ENTRIES; i++)
        if (!wj_has_header(to, from->blocks[i])) to->blocks[to->count++] = from->blocks[i];
}

static inline wj_job_state wj_job_get_state(const wj_job *job) {
    return __atomic_load_n(&job->state, __ATOMIC_ACQUIRE);
}

/* Compiles on this thread with the backend of a loader's role, and reports that. A function's new code is installed.
 * A decline is a WJ_ERROR_PLUGIN, and a shortage a WJ_ERROR_RESOURCE. */
wj_error *wj_job_compile(wj_job *job, int role);

/* The same for a function that has code to go on with, so that a failure matters only under config.verify. It sets the
 * job's state. */
void wj_job_promote(wj_job *job);

#endif
