/* The numbers and layouts of WASI preview 1. Guest memory may be unaligned, so everything in it is declared so. */
#ifndef WJIT_WASI_ABI_H
#define WJIT_WASI_ABI_H

#include <stdint.h>

typedef uint16_t wasi_u16 __attribute__((aligned(1)));
typedef uint32_t wasi_u32 __attribute__((aligned(1)));
typedef uint64_t wasi_u64 __attribute__((aligned(1)));

enum {
    RIGHT_FD_DATASYNC = 1 << 0,
    RIGHT_FD_READ = 1 << 1,
    RIGHT_FD_SEEK = 1 << 2,
    RIGHT_FD_FDSTAT_SET_FLAGS = 1 << 3,
    RIGHT_FD_SYNC = 1 << 4,
    RIGHT_FD_TELL = 1 << 5,
    RIGHT_FD_WRITE = 1 << 6,
    RIGHT_FD_ADVISE = 1 << 7,
    RIGHT_FD_ALLOCATE = 1 << 8,
    RIGHT_PATH_CREATE_DIRECTORY = 1 << 9,
    RIGHT_PATH_CREATE_FILE = 1 << 10,
    RIGHT_PATH_LINK_SOURCE = 1 << 11,
    RIGHT_PATH_LINK_TARGET = 1 << 12,
    RIGHT_PATH_OPEN = 1 << 13,
    RIGHT_FD_READDIR = 1 << 14,
    RIGHT_PATH_READLINK = 1 << 15,
    RIGHT_PATH_RENAME_SOURCE = 1 << 16,
    RIGHT_PATH_RENAME_TARGET = 1 << 17,
    RIGHT_PATH_FILESTAT_GET = 1 << 18,
    RIGHT_PATH_FILESTAT_SET_SIZE = 1 << 19,
    RIGHT_PATH_FILESTAT_SET_TIMES = 1 << 20,
    RIGHT_FD_FILESTAT_GET = 1 << 21,
    RIGHT_FD_FILESTAT_SET_SIZE = 1 << 22,
    RIGHT_FD_FILESTAT_SET_TIMES = 1 << 23,
    RIGHT_PATH_SYMLINK = 1 << 24,
    RIGHT_PATH_REMOVE_DIRECTORY = 1 << 25,
    RIGHT_PATH_UNLINK_FILE = 1 << 26,
    RIGHT_POLL_FD_READWRITE = 1 << 27,
    RIGHT_SOCK_SHUTDOWN = 1 << 28,
    RIGHT_SOCK_ACCEPT = 1 << 29,

    RIGHTS_ALL = (1 << 30) - 1,
    RIGHTS_OF_PATHS = RIGHT_PATH_CREATE_DIRECTORY | RIGHT_PATH_CREATE_FILE | RIGHT_PATH_LINK_SOURCE |
                      RIGHT_PATH_LINK_TARGET | RIGHT_PATH_OPEN | RIGHT_FD_READDIR | RIGHT_PATH_READLINK |
                      RIGHT_PATH_RENAME_SOURCE | RIGHT_PATH_RENAME_TARGET | RIGHT_PATH_FILESTAT_GET |
                      RIGHT_PATH_FILESTAT_SET_SIZE | RIGHT_PATH_FILESTAT_SET_TIMES | RIGHT_PATH_SYMLINK |
                      RIGHT_PATH_REMOVE_DIRECTORY | RIGHT_PATH_UNLINK_FILE,
    RIGHTS_OF_SOCKETS = RIGHT_SOCK_SHUTDOWN | RIGHT_SOCK_ACCEPT,
    RIGHTS_OF_FILES = RIGHTS_ALL & ~RIGHTS_OF_PATHS & ~RIGHTS_OF_SOCKETS,
    RIGHTS_OF_DIRECTORIES = RIGHTS_OF_PATHS | RIGHT_FD_DATASYNC | RIGHT_FD_SYNC | RIGHT_FD_FDSTAT_SET_FLAGS |
                            RIGHT_FD_FILESTAT_GET | RIGHT_FD_FILESTAT_SET_TIMES,
    /* A link's source is among these, since the file could be written through the new link. */
    RIGHTS_TO_CHANGE = RIGHT_FD_WRITE | RIGHT_FD_ALLOCATE | RIGHT_PATH_CREATE_DIRECTORY | RIGHT_PATH_CREATE_FILE |
                       RIGHT_PATH_LINK_SOURCE | RIGHT_PATH_LINK_TARGET | RIGHT_PATH_RENAME_SOURCE |
                       RIGHT_PATH_RENAME_TARGET | RIGHT_PATH_FILESTAT_SET_SIZE | RIGHT_PATH_FILESTAT_SET_TIMES |
                       RIGHT_FD_FILESTAT_SET_SIZE | RIGHT_FD_FILESTAT_SET_TIMES | RIGHT_PATH_SYMLINK |
                       RIGHT_PATH_REMOVE_DIRECTORY | RIGHT_PATH_UNLINK_FILE,
};

