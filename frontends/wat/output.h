/* A growing piece of a binary module, which remembers the text that each part came from. */
#ifndef WJIT_WAT_OUTPUT_H
#define WJIT_WAT_OUTPUT_H

#include <wjit/arena.h>
#include <wjit/wjit.h>

/* The bytes from `offset` to the next mark came from the text at `position`. */
typedef struct wat_mark {
    uint32_t offset, position;
} wat_mark;

typedef struct wat_output {
    wj_arena *arena;
    WJ_ARRAY(uint8_t) bytes;
    WJ_ARRAY(wat_mark) marks;
    uint32_t count; /* of entries, where it holds a vector */
} wat_output;

void wat_put_byte(wat_output *output, uint32_t byte);
void wat_put_bytes(wat_output *output, const void *bytes, size_t size);
/* LEB128. */
void wat_put_unsigned(wat_output *output, uint64_t value);
void wat_put_signed(wat_output *output, int64_t value);
/* The size, then the bytes. */
void wat_put_name(wat_output *output, wj_name name);

void wat_put_mark(wat_output *output, uint32_t position);
/* Counts and marks the next entry of a vector. */
void wat_begin_entry(wat_output *output, uint32_t position);

/* These move all of `part` to the end of `output`, and leave it empty: as it is; after its size; after its count. */
void wat_move(wat_output *output, wat_output *part);
void wat_move_sized(wat_output *output, wat_output *part);
void wat_move_vector(wat_output *output, wat_output *part);
/* As a section or subsection that holds a vector. An empty one is left out. */
void wat_move_section(wat_output *output, uint32_t id, wat_output *part);

void wat_clear(wat_output *output);

/* The place in the text that a byte came from, or WJ_NONE. */
uint32_t wat_position_of(const wat_output *output, uint32_t offset);

#endif
