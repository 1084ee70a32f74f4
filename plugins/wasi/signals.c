/* Linux answers some writes with a signal that ends the process, as well as with an error. A guest has no way to ignore
 * a signal, and the process is not its own. So the signal is blocked around such a write, and then taken. */
#include <signal.h>
#include <sys/resource.h>

#include "wasi.h"

/* The limit is read each time, since a host may set it after it has attached WASI. */
static bool files_are_limited(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/* Or 0. A socket is written with MSG_NOSIGNAL. A pipe that is the process's own stream keeps its SIGPIPE, so that
 * `wjit yes.wasm | head` ends. */
static int signal_of_writing(const wasi_descriptor *file) {
    if (file->type == FILETYPE_REGULAR_FILE) return files_are_limited() ? SIGXFSZ : 0;
    bool is_guests = !file->borrowed || file->stream.kind == WJ_STREAM_DESCRIPTOR;
    return file->type == FILETYPE_UNKNOWN && is_guests ? SIGPIPE : 0;
}

static sigset_t set_of(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static bool is_pending(int number) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, number);
}

wasi_held_signal wasi_hold_signal(const wasi_descriptor *file) {
    int number = signal_of_writing(file);
    if (!number) return (wasi_held_signal){0};
    sigset_t set = set_of(number), before;
    pthread_sigmask(SIG_BLOCK, &set, &before);
    bool was_blocked = sigismember(&before, number);
    /* One that waits already is the host's, and ours would merge with it. */
    return (wasi_held_signal){was_blocked && is_pending(number) ? 0 : number, was_blocked};
}

int wasi_drop_signal(wasi_held_signal held, int error) {
    if (!held.number) return error;
    sigset_t set = set_of(held.number);
    sigtimedwait(&set, NULL, &(struct timespec){0});
    if (!held.was_blocked) pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    return error;
}
