/* The guest's table of descriptors, with their flags and rights. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wasi.h"

enum { FIRST_TABLE_SIZE = 8 };

static const wasi_descriptor FREE = {.host = -1};

static bool is_free(const wasi_descriptor *file) { return file->host < 0 && !file->borrowed; }

static wasi_filetype socket_type(int host) {
    int type = 0;
    getsockopt(host, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_DGRAM ? FILETYPE_SOCKET_DGRAM : FILETYPE_SOCKET_STREAM;
}

static int classify(wasi_descriptor *file) {
    struct stat status;
    if (fstat(file->host, &status) < 0) return errno;
    file->type = S_ISSOCK(status.st_mode) ? socket_type(file->host) : wasi_filetype_of(status.st_mode);
    if (S_ISDIR(status.st_mode)) {
        file->rights &= RIGHTS_OF_DIRECTORIES;
    } else if (S_ISSOCK(status.st_mode)) {
        file->rights &= RIGHTS_OF_FILES | RIGHTS_OF_SOCKETS;
    } else {
        file->rights &= RIGHTS_OF_FILES;
        file->inherited_rights = 0;
        /* This is how a guest's isatty tells a terminal from /dev/null. */
        if (S_ISCHR(status.st_mode) && isatty(file->host)) file->rights &= ~(RIGHT_FD_SEEK | RIGHT_FD_TELL);
    }
    return 0;
}

static void release(wasi_descriptor *file) {
    free(file->preopen_name);
    free(file->listing.bytes);
    *file = FREE;
}

/* Linux frees the number even when it reports an error, such as a full disk on a network. */
static int close_descriptor(const wasi_state *state, wasi_descriptor *file) {
    bool stays_open = file->host < 0 || file->borrowed || wasi_defer_close(state, file->host);
    int error = stays_open ? 0 : wasi_outcome(close(file->host));
    release(file);
    return error == EINTR ? 0 : error;
}

/* Moves first_free to a free number, for which it may grow the table. */
static int find_free_number(wasi_state *state) {
    while (state->first_free < state->descriptor_count && !is_free(&state->descriptors[state->first_free]))
        state->first_free++;
    if (state->first_free < state->descriptor_count) return 0;
    uint32_t count = state->descriptor_count ? 2 * state->descriptor_count : FIRST_TABLE_SIZE;
    wasi_descriptor *table = reallocarray(state->descriptors, count, sizeof *table);
    if (!table) return ENOMEM;
    state->descriptors = table;
    while (state->descriptor_count < count) table[state->descriptor_count++] = FREE;
    return 0;
}

static void note_free_number(wasi_state *state, uint32_t number) {
    if (number < state->first_free) state->first_free = number;
}

int wasi_add_descriptor(wasi_state *state, wasi_descriptor file, uint32_t *number) {
    int error = wasi_is_in_process(&file.stream) ? 0 : classify(&file);
    wasi_lock(state);
    if (!error) error = find_free_number(state);
    if (error) {
        close_descriptor(state, &file);
    } else {
        *number = state->first_free++;
        state->descriptors[*number] = file;
    }
    wasi_unlock(state);
    return error;
}

/* A stream goes one way, even where the host's goes both, as a terminal does. It has no right that would change it for
 * other processes: its size, its times, or whether it is connected. Nor has it any to paths, should it be a directory.
 *
 * Its offset is shared too. Moving it would let a guest write over what others wrote, or hand them again what they have
 * read. So only an input that cannot be written, and of which nothing is yet read, can seek. */
static uint64_t stream_rights(int host, int flags, bool is_input) {
    uint64_t rights = RIGHT_FD_DATASYNC | RIGHT_FD_SYNC | RIGHT_FD_FDSTAT_SET_FLAGS | RIGHT_FD_TELL | RIGHT_FD_ADVISE |
                      RIGHT_FD_FILESTAT_GET | RIGHT_POLL_FD_READWRITE | RIGHT_SOCK_ACCEPT;
    int mode = flags & O_ACCMODE;
    if (!is_input) return mode == O_RDONLY ? rights : rights | RIGHT_FD_WRITE;
    if (mode == O_RDONLY && lseek(host, 0, SEEK_CUR) == 0) rights |= RIGHT_FD_SEEK;
    return mode == O_WRONLY ? rights : rights | RIGHT_FD_READ;
}

