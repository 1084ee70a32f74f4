/* Puts compilations into words. */
#include "core/tier/listeners.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/shortage.h"
#include "core/execute/switch.h"
#include "core/loader/loader.h"
#include "core/objects/module.h"
#include "core/types/signature.h"

enum { LONGEST_DUMPED_NAME = 4096, LONGEST_WARNING = 4096 };

/* For one of the config's callbacks; the others are NULL. */
typedef struct news {
    const wj_config *config;
    const wj_compile_event *event;
    const char *dump, *warning;
    const char *of_cache, *module;
} news;

static wj_error *call_listener(void *data, wj_instance *instance, wj_slot *slots) {
    (void)instance;
    (void)slots;
    const news *item = data;
    const wj_config *config = item->config;
    if (item->event && config->on_compile) config->on_compile(config->callback_data, item->event);
    if (item->dump && config->on_dump) config->on_dump(config->callback_data, item->dump);
    if (item->warning && config->on_warning) config->on_warning(config->callback_data, item->warning);
    if (item->of_cache) config->on_cache(config->callback_data, item->module, item->of_cache);
    return NULL;
}

static void tell(wj_listeners *listeners, news item) {
    item.config = listeners->config;
    pthread_mutex_lock(&listeners->lock);
    if (!listeners->silenced) wj_run_host_code(item.config, (wj_work){.function = call_listener, .data = &item});
    pthread_mutex_unlock(&listeners->lock);
}

static void describe_cause(const wj_job *job, char *cause, size_t capacity) {
    static const char *const RENEWALS[] = {
        [WJ_LEFT_OFTEN] = "new paths", [WJ_STAYED_HOT] = "stayed hot", [WJ_SURPRISED] = "change of phase"};
    if (job->renewal)
        snprintf(cause, capacity, "%s", RENEWALS[job->renewal]);
    else if (job->recalled || job->is_chore || job->for_exit)
        snprintf(cause, capacity, "%s",
                 job->recalled   ? "an earlier run"
                 : job->is_chore ? "for the cache"
                                 : "exit from cached code");
    else if (job->loop_offset)
        snprintf(cause, capacity, "hot loop at offset %#x", job->loop_offset);
    else if (job->saved)
        snprintf(cause, capacity, "saved profile");
    else if (job->call)
        snprintf(cause, capacity, "call %" PRIu64, job->call);
    else
        snprintf(cause, capacity, "%s", job->from ? "hot loop" : "call after a hot loop");
}

void wj_tell_compilation(wj_listeners *listeners, const wj_job *job, wj_compile_event event) {
    char name[WJ_NAME_CAPACITY];
    char backend[WJ_NAME_CAPACITY];
    char cause[64];
    describe_cause(job, cause, sizeof cause);
    event.owner = wj_module_of(job->function->module);
    event.module = event.owner->name;
    event.function = wj_function_name(job->function, name);
    event.function_index = job->function->index;
    event.type = wj_signature_pin(job->function->type);
    event.tier = job->tier;
    event.at_loop = job->from != NULL;
    event.backend = wj_text_escape(event.backend, backend, sizeof backend);
    event.cause = cause;
    event.duration_ns = wj_now_ns() - event.start_ns;
    event.start_ns -= listeners->origin_ns;
    event.wasm_bytes = job->function->body_size;
    tell(listeners, (news){.event = &event});
}

/* A demangled name may be given without its parameters, or cut short as a backtrace shows it. */
static bool names_match(const char *wanted, const char *name) {
    size_t size = strlen(wanted), dots = strlen("...");
    if (size > dots && strcmp(wanted + size - dots, "...") == 0) return strncmp(wanted, name, size - dots) == 0;
    return strncmp(wanted, name, size) == 0 && (name[size] == '\0' || name[size] == '(');
}

static bool is_called(const wj_function *function, const char *wanted) {
    char name[LONGEST_DUMPED_NAME];
    wj_function_name(function, name);
    if (strcmp(wanted, name) == 0 || (wanted[0] == '$' && strcmp(wanted + 1, name) == 0)) return true;
    snprintf(name, sizeof name, "%u", function->index);
    return strcmp(wanted, name) == 0 || names_match(wanted, wj_function_plain_name(function, name, sizeof name));
}

bool wj_wants_dump(const wj_listeners *listeners, const wj_function *function) {
    const char *wanted = listeners->config->dump_function, *module = wj_module_of(function->module)->name;
    if (!listeners->config->on_dump) return false;
    if (!wanted) return true;
    size_t size = strlen(module);
    bool names_module = strncmp(wanted, module, size) == 0 && wanted[size] == ':';
    return is_called(function, wanted) || (names_module && is_called(function, wanted + size + 1));
}

void wj_tell_dump(wj_listeners *listeners, const wj_function *function, const char *title, const char *body) {
    char name[WJ_NAME_CAPACITY];
    char *text = NULL;
    if (asprintf(&text, ";; %s:%s, %s\n%s", wj_module_of(function->module)->name, wj_function_name(function, name),
                 title, body) < 0)
        return;
    tell(listeners, (news){.dump = text});
    free(text);
}

void wj_tell_warning(wj_listeners *listeners, const char *cause) {
    if (__atomic_exchange_n(&listeners->has_warned, true, __ATOMIC_RELAXED)) return;
    char text[LONGEST_WARNING];
    snprintf(text, sizeof text, "hot code is running slowly: %s", cause);
    tell(listeners, (news){.warning = text});
}

void wj_tell_cache(wj_listeners *listeners, const char *module, const char *message) {
    if (listeners->config->on_cache) tell(listeners, (news){.of_cache = message, .module = module});
}

void wj_tell_unsafe_cache(wj_listeners *listeners, const char *cause) {
    if (__atomic_exchange_n(&listeners->has_warned_of_cache, true, __ATOMIC_RELAXED)) return;
    wj_error *error = wj_file_error(WJ_ERROR_FILE, listeners->config->cache_folder, cause);
    tell(listeners, (news){.warning = wj_error_message(error)});
    wj_error_free(error);
}

void wj_tell_perf(const wj_job *job, const void *start, uint32_t size) {
    char path[64];
    char name[WJ_NAME_CAPACITY];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file < 0) return;
    sigset_t mask = wj_hold_file_size_signal();
    dprintf(file, "%" PRIxPTR " %x %s:%s [%s%s]\n", (uintptr_t)start, size, wj_module_of(job->function->module)->name,
            wj_function_name(job->function, name), wj_tier_title(job->tier), job->from ? "-OSR" : "");
    wj_drop_file_size_signal(&mask);
    close(file);
}

void wj_listeners_silence(wj_listeners *listeners) {
    pthread_mutex_lock(&listeners->lock);
    listeners->silenced = true;
    pthread_mutex_unlock(&listeners->lock);
}
