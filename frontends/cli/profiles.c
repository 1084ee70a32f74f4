/* Saved profiles on the command line: the two flags, and `wjit profile`. */
#include "frontends/cli/profiles.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/messages.h"
#include "frontends/cli/outputs.h"

enum { MOST_LOST = 3 }; /* functions that accumulating may drop, for each that it keeps */

/* A file that accumulates has to start somehow. */
static bool is_first_of_series(const cli_options *options) {
    return cli_is_same_file(options->profile_in, options->profile_out) && access(options->profile_in, F_OK) != 0 &&
           errno == ENOENT;
}

int cli_use_profile(const cli_options *options, wj_module *module, bool *may_save) {
    *may_save = true;
    if (!options->profile_in || is_first_of_series(options)) return CLI_SUCCESS;
    wj_saved_profile *profile;
    size_t matched = 0;
    wj_error *error = wj_saved_profile_read(options->profile_in, &profile);
    if (!error) error = wj_module_use_profile(module, profile, &matched);
    /* A run that is too short to warm any function saves an empty profile, which is no mistake. */
    if (!error && matched == 0 && wj_saved_profile_function(profile, 0))
        cli_fail(CLI_SUCCESS, "warning: the profile %s matches no function of %s, and is ignored", options->profile_in,
                 options->input);
    /* Saving drops what does not match, so most of another program's profile would be lost. */
    if (!error && wj_saved_profile_function(profile, MOST_LOST * matched + matched) &&
        cli_is_same_file(options->profile_in, options->profile_out)) {
        *may_save = false;
        cli_fail(CLI_SUCCESS,
                 "warning: %s seems to be another program's, and is left as it is; remove it to start anew",
                 options->profile_in);
    }
    wj_saved_profile_free(profile);
    return cli_report(error);
}

int cli_save_profile(const cli_options *options, wj_module *module) {
    return options->profile_out ? cli_report(wj_module_save_profile(module, options->profile_out)) : CLI_SUCCESS;
}

int cli_print_profile(cli_session *session) {
    wj_saved_profile *profile;
    wj_error *error = wj_saved_profile_read(session->options->input, &profile);
    if (error) return cli_report(error);
    printf("%-5s %12s %14s  %-16s %7s  %s\n", "STATE", "CALLS", "BRANCHES", "HASH", "INDEX", "FUNCTION");
    const wj_saved_function_info *function;
    bool has_mangled = false;
    for (size_t position = 0; (function = wj_saved_profile_function(profile, position)); position++) {
        char name[CLI_NAME_CAPACITY];
        wj_name_demangle(session->engine, (wj_name){function->name, strlen(function->name)}, name, sizeof name);
        if (!*name) wj_name_function((wj_name){0}, function->index, name, sizeof name);
        const char *state = !function->hot ? "warm" : function->by_loop ? "loop" : "hot";
        printf("%-5s %12" PRIu64 " %14" PRIu64 "  %016" PRIx64 " %7" PRIu32 "  %s\n", state, function->calls,
               function->branches, function->hash, function->index, name);
        has_mangled |= cli_looks_mangled(name);
    }
    if (has_mangled) cli_explain_missing_demangler();
    wj_saved_profile_free(profile);
    return CLI_SUCCESS;
}
