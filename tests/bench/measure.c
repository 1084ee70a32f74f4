/* measure SECONDS REPORT COMMAND...: runs a command, kills it after that long, and writes to the file REPORT its wait
 * status, its time in nanoseconds and its peak memory in KiB.
 *
 * Linux starts a process's peak at that of the one it was forked from, so the parent must be a small one. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS = 1, REPORT, COMMAND };
enum { CANNOT_RUN = 127 };
enum { NANOSECONDS = 1000000000 };

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (long long)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

static int fail(const char *subject) {
    perror(subject);
    return CANNOT_RUN;
}

/* An alarm in the child would not do: Go's runtime, for one, ignores it. */
static void kill_if_late(pid_t child, const sigset_t *child_ended, long long deadline) {
    for (long long left; (left = deadline - now()) > 0;) {
        struct timespec wait = {.tv_sec = left / NANOSECONDS, .tv_nsec = left % NANOSECONDS};
        siginfo_t event;
        if (sigtimedwait(child_ended, &event, &wait) > 0 && event.si_code != CLD_STOPPED &&
            event.si_code != CLD_CONTINUED)
            return;
    }
    kill(child, SIGKILL);
}

int main(int count, char **words) {
    if (count <= COMMAND) {
        fputs("usage: measure SECONDS REPORT COMMAND...\n", stderr);
        return CANNOT_RUN;
    }
    sigset_t child_ended, before;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, &before);

    long long start = now();
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(words[COMMAND], words + COMMAND);
        _exit(fail(words[COMMAND]));
    }
    if (child < 0) return fail(words[COMMAND]);
    kill_if_late(child, &child_ended, start + (long long)(strtod(words[SECONDS], NULL) * NANOSECONDS) + 1);
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0) return fail(words[COMMAND]);
    long long elapsed = now() - start;

    FILE *report = fopen(words[REPORT], "w");
    if (!report) return fail(words[REPORT]);
    fprintf(report, "%d %lld %ld\n", status, elapsed, usage.ru_maxrss);
    return fclose(report) == 0 ? 0 : fail(words[REPORT]);
}
