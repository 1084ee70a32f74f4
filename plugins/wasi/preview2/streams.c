/* wasi:io/streams, over files, standard streams and TCP connections alike.
 *
 * A stream keeps no bytes. check-write permits only as many as the kernel has room for, and write then hands over all
 * of them. So flushing has nothing to do, and nothing is lost at an exit. */
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

#include "../transfer.h"
#include "preview2.h"

enum {
    MOST_FROM_FILE = 16 << 20, /* in one read; it may be short, and all that is asked for has to be allocated */
    MOST_AT_ONCE = 1 << 20,    /* in any other */
    ZEROES_AT_ONCE = 4096,
    BLOCKING = 1, /* the variant of a function that waits */
};

typedef struct p2_stream {
    uint32_t number;
    bool is_input, is_closed;
    wasi_transfer transfer;
    uint64_t permit; /* what is left of the latest check-write */
} stream;

stream *p2_open_stream(p2_call *call, uint32_t number, p2_stream_kind kind, uint64_t offset) {
    static const wasi_operation positioned[] = {WASI_PREAD, WASI_PWRITE, WASI_APPEND};
    const wasi_descriptor *file = p2_file(call, number);
    stream *made = malloc(sizeof *made);
    if (!made) return NULL;
    *made = (stream){.number = p2_share(call, number), .is_input = kind == P2_INPUT};
    if (file->host < 0 || file->borrowed || p2_may_block(file))
        made->transfer.operation = made->is_input ? WASI_READ : WASI_WRITE;
    else
        made->transfer = (wasi_transfer){.operation = positioned[kind], .offset = (off_t)offset};
    return made;
}

void p2_close_stream(p2_call *call, stream *self) {
    if (self) p2_release(call, self->number);
    free(self);
}

int p2_return_stream(p2_call *call, uint32_t number, p2_stream_kind kind, uint64_t offset) {
    stream *made = p2_open_stream(call, number, kind, offset);
    return made ? p2_return(call, p2_own(made)) : ENOMEM;
}

static int drop_stream(p2_call *call) {
    p2_close_stream(call, call->args[0].object);
    return 0;
}

/* Shutting down a socket takes the right away. */
static bool is_closed(const p2_call *call, const stream *self) {
    return self->is_closed ||
           !(p2_file(call, self->number)->rights & (self->is_input ? RIGHT_FD_READ : RIGHT_FD_WRITE));
}

static int subscribe(p2_call *call) {
    const stream *self = call->args[0].object;
    return p2_subscribe(call, is_closed(call, self) ? WJ_NONE : self->number, self->is_input ? POLLIN : POLLOUT);
}

/* A failure is told once, and from then on the stream is closed. */
static int settle(stream *self, int error) {
    if (error && error != EINTR) self->is_closed = true;
    return error;
}

/* ---- Reading. */

static int take(p2_call *call, stream *self, uint64_t size, wj_wit_value *taken) {
    if (is_closed(call, self)) return P2_CLOSED;
    wasi_descriptor *file = call->wasi.file = p2_file(call, self->number);
    uint64_t most = p2_may_block(file) ? MOST_AT_ONCE : MOST_FROM_FILE;
    if (size > most) size = most;
    *taken = (wj_wit_value){.kind = WJ_WIT_BYTES};
    if (size == 0 || (call->variant != BLOCKING && p2_may_block(file) && !p2_is_ready(file, POLLIN))) return 0;
    uint8_t *bytes = p2_allocate(call, size);
    size_t count = 0;
    int error = bytes ? wasi_transfer_buffer(&call->wasi, &self->transfer, bytes, size, &count) : ENOMEM;
    if (error) return settle(self, error);
    /* A file may grow, and a terminal be typed on, after its end. Programs count on reading more then. */
    bool may_resume = file->type == FILETYPE_REGULAR_FILE || file->type == FILETYPE_CHARACTER_DEVICE;
    if (count == 0) return may_resume ? P2_CLOSED : settle(self, P2_CLOSED);
    self->transfer.offset += (off_t)count;
    *taken = (wj_wit_value){WJ_WIT_BYTES, .count = (uint32_t)count, .bytes = bytes};
    return 0;
}

static int read_bytes(p2_call *call) { return take(call, call->args[0].object, call->args[1].u, &call->result); }

static int skip_bytes(p2_call *call) {
    int error = read_bytes(call);
    return error ? error : p2_return(call, p2_number(WJ_WIT_U64, call->result.count));
}

/* ---- Writing. */

/* Linux calls a pipe ready when PIPE_BUF bytes fit, and a socket when a third of its buffer is free. */
static uint64_t room_in(const wasi_descriptor *file) {
    if (!p2_may_block(file)) return MOST_AT_ONCE;
    if (!p2_is_ready(file, POLLOUT)) return 0;
    int capacity = 0;
    if (file->type != FILETYPE_SOCKET_STREAM ||
        getsockopt(file->host, SOL_SOCKET, SO_SNDBUF, &capacity, &(socklen_t){sizeof capacity}) < 0)
        return PIPE_BUF;
    return capacity / 4 < MOST_AT_ONCE ? (uint64_t)capacity / 4 : MOST_AT_ONCE;
}

static int check_write(p2_call *call) {
    stream *self = call->args[0].object;
    if (is_closed(call, self)) return P2_CLOSED;
    self->permit = room_in(p2_file(call, self->number));
    return p2_return(call, p2_number(WJ_WIT_U64, self->permit));
}

