/* What the files of the WASI plugin share: a store's state, its descriptors, and the call in progress.
 *
 * Every function here that returns an int returns 0 or the host's errno; plugin.c translates that for the guest. A
 * WASI function that returns EINTR is run again unless the store was interrupted, so it must not have had any effect.
 * It checks all the guest's pointers before it does anything else, and answers a bad one with EFAULT. */
#ifndef WJIT_WASI_H
#define WJIT_WASI_H

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>

#include <wjit/plugin.h>

#include "abi.h"
#include "streams.h"

/* The one error of WASI that Linux lacks. No errno is this large. */
enum { ENOTCAPABLE = 4096 };

enum { NANOSECONDS_PER_SECOND = 1000000000 };

/* Strings laid end to end, each with its NUL, as the guest wants them. */
typedef struct wasi_strings {
    char *bytes;
    uint32_t count, size;
} wasi_strings;

/* A directory's entries as fd_readdir returns them, and where the last call began. A cookie counts entries. */
typedef struct wasi_listing {
    uint8_t *bytes;
    size_t size, capacity;
    uint64_t count, cookie;
    size_t cookie_offset;
} wasi_listing;

typedef struct wasi_descriptor {
    int host; /* -1 if this number is free, or for a stream that is in the process */
    wasi_filetype type;
    uint16_t flags; /* FDFLAG_*, as the guest sees them */
    uint64_t rights, inherited_rights;
    bool read_only;
    /* A standard stream, shared with wjit and other processes. It is never closed, and its flags never change. */
    bool borrowed;
    wj_stream stream;   /* where that leads */
    char *preopen_name; /* or NULL */
    wasi_listing listing;
    uint32_t sharers; /* in WASI 0.2: the handles, streams and pollables that use it, less one */
} wasi_descriptor;

/* Keeps a host's descriptor open for a call that uses it without the lock. */
typedef struct wasi_pin {
    int host;
    bool is_closed; /* by the guest, so the last such call closes it */
    struct wasi_pin *next;
} wasi_pin;

typedef struct wasi_state {
    const wj_plugin_host *host;
    wasi_strings arguments, variables;
    wasi_descriptor *descriptors;
    uint32_t descriptor_count;
    uint32_t first_free; /* no lower number is free */
    bool walk_paths;     /* the kernel cannot resolve beneath a directory */

    /* See threads.c. */
    bool has_threads;     /* set before the second thread runs, and never cleared */
    pthread_mutex_t lock; /* of the descriptors and the pins */
    wasi_pin *pins;
} wasi_state;

typedef struct wasi_call {
    wasi_state *state;
    wj_instance *caller;
    const wj_slot *arguments;
    uint8_t *memory;
    size_t memory_size;
    wasi_descriptor *file; /* the first argument; it moves if a descriptor is added */
    bool unstable;         /* imported from wasi_unstable */
    uint64_t started;      /* by poll_oneoff: the monotonic time of its first attempt */
    wj_error *stop;        /* if set, ends the guest's call */
} wasi_call;

#define FUNCTION(name, signature, rights) int wasi_##name(wasi_call *call);
#include "functions.def"
#undef FUNCTION

static inline uint32_t wasi_argument(const wasi_call *call, int position) { return call->arguments[position].i32; }

static inline uint64_t wasi_argument64(const wasi_call *call, int position) { return call->arguments[position].i64; }

/* NULL unless all of the range is in the guest's memory. */
static inline void *wasi_range(const wasi_call *call, uint32_t address, uint64_t size) {
    return call->memory && address + size <= call->memory_size ? call->memory + address : NULL;
}

/* The same for an argument that is a pointer. */
static inline void *wasi_pointer(const wasi_call *call, int position, uint64_t size) {
    return wasi_range(call, wasi_argument(call, position), size);
}

/* The outcome of a system call that gives a negative number on failure. */
static inline int wasi_outcome(long result) { return result < 0 ? errno : 0; }

/* Asks whether the store was interrupted, and if so sets call->stop. */
static inline bool wasi_is_stopping(wasi_call *call) {
    if (!call->stop) call->stop = call->state->host->check_interrupt(call->caller);
    return call->stop != NULL;
}

/* state.c. `host` must be set first. */
wj_error *wasi_set_up(wasi_state *state, const wj_environment *environment);
void wasi_tear_down(wasi_state *state);

/* threads.c. All of these do nothing for a guest with one thread. */
void wasi_lock(wasi_state *state);
void wasi_unlock(wasi_state *state);
/* With the lock: runs a function without it, on a copy of call->file if there is one. */
int wasi_run_unlocked(wasi_call *call, int (*run)(wasi_call *call));
/* With the lock: if a call is using this descriptor of the host's, leaves closing it to that and returns true. */
bool wasi_defer_close(const wasi_state *state, int host);

/* errors.c */
uint16_t wasi_translate_error(int error);

/* descriptors.c */
int wasi_open_standard_streams(wasi_state *state, const wj_stream streams[WJ_STREAM_COUNT]);
int wasi_preopen(wasi_state *state, const wj_directory *directory);
/* Gives the lowest free number to `file`, whose type and rights it narrows to what its host descriptor is. On failure
 * it closes that descriptor. It takes the lock itself. */
int wasi_add_descriptor(wasi_state *state, wasi_descriptor file, uint32_t *number);
int wasi_find_descriptor(const wasi_state *state, uint32_t number, uint64_t rights, wasi_descriptor **file);
int wasi_check_rights(const wasi_descriptor *file, uint64_t rights);
int wasi_close(wasi_state *state, uint32_t number);
void wasi_close_all(wasi_state *state);
/* O_APPEND and the like for FDFLAG_*. */
int wasi_host_flags(uint32_t flags);

/* directories.c */
int wasi_take_listing(wasi_descriptor *directory);

/* files.c */
int wasi_advise(const wasi_descriptor *file, uint64_t offset, uint64_t size, uint32_t advice);
int wasi_resize(const wasi_descriptor *file, uint64_t size);

/* signals.c */
typedef struct wasi_held_signal {
    int number; /* or 0 */
    bool was_blocked;
} wasi_held_signal;

/* These go around whatever writes to `file` or makes it larger. The second returns `error`. */
wasi_held_signal wasi_hold_signal(const wasi_descriptor *file);
int wasi_drop_signal(wasi_held_signal held, int error);

/* status.c */
wasi_filetype wasi_filetype_of(mode_t mode);
uint64_t wasi_nanoseconds(struct timespec time);
uint64_t wasi_now(clockid_t clock);
struct timespec wasi_timespec(uint64_t nanoseconds);

/* process.c */
int wasi_strings_init(wasi_strings *strings, const char *const *items, uint32_t count);
int wasi_fill_randomly(wasi_call *call, uint8_t *buffer, size_t size);

#endif
