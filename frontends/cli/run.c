/* `wjit run`: loads a module, links it with what the options provide, and calls `_start` or the export asked for. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "frontends/cli/commands.h"
#include "frontends/cli/component.h"
#include "frontends/cli/messages.h"
#include "frontends/cli/outputs.h"
#include "frontends/cli/profiles.h"
#include "frontends/cli/stopping.h"
#include "frontends/cli/threads.h"
#include "frontends/cli/values.h"

enum { MOST_EXPORTS_LISTED = 100, REPORT_TITLE_CAPACITY = 256 };

static const char START[] = "_start", INITIALIZE[] = "_initialize";

typedef struct run {
    wj_engine *engine;
    const cli_options *options;
    wj_report *report; /* or NULL */
    wj_store *store;
    wj_module **modules; /* the preloaded ones, then the main one */
    size_t module_count;
    cli_component component;      /* if one is loaded, it takes the main module's place */
    const wj_extern_info *callee; /* or NULL */
    wj_val *arguments, *results;
    cli_threads threads;
    bool may_save_profile;
} run;

static wj_module *main_module(const run *state) {
    return state->component.loaded ? cli_component_main_module(&state->component)
                                   : state->modules[state->module_count - 1];
}

static const char *callee_name(const run *state) { return state->options->invoke ? state->options->invoke : START; }

static int load_modules(run *state) {
    const cli_list *preloads = &state->options->preloads;
    state->modules = cli_allocated(calloc(preloads->count + 1, sizeof(wj_module *)));
    for (size_t position = 0; position <= preloads->count; position++) {
        wj_module **module = &state->modules[position];
        wj_error *error = position < preloads->count
                              ? wj_module_load_file(state->engine, strchr(preloads->items[position], '=') + 1, module)
                              : wj_load_file(state->engine, state->options->input, module, &state->component.loaded);
        if (error) return cli_report(error);
        state->module_count += *module != NULL;
    }
    return CLI_SUCCESS;
}

/* ---- What to call. */

/* The results follow the parameters, from position `first`. */
static void print_types(const wj_functype *type, const wj_type *types, uint32_t first, uint32_t count) {
    for (uint32_t position = 0; position < count; position++) {
        char text[WJ_TYPE_TEXT_CAPACITY];
        wj_type_text(types[position], wj_functype_refinement(type, first + position), text);
        fprintf(stderr, "%s%s", position ? ", " : "", text);
    }
}

static void print_signature(const wj_extern_info *function) {
    char name[CLI_NAME_CAPACITY];
    const wj_functype *type = function->functype;
    fprintf(stderr, "  %s(", wj_name_escape(function->name, name, sizeof name));
    print_types(type, type->params, 0, type->param_count);
    fputs(type->result_count ? ") -> " : ")", stderr);
    print_types(type, type->results, type->param_count, type->result_count);
    fputc('\n', stderr);
}

static bool is_callable(const wj_extern_info *export) {
    return export->kind == WJ_EXTERN_FUNC && !cli_name_is(export->name, INITIALIZE);
}

static size_t count_callable(const wj_module *module) {
    size_t count = 0;
    const wj_extern_info *export;
    for (size_t position = 0; (export = wj_module_export(module, position)); position++) count += is_callable(export);
    return count;
}

static int refuse_missing_export(const run *state) {
    size_t count = count_callable(main_module(state)), listed = 0;
    cli_fail(CLI_USAGE, "%s exports no function named '%s'%s", state->options->input, callee_name(state),
             count ? "; --invoke can call these:" : ", nor any other");
    const wj_extern_info *export;
    for (size_t position = 0; (export = wj_module_export(main_module(state), position)); position++)
        if (is_callable(export) && listed++ < MOST_EXPORTS_LISTED) print_signature(export);
    if (count > MOST_EXPORTS_LISTED) fprintf(stderr, "  ... and %zu more\n", count - MOST_EXPORTS_LISTED);
    return CLI_USAGE;
}

static int refuse_value(const run *state, uint32_t position, const char *expected, const char *word) {
    const wj_functype *type = state->callee->functype;
    fprintf(stderr, "wjit: value %u of '%s' has type ", position + 1, callee_name(state));
    print_types(type, type->params + position, position, 1);
    if (wj_functype_refinement(type, position).non_null)
        fputs(", which cannot be given on the command line\n", stderr);
    else
        fprintf(stderr, ", and needs %s, not '%s'\n", expected, word);
    return CLI_USAGE;
}

static int read_arguments(run *state) {
    const wj_functype *type = state->callee->functype;
    const cli_list *words = &state->options->words;
    size_t given = state->options->invoke ? words->count : 0;
    if (given != type->param_count) {
        cli_fail(CLI_USAGE, "too %s values: '%s' takes %u, and got %zu", given < type->param_count ? "few" : "many",
                 callee_name(state), type->param_count, given);
        print_signature(state->callee);
        return CLI_USAGE;
    }
    state->arguments = cli_allocated(calloc(given + type->result_count + 1, sizeof(wj_val)));
    state->results = state->arguments + given;
    for (uint32_t position = 0; position < given; position++) {
        const char *word = words->items[position];
        const char *expected = cli_parse_value(word, type->params[position], &state->arguments[position]);
        if (expected || wj_functype_refinement(type, position).non_null)
            return refuse_value(state, position, expected, word);
    }
    return CLI_SUCCESS;
}

