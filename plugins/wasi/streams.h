/* The standard streams that a host keeps inside its process: a buffer, a callback, or nothing. */
#ifndef WJIT_WASI_STREAMS_H
#define WJIT_WASI_STREAMS_H

#include <sys/types.h>
#include <sys/uio.h>

#include <wjit/plugin.h>

/* Such a stream has no descriptor. It looks like a pipe that is always ready. */
static inline bool wasi_is_in_process(const wj_stream *stream) {
    return stream->kind != WJ_STREAM_INHERIT && stream->kind != WJ_STREAM_DESCRIPTOR;
}

/* Like readv or writev: on failure it returns -1, and sets errno. */
ssize_t wasi_stream_move(const wj_stream *stream, bool reads, const struct iovec *vectors, int count);

/* How many bytes are known to be waiting in an input. */
size_t wasi_stream_waiting(const wj_stream *stream);

#endif