static int open_in_process(wasi_state *state, const wj_stream *stream, bool is_input) {
    uint64_t rights = RIGHT_FD_FDSTAT_SET_FLAGS | RIGHT_FD_FILESTAT_GET | RIGHT_POLL_FD_READWRITE;
    wasi_descriptor file = {.host = -1,
                            .type = FILETYPE_UNKNOWN,
                            .borrowed = true,
                            .stream = *stream,
                            .rights = rights | (is_input ? RIGHT_FD_READ : RIGHT_FD_WRITE)};
    uint32_t number;
    return wasi_add_descriptor(state, file, &number);
}

static int open_standard_stream(wasi_state *state, const wj_stream *stream, int position) {
    if (wasi_is_in_process(stream)) return open_in_process(state, stream, position == WJ_STDIN);
    int host = stream->kind == WJ_STREAM_DESCRIPTOR ? stream->descriptor : position;
    int flags = fcntl(host, F_GETFL);
    if (flags < 0) {
        /* It is closed, and so stays closed to the guest. */
        int error = find_free_number(state);
        state->first_free++;
        return error;
    }
    wasi_descriptor file = {.host = host,
                            .borrowed = true,
                            .stream = *stream,
                            .flags = flags & O_APPEND ? FDFLAG_APPEND : 0,
                            .rights = stream_rights(host, flags, position == WJ_STDIN),
                            /* A connection that it accepts is the guest's own. */
                            .inherited_rights = RIGHTS_OF_FILES | RIGHTS_OF_SOCKETS};
    uint32_t number;
    return wasi_add_descriptor(state, file, &number);
}

int wasi_open_standard_streams(wasi_state *state, const wj_stream streams[WJ_STREAM_COUNT]) {
    int error = 0;
    for (int i = 0; i < WJ_STREAM_COUNT && !error; i++) error = open_standard_stream(state, &streams[i], i);
    return error;
}

/* A read-only directory does not pass on the right to write, which is where wasi-libc's access() looks. It keeps every
 * other right, so that a change fails with EROFS, and so that path_open can tell who means to write. */
