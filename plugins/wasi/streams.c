/* Moves bytes between a guest and a stream that is in the host's process. */
#include "streams.h"

#include <errno.h>
#include <string.h>

static size_t room_in(const wj_buffer *buffer) { return buffer->used < buffer->size ? buffer->size - buffer->used : 0; }

size_t wasi_stream_waiting(const wj_stream *stream) {
    return stream->kind == WJ_STREAM_BUFFER ? room_in(stream->buffer) : 0;
}

/* These two return a count, or minus an errno. */
static ptrdiff_t move_buffered(wj_buffer *buffer, bool reads, void *bytes, size_t size) {
    if (size > room_in(buffer)) size = room_in(buffer);
    if (size == 0) return reads ? 0 : -ENOSPC;
    void *place = (char *)buffer->bytes + buffer->used;
    memmove(reads ? bytes : place, reads ? place : bytes, size);
    buffer->used += size;
    return (ptrdiff_t)size;
}

static ptrdiff_t move_piece(const wj_stream *stream, bool reads, void *bytes, size_t size) {
    if (stream->kind == WJ_STREAM_NOTHING) return reads ? 0 : (ptrdiff_t)size;
    if (stream->kind == WJ_STREAM_BUFFER) return move_buffered(stream->buffer, reads, bytes, size);
    ptrdiff_t moved = stream->callback(stream->data, bytes, size);
    /* A guest would write for ever to an output that takes nothing. */
    return moved > (ptrdiff_t)size || (moved == 0 && !reads) ? -EIO : moved;
}

ssize_t wasi_stream_move(const wj_stream *stream, bool reads, const struct iovec *vectors, int count) {
    ssize_t total = 0;
    for (const struct iovec *piece = vectors; piece < vectors + count; piece++) {
        if (piece->iov_len == 0) continue;
        ptrdiff_t moved = move_piece(stream, reads, piece->iov_base, piece->iov_len);
        if (moved < 0) {
            errno = (int)-moved;
            return total ? total : -1;
        }
        total += moved;
        /* A callback that was asked for more input might block, though the guest has some already. */
        if ((size_t)moved < piece->iov_len || (reads && stream->kind == WJ_STREAM_CALLBACK)) break;
    }
    return total;
}
