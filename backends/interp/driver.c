/* Enters the loop from the core, and does whatever it stops for: traps, exceptions, other code, moving up a tier. */
#include <wjit/order.h>

#include "routine.h"

static const binding *binding_of(wj_slot *frame) { return header_of(frame)->binding; }

static const routine *routine_of(wj_slot *frame) { return binding_of(frame)->routine; }

/* The module offset of the step that owns the word before `pc`. */
static uint32_t offset_before(const routine *code, const word *pc) {
    uint32_t position = (uint32_t)(pc - code->words);
    /* The first origin is the function's own, and stands for whatever comes before the second. */
    return code->origins[WJ_FIRST_WHERE(i, code->origin_count - 1, code->origins[i + 1].position >= position)].offset;
}

static void walk(const wj_frame *record, wj_frame_visitor visit, void *data) {
    const activation *state = (const activation *)record;
    const word *pc = state->pc;
    for (wj_slot *frame = state->frame;; frame = header_of(frame)->caller) {
        visit(data, binding_of(frame)->code->function, offset_before(routine_of(frame), pc));
        if (frame == state->first_frame) return;
        pc = header_of(frame)->return_pc;
    }
}

/* These three serve the call that ends at pc, for code outside the loop. */

static wj_slot *call_slots(const activation *state) { return state->frame + state->pc[CALL_FRAME]; }

static wj_status deliver_result(activation *state, wj_status status) {
    if (status != WJ_RETURNED) return status;
    state->integer = call_slots(state)->i64;
    state->frame[state->pc[CALL_RESULT]].i64 = state->integer;
    return status;
}

static wj_status perform(activation *state, const wj_host *host) {
    struct __attribute__((packed)) {
        word op, length_site, index;
        uint64_t imm;
    } operands;
    _Static_assert(sizeof operands == PERFORM_WORDS * sizeof(word), "PERFORM_WORDS is stale");
    memcpy(&operands, state->pc, sizeof operands);
    state->pc += PERFORM_WORDS - CALL_FRAME;
    wj_slot *slots = call_slots(state);
    wj_profile *profile = binding_of(state->frame)->profile;
    if (profile && operands.length_site) wj_profile_count_length(profile, operands.length_site, slots[2].i32);
    return deliver_result(
        state, host->perform(state->thread, state->instance, operands.op, operands.index, operands.imm, slots));
}

/* Goes from an inner frame to the end of the call that made it. */
static void pop_frame(activation *state) {
    state->pc = header_of(state->frame)->return_pc;
    state->frame = header_of(state->frame)->caller;
}

/* Lets `code` finish the call of the current frame, whose first slots hold its arguments. */
static wj_status replace_frame(activation *state, const wj_host *host, const wj_code *code) {
    if (state->frame == state->first_frame) return wj_leave_to_code(host, state->thread, code, state->frame);
    pop_frame(state);
    return deliver_result(state, host->call_code(state->thread, state->instance, code, call_slots(state)));
}

/* The stack stays bounded: the callee of an inner frame runs under the core, and hands further tail calls to that. */
static wj_status tail_call(activation *state, const wj_host *host) {
    if (state->frame == state->first_frame)
        return wj_leave_by_tail_call(host, state->thread, state->callee, call_slots(state));
    copy_slots(state->frame, call_slots(state), state->pc[TAIL_CALL_SLOTS]);
    pop_frame(state);
    return deliver_result(state, host->call(state->thread, state->callee, call_slots(state)));
}

/* The landing of the call that ends at `pc`, or NULL. */
static const landing *find_landing(const routine *code, const word *pc) {
    uint32_t position = (uint32_t)(pc - code->words);
    uint32_t at = WJ_FIRST_WHERE(i, code->landing_count, code->landings[i].position >= position);
    return at < code->landing_count && code->landings[at].position == position ? &code->landings[at] : NULL;
}

/* After the call that ends at pc has thrown, drops frames until one catches. */
static wj_status unwind(activation *state) {
    for (;; pop_frame(state)) {
        const routine *code = routine_of(state->frame);
        const landing *found = find_landing(code, state->pc);
        if (found) {
            wj_profile *profile = binding_of(state->frame)->profile;
            if (profile && found->site != WJ_NONE) wj_profile_count_edge(profile, found->site);
            state->pc = code->words + found->pad;
            return WJ_RETURNED;
        }
        if (state->frame == state->first_frame) return WJ_THREW;
    }
}

