/* What the generator's files share.
 *
 * Code is made from templates. In one, @ and a letter is a hole, filled at once with a new node of that kind (see
 * program.h), or else with:
 *
 *   @c  a condition      @a  an address      @t  a value of the subject kind      @k  a constant of it
 *   @I  an i32, and @L an i64, that is a mere local, global or constant, and so has no effect
 *
 * # is the subject's type, and ^1 and ^2 name two locals of its kind, the same ones throughout the template.
 *
 * Every program ends. A loop counts in a local that nothing else sets. A small function calls only earlier small ones.
 * Any other first pays for its whole body from a global store of fuel, and returns at once if that has run out. */
#ifndef WJIT_DIFFERENTIAL_GENERATOR_H
#define WJIT_DIFFERENTIAL_GENERATOR_H

#include <wjit/ops.h>

#include "program.h"

enum {
    MOST_FUNCTIONS = 13,
    MOST_SIGNATURES = MOST_FUNCTIONS,
    MOST_LOCALS = 80,
    MOST_DEPTH = 12,
    MOST_LABELS = 128,
    MOST_REPEATS = 100,       /* of any instruction in one call, by the loops around it, unless one is a long one */
    SLOTS_OF_A_SIGNATURE = 4, /* in each table, side by side */
    DATA_BYTES = 320,         /* at the start of memory, where most accesses go so that they overlap */
    POINTERS = 2,             /* locals $p0 and so on, which always hold an address there */
    SUM_ADDRESS = 1000,       /* past those accesses */
    MOST_PAGES = 4,
    REMEMBERED = 4,
    TAGS = 3,
    MOST_CLASSES = 12,
    MOST_FIELDS = 10,
    OBJECT_LOCALS = 3, /* $o0 and so on, which are null only if a risk was taken */
    OBJECT_SLOTS = 6,  /* in the table $objects */
    LEAST_ELEMENTS = 8,
};

/* What a field or an element holds. The kind 'E' is an externref, for which there is no hole. */
typedef struct storage {
    const char *type;
    char kind;
    bool is_packed;
} storage;

enum { I32_STORAGE = 2, LINK_STORAGE = 5, STORAGE_COUNT = 10 };
extern const storage STORAGES[STORAGE_COUNT];

/* The struct type $c and its number. Its method table comes before these fields. */
typedef struct object_class {
    uint32_t field_count;
    struct {
        uint32_t storage;
        bool is_mutable;
    } fields[MOST_FIELDS];
    uint32_t parent;
    bool is_final;
} object_class;

/* Lists of kinds are strings. Results are exact, so that callers outside can compare them. */
typedef struct signature {
    char params[MOST_PARAMS + 1], results[MOST_RESULTS + 1];
} signature;

typedef struct label {
    uint32_t name;
    char kinds[MOST_RESULTS + 1];
} label;

/* Enough to make an expression again, which gives value numbering something to find. */
typedef struct remembered {
    uint64_t random;
    uint32_t depth;
    char kind;
} remembered;

/* The function being made. */
typedef struct scope {
    uint32_t function;
    char locals[MOST_LOCALS + 1];
    node *declarations;
    label labels[MOST_LABELS];
    uint32_t counters[MOST_DEPTH + 1]; /* the names of the enclosing loops' counters */
    uint32_t label_count, counter_count, next_name;
    uint32_t depth;   /* how much deeper nodes may nest */
    int32_t budget;   /* how many more nodes may have children */
    uint32_t repeats; /* of the current place */
    uint32_t cost;    /* nodes, each times its repeats */
    remembered recent[REMEMBERED];
} scope;

/* Small functions of one type, side by side in the table $handlers. */
typedef struct handler_family {
    char params[MOST_PARAMS + 1];
    uint32_t first, count;
} handler_family;

