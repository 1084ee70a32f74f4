/* wasi:filesystem. A descriptor's handle is its number in the table that preview 1 has too, with the same rights. */
#include <fcntl.h>
#include <unistd.h>

#include "../entries.h"
#include "../transfer.h"
#include "preview2.h"

enum { MOST_READ = 16 << 20 }; /* at once, since all that is asked for has to be allocated */

enum { READ = 1, WRITE = 2, FILE_INTEGRITY_SYNC = 4, DATA_INTEGRITY_SYNC = 8, REQUESTED_WRITE_SYNC = 16, MUTATE = 32 };
enum { UNKNOWN, BLOCK_DEVICE, CHARACTER_DEVICE, DIRECTORY, FIFO, SYMBOLIC_LINK, REGULAR_FILE, SOCKET };
enum { NO_CHANGE, NOW, TIMESTAMP };
enum { BY_PATH = 1 }; /* the variant of a function that takes path-flags and a path */

// clang-format off
#define ERROR_CODES(X)                                                                                                 \
    X(EACCES, "access") X(EAGAIN, "would-block") X(EALREADY, "already") X(EBADF, "bad-descriptor") X(EBUSY, "busy")    \
    X(EDEADLK, "deadlock") X(EDQUOT, "quota") X(EEXIST, "exist") X(EFBIG, "file-too-large")                            \
    X(EILSEQ, "illegal-byte-sequence") X(EINPROGRESS, "in-progress") X(EINTR, "interrupted") X(EINVAL, "invalid")      \
    X(EIO, "io") X(EISDIR, "is-directory") X(ELOOP, "loop") X(EMLINK, "too-many-links") X(EMSGSIZE, "message-size")    \
    X(ENAMETOOLONG, "name-too-long") X(ENODEV, "no-device") X(ENOENT, "no-entry") X(ENOLCK, "no-lock")                 \
    X(ENOMEM, "insufficient-memory") X(ENOSPC, "insufficient-space") X(ENOTDIR, "not-directory")                       \
    X(ENOTEMPTY, "not-empty") X(ENOTRECOVERABLE, "not-recoverable") X(ENOTSUP, "unsupported") X(ENOTTY, "no-tty")      \
    X(ENXIO, "no-such-device") X(EOVERFLOW, "overflow") X(EPERM, "not-permitted") X(EPIPE, "pipe")                     \
    X(EROFS, "read-only") X(ESPIPE, "invalid-seek") X(ETXTBSY, "text-file-busy") X(EXDEV, "cross-device")
// clang-format on

wj_wit_value p2_file_error(int error) {
    static const int errors[] = {ERROR_CODES(P2_AS_NUMBER)};
    size_t count = sizeof errors / sizeof errors[0];
    uint32_t index = p2_position(errors, count, error == ENOTCAPABLE ? EPERM : error);
    return p2_enum(index < count ? index : p2_position(errors, count, EIO));
}

static int get_error_code(p2_call *call) { return p2_return(call, p2_some(call, p2_file_error((int)call->args[0].u))); }

int p2_drop_descriptor(p2_call *call) { return p2_release(call, (uint32_t)call->args[0].u); }

static int get_directories(p2_call *call) {
    const wasi_state *state = &call->state->wasi;
    uint32_t count = 0;
    while (WJ_STREAM_COUNT + count < state->descriptor_count && p2_file(call, WJ_STREAM_COUNT + count)->preopen_name)
        count++;
    wj_wit_value *items = p2_allocate(call, 3 * sizeof *items * count);
    if (!items) return ENOMEM;
    for (uint32_t i = 0; i < count; i++) {
        wj_wit_value *pair = items + count + 2 * i;
        const char *name = p2_file(call, WJ_STREAM_COUNT + i)->preopen_name;
        pair[0] = p2_number(WJ_WIT_OWN, p2_share(call, WJ_STREAM_COUNT + i));
        pair[1] = p2_string(name, strlen(name));
        items[i] = (wj_wit_value){WJ_WIT_TUPLE, .count = 2, .items = pair};
    }
    return p2_return(call, (wj_wit_value){WJ_WIT_LIST, .count = count, .items = items});
}

/* ---- An open file. */

