/* wj_host: what a backend may ask of the core while it compiles, and the way to what it may ask while it runs. */
#include "core/tier/services.h"

#include <stdio.h>

#include "core/base/hash.h"
#include "core/execute/call.h"
#include "core/execute/code_space.h"
#include "core/execute/raise.h"
#include "core/ir/ir.h"
#include "core/tier/policy.h"

enum { MAX_NOTES = 1 << 14, MAX_NOTE = 1024 };

/* A compilation sees one snapshot of each function, however often it asks. */
struct wj_snapshot_entry {
    UT_hash_handle hh;
    uint32_t function;
    wj_profile *snapshot;
};

static wj_core_request *core_of(wj_request *request) { return (wj_core_request *)request; }

static const wj_function *defined_function(const wj_module_info *module, uint32_t index) {
    return index >= module->imported_function_count && index < module->function_count ? module->functions[index] : NULL;
}

static const wj_ir *function_ir(wj_request *request, uint32_t index) {
    const wj_function *function = defined_function(request->module, index);
    const wj_ir *ir = NULL;
    if (function) wj_error_free(wj_history_keep_ir(function, &ir));
    return ir;
}

static wj_profile *take_snapshot(wj_request *request, uint32_t index) {
    const wj_function *function = defined_function(request->module, index);
    const wj_history *history = function ? wj_history_if_any(function) : NULL;
    const wj_profile *profile = history ? __atomic_load_n(&history->profile, __ATOMIC_ACQUIRE) : NULL;
    if (!profile && history && wj_history_prior(history)) profile = wj_history_open_profile(function);
    return profile ? wj_profile_snapshot(profile, function_ir(request, index)) : NULL;
}

