/* Sorts the words of the command line into the command, its options and its operands. */
#include "frontends/cli/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "frontends/cli/messages.h"

typedef struct parser {
    cli_options *options;
    char **next;         /* the words left, ending in NULL */
    const char *command; /* as it was typed, or NULL */
    uint64_t given;      /* a bit for each entry of the table */
    bool options_ended;
    char **took_module; /* an option whose value, in the word after it, is named like a module */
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

static uint64_t bit_of(const cli_option *option) { return UINT64_C(1) << (option - cli_option_table); }

/* Finds the option that a word names, and any value that is joined to it: --flag=V, or -WV. */
static const cli_option *find_option(const char *word, const char **value) {
    size_t length = strcspn(word, "=");
    for (const cli_option *option = cli_option_table; option->help; option++) {
        if (!option->name) continue;
        const char *rest = NULL;
        if (strlen(option->name) == length && strncmp(word, option->name, length) == 0) rest = word + length;
        if (option->short_name && strncmp(word, option->short_name, 2) == 0 && (option->value || !word[2]))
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

static int apply(cli_options *options, const cli_option *option, const char *source, const char *value) {
    const char *expected = option->apply(options, value);
    return expected ? cli_fail(CLI_USAGE, "%s needs %s, not '%s'", source, expected, value) : CLI_SUCCESS;
}

static int refuse_unknown_option(const char *word) {
    size_t length = strcspn(word, "=");
    const char *nearest = cli_nearest_option(word, length);
    if (nearest) return cli_fail(CLI_USAGE, "unknown option %.*s; did you mean %s?", (int)length, word, nearest);
    return cli_fail(CLI_USAGE, "unknown option %.*s; `wjit --help` lists the options", (int)length, word);
}

static bool is_command(const char *word, cli_command *command) {
    static const struct {
        const char *name;
        cli_command command;
    } commands[] = {
        {"run", CLI_RUN}, {"wast", CLI_WAST}, {"backends", CLI_BACKENDS}, {"profile", CLI_PROFILE}, {"help", CLI_HELP}};
    for (size_t position = 0; position < sizeof commands / sizeof commands[0]; position++) {
        if (strcmp(word, commands[position].name) != 0) continue;
        *command = commands[position].command;
        return true;
    }
    return false;
}

/* After an option whose value may be left out: whether the next word, meant as that value, would become the module. */
static bool is_stray_value(const parser *state) {
    cli_command command;
    return !state->options->input && state->next[0] && state->next[1] && !is_command(state->next[0], &command) &&
           is_bare_and_no_file(state->next[0]);
}

static int read_option(parser *state, const char *word) {
    const char *value;
    const cli_option *option = find_option(word, &value);
    if (!option) return refuse_unknown_option(word);
    if (value && !option->value) return cli_fail(CLI_USAGE, "%s takes no value", option->name);
    if (!value && option->value && option->value[0] != '[') {
        if (!*state->next || cli_is_long_option(*state->next))
            return cli_fail(CLI_USAGE, "%s needs a value: %s %s", word, word, option->value);
        if (cli_is_named_like_module(*state->next) && !strchr(*state->next, '=')) state->took_module = state->next - 1;
        value = *state->next++;
    } else if (!value && option->value && is_stray_value(state)) {
        return cli_fail(CLI_USAGE, "there is no file '%s'; as a value it is written %s=%s", *state->next, word,
                        *state->next);
    }
    state->given |= bit_of(option);
    return apply(state->options, option, option->name, value);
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
    if (state->command || state->options_ended || !is_command(word, &state->options->command)) return false;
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
    if (!option->variable_off) return apply(options, option, option->variable, value);
    if (strcmp(value, "0") == 0) return apply(options, option, option->variable, option->variable_off);
    if (strcmp(value, "1") == 0) return CLI_SUCCESS;
    return cli_fail(CLI_USAGE, "%s needs 0 or 1, not '%s'", option->variable, value);
}

/* Checks that the command takes the options given, and looks for the others in the environment. */
static int settle_options(const parser *state) {
    cli_options *options = state->options;
    int status = CLI_SUCCESS;
    for (const cli_option *option = cli_option_table; option->help && status == CLI_SUCCESS; option++) {
        if (!(state->given & bit_of(option))) {
            if (option->variable) status = read_variable(options, option);
        } else if (!(option->commands & options->command)) {
            status = cli_fail(CLI_USAGE, "%s applies only to running a module", option->name);
        }
    }
    return status;
}

static int check_operands(const parser *state) {
    const cli_options *options = state->options;
    if (options->report_path && options->config.on_dump)
        return cli_fail(CLI_USAGE, "--report has the IR and the machine code, and cannot be joined with a dump");
    if (options->command == CLI_BACKENDS)
        return options->input ? cli_fail(CLI_USAGE, "backends takes no '%s'", options->input) : CLI_SUCCESS;
    if (options->command == CLI_PROFILE && (!options->input || options->words.count))
        return cli_fail(CLI_USAGE, "profile needs one file, as --profile-out writes it");
    if (options->input && !state->command && is_bare_and_no_file(options->input))
        return cli_fail(CLI_FAILURE, "%s: no such file, and no such command; `wjit --help` lists the commands",
                        options->input);
    if (options->input) return CLI_SUCCESS;
    if (state->took_module)
        return cli_fail(CLI_USAGE, "no module to run: %s took %s as its value", state->took_module[0],
                        state->took_module[1]);
    if (options->command == CLI_WAST) return cli_fail(CLI_USAGE, "wast needs a script, or a folder of scripts");
    return cli_fail(CLI_USAGE, "no module to run; `wjit --help` shows how to give one");
}

int cli_options_parse(cli_options *options, char **words) {
    *options = (cli_options){.command = CLI_RUN, .config = WJ_CONFIG_INIT, .repeat = 1};
    parser state = {.options = options, .next = words};
    while (*state.next) {
        const char *word = *state.next++;
        if (!is_option(&state, word)) {
            read_operand(&state, word);
        } else if (strcmp(word, "--") == 0) {
            state.options_ended = true;
        } else if (read_option(&state, word) != CLI_SUCCESS) {
            return CLI_USAGE;
        }
        if (options->command == CLI_HELP || options->command == CLI_VERSION) return CLI_SUCCESS;
    }
    return settle_options(&state) == CLI_SUCCESS ? check_operands(&state) : CLI_USAGE;
}

void cli_options_free(cli_options *options) {
    for (uint32_t position = 0; position < options->directory_count; position++) {
        free((char *)options->directories[position].host_path);
        free((char *)options->directories[position].guest_path);
    }
    free(options->directories);
    free(options->backend_path);
    cli_list_free(&options->words);
    cli_list_free(&options->backend_options);
    cli_list_free(&options->variables);
    cli_list_free(&options->preloads);
    cli_list_free(&options->plugins);
}
