/* Sorts the words of the command line into the command, its options and its operands. */
#include "frontends/cli/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "frontends/cli/cache.h"
#include "frontends/cli/commands.h"
#include "frontends/cli/environment.h"
#include "frontends/cli/messages.h"

const char CLI_EXPLAINED[] = "";

typedef struct parser {
    cli_options *options;
    char **next;         /* the words left, ending in NULL */
    const char *command; /* as it was typed, or NULL */
    bool options_ended;
    char **took_module;          /* an option whose value, in the word after it, is named like a module */
    bool typed[CLI_MAX_OPTIONS]; /* by position in the table */
} parser;

void cli_list_add(cli_list *list, char *text) {
    if (list->count + 2 > list->capacity) {
        list->capacity = 2 * (list->count + 2);
        list->items = cli_allocated(reallocarray(list->items, list->capacity, sizeof list->items[0]));
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void cli_list_free(cli_list *list) {
    for (size_t position = 0; position < list->count; position++) free(list->items[position]);
    free(list->items);
}

const char *cli_tier_name(wj_tier tier) {
    static const char *const names[WJ_TIER_COUNT] = {"tier0", "instrumented", "tier1"};
    return names[tier];
}

bool cli_is_script(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".wast") == 0;
}

bool cli_is_named_like_module(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && (strcasecmp(extension, ".wasm") == 0 || strcasecmp(extension, ".wat") == 0);
}

/* Such a word is more likely a slip of another kind than a mistyped path. */
static bool is_bare_and_no_file(const char *word) {
    return *word && *word != '-' && !strpbrk(word, "./") && access(word, F_OK) != 0;
}

static bool needs_value(const cli_option *option) { return option->value && option->value[0] != '['; }

/* Finds the option that a word names, and any value that is joined to it: --flag=V, or -WV. */
static const cli_option *find_option(const char *word, const char **value) {
    size_t length = strcspn(word, "=");
    for (const cli_option *option = cli_option_table; option->help; option++) {
        if (!option->name) continue;
        const char *rest = NULL;
        if (strlen(option->name) == length && strncmp(word, option->name, length) == 0) rest = word + length;
        if (option->short_name && strncmp(word, option->short_name, 2) == 0 && (!word[2] || needs_value(option)))
            rest = word + 2;
        if (!rest) continue;
        *value = *rest ? rest + (*rest == '=') : NULL;
        return option;
    }
    return NULL;
}

bool cli_is_long_option(const char *word) {
    const char *value;
    return strncmp(word, "--", 2) == 0 && find_option(word, &value);
}

const char *cli_apply_flag(cli_options *options, const char *name, const char *value) {
    const char *joined;
    const cli_option *option = find_option(name, &joined);
    options->given[option - cli_option_table] = true;
    return option->apply(options, value);
}

static int check_value(const char *source, const char *value, const char *expected) {
    if (expected == CLI_EXPLAINED) return CLI_USAGE;
    return expected ? cli_fail(CLI_USAGE, "%s needs %s, not '%s'", source, expected, value) : CLI_SUCCESS;
}

static int refuse_unknown_option(const char *word) {
    size_t length = strcspn(word, "=");
    const char *nearest = cli_nearest_option(word, length);
    if (nearest) return cli_fail(CLI_USAGE, "unknown option %.*s; did you mean %s?", (int)length, word, nearest);
    return cli_fail(CLI_USAGE, "unknown option %.*s; `wjit --help` lists the options", (int)length, word);
}

/* After an option whose value may be left out: whether the next word, meant as that value, would become the module. */
static bool is_stray_value(const parser *state) {
    return !state->options->input && state->next[0] && state->next[1] && !cli_command_named(state->next[0]) &&
           is_bare_and_no_file(state->next[0]);
}

static int read_option(parser *state, const char *word) {
    const char *value;
    const cli_option *option = find_option(word, &value);
    if (!option) return refuse_unknown_option(word);
    if (value && !option->value) return cli_fail(CLI_USAGE, "%s takes no value", option->name);
    if (!value && needs_value(option)) {
        if (!*state->next || cli_is_long_option(*state->next))
            return cli_fail(CLI_USAGE, "%s needs a value: %s %s", word, word, option->value);
        if (cli_is_named_like_module(*state->next) && !strchr(*state->next, '=')) state->took_module = state->next - 1;
        value = *state->next++;
    } else if (!value && option->value && !option->short_name && is_stray_value(state)) {
        return cli_fail(CLI_USAGE, "there is no file '%s'; as a value it is written %s=%s", *state->next, word,
                        *state->next);
    }
    state->typed[option - cli_option_table] = true;
    return check_value(option->name, value, cli_apply_flag(state->options, option->name, value));
}

static bool is_option(const parser *state, const char *word) {
    if (state->options_ended || word[0] != '-' || !word[1]) return false;
    /* After the module, -1 and -inf are values. */
    const char *value;
    bool may_be_value = state->options->command == CLI_RUN && state->options->input;
    return !may_be_value || word[1] == '-' || find_option(word, &value);
}

static bool has_invoke(char **words) {
    for (; *words; words++) {
        const char *value;
        const cli_option *option = find_option(*words, &value);
        if (option && strcmp(option->name, "--invoke") == 0) return true;
    }
    return false;
}

static bool read_command(parser *state, const char *word) {
    const cli_command_info *info = cli_command_named(word);
    if (state->command || state->options_ended || !info) return false;
    state->options->command = info->command;
    state->command = word;
    return true;
}

static void read_operand(parser *state, const char *word) {
    cli_options *options = state->options;
    if (options->input) {
        cli_list_add(&options->words, cli_format("%s", word));
    } else if (!read_command(state, word)) {
        options->input = word;
        if (!state->command && cli_is_script(word)) options->command = CLI_WAST;
        if (options->command == CLI_RUN && !options->invoke && !has_invoke(state->next)) state->options_ended = true;
    }
}

static int read_variable(cli_options *options, const cli_option *option) {
    const char *value = getenv(option->variable);
    if (!value || !*value) return CLI_SUCCESS;
    if (!option->variable_off) return check_value(option->variable, value, option->apply(options, value));
    if (strcmp(value, "0") == 0)
        return check_value(option->variable, value, option->apply(options, option->variable_off));
    if (strcmp(value, "1") == 0) return CLI_SUCCESS;
    return cli_fail(CLI_USAGE, "%s needs 0 or 1, not '%s'", option->variable, value);
}

static int refuse_for_command(const cli_option *option, cli_command command) {
    if ((option->commands & ~CLI_COMPILE) == CLI_RUN)
        return cli_fail(CLI_USAGE, "%s applies only to running a module", option->name);
    return cli_fail(CLI_USAGE, "%s does not apply to `wjit %s`", option->name, cli_command_info_of(command)->name);
}

/* Checks that the command takes the options typed, and looks for the others in the environment. */
static int settle_options(const parser *state) {
    cli_options *options = state->options;
    int status = CLI_SUCCESS;
    for (const cli_option *option = cli_option_table; option->help && status == CLI_SUCCESS; option++) {
        if (state->typed[option - cli_option_table] && !(option->commands & options->command))
            status = refuse_for_command(option, options->command);
        else if (!options->given[option - cli_option_table] && option->variable)
            status = read_variable(options, option);
    }
    if (options->inherit_env) cli_inherit_variables(&options->variables);
    cli_choose_cache(options);
    /* WJIT_FLAGS reaches every command, and these two would mislead any other. */
    if (options->command != CLI_RUN) options->report_path = NULL;
    if (options->command & (CLI_INSPECT | CLI_VALIDATE)) options->config.lazy_validation = false;
    return status;
}

static int refuse_missing_module(const parser *state) {
    if (!state->took_module) return cli_fail(CLI_USAGE, "no module to run; `wjit --help` shows how to give one");
    return cli_fail(CLI_USAGE, "no module to run: %s took %s as its value", state->took_module[0],
                    state->took_module[1]);
}

static int check_operands(const parser *state) {
    const cli_options *options = state->options;
    const cli_command_info *info = cli_command_info_of(options->command);
    size_t count = (options->input != NULL) + options->words.count;
    if (options->report_path && options->config.on_dump)
        return cli_fail(CLI_USAGE, "--report has the IR and the machine code, and cannot be joined with a dump");
    if (count == 0 && options->command == CLI_RUN) return refuse_missing_module(state);
    if (count > 0 && info->most_operands == 0)
        return cli_fail(CLI_USAGE, "%s takes no '%s'", info->name, options->input);
    if (count < info->least_operands || count > info->most_operands)
        return cli_fail(CLI_USAGE, "%s needs %s", info->name, info->needs);
    if (options->input && !state->command && is_bare_and_no_file(options->input))
        return cli_fail(CLI_FAILURE, "%s: no such file, and no such command; `wjit --help` lists the commands",
                        options->input);
    return CLI_SUCCESS;
}

static int read_inherited_flags(cli_options *options) {
    const char *text = getenv("WJIT_FLAGS");
    if (text && !cli_split_words(text, &options->inherited_flags))
        return cli_fail(CLI_USAGE, "WJIT_FLAGS has a quotation mark that is never closed");
    parser state = {.options = options, .next = options->inherited_flags.items};
    while (state.next && *state.next) {
        const char *word = *state.next++;
        if (!is_option(&state, word) || strcmp(word, "--") == 0)
            return cli_fail(CLI_USAGE, "WJIT_FLAGS can hold only options, not '%s'", word);
        if (read_option(&state, word) != CLI_SUCCESS) return cli_fail(CLI_USAGE, "that came from WJIT_FLAGS");
    }
    return CLI_SUCCESS;
}

static bool is_settled(const cli_options *options) { return options->command & (CLI_HELP | CLI_VERSION); }

int cli_options_parse(cli_options *options, char **words) {
    *options = (cli_options){.command = CLI_RUN,
                             .config = WJ_CONFIG_INIT,
                             .repeat = 1,
                             .max_threads = CLI_DEFAULT_MAX_THREADS,
                             .may_spawn = true,
                             .wants_cache = true};
    if (read_inherited_flags(options) != CLI_SUCCESS) return CLI_USAGE;
    parser state = {.options = options, .next = words};
    while (*state.next && !is_settled(options)) {
        const char *word = *state.next++;
        if (!is_option(&state, word)) {
            read_operand(&state, word);
        } else if (strcmp(word, "--") == 0) {
            state.options_ended = true;
        } else if (read_option(&state, word) != CLI_SUCCESS) {
            return CLI_USAGE;
        }
    }
    if (is_settled(options)) return CLI_SUCCESS;
    return settle_options(&state) == CLI_SUCCESS ? check_operands(&state) : CLI_USAGE;
}

void cli_options_free(cli_options *options) {
    for (uint32_t position = 0; position < options->directory_count; position++) {
        free((char *)options->directories[position].host_path);
        free((char *)options->directories[position].guest_path);
    }
    free(options->directories);
    free(options->backend_path);
    free(options->cache_folder);
    cli_list_free(&options->words);
    cli_list_free(&options->backend_options);
    cli_list_free(&options->variables);
    cli_list_free(&options->preloads);
    cli_list_free(&options->plugins);
    cli_list_free(&options->inherited_flags);
}
