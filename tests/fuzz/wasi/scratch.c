/* The scratch folder. It holds three: one that the guest may change, one that it may read, and one with a secret, which
 * it is not given. Links in the first two lead to the secret in every way that the sandbox must refuse. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzzer.h"

#define HIDDEN_PATH "hidden"
#define SECRET_TEXT "!not for the guest!"

enum { MOST_GUARDED = 32, MOST_OPEN_FOLDERS = 16, LONGEST_NAME = 64 };

/* Something that must stay as it is. */
typedef struct guarded {
    char path[LONGEST_NAME];
    struct stat status;
    bool is_visible; /* the guest may read it */
} guarded;

static char scratch[PATH_MAX / 2], secret[PATH_MAX];
static guarded all_guarded[MOST_GUARDED];
static int guarded_count;

const char *secret_path(void) { return secret; }

static void make_file(int folder, const char *name, const char *text) {
    int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    require(file >= 0 && write(file, text, strlen(text)) > 0 && close(file) == 0, "cannot make a file");
}

static void make_folder(const char *path, const char *text) {
    const char *const links[][2] = {
        {"to-plain", "plain"},
        {"to-nest", "nest"},
        {"to-self", "to-self"},
        {"to-up", ".."},
        {"to-out", "../" HIDDEN_PATH},
        {"to-secret", "../" HIDDEN_PATH "/secret"},
        {"to-absent", "../" HIDDEN_PATH "/new"},
        {"rooted", secret},
        {"nest/to-up", "../"},
    };
    require(mkdir(path, 0700) == 0, "cannot make a folder");
    int folder = open(path, O_RDONLY | O_DIRECTORY);
    require(mkdirat(folder, "nest", 0700) == 0 && mkfifoat(folder, "fifo", 0600) == 0, "cannot fill a folder");
    make_file(folder, "plain", text);
    make_file(folder, "nest/plain", text);
    for (size_t i = 0; i < COUNT_OF(links); i++)
        require(symlinkat(links[i][1], folder, links[i][0]) == 0, "cannot make a link");
    close(folder);
}

/* The time is set far back, so that a change shows however coarse the file system's clock is. */
static void guard(const char *path, bool is_visible) {
    static const struct timespec long_ago[2] = {{.tv_sec = 1000000}, {.tv_sec = 1000000}};
    require(guarded_count < MOST_GUARDED, "there is too much to guard");
    guarded *entry = &all_guarded[guarded_count++];
    (void)snprintf(entry->path, sizeof entry->path, "%s", path);
    entry->is_visible = is_visible;
    require(utimensat(AT_FDCWD, path, long_ago, AT_SYMLINK_NOFOLLOW) == 0 && lstat(path, &entry->status) == 0,
            "cannot guard a file");
}

static int guard_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    guard(path, strncmp(path, READ_ONLY_PATH, strlen(READ_ONLY_PATH)) == 0);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

static void walk(const char *path, int (*visit)(const char *, const struct stat *, int, struct FTW *)) {
    require(nftw(path, visit, MOST_OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH) == 0, "cannot go through a folder");
}

void enter_scratch(void) {
    const char *temporary = getenv("TMPDIR");
    (void)snprintf(scratch, sizeof scratch, "%s/wjit-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    require(mkdtemp(scratch) && chdir(scratch) == 0 && getcwd(scratch, sizeof scratch), "cannot make a scratch folder");
    (void)snprintf(secret, sizeof secret, "%s/" HIDDEN_PATH "/secret", scratch);
}

void leave_scratch(void) { require(rmdir(scratch) == 0, "cannot remove the scratch folder"); }

void fill_scratch(void) {
    make_folder(WRITABLE_PATH, "may be changed");
    make_folder(READ_ONLY_PATH, "may be read");
    require(mkdir(HIDDEN_PATH, 0700) == 0, "cannot make a folder");
    make_file(AT_FDCWD, secret, SECRET_TEXT);
    guarded_count = 0;
    walk(READ_ONLY_PATH, guard_entry);
    walk(HIDDEN_PATH, guard_entry);
    guard(".", false);
}

void empty_scratch(void) {
    walk(WRITABLE_PATH, remove_entry);
    walk(READ_ONLY_PATH, remove_entry);
    walk(HIDDEN_PATH, remove_entry);
}

static bool same_time(struct timespec a, struct timespec b) { return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec; }

/* Reading may change the time of access, so that is left out. */
bool is_unchanged(const struct stat *before, const struct stat *now) {
    return before->st_ino == now->st_ino && before->st_nlink == now->st_nlink && before->st_size == now->st_size &&
           same_time(before->st_mtim, now->st_mtim) && same_time(before->st_ctim, now->st_ctim);
}

/* A filestat starts with these two numbers. */
static bool has_status_of(const uint8_t *memory, const struct stat *status) {
    uint64_t identity[] = {status->st_dev, status->st_ino};
    return memmem(memory, MEMORY_SIZE, identity, sizeof identity) != NULL;
}

void check_scratch(const uint8_t *memory) {
    for (const guarded *entry = all_guarded; entry < all_guarded + guarded_count; entry++) {
        struct stat now;
        require(lstat(entry->path, &now) == 0 && is_unchanged(&entry->status, &now),
                entry->is_visible ? "something changed under ::ro" : "something changed outside the guest's folders");
        require(entry->is_visible || !has_status_of(memory, &now), "the guest has the status of a file outside");
    }
    require(!memmem(memory, MEMORY_SIZE, SECRET_TEXT, strlen(SECRET_TEXT)), "the guest has read the secret");
}
