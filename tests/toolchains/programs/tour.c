/* The tour in C. toolchains.py says what each line must be. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FILE_SIZE = 100000, PRIME_LIMIT = 200000, SLEEP_NANOSECONDS = 20000000 };

static void require(int holds, const char *action) {
    if (holds) return;
    perror(action);
    exit(1);
}

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

static void tour_files(void) {
    require(mkdir("/work/folder", 0777) == 0, "mkdir");
    FILE *file = fopen("/work/folder/draft", "w");
    require(file != NULL, "fopen");
    for (int position = 0; position < FILE_SIZE; position++) fputc(position % 251, file);
    require(fclose(file) == 0 && rename("/work/folder/draft", "/work/folder/final") == 0, "rename");

    file = fopen("/work/folder/final", "r");
    require(file != NULL && fseek(file, 1000, SEEK_SET) == 0, "fseek");
    long sum = 0;
    for (int byte; (byte = fgetc(file)) != EOF;) sum += byte;
    printf("file: %ld bytes, sum %ld\n", ftell(file), sum);
    fclose(file);

    struct dirent **entries;
    int count = scandir("/work", &entries, is_visible, alphasort);
    require(count > 0, "scandir");
    printf("listing: %d entries, from %s to %s\n", count, entries[0]->d_name, entries[count - 1]->d_name);
    require(unlink("/work/folder/final") == 0 && rmdir("/work/folder") == 0, "rmdir");
    struct stat status;
    printf("removed: %s\n", stat("/work/folder", &status) < 0 && errno == ENOENT ? "true" : "false");
}

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int count_primes(void) {
    int count = 0;
    for (int number = 2; number < PRIME_LIMIT; number++) {
        int divisor = 2;
        while (divisor * divisor <= number && number % divisor) divisor++;
        count += divisor * divisor > number;
    }
    return count;
}

int main(int count, char **words) {
    require(count == 3, "arguments");
    printf("arguments: %s|%s\ngreeting: %s\n", words[1], words[2], getenv("GREETING"));
    int size = 0;
    while (getchar() != EOF) size++;
    printf("stdin: %d bytes\n", size);
    tour_files();
    long long start = now();
    nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    printf("slept: %s\n", now() - start >= SLEEP_NANOSECONDS ? "true" : "false");
    printf("primes: %d\n", count_primes());
    return 7;
}
