/* The choice of a cache folder, and the commands `wjit compile` and `wjit cache`. */
#include "frontends/cli/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/component.h"
#include "frontends/cli/messages.h"
#include "frontends/cli/profiles.h"

/* Under sudo, HOME may be another user's, who could not use a folder that root had made there. */
static char *usual_folder(void) {
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (caches && caches[0] == '/') return cli_format("%s/wjit", caches);
    struct stat status;
    bool has_home = home && home[0] == '/' && stat(home, &status) == 0 && S_ISDIR(status.st_mode) &&
                    (status.st_uid == geteuid() || status.st_uid == 0);
    return has_home ? cli_format("%s/.cache/wjit", home) : NULL;
}

/* Such a run is meant to show the tiers at work, from the start. */
static bool sets_or_watches_tiers(const cli_options *options) {
    const char *heading = "";
    for (const cli_option *option = cli_option_table; option->help; option++) {
        if (!option->name) heading = option->help;
        const char *variable = option->variable ? getenv(option->variable) : NULL;
        bool is_set = options->given[option - cli_option_table] || (variable && *variable);
        if (is_set && (equal(heading, CLI_TIERS_HEADING) || equal(heading, CLI_INSIDE_HEADING))) return true;
    }
    return false;
}

void cli_choose_cache(cli_options *options) {
    const char *variable = getenv("WJIT_CACHE"), *choice = options->cache;
    if (!variable || !*variable) variable = "on";
    bool is_usual = options->command & (CLI_COMPILE | CLI_CACHE) ||
                    (options->command == CLI_RUN && options->wants_cache && !sets_or_watches_tiers(options));
    if (!choice) choice = is_usual ? variable : "off";
    if (equal(choice, "on") && !equal(variable, "off")) choice = variable;
    if (equal(choice, "off") || !(options->command & (CLI_RUN | CLI_WAST | CLI_COMPILE | CLI_CACHE))) return;
    options->cache_folder = equal(choice, "on") ? usual_folder() : cli_format("%s", choice);
    options->config.cache_folder = options->cache_folder;
    options->lacks_home = !options->cache_folder;
}

static int refuse_without_cache(const cli_options *options) {
    return cli_fail(CLI_FAILURE, "%s; name a folder with --cache DIR",
                    options->lacks_home ? "there is no home folder to hold the cache" : "the cache is off");
}

/* ---- wjit compile */

static void show_progress(void *data, uint32_t done, uint32_t total) {
    int *shown = data, percent = total ? (int)(100 * (uint64_t)done / total) : 100;
    if (percent != *shown) fprintf(stderr, "\rCompiling %" PRIu32 " functions: %d%%", total, percent);
    fflush(stderr);
    *shown = percent;
}

static int compile(const cli_options *options, wj_module *module) {
    int shown = -1;
    bool shows_progress = isatty(STDERR_FILENO) && !options->config.on_compile;
    wj_error *error = wj_module_compile(module, shows_progress ? show_progress : NULL, &shown);
    if (shown >= 0) fputc('\n', stderr);
    return cli_report(error);
}

int cli_compile(cli_session *session) {
    const cli_options *options = session->options;
    if (!options->cache_folder) return refuse_without_cache(options);
    wj_module *module;
    wj_component *component;
    int status = cli_report(wj_load_file(session->engine, options->input, &module, &component));
    if (status != CLI_SUCCESS) return status;
    bool may_save_profile = false;
    wj_module *main_module = component ? cli_component_main_module(&(cli_component){.loaded = component}) : module;
    if (main_module) status = cli_use_profile(options, main_module, &may_save_profile);
    if (module && status == CLI_SUCCESS) status = compile(options, module);
    for (size_t i = 0; component && status == CLI_SUCCESS && wj_component_module(component, i, NULL); i++)
        status = compile(options, wj_component_module(component, i, NULL));
    wj_module_free(module);
    wj_component_free(component);
    return status;
}

/* ---- wjit cache */

typedef struct totals {
    uint64_t count, bytes;
} totals;

enum { SIZE_CAPACITY = 32, TIME_CAPACITY = 32 };

static const char *spell_size(uint64_t bytes, char text[SIZE_CAPACITY]) {
    static const char *const UNITS[] = {"KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes / 1024;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < sizeof UNITS / sizeof UNITS[0]; unit++) size /= 1024;
    snprintf(text, SIZE_CAPACITY, "%.1f %s", size, UNITS[unit]);
    return text;
}

static void print_entry(void *data, const wj_cache_entry *entry) {
    totals *total = data;
    if (total->count++ == 0) printf("%10s  %-16s  %s\n", "Size", "Last use", "Module");
    total->bytes += entry->bytes;
    char size[SIZE_CAPACITY], used[TIME_CAPACITY] = "";
    struct tm local;
    if (localtime_r(&(time_t){entry->last_use}, &local)) (void)strftime(used, sizeof used, "%F %R", &local);
    printf("%10s  %-16s  %s%s\n", spell_size(entry->bytes, size), used, entry->module,
           entry->is_draft ? " (draft)" : "");
}

int cli_cache(cli_session *session) {
    const cli_options *options = session->options;
    if (options->input && !equal(options->input, "clear"))
        return cli_fail(CLI_USAGE, "cache takes `clear` or nothing, not '%s'", options->input);
    if (!options->cache_folder) return refuse_without_cache(options);
    if (options->input) return cli_report(wj_engine_clear_cache(session->engine));
    printf("%s\n", options->cache_folder);
    totals total = {0};
    wj_error *error = wj_engine_list_cache(session->engine, print_entry, &total);
    char size[SIZE_CAPACITY], limit[SIZE_CAPACITY];
    if (!error)
        printf("%" PRIu64 " %s, %s of %s\n", total.count, total.count == 1 ? "entry" : "entries",
               spell_size(total.bytes, size),
               spell_size(options->config.cache_limit ? options->config.cache_limit : WJ_DEFAULT_CACHE_LIMIT, limit));
    return cli_report(error);
}