static int open_stream(p2_call *call) {
    uint64_t offset = call->variant == P2_APPENDING ? 0 : call->args[1].u;
    return p2_return_stream(call, (uint32_t)call->args[0].u, (p2_stream_kind)call->variant, offset);
}

static int read_at(p2_call *call) {
    size_t size = call->args[1].u < MOST_READ ? call->args[1].u : MOST_READ, count = 0;
    uint8_t *bytes = p2_allocate(call, size);
    wasi_transfer transfer = {.operation = WASI_PREAD, .offset = (off_t)call->args[2].u};
    int error = bytes ? wasi_transfer_buffer(&call->wasi, &transfer, bytes, size, &count) : ENOMEM;
    wj_wit_value data = {WJ_WIT_BYTES, .count = (uint32_t)count, .bytes = bytes};
    return error ? error : p2_return(call, P2_GROUP(call, WJ_WIT_TUPLE, data, p2_number(WJ_WIT_BOOL, count == 0)));
}

static int write_at(p2_call *call) {
    wasi_transfer transfer = {.operation = WASI_PWRITE, .offset = (off_t)call->args[2].u};
    size_t count = 0;
    int error = wasi_transfer_buffer(&call->wasi, &transfer, (void *)call->args[1].bytes, call->args[1].count, &count);
    return error ? error : p2_return(call, p2_number(WJ_WIT_U64, count));
}

static int advise(p2_call *call) {
    return wasi_advise(call->wasi.file, call->args[1].u, call->args[2].u, call->args[3].index);
}

static int set_size(p2_call *call) { return wasi_resize(call->wasi.file, call->args[1].u); }

static int sync_data(p2_call *call) { return wasi_fd_datasync(&call->wasi); }

static int sync_all(p2_call *call) { return wasi_fd_sync(&call->wasi); }

static int get_flags(p2_call *call) {
    const wasi_descriptor *file = call->wasi.file;
    uint64_t flags = (file->rights & RIGHT_FD_READ ? READ : 0) | (file->rights & RIGHT_FD_WRITE ? WRITE : 0) |
                     (file->flags & FDFLAG_SYNC ? FILE_INTEGRITY_SYNC : 0) |
                     (file->flags & FDFLAG_DSYNC ? DATA_INTEGRITY_SYNC : 0) |
                     (file->flags & FDFLAG_RSYNC ? REQUESTED_WRITE_SYNC : 0);
    if (file->type == FILETYPE_DIRECTORY) flags |= file->read_only ? READ : READ | MUTATE;
    return p2_return(call, p2_number(WJ_WIT_FLAGS, flags));
}

/* ---- By path. */

/* The path at `position`, from the directory `self`. */
static wasi_entry entry_at(const p2_call *call, int position) {
    const wj_wit_value *before = &call->args[position - 1];
    return (wasi_entry){call->wasi.file, p2_name_of(call->args[position]),
                        .lookup = before->kind == WJ_WIT_FLAGS ? (uint32_t)before->u : 0};
}

/* Open-flags and path-flags have the bits of preview 1. A directory may be changed if the one it came from may be. */
static int open_at(p2_call *call) {
    uint64_t flags = call->args[4].u;
    if (flags & MUTATE && call->wasi.file->read_only) return EROFS;
    wasi_opening opening = {.oflags = (uint32_t)call->args[3].u,
                            .rights = (flags & READ ? RIGHT_FD_READ : 0) | (flags & WRITE ? RIGHT_FD_WRITE : 0),
                            .fdflags = (flags & FILE_INTEGRITY_SYNC ? FDFLAG_SYNC : 0) |
                                       (flags & DATA_INTEGRITY_SYNC ? FDFLAG_DSYNC : 0) |
                                       (flags & REQUESTED_WRITE_SYNC ? FDFLAG_RSYNC : 0)};
    uint32_t number = 0;
    int error = wasi_open_entry(&call->state->wasi, entry_at(call, 2), opening, &number);
    return error ? error : p2_return(call, p2_number(WJ_WIT_OWN, number));
}

static int create_directory_at(p2_call *call) { return wasi_make_directory(&call->state->wasi, entry_at(call, 1)); }

static int remove_at(p2_call *call) { return wasi_remove_entry(&call->state->wasi, entry_at(call, 1), call->variant); }

