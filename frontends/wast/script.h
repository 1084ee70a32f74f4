/* The state of a running script, and what the runner's files offer each other.
 *
 * Each command runs inside wj_arena_run on the reader's arena. It passes by returning. Otherwise it leaves an error in
 * the reader and abandons the arena: WJ_ERROR_UNSUPPORTED makes that a skip, and any other kind a failure. */
#ifndef WJIT_WAST_SCRIPT_H
#define WJIT_WAST_SCRIPT_H

#include "frontends/wast/wast.h"
#include "frontends/wat/reader.h"
#include "frontends/wat/source.h"

enum { WAST_SHOWN_FEATURE = 160 };

/* What a module command left. With neither a module nor an instance, it failed or was skipped. */
typedef struct wast_module {
    uint32_t line; /* its own, or that of the skipped module that would have changed it */
    wj_module *module;
    wj_instance *instance;
    wj_component *component; /* these two take the place of those */
    wj_component_instance *component_instance;
    bool is_foreign;                /* the instance is another thread's, so only its shared memories can be used */
    char lacks[WAST_SHOWN_FEATURE]; /* why it was skipped, or empty */
    struct wast_module *previous;   /* of all that the script has made */
} wast_module;

typedef enum wast_space { WAST_DEFINITIONS, WAST_INSTANCES, WAST_REGISTERED, WAST_SPACE_COUNT } wast_space;

typedef struct wast_binding wast_binding;

typedef struct wast_thread wast_thread;

/* What all the threads of a file have in common. */
typedef struct wast_file {
    const char *path; /* safe to print */
    FILE *report;
    uint64_t timeout_ns;
    uint32_t thread_count; /* atomic: those that nobody has waited for yet */
} wast_file;

/* A file's own commands, or those of one of its threads. */
typedef struct wast_script {
    wast_file *file;
    wj_wast_totals totals;
    wast_thread *threads; /* that it has started, and not yet waited for */
    wj_engine *engine;
    wj_store *store;
    wat_source source;
    wj_arena lasting;                      /* holds the modules' records and their names */
    wast_binding *names[WAST_SPACE_COUNT]; /* the empty name stands for the latest definition or instance */
    wast_module *newest;

    /* The running command. */
    wat_reader reader;
    uint32_t line;
    wast_module *subject; /* the module that it makes, if any */
    char *shown;          /* from malloc: the text of a component's latest value */
    wj_error *outcome;    /* of its action or module; freed when it ends */
} wast_script;

/* ---- wast.c */

/* Gives the script its store. */
wj_error *wast_open(wast_script *script);
/* Runs and counts the commands in a part of the source, and waits for the threads that they leave. */
void wast_run_commands(wast_script *script, wat_lexer commands);
void wast_close(wast_script *script);

/* ---- threads.c */

/* After (thread, and after (wait. */
void wast_run_thread(wast_script *script);
void wast_run_wait(wast_script *script);
void wast_wait_for_all(wast_script *script);

/* ---- commands.c */

__attribute__((noreturn, format(printf, 2, 3))) void wast_fail(wast_script *script, const char *format, ...);
/* Ends the command with script->outcome, if that is an error. */
void wast_require_success(wast_script *script);
void wast_run_command(wast_script *script);

/* ---- modules.c */

/* (module ...) or (component ...) in any form, as a command. */
void wast_run_module(wast_script *script);
/* A file of bare fields, as one module. */
void wast_run_bare_module(wast_script *script);
/* Reads (module ...) inside an assertion, and loads it or also instantiates it. The result is script->outcome. */
void wast_try_module(wast_script *script, bool wants_instance);
/* After (register. */
void wast_run_register(wast_script *script);
/* Reads an optional name, and finds that instance or the latest. */
const wast_module *wast_read_instance(wast_script *script);
/* Reads an instance's name, and makes that known to a thread that has yet to start. */
void wast_share_instance(wast_script *script, wast_script *thread);
void wast_free_modules(wast_script *script);

/* ---- values.c */

typedef struct wast_values {
    wj_val *items;
    uint32_t count;
    const wj_wit_type *component_func; /* if they come from one; then its result is `text` */
    const char *text;
} wast_values;

/* Constants, up to a closing parenthesis. */
wast_values wast_read_arguments(wast_script *script);
/* Reads the expected results up to a closing parenthesis, and fails unless `results` match and there was no error. */
void wast_check_results(wast_script *script, wast_values results);
/* As constants of the text format. The text lives as long as the command. */
const char *wast_show_values(wast_script *script, wast_values values);

/* ---- components.c */

/* After (invoke and the instance's name. */
wast_values wast_invoke_component(wast_script *script, wj_component_instance *instance);
void wast_check_component_result(wast_script *script, wast_values results);
/* wjit's words for a cause that the official scripts give. */
wj_name wast_reword_component_trap(wj_name cause);

#endif
