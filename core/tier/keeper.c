/* Decides whether a module is worth an entry, and saves to it in a small share of the time that the module has run. */
#include "core/tier/keeper.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <utlist.h>

#include "core/base/clock.h"
#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/base/thread.h"
#include "core/tier/controller.h"
#include "core/tier/record.h"

/* Rough costs, in nanoseconds: for each byte of Wasm, and to open an entry and load its backend. */
enum { VALIDATING_NS = 4, TRANSLATING_NS = 35, OPTIMIZING_NS = 250, COPYING_NS = 1, OPENING_NS = 400000 };

enum {
    TIME_SHARE = 25,                /* of a run, that may be spent in waiting for a copy or a compilation */
    LEAST_COPIED_AHEAD = 512 << 10, /* bytes of a module whose copy is made by a thread, while it runs */
    LEAST_IMAGE = 256 << 10,        /* less is copied to a memory as fast as it is checked and mapped */
    COPIER_STACK = 256 << 10,
    MESSAGE_CAPACITY = 512,
};

static void tell(const wj_keeper *keeper, const char *what, const char *why) {
    char message[MESSAGE_CAPACITY];
    snprintf(message, sizeof message, "%s%s%s", what, why ? ": " : "", why ? why : "");
    wj_tell_cache(&keeper->module->controller->listeners, keeper->module->name, message);
}

/* What an entry would have spared this run so far, against what it costs. */
static bool is_worth_an_entry(const wj_keeper *keeper) {
    uint64_t spared_ns = (uint64_t)VALIDATING_NS * keeper->module->code_bytes;
    for (const wj_history *history = wj_latest_history(keeper->module); history; history = history->earlier) {
        const wj_core_code *latest = __atomic_load_n(&history->codes, __ATOMIC_ACQUIRE);
        uint64_t each_ns = !latest ? 0 : latest->abi.tier == WJ_TIER0 ? TRANSLATING_NS : OPTIMIZING_NS;
        spared_ns += each_ns * history->function->body_size;
    }
    return spared_ns > OPENING_NS + COPYING_NS * keeper->entry->module.size;
}

static void fill_image(void *module, uint64_t from, uint64_t size, uint8_t *zeros) {
    wj_image_fill(module, from, size, zeros);
}

static uint64_t image_size(wj_module *module) {
    uint64_t data_bytes = 0;
    for (uint32_t i = 0; i < module->definition->data_count; i++) data_bytes += module->definition->datas[i].size;
    return data_bytes >= LEAST_IMAGE ? wj_image_size(module) : 0;
}

static void create_file(wj_keeper *keeper) {
    wj_module *module = keeper->module;
    wj_entry_plan plan = {module->name, image_size(module), fill_image, module, &keeper->deadline_ns};
    keeper->copy_result = wj_entry_create(keeper->entry, &plan);
}

static void *create_file_meekly(void *keeper) {
    wj_give_way();
    create_file(keeper);
    return NULL;
}

static void use_entry(wj_keeper *keeper) {
    wj_module *module = keeper->module;
    uint64_t offset = 0;
    int file =
        wj_entry_take_image(keeper->entry, keeper->entry->header.image_size ? wj_image_size(module) : 0, &offset);
    if (file >= 0) wj_image_adopt(module, file, offset);
    const wj_config *config = module->controller->config;
    if (!config->only || config->only_tier == WJ_TIER1)
        wj_entry_read_records(keeper->entry, module->info.function_count);
    wj_agenda_start(&keeper->agenda, module);
    tell(keeper, "using its entry", NULL);
}

static void plan_entry(wj_keeper *keeper) {
    wj_entry *entry = keeper->entry;
    wj_controller *controller = keeper->module->controller;
    if (wj_cache_is_unsafe(entry->cache)) {
        entry->is_barred = true;
        entry->objection = WJ_UNSAFE_FOLDER;
        wj_tell_unsafe_cache(&controller->listeners, WJ_UNSAFE_FOLDER);
    }
    tell(keeper, entry->objection ? "its entry is not used" : "it has no entry yet", entry->objection);
    if (!entry->is_barred) entry->objection = NULL;
    if (entry->is_barred || entry->module.size < LEAST_COPIED_AHEAD || controller->config->sync_compile) return;
    keeper->is_copying = wj_spare_cores() > 0 && is_worth_an_entry(keeper) &&
                         wj_start_thread(&keeper->copier, COPIER_STACK, create_file_meekly, keeper);
}

void wj_keeper_start(wj_module *module) {
    wj_keeper *keeper = module->keeper = malloc(sizeof *keeper);
    if (!keeper) return;
    *keeper = (wj_keeper){.module = module, .entry = module->definition->entry, .deadline_ns = UINT64_MAX};
    (keeper->entry->map ? use_entry : plan_entry)(keeper);
    pthread_mutex_lock(&module->controller->keepers_lock);
    DL_APPEND(module->controller->keepers, keeper);
    pthread_mutex_unlock(&module->controller->keepers_lock);
}

/* ---- Saving. These return NULL, or why something was not saved. */

