/* Little here is locked: where two threads make the same thing, the first to publish it wins. */
#include "core/tier/history.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/execute/code_space.h"
#include "core/ir/fuel.h"
#include "core/ir/ir.h"
#include "core/tier/controller.h"
#include "core/tier/keeper.h"

wj_history *wj_history_of(const wj_function *function) {
    wj_history **cell = &((wj_core_function *)function)->history;
    wj_history *history = __atomic_load_n(cell, __ATOMIC_ACQUIRE);
    if (history) return history;
    wj_history *made = calloc(1, sizeof *made);
    if (!made) return NULL;
    made->function = (wj_function *)function;
    if (!__atomic_compare_exchange_n(cell, &history, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        free(made);
        return history;
    }
    wj_history **latest = &wj_module_of(function->module)->histories;
    made->earlier = __atomic_load_n(latest, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(latest, &made->earlier, made, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        continue;
    return made;
}

static wj_error *verify(const wj_function *function, wj_ir **ir) {
    const wj_module *module = wj_module_of(function->module);
    wj_error *problem = module->controller->config->verify ? wj_ir_verify(*ir, &module->info) : NULL;
    if (!problem) return NULL;
    char name[WJ_NAME_CAPACITY];
    wj_error *error = wj_error_new(WJ_ERROR_INVALID, "internal error: the IR of %s:%s is ill formed: %s", module->name,
                                   wj_function_name(function, name), wj_error_message(problem));
    wj_error_free(problem);
    wj_ir_free(*ir);
    *ir = NULL;
    return error;
}

static bool is_known(const wj_outline *outline) { return __atomic_load_n(&outline->is_known, __ATOMIC_ACQUIRE); }

static void remember_outline(wj_history *history, const wj_ir *ir) {
    if (!history || !ir || is_known(&history->outline)) return;
    pthread_mutex_lock(&history->install_lock);
    wj_outline *outline = &history->outline;
    if (!is_known(outline)) {
        outline->can_resume = ir->slot_count == 0 && ir->home_count <= WJ_MOST_RESUMED_HOMES;
        outline->inst_count = ir->inst_count;
        outline->block_count = ir->block_count;
        outline->home_count = ir->home_count;
        outline->sites = wj_count_sites(ir);
        __atomic_store_n(&outline->is_known, true, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&history->install_lock);
}

wj_error *wj_build_function_ir(const wj_function *function, wj_ir **ir) {
    const wj_definition *definition = wj_module_of(function->module)->definition;
    wj_error *error = definition->build_ir(definition, function->index, ir);
    if (!error && wj_module_of(function->module)->has_fuel)
        error = wj_ir_add_fuel(ir, definition->global_count, wj_function_is_public(function));
    if (!error) error = verify(function, ir);
    if (!error) remember_outline(wj_history_if_any(function), *ir);
    return error;
}

wj_error *wj_build_variant_ir(const wj_core_code *from, uint32_t header, wj_ir **ir, const wj_live **live) {
    const wj_function *function = from->abi.function;
    const wj_ir *source = from->variant;
    wj_error *error = source ? NULL : wj_history_keep_ir(function, &source);
    if (!error) error = wj_ir_loop_variant(source, header, ir, live);
    return error ? error : verify(function, ir);
}

wj_error *wj_history_keep_ir(const wj_function *function, const wj_ir **ir) {
    wj_history *history = wj_history_of(function);
    if (!history) return wj_error_out_of_memory();
    wj_ir *kept = __atomic_load_n(&history->ir, __ATOMIC_ACQUIRE);
    if (!kept) {
        wj_ir *built = NULL;
        wj_error *error = wj_build_function_ir(function, &built);
        if (error) return error;
        if (__atomic_compare_exchange_n(&history->ir, &kept, built, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            kept = built;
        else
            wj_ir_free(built);
    }
    *ir = kept;
    return NULL;
}

const wj_prior *wj_history_prior(const wj_history *history) {
    const wj_prior *prior = __atomic_load_n(&history->prior, __ATOMIC_ACQUIRE);
    const wj_outline *outline = &history->outline;
    if (!prior || !is_known(outline)) return prior;
    return wj_prior_fits(prior, outline->sites) ? prior : NULL;
}

const wj_outline *wj_history_outline(const wj_function *function) {
    const wj_history *history = wj_history_of(function);
    if (!history) return NULL;
    const wj_ir *ir = NULL;
    if (!is_known(&history->outline)) wj_error_free(wj_history_keep_ir(function, &ir));
    return is_known(&history->outline) ? &history->outline : NULL;
}

wj_profile *wj_history_open_profile(const wj_function *function) {
    const wj_outline *outline = wj_history_outline(function);
    if (!outline) return NULL;
    wj_history *history = wj_history_of(function);
    wj_profile *profile = __atomic_load_n(&history->profile, __ATOMIC_ACQUIRE);
    if (profile) return profile;
    const wj_prior *prior = wj_history_prior(history);
    wj_profile cached;
    const wj_profile *seed = prior && prior->has_counts ? &prior->counts : NULL;
    if (wj_recall_counts(function, outline->sites, &cached)) seed = &cached;
    wj_profile *made = wj_profile_new(outline->sites, seed);
    if (!made ||
        __atomic_compare_exchange_n(&history->profile, &profile, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return made;
    free(made);
    return profile;
}

void wj_history_recall_profile(const wj_function *function) {
    if (wj_has_cached_counts(function)) wj_history_open_profile(function);
}

uint32_t wj_history_rest(wj_history *history) {
    enum { FIRST_REST_NS = 1000000, MOST_DOUBLINGS = 16 };
    uint32_t earlier = __atomic_fetch_add(&history->shortages, 1, __ATOMIC_RELAXED);
    uint64_t rest_ns = (uint64_t)FIRST_REST_NS << (earlier < MOST_DOUBLINGS ? earlier : MOST_DOUBLINGS);
    __atomic_store_n(&history->rests_until_ns, wj_now_ns() + rest_ns, __ATOMIC_RELAXED);
    return earlier + 1;
}

bool wj_history_is_resting(const wj_history *history) {
    uint64_t until_ns = __atomic_load_n(&history->rests_until_ns, __ATOMIC_RELAXED);
    return until_ns && wj_now_ns() < until_ns;
}

void wj_history_make_current(wj_history *history, wj_core_code *code, bool forced) {
    wj_function *function = code->abi.function;
    pthread_mutex_lock(&history->install_lock);
    const wj_code *current = __atomic_load_n(&function->code, __ATOMIC_RELAXED);
    if (forced || !current || current->tier <= code->abi.tier) {
        wj_code_space_set_entry(function, code->native.entry ? code->native.entry : (const void *)wj_native_adapter);
        __atomic_store_n(&function->code, &code->abi, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&history->install_lock);
}

void wj_history_add_code(wj_history *history, wj_core_code *code) {
    code->next = __atomic_load_n(&history->codes, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&history->codes, &code->next, code, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        continue;
}

static void free_code(wj_core_code *code) {
    const wj_backend *maker = code->wrapped ? code->wrapped : code->backend;
    if (maker->release && !code->native.entry) maker->release(&code->abi);
    wj_ir_free(code->edited);
    for (wj_job *job = code->variants, *next = NULL; job; job = next) {
        next = job->next_variant;
        free(job);
    }
    if (code->variant) wj_ir_free(code->variant);
    free(code->packed);
    free(code->notes);
    free(code->decisions);
    free(code);
}

void wj_history_free(wj_history *history) {
    if (!history) return;
    for (wj_core_code *code = history->codes, *next = NULL; code; code = next) {
        next = code->next;
        free_code(code);
    }
    if (history->ir) wj_ir_free(history->ir);
    free(history->profile);
    free(history->prior);
    free(history);
}
