/* A store's state, from the environment that the host gives. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sandbox.h"

static wj_error *explain(const wasi_state *state, const char *action, const char *subject, int error) {
    char message[PATH_MAX];
    snprintf(message, sizeof message, "cannot %s %s: %s", action, subject, strerror(error));
    return state->host->error_host(message);
}

wj_error *wasi_set_up(wasi_state *state, const wj_environment *environment) {
    int error = wasi_strings_init(&state->arguments, environment->arguments, environment->argument_count);
    if (!error) error = wasi_strings_init(&state->variables, environment->variables, environment->variable_count);
    if (!error) error = wasi_open_standard_streams(state, environment->streams);
    if (error) return explain(state, "start", "WASI", error);

    for (uint32_t position = 0; position < environment->directory_count; position++) {
        const wj_directory *directory = &environment->directories[position];
        error = wasi_preopen(state, directory);
        if (error) return explain(state, "open the directory", directory->host_path, error);
    }
    state->walk_paths = environment->directory_count && wasi_must_walk_paths();
    return NULL;
}

void wasi_tear_down(wasi_state *state) {
    wasi_close_all(state);
    free(state->arguments.bytes);
    free(state->variables.bytes);
}
