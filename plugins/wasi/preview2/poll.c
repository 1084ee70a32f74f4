/* wasi:io/poll, and the monotonic clock. A pollable is a descriptor's events or a time, and nothing more: no stream
 * keeps a buffer and no work goes on behind the guest, so the kernel alone knows what is ready. */
#include <poll.h>

#include "preview2.h"

#define NEVER UINT64_MAX

typedef struct pollable {
    uint32_t number; /* of a descriptor, or WJ_NONE */
    short events;
    uint64_t deadline;
} pollable;

static int return_pollable(p2_call *call, pollable wanted) {
    pollable *made = malloc(sizeof *made);
    if (!made) return ENOMEM;
    *made = wanted;
    if (made->number != WJ_NONE) p2_share(call, made->number);
    return p2_return(call, p2_own(made));
}

static int drop_pollable(p2_call *call) {
    pollable *self = call->args[0].object;
    if (self->number != WJ_NONE) p2_release(call, self->number);
    free(self);
    return 0;
}

bool p2_may_block(const wasi_descriptor *file) {
    return file->host >= 0 && file->type != FILETYPE_REGULAR_FILE && file->type != FILETYPE_BLOCK_DEVICE;
}

/* After a failure of poll() itself, trying is the way to find out. */
bool p2_is_ready(const wasi_descriptor *file, short events) {
    int count = 0;
    do count = poll(&(struct pollfd){.fd = file->host, .events = events}, 1, 0);
    while (count < 0 && errno == EINTR);
    return count != 0;
}

int p2_subscribe(p2_call *call, uint32_t number, short events) {
    bool waits = number != WJ_NONE && p2_may_block(p2_file(call, number));
    return return_pollable(call, waits ? (pollable){number, events, NEVER} : (pollable){.number = WJ_NONE});
}

/* ---- Waiting. */

typedef struct waits {
    const wj_wit_value *pollables;
    uint32_t count;
    struct pollfd *watches; /* by descriptor, since the same one may be given any number of times */
    uint32_t watch_count;
    uint64_t deadline; /* the earliest */
} waits;

static void gather(const p2_call *call, waits *set) {
    for (uint32_t i = 0; i < set->count; i++) {
        const pollable *item = set->pollables[i].object;
        if (item->deadline < set->deadline) set->deadline = item->deadline;
        if (item->number == WJ_NONE) continue;
        while (set->watch_count <= item->number) set->watches[set->watch_count++] = (struct pollfd){.fd = -1};
        set->watches[item->number].fd = p2_file(call, item->number)->host;
        set->watches[item->number].events |= item->events;
    }
}

static bool is_due(const waits *set, const pollable *item, uint64_t time) {
    if (item->number == WJ_NONE) return item->deadline <= time;
    return set->watches[item->number].revents & (item->events | POLLHUP | POLLERR | POLLNVAL);
}

/* Gives a list of the positions of those that are ready. */
static int find_ready(p2_call *call, const wj_wit_value *pollables, uint32_t count, bool blocks, wj_wit_value *ready) {
    waits set = {pollables, count, .deadline = blocks ? NEVER : 0};
    set.watches = p2_allocate(call, call->state->wasi.descriptor_count * sizeof *set.watches);
    wj_wit_value *positions = p2_allocate(call, count * sizeof *positions);
    if (!set.watches || !positions) return ENOMEM;
    gather(call, &set);
    *ready = (wj_wit_value){WJ_WIT_LIST, .items = positions};
    do {
        uint64_t time = wasi_now(CLOCK_MONOTONIC);
        struct timespec timeout = wasi_timespec(set.deadline > time ? set.deadline - time : 0);
        if (ppoll(set.watches, set.watch_count, set.deadline == NEVER ? NULL : &timeout, NULL) < 0) return errno;
        time = wasi_now(CLOCK_MONOTONIC);
        for (uint32_t i = 0; i < count; i++)
            if (is_due(&set, pollables[i].object, time)) positions[ready->count++] = p2_number(WJ_WIT_U32, i);
    } while (blocks && ready->count == 0);
    return 0;
}

static int check_one(p2_call *call) {
    wj_wit_value ready;
    int error = find_ready(call, call->args, 1, false, &ready);
    return error ? error : p2_return(call, p2_number(WJ_WIT_BOOL, ready.count));
}

static int await_one(p2_call *call) { return find_ready(call, call->args, 1, true, &(wj_wit_value){0}); }

static int await_any(p2_call *call) {
    if (call->args[0].count == 0) return p2_trap(call, "poll was given an empty list, and would never return");
    return find_ready(call, call->args[0].items, call->args[0].count, true, &call->result);
}

/* ---- The clock. */

static int get_time(p2_call *call) { return p2_return(call, p2_number(WJ_WIT_U64, wasi_now(CLOCK_MONOTONIC))); }

static int get_resolution(p2_call *call) {
    struct timespec resolution;
    if (clock_getres(CLOCK_MONOTONIC, &resolution) < 0) return errno;
    return p2_return(call, p2_number(WJ_WIT_U64, wasi_nanoseconds(resolution)));
}

static int subscribe_to_time(p2_call *call) {
    uint64_t deadline;
    if (__builtin_add_overflow(call->variant ? wasi_now(CLOCK_MONOTONIC) : 0, call->args[0].u, &deadline))
        deadline = NEVER;
    return return_pollable(call, (pollable){.number = WJ_NONE, .deadline = deadline});
}

// clang-format off
static const wj_wit_item POLL[] = {
    P2_RESOURCE("pollable", drop_pollable),
    P2_FUNC("[method]pollable.ready", "(borrow<pollable>) -> bool", check_one),
    P2_FUNC("[method]pollable.block", "(borrow<pollable>)", await_one),
    P2_FUNC("poll", "(list<borrow<pollable>>) -> list<u32>", await_any),
};

static const wj_wit_item MONOTONIC_CLOCK[] = {
    P2_USE("pollable", "io/poll"),
    P2_FUNC("now", "() -> u64", get_time),
    P2_FUNC("resolution", "() -> u64", get_resolution),
    P2_FUNC("subscribe-instant", "(u64) -> pollable", subscribe_to_time),
    P2_FUNC("subscribe-duration", "(u64) -> pollable", subscribe_to_time, .variant = true),
};

static const wj_wit_interface INTERFACES[] = {
    P2_INTERFACE("io/poll", POLL),
    P2_INTERFACE("clocks/monotonic-clock", MONOTONIC_CLOCK),
};
// clang-format on

const p2_package p2_poll = P2_PACKAGE(INTERFACES);