/* One makes one module. */
typedef struct generator {
    program *program;
    node *module, *peer_imports, *host_imports; /* the last two are the first children of the module */
    const struct generator *peer;               /* which made the module that this one imports from, or NULL */
    wj_arena *arena;
    uint64_t random;

    /* Each module has its own taste, since features that are rare together find other bugs than an even mix. */
    const char *kinds; /* to choose from, with repeats as weights */
    bool has_floats, has_vectors, has_wide_arithmetic;
    bool is_peer, has_host;
    bool has_flag; /* the global $flag, which callees set and callers test */
    bool has_handlers;
    bool has_one_memory_twice;  /* $second is the first under another name */
    uint32_t pattern_rate;      /* in a hundred, of the statements and loops that aim at one optimization */
    uint32_t risk;              /* how often in a thousand an operation is left free to trap */
    uint32_t call_rate;         /* in a hundred */
    uint32_t later_rate;        /* in a hundred; 0 keeps to WebAssembly 2.0 */
    bool has_legacy_exceptions; /* instead of try_table, since V8 refuses a mix */
    char tags[TAGS][MOST_RESULTS + 1];
    uint32_t object_rate; /* in a hundred; 0 keeps garbage collection out */
    object_class classes[MOST_CLASSES];
    uint32_t class_count, grouped_count; /* the first classes are in one recursion group */
    bool has_loose_table[MOST_CLASSES];  /* in a mutable global */

    signature signatures[MOST_SIGNATURES];
    uint32_t signature_of[MOST_FUNCTIONS];
    uint32_t signature_count, function_count;
    uint32_t small_count;       /* the first functions are small enough to inline */
    uint32_t own_count;         /* the functions after these are imported */
    handler_family handlers[2]; /* empty until they are first needed */
    char globals[MOST_GLOBALS + 1];
    uint32_t constant_global_count;     /* the first globals are immutable */
    WJ_ARRAY(uint16_t) operations[128]; /* by the kind of their result; 's' for stores */

    scope scope;
} generator;

typedef struct loop_plan {
    uint32_t name; /* of the label $L and the counter $n */
    uint32_t rounds;
    const char *again; /* counts down, and gives whether a round is left */
} loop_plan;

typedef struct memory_info {
    const char *name; /* as an instruction gives it: empty for the first */
    const char *export;
    const char *type; /* of its addresses */
} memory_info;

/* A load and a store of the same bytes. */
typedef struct access_width {
    const char *load, *store;
    char kind; /* exact */
    uint32_t bytes;
} access_width;

#define COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))
#define ONE_OF(g, array) ((array)[below(g, COUNT_OF(array))])

static inline uint32_t below(generator *g, uint32_t limit) { return (uint32_t)(next_random(&g->random) % limit); }

static inline bool chance(generator *g, uint32_t in_a_hundred) { return below(g, 100) < in_a_hundred; }

static inline bool takes_risk(generator *g) { return below(g, 1000) < g->risk; }

/* ---- templates.c. No call's arguments may draw random numbers twice, since C leaves their order open. */

__attribute__((format(printf, 2, 3))) const char *format(generator *g, const char *text, ...);
node *expand(generator *g, char kind, char subject, const char *template);
/* A node with no holes yet, and ways to lengthen one. */
node *plain(generator *g, char kind, const char *text);
void append_text(generator *g, node *parent, const char *text);
void append(generator *g, node *parent, node *child);
void declare(generator *g, const char *text);
/* Declares a local that only the caller's own text uses, and returns its name, such as "$a7". */
const char *private_local(generator *g, const char *type);
/* For a list of kinds: "@i @f", and "i32 f32". */
const char *holes(generator *g, const char *kinds);
const char *type_names(generator *g, const char *kinds);
wj_type type_of(char kind);
char exact_kind(char kind);
char any_kind(generator *g);
/* A position in `kinds` that holds `kind`, or WJ_NONE. */
uint32_t find_kind(generator *g, const char *kinds, char kind);
/* Declares a new local if there is none of that kind. */
uint32_t any_local(generator *g, char kind);
uint32_t add_local(generator *g, char kind);

/* ---- constants.c */

wj_val random_value(generator *g, char kind);
const char *constant_text(generator *g, char kind);

/* ---- operations.c */

void classify_operations(generator *g);
/* Any operation of ops.def with that result; for 's', a store. */
node *operation(generator *g, char kind);
node *address(generator *g);
uint32_t memory_offset(generator *g);

/* ---- expressions.c */

node *expression(generator *g, char kind);
node *leaf(generator *g, char kind);
node *condition(generator *g);
/* The text that reads a local, with any NaN made canonical. */
const char *exact_local(generator *g, uint32_t local);
/* The template of a call, direct or not, with holes for its arguments. */
const char *call_template(generator *g, uint32_t function);
/* One that may be called from here, or WJ_NONE. */
uint32_t any_callee(generator *g);
uint32_t function_with_signature(generator *g, uint32_t wanted);

/* ---- statements.c */

node *statements(generator *g);
node *statement(generator *g);
/* The template of a call that puts its results in locals. */
const char *call_and_take(generator *g, uint32_t function);
/* Pops values of these kinds into locals. A local of a loose kind takes the exact one too. */
const char *take_values(generator *g, const char *kinds);
/* Returns the label's name. */
uint32_t push_label(generator *g, const char *kinds);

