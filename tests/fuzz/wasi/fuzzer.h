/* What the files of the WASI fuzzer share. A round makes a scratch folder and standard streams, attaches wasi.so, and
 * makes random calls, all from one seed. After each call it looks for a change that the guest must not be able to make.
 */
#ifndef WJIT_FUZZ_WASI_FUZZER_H
#define WJIT_FUZZ_WASI_FUZZER_H

#include <sys/stat.h>

#include <wjit/plugin.h>

#include "plugins/wasi/abi.h"

enum { MEMORY_SIZE = 4096, MOST_ARGUMENTS = 9, FUNCTION_COUNT = 46 };

/* The guest's descriptors at the start. */
enum { INPUT = 0, OUTPUT = 1, ERRORS = 2, WRITABLE_FOLDER = 3, READ_ONLY_FOLDER = 4, FIRST_FREE = 5 };

typedef struct call {
    int function; /* a position in FUNCTIONS */
    bool unstable;
    int argument_count;
    uint64_t arguments[MOST_ARGUMENTS];
} call;

/* main.c */
uint64_t random_bits(void);
/* Ends the run, with the round's seed and its last call. */
_Noreturn void report(const char *finding);

static inline void require(bool holds, const char *otherwise) {
    if (!holds) report(otherwise);
}

static inline uint32_t random_below(size_t bound) { return (uint32_t)(random_bits() % bound); }

static inline bool one_in(uint32_t odds) { return random_below(odds) == 0; }

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define ONE_OF(array) (array)[random_below(COUNT_OF(array))]

/* arguments.c */
typedef struct function {
    const char *name;
    const char *parameters; /* a letter for each kind of argument to make */
    uint32_t weight;        /* how often it is called, beside the others */
} function;

extern const function FUNCTIONS[FUNCTION_COUNT];
void choose_favourite_name(void);
/* Writes what the arguments point to in `memory`. */
call random_call(uint8_t *memory);

/* guest.c */
enum { GUEST_STOPPED = -1 };
void load_plugin(void);
/* Returns the guest's memory. */
uint8_t *start_guest(const wj_environment *environment);
/* Returns WASI's errno, or GUEST_STOPPED for an exit, a trap or an interrupt. */
int make_call(const call *request);
void end_guest(void);

/* scratch.c: the folder is the working directory. */
#define WRITABLE_PATH "writable"
#define READ_ONLY_PATH "read-only"
void enter_scratch(void);
void leave_scratch(void);
/* The absolute path of a file that the guest must not reach. */
const char *secret_path(void);
void fill_scratch(void);
void check_scratch(const uint8_t *memory);
void empty_scratch(void);
bool is_unchanged(const struct stat *before, const struct stat *now);

/* streams.c */
void open_streams(void);
void check_streams(bool after_writing);
void close_streams(void);

#endif
