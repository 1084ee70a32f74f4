/* Moving bytes between a descriptor and the guest's buffers. */
#ifndef WJIT_WASI_TRANSFER_H
#define WJIT_WASI_TRANSFER_H

#include "wasi.h"

typedef enum wasi_operation {
    WASI_READ,
    WASI_WRITE,
    WASI_PREAD,
    WASI_PWRITE,
    WASI_APPEND,
    WASI_RECEIVE,
    WASI_SEND
} wasi_operation;

typedef struct wasi_transfer {
    wasi_operation operation;
    off_t offset;      /* for PREAD and PWRITE */
    int message_flags; /* for RECEIVE and SEND; RECEIVE leaves the message's flags here */
} wasi_transfer;

/* Moves bytes between call->file and the iovecs of arguments 1 and 2, and stores how many in the guest's `moved`. */
int wasi_transfer_bytes(wasi_call *call, wasi_transfer *transfer, wasi_u32 *moved);

/* The same for one buffer of the host's. */
int wasi_transfer_buffer(wasi_call *call, wasi_transfer *transfer, void *bytes, size_t size, size_t *moved);

/* Blocks, or returns EAGAIN, as the guest's flags on `file` ask, until it has input. */
int wasi_await_input(const wasi_descriptor *file);

#endif
