/* Brings back a function's code, profile and standing from the cache, each when it is first needed. */
#include <string.h>

#include "core/execute/packed_code.h"
#include "core/tier/controller.h"
#include "core/tier/keeper.h"

/* A later run may give a function other work, so it must stay some way short of its last compilation. */
enum { MOST_RECALLED_GENERATIONS = 8 };

static wj_bytes piece_of(const wj_function *function, uint32_t place, size_t least_size) {
    wj_bytes piece = wj_entry_piece(wj_module_of(function->module)->keeper->entry, function->index, place);
    return piece.size >= least_size ? piece : (wj_bytes){0};
}

void wj_recall_history(const wj_function *function, wj_history *history) {
    const wj_record *record = history->is_recalled ? NULL : wj_record_of(function);
    if (!record) return;
    history->is_recalled = true;
    history->kept = *record;
    history->generation =
        record->generation < MOST_RECALLED_GENERATIONS ? record->generation : MOST_RECALLED_GENERATIONS;
    history->is_hot = record->flags & WJ_KEPT_HOT;
    history->can_get_lower = record->flags & WJ_KEPT_CAN_LEAVE;
}

void wj_recall_loops(const wj_function *function, wj_history *history) {
    const wj_record *record = history->has_recalled_loops ? NULL : wj_record_of(function);
    if (!record) return;
    history->has_recalled_loops = true;
    const wj_kept_counts *kept = piece_of(function, record->counts, sizeof *kept).start;
    if (!kept || kept->polled.count > WJ_MOST_ENTRIES || kept->entered.count > WJ_MOST_ENTRIES) return;
    wj_add_headers(&history->polled, &kept->polled);
    wj_add_headers(&history->entered, &kept->entered);
}

bool wj_recall_counts(const wj_function *function, wj_site_counts sites, wj_profile *seed) {
    const wj_record *record = wj_record_of(function);
    const wj_kept_counts *kept =
        record ? piece_of(function, record->counts, sizeof *kept + wj_counter_bytes(sites)).start : NULL;
    if (!kept || memcmp(&kept->sites, &sites, sizeof sites) != 0) return false;
    wj_profile_lay_out(seed, sites, (void *)(kept + 1));
    seed->calls = kept->calls;
    return true;
}

static bool read_code(wj_bytes piece, wj_recalled *found) {
    const wj_kept_code *kept = piece.start;
    if (!kept || piece.size != sizeof *kept + kept->packed_size + kept->notes_size + kept->decisions_size) return false;
    found->notes = (const char *)(kept + 1) + kept->packed_size;
    found->decisions = found->notes + kept->notes_size;
    found->ir_instructions = kept->ir_instructions;
    return kept->notes_size && kept->decisions_size && !found->notes[kept->notes_size - 1] &&
           !found->decisions[kept->decisions_size - 1] && wj_unpack_code(kept + 1, kept->packed_size, &found->code) &&
           found->code.loop_count <= WJ_MOST_ENTRIES;
}

bool wj_recall_code(wj_function *function, wj_history *history) {
    wj_recall_history(function, history);
    if (!history->is_recalled) return false;
    wj_bytes piece = piece_of(function, wj_record_of(function)->code, sizeof(wj_kept_code));
    wj_recalled found;
    if (!read_code(piece, &found)) return false;
    const wj_kept_code *kept = piece.start;
    wj_job job = {.function = function,
                  .tier = WJ_TIER1,
                  .recalled = &found,
                  .effort = kept->effort & (WJ_REQUEST_QUICK | WJ_REQUEST_MAY_LEAVE),
                  .generation = history->generation,
                  .is_whole = kept->is_whole,
                  .loops.count = found.code.loop_count};
    wj_error *error = wj_job_compile(&job, WJ_TIER1);
    wj_error_free(error);
    return !error;
}
