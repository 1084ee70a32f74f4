/* The command line, read into one struct. A single table of options drives parsing, help and suggestions. */
#ifndef WJIT_CLI_OPTIONS_H
#define WJIT_CLI_OPTIONS_H

#include <stdio.h>
#include <string.h>

#include "frontends/report/report.h"

static inline bool equal(const char *left, const char *right) { return strcmp(left, right) == 0; }

/* Bits, so that an option can list the commands that take it. */
typedef enum cli_command {
    CLI_RUN = 1,
    CLI_WAST = 2,
    CLI_BACKENDS = 4,
    CLI_HELP = 8,
    CLI_VERSION = 16,
    CLI_PROFILE = 32,
    CLI_INSPECT = 64,
    CLI_VALIDATE = 128,
    CLI_COMPILE = 256,
    CLI_CACHE = 512,
} cli_command;

/* Strings that the list owns, followed by NULL. `items` is NULL until one is added. */
typedef struct cli_list {
    char **items;
    size_t count, capacity;
} cli_list;

enum { CLI_DEFAULT_MAX_THREADS = 1024 };

enum { CLI_MAX_OPTIONS = 96 }; /* entries in the table */

typedef struct cli_options {
    cli_command command;
    const char *input; /* the module, the first script, or a profile */
    cli_list words;    /* after the input: the guest's arguments, the export's values, or more scripts */
    wj_config config;
    const char *invoke, *argv0;
    const char *profile_in, *profile_out, *report_path;
    wj_report_format report_format;
    uint32_t repeat, max_threads;
    uint64_t timeout_ns, fuel, memory_limit; /* the last is 0 for none */
    bool trap_unknown_imports, inherit_env, inherit_network, json, has_report_format, helps_with_all;
    const char *cache; /* as --cache gave it, or NULL */
    bool may_spawn, wants_cache, lacks_home;
    char *backend_path, *cache_folder; /* owned */
    cli_list backend_options, variables, preloads, plugins;
    wj_directory *directories; /* owned, with their paths */
    uint32_t directory_count;
    cli_list inherited_flags;    /* the words of WJIT_FLAGS, which other fields may point into */
    bool given[CLI_MAX_OPTIONS]; /* by position in the table: as a flag, and not by its variable */
} cli_options;

typedef struct cli_option {
    const char *name;  /* with its dashes; NULL for a heading in the help */
    const char *value; /* as the help shows it: NULL for none, and "[=X]" for one that may be left out */
    /* Returns NULL, what the value should have been, or CLI_EXPLAINED. */
    const char *(*apply)(cli_options *options, const char *value);
    unsigned commands;
    bool is_rare; /* the short help gives only its name */
    const char *help;
    const char *short_name;
    const char *variable; /* of the environment, read if the flag is absent */
    /* For a variable that is a switch, where 1 changes nothing: the flag's value that 0 stands for. */
    const char *variable_off;
} cli_option;

/* The options under these headings leave the cache alone. */
#define CLI_TIERS_HEADING "Tiers"
#define CLI_INSIDE_HEADING "Looking inside"

/* Ends in an entry with no help. */
extern const cli_option cli_option_table[];

/* For an action that has refused its value in words of its own. */
extern const char CLI_EXPLAINED[];

/* Does what the flag `name`, which must exist, does with this value. Returns what its action does. */
const char *cli_apply_flag(cli_options *options, const char *name, const char *value);

/* Reads the words, which end in NULL, and the environment. Returns an exit status, having explained any but success. */
int cli_options_parse(cli_options *options, char **words);
void cli_options_free(cli_options *options);

void cli_print_help(FILE *stream, bool with_rare_options);
/* The option that `name` is most likely a slip for, or NULL. */
const char *cli_nearest_option(const char *name, size_t length);

/* Takes over `text`, which comes from malloc. */
void cli_list_add(cli_list *list, char *text);
void cli_list_free(cli_list *list);

/* As --only spells it. */
const char *cli_tier_name(wj_tier tier);

/* Whether `path` ends in .wast, in either case. */
bool cli_is_script(const char *path);
/* The same for .wasm and .wat. */
bool cli_is_named_like_module(const char *path);

/* Whether `word` is one of wjit's options, with two dashes. */
bool cli_is_long_option(const char *word);

#endif
