/* `wjit backends`: a table of the backends found, in the order of the search. */
#include <string.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/messages.h"

#define ROW "%-15s %-8s %-25s %s\n"

static void print_backend(void *data, const wj_backend_info *backend) {
    (void)data;
    if (backend->error) {
        cli_fail(CLI_FAILURE, "not usable: %s", backend->error);
        return;
    }
    char tiers[sizeof "tier0,instrumented,tier1"] = "none";
    size_t length = 0;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++)
        if (backend->tiers & 1U << tier)
            length += snprintf(tiers + length, sizeof tiers - length, "%s%s", length ? "," : "", cli_tier_name(tier));
    printf(ROW, backend->name, backend->version, tiers, backend->path);
}

int cli_list_backends(cli_session *session) {
    printf(ROW, "NAME", "VERSION", "TIERS", "PATH");
    wj_engine_list_backends(session->engine, print_backend, NULL);
    return CLI_SUCCESS;
}
