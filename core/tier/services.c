/* wj_host: what a backend may ask of the core while it compiles, and the way to what it may ask while it runs. */
#include "core/tier/services.h"

#include <stdio.h>

#include <wjit/helpers.h>

#include "core/base/hash.h"
#include "core/execute/call.h"
#include "core/execute/code_space.h"
#include "core/execute/packed_code.h"
#include "core/execute/raise.h"
#include "core/ir/ir.h"
#include "core/tier/keeper.h"
#include "core/tier/policy.h"
#include "core/tier/renewal.h"

enum { MAX_NOTES = 1 << 14, MAX_NOTE = 1024 };

/* The IR of a smaller function is kept, since it is likely to be inlined again. */
enum { MOST_KEPT_BYTES = 400 };

/* What a compilation has been lent of one function. It sees one snapshot, however often it asks. */
struct wj_loan {
    UT_hash_handle hh;
    uint32_t function;
    bool has_snapshot;
    wj_profile *snapshot;
    wj_ir *ir; /* unless the history has it */
};

/* A backend may pass a copy of its request. One with no code is the core's own. */
static wj_core_request *core_of(wj_request *request) {
    return request->code ? wj_core_code_of(request->code)->request : (wj_core_request *)request;
}

/* Other functions' IR lacks the edit, and no profile fits it. */
static bool is_edited(wj_request *request) { return request->ir != core_of(request)->abi.ir; }

static const wj_function *defined_function(const wj_module_info *module, uint32_t index) {
    return index >= module->imported_function_count && index < module->function_count ? module->functions[index] : NULL;
}

static wj_loan *find_loan(wj_request *request, uint32_t index) {
    wj_core_request *core = core_of(request);
    wj_loan *loan = NULL;
    HASH_FIND(hh, core->loans, &index, sizeof index, loan);
    if (loan) return loan;
    loan = calloc(1, sizeof *loan);
    if (!loan) return NULL;
    loan->function = index;
    HASH_ADD(hh, core->loans, function, sizeof index, loan);
    if (loan->hh.tbl) return loan;
    free(loan);
    return NULL;
}

static const wj_ir *function_ir(wj_request *request, uint32_t index) {
    const wj_function *function = defined_function(request->module, index);
    const wj_history *history = function ? wj_history_of(function) : NULL;
    if (!history) return NULL;
    if (request->ir && request->ir->function == index && !(request->flags & WJ_REQUEST_LOOP_VARIANT))
        return request->ir;
    if (is_edited(request) && index != request->code->function->index) return NULL;
    const wj_ir *ir = __atomic_load_n(&history->ir, __ATOMIC_ACQUIRE);
    if (!ir && function->body_size <= MOST_KEPT_BYTES) wj_error_free(wj_history_keep_ir(function, &ir));
    wj_loan *loan = ir ? NULL : find_loan(request, index);
    if (!loan) return ir;
    wj_error *error = loan->ir ? NULL : wj_build_function_ir(function, &loan->ir);
    if (error) loan->ir = NULL;
    wj_error_free(error);
    return loan->ir;
}

static wj_profile *take_snapshot(wj_request *request, uint32_t index) {
    const wj_function *function = defined_function(request->module, index);
    if (!function) return NULL;
    const wj_history *history = wj_history_if_any(function);
    bool has_counts = wj_has_cached_counts(function) ||
                      (history && (__atomic_load_n(&history->profile, __ATOMIC_RELAXED) || wj_history_prior(history)));
    const wj_ir *ir = has_counts ? function_ir(request, index) : NULL;
    const wj_profile *profile = ir ? wj_history_open_profile(function) : NULL;
    return profile ? wj_profile_snapshot(profile, ir) : NULL;
}

static const wj_profile *function_profile(wj_request *request, uint32_t index) {
    wj_loan *loan =
        core_of(request)->controller->config->no_pgo || is_edited(request) ? NULL : find_loan(request, index);
    if (!loan) return NULL;
    if (!loan->has_snapshot) loan->snapshot = take_snapshot(request, index);
    loan->has_snapshot = true;
    return loan->snapshot;
}

static bool may_prune(wj_request *request, uint32_t index) {
    const wj_function *function = defined_function(request->module, index);
    return function && request->flags & WJ_REQUEST_MAY_LEAVE &&
           wj_renewal_may_prune(wj_core_code_of(request->code), function);
}

