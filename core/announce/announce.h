/* What the files of announce.so share. A routine becomes an outline, and that the bytes which gdb or perf reads. */
#ifndef WJIT_ANNOUNCE_ANNOUNCE_H
#define WJIT_ANNOUNCE_ANNOUNCE_H

#include <wjit/arena.h>

#include "core/execute/announcement.h"

/* ---- outline.c */

typedef struct position {
    uint32_t file; /* counts from 1; 0 if it is unknown */
    uint32_t line, column;
} position;

/* The code from this offset up to the next row came from there. */
typedef struct row {
    uint32_t code_offset;
    position source;
} row;

typedef struct span {
    uint32_t start, end; /* offsets in the code */
} span;

/* The routine's own function, which comes first, or a call that is inlined in it. */
typedef struct scope {
    const char *function;
    position call;
    uint32_t parent, first_child, next_sibling; /* the last two are 0 for none */
    WJ_ARRAY(span) spans;
} scope;

typedef struct outline {
    wj_arena *arena;
    const wj_announcement *announcement;
    WJ_ARRAY(const char *) files;
    WJ_ARRAY(row) rows;
    WJ_ARRAY(scope) scopes;
} outline;

/* Outlines a routine, and has `use` work on that in its arena. Without memory it gives up. */
void with_outline(const wj_announcement *announcement, void (*use)(const outline *code));

/* ---- Bytes, in the order of x86-64. */

typedef struct output {
    wj_arena *arena;
    WJ_ARRAY(uint8_t) bytes;
} output;

static inline void put_bytes(output *out, const void *bytes, size_t size) {
    WJ_RESERVE(out->arena, out->bytes, size);
    if (size) memcpy(out->bytes.items + out->bytes.count, bytes, size);
    out->bytes.count += (uint32_t)size;
}

static inline void put_number(output *out, uint64_t number, size_t size) { put_bytes(out, &number, size); }

static inline void put_string(output *out, const char *text) { put_bytes(out, text, strlen(text) + 1); }

static inline void pad_to(output *out, uint32_t alignment) {
    while (out->bytes.count % alignment) put_number(out, 0, 1);
}

/* Fills in four bytes that were left for it. */
static inline void patch_number(output *out, uint32_t at, uint32_t number) {
    memcpy(out->bytes.items + at, &number, sizeof number);
}

/* ---- debug_info.c: the sections of DWARF 4. */

void write_abbreviations(output *out);
void write_entries(output *info, output *ranges, const outline *code);
void write_lines(output *out, const outline *code);
void write_frames(output *out, const wj_routine *routine);

/* elf.c: a file with those sections and one symbol, whose code stays where it is. */
void write_elf(output *out, const outline *code);

/* gdb.c and jitdump.c: as in wj_announcer_table. */
void tell_gdb(const wj_announcement *announcement);
void withdraw_from_gdb(const wj_module_info *module);
int open_jitdump(void);
void tell_perf(const wj_announcement *announcement);

#endif
