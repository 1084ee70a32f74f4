/* A function gets a new record only when it has new code, a new standing, or counts that show new paths. So a program
 * that is run again and again soon writes nothing. */
#include "core/tier/record.h"

#include <stdlib.h>
#include <string.h>

#include "core/tier/policy.h"

/* A window that is still open has faded the old counts, and has too few new ones. */
static uint8_t flags_of(const wj_history *history, const wj_core_code *best) {
    uint8_t flags = history->kept.flags;
    if (history->can_get_lower || __atomic_load_n(&history->lower, __ATOMIC_RELAXED)) flags |= WJ_KEPT_CAN_LEAVE;
    if (wj_policy_has_asked(history)) flags |= WJ_KEPT_ASKED;
    if (wj_job_get_state(&history->optimization) == WJ_JOB_DECLINED) flags |= WJ_KEPT_DECLINED;
    if (best && best->unsaved) flags &= (uint8_t)~WJ_KEPT_STALE;
    if (history->in_window) return flags;
    if (history->is_hot) flags |= WJ_KEPT_HOT;
    if (best && (wj_is_stale(best) || (history->is_hot && best->is_quick))) flags |= WJ_KEPT_STALE;
    return flags;
}

static void describe(wj_history *history, uint64_t long_ago_ns, wj_update *update) {
    wj_core_code *best = __atomic_load_n(&history->best, __ATOMIC_ACQUIRE);
    if (!best) best = __atomic_load_n(&history->spare, __ATOMIC_ACQUIRE);
    wj_record *record = &update->record;
    *record = history->kept;
    record->function = update->function->index;
    record->flags = flags_of(history, best);
    const wj_job *job = &history->optimization;
    uint64_t started_ns = __atomic_load_n(&job->started_ns, __ATOMIC_RELAXED);
    if (job->is_chore && wj_job_get_state(job) == WJ_JOB_PENDING && started_ns && started_ns < long_ago_ns)
        record->tries++;
    if (best && best->unsaved) {
        update->code = best;
        record->tries = 0;
        record->generation = (uint8_t)history->generation;
    }
    bool has_news = __atomic_load_n(&history->has_news, __ATOMIC_RELAXED) && !history->in_window;
    bool is_due =
        update->code || record->flags != history->kept.flags || (has_news && record->saves < WJ_MOST_SAVES / 2);
    if (!record->counts || (is_due && __atomic_load_n(&history->lower, __ATOMIC_RELAXED)))
        update->counts = __atomic_load_n(&history->profile, __ATOMIC_ACQUIRE);
    if (update->counts) wj_recall_loops(update->function, history);
    update->polled = history->polled;
    update->entered = history->entered;
}

bool wj_update_find(wj_history *history, uint64_t long_ago_ns, wj_update *update) {
    wj_function *function = history->function;
    *update = (wj_update){.function = function};
    pthread_mutex_lock(&history->lock);
    wj_recall_history(function, history);
    describe(history, long_ago_ns, update);
    const wj_record *old = &history->kept, *now = &update->record;
    bool is_new =
        old->saves == 0 && (__atomic_load_n(&history->codes, __ATOMIC_RELAXED) || now->flags & WJ_KEPT_DECLINED);
    bool differs =
        old->saves > 0 && (update->code || update->counts || now->flags != old->flags || now->tries != old->tries);
    pthread_mutex_unlock(&history->lock);
    return (is_new || differs) && update->record.saves++ < WJ_MOST_SAVES;
}

static uint32_t write_code(const wj_update *update, wj_batch *batch) {
    const wj_core_code *code = update->code;
    const char *notes = code->notes ? code->notes : "", *decisions = code->decisions ? code->decisions : "";
    wj_kept_code kept = {.packed_size = (uint32_t)code->packed_size,
                         .notes_size = (uint32_t)strlen(notes) + 1,
                         .decisions_size = (uint32_t)strlen(decisions) + 1,
                         .ir_instructions = wj_history_of(update->function)->outline.inst_count,
                         .effort = code->effort,
                         .is_whole = code->is_whole};
    const wj_bytes parts[] = {{&kept, sizeof kept},
                              {code->packed, kept.packed_size},
                              {notes, kept.notes_size},
                              {decisions, kept.decisions_size}};
    return wj_batch_add_piece(batch, update->function->index, parts, sizeof parts / sizeof parts[0]);
}

/* Other threads may be counting, so the counters are copied first. */
static uint32_t write_counts(const wj_update *update, wj_batch *batch) {
    wj_kept_counts kept;
    memset(&kept, 0, sizeof kept);
    kept.sites = wj_history_of(update->function)->outline.sites;
    kept.polled = update->polled;
    kept.entered = update->entered;
    wj_profile *copy = wj_profile_new(kept.sites, update->counts);
    if (!copy) return update->record.counts;
    kept.calls = copy->calls;
    const wj_bytes parts[] = {{&kept, sizeof kept}, {copy + 1, wj_counter_bytes(kept.sites)}};
    uint32_t place = wj_batch_add_piece(batch, update->function->index, parts, sizeof parts / sizeof parts[0]);
    free(copy);
    return place;
}

void wj_update_write(wj_update *update, wj_batch *batch) {
    if (update->code) update->record.code = write_code(update, batch);
    if (update->counts) update->record.counts = write_counts(update, batch);
    wj_batch_add_record(batch, update->record);
}

void wj_update_settle(const wj_update *update) {
    wj_history *history = wj_history_of(update->function);
    pthread_mutex_lock(&history->lock);
    history->kept = update->record;
    if (update->code) update->code->unsaved = false;
    if (update->counts) __atomic_store_n(&history->has_news, false, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&history->lock);
}
