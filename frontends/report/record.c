/* Keeps what the engine says while the guest runs, and does as little else as it can until then. */
#include "frontends/report/record.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/file.h"
#include "core/engine/engine.h"

enum { MOST_LISTING_BYTES = 256 << 20 };

typedef struct message {
    wj_report *report;
    const wj_compile_event *event;
    const char *text;
} message;

const char *wj_report_keep(wj_report *report, const char *text) {
    return text ? memcpy(WJ_NEW(&report->arena, char, strlen(text) + 1), text, strlen(text) + 1) : NULL;
}

/* It awaits the end of this thread's compilation. */
static _Thread_local const char *listing;

static void keep_listing(void *data) {
    const message *said = data;
    wj_report *report = said->report;
    report->listing_bytes += strlen(said->text);
    listing = report->listing_bytes <= MOST_LISTING_BYTES ? wj_report_keep(report, said->text) : NULL;
}

static void keep_compilation(void *data) {
    const message *said = data;
    wj_report *report = said->report;
    wj_compile_event event = *said->event;
    event.module = event.function = NULL;
    event.backend = wj_report_keep(report, event.backend);
    event.cause = wj_report_keep(report, event.cause);
    event.declined = wj_report_keep(report, event.declined);
    event.notes = wj_report_keep(report, event.notes);
    event.decisions = wj_report_keep(report, event.decisions);
    WJ_PUSH(&report->arena, report->compilations,
            (wj_compilation){.event = event, .listing = listing, .thread = wj_sampled_thread()});
    listing = NULL;
}

static void on_dump(void *data, const char *text) {
    wj_report *report = data;
    report->out_of_memory |= !wj_arena_run(&report->arena, keep_listing, &(message){report, NULL, text});
}

static void on_compile(void *data, const wj_compile_event *event) {
    wj_report *report = data;
    report->out_of_memory |= !wj_arena_run(&report->arena, keep_compilation, &(message){report, event, NULL});
    if (report->listener.on_compile) report->listener.on_compile(report->listener.callback_data, event);
}

static void on_warning(void *data, const char *text) {
    const wj_config *listener = &((const wj_report *)data)->listener;
    if (listener->on_warning) listener->on_warning(listener->callback_data, text);
}

wj_error *wj_report_start(wj_config *config, wj_report_format format, wj_report **report) {
    wj_report *made = calloc(1, sizeof *made);
    *report = NULL;
    if (!made) return wj_error_out_of_memory();
    made->format = format;
    made->listener = *config;
    wj_error *error = format == WJ_REPORT_HTML ? wj_report_check_page() : NULL;
    if (!error) error = wj_sampler_start(&made->sampler);
    if (error) {
        wj_report_free(made);
        return error;
    }
    config->on_compile = on_compile;
    config->on_dump = on_dump;
    config->on_warning = on_warning;
    config->callback_data = made;
    config->explain = true;
    config->dump_asm = format == WJ_REPORT_HTML;
    config->dump_ir = false;
    config->dump_function = NULL;
    *report = made;
    return NULL;
}

void wj_report_mark_loaded(wj_report *report, wj_engine *engine) {
    report->loaded_ns = wj_now_ns();
    __atomic_store_n(&report->sampler.loader, &engine->loader, __ATOMIC_RELAXED);
}

wj_error *wj_report_join(wj_report *report) { return wj_sampler_join(&report->sampler); }

void wj_report_leave(void) { wj_sampler_leave(); }

void wj_report_stop(wj_report *report, wj_engine *engine) {
    wj_sampler_stop(&report->sampler);
    wj_engine_silence(engine);
    report->stopped_ns = wj_now_ns();
    report->origin_ns = engine->controller.listeners.origin_ns;
}

static bool write_form(void *data, FILE *stream) {
    const wj_report *report = data;
    if (report->format == WJ_REPORT_HTML) return wj_report_write_page(report, stream);
    return (report->format == WJ_REPORT_TEXT ? wj_report_write_text : wj_report_write_folded)(report, stream);
}

wj_error *wj_report_write(wj_report *report, wj_report_title title, const char *path) {
    report->title = title;
    if (report->out_of_memory || !wj_arena_run(&report->arena, wj_report_analyze, report))
        return wj_error_out_of_memory();
    if (strcmp(path, "-") != 0) return wj_replace_file(path, write_form, report);
    return write_form(report, stderr) || ferror(stderr) ? NULL : wj_error_out_of_memory();
}

void wj_report_free(wj_report *report) {
    if (!report) return;
    wj_sampler_free(&report->sampler);
    wj_arena_free(&report->arena);
    free(report);
}
