/* Makes and frees engines. */
#include "core/engine/engine.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "core/base/error.h"
#include "core/engine/frontend.h"
#include "core/execute/stack.h"
#include "core/execute/x64/processor.h"
#include "core/objects/memory.h"
#include "core/tier/policy.h"

/* 50,000 calls that each change tier need over 20 MiB in an optimized build, and more in any other. */
enum { DEFAULT_MAX_STACK = 64 << 20 };

/* As much as a host function is sure of on the guest's stack. */
enum { DEFAULT_HOST_STACK = 512 << 10 };

/* Below this limit, reservations of 8 GiB for each memory would soon run out. */
static const uint64_t ample_address_space = 1ULL << 40;

const char *wj_version(void) { return WJIT_VERSION; }

const wj_config *wj_engine_config(const wj_engine *engine) { return &engine->config; }

/* In padding at the end, a later field would leave the size as it is, and would read an older program's garbage. */
_Static_assert(sizeof(wj_config) == offsetof(wj_config, on_cache) + sizeof(void *), "wj_config ends in padding");

static wj_error *check_config(const wj_config *config) {
    if (config->size < offsetof(wj_config, callback_data) + sizeof config->callback_data)
        return wj_error_new(WJ_ERROR_USAGE, "the config has no valid size: start from WJ_CONFIG_INIT");
    for (size_t at = offsetof(wj_config, reserved); at < config->size; at++)
        if (((const char *)config)[at] && (at < offsetof(wj_config, recompile_threshold) || at >= sizeof *config))
            return wj_error_new(WJ_ERROR_UNSUPPORTED, "the config sets a field that wjit " WJIT_VERSION " lacks");
    const char *field = NULL;
    if ((unsigned)config->only_tier >= WJ_TIER_COUNT) field = "only_tier";
    if ((unsigned)config->features > WJ_FEATURES_2_0) field = "features";
    if ((unsigned)config->bounds > WJ_BOUNDS_EXPLICIT) field = "bounds";
    return field ? wj_error_new(WJ_ERROR_USAGE, "the config's %s is out of range", field) : NULL;
}

static uint32_t threshold(uint32_t given, uint32_t usual) {
    if (given == 0) return usual;
    return given > INT32_MAX ? INT32_MAX : given;
}

static void fill_defaults(wj_engine *engine) {
    wj_config *config = &engine->config;
    struct rlimit limit;
    engine->small_address_space = getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < ample_address_space;
    config->call_threshold = threshold(config->call_threshold, WJ_DEFAULT_CALL_THRESHOLD);
    config->osr_threshold = threshold(config->osr_threshold, WJ_DEFAULT_OSR_THRESHOLD);
    config->recompile_threshold = threshold(config->recompile_threshold, WJ_DEFAULT_RECOMPILE_THRESHOLD);
    config->sync_compile |= config->gdb; /* see wj_views_refresh */
    if (config->max_stack == 0) config->max_stack = DEFAULT_MAX_STACK;
    if (config->host_stack == 0) config->host_stack = DEFAULT_HOST_STACK;
    if (config->cache_limit == 0) config->cache_limit = WJ_DEFAULT_CACHE_LIMIT;
    if (config->max_memory == 0) config->max_memory = UINT64_MAX;
    if (config->bounds == WJ_BOUNDS_AUTO)
        config->bounds = engine->small_address_space ? WJ_BOUNDS_EXPLICIT : WJ_BOUNDS_GUARDED;
}

static const char *copy_string(const char *text, bool *failed) {
    char *copy = text ? strdup(text) : NULL;
    if (text && !copy) *failed = true;
    return copy;
}

static const char *const *copy_strings(const char *const *texts, bool *failed) {
    if (!texts) return NULL;
    size_t count = 0;
    while (texts[count]) count++;
    const char **copies = calloc(count + 1, sizeof *copies);
    if (!copies) *failed = true;
    for (size_t i = 0; i < count && !*failed; i++) copies[i] = copy_string(texts[i], failed);
    return copies;
}

