/* A generated test: a module, as a tree of text, perhaps another that it imports from, and the calls to make.
 *
 * Each node has a kind, one letter. Putting any other node of its kind in its place keeps the module terminating and
 * its results deterministic, though perhaps not valid. That is all that the shrinker needs to know.
 *
 *   i l v r   an i32, i64, v128 or funcref
 *   F D       an f32 or f64 whose bits every engine must agree on
 *   f d       an f32 or f64 that may be any NaN, and so is made canonical before its bits are seen
 *   x y       an f32x4 or f64x2 whose lanes may be any NaN
 *   o A       a reference to the first class or a subclass, and an anyref
 *   s         statements, which leave the stack as it was
 *   m         a declaration, which may go if nothing refers to it
 *   k         anything else, which is kept */
#ifndef WJIT_DIFFERENTIAL_PROGRAM_H
#define WJIT_DIFFERENTIAL_PROGRAM_H

#include <stdio.h>

#include <wjit/arena.h>
#include <wjit/wjit.h>

enum { MOST_PARAMS = 20, MOST_RESULTS = 4, MOST_CALLS = 16, MOST_GLOBALS = 8 };

typedef struct node {
    char kind;
    const char *text; /* each @ stands for the next child */
    WJ_ARRAY(struct node *) children;
    const char *stand_in; /* for an import from the host: a function that does the same, where that host is not */
} node;

/* Of the export "f" and the function's number. The export "refuel" is called before each. */
typedef struct call {
    uint32_t function, argument_count;
    wj_val arguments[MOST_PARAMS];
} call;

/* The instances, in the order of their making. The peer's exports are the imports named "peer". The twin is another
 * instance of the main module, so the two share their code. Calls from outside go to the main one. */
typedef enum role { PEER, TWIN, MAIN, ROLE_COUNT } role;

/* A module also exports its memories, "checksum" of those, and its globals as "g" and a number, unless shrunk away. */
typedef struct program {
    wj_arena arena;
    uint64_t seed;
    node *module, *peer; /* their fields; the peer may be NULL */
    bool has_twin, has_objects;
    call calls[MOST_CALLS];
    uint32_t call_count;
} program;

/* What a program may use, and whether it must use garbage collection. */
typedef struct dialect {
    bool with_vectors, with_3_0, needs_objects;
    bool lacks_wide_arithmetic;
} dialect;

/* The same seed gives the same program. Returns false without memory. The caller frees the arena either way. */
bool generate_program(program *made, uint64_t seed, dialect allowed);

static inline bool has_role(const program *tested, role wanted) {
    return wanted == PEER ? tested->peer != NULL : wanted == MAIN || tested->has_twin;
}

/* Writes "(module", the heading, the fields and ")". */
void print_module(FILE *file, const char *heading, const node *fields, bool with_stand_ins);
/* As a constant of the text format, with every bit. */
void print_value(FILE *file, wj_val value);

/* What the export "checksum" computes: over each 64-bit word of each memory, the sum of product ^ product >> 32, where
 * the product is word * (CHECKSUM_FACTOR + its address + twice the memory's number). A zero adds nothing. */
#define CHECKSUM_FACTOR 0x1e3779b97f4a7c15

/* The memories' exports, by number. The last has 64-bit addresses. */
enum { MEMORY_COUNT = 3 };
static const char *const MEMORY_NAMES[MEMORY_COUNT] = {"memory", "second", "wide"};

static inline uint32_t value_bytes(wj_type type) {
    return type == WJ_V128 ? 16 : type == WJ_I32 || type == WJ_F32 ? 4 : 8;
}

/* SplitMix64. */
static inline uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#endif
