/* The help, and the suggestion for a mistyped option. Both come from the table of options. */
#include <string.h>

#include "frontends/cli/commands.h"

enum {
    HELP_COLUMN = 30,
    USAGE_COLUMN = 45,
    HELP_WIDTH = 80,
    LONGEST_SLIP = 40, /* characters in a word that is still compared with the options */
    SHORTEST_PART = 3, /* characters that count as part of an option's name */
};

static const char INTRODUCTION[] = "wjit runs WebAssembly, and optimizes what proves hot.\n"
                                   "\n"
                                   "  wjit app.wasm input.txt                    run a WASI command\n"
                                   "  wjit --dir . --timeout 2s app.wasm         with a directory and a time limit\n"
                                   "  wjit math.wat --invoke add 2 3             call an export\n"
                                   "\n"
                                   "Usage: wjit [run] [OPTIONS] MODULE [ARGS...]\n"
                                   "       wjit MODULE --invoke NAME [OPTIONS] [VALUES...]\n";

static const char OPERANDS[] = "MODULE is binary or text, or - for standard input. ARGS go to the guest.\n";

static void print_command(FILE *stream, const cli_command_info *info) {
    int width = fprintf(stream, "       wjit %s %s", info->name, info->usage);
    fprintf(stream, "%*s%s\n", USAGE_COLUMN - width, "", info->help);
}

static void print_option(FILE *stream, const cli_option *option) {
    int width = fprintf(stream, "  ");
    if (option->short_name) width += fprintf(stream, "%s, ", option->short_name);
    width += fprintf(stream, "%s", option->name);
    if (option->value) width += fprintf(stream, "%s%s", option->value[0] == '[' ? "" : " ", option->value);
    fprintf(stream, "%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
}

/* Fills lines with the names of the rare options from `option` up to the next heading. */
static void list_rare_options(FILE *stream, const cli_option *option) {
    int width = 0;
    for (; option->name; option++) {
        if (!option->is_rare) continue;
        if (width == 0) width = fprintf(stream, "  Also");
        if (width + 1 + strlen(option->name) > HELP_WIDTH) width = fprintf(stream, "\n      ") - 1;
        width += fprintf(stream, " %s", option->name);
    }
    if (width) fputc('\n', stream);
}

void cli_print_help(FILE *stream, bool with_rare_options) {
    fputs(INTRODUCTION, stream);
    for (const cli_command_info *info = cli_command_table; info->name; info++)
        if (info->help) print_command(stream, info);
    fprintf(stream, "\n%s", OPERANDS);
    for (const cli_option *option = cli_option_table; option->help;) {
        fprintf(stream, "\n%s:\n", option->help);
        const cli_option *first = ++option;
        for (; option->name; option++)
            if (with_rare_options || !option->is_rare) print_option(stream, option);
        if (!with_rare_options) list_rare_options(stream, first);
    }
}

static size_t smaller(size_t left, size_t right) { return left < right ? left : right; }

/* Levenshtein's distance, a row at a time. */
static size_t edit_distance(const char *slip, const char *name) {
    size_t row[LONGEST_SLIP + 1], length = strlen(slip);
    for (size_t column = 0; column <= length; column++) row[column] = column;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= length; column++) {
            size_t replaced = diagonal + (slip[column - 1] != *name);
            diagonal = row[column];
            row[column] = smaller(replaced, smaller(row[column], row[column - 1]) + 1);
        }
    }
    return row[length];
}

const char *cli_nearest_option(const char *name, size_t length) {
    size_t dashes = strspn(name, "-");
    length -= dashes;
    if (length > LONGEST_SLIP) return NULL;
    char slip[LONGEST_SLIP + 1];
    snprintf(slip, sizeof slip, "%.*s", (int)length, name + dashes);

    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (const cli_option *option = cli_option_table; option->help; option++) {
        if (!option->name) continue;
        const char *candidate = option->name + strlen("--");
        size_t distance = edit_distance(slip, candidate);
        bool plausible = distance <= (length + 1) / 2 || (length >= SHORTEST_PART && strstr(candidate, slip));
        if (!plausible || distance >= least) continue;
        nearest = option->name;
        least = distance;
    }
    return nearest;
}
