/* Calls a component's wasi:cli/run, or the export that --invoke names: 'add(1, 2)' or 'demo:math/ops#add(1, 2)'. */
#include "frontends/cli/component.h"

#include "frontends/cli/messages.h"
#include "frontends/component/component.h"
#include "frontends/component/wave.h"

enum { MOST_EXPORTS_LISTED = 100, TYPE_CAPACITY = 400 };

static const char RUN[] = "wasi:cli/run@0.2#run";

/* An exported function. */
typedef struct callable {
    wj_name interface; /* empty outside any */
    const wj_wit_member *member;
} callable;

typedef struct callables {
    callable *items;
    size_t count, capacity;
} callables;

bool cli_component_imports(const cli_component *component, const char *prefix) {
    const wj_wit_member *import;
    for (size_t i = 0; (import = wj_wit_type_member(wj_component_imports(component->loaded), i)); i++)
        if (import->name.size >= strlen(prefix) && memcmp(import->name.bytes, prefix, strlen(prefix)) == 0) return true;
    return false;
}

wj_module *cli_component_main_module(const cli_component *component) {
    wj_module *module, *largest = NULL;
    for (size_t i = 0, size = 0, most = 0; (module = wj_component_module(component->loaded, i, &size)); i++) {
        if (size > most) largest = module;
        if (size > most) most = size;
    }
    return largest;
}

/* ---- What to call. */

static bool is_of_kind(const wj_wit_member *member, wj_wit_kind kind) {
    return !member->is_type && wj_wit_type_kind(member->type) == kind;
}

static void add_functions(callables *list, wj_name interface, const wj_wit_type *instance) {
    const wj_wit_member *member;
    for (size_t i = 0; (member = wj_wit_type_member(instance, i)); i++) {
        if (!is_of_kind(member, WJ_WIT_FUNC)) continue;
        if (list->count == list->capacity) {
            list->capacity = 2 * list->capacity + 1;
            list->items = cli_allocated(reallocarray(list->items, list->capacity, sizeof *list->items));
        }
        list->items[list->count++] = (callable){interface, member};
    }
}

static callables list_functions(const wj_component *component) {
    callables list = {0};
    const wj_wit_type *exports = wj_component_exports(component);
    add_functions(&list, (wj_name){"", 0}, exports);
    const wj_wit_member *member;
    for (size_t i = 0; (member = wj_wit_type_member(exports, i)); i++)
        if (is_of_kind(member, WJ_WIT_INSTANCE)) add_functions(&list, member->name, member->type);
    return list;
}

static bool are_equal(wj_name a, wj_name b) { return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0; }

/* Higher for a closer fit, and 0 for none. The interface, and its version, may be left out. */
static int rank(const callable *candidate, wj_name wanted) {
    const char *mark = memchr(wanted.bytes, '#', wanted.size), *name = mark ? mark + 1 : wanted.bytes;
    wj_name interface = {wanted.bytes, mark ? (size_t)(mark - wanted.bytes) : 0}, has = candidate->interface;
    if (!are_equal(candidate->member->name, (wj_name){name, (size_t)(wanted.bytes + wanted.size - name)})) return 0;
    if (are_equal(has, interface)) return 2;
    const char *version = memchr(has.bytes, '@', has.size);
    return !mark || wj_interfaces_are_compatible(has, interface) ||
           (version && are_equal((wj_name){has.bytes, (size_t)(version - has.bytes)}, interface));
}

static void print_export(const callable *function) {
    char interface[CLI_NAME_CAPACITY], name[CLI_NAME_CAPACITY], type[TYPE_CAPACITY];
    fprintf(stderr, "  %s%s%s: %s\n", wj_name_escape(function->interface, interface, sizeof interface),
            function->interface.size ? "#" : "", wj_name_escape(function->member->name, name, sizeof name),
            wj_wit_type_text(function->member->type, type, sizeof type));
}

static int print_exports(callables list) {
    for (size_t i = 0; i < list.count && i < MOST_EXPORTS_LISTED; i++) print_export(&list.items[i]);
    if (list.count > MOST_EXPORTS_LISTED) fprintf(stderr, "  ... and %zu more\n", list.count - MOST_EXPORTS_LISTED);
    return CLI_USAGE;
}