static wj_status calls_ran_out(activation *state, const wj_host *host) {
    const wj_code *better = host->calls_ran_out(state->thread, binding_of(state->frame)->code);
    if (better) return replace_frame(state, host, better);
    wj_profile *profile = binding_of(state->frame)->profile;
    if (profile) wj_profile_count(&profile->calls);
    return WJ_RETURNED;
}

static const void *find_in_homes(const void *frame, const wj_live *live) { return (const wj_slot *)frame + live->home; }

static wj_status loops_ran_out(activation *state, const wj_host *host) {
    wj_thread *thread = state->thread;
    const wj_loop_exit *exit = host->loops_ran_out(thread, binding_of(state->frame)->code, state->pc[-1]);
    if (!exit) {
        state->pc = jump_target(state->pc);
        return WJ_RETURNED;
    }
    if (state->frame == state->first_frame) return wj_leave_at_loop(host, thread, exit, find_in_homes, state->frame);

    size_t count = exit->code->type->param_slots;
    wj_slot *arguments = wj_push_slots(thread, count);
    if (!arguments) return host->trap(thread, WJ_TRAP_STACK_OVERFLOW);
    wj_gather_live(exit, find_in_homes, state->frame, arguments);
    memmove(state->frame, arguments, count * sizeof *arguments);
    return replace_frame(state, host, exit->code);
}

static wj_status run(activation *state, const wj_host *host) {
    wj_thread *thread = state->thread;
    wj_status status = WJ_RETURNED;
    while (status == WJ_RETURNED) {
        interp_run(state);
        thread->slots_top = state->frame + binding_of(state->frame)->frame_size;
        switch (state->reason) {
        case STOP_FINISHED: return WJ_RETURNED;
        case STOP_TRAPPED: return host->trap(thread, state->trap);
        case STOP_OUTSIDE: return host->trap_outside(thread, state->instance->memories[state->memory], state->integer);
        case STOP_FOREIGN_CALL:
            status = deliver_result(state, host->call(thread, state->callee, call_slots(state)));
            break;
        case STOP_FOREIGN_TAIL_CALL: status = tail_call(state, host); break;
        case STOP_PERFORM: status = perform(state, host); break;
        case STOP_CALLS_RAN_OUT: status = calls_ran_out(state, host); break;
        case STOP_LOOPS_RAN_OUT: status = loops_ran_out(state, host); break;
        }
        if (status == WJ_THREW) status = unwind(state);
    }
    return status;
}

/* Runs from `position`, in a frame whose first `count` slots come from `slots`. The results go there too. */
static inline wj_status start(wj_thread *thread, wj_instance *instance, const binding *callee, uint32_t position,
                              wj_slot *slots, uint32_t count) {
    /* The first frame is its own caller, and returns here: its result goes to slot 0, and then the loop ends. */
    static const word ENDING[] = {0, STEP_FINISH};
    wj_slot *bottom = wj_push_slots(thread, HEADER_SLOTS + (size_t)callee->frame_size);
    if (!bottom) return callee->host->trap(thread, WJ_TRAP_STACK_OVERFLOW);
    wj_slot *frame = bottom + HEADER_SLOTS;
    *header_of(frame) = (frame_header){ENDING - CALL_RESULT, frame, callee};
    copy_slots(frame, slots, count);
    activation state = {.record = {.caller = thread->frame, .code = callee->code, .walk = walk},
                        .thread = thread,
                        .instance = instance,
                        .first_frame = frame,
                        .frame = frame,
                        .pc = callee->routine->words + position};
    __atomic_signal_fence(__ATOMIC_RELEASE); /* for a sampler */
    thread->frame = &state.record;
    wj_status status = run(&state, callee->host);
    if (status == WJ_RETURNED) copy_slots(slots, frame, callee->code->type->result_slots);
    thread->frame = state.record.caller;
    thread->slots_top = bottom;
    return status;
}

wj_status interp_enter(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    const binding *callee = code->data;
    wj_status status = WJ_RETURNED;
    if (!wj_begin_call(callee->host, thread, code, callee->flags, slots, &status)) return status;
    return start(thread, instance, callee, 0, slots, code->type->param_slots);
}

wj_status interp_take_over(wj_thread *thread, wj_instance *instance, const wj_code *code, uint32_t block,
                           wj_slot *homes) {
    const binding *callee = code->data;
    return start(thread, instance, callee, callee->routine->block_starts[block], homes, callee->routine->home_count);
}
