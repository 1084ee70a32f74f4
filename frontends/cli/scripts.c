/* `wjit wast`: runs scripts, and every .wast file beneath each folder in the order of their names. */
#include <errno.h>
#include <fts.h>
#include <string.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/messages.h"
#include "frontends/wast/wast.h"

static int by_name(const FTSENT **left, const FTSENT **right) { return strcmp((*left)->fts_name, (*right)->fts_name); }

static void fail(wj_wast_totals *totals, const char *path, const char *cause) {
    fprintf(stderr, "%s: %s\n", path, cause);
    totals->failed++;
}

static void run_tree(const cli_session *session, const char *path, wj_wast_totals *totals) {
    char *roots[] = {(char *)path, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!tree) {
        fail(totals, path, strerror(errno));
        return;
    }
    bool found = false;
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP) continue;
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
            fail(totals, entry->fts_path, strerror(entry->fts_errno));
            found = true;
        } else if (entry->fts_level == FTS_ROOTLEVEL || cli_is_script(entry->fts_name)) {
            wj_wast_run_file(session->engine, entry->fts_path, session->options->timeout_ns, stderr, totals);
            found = true;
        }
    }
    fts_close(tree);
    if (!found) fail(totals, path, "no .wast files in this folder");
}

int cli_run_scripts(cli_session *session) {
    const cli_options *options = session->options;
    wj_wast_totals totals = {0};
    run_tree(session, options->input, &totals);
    for (size_t position = 0; position < options->words.count; position++)
        run_tree(session, options->words.items[position], &totals);
    printf("%zu passed, %zu failed, %zu skipped\n", totals.passed, totals.failed, totals.skipped);
    return totals.failed || totals.skipped ? CLI_FAILURE : CLI_SUCCESS;
}
