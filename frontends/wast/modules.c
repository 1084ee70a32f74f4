/* A script's modules: loading each form, instantiating, and naming them.
 *
 * A module's record is bound to its names before it loads. So a command that uses a module that failed fails too, and
 * never reaches an older one; and a skip passes on to whatever uses or imports the module, with the feature's name. */
#include <stdio.h>

#include "core/base/error.h"
#include "core/objects/module.h"
#include "frontends/wast/script.h"
#include "frontends/wat/wat.h"

#define uthash_malloc(size) wj_arena_alloc(lasting(script), 1, size)
#define uthash_free(memory, size) ((void)0)
#include <uthash.h>

struct wast_binding {
    wast_module *module;
    UT_hash_handle hh;
};

static const wj_name LATEST = {"", 0};

/* Running out of memory there ends the command, as it does in the command's own arena. */
static wj_arena *lasting(wast_script *script) {
    script->lasting.failed = script->reader.arena.failed;
    return &script->lasting;
}

/* ---- Names. */

static wast_binding *find_binding(wast_script *script, wast_space space, wj_name name) {
    wast_binding *binding = NULL;
    HASH_FIND(hh, script->names[space], name.bytes, name.size, binding);
    return binding;
}

static void bind(wast_script *script, wast_space space, wj_name name, wast_module *module) {
    wast_binding *binding = find_binding(script, space, name);
    if (!binding) {
        const char *key = memcpy(WJ_NEW(lasting(script), char, name.size), name.bytes, name.size);
        /* An addition that runs out of memory leaves the table half changed, so the table is dropped with it. */
        wast_binding *table = script->names[space];
        script->names[space] = NULL;
        binding = WJ_NEW(lasting(script), wast_binding, 1);
        HASH_ADD_KEYPTR(hh, table, key, name.size, binding);
        script->names[space] = table;
    }
    binding->module = module;
}

static void bind_as_latest(wast_script *script, wast_space space, wj_name name) {
    bind(script, space, name, script->subject);
    bind(script, space, LATEST, script->subject);
}

static wast_module *find_module(wast_script *script, wast_space space, wj_name name) {
    wast_binding *binding = find_binding(script, space, name);
    if (binding) return binding->module;
    char shown[WAT_SHOWN_NAME];
    if (name.size == 0) wast_fail(script, "no module comes before this command");
    wast_fail(script, "unknown module $%s", wj_name_escape(name, shown, sizeof shown));
}

static void skip_if_skipped(wast_script *script, const wast_module *used) {
    if (!used->lacks[0]) return;
    if (script->subject) memcpy(script->subject->lacks, used->lacks, sizeof used->lacks);
    wat_fail(&script->reader, WJ_ERROR_UNSUPPORTED, WJ_NONE, "depends on line %u, where %s", used->line, used->lacks);
}

static void require_usable(wast_script *script, const wast_module *used, bool is_usable) {
    skip_if_skipped(script, used);
    if (!is_usable) wast_fail(script, "needs the module at line %u, which failed", used->line);
}

const wast_module *wast_read_instance(wast_script *script) {
    wast_module *used = find_module(script, WAST_INSTANCES, wat_accept_id(&script->reader));
    require_usable(script, used, used->instance || used->component_instance);
    if (used->is_foreign) wast_fail(script, "the module belongs to another thread, which shares only its memories");
    return used;
}

void wast_share_instance(wast_script *script, wast_script *thread) {
    wj_name name = wat_accept_id(&script->reader);
    const wast_module *used = find_module(script, WAST_INSTANCES, name);
    require_usable(script, used, used->instance != NULL);
    thread->reader.arena.failed = script->reader.arena.failed;
    wast_module *copy = WJ_NEW(lasting(thread), wast_module, 1);
    *copy = (wast_module){.line = used->line, .instance = used->instance, .is_foreign = true};
    bind(thread, WAST_INSTANCES, name, copy);
}

static wj_error *define_shared_memories(wj_store *store, wj_name name, wj_instance *instance) {
    wj_error *error = NULL;
    const wj_extern_info *export = NULL;
    for (size_t i = 0; !error && (export = wj_module_export(wj_module_of(instance->module), i)); i++) {
        wj_extern memory;
        if (export->limits.is_shared && wj_instance_export(instance, export->name, &memory))
            error = wj_define_extern(store, name, export->name, memory);
    }
    return error;
}

void wast_run_register(wast_script *script) {
    wj_name name = wat_read_name(&script->reader);
    wast_module *used = find_module(script, WAST_INSTANCES, wat_accept_id(&script->reader));
    wat_expect_close(&script->reader);
    bind(script, WAST_REGISTERED, name, used);
    if (used->component_instance) wast_fail(script, "a component cannot be registered");
    require_usable(script, used, used->instance != NULL);
    script->outcome =
        (used->is_foreign ? define_shared_memories : wj_define_instance)(script->store, name, used->instance);
    wast_require_success(script);
}

/* ---- Loading and instantiating. */

static void begin_subject(wast_script *script) {
    wast_module *subject = WJ_NEW_ZEROED(lasting(script), wast_module, 1);
    subject->line = script->line;
    subject->previous = script->newest;
    script->subject = script->newest = subject;
}

