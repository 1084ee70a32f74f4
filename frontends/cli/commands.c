/* Every command: its name, its operands, its help, and what runs it. */
#include "frontends/cli/commands.h"

#include <string.h>

const cli_command_info cli_command_table[] = {
    {"run", CLI_RUN, cli_run, 1, CLI_ANY_NUMBER, .needs = "a module"},
    {"inspect", CLI_INSPECT, cli_inspect, 1, 1, "one module", "[--json] MODULE", "list imports, exports and sizes"},
    {"validate", CLI_VALIDATE, cli_validate, 1, CLI_ANY_NUMBER, "a module", "MODULE...", "check without running"},
    {"compile", CLI_COMPILE, cli_compile, 1, 1, "one module", "[OPTIONS] MODULE", "fill its entry in the cache"},
    {"cache", CLI_CACHE, cli_cache, 0, 1, "`clear` or nothing", "[clear]", "list the cache, or empty it"},
    {"wast", CLI_WAST, cli_run_scripts, 1, CLI_ANY_NUMBER, "a script, or a folder of scripts", "[OPTIONS] FILE|DIR...",
     "run test scripts"},
    {"backends", CLI_BACKENDS, cli_list_backends, 0, 0, NULL, "[OPTIONS]", "list the backends"},
    {"profile", CLI_PROFILE, cli_print_profile, 1, 1, "one file, as --profile-out writes it", "FILE",
     "print a saved profile"},
    {.name = "help", .command = CLI_HELP},
    {0},
};

const cli_command_info *cli_command_named(const char *name) {
    for (const cli_command_info *info = cli_command_table; info->name; info++)
        if (strcmp(name, info->name) == 0) return info;
    return NULL;
}

const cli_command_info *cli_command_info_of(cli_command command) {
    for (const cli_command_info *info = cli_command_table; info->name; info++)
        if (info->command == command) return info;
    return NULL;
}
