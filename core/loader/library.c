/* Searches the given folders, and then the installed one. The working directory is never searched. */
#include "core/loader/library.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/name.h"
#include "core/base/shortage.h"
#include "core/loader/home.h"

enum { SHOWN_CAPACITY = 1024 };

typedef struct folders {
    const wj_library_kind *kind;
    const char *rest; /* of the search path */
    bool done;
} folders;

static bool next_folder(folders *search, char folder[PATH_MAX]) {
    while (search->rest && *search->rest) {
        const char *start = search->rest;
        size_t length = strcspn(start, ":");
        search->rest += length + (start[length] == ':');
        /* To a shell an empty entry means the working directory. */
        if (length == 0 || length >= PATH_MAX) continue;
        *(char *)mempcpy(folder, start, length) = '\0';
        return true;
    }
    if (search->done) return false;
    search->done = true;
    return wj_find_home(folder) && wj_path_append(folder, "/", search->kind->folder);
}

/* The dynamic linker would crash on a file that is cut short, and wait for ever on a pipe. */
static const char *inspect(int file) {
    enum { MAX_SEGMENTS = 32 };
    struct stat status;
    Elf64_Ehdr header;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return "it is not a file";
    struct statvfs volume;
    if (fstatvfs(file, &volume) == 0 && volume.f_flag & ST_NOEXEC) return "its file system is mounted noexec";
    if (read(file, &header, sizeof header) != sizeof header || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_type != ET_DYN)
        return "it is not a shared object";
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) return "it is not built for x86-64";
    Elf64_Phdr segments[MAX_SEGMENTS];
    size_t count = header.e_phnum < MAX_SEGMENTS ? header.e_phnum : MAX_SEGMENTS;
    bool whole =
        pread(file, segments, count * sizeof *segments, (off_t)header.e_phoff) == (ssize_t)(count * sizeof *segments);
    for (size_t i = 0; whole && i < count; i++)
        whole = segments[i].p_offset + segments[i].p_filesz <= (uint64_t)status.st_size;
    return whole ? NULL : "it is cut short";
}

static wj_error *refuse(const wj_library_kind *kind, const char *path, const char *reason, bool may_pass) {
    char shown_path[SHOWN_CAPACITY];
    char shown_reason[SHOWN_CAPACITY];
    return wj_error_new(may_pass ? WJ_ERROR_RESOURCE : WJ_ERROR_PLUGIN, "cannot load the %s %s: %s", kind->noun,
                        wj_text_escape(path, shown_path, sizeof shown_path),
                        wj_text_escape(reason, shown_reason, sizeof shown_reason));
}

static wj_error *check_table(const wj_library_kind *kind, const char *path, const wj_library_table *table) {
    char reason[128];
    if (!table)
        snprintf(reason, sizeof reason, "it does not export the symbol %s", kind->symbol);
    else if (table->abi_version != WJ_ABI_VERSION)
        snprintf(reason, sizeof reason, "it was built for ABI version %u, and this wjit has version %u",
                 table->abi_version, WJ_ABI_VERSION);
    else if (table->size < kind->least_size || !table->name || !table->version)
        snprintf(reason, sizeof reason, "its %s lacks a size, a name or a version", kind->symbol);
    else
        return NULL;
    return refuse(kind, path, reason, false);
}

/* dlerror sets errno for most causes. For a mapping that failed there are only its words. */
static wj_error *refused_by_linker(const wj_library_kind *kind, const char *path) {
    errno = 0;
    const char *reason = dlerror();
    if (!reason) return refuse(kind, path, "the dynamic linker refused it", true);
    bool may_pass = wj_is_shortage(errno) || strstr(reason, "failed to map") || strstr(reason, "cannot map") ||
                    strstr(reason, "out of memory");
    return refuse(kind, path, reason, may_pass);
}

static wj_error *open_path(const wj_library_kind *kind, const char *path, wj_library *library) {
    *library = (wj_library){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int number = errno;
    if (file < 0)
        return refuse(kind, path, number == ENOENT ? "there is no such file" : strerror(number),
                      wj_is_shortage(number));
    const char *problem = inspect(file);
    close(file);
    if (problem) return refuse(kind, path, problem, false);
    library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->handle) return refused_by_linker(kind, path);
    library->table = dlsym(library->handle, kind->symbol);
    wj_error *error = check_table(kind, path, library->table);
    if (error) wj_library_close(library);
    return error;
}

void wj_library_close(wj_library *library) {
    if (library->handle) dlclose(library->handle);
    *library = (wj_library){0};
}

static bool has_library_suffix(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, ".so") == 0;
}

static int is_library_entry(const struct dirent *entry) {
    return entry->d_name[0] != '.' && has_library_suffix(entry->d_name);
}

static bool visit_file(const wj_library_kind *kind, const char *path, wj_library_visitor visit, void *data) {
    wj_library library;
    wj_error *error = open_path(kind, path, &library);
    bool finished = visit(data, path, &library, error);
    wj_library_close(&library);
    wj_error_free(error);
    return finished;
}

void wj_library_visit(const wj_library_kind *kind, const char *search_path, wj_library_visitor visit, void *data) {
    char path[PATH_MAX];
    bool finished = false;
    for (folders search = {kind, search_path, false}; !finished && next_folder(&search, path);) {
        size_t folder_length = strlen(path);
        struct dirent **entries = NULL;
        int count = scandir(path, &entries, is_library_entry, alphasort);
        for (int i = 0; i < count; i++) {
            path[folder_length] = '\0';
            if (!finished && wj_path_append(path, "/", entries[i]->d_name))
                finished = visit_file(kind, path, visit, data);
            free(entries[i]);
        }
        free(entries);
    }
}

typedef struct wanted {
    const char *name;
    wj_library *found;
} wanted;

static bool take_if_named(void *data, const char *path, wj_library *library, const wj_error *error) {
    (void)path;
    wanted *search = data;
    (void)error;
    if (!library->table || strcmp(library->table->name, search->name) != 0) return false;
    *search->found = *library;
    *library = (wj_library){0};
    return true;
}

static wj_error *not_found(const wj_library_kind *kind, const char *search_path, const char *name) {
    char shown[SHOWN_CAPACITY];
    char folder[PATH_MAX];
    wj_error *error = wj_error_new(WJ_ERROR_PLUGIN, "there is no %s named \"%s\"", kind->noun,
                                   wj_text_escape(name, shown, sizeof shown));
    const char *joint = "in";
    for (folders search = {kind, search_path, false}; next_folder(&search, folder); joint = "or")
        error = wj_error_reword(error, "%s %s %s", wj_error_message(error), joint,
                                wj_text_escape(folder, shown, sizeof shown));
    return error;
}

wj_error *wj_library_open(const wj_library_kind *kind, const char *search_path, const char *name, wj_library *library) {
    *library = (wj_library){0};
    if (strchr(name, '/')) return open_path(kind, name, library);
    char path[PATH_MAX];
    path[0] = '\0';
    /* Given a bare file name, the dynamic linker would search the system's folders instead. */
    if (has_library_suffix(name) && wj_path_append(path, "./", name)) return open_path(kind, path, library);

    for (folders search = {kind, search_path, false}; next_folder(&search, path);)
        if (wj_path_append(path, "/", name) && wj_path_append(path, ".so", "") && access(path, F_OK) == 0)
            return open_path(kind, path, library);
    /* The file may be called something else than the name that it declares. */
    wj_library_visit(kind, search_path, take_if_named, &(wanted){name, library});
    return library->handle ? NULL : not_found(kind, search_path, name);
}
