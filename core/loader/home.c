/* The home is found from where this code itself was loaded, so a tree works wherever it is moved. */
#include "core/loader/home.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

bool wj_path_append(char path[PATH_MAX], const char *middle, const char *last) {
    size_t length = strlen(path);
    return (size_t)snprintf(path + length, PATH_MAX - length, "%s%s", middle, last) < PATH_MAX - length;
}

static void remove_last_name(char *path) {
    char *slash = strrchr(path, '/');
    if (slash) *slash = '\0';
}

/* The library may have been loaded through a symbolic link. The home is beside that link, or else beside its target. */
static bool find_by_library(struct link_map *self, char folder[PATH_MAX]) {
    char link[PATH_MAX];
    if (dlinfo(self, RTLD_DI_ORIGIN, link) != 0) return false;
    stpcpy(folder, link);
    if (wj_path_append(folder, "/", "wjit") && access(folder, F_OK) == 0) return true;
    if (!wj_path_append(link, "/", basename(self->l_name)) || !realpath(link, folder)) return false;
    remove_last_name(folder);
    return wj_path_append(folder, "/", "wjit");
}

/* The path that the program was started by, for a system without /proc; or empty. It may be relative, and the host may
 * change its working directory, so it is made whole at the start. A set-user-ID program cannot trust it. */
static char started_as[PATH_MAX];

__attribute__((constructor)) static void note_start(void) {
    const char *path = (const char *)getauxval(AT_EXECFN);
    if (!path || getauxval(AT_SECURE)) return;
    bool is_whole = path[0] == '/' ? wj_path_append(started_as, "", path)
                                   : getcwd(started_as, PATH_MAX) && wj_path_append(started_as, "/", path);
    if (!is_whole) started_as[0] = '\0';
}

static bool find_by_program(char folder[PATH_MAX]) {
    ssize_t length = readlink("/proc/self/exe", folder, PATH_MAX - 1);
    if (length > 0)
        folder[length] = '\0';
    else if (!realpath(started_as, folder))
        return false;
    remove_last_name(folder);
    remove_last_name(folder);
    return wj_path_append(folder, "/lib/", "wjit");
}

bool wj_find_home(char folder[PATH_MAX]) {
    Dl_info info;
    struct link_map *self = NULL;
    bool is_library = dladdr1((void *)find_by_program, &info, (void **)&self, RTLD_DL_LINKMAP) && self->l_name[0];
    return is_library ? find_by_library(self, folder) : find_by_program(folder);
}