static const char *explain(const wj_keeper *keeper, int number) {
    const char *objection = __atomic_load_n(&keeper->entry->objection, __ATOMIC_RELAXED);
    if (number == 0 || objection) return objection;
    if (number == ETIMEDOUT) return "this run was too short to copy all of the module";
    if (number == EFBIG) return "the entry would pass the cache's limit, or the system's";
    if (number == EBUSY) return "another process is saving it";
    return number == ENOENT && keeper->entry->header.serial ? "its entry has been removed" : strerror(number);
}

static const char *finish_file(wj_keeper *keeper, uint64_t deadline_ns, bool insists) {
    __atomic_store_n(&keeper->deadline_ns, deadline_ns, __ATOMIC_RELAXED);
    if (keeper->is_copying) {
        pthread_join(keeper->copier, NULL);
        keeper->is_copying = false;
    } else if (!keeper->entry->header.serial && !keeper->entry->is_barred) {
        if (!insists && !is_worth_an_entry(keeper)) return "compiling it costs less than an entry would";
        create_file(keeper);
    }
    return explain(keeper, keeper->copy_result);
}

typedef struct saving {
    wj_arena arena;
    wj_keeper *keeper;
    uint64_t long_ago_ns;
    WJ_ARRAY(wj_update) updates;
} saving;

static void find_updates(void *data) {
    saving *work = data;
    wj_update update;
    for (wj_history *history = wj_latest_history(work->keeper->module); history; history = history->earlier)
        if (wj_update_find(history, work->long_ago_ns, &update)) WJ_PUSH(&work->arena, work->updates, update);
}

/* In the order of their first calls, which is that of the next run's reading, and of its chores. */
static void write_updates(void *data, wj_batch *batch) {
    saving *work = data;
    for (uint32_t i = work->updates.count; i-- > 0;) wj_update_write(&work->updates.items[i], batch);
}

static const char *save_functions(wj_keeper *keeper, uint64_t long_ago_ns) {
    saving work = {.keeper = keeper, .long_ago_ns = long_ago_ns};
    int number = wj_arena_run(&work.arena, find_updates, &work) ? 0 : ENOMEM;
    if (number == 0 && work.updates.count > 0) number = wj_entry_add_batch(keeper->entry, write_updates, &work);
    uint32_t code_count = 0;
    for (uint32_t i = 0; number == 0 && i < work.updates.count; i++) {
        wj_update_settle(&work.updates.items[i]);
        code_count += work.updates.items[i].code != NULL;
    }
    char message[MESSAGE_CAPACITY];
    snprintf(message, sizeof message, "saved %u functions, %u of them with new code", work.updates.count, code_count);
    if (number == 0 && work.updates.count > 0) tell(keeper, message, NULL);
    wj_arena_free(&work.arena);
    return explain(keeper, number);
}

/* A compilation that has taken half of the run is worth a little patience, since the next run would start it again. */
static void save_in_time(wj_keeper *keeper) {
    wj_controller *controller = keeper->module->controller;
    uint64_t now = wj_now_ns(), age = now - keeper->entry->made_ns;
    uint64_t deadline_ns = controller->config->sync_compile ? UINT64_MAX : now + age / TIME_SHARE;
    const char *failure = finish_file(keeper, deadline_ns, false);
    if (!failure) wj_queue_await(&controller->queue, &keeper->module->info, now - age / 2, deadline_ns);
    if (!failure) failure = save_functions(keeper, now - age / 2);
    if (failure) tell(keeper, "nothing is saved", failure);
}

void wj_keeper_save_all(wj_controller *controller) {
    pthread_mutex_lock(&controller->keepers_lock);
    for (wj_keeper *keeper = controller->keepers; keeper; keeper = keeper->next) save_in_time(keeper);
    pthread_mutex_unlock(&controller->keepers_lock);
}

wj_error *wj_keeper_save_whole(wj_keeper *keeper) {
    wj_controller *controller = keeper->module->controller;
    pthread_mutex_lock(&controller->keepers_lock);
    keeper->entry->waits_for_lock = !keeper->is_copying;
    const char *failure = finish_file(keeper, UINT64_MAX, true);
    keeper->entry->waits_for_lock = true;
    if (failure && keeper->copy_result == EBUSY) failure = finish_file(keeper, UINT64_MAX, true);
    if (!failure) failure = save_functions(keeper, 0);
    keeper->entry->waits_for_lock = false;
    pthread_mutex_unlock(&controller->keepers_lock);
    if (!failure) return NULL;
    char cause[MESSAGE_CAPACITY];
    snprintf(cause, sizeof cause, "cannot save %s: %s", keeper->module->name, failure);
    return wj_file_error(WJ_ERROR_FILE, controller->config->cache_folder, cause);
}

void wj_keeper_stop(wj_module *module) {
    wj_keeper *keeper = module->keeper;
    if (!keeper) return;
    wj_controller *controller = module->controller;
    wj_queue_remove_agenda(&controller->queue, &keeper->agenda);
    pthread_mutex_lock(&controller->keepers_lock);
    DL_DELETE(controller->keepers, keeper);
    save_in_time(keeper);
    pthread_mutex_unlock(&controller->keepers_lock);
    wj_queue_cancel(&controller->queue, &module->info);
    free(keeper->agenda.functions);
    free(keeper);
    module->keeper = NULL;
}
