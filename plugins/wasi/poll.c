/* poll_oneoff: waits until a descriptor is ready or a time has come, and gives one event for each subscription that is
 * then due. A subscription that is wrong is due at once, with the error in its event. */
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "wasi.h"

#define NEVER UINT64_MAX

/* A subscription, copied since the guest may have its events written over it. */
typedef struct wait {
    uint64_t userdata;
    uint8_t type;
    int error;
    uint64_t deadline;           /* on the monotonic clock */
    const wasi_descriptor *file; /* or NULL */
    struct pollfd *watch;        /* with a file */
    uint64_t waiting;            /* bytes, without one */
} wait;

typedef struct waits {
    wait *all;
    uint32_t count;
    struct pollfd *watches; /* one for each of the guest's numbers */
    uint32_t watch_count;
    uint64_t deadline; /* the earliest */
} waits;

static uint64_t remaining(uint64_t deadline, clockid_t clock) {
    uint64_t time = wasi_now(clock);
    return deadline > time ? deadline - time : 0;
}

static uint64_t after(uint64_t start, uint64_t duration) { return duration > NEVER - start ? NEVER : start + duration; }

static int read_clock(const wasi_call *call, const wasi_clock_wait *clock, uint64_t *deadline) {
    if (clock->id > WASI_CLOCK_MONOTONIC || clock->flags & ~CLOCK_FLAG_ABSTIME) return EINVAL;
    if (!clock->flags) {
        *deadline = after(call->started, clock->timeout);
    } else if (clock->id == WASI_CLOCK_MONOTONIC) {
        *deadline = clock->timeout;
    } else {
        uint64_t duration = remaining(clock->timeout, CLOCK_REALTIME);
        *deadline = after(wasi_now(CLOCK_MONOTONIC), duration);
    }
    return 0;
}

static int watch_descriptor(const wasi_call *call, uint32_t number, waits *set, wait *entry) {
    bool reads = entry->type == EVENT_FD_READ;
    uint64_t rights = RIGHT_POLL_FD_READWRITE | (reads ? RIGHT_FD_READ : RIGHT_FD_WRITE);
    wasi_descriptor *file;
    int error = wasi_find_descriptor(call->state, number, rights, &file);
    if (error) return error;
    if (wasi_is_in_process(&file->stream)) {
        entry->deadline = 0;
        entry->waiting = reads ? wasi_stream_waiting(&file->stream) : 0;
        return 0;
    }
    while (set->watch_count <= number) set->watches[set->watch_count++] = (struct pollfd){.fd = -1};
    entry->file = file;
    entry->watch = &set->watches[number];
    entry->watch->fd = file->host;
    entry->watch->events |= reads ? POLLIN : POLLOUT;
    return 0;
}

static int read_subscriptions(const wasi_call *call, const uint8_t *bytes, size_t stride, waits *set) {
    for (uint32_t position = 0; position < set->count; position++, bytes += stride) {
        /* The two layouts differ only in where the clock lies. */
        const wasi_subscription *subscription = (const wasi_subscription *)bytes;
        wait *entry = &set->all[position];
        *entry = (wait){.userdata = subscription->userdata, .type = subscription->type, .deadline = NEVER};
        if (entry->type > EVENT_FD_WRITE) return EINVAL;
        if (entry->type != EVENT_CLOCK) {
            entry->error = watch_descriptor(call, subscription->descriptor, set, entry);
        } else if (call->unstable) {
            entry->error = read_clock(call, &((const wasi_unstable_subscription *)bytes)->clock, &entry->deadline);
        } else {
            entry->error = read_clock(call, &subscription->clock, &entry->deadline);
        }
        if (entry->error) entry->deadline = 0;
        if (entry->deadline < set->deadline) set->deadline = entry->deadline;
    }
    return 0;
}

static uint64_t readable_bytes(const wasi_descriptor *file) {
    struct stat status;
    if (file->type == FILETYPE_REGULAR_FILE && fstat(file->host, &status) == 0) {
        off_t position = lseek(file->host, 0, SEEK_CUR);
        return status.st_size > position ? (uint64_t)(status.st_size - position) : 0;
    }
    int count = 0;
    ioctl(file->host, FIONREAD, &count);
    return (uint64_t)count;
}

/* Fills in `event` and returns true, if the wait is over. */
static bool is_due(const wait *entry, uint64_t time, wasi_event *event) {
    *event =
        (wasi_event){.userdata = entry->userdata, .type = entry->type, .error = wasi_translate_error(entry->error)};
    event->bytes = entry->waiting;
    if (!entry->file) return entry->deadline <= time;
    int happened = entry->watch->revents, wanted = entry->type == EVENT_FD_READ ? POLLIN : POLLOUT;
    if (!(happened & (wanted | POLLHUP | POLLERR | POLLNVAL))) return false;
    /* Linux reports a pipe with no reader as an error. */
    if (happened & (POLLHUP | POLLERR)) event->flags = EVENT_FLAG_HANGUP;
    if (entry->type == EVENT_FD_READ) event->bytes = readable_bytes(entry->file);
    return true;
}

static int watch_until(const waits *set, uint64_t deadline) {
    struct timespec timeout = wasi_timespec(remaining(deadline, CLOCK_MONOTONIC));
    return wasi_outcome(ppoll(set->watches, set->watch_count, deadline == NEVER ? NULL : &timeout, NULL));
}

/* Other threads may change the descriptors meanwhile, so what this finds does not count: the call starts again. */
static int watch_unlocked(wasi_state *state, const waits *set) {
    wasi_unlock(state);
    int error = watch_until(set, set->deadline);
    wasi_lock(state);
    return error ? error : EINTR;
}

static int await_events(wasi_state *state, const waits *set, wasi_event *events, wasi_u32 *result) {
    uint32_t due = 0;
    while (due == 0) {
        int error = watch_until(set, state->has_threads ? 0 : set->deadline);
        if (error) return error;
        uint64_t time = wasi_now(CLOCK_MONOTONIC);
        for (uint32_t position = 0; position < set->count; position++) {
            wasi_event event;
            if (is_due(&set->all[position], time, &event)) events[due++] = event;
        }
        if (due == 0 && state->has_threads) return watch_unlocked(state, set);
    }
    *result = due;
    return 0;
}

int wasi_poll_oneoff(wasi_call *call) {
    uint32_t count = wasi_argument(call, 2);
    size_t stride = call->unstable ? sizeof(wasi_unstable_subscription) : sizeof(wasi_subscription);
    const uint8_t *subscriptions = wasi_pointer(call, 0, count * stride);
    wasi_event *events = wasi_pointer(call, 1, count * sizeof *events);
    wasi_u32 *result = wasi_pointer(call, 3, sizeof *result);
    if (!subscriptions || !events || !result) return EFAULT;
    if (count == 0) return EINVAL;
    if (!call->started) call->started = wasi_now(CLOCK_MONOTONIC);

    waits set = {.all = reallocarray(NULL, count, sizeof(wait)),
                 .count = count,
                 .watches = reallocarray(NULL, call->state->descriptor_count, sizeof(struct pollfd)),
                 .deadline = NEVER};
    int error = set.all && set.watches ? read_subscriptions(call, subscriptions, stride, &set) : ENOMEM;
    if (!error) error = await_events(call->state, &set, events, result);
    free(set.all);
    free(set.watches);
    return error;
}
