/* Lets a backend pass a compilation to the one that it wraps, with the IR as it is or edited.
 *
 * Profiles, exits and loop variants all name blocks, values and sites of the function's own IR. Edited IR has others,
 * so its code takes no part in those. */
#include "core/ir/pack.h"
#include "core/tier/services.h"

static const char *fault_of_edit(wj_request *request, const wj_ir *ir) {
    if (request->flags & (WJ_REQUEST_LOOP_VARIANT | WJ_REQUEST_FOR_LOOP)) return "the code for a loop cannot be edited";
    if (ir->function != request->ir->function || ir->type != request->ir->type)
        return "the edited IR has another function or type";
    return ir->homes ? wj_services.verify_ir(request, ir) : "the edited IR has no homes";
}

static bool compile_edited(wj_request *request, const wj_backend *wrapped, const wj_ir *ir) {
    const char *fault = fault_of_edit(request, ir);
    if (fault) return wj_services.decline(request, fault);
    wj_ir *kept = wrapped->abilities & WJ_CAN_DROP_IR ? NULL : wj_ir_pack(ir, false, 0, NULL);
    if (!kept && !(wrapped->abilities & WJ_CAN_DROP_IR)) return wj_services.postpone(request, "out of memory");
    request->ir = kept ? kept : ir;
    request->flags &= ~(WJ_REQUEST_COUNT_LOOPS | WJ_REQUEST_PROBES | WJ_REQUEST_MAY_LEAVE | WJ_REQUEST_QUICK);
    request->loop_count = 0;
    bool compiled = wrapped->compile(request);
    if (compiled)
        wj_core_code_of(request->code)->edited = kept;
    else
        wj_ir_free(kept);
    return compiled;
}

bool wj_delegate(wj_request *request, const wj_ir *ir) {
    wj_core_code *code = wj_core_code_of(request->code);
    const wj_role *role = code->request->role;
    const wj_backend *wrapped = wj_wrapped_backend(role);
    if (!wrapped) return wj_services.decline(request, "it delegates, but its table wraps no backend");
    if (code->abi.generic) return wj_services.decline(request, "it delegates a function that has its code");
    wj_request passed = code->request->abi;
    if (!wj_check_abilities(wrapped, &passed)) return false;
    passed.flags &= request->flags;
    passed.state = role->wrapped_state;
    bool compiled = ir == passed.ir ? wrapped->compile(&passed) : compile_edited(&passed, wrapped, ir);
    if (compiled) code->wrapped = wrapped;
    return compiled;
}
