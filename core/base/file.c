/* Reads a text file as people save them, and replaces a file by renaming a finished copy over it. */
#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/name.h"
#include "core/base/shortage.h"

enum { SHOWN_CAPACITY = 1024, FIRST_READ = 1 << 16, LARGEST_FILE = 1 << 28 };

wj_error *wj_file_error(wj_error_kind kind, const char *path, const char *cause) {
    char shown_path[SHOWN_CAPACITY];
    char shown_cause[SHOWN_CAPACITY];
    return wj_error_new(kind, "%s: %s", wj_text_escape(path, shown_path, SHOWN_CAPACITY),
                        wj_text_escape(cause, shown_cause, SHOWN_CAPACITY));
}

/* The functions below return 0 or an errno. */
static wj_error *failure(const char *path, const char *action, int number) {
    if (number == 0) return NULL;
    char cause[SHOWN_CAPACITY];
    snprintf(cause, sizeof cause, "cannot %s: %s", action, strerror(number));
    return wj_file_error(number == ENOMEM ? WJ_ERROR_RESOURCE : WJ_ERROR_FILE, path, cause);
}

static int read_all(FILE *stream, char **text, size_t *size) {
    for (size_t capacity = FIRST_READ; capacity <= LARGEST_FILE; capacity *= 2) {
        char *larger = realloc(*text, capacity);
        if (!larger) return ENOMEM;
        *text = larger;
        *size += fread(larger + *size, 1, capacity - *size, stream);
        if (*size < capacity) return ferror(stream) ? errno : 0;
    }
    return EFBIG;
}

static int convert_utf16(char **text, size_t *size) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1) return errno;
    size_t room = 2 * *size;
    char *converted = malloc(room), *from = *text, *to = converted;
    /* What stops short of a broken character is then reported as cut short. */
    if (converted) iconv(converter, &from, size, &to, &room);
    iconv_close(converter);
    free(*text);
    *text = converted;
    *size = (size_t)(to - converted);
    return converted ? 0 : ENOMEM;
}

static bool starts_with(const char *text, size_t size, const char *mark) {
    return size >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0;
}

static int remove_mark(char **text, size_t *size) {
    static const char utf8_mark[] = "\xef\xbb\xbf";
    if (starts_with(*text, *size, "\xff\xfe") || starts_with(*text, *size, "\xfe\xff"))
        return convert_utf16(text, size);
    if (!starts_with(*text, *size, utf8_mark)) return 0;
    *size -= strlen(utf8_mark);
    memmove(*text, *text + strlen(utf8_mark), *size);
    return 0;
}

wj_error *wj_read_text_file(const char *path, char **text, size_t *size) {
    *text = NULL;
    *size = 0;
    FILE *stream = fopen(path, "rbe");
    if (!stream) return failure(path, "read", errno);
    int number = read_all(stream, text, size);
    fclose(stream);
    if (number == 0 && *text) number = remove_mark(text, size);
    if (number == 0) return NULL;
    free(*text);
    *text = NULL;
    return failure(path, "read", number);
}

typedef struct contents {
    bool (*write)(void *data, FILE *stream);
    void *data;
} contents;

/* Closes the file. */
static int fill(int file, contents source, bool durable) {
    FILE *stream = fdopen(file, "w");
    if (!stream) {
        close(file);
        return ENOMEM;
    }
    int number = source.write(source.data, stream) ? 0 : ENOMEM;
    if (ferror(stream) || fflush(stream) != 0 || (durable && fsync(file) != 0)) number = errno ? errno : EIO;
    if (fclose(stream) != 0 && number == 0) number = errno;
    return number;
}

static int replace(const char *path, const struct stat *old, contents source) {
    const char *slash = strrchr(path, '/');
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%.*s.wjit-%d-%" PRIx64, slash ? (int)(slash + 1 - path) : 0, path,
                 (int)getpid(), wj_now_ns()) >= PATH_MAX)
        return ENAMETOOLONG;
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (file < 0) return errno;
    if (old) fchmod(file, old->st_mode & ACCESSPERMS);
    int number = fill(file, source, true);
    if (number == 0 && rename(temporary, path) != 0) number = errno;
    if (number != 0) unlink(temporary);
    return number;
}

/* Such as /dev/stdout, where that leads to a file: replacing it would lose what the guest has printed. */
static bool is_standard_stream(const struct stat *status) {
    struct stat other;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        if (fstat(stream, &other) == 0 && other.st_dev == status->st_dev && other.st_ino == status->st_ino) return true;
    return false;
}

static int write_file(const char *path, contents source) {
    struct stat old;
    if (stat(path, &old) != 0) return replace(path, NULL, source);
    if (!S_ISREG(old.st_mode) || is_standard_stream(&old)) {
        int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        return file < 0 ? errno : fill(file, source, false);
    }
    char target[PATH_MAX]; /* a symbolic link stays one */
    return realpath(path, target) && access(target, W_OK) == 0 ? replace(target, &old, source) : errno;
}

wj_error *wj_replace_file(const char *path, bool (*write)(void *data, FILE *stream), void *data) {
    sigset_t mask = wj_hold_file_size_signal();
    int number = write_file(path, (contents){write, data});
    wj_drop_file_size_signal(&mask);
    return failure(path, "write", number);
}
