/* `wjit inspect` and `wjit validate`, which load modules and run nothing. */
#include "frontends/cli/commands.h"
#include "frontends/cli/messages.h"
#include "frontends/inspect/inspect.h"

int cli_inspect(cli_session *session) {
    const cli_options *options = session->options;
    wj_module *module;
    wj_component *component;
    wj_error *error = wj_load_file(session->engine, options->input, &module, &component);
    if (module) error = wj_inspect_module(module, options->json, stdout);
    if (component) error = wj_inspect_component(component, options->json, stdout);
    wj_module_free(module);
    wj_component_free(component);
    return cli_report(error);
}

static int validate(wj_engine *engine, const char *path) {
    wj_module *module;
    wj_component *component;
    wj_error *error = wj_load_file(engine, path, &module, &component);
    wj_module_free(module);
    wj_component_free(component);
    return cli_report(error);
}

int cli_validate(cli_session *session) {
    const cli_options *options = session->options;
    int status = validate(session->engine, options->input);
    for (size_t position = 0; position < options->words.count; position++)
        if (validate(session->engine, options->words.items[position]) != CLI_SUCCESS) status = CLI_FAILURE;
    return status;
}