/* The descriptor at `position`, and the path after it. */
static wasi_entry new_entry_at(const p2_call *call, int position, uint64_t right) {
    const wasi_descriptor *directory = p2_file(call, call->args[position].u);
    return (wasi_entry){directory, p2_name_of(call->args[position + 1]), .error = wasi_check_rights(directory, right)};
}

static int rename_at(p2_call *call) {
    return wasi_rename_entry(&call->state->wasi, entry_at(call, 1), new_entry_at(call, 2, RIGHT_PATH_RENAME_TARGET));
}

static int link_at(p2_call *call) {
    return wasi_link_entry(&call->state->wasi, entry_at(call, 2), new_entry_at(call, 3, RIGHT_PATH_LINK_TARGET));
}

static int symlink_at(p2_call *call) {
    return wasi_make_symlink(&call->state->wasi, p2_name_of(call->args[1]), entry_at(call, 2));
}

static int readlink_at(p2_call *call) {
    char *target = p2_allocate(call, PATH_MAX);
    size_t size = 0;
    int error = target ? wasi_read_symlink(&call->state->wasi, entry_at(call, 1), target, &size) : ENOMEM;
    if (error) return error;
    if (size > 0 && target[0] == '/') return EPERM; /* as the interface requires */
    return call->state->wasi.host->name_is_utf8((wj_name){target, size}) ? p2_return(call, p2_string(target, size))
                                                                         : EILSEQ;
}

/* ---- Status, of `self` or by path. */

static wj_wit_value type_of(wasi_filetype type) {
    static const uint8_t types[] = {[FILETYPE_UNKNOWN] = FIFO, /* the one kind that preview 1 has no type for */
                                    [FILETYPE_BLOCK_DEVICE] = BLOCK_DEVICE,
                                    [FILETYPE_CHARACTER_DEVICE] = CHARACTER_DEVICE,
                                    [FILETYPE_DIRECTORY] = DIRECTORY,
                                    [FILETYPE_REGULAR_FILE] = REGULAR_FILE,
                                    [FILETYPE_SOCKET_DGRAM] = SOCKET,
                                    [FILETYPE_SOCKET_STREAM] = SOCKET,
                                    [FILETYPE_SYMBOLIC_LINK] = SYMBOLIC_LINK};
    return p2_enum(types[type]);
}

static int get_type(p2_call *call) { return p2_return(call, type_of(call->wasi.file->type)); }

static int read_status(const p2_call *call, struct stat *status) {
    if (call->variant == BY_PATH) return wasi_stat_entry(&call->state->wasi, entry_at(call, 2), status);
    return wasi_outcome(fstat(call->wasi.file->host, status));
}

static int get_status(p2_call *call) {
    struct stat status;
    int error = read_status(call, &status);
    if (error) return error;
    wj_wit_value accessed = p2_some(call, p2_datetime(call, status.st_atim));
    wj_wit_value modified = p2_some(call, p2_datetime(call, status.st_mtim));
    wj_wit_value changed = p2_some(call, p2_datetime(call, status.st_ctim));
    return p2_return(call, P2_GROUP(call, WJ_WIT_RECORD, type_of(wasi_filetype_of(status.st_mode)),
                                    p2_number(WJ_WIT_U64, status.st_nlink),
                                    p2_number(WJ_WIT_U64, (uint64_t)status.st_size), accessed, modified, changed));
}

/* C libraries take the lower half for an inode's number. On the first directory's device it is that number, and on any
 * other it is scattered, so that two files are unlikely to share one. */
static int get_hash(p2_call *call) {
    const uint64_t scatter = 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio */
    struct stat status;
    int error = read_status(call, &status);
    if (error) return error;
    uint64_t lower = status.st_ino + (status.st_dev ^ call->state->first_device) * scatter;
    return p2_return(call,
                     P2_GROUP(call, WJ_WIT_RECORD, p2_number(WJ_WIT_U64, lower), p2_number(WJ_WIT_U64, status.st_dev)));
}

