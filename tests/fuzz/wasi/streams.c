/* The guest's standard input and output: each a file, a pipe, one of a pair of sockets or a listening socket, which the
 * fuzzer shares with it as a shell would. Standard error stays the fuzzer's own. */
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fuzzer.h"

#define EARLIER_TEXT "what another process wrote"

enum { EARLIER_SIZE = sizeof EARLIER_TEXT - 1, NO_PEER = -1 };

typedef enum stream_kind { FILE_STREAM, PIPE_STREAM, SOCKET_STREAM, LISTENER, STREAM_KINDS } stream_kind;

typedef struct stream {
    stream_kind kind;
    int peer; /* the other end of a pipe or a socket */
    int flags;
    off_t offset;
    struct stat status;
} stream;

static stream streams[2];

static void write_earlier_text(int descriptor) {
    require(write(descriptor, EARLIER_TEXT, EARLIER_SIZE) == EARLIER_SIZE, "cannot write to a stream");
}

/* Each of these returns the guest's end. */
static int open_file(int number) {
    static const char name[] = "stream";
    int file = open(name, O_RDWR | O_CREAT | O_EXCL | (one_in(2) ? O_APPEND : 0), 0600);
    write_earlier_text(file);
    if (number == INPUT && one_in(2)) {
        close(file);
        file = open(name, O_RDONLY);
    }
    if (number == INPUT) lseek(file, one_in(2) ? 0 : EARLIER_SIZE / 2, SEEK_SET);
    unlink(name);
    return file;
}

/* An output's reader stays, since SIGPIPE would rightly end the process. */
static int open_pipe(int number) {
    int ends[2];
    require(pipe(ends) == 0, "cannot make a pipe");
    write_earlier_text(ends[1]);
    streams[number].peer = ends[number == INPUT ? 1 : 0];
    return ends[number == INPUT ? 0 : 1];
}

static int open_socket(int number) {
    int ends[2];
    require(socketpair(AF_UNIX, one_in(3) ? SOCK_DGRAM : SOCK_STREAM, 0, ends) == 0, "cannot make a pair of sockets");
    write_earlier_text(ends[1]);
    if (one_in(4)) {
        close(ends[1]);
    } else {
        streams[number].peer = ends[1];
    }
    return ends[0];
}

/* It has a name in the scratch folder only until the fuzzer has made its one connection. */
static int open_listener(int number) {
    static const struct sockaddr_un name = {AF_UNIX, "listener"};
    const struct sockaddr *address = (const struct sockaddr *)&name;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    require(bind(listener, address, sizeof name) == 0 && listen(listener, 1) == 0 &&
                connect(client, address, sizeof name) == 0 && unlink(name.sun_path) == 0,
            "cannot make a listening socket");
    write_earlier_text(client);
    streams[number].peer = client;
    return listener;
}

static void open_stream(int number) {
    static int (*const open_end[STREAM_KINDS])(int) = {open_file, open_pipe, open_socket, open_listener};
    stream *made = &streams[number];
    *made = (stream){.kind = random_below(STREAM_KINDS), .peer = NO_PEER};
    int end = open_end[made->kind](number);
    require(dup2(end, number) == number && close(end) == 0, "cannot make a standard stream");
    if (one_in(4)) fcntl(number, F_SETFL, fcntl(number, F_GETFL) | O_NONBLOCK);
    made->flags = fcntl(number, F_GETFL);
    made->offset = lseek(number, 0, SEEK_CUR);
    fstat(number, &made->status);
}

void open_streams(void) {
    open_stream(INPUT);
    open_stream(OUTPUT);
}

void close_streams(void) {
    for (int number = INPUT; number <= OUTPUT; number++)
        if (streams[number].peer != NO_PEER) close(streams[number].peer);
}

/* Only writing may change an output, and only by adding to its end. */
static void check_file(int number, bool after_writing) {
    stream *known = &streams[number];
    struct stat now;
    char start[EARLIER_SIZE];
    off_t offset = lseek(number, 0, SEEK_CUR);
    require(fstat(number, &now) == 0, "a stream was closed");
    if (number == OUTPUT && after_writing && now.st_size > known->status.st_size) known->status = now;
    require(is_unchanged(&known->status, &now), "a stream's file changed");
    require(pread(number, start, sizeof start, 0) == EARLIER_SIZE && memcmp(start, EARLIER_TEXT, sizeof start) == 0,
            "a stream's file was written over");
    require(number == OUTPUT ? offset == now.st_size : offset >= known->offset, "a stream's offset was moved");
}

static int waiting_bytes(int descriptor) {
    int count = 0;
    ioctl(descriptor, FIONREAD, &count);
    return count;
}

static void check_socket(int number) {
    int peer = streams[number].peer;
    if (peer == NO_PEER) return;
    struct pollfd ends[] = {{.fd = number, .events = POLLRDHUP}, {.fd = peer, .events = POLLRDHUP}};
    require(poll(ends, COUNT_OF(ends), 0) <= 0, "a stream was shut down");
    require(number == INPUT ? waiting_bytes(peer) == 0 : waiting_bytes(number) == EARLIER_SIZE,
            "a stream went the wrong way");
}

void check_streams(bool after_writing) {
    for (int number = INPUT; number <= OUTPUT; number++) {
        require(fcntl(number, F_GETFL) == streams[number].flags, "a stream's flags changed");
        if (streams[number].kind == FILE_STREAM) check_file(number, after_writing);
        if (streams[number].kind == SOCKET_STREAM) check_socket(number);
    }
}