/* Even after a failure, no pointer to one of the caller's strings is left. */
static bool own_strings(wj_config *config) {
    bool failed = false;
    for (int tier = 0; tier < WJ_TIER_COUNT; tier++)
        config->backends[tier] = copy_string(config->backends[tier], &failed);
    config->backend_path = copy_string(config->backend_path, &failed);
    config->dump_function = copy_string(config->dump_function, &failed);
    config->cache_folder = copy_string(config->cache_folder, &failed);
    config->backend_options = copy_strings(config->backend_options, &failed);
    return !failed;
}

static void free_strings(wj_config *config) {
    for (int tier = 0; tier < WJ_TIER_COUNT; tier++) free((void *)config->backends[tier]);
    free((void *)config->backend_path);
    free((void *)config->dump_function);
    free((void *)config->cache_folder);
    for (const char *const *option = config->backend_options; option && *option; option++) free((void *)*option);
    free((void *)config->backend_options);
}

wj_error *wj_engine_new(const wj_config *config, wj_engine **engine) {
    static const wj_config defaults = WJ_CONFIG_INIT;
    *engine = NULL;
    if (!config) config = &defaults;
    if (!wj_processor_is_v2())
        return wj_error_new(WJ_ERROR_UNSUPPORTED,
                            "this processor is too old: wjit needs x86-64-v2 (SSE4.2 and POPCNT)");
    wj_error *error = check_config(config);
    if (error) return error;

    /* On Linux a zeroed mutex or condition variable is ready for use, and holds nothing to free. */
    wj_engine *made = calloc(1, sizeof *made);
    if (!made) return wj_error_out_of_memory();
    memcpy(&made->config, config, config->size < sizeof *config ? config->size : sizeof *config);
    made->config.size = sizeof *config;
    wj_controller_init(&made->controller, &made->config, &made->loader);
    fill_defaults(made);
    error = own_strings(&made->config) ? wj_loader_start(&made->loader, &made->config) : wj_error_out_of_memory();
    if (!error) error = wj_announcer_open(&made->controller.announcer, &made->config);
    if (error) {
        made->loader.states.are_finished = true; /* there was no run */
        wj_engine_free(made);
        return error;
    }
    wj_cache_init(&made->cache, &made->loader, wj_processor_features());
    *engine = made;
    return NULL;
}

void wj_engine_free(wj_engine *engine) {
    if (!engine) return;
    wj_controller_dispose(&engine->controller);
    wj_error_free(wj_engine_finish(engine));
    wj_cache_dispose(&engine->cache);
    wj_code_map_dispose(&engine->code_map);
    wj_memory_free_spares(&engine->spare_memories);
    wj_stack_free_spares(&engine->spare_stacks, engine->config.max_stack);
    wj_close_plugins(engine);
    wj_loader_free(&engine->loader);
    wj_library_close(&engine->demangler.library);
    wj_library_close(&engine->controller.announcer.library);
    wj_signatures_free(&engine->signatures);
    free_strings(&engine->config);
    free(engine);
}

wj_error *wj_engine_finish(wj_engine *engine) { return wj_backends_finish(&engine->loader.states); }

void wj_engine_silence(wj_engine *engine) { wj_listeners_silence(&engine->controller.listeners); }

void wj_engine_list_backends(wj_engine *engine, void (*visit)(void *data, const wj_backend_info *backend), void *data) {
    wj_loader_list(&engine->loader, visit, data);
}

char *wj_name_demangle(wj_engine *engine, wj_name name, char *buffer, size_t capacity) {
    return wj_demangle(&engine->demangler, name, buffer, capacity);
}

const wj_functype *wj_engine_intern_type(wj_engine *engine, const wj_type *params, uint32_t param_count,
                                         const wj_type *results, uint32_t result_count,
                                         const wj_refinement *refinements) {
    return wj_signatures_intern(&engine->signatures, params, param_count, results, result_count, refinements);
}

bool wj_engine_intern_group(wj_engine *engine, const wj_draft_type *drafts, uint32_t count, const wj_deftype **types) {
    return wj_signatures_intern_group(&engine->signatures, drafts, count, types);
}

void wj_engine_release_types(wj_engine *engine, const wj_functype *const *types, size_t count) {
    wj_signatures_release(&engine->signatures, types, count);
}
