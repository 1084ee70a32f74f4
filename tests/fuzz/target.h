/* What the fuzz targets share. A target may refuse any input, and aborts where wjit itself is at fault. */
#ifndef WJIT_FUZZ_TARGET_H
#define WJIT_FUZZ_TARGET_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wjit/wjit.h>

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *otherwise) {
    if (holds) return;
    (void)fprintf(stderr, "finding: %s\n", otherwise);
    abort();
}

static inline void require_success(const wj_error *error) { require(!error, error ? wj_error_message(error) : ""); }

static inline void require_safe_text(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        require((uint8_t)text[i] >= ' ' || text[i] == '\n' || text[i] == '\t', "a message has a control character");
}

/* Returns whether there was an error, and frees it. */
static inline bool was_refused(wj_error *error) {
    if (!error) return false;
    const char *message = wj_error_message(error);
    require(message[0] != '\0', "an error has no message");
    require_safe_text(message, strlen(message));
    wj_error_free(error);
    return true;
}

#endif
