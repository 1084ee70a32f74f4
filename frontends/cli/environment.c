/* The words of WJIT_FLAGS, and the variables of --env and --inherit-env. */
#include "frontends/cli/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frontends/cli/messages.h"

#define SPACE " \t\r\n"

bool cli_split_words(const char *text, cli_list *words) {
    char *word = cli_format("%s", text), quote = '\0';
    for (text += strspn(text, SPACE); *text; text += strspn(text, SPACE)) {
        int length = 0;
        for (; *text && (quote || !strchr(SPACE, *text)); text++) {
            if (*text == quote)
                quote = '\0';
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                word[length++] = *text;
        }
        cli_list_add(words, cli_format("%.*s", length, word));
    }
    free(word);
    return !quote;
}

/* Among the first `count`. NULL if none has the assignment's name. */
static char **find_variable(const cli_list *variables, size_t count, const char *assignment) {
    size_t prefix = strcspn(assignment, "=") + 1;
    for (size_t position = 0; position < count; position++)
        if (strncmp(variables->items[position], assignment, prefix) == 0) return &variables->items[position];
    return NULL;
}

void cli_set_variable(cli_list *variables, char *assignment) {
    char **earlier = find_variable(variables, variables->count, assignment);
    if (earlier) {
        free(*earlier);
        *earlier = assignment;
    } else {
        cli_list_add(variables, assignment);
    }
}

void cli_inherit_variables(cli_list *variables) {
    size_t named_by_flags = variables->count;
    for (char **assignment = environ; *assignment; assignment++)
        if (strchr(*assignment, '=') && !find_variable(variables, named_by_flags, *assignment))
            cli_list_add(variables, cli_format("%s", *assignment));
}