static const wj_profile *function_profile(wj_request *request, uint32_t index) {
    wj_core_request *core = core_of(request);
    if (core->controller->config->no_pgo) return NULL;
    wj_snapshot_entry *entry = NULL;
    HASH_FIND(hh, core->snapshots, &index, sizeof index, entry);
    if (entry) return entry->snapshot;
    entry = calloc(1, sizeof *entry);
    if (!entry) return NULL;
    entry->function = index;
    HASH_ADD(hh, core->snapshots, function, sizeof index, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    entry->snapshot = take_snapshot(request, index);
    return entry->snapshot;
}

static bool decline(wj_request *request, const char *reason) {
    if (reason) wj_text_escape(reason, core_of(request)->reason, WJ_REASON_CAPACITY);
    return false;
}

static bool postpone(wj_request *request, const char *reason) {
    core_of(request)->setback = WJ_RAN_SHORT;
    return decline(request, reason);
}

static bool cannot_publish(wj_request *request, wj_error *error) {
    if (wj_error_get_kind(error) == WJ_ERROR_RESOURCE) core_of(request)->setback = WJ_RAN_SHORT;
    if (wj_error_get_kind(error) == WJ_ERROR_UNSUPPORTED) core_of(request)->setback = WJ_SYSTEM_REFUSED;
    decline(request, wj_error_message(error));
    wj_error_free(error);
    return false;
}

static bool publish(wj_request *request, const wj_machine_code *machine_code) {
    wj_core_code *code = wj_core_code_of(request->code);
    const wj_routine *routine = NULL;
    wj_error *error = wj_code_space_publish(&code->abi, machine_code, &routine);
    if (error) return cannot_publish(request, error);
    wj_native_bind(&code->abi, &code->native, (const void *)routine->start);
    core_of(request)->code_bytes = routine->size;
    return true;
}

static void add_remark(wj_remarks *remarks, const char *separator, const char *text) {
    if (remarks->size > MAX_NOTES) return;
    char shown[MAX_NOTE];
    wj_text_escape(text, shown, sizeof shown);
    char *joined = realloc(remarks->text, remarks->size + strlen(shown) + 2 * strlen(separator) + sizeof "...");
    if (!joined) return;
    char *end = joined + remarks->size;
    if (remarks->text) end = stpcpy(end, separator);
    end = stpcpy(end, shown);
    if (end - joined > MAX_NOTES) end = stpcpy(stpcpy(end, separator), "...");
    *remarks = (wj_remarks){joined, (size_t)(end - joined)};
}

static void note(wj_request *request, const char *text) {
    if (request->flags & WJ_REQUEST_NOTES) add_remark(&core_of(request)->notes, "; ", text);
}

static void explain(wj_request *request, uint32_t offset, const char *text) {
    if (!(request->flags & WJ_REQUEST_EXPLAIN)) return;
    char line[MAX_NOTE];
    snprintf(line, sizeof line, "0x%x: %s", offset, text);
    add_remark(&core_of(request)->decisions, "\n", line);
}

static const char *function_name(wj_request *request, uint32_t index) {
    if (index >= request->module->function_count) return "";
    return wj_function_plain_name(request->module->functions[index], core_of(request)->name, WJ_NAME_CAPACITY);
}

static const char *option(wj_request *request, const char *name) {
    size_t length = strlen(name);
    const char *value = NULL;
    for (const char *const *each = core_of(request)->controller->config->backend_options; each && *each; each++)
        if (strncmp(*each, name, length) == 0 && (*each)[length] == '=') value = *each + length + 1;
    return value;
}

static void dump_text(wj_request *request, const char *title, const char *body) {
    wj_tell_dump(&core_of(request)->controller->listeners, request->code->function, title, body);
}

static void dump_ir(wj_request *request, const char *title, const wj_ir *ir) {
    char *body = wj_ir_print(ir);
    if (body) dump_text(request, title, body);
    free(body);
}

static const char *verify_ir(wj_request *request, const wj_ir *ir) {
    wj_core_request *core = core_of(request);
    wj_error_free(core->verdict);
    core->verdict = wj_ir_verify(ir, request->module);
    return core->verdict ? wj_error_message(core->verdict) : NULL;
}

void wj_request_finish(wj_core_request *request) {
    wj_snapshot_entry *entry = request->snapshots;
    HASH_CLEAR(hh, request->snapshots);
    while (entry) {
        wj_snapshot_entry *next = entry->hh.next;
        free(entry->snapshot);
        free(entry);
        entry = next;
    }
    wj_error_free(request->verdict);
    free(request->notes.text);
    free(request->decisions.text);
}

static const wj_code *calls_ran_out(wj_thread *thread, const wj_code *code) {
    const wj_code *better = wj_policy_calls_ran_out(code);
    wj_error *failure = wj_controller_take_failure(wj_controller_of(code->function));
    return failure ? wj_failing_exit(thread, code, failure)->code : better;
}

static const wj_loop_exit *loops_ran_out(wj_thread *thread, const wj_code *code, uint32_t header) {
    const wj_loop_exit *way_out = wj_policy_loops_ran_out(code, header);
    wj_error *failure = wj_controller_take_failure(wj_controller_of(code->function));
    return failure ? wj_failing_exit(thread, code, failure) : way_out;
}

const wj_host wj_services = {
    .size = sizeof wj_services,
    .abi_version = WJ_ABI_VERSION,
    .function_ir = function_ir,
    .function_profile = function_profile,
    .publish = publish,
    .decline = decline,
    .note = note,
    .option = option,
    .dump_text = dump_text,
    .dump_ir = dump_ir,
    .verify_ir = verify_ir,
    .call = wj_call_func,
    .call_code = wj_call_code,
    .perform = wj_perform,
    .trap = wj_raise_trap,
    .calls_ran_out = calls_ran_out,
    .loops_ran_out = loops_ran_out,
    .hand_over = wj_hand_over,
    .function_name = function_name,
    .explain = explain,
    .tail_call = wj_tail_call,
    .postpone = postpone,
};
