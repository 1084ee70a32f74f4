/* measure SECONDS REPORT COMMAND...: runs a command for at most that long, and writes to the file REPORT its wait
 * status, its time in nanoseconds and its peak memory in KiB.
 *
 * Linux starts a process's peak at that of the one it was forked from, so the parent must be a small one. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { SECONDS = 1, REPORT, COMMAND };
enum { CANNOT_RUN = 127 };

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int fail(const char *subject) {
    perror(subject);
    return CANNOT_RUN;
}

int main(int count, char **words) {
    if (count <= COMMAND) {
        fputs("usage: measure SECONDS REPORT COMMAND...\n", stderr);
        return CANNOT_RUN;
    }
    long long start = now();
    pid_t child = fork();
    if (child == 0) {
        alarm((unsigned)strtoul(words[SECONDS], NULL, 10));
        execvp(words[COMMAND], words + COMMAND);
        _exit(fail(words[COMMAND]));
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0) return fail(words[COMMAND]);
    long long elapsed = now() - start;

    FILE *report = fopen(words[REPORT], "w");
    if (!report) return fail(words[REPORT]);
    fprintf(report, "%d %lld %ld\n", status, elapsed, usage.ru_maxrss);
    return fclose(report) == 0 ? 0 : fail(words[REPORT]);
}