static int give(p2_call *call, stream *self, const uint8_t *bytes, size_t size) {
    if (is_closed(call, self)) return P2_CLOSED;
    call->wasi.file = p2_file(call, self->number);
    for (size_t count = 0; size > 0 && !call->wasi.stop; bytes += count, size -= count) {
        int error = wasi_transfer_buffer(&call->wasi, &self->transfer, (void *)bytes, size, &count);
        if (error || count == 0) return settle(self, error ? error : EIO);
    }
    return 0;
}

/* If it returns false, the call has trapped. */
static bool use_permit(p2_call *call, stream *self, uint64_t size) {
    if (call->variant == BLOCKING || is_closed(call, self)) return true;
    if (size > self->permit) p2_trap(call, "more was written to a stream than check-write permitted");
    self->permit -= size;
    return !call->wasi.stop;
}

static int write_bytes(p2_call *call) {
    stream *self = call->args[0].object;
    wj_wit_value contents = call->args[1];
    return use_permit(call, self, contents.count) ? give(call, self, contents.bytes, contents.count) : 0;
}

static int write_zeroes(p2_call *call) {
    static const uint8_t zeroes[ZEROES_AT_ONCE];
    stream *self = call->args[0].object;
    uint64_t left = call->args[1].u;
    if (!use_permit(call, self, left)) return 0;
    for (;;) {
        size_t size = left < sizeof zeroes ? left : sizeof zeroes;
        int error = give(call, self, zeroes, size);
        left -= size;
        if (error || left == 0 || wasi_is_stopping(&call->wasi)) return error;
    }
}

static int await_room(const p2_call *call, const stream *self) {
    const wasi_descriptor *file = p2_file(call, self->number);
    if (is_closed(call, self)) return P2_CLOSED;
    if (call->variant != BLOCKING || !p2_may_block(file)) return 0;
    return wasi_outcome(poll(&(struct pollfd){.fd = file->host, .events = POLLOUT}, 1, -1));
}

static int flush(p2_call *call) { return await_room(call, call->args[0].object); }

static int splice_bytes(p2_call *call) {
    stream *self = call->args[0].object;
    int error = await_room(call, self);
    if (error) return error;
    uint64_t room = room_in(p2_file(call, self->number)), size = call->args[2].u;
    wj_wit_value taken;
    error = take(call, call->args[1].object, size < room ? size : room, &taken);
    if (!error) error = give(call, self, taken.bytes, taken.count);
    return error ? error : p2_return(call, p2_number(WJ_WIT_U64, taken.count));
}

static int describe_error(p2_call *call) {
    const char *words = strerrordesc_np((int)call->args[0].u); /* in English, and so in ASCII, whatever the locale */
    if (!words) words = "Unknown error";
    return p2_return(call, p2_string(words, strlen(words)));
}

#define INPUT(name, params, ok, ...)                                                                                   \
    P2_FUNC("[method]input-stream." name, "(borrow<input-stream>" params ") -> result<" ok ", stream-error>",          \
            __VA_ARGS__, .failure = P2_STREAM_ERROR)
#define OUTPUT(name, params, ok, ...)                                                                                  \
    P2_FUNC("[method]output-stream." name, "(borrow<output-stream>" params ") -> result<" ok ", stream-error>",        \
            __VA_ARGS__, .failure = P2_STREAM_ERROR)

// clang-format off
static const wj_wit_item ERROR[] = {
    P2_TYPE("error", "resource"),
    P2_FUNC("[method]error.to-debug-string", "(borrow<error>) -> string", describe_error),
};

static const wj_wit_item STREAMS[] = {
    P2_USE("error", "io/error"),
    P2_USE("pollable", "io/poll"),
    P2_TYPE("stream-error", "variant { last-operation-failed(error), closed }"),
    P2_RESOURCE("input-stream", drop_stream),
    P2_RESOURCE("output-stream", drop_stream),
    P2_FUNC("[method]input-stream.subscribe", "(borrow<input-stream>) -> pollable", subscribe),
    P2_FUNC("[method]output-stream.subscribe", "(borrow<output-stream>) -> pollable", subscribe),
    INPUT("read",          ", u64", "list<u8>", read_bytes),
    INPUT("blocking-read", ", u64", "list<u8>", read_bytes, .variant = BLOCKING),
    INPUT("skip",          ", u64", "u64",      skip_bytes),
    INPUT("blocking-skip", ", u64", "u64",      skip_bytes, .variant = BLOCKING),
    OUTPUT("check-write",                     "",                            "u64", check_write),
    OUTPUT("write",                           ", list<u8>",                  "_",   write_bytes),
    OUTPUT("blocking-write-and-flush",        ", list<u8>",                  "_",   write_bytes, .variant = BLOCKING),
    OUTPUT("flush",                           "",                            "_",   flush),
    OUTPUT("blocking-flush",                  "",                            "_",   flush, .variant = BLOCKING),
    OUTPUT("write-zeroes",                    ", u64",                       "_",   write_zeroes),
    OUTPUT("blocking-write-zeroes-and-flush", ", u64",                       "_",   write_zeroes, .variant = BLOCKING),
    OUTPUT("splice",                          ", borrow<input-stream>, u64", "u64", splice_bytes),
    OUTPUT("blocking-splice",                 ", borrow<input-stream>, u64", "u64", splice_bytes, .variant = BLOCKING),
};

static const wj_wit_interface INTERFACES[] = {P2_INTERFACE("io/error", ERROR), P2_INTERFACE("io/streams", STREAMS)};
// clang-format on

const p2_package p2_streams = P2_PACKAGE(INTERFACES);
