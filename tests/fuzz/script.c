/* Runs a script: its modules are linked and instantiated, but their functions go to idle.c, so that none can loop. */
#include <sys/mman.h>
#include <unistd.h>

#include "frontends/wast/wast.h"
#include "tests/fuzz/target.h"

static void run_file(const char *path, FILE *report) {
    wj_config config = {.size = sizeof config, .only = true, .verify = true, .backends = {WJIT_IDLE_BACKEND}};
    wj_engine *engine = NULL;
    require_success(wj_engine_new(&config, &engine));
    wj_wast_totals totals = {0};
    wj_wast_run_file(engine, path, 0, report, &totals);
    require(totals.passed + totals.failed + totals.skipped > 0, "a script neither passed nor failed");
    wj_engine_free(engine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int file = memfd_create("input.wast", MFD_CLOEXEC);
    require(file >= 0 && write(file, data, size) == (ssize_t)size, "cannot make a file of the input");
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    char *text = NULL;
    size_t text_size = 0;
    FILE *report = open_memstream(&text, &text_size);
    require(report != NULL, "cannot open the report");
    run_file(path, report);
    (void)fclose(report);
    require_safe_text(text, text_size);
    free(text);
    close(file);
    return 0;
}
