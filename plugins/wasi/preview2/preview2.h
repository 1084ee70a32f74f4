/* What the files of the WASI 0.2 plugin share. Each ends in the tables of its interfaces.
 *
 * wjit has checked each function's type against the WIT in its table, and each handle against its resource. So a
 * function can trust the shape of its arguments, and the `u` or `object` of a handle is one that it gave out.
 *
 * As in preview 1, a function returns 0 or an errno, and one that returns EINTR is run again. */
#ifndef WJIT_WASI_PREVIEW2_H
#define WJIT_WASI_PREVIEW2_H

#include <stdlib.h>
#include <string.h>

#include "../wasi.h"

/* Outcomes that Linux has no errno for. */
enum {
    P2_CLOSED = ENOTCAPABLE + 1, /* of a stream */
    P2_INVALID_STATE,
    P2_NOT_IN_PROGRESS,
    P2_NAME_UNRESOLVABLE,
    P2_TEMPORARY_RESOLVER_FAILURE,
    P2_PERMANENT_RESOLVER_FAILURE,
};

typedef struct p2_state {
    wasi_state wasi;
    bool allows_network;
    dev_t first_device; /* of the first directory */
} p2_state;

enum { P2_MOST_VALUES = 32 }; /* in any result, but for the items of a list */

typedef struct p2_call {
    wasi_call wasi; /* has the state, the file of a descriptor's method, and `stop`; but no memory */
    p2_state *state;
    wj_wit_call *wit;
    const wj_wit_value *args;
    int variant;         /* from the table, for functions that share their code */
    wj_wit_value result; /* without the `result<>` around it */
    wj_wit_value *spare; /* room for P2_MOST_VALUES */
} p2_call;

/* What an errno becomes. */
typedef enum p2_failure { P2_TRAP, P2_FILE_ERROR, P2_NETWORK_ERROR, P2_STREAM_ERROR } p2_failure;

typedef struct p2_function {
    int (*run)(p2_call *call);
    p2_failure failure;
    int variant;
    uint64_t rights; /* unless it is 0, `self` is a descriptor, which must have them */
} p2_function;

/* A type needs only its name and WIT. The arguments of these two after those are the fields of a p2_function. */
// clang-format off
#define P2_FUNC(item, wit, ...) {item, "func" wit, p2_dispatch, &(const p2_function){.run = __VA_ARGS__}}
#define P2_RESOURCE(item, drop) {item, "resource", p2_dispatch, &(const p2_function){.run = (drop)}}
#define P2_TYPE(item, wit) {.name = (item), .type = (wit)}
#define P2_USE(item, interface) P2_TYPE(item, "use wasi:" interface "@0.2")
#define P2_INTERFACE(name, items) {"wasi:" name "@0.2", items, sizeof(items) / sizeof(items)[0]}
#define P2_PACKAGE(interfaces) {interfaces, sizeof(interfaces) / sizeof(interfaces)[0]}
// clang-format on

/* The interfaces of one file. */
typedef struct p2_package {
    const wj_wit_interface *interfaces;
    size_t count;
} p2_package;

extern const p2_package p2_cli, p2_filesystem, p2_lookup, p2_network, p2_poll, p2_streams, p2_tcp, p2_udp;

/* ---- plugin.c */

wj_error *p2_dispatch(wj_wit_call *wit);
/* Ends the guest's call, for breaking a rule of the interface. */
int p2_trap(p2_call *call, const char *message);

/* ---- Values. */

static inline wj_wit_value p2_number(wj_wit_kind kind, uint64_t number) { return (wj_wit_value){kind, .u = number}; }

static inline wj_wit_value p2_own(void *object) { return (wj_wit_value){WJ_WIT_OWN, .object = object}; }

static inline wj_wit_value p2_enum(uint32_t index) { return (wj_wit_value){WJ_WIT_ENUM, .index = index}; }

static inline wj_wit_value p2_string(const char *text, size_t size) {
    return (wj_wit_value){WJ_WIT_STRING, .count = (uint32_t)size, .text = text};
}

