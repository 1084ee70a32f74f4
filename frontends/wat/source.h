/* Source text: its encoding, and how a place in it is shown to the user. */
#ifndef WJIT_WAT_SOURCE_H
#define WJIT_WAT_SOURCE_H

#include "core/base/utf8.h"

enum { WAT_SOURCE_LIMIT = 1 << 30 }; /* bytes: positions are 32 bits, and UTF-16 grows by half */

typedef struct wat_source {
    const char *path; /* may be NULL */
    const char *text; /* UTF-8, with no byte order mark */
    uint32_t size;
    char *converted; /* owns `text`, if the file was UTF-16 */
    /* The last place that was looked up, so that asking for places in order takes linear time. */
    uint32_t known_position, known_line_breaks, known_column;
} wat_source;

/* Reads UTF-8 or UTF-16, with or without a byte order mark. `bytes` and `path` must outlive the source. */
wj_error *wat_source_open(wat_source *source, const void *bytes, size_t size, const char *path);
void wat_source_close(wat_source *source);

/* Counts from 1. */
uint32_t wat_source_line(wat_source *source, uint32_t position);

/* Rewords an error whose wj_error_offset is a position in the text: PATH:LINE:COLUMN: cause, then the line, then a
 * caret. Columns count characters. Returns `error`. */
wj_error *wat_source_explain(wat_source *source, wj_error *error);

enum { WAT_UTF8_LONGEST = 4 };

#endif