/* Comes before instantiation, so that wrong usage runs none of the guest. */
static int prepare_call(run *state) {
    if (state->component.loaded) return cli_component_prepare(&state->component, state->options);
    const wj_extern_info *export;
    for (size_t position = 0; (export = wj_module_export(main_module(state), position)); position++) {
        if (export->kind != WJ_EXTERN_FUNC || !cli_name_is(export->name, callee_name(state))) continue;
        state->callee = export;
        return read_arguments(state);
    }
    return state->options->invoke ? refuse_missing_export(state) : CLI_SUCCESS;
}

/* ---- Imports. */

static bool imports_wasi(const run *state) {
    if (state->component.loaded) return cli_component_imports(&state->component, "wasi:");
    for (size_t module = 0; module < state->module_count; module++) {
        const wj_extern_info *import;
        for (size_t position = 0; (import = wj_module_import(state->modules[module], position)); position++)
            if (cli_name_is(import->module, "wasi_snapshot_preview1") || cli_name_is(import->module, "wasi_unstable"))
                return true;
    }
    return false;
}

/* The words after the module are the guest's, but only a plugin can pass them on. */
static void warn_of_lost_option(const run *state) {
    const cli_options *options = state->options;
    for (size_t position = 0; position < options->words.count; position++) {
        if (!cli_is_long_option(options->words.items[position])) continue;
        if (!options->plugins.count && !imports_wasi(state))
            cli_fail(CLI_SUCCESS, "%s has no effect after the module; put it before %s", options->words.items[position],
                     options->input);
        return;
    }
}

static wj_error *define_plugins(const void *data, wj_store *store, wj_store *sibling) {
    const run *state = data;
    const cli_options *options = state->options;
    const char **arguments = cli_allocated(calloc(options->words.count + 1, sizeof arguments[0]));
    arguments[0] = options->argv0 ? options->argv0 : basename(options->input);
    for (size_t position = 0; position < options->words.count; position++)
        arguments[position + 1] = options->words.items[position];
    wj_environment environment = {
        .size = sizeof environment,
        .argument_count = (uint32_t)options->words.count + 1,
        .variable_count = (uint32_t)options->variables.count,
        .directory_count = options->directory_count,
        .arguments = arguments,
        .variables = (const char *const *)options->variables.items,
        .directories = options->directories,
        .permissions = options->inherit_network ? WJ_ALLOW_NETWORK : 0,
        .sibling = sibling,
    };

    /* WASI goes first, so that a plugin can replace any of its functions. */
    const char *wasi = state->component.loaded ? "wasip2" : "wasi";
    wj_error *error = imports_wasi(state) ? wj_define_plugin(store, wasi, &environment) : NULL;
    for (size_t position = 0; position < options->plugins.count && !error; position++)
        error = wj_define_plugin(store, options->plugins.items[position], &environment);
    free(arguments);
    return error;
}

/* A plugin may replace thread-spawn too. */
static int define_imports(run *state) {
    state->threads = (cli_threads){state->options,
                                   main_module(state),
                                   state->report,
                                   state->store,
                                   define_plugins,
                                   state,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .progress = PTHREAD_COND_INITIALIZER};
    wj_error *error = state->component.loaded ? NULL : cli_threads_begin(&state->threads);
    return cli_report(error ? error : define_plugins(state, state->store, NULL));
}

/* ---- Running. An exit from the guest is an error like any other here, and ends the run with whatever status. */

static wj_error *instantiate(const run *state, wj_module *module, wj_instance **instance) {
    wj_error *error = state->options->trap_unknown_imports ? wj_define_trapping_imports(state->store, module) : NULL;
    if (!error) error = cli_define_shared_memories(state->store, module);
    if (!error) error = wj_instantiate(state->store, module, instance);
    if (error) return error;
    const wj_func *initialize = wj_instance_func(*instance, INITIALIZE);
    bool is_callee = module == main_module(state) && strcmp(callee_name(state), INITIALIZE) == 0;
    return initialize && !is_callee ? wj_call(initialize, NULL, 0, NULL, 0) : NULL;
}

static wj_error *preload(const run *state, size_t position) {
    const char *assignment = state->options->preloads.items[position];
    wj_instance *instance;
    wj_error *error = instantiate(state, state->modules[position], &instance);
    return error ? error : wj_define_instance(state->store, (wj_name){assignment, strcspn(assignment, "=")}, instance);
}