static inline wj_name p2_name_of(wj_wit_value string) { return (wj_name){string.text, string.count}; }

static inline wj_wit_value p2_group(p2_call *call, wj_wit_kind kind, const wj_wit_value *items, size_t count) {
    wj_wit_value group = {kind, .count = (uint32_t)count, .items = call->spare};
    call->spare = mempcpy(call->spare, items, count * sizeof *items);
    return group;
}

/* A record or a tuple of these values. */
#define P2_GROUP(call, kind, ...)                                                                                      \
    p2_group(call, kind, (wj_wit_value[]){__VA_ARGS__}, sizeof((wj_wit_value[]){__VA_ARGS__}) / sizeof(wj_wit_value))

/* A payload that is all zero is none. */
static inline wj_wit_value p2_case(p2_call *call, wj_wit_kind kind, uint32_t index, wj_wit_value payload) {
    return (wj_wit_value){kind, .index = index,
                          .payload = payload.kind ? p2_group(call, kind, &payload, 1).items : NULL};
}

static inline wj_wit_value p2_some(p2_call *call, wj_wit_value value) { return p2_case(call, WJ_WIT_OPTION, 1, value); }

static inline wj_wit_value p2_none(void) { return (wj_wit_value){.kind = WJ_WIT_OPTION}; }

/* Sets the result, and succeeds. */
static inline int p2_return(p2_call *call, wj_wit_value result) {
    call->result = result;
    return 0;
}

/* Memory that lasts until the guest has the result, or NULL. */
static inline void *p2_allocate(p2_call *call, size_t size) { return call->wit->allocate(call->wit, size); }

/* ---- Descriptors. Whatever uses one keeps it open, so a guest may drop things in any order. */

static inline wasi_descriptor *p2_file(const p2_call *call, uint64_t number) {
    return &call->state->wasi.descriptors[number];
}

static inline uint32_t p2_share(const p2_call *call, uint32_t number) {
    p2_file(call, number)->sharers++;
    return number;
}

static inline int p2_release(const p2_call *call, uint32_t number) {
    if (p2_file(call, number)->sharers-- == 0) wasi_close(&call->state->wasi, number);
    return 0;
}

/* ---- cli.c */

wj_wit_value p2_datetime(p2_call *call, struct timespec time);

/* ---- poll.c */

/* Returns a pollable that is ready when a descriptor has one of these events of poll(); or always, for WJ_NONE. */
int p2_subscribe(p2_call *call, uint32_t number, short events);
/* Whether reading or writing it can take any time. */
bool p2_may_block(const wasi_descriptor *file);
bool p2_is_ready(const wasi_descriptor *file, short events);

/* ---- streams.c */

typedef enum p2_stream_kind { P2_INPUT, P2_OUTPUT, P2_APPENDING } p2_stream_kind;

/* An input-stream or an output-stream, or NULL without memory. Only a file that is not shared has use for `offset`. */
struct p2_stream *p2_open_stream(p2_call *call, uint32_t number, p2_stream_kind kind, uint64_t offset);
void p2_close_stream(p2_call *call, struct p2_stream *self);
/* Returns a new stream. */
int p2_return_stream(p2_call *call, uint32_t number, p2_stream_kind kind, uint64_t offset);

/* ---- filesystem.c and network.c: the error-code of each for an errno. */

/* For a list of X(errno, label), which gives both a table and the enum's WIT. */
#define P2_AS_NUMBER(number, label) number,
#define P2_AS_LABEL(number, label) " " label ","

/* Or `count`. */
static inline uint32_t p2_position(const int *numbers, size_t count, int number) {
    uint32_t position = 0;
    while (position < count && numbers[position] != number) position++;
    return position;
}

wj_wit_value p2_file_error(int error);
wj_wit_value p2_network_error(int error);
/* The destructor of a resource that is only a descriptor's number. */
int p2_drop_descriptor(p2_call *call);

#endif