static bool decline(wj_request *request, const char *reason) {
    if (reason) wj_text_escape(reason, core_of(request)->reason, WJ_REASON_CAPACITY);
    return false;
}

/* Casts of i31 and the conversions need no collected type. */
static bool needs_collector(const wj_request *request) {
    bool needs = request->module->has_collected_types;
    for (uint32_t i = 0; !needs && i < request->ir->inst_count; i++)
        needs = request->ir->insts[i].type == WJ_ANYREF || request->ir->insts[i].op == WJ_OP_REF_TEST ||
                wj_op_family(request->ir->insts[i].op) == WJ_FAMILY_CHECK;
    return needs;
}

bool wj_check_abilities(const wj_backend *backend, wj_request *request) {
    if (!(backend->abilities & WJ_CAN_SHARE) && wj_module_of(request->module)->has_shared_memory)
        return decline(request, "the module has a shared memory, and the backend lacks WJ_CAN_SHARE");
    if (backend->abilities & WJ_CAN_COLLECT || !needs_collector(request)) return true;
    return decline(request, "the module uses garbage collection, and the backend lacks WJ_CAN_COLLECT");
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

/* The cache wants a function's own code from Tier1, as it is before relocation. `machine_code` then describes the copy.
 */
static bool keep_copy(wj_request *request, wj_machine_code *machine_code) {
    wj_core_code *code = wj_core_code_of(request->code);
    code->unsaved = false;
    if (!wj_module_of(request->module)->keeper || !(code->backend->abilities & WJ_CAN_BE_CACHED) ||
        code->abi.tier != WJ_TIER1 || code->packed || machine_code->only_loops ||
        request->flags & WJ_REQUEST_LOOP_VARIANT)
        return false;
    code->packed = wj_pack_code(machine_code, &code->packed_size);
    code->unsaved = code->packed && wj_unpack_code(code->packed, code->packed_size, machine_code);
    code->effort = request->flags & (WJ_REQUEST_QUICK | WJ_REQUEST_MAY_LEAVE);
    return code->unsaved;
}

static bool publish(wj_request *request, const wj_machine_code *given) {
    wj_core_code *code = wj_core_code_of(request->code);
    wj_machine_code machine_code = wj_routine_complete(given);
    if (machine_code.exit_count > 0 && !(request->flags & WJ_REQUEST_MAY_LEAVE))
        return decline(request, "the code may have no exits");
    if (machine_code.loop_count > request->loop_count ||
        (machine_code.only_loops && !(request->flags & WJ_REQUEST_FOR_LOOP)))
        return decline(request, "the code's entries are not those that were asked for");
    const wj_routine *routine = NULL;
    bool tables_last = code->is_recalled || keep_copy(request, &machine_code);
    wj_error *error = wj_code_space_publish(&code->abi, &machine_code, tables_last, &routine);
    if (error) return cannot_publish(request, error);
    wj_announce(&core_of(request)->controller->announcer, routine,
                request->flags & (WJ_REQUEST_LOOP_VARIANT | WJ_REQUEST_FOR_LOOP));
    wj_native_bind(&code->abi, &code->native, (const void *)routine->start);
    code->code_bytes = routine->size;
    code->counter = routine->counter;
    code->only_loops = machine_code.only_loops;
    code->loop_entry = machine_code.loop_count ? (const void *)(routine->start + machine_code.resume_offset) : NULL;
    for (uint32_t i = 0; i < machine_code.loop_count; i++)
        code->loops.blocks[code->loops.count++] = machine_code.loops[i];
    code->inlined = routine->inlined;
    code->inlined_count = machine_code.inlined_count;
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
    return (request->flags & WJ_REQUEST_EXPLAIN ? wj_function_folded_name : wj_function_plain_name)(
        request->module->functions[index], core_of(request)->name, WJ_NAME_CAPACITY);
}

static const char *option(wj_request *request, const char *name) {
    return wj_find_option(core_of(request)->controller->config->backend_options, name);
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
    wj_loan *loan = request->loans;
    HASH_CLEAR(hh, request->loans);
    while (loan) {
        wj_loan *next = loan->hh.next;
        free(loan->snapshot);
        wj_ir_free(loan->ir);
        free(loan);
        loan = next;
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
    const wj_loop_exit *way_out = wj_policy_loops_ran_out(thread, code, header);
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
    .may_prune = may_prune,
    .delegate = wj_delegate,
    .trap_with_message = wj_raise_message,
    .trap_outside = wj_raise_outside,
    .remember = wj_remember,
};