static int is_same_object(p2_call *call) {
    struct stat a, b;
    bool is_same = fstat(p2_file(call, call->args[0].u)->host, &a) == 0 &&
                   fstat(p2_file(call, call->args[1].u)->host, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    return p2_return(call, p2_number(WJ_WIT_BOOL, is_same));
}

static int read_time(wj_wit_value given, struct timespec *time) {
    *time = (struct timespec){.tv_nsec = given.index == NOW ? UTIME_NOW : UTIME_OMIT};
    if (given.index != TIMESTAMP) return 0;
    uint64_t seconds = given.payload->items[0].u, nanoseconds = given.payload->items[1].u;
    *time = (struct timespec){(time_t)seconds, (long)nanoseconds};
    return nanoseconds >= NANOSECONDS_PER_SECOND ? EINVAL : seconds > INT64_MAX ? EOVERFLOW : 0;
}

static int set_times(p2_call *call) {
    const wj_wit_value *given = call->args + (call->variant == BY_PATH ? 3 : 1);
    struct timespec times[2];
    int error = read_time(given[0], &times[0]);
    if (!error) error = read_time(given[1], &times[1]);
    if (error) return error;
    if (call->variant == BY_PATH) return wasi_set_entry_times(&call->state->wasi, entry_at(call, 2), times);
    return wasi_outcome(futimens(call->wasi.file->host, times));
}

/* ---- Listings. Each is a descriptor of its own, so that the limit on those bounds their memory too. */

static int read_directory(p2_call *call) {
    wasi_descriptor copy = {.host = fcntl(call->wasi.file->host, F_DUPFD_CLOEXEC, 0)};
    uint32_t number = 0;
    int error = copy.host < 0 ? errno : wasi_add_descriptor(&call->state->wasi, copy, &number);
    if (error) return error;
    error = wasi_take_listing(p2_file(call, number));
    if (error) p2_release(call, number);
    return error ? error : p2_return(call, p2_number(WJ_WIT_OWN, number));
}

static int read_directory_entry(p2_call *call) {
    enum { DOTS = 2 }; /* "." and "..", which come first, and which this version leaves out */
    wasi_listing *listing = &p2_file(call, call->args[0].u)->listing;
    while (listing->cookie < listing->count) {
        const wasi_dirent *entry = (const wasi_dirent *)(listing->bytes + listing->cookie_offset);
        listing->cookie_offset += sizeof *entry + entry->name_size;
        if (listing->cookie++ < DOTS) continue;
        wj_wit_value name = p2_string((const char *)(entry + 1), entry->name_size);
        if (!call->state->wasi.host->name_is_utf8(p2_name_of(name))) return EILSEQ;
        return p2_return(call, p2_some(call, P2_GROUP(call, WJ_WIT_RECORD, type_of(entry->filetype), name)));
    }
    return p2_return(call, p2_none());
}

#define METHOD(name, params, ok, right, ...)                                                                           \
    P2_FUNC("[method]descriptor." name, "(borrow<descriptor>" params ") -> result<" ok ", error-code>", __VA_ARGS__,   \
            .failure = P2_FILE_ERROR, .rights = RIGHT_##right)

// clang-format off
static const wj_wit_item TYPES[] = {
    P2_RESOURCE("descriptor", p2_drop_descriptor),
    P2_RESOURCE("directory-entry-stream", p2_drop_descriptor),
    P2_TYPE("error-code", "enum {" ERROR_CODES(P2_AS_LABEL) "}"),
    P2_USE("input-stream", "io/streams"),
    P2_USE("output-stream", "io/streams"),
    P2_USE("error", "io/error"),
    P2_USE("datetime", "clocks/wall-clock"),
    P2_TYPE("descriptor-type",
            "enum { unknown, block-device, character-device, directory, fifo, symbolic-link, regular-file, socket }"),
    P2_TYPE("descriptor-flags",
            "flags { read, write, file-integrity-sync, data-integrity-sync, requested-write-sync, mutate-directory }"),
    P2_TYPE("descriptor-stat",
            "record { type: descriptor-type, link-count: u64, size: u64, data-access-timestamp: option<datetime>, "
            "data-modification-timestamp: option<datetime>, status-change-timestamp: option<datetime> }"),
    P2_TYPE("path-flags", "flags { symlink-follow }"),
    P2_TYPE("open-flags", "flags { create, directory, exclusive, truncate }"),
    P2_TYPE("new-timestamp", "variant { no-change, now, timestamp(datetime) }"),
    P2_TYPE("directory-entry", "record { type: descriptor-type, name: string }"),
    P2_TYPE("advice", "enum { normal, sequential, random, will-need, dont-need, no-reuse }"),
    P2_TYPE("metadata-hash-value", "record { lower: u64, upper: u64 }"),

    METHOD("read-via-stream", ", u64", "input-stream", FD_READ, open_stream, .variant = P2_INPUT),
    METHOD("write-via-stream", ", u64", "output-stream", FD_WRITE, open_stream, .variant = P2_OUTPUT),
    METHOD("append-via-stream", "", "output-stream", FD_WRITE, open_stream, .variant = P2_APPENDING),
    METHOD("read", ", u64, u64", "tuple<list<u8>, bool>", FD_READ, read_at),
    METHOD("write", ", list<u8>, u64", "u64", FD_WRITE, write_at),
    METHOD("advise", ", u64, u64, advice", "_", FD_ADVISE, advise),
    METHOD("set-size", ", u64", "_", FD_FILESTAT_SET_SIZE, set_size),
    METHOD("sync-data", "", "_", FD_DATASYNC, sync_data),
    METHOD("sync", "", "_", FD_SYNC, sync_all),
    METHOD("get-flags", "", "descriptor-flags", FD_FILESTAT_GET, get_flags),
    METHOD("get-type", "", "descriptor-type", FD_FILESTAT_GET, get_type),
    METHOD("stat", "", "descriptor-stat", FD_FILESTAT_GET, get_status),
    METHOD("metadata-hash", "", "metadata-hash-value", FD_FILESTAT_GET, get_hash),
    METHOD("set-times", ", new-timestamp, new-timestamp", "_", FD_FILESTAT_SET_TIMES, set_times),
    METHOD("read-directory", "", "directory-entry-stream", FD_READDIR, read_directory),

    METHOD("stat-at", ", path-flags, string", "descriptor-stat", PATH_FILESTAT_GET, get_status, .variant = BY_PATH),
    METHOD("metadata-hash-at", ", path-flags, string", "metadata-hash-value", PATH_FILESTAT_GET, get_hash,
           .variant = BY_PATH),
    METHOD("set-times-at", ", path-flags, string, new-timestamp, new-timestamp", "_", PATH_FILESTAT_SET_TIMES,
           set_times, .variant = BY_PATH),
    METHOD("open-at", ", path-flags, string, open-flags, descriptor-flags", "descriptor", PATH_OPEN, open_at),
    METHOD("create-directory-at", ", string", "_", PATH_CREATE_DIRECTORY, create_directory_at),
    METHOD("remove-directory-at", ", string", "_", PATH_REMOVE_DIRECTORY, remove_at, .variant = AT_REMOVEDIR),
    METHOD("unlink-file-at", ", string", "_", PATH_UNLINK_FILE, remove_at),
    METHOD("rename-at", ", string, borrow<descriptor>, string", "_", PATH_RENAME_SOURCE, rename_at),
    METHOD("link-at", ", path-flags, string, borrow<descriptor>, string", "_", PATH_LINK_SOURCE, link_at),
    METHOD("symlink-at", ", string, string", "_", PATH_SYMLINK, symlink_at),
    METHOD("readlink-at", ", string", "string", PATH_READLINK, readlink_at),

    P2_FUNC("[method]descriptor.is-same-object", "(borrow<descriptor>, borrow<descriptor>) -> bool", is_same_object),
    P2_FUNC("[method]directory-entry-stream.read-directory-entry",
            "(borrow<directory-entry-stream>) -> result<option<directory-entry>, error-code>", read_directory_entry,
            .failure = P2_FILE_ERROR),
    P2_FUNC("filesystem-error-code", "(borrow<error>) -> option<error-code>", get_error_code),
};

static const wj_wit_item PREOPENS[] = {
    P2_USE("descriptor", "filesystem/types"),
    P2_FUNC("get-directories", "() -> list<tuple<descriptor, string>>", get_directories),
};

static const wj_wit_interface INTERFACES[] = {
    P2_INTERFACE("filesystem/types", TYPES),
    P2_INTERFACE("filesystem/preopens", PREOPENS),
};
// clang-format on

const p2_package p2_filesystem = P2_PACKAGE(INTERFACES);