/* Leaves only the best fits in the list, or all if none fits. Returns whether any does. */
static bool keep_best(callables *list, wj_name wanted) {
    int best = 0;
    for (size_t i = 0; i < list->count; i++)
        if (rank(&list->items[i], wanted) > best) best = rank(&list->items[i], wanted);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (rank(&list->items[i], wanted) == best) list->items[kept++] = list->items[i];
    list->count = kept;
    return best > 0;
}

static const wj_wit_type *result_of(const wj_wit_type *func) { return wj_wit_type_member(func, 1)->type; }

static int read_call(cli_component *component, const cli_options *options, callables *list) {
    const char *call = options->invoke ? options->invoke : RUN;
    wj_name name = {call, strcspn(call, "( ")};
    if (!keep_best(list, name)) {
        cli_fail(CLI_USAGE, "%s exports no function named '%.*s'%s", options->input, (int)name.size, call,
                 list->count ? "; --invoke can call these:" : ", nor any other");
        return print_exports(*list);
    }
    if (list->count > 1) {
        cli_fail(CLI_USAGE, "'%.*s' could be any of these; give its whole name:", (int)name.size, call);
        return print_exports(*list);
    }
    const callable *callee = list->items;
    const char *arguments = call[name.size] ? call + name.size : "()";
    wj_error *error = wj_wave_read_arguments(&component->arena, arguments, callee->member->type, &component->arguments);
    if (error) {
        cli_fail(CLI_USAGE, "in the arguments of '%.*s': %s", (int)name.size, call, wj_error_message(error));
        wj_error_free(error);
        return print_exports(*list);
    }
    wj_name interface = callee->interface, function = callee->member->name;
    if (interface.size) component->interface = cli_format("%.*s", (int)interface.size, interface.bytes);
    component->function = cli_format("%.*s", (int)function.size, function.bytes);
    return CLI_SUCCESS;
}

int cli_component_prepare(cli_component *component, const cli_options *options) {
    if (options->preloads.count)
        return cli_fail(CLI_USAGE, "--preload is for core modules, and %s is a component", options->input);
    if ((options->profile_in || options->profile_out) && !cli_component_main_module(component))
        return cli_fail(CLI_USAGE, "%s has no core module, and so no profile", options->input);
    callables list = list_functions(component->loaded);
    int status = read_call(component, options, &list);
    free(list.items);
    return status;
}

/* ---- Running. */

static int refuse_to_link(wj_error *error) {
    bool lacks_http =
        wj_error_get_kind(error) == WJ_ERROR_UNLINKABLE && strstr(wj_error_message(error), "\"wasi:http/");
    int status = cli_report(error);
    if (lacks_http)
        cli_fail(status,
                 "wjit does not support wasi:http; if the component never uses it, --trap-unknown-imports runs it");
    return status;
}

int cli_component_execute(const cli_component *component, const cli_options *options, wj_store *store) {
    wj_component_instance *instance = NULL;
    wj_error *error = options->trap_unknown_imports ? wj_define_trapping_interfaces(store) : NULL;
    if (!error) error = wj_component_instantiate(store, component->loaded, &instance);
    if (error) return refuse_to_link(error);
    const wj_component_func *func = wj_component_instance_func(instance, component->interface, component->function);
    wj_wit_value result = {0};
    for (uint32_t round = 0; round < options->repeat && !error; round++)
        error = wj_component_call(func, component->arguments.items, component->arguments.count, &result);
    if (error) return cli_report(error);
    if (!options->invoke) return result.kind == WJ_WIT_RESULT && result.index ? CLI_FAILURE : CLI_SUCCESS;
    const wj_wit_type *type = result_of(wj_component_func_type(func));
    if (type) wj_wave_write(stdout, type, &result);
    puts(type ? "" : "()");
    return CLI_SUCCESS;
}

void cli_component_free(cli_component *component) {
    wj_component_free(component->loaded);
    wj_arena_free(&component->arena);
    free(component->interface);
    free(component->function);
}