/* Reads the rest of a module that was opened at `start`, and loads it as the subject. */
static void load(wast_script *script, uint32_t start) {
    wat_reader *reader = &script->reader;
    wj_module **module = &script->subject->module;
    bool is_binary = wat_accept(reader, "binary");
    if (!is_binary && !wat_accept(reader, "quote")) {
        while (reader->token.kind == WAT_OPEN) {
            uint32_t field = reader->token.position;
            wat_advance(reader);
            wat_skip_form(reader, field);
        }
        uint32_t end = reader->token.position + 1;
        if (reader->token.kind == WAT_END) wat_skip_form(reader, start);
        wat_expect_close(reader);
        script->outcome = wj_wat_load_part(script->engine, &script->source, start, end, module);
        return;
    }
    wj_name bytes = wat_read_strings(reader);
    wat_expect_close(reader);
    wat_source quoted = {.text = bytes.bytes, .size = (uint32_t)bytes.size};
    script->outcome = is_binary ? wj_module_load_binary(script->engine, bytes.bytes, bytes.size, NULL, module)
                                : wj_wat_load_part(script->engine, &quoted, 0, quoted.size, module);
    /* The error's place lies within the strings, and means nothing in the script. */
    if (script->outcome) wj_error_at(script->outcome, WJ_NONE, WJ_NONE);
}

static void load_component(wast_script *script) {
    wat_reader *reader = &script->reader;
    if (!wat_accept(reader, "binary")) wat_fail(reader, WJ_ERROR_UNSUPPORTED, WJ_NONE, WAT_COMPONENT_ADVICE);
    wj_name bytes = wat_read_strings(reader);
    wat_expect_close(reader);
    script->outcome = wj_component_load(script->engine, bytes.bytes, bytes.size, NULL, &script->subject->component);
    if (script->outcome) wj_error_at(script->outcome, WJ_NONE, WJ_NONE);
}

static void instantiate(wast_script *script, const wast_module *definition) {
    wj_module *module = definition->module;
    if (!module) {
        script->outcome =
            wj_component_instantiate(script->store, definition->component, &script->subject->component_instance);
        return;
    }
    const wj_extern_info *import = NULL;
    for (size_t i = 0; (import = wj_module_import(module, i)) != NULL; i++) {
        wast_binding *provider = find_binding(script, WAST_REGISTERED, import->module);
        if (provider) require_usable(script, provider->module, provider->module->instance != NULL);
    }
    wj_instance *instance = NULL;
    script->outcome = wj_instantiate(script->store, module, &instance);
    if (!script->outcome) script->subject->instance = instance;
}

/* A skipped module would have written its segments to the tables and memories that it imports, or run its start
 * function. The modules that provide those are now not as the script expects, so they count as skipped too. */
static void skip_providers(wast_script *script, uint32_t start) {
    wat_reader *reader = &script->reader;
    WJ_ARRAY(wast_binding *) providers = {0};
    bool writes = false;
    wat_token resume = reader->token;
    for (wat_seek(reader, start); reader->token.position < resume.position;) {
        writes |= wat_at_form(reader, "data") || wat_at_form(reader, "elem") || wat_at_form(reader, "start");
        if (wat_accept_form(reader, "import") && reader->token.kind == WAT_STRING)
            WJ_PUSH(&reader->arena, providers, find_binding(script, WAST_REGISTERED, wat_read_name(reader)));
        else if (reader->token.position < resume.position)
            wat_advance(reader);
    }
    for (uint32_t i = 0; writes && i < providers.count; i++) {
        wast_module *provider = providers.items[i] ? providers.items[i]->module : NULL;
        if (!provider || provider->lacks[0]) continue;
        provider->line = script->line;
        (void)snprintf(provider->lacks, sizeof provider->lacks, "%s", wj_error_message(script->outcome));
    }
}

/* After (module instance. With one name, that is the definition's. */
static void instantiate_definition(wast_script *script, bool is_command) {
    wat_reader *reader = &script->reader;
    wj_name name = reader->next.kind == WAT_ID ? wat_accept_id(reader) : LATEST;
    if (is_command) bind_as_latest(script, WAST_INSTANCES, name);
    wast_module *definition = find_module(script, WAST_DEFINITIONS, wat_accept_id(reader));
    wat_expect_close(reader);
    require_usable(script, definition, definition->module || definition->component);
    instantiate(script, definition);
}

/* Only a command of its own names its module; one inside an assertion does not. */
static void run_module(wast_script *script, bool is_command, bool wants_instance) {
    wat_reader *reader = &script->reader;
    uint32_t start = reader->token.position;
    bool is_component = wat_accept_form(reader, "component");
    if (!is_component) wat_expect_form(reader, "module");
    begin_subject(script);
    if (wat_accept(reader, "instance")) {
        instantiate_definition(script, is_command);
        return;
    }
    if (wat_accept(reader, "definition") && is_command) wants_instance = false;
    wj_name name = wat_accept_id(reader);
    if (is_command) bind_as_latest(script, WAST_DEFINITIONS, name);
    if (is_command && wants_instance) bind_as_latest(script, WAST_INSTANCES, name);
    if (is_component)
        load_component(script);
    else
        load(script, start);
    if (script->outcome) script->subject->module = NULL;
    if (wants_instance && !script->outcome)
        instantiate(script, script->subject);
    else if (wants_instance && wj_error_get_kind(script->outcome) == WJ_ERROR_UNSUPPORTED)
        skip_providers(script, start);
}

void wast_run_module(wast_script *script) {
    run_module(script, true, true);
    wast_require_success(script);
}

void wast_try_module(wast_script *script, bool wants_instance) { run_module(script, false, wants_instance); }

void wast_run_bare_module(wast_script *script) {
    wat_source *source = &script->source;
    wj_module *module = NULL;
    begin_subject(script);
    script->outcome = wj_wat_load_part(script->engine, source, 0, source->size, &module);
    wast_require_success(script);
    script->subject->module = module;
    instantiate(script, script->subject);
    wast_require_success(script);
}

void wast_free_modules(wast_script *script) {
    for (wast_module *made = script->newest; made; made = made->previous) {
        wj_module_free(made->module);
        wj_component_free(made->component);
    }
    free(script->shown);
    wj_arena_free(&script->lasting);
}
