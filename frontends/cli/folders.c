/* Finds a mistyped --dir or --backend-path before the run, in which it might pass unnoticed. */
#include "frontends/cli/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frontends/cli/messages.h"

static int check_folder(const char *role, const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return cli_fail(CLI_FAILURE, "cannot open the %s %s: %s", role, path, strerror(errno));
    close(folder);
    return CLI_SUCCESS;
}

static int check_backend_path(const char *path) {
    char *folders = cli_format("%s", path);
    int status = CLI_SUCCESS;
    for (char *rest = folders; rest && status == CLI_SUCCESS;) {
        const char *folder = strsep(&rest, ":");
        if (*folder) status = check_folder("backend folder", folder);
    }
    free(folders);
    return status;
}

int cli_check_folders(const cli_options *options) {
    int status = options->backend_path ? check_backend_path(options->backend_path) : CLI_SUCCESS;
    for (uint32_t position = 0; position < options->directory_count && status == CLI_SUCCESS; position++)
        status = check_folder("directory", options->directories[position].host_path);
    return status;
}
