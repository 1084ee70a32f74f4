/* The files that a run writes. */
#include "frontends/cli/outputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "frontends/cli/messages.h"

/* Returns 0, or an errno. */
static int examine_folder_of(const char *path, struct stat *folder) {
    char *name = cli_format("%.*s.", (int)(basename(path) - path), path);
    int error = stat(name, folder) == 0 ? 0 : errno;
    free(name);
    return error;
}

bool cli_is_same_file(const char *first, const char *second) {
    if (!first || !second) return false;
    struct stat a, b;
    bool are_found = stat(first, &a) == 0 && stat(second, &b) == 0;
    if (!are_found)
        are_found = strcmp(basename(first), basename(second)) == 0 && examine_folder_of(first, &a) == 0 &&
                    examine_folder_of(second, &b) == 0;
    return are_found && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int cli_check_outputs(const cli_options *options) {
    const char *report = options->report_path && strcmp(options->report_path, "-") != 0 ? options->report_path : NULL;
    if (cli_is_same_file(report, options->profile_out) || cli_is_same_file(report, options->profile_in))
        return cli_fail(CLI_USAGE, "--report would overwrite the profile %s", report);
    const char *paths[] = {options->profile_out, report};
    for (size_t i = 0; i < sizeof paths / sizeof paths[0]; i++) {
        struct stat folder;
        int error = paths[i] ? examine_folder_of(paths[i], &folder) : 0;
        if (paths[i] && stat(paths[i], &folder) == 0 && S_ISDIR(folder.st_mode)) error = EISDIR;
        if (error) return cli_fail(CLI_FAILURE, "%s: cannot write: %s", paths[i], strerror(error));
    }
    return CLI_SUCCESS;
}