typedef enum wasi_filetype {
    FILETYPE_UNKNOWN = 0,
    FILETYPE_BLOCK_DEVICE = 1,
    FILETYPE_CHARACTER_DEVICE = 2,
    FILETYPE_DIRECTORY = 3,
    FILETYPE_REGULAR_FILE = 4,
    FILETYPE_SOCKET_DGRAM = 5,
    FILETYPE_SOCKET_STREAM = 6,
    FILETYPE_SYMBOLIC_LINK = 7,
} wasi_filetype;

enum { FDFLAG_APPEND = 1, FDFLAG_DSYNC = 2, FDFLAG_NONBLOCK = 4, FDFLAG_RSYNC = 8, FDFLAG_SYNC = 16, FDFLAGS_ALL = 31 };
enum { OFLAG_CREAT = 1, OFLAG_DIRECTORY = 2, OFLAG_EXCL = 4, OFLAG_TRUNC = 8, OFLAGS_ALL = 15 };
enum { FSTFLAG_ATIM = 1, FSTFLAG_ATIM_NOW = 2, FSTFLAG_MTIM = 4, FSTFLAG_MTIM_NOW = 8, FSTFLAGS_ALL = 15 };
enum { LOOKUP_SYMLINK_FOLLOW = 1 };
enum { WASI_CLOCK_REALTIME = 0, WASI_CLOCK_MONOTONIC = 1 };
enum { EVENT_CLOCK = 0, EVENT_FD_READ = 1, EVENT_FD_WRITE = 2 };
enum { CLOCK_FLAG_ABSTIME = 1 };
enum { EVENT_FLAG_HANGUP = 1 };
enum { RECV_PEEK = 1, RECV_WAITALL = 2 };
enum { RECV_DATA_TRUNCATED = 1 };
enum { SHUTDOWN_READ = 1, SHUTDOWN_WRITE = 2 };

typedef struct wasi_iovec {
    wasi_u32 address, size;
} wasi_iovec;

typedef struct wasi_prestat {
    wasi_u32 tag; /* 0, a directory */
    wasi_u32 name_size;
} wasi_prestat;

typedef struct wasi_fdstat {
    uint8_t filetype, padding;
    wasi_u16 flags;
    wasi_u32 more_padding;
    wasi_u64 rights, inherited_rights;
} wasi_fdstat;

/* A `filetype` is one byte, declared here with the padding that follows it. */
typedef struct wasi_filestat {
    wasi_u64 device, inode, filetype, links, size, accessed, modified, changed;
} wasi_filestat;

typedef struct wasi_unstable_filestat {
    wasi_u64 device, inode;
    wasi_u32 filetype, links;
    wasi_u64 size, accessed, modified, changed;
} wasi_unstable_filestat;

/* Its name follows it. */
typedef struct wasi_dirent {
    wasi_u64 next, inode;
    wasi_u32 name_size, filetype;
} wasi_dirent;

typedef struct wasi_clock_wait {
    wasi_u32 id, padding;
    wasi_u64 timeout, precision;
    wasi_u16 flags;
    uint8_t more_padding[6];
} wasi_clock_wait;

typedef struct wasi_subscription {
    wasi_u64 userdata;
    uint8_t type, padding[7];
    union {
        wasi_clock_wait clock;
        wasi_u32 descriptor;
    };
} wasi_subscription;

typedef struct wasi_unstable_subscription {
    wasi_u64 userdata;
    uint8_t type, padding[7];
    wasi_u64 identifier; /* of a clock; or, in its first half, the descriptor */
    wasi_clock_wait clock;
} wasi_unstable_subscription;

typedef struct wasi_event {
    wasi_u64 userdata;
    wasi_u16 error;
    uint8_t type, padding[5];
    wasi_u64 bytes;
    wasi_u16 flags;
    uint8_t more_padding[6];
} wasi_event;

_Static_assert(sizeof(wasi_fdstat) == 24 && sizeof(wasi_dirent) == 24 && sizeof(wasi_event) == 32, "layout");
_Static_assert(sizeof(wasi_filestat) == 64 && sizeof(wasi_unstable_filestat) == 56, "layout");
_Static_assert(sizeof(wasi_subscription) == 48 && sizeof(wasi_unstable_subscription) == 56, "layout");

#endif