int wasi_preopen(wasi_state *state, const wj_directory *directory) {
    wasi_descriptor file = {.rights = RIGHTS_ALL, .inherited_rights = RIGHTS_ALL, .read_only = directory->read_only};
    if (file.read_only) file.inherited_rights &= ~RIGHT_FD_WRITE;
    file.host = open(directory->host_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (file.host < 0) return errno;
    uint32_t number;
    int error = wasi_add_descriptor(state, file, &number);
    if (error) return error;
    state->descriptors[number].preopen_name = strdup(directory->guest_path);
    return state->descriptors[number].preopen_name ? 0 : ENOMEM;
}

void wasi_close_all(wasi_state *state) {
    for (uint32_t number = 0; number < state->descriptor_count; number++)
        close_descriptor(state, &state->descriptors[number]);
    free(state->descriptors);
}

/* Where POSIX has an error for what is lacking, guests expect that one. */
int wasi_check_rights(const wasi_descriptor *file, uint64_t rights) {
    uint64_t lacking = rights & ~file->rights;
    bool is_directory = file->type == FILETYPE_DIRECTORY;
    if (lacking & RIGHTS_OF_PATHS && !is_directory) return ENOTDIR;
    if (lacking & RIGHT_FD_READ && is_directory) return EISDIR;
    if (lacking & (RIGHT_FD_READ | RIGHT_FD_WRITE)) return EBADF;
    if (lacking & RIGHT_FD_SEEK && file->borrowed) return ESPIPE; /* so the guest treats it as a pipe */
    if (lacking & RIGHT_FD_TELL && wasi_is_in_process(&file->stream)) return ESPIPE;
    if (lacking & RIGHTS_TO_CHANGE && file->borrowed) return EBADF;
    if (lacking) return ENOTCAPABLE;
    return file->read_only && rights & RIGHTS_TO_CHANGE ? EROFS : 0;
}

int wasi_find_descriptor(const wasi_state *state, uint32_t number, uint64_t rights, wasi_descriptor **file) {
    if (number >= state->descriptor_count || is_free(&state->descriptors[number])) return EBADF;
    *file = &state->descriptors[number];
    return wasi_check_rights(*file, rights);
}

int wasi_close(wasi_state *state, uint32_t number) {
    note_free_number(state, number);
    return close_descriptor(state, &state->descriptors[number]);
}

int wasi_fd_close(wasi_call *call) { return wasi_close(call->state, wasi_argument(call, 0)); }

int wasi_fd_renumber(wasi_call *call) {
    wasi_descriptor *target;
    int error = wasi_find_descriptor(call->state, wasi_argument(call, 1), 0, &target);
    if (error || target == call->file) return error;
    close_descriptor(call->state, target);
    *target = *call->file;
    *call->file = FREE;
    note_free_number(call->state, wasi_argument(call, 0));
    return 0;
}

int wasi_fd_fdstat_get(wasi_call *call) {
    wasi_fdstat *status = wasi_pointer(call, 1, sizeof *status);
    if (!status) return EFAULT;
    const wasi_descriptor *file = call->file;
    *status = (wasi_fdstat){.filetype = file->type,
                            .flags = file->flags,
                            .rights = file->rights,
                            .inherited_rights = file->inherited_rights};
    return 0;
}

int wasi_host_flags(uint32_t flags) {
    return (flags & FDFLAG_APPEND ? O_APPEND : 0) | (flags & FDFLAG_NONBLOCK ? O_NONBLOCK : 0) |
           (flags & FDFLAG_DSYNC ? O_DSYNC : 0) | (flags & (FDFLAG_RSYNC | FDFLAG_SYNC) ? O_SYNC : 0);
}

int wasi_fd_fdstat_set_flags(wasi_call *call) {
    wasi_descriptor *file = call->file;
    /* Linux fixes the others at the opening. A stream's FDFLAG_NONBLOCK is the guest's alone: see transfer.c. */
    uint32_t changeable = file->borrowed ? FDFLAG_NONBLOCK : FDFLAG_NONBLOCK | FDFLAG_APPEND;
    uint32_t flags = wasi_argument(call, 1);
    if (flags & ~FDFLAGS_ALL) return EINVAL;
    if (flags & ~changeable & ~file->flags) return ENOTSUP;

    uint32_t changed = (flags ^ file->flags) & changeable;
    int host_changed = file->borrowed ? 0 : wasi_host_flags(changed);
    if (host_changed) {
        int kept = fcntl(file->host, F_GETFL) & ~host_changed;
        if (fcntl(file->host, F_SETFL, kept | (wasi_host_flags(flags) & host_changed)) < 0) return errno;
    }
    file->flags ^= changed;
    return 0;
}

int wasi_fd_fdstat_set_rights(wasi_call *call) {
    uint64_t rights = wasi_argument64(call, 1), inherited_rights = wasi_argument64(call, 2);
    if (rights & ~call->file->rights || inherited_rights & ~call->file->inherited_rights) return ENOTCAPABLE;
    call->file->rights = rights;
    call->file->inherited_rights = inherited_rights;
    return 0;
}

int wasi_fd_prestat_get(wasi_call *call) {
    wasi_prestat *status = wasi_pointer(call, 1, sizeof *status);
    if (!status) return EFAULT;
    if (!call->file->preopen_name) return EBADF;
    *status = (wasi_prestat){.name_size = (uint32_t)strlen(call->file->preopen_name)};
    return 0;
}

int wasi_fd_prestat_dir_name(wasi_call *call) {
    uint32_t capacity = wasi_argument(call, 2);
    void *buffer = wasi_pointer(call, 1, capacity);
    if (!buffer) return EFAULT;
    if (!call->file->preopen_name) return EBADF;
    size_t size = strlen(call->file->preopen_name);
    if (size > capacity) return ENAMETOOLONG;
    memcpy(buffer, call->file->preopen_name, size);
    return 0;
}