static wj_error *call(const run *state, wj_instance *instance) {
    const wj_func *function = wj_instance_func(instance, callee_name(state));
    const wj_functype *type = state->callee->functype;
    for (uint32_t round = 0; round < state->options->repeat; round++) {
        wj_error *error = wj_call(function, state->arguments, type->param_count, state->results, type->result_count);
        if (error) return error;
    }
    for (uint32_t position = 0; position < type->result_count; position++)
        cli_print_value(stdout, &state->results[position]);
    return NULL;
}

static int execute(run *state) {
    const cli_options *options = state->options;
    wj_error *error = options->timeout_ns ? wj_store_set_timeout(state->store, options->timeout_ns) : NULL;
    if (!error && options->config.fuel) error = wj_store_set_fuel(state->store, options->fuel);
    if (options->memory_limit) wj_store_set_memory_limit(state->store, options->memory_limit);
    if (!error && state->component.loaded) return cli_component_execute(&state->component, options, state->store);
    for (size_t position = 0; position < options->preloads.count && !error; position++)
        error = preload(state, position);
    wj_instance *instance = NULL;
    if (!error) error = instantiate(state, main_module(state), &instance);
    if (!error && state->callee) error = call(state, instance);
    error = cli_threads_end(&state->threads, error);
    if (error || state->callee) return cli_report(error);
    /* A module with nothing to call has done its work in its start function. */
    return count_callable(main_module(state)) ? refuse_missing_export(state) : CLI_SUCCESS;
}

static char *describe_outcome(int status, bool was_exit) {
    int number = cli_stopping_signal();
    if (number) return cli_format("Stopped by %s", number == SIGINT ? "Ctrl-C" : "SIGTERM");
    return cli_format("Exit status %d%s", status, was_exit ? ", as the guest asked," : "");
}

static char *describe_heap(const wj_heap_info *heap) {
    static const double MIB = 1 << 20, NS_PER_MS = 1e6;
    if (heap->collections == 0) return cli_format("%s", "");
    return cli_format("Collections: %" PRIu64 ", %" PRIu64 " of them full, in %.1f ms; the longest pause %.2f ms; "
                      "%.0f MiB allocated, in a heap of at most %.0f MiB",
                      heap->collections, heap->full_collections, (double)heap->pause_ns / NS_PER_MS,
                      (double)heap->longest_pause_ns / NS_PER_MS, (double)heap->allocated_bytes / MIB,
                      (double)heap->peak_bytes / MIB);
}

static int write_report(const run *state, int status) {
    const cli_options *options = state->options;
    char command[REPORT_TITLE_CAPACITY];
    size_t used = (size_t)snprintf(command, sizeof command, "%s%s%s", options->input,
                                   options->invoke ? " --invoke " : "", options->invoke ? options->invoke : "");
    for (size_t position = 0; position < options->words.count && used < sizeof command; position++)
        used += (size_t)snprintf(command + used, sizeof command - used, " %s", options->words.items[position]);
    bool was_exit;
    char *failure = cli_take_last_failure(&was_exit), *outcome = describe_outcome(status, was_exit);
    char *heap = describe_heap(wj_store_heap_info(state->store));
    wj_error *error =
        wj_report_write(state->report, (wj_report_title){command, outcome, heap, failure}, options->report_path);
    free(outcome);
    free(heap);
    free(failure);
    return cli_report(error);
}

/* What was learnt is worth saving however the guest ended. Its failure outranks one to save. */
static int execute_and_save(run *state) {
    if (state->report || state->options->profile_out) cli_defer_stopping(state->store);
    if (state->report) wj_report_mark_loaded(state->report, state->engine);
    int status = execute(state);
    if (state->report) wj_report_stop(state->report, state->engine);
    wj_engine_save_cache(state->engine);
    int reported = state->report ? write_report(state, status) : CLI_SUCCESS;
    int saved = state->may_save_profile ? cli_save_profile(state->options, main_module(state)) : CLI_SUCCESS;
    cli_resume_stopping();
    return status != CLI_SUCCESS ? status : saved != CLI_SUCCESS ? saved : reported;
}

int cli_run(cli_session *session) {
    const cli_options *options = session->options;
    run state = {.engine = session->engine, .options = options, .report = session->report};
    int status = cli_check_outputs(options);
    if (status == CLI_SUCCESS) status = load_modules(&state);
    if (status == CLI_SUCCESS) status = prepare_call(&state);
    if (status == CLI_SUCCESS) warn_of_lost_option(&state);
    if (status == CLI_SUCCESS) status = cli_use_profile(options, main_module(&state), &state.may_save_profile);
    if (status == CLI_SUCCESS) status = cli_report(wj_store_new(state.engine, &state.store));
    if (status == CLI_SUCCESS) status = define_imports(&state);
    if (status == CLI_SUCCESS) status = execute_and_save(&state);

    /* The store keeps each module that it instantiated, so this waits for no compilation. */
    for (size_t position = 0; position < state.module_count; position++) wj_module_free(state.modules[position]);
    cli_component_free(&state.component);
    free(state.modules);
    free(state.arguments);
    session->store = state.store;
    return status;
}
