/* The part of `wjit run` that is for a component: what to call, and calling it. */
#ifndef WJIT_CLI_COMPONENT_H
#define WJIT_CLI_COMPONENT_H

#include <wjit/arena.h>
#include <wjit/component.h>

#include "frontends/cli/options.h"

/* Empty when zeroed. */
typedef struct cli_component {
    wj_component *loaded;
    char *interface, *function; /* of the export to call; the first may be NULL */
    wj_wit_value arguments;
    wj_arena arena; /* holds those */
} cli_component;

/* Whether the name of any import starts so. */
bool cli_component_imports(const cli_component *component, const char *prefix);
/* The largest, which is the program itself, and so the one that a saved profile is of. NULL if there is none. */
wj_module *cli_component_main_module(const cli_component *component);

/* These two return an exit status, having explained any failure. The first runs none of the guest. */
int cli_component_prepare(cli_component *component, const cli_options *options);
int cli_component_execute(const cli_component *component, const cli_options *options, wj_store *store);

void cli_component_free(cli_component *component);

#endif