/* ---- later.c */

void declare_later_features(generator *g);
/* The template of a call through a reference or a 64-bit table. */
const char *later_call(generator *g, uint32_t function, const char *arguments);
/* NULL if it finds no callee with this function's results. */
const char *tail_call(generator *g);
node *later_statement(generator *g);

/* ---- module.c */

/* A segment with the slots of every signature. */
void declare_elements(generator *g, const char *opening);

/* ---- loops.c */

node *loop(generator *g);
/* A loop whose counter goes up from 0, around this template. */
const char *counted(generator *g, const loop_plan *plan, const char *limit, const char *body);

/* ---- imports.c */

/* Numbers the imported functions, after the module's own, and declares them. */
void import_functions(generator *g);
void import_host_effects(generator *g);
/* Declares what a peer exports, and the module after it imports: `sort` is such as "global", and `initial` follows the
 * type in a definition. */
void declare_shared(generator *g, const char *sort, const char *name, const char *type, const char *initial);
/* It is exported again, under its own name. */
void import_from_peer(generator *g, const char *sort, const char *name, const char *peers_name, const char *type);
/* Gives each instance some slots of every signature in the table $changing. */
void share_table(generator *g);
/* Declares $grow, which adds a page to the first memory, in the instance that owns it. */
void declare_grower(generator *g, bool memory_is_shared);
/* Templates: memory grows, and is then used; the host changes something; the host throws. */
const char *growth(generator *g);
const char *host_effect(generator *g);
const char *host_throw(generator *g);

/* ---- accesses.c. All of these give templates. */

const memory_info *any_memory(generator *g);
/* Mostly the same; or another, in which the same places are valid. */
const memory_info *memory_beside(generator *g, const memory_info *memory, const char *place);
const access_width *any_width(generator *g);
/* An address with at least `reach` bytes after it. */
const char *any_place(generator *g, const memory_info *memory, uint32_t reach);
/* The address so many bytes before the memory's end, as large as it is by then. */
const char *before_end(generator *g, const memory_info *memory, uint32_t bytes);
const char *plus(generator *g, const memory_info *memory, const char *place, int64_t distance);
/* Mixes a value of an exact kind into the local $seen, which KEEP_SEEN adds to a sum in memory. */
const char *see(generator *g, char kind, const char *value);
#define KEEP_SEEN " (i64.store (i32.const 1008) (i64.add (i64.load (i32.const 1008)) (local.get $seen)))"
/* A load whose value is seen, and a store, `distance` bytes after a place. */
const char *see_load(generator *g, const memory_info *memory, const access_width *width, const char *place,
                     uint32_t distance);
const char *store_at(generator *g, const memory_info *memory, const access_width *width, const char *place,
                     uint32_t distance);
const char *stores_then_loads(generator *g);

/* ---- atomics.c. Templates; the subject of the second is an i64. */

const char *atomics(generator *g);
const char *wide_arithmetic(generator *g);

/* ---- copies.c */

const char *copy_or_fill(generator *g);

/* ---- induction.c */

node *striding_loop(generator *g, const loop_plan *plan);

/* ---- invariants.c */

node *invariant_loop(generator *g, const loop_plan *plan);
/* Templates: reads something before and after a write, or a call; perhaps sets $flag; tests it. */
const char *reads_around_write(generator *g);
const char *reads_around_call(generator *g);
const char *flag_write(generator *g);
const char *flag_test(generator *g);

/* ---- phases.c */

/* Conditions, which have no effect: one that is false at first, and true from some round or call on; one that is seldom
 * true. */
const char *later_phase(generator *g, const loop_plan *plan);
const char *seldom(generator *g);
node *interpreter_loop(generator *g, const loop_plan *plan);

/* ---- classes.c */

/* A position in STORAGES. */
uint32_t any_storage(generator *g);
void choose_classes(generator *g);
void declare_classes(generator *g);

/* ---- objects.c */

uint32_t any_class(generator *g);
/* Templates: makes an object of a class; reads or writes one of its fields. */
const char *new_object(generator *g, uint32_t index);
const char *touch_field(generator *g, uint32_t index, const char *object);
node *object_expression(generator *g);
node *anyref_expression(generator *g);
node *object_statement(generator *g);
/* Give a function's object locals their first values, and see their last. */
void start_objects(generator *g, node *body);
void finish_objects(generator *g, node *body);

/* ---- handlers.c */

node *handler_loop(generator *g, const loop_plan *plan);

#endif
