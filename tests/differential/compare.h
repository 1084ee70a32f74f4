/* Runs a program in several ways, and compares what each of them observed. */
#ifndef WJIT_DIFFERENTIAL_COMPARE_H
#define WJIT_DIFFERENTIAL_COMPARE_H

#include "program.h"

enum { MOST_WAYS = 24, LONGEST_CAUSE = 400, LONGEST_TRAP = 80 };

/* No host function traps, so this cause is free. */
#define UNCAUGHT_EXCEPTION WJ_TRAP_HOST

/* What one call returned and left behind. Unused bytes are zero. */
typedef struct observation {
    wj_trap trap;
    char trap_message[LONGEST_TRAP];
    uint32_t result_count;
    wj_val results[MOST_RESULTS];
    wj_val globals[MOST_GLOBALS]; /* of the main instance; WJ_VOID where there is none */
    uint64_t checksums[ROLE_COUNT];
    uint64_t fuel_left; /* in the store */
} observation;

typedef enum verdict {
    AGREED,
    UNUSABLE, /* an engine could not be made */
    REJECTED, /* the program does not load, or lacks an export that it needs */
    DIFFERED,
    FAILED, /* an error that is no trap, or a backend declined */
    CRASHED,
    HUNG,
} verdict;

/* Shared between a child that runs programs and its parent, so that it survives a crash. */
typedef struct findings {
    verdict verdict;
    uint64_t seed;
    uint32_t way, call;
    char cause[LONGEST_CAUSE];
    observation expected[MOST_CALLS];        /* from the first way */
    bool has_checksum[ROLE_COUNT], has_fuel; /* an instance exports "checksum", and the main one "refuel" */
    uint64_t programs, calls, traps, fuel_traps, from_cache;
    bool is_metered; /* each call gets a budget of the engine's fuel */
    uint64_t tier1_functions[MOST_WAYS], tier1_loops[MOST_WAYS];
} findings;

typedef struct way {
    const char *name;
    wj_config config;
    const char *option;                                          /* for the backends */
    bool (*judge)(const program *tested, const findings *found); /* of the first way, if this runs outside wjit */
} way;

typedef struct comparison {
    way ways[MOST_WAYS];
    uint32_t way_count;
    uint64_t sample; /* how many ways after the first each program runs in; 0 for all */
    bool skips_self_checks;
    findings *findings;
    wj_engine *engines[MOST_WAYS]; /* made at first need, and only in a child: an engine does not survive a fork */
} comparison;

/* Leaves the verdict in the findings, and returns whether all agreed. With `only` other than WJ_NONE, it compares just
 * that way with the first. */
bool compare_ways(comparison *compared, const program *tested, uint32_t only);

/* Runs `work` in a child process, and makes a crash or a hang the verdict. */
verdict in_child(comparison *compared, void (*work)(void *data), void *data);

/* Notes the globals and the memories. An instance is NULL where the program lacks that role. */
void observe_state(wj_instance *const instances[ROLE_COUNT], observation *seen);
void keep_value(wj_val *kept, wj_val value);

/* Defines what the module imports from the host. It must outlive the store. */
wj_error *define_host(wj_store *store, const wj_module *module);

/* A script that asserts what the first way observed, after the last call or after all. It has stand-ins for the host.
 */
void print_script(FILE *file, const program *tested, const findings *found, bool checks_every_state);

/* Makes the program smaller for as long as it fails as the findings say, and leaves the findings of the smallest. */
void shrink(comparison *compared, program *failing);

/* Whether wabt's interpreter passes the program's script. */
bool wabt_agrees(const program *tested, const findings *found);

/* Whether V8 observes what the first way did. */
bool v8_agrees(const program *tested, const findings *found);

#endif
