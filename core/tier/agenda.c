/* Chooses and orders a module's chores, and does them all for wj_module_compile. */
#include "core/tier/agenda.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/ir/ir.h"
#include "core/tier/controller.h"
#include "core/tier/keeper.h"
#include "core/tier/policy.h"
#include "core/tier/renewal.h"

/* Runs that a chore has outlasted, after which it is left to a longer run's own needs. */
enum { MOST_TRIES = 3 };

enum { SAVE_INTERVAL_NS = 2000000000 }; /* of wj_module_compile, so that an interruption loses little */

/* In order. Code with a profile leaves out most of its function, and so comes cheaper. One more run gives the others
 * one. */
typedef enum urgency { ASKED, STALE, PROFILED, RAN, OUTLASTED, NO_CHORE } urgency;

static bool lacks_code(const wj_record *record) {
    return !(record->flags & WJ_KEPT_DECLINED) && (!record->code || record->flags & WJ_KEPT_STALE);
}

static urgency urgency_of(const wj_record *record) {
    if (!lacks_code(record) || record->tries >= MOST_TRIES || record->saves >= WJ_MOST_SAVES) return NO_CHORE;
    if (record->tries > 0) return OUTLASTED;
    return record->code ? STALE : record->flags & WJ_KEPT_ASKED ? ASKED : record->counts ? PROFILED : RAN;
}

void wj_agenda_start(wj_agenda *agenda, wj_module *module) {
    const wj_entry *entry = module->keeper->entry;
    const wj_record *first = entry->records, *end = first + entry->record_count;
    uint32_t count = 0;
    for (const wj_record *record = first; record < end; record++) count += urgency_of(record) != NO_CHORE;
    if (count == 0 || module->controller->config->sync_compile || wj_spare_cores() == 0) return;
    *agenda = (wj_agenda){.module = module, .functions = malloc(count * sizeof *agenda->functions)};
    for (urgency wanted = ASKED; agenda->functions && wanted < NO_CHORE; wanted++)
        for (const wj_record *record = first; record < end; record++)
            if (urgency_of(record) == wanted && record->function >= module->info.imported_function_count)
                agenda->functions[agenda->count++] = record->function;
    wj_queue_add_agenda(&module->controller->queue, agenda);
}

/* This run may have seen to it meanwhile, or be about to. */
static bool is_still_due(wj_history *history) {
    const wj_core_code *best = __atomic_load_n(&history->best, __ATOMIC_ACQUIRE);
    if (wj_policy_is_busy(history) || history->in_window) return false;
    if (wj_job_get_state(&history->optimization) == WJ_JOB_DECLINED) return false;
    return !best || best->is_recalled || wj_is_stale(best);
}

wj_job *wj_agenda_take(wj_agenda *agenda) {
    while (agenda->taken < agenda->count) {
        wj_function *function = agenda->module->info.functions[agenda->functions[agenda->taken++]];
        wj_history *history = wj_history_of(function);
        if (!history || pthread_mutex_trylock(&history->lock) != 0) continue;
        wj_recall_history(function, history);
        wj_job *job = is_still_due(history) ? &history->optimization : NULL;
        if (job) {
            *job = (wj_job){.function = function, .tier = WJ_TIER1, .is_chore = true, .state = WJ_JOB_PENDING};
            wj_renewal_plan(job, history);
        }
        pthread_mutex_unlock(&history->lock);
        if (job) return job;
    }
    return NULL;
}

/* ---- All at once. */

static bool has_run(const wj_function *function) {
    const wj_history *history = wj_history_if_any(function);
    return wj_record_of(function) ||
           (history && (__atomic_load_n(&history->codes, __ATOMIC_RELAXED) || wj_history_prior(history)));
}

/* Nothing shows yet whether the function's code may count its work, so that it is profiled if it turns out hot. */
static void prepare_unseen(wj_function *function) {
    wj_history *history = wj_history_of(function);
    if (!history || wj_record_of(function) || wj_controller_of(function)->config->only) return;
    wj_ir *ir = NULL;
    wj_error *error = wj_build_function_ir(function, &ir);
    if (!error) wj_ir_free(ir);
    wj_error_free(error);
    pthread_mutex_lock(&history->lock);
    history->can_get_lower = !error && history->outline.can_resume;
    pthread_mutex_unlock(&history->lock);
}

static bool list_all(wj_agenda *agenda, wj_module *module) {
    const wj_module_info *info = &module->info;
    *agenda = (wj_agenda){.module = module, .functions = calloc((size_t)info->function_count + 1, sizeof(uint32_t))};
    bool has_any_run = false;
    for (uint32_t i = info->imported_function_count; i < info->function_count; i++)
        has_any_run |= has_run(info->functions[i]);
    for (uint32_t i = info->imported_function_count; agenda->functions && i < info->function_count; i++) {
        const wj_record *record = wj_record_of(info->functions[i]);
        const wj_history *history = wj_history_if_any(info->functions[i]);
        bool has_news = history && __atomic_load_n(&history->has_news, __ATOMIC_RELAXED);
        if (record ? !lacks_code(record) && !has_news : has_any_run && !has_run(info->functions[i])) continue;
        prepare_unseen(info->functions[i]);
        agenda->functions[agenda->count++] = i;
    }
    return agenda->functions != NULL;
}

static wj_error *do_chores(wj_agenda *agenda, void (*progress)(void *data, uint32_t done, uint32_t total), void *data) {
    wj_keeper *keeper = agenda->module->keeper;
    wj_queue *queue = &agenda->module->controller->queue;
    wj_error *error = wj_keeper_save_whole(keeper);
    uint64_t saved_ns = wj_now_ns();
    uint32_t taken = 0;
    for (wj_job *job; !error && (job = wj_queue_take_chore(queue, agenda, &taken));) {
        wj_job_promote(job);
        if (progress) progress(data, taken - 1, agenda->count);
        if (wj_now_ns() - saved_ns < SAVE_INTERVAL_NS) continue;
        error = wj_keeper_save_whole(keeper);
        saved_ns = wj_now_ns();
    }
    return error;
}

/* A thread passes over a function whose history is locked, as each one is for a moment while the entry is saved. */
static void do_skipped_chores(wj_agenda *agenda) {
    agenda->taken = 0;
    for (wj_job *job; (job = wj_agenda_take(agenda));) wj_job_promote(job);
}

wj_error *wj_module_compile(wj_module *module, void (*progress)(void *data, uint32_t done, uint32_t total),
                            void *data) {
    wj_controller *controller = module->controller;
    if (!controller->config->cache_folder) return wj_error_new(WJ_ERROR_USAGE, "there is no cache to compile for");
    if (controller->config->only && controller->config->only_tier != WJ_TIER1)
        return wj_error_new(WJ_ERROR_USAGE, "only code from Tier1 is cached, and this engine makes none");
    wj_agenda agenda;
    if (!module->keeper || !list_all(&agenda, module)) return wj_error_out_of_memory();
    wj_queue_remove_agenda(&controller->queue, &module->keeper->agenda);
    if (!controller->config->sync_compile && wj_spare_cores() > 0) wj_queue_add_agenda(&controller->queue, &agenda);
    wj_error *error = do_chores(&agenda, progress, data);
    wj_queue_remove_agenda(&controller->queue, &agenda);
    if (!error) do_skipped_chores(&agenda);
    wj_queue_finish(&controller->queue, &module->info);
    free(agenda.functions);
    if (!error) error = wj_controller_take_failure(controller);
    if (!error) error = wj_keeper_save_whole(module->keeper);
    if (!error && progress) progress(data, agenda.count, agenda.count);
    return error;
}
