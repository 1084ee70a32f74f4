/* A backend that evaluates the IR as it stands, one instruction at a time. It is slow, and meant to be plainly right.
 *
 * It ignores homes: every value has a cell of its own, with any unused bits zero. With the backend option
 * reference.trace=1 it writes each instruction and its value to standard error. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <wjit/helpers.h>

#include "arithmetic.h"
#include "atomics.h"

/* What compile leaves in wj_code.data. */
typedef struct program {
    const wj_host *host;
    const wj_ir *ir;
    uint32_t flags; /* of the request */
    bool traces;
    uint32_t buffer_size;   /* in cells: the longest list of values that an edge or a call passes */
    operation operations[]; /* by instruction */
} program;

/* One call. */
typedef struct frame {
    wj_frame record;
    const program *program;
    const wj_ir *ir;
    const wj_host *host;
    wj_thread *thread;
    wj_instance *instance;
    wj_v128 *values; /* by value, and then by frame slot */
    wj_v128 *buffer;
} frame;

static size_t size_of(wj_type type) {
    if (type == WJ_V128) return 16;
    return type == WJ_I32 || type == WJ_F32 ? 4 : 8;
}

static wj_v128 from_bits(uint64_t bits) { return (wj_v128){.u64 = {bits, 0}}; }

/* Sets a value from slots, and returns the slots after it. */
static const wj_slot *read_slots(const frame *f, wj_value value, const wj_slot *slots) {
    wj_type type = f->ir->insts[value].type;
    f->values[value] = from_bits(0);
    memcpy(&f->values[value], slots, size_of(type));
    return slots + wj_type_slots(type);
}

static void write_slots(const frame *f, const wj_value *values, uint32_t count, wj_slot *slots) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t width = wj_type_slots(f->ir->insts[values[i]].type);
        memcpy(slots, &f->values[values[i]], width * sizeof *slots);
        slots += width;
    }
}

static uint64_t operand(const frame *f, const wj_inst *inst, uint32_t which) {
    return f->values[wj_inst_operands(f->ir, inst)[which]].u64[0];
}

static void *reference_of(const frame *f, const wj_inst *inst) { return (void *)operand(f, inst, 0); }
static wj_exception *exception_of(const frame *f, const wj_inst *inst) { return reference_of(f, inst); }

static wj_status raise_trap(const frame *f, wj_trap cause) {
    return cause == WJ_TRAP_NONE ? WJ_RETURNED : f->host->trap(f->thread, cause);
}

/* Likewise for an instruction that may access memory, so that the user learns where. */
static wj_status raise_at_address(const frame *f, const wj_inst *inst, wj_trap cause) {
    if (cause != WJ_TRAP_MEMORY_BOUNDS) return raise_trap(f, cause);
    return f->host->trap_outside(f->thread, f->instance->memories[inst->index], operand(f, inst, 0) + inst->imm);
}

static bool wants(const frame *f, uint32_t flag) { return (f->program->flags & flag) != 0; }

static void trace(const frame *f, wj_value value) {
    const wj_inst *inst = &f->ir->insts[value];
    const wj_v128 *bits = &f->values[value];
    char result[64] = "";
    if (inst->type == WJ_V128)
        (void)snprintf(result, sizeof result, " = 0x%016" PRIx64 "%016" PRIx64, bits->u64[1], bits->u64[0]);
    else if (inst->type != WJ_VOID)
        (void)snprintf(result, sizeof result, " = 0x%" PRIx64, bits->u64[0]);
    (void)fprintf(stderr, "func[%u] @0x%x v%u %s%s\n", f->ir->function, inst->offset, value,
                  wj_op_describe(inst->op)->text, result);
}

/* Instructions. Each returns WJ_RETURNED to go on. */

/* Finds the callee of a call of any kind. */
static wj_trap find_callee(const frame *f, const wj_inst *inst, const wj_func **callee) {
    if (inst->op == WJ_OP_CALL || inst->op == WJ_OP_RETURN_CALL) {
        *callee = &f->instance->funcs[inst->index];
        return WJ_TRAP_NONE;
    }
    uint64_t last = operand(f, inst, inst->list.count - 1);
    if (inst->op == WJ_OP_CALL_REF || inst->op == WJ_OP_RETURN_CALL_REF) {
        *callee = (const wj_func *)last;
        if (!*callee) return WJ_TRAP_NULL_FUNCTION;
    } else {
        uint32_t type_id = f->instance->module->types[inst->index]->id;
        wj_trap trap = wj_resolve_subtyped(f->instance->tables[inst->imm], last, type_id, callee);
        if (trap != WJ_TRAP_NONE) return trap;
    }
    if (wants(f, WJ_REQUEST_PROBES))
        wj_profile_count_callee(&f->record.code->profile->call_sites[inst->list.site], f->instance, *callee);
    return WJ_TRAP_NONE;
}

/* A call, a tail call, or an operation that the core performs. */
static wj_status call_out(const frame *f, wj_value value) {
    const wj_inst *inst = &f->ir->insts[value];
    uint32_t effects = wj_op_describe(inst->op)->effects;
    const wj_func *callee = NULL;
    wj_trap trap = effects & WJ_RUNS_CODE ? find_callee(f, inst, &callee) : WJ_TRAP_NONE;
    if (trap != WJ_TRAP_NONE) return raise_trap(f, trap);
    wj_slot *slots = (wj_slot *)f->buffer;
    uint32_t count = callee ? callee->function->type->param_count : wj_inst_operand_count(inst);
    write_slots(f, wj_inst_operands(f->ir, inst), count, slots);
    if (callee && effects & WJ_ENDS_BLOCK) return wj_leave_by_tail_call(f->host, f->thread, callee, slots);
    wj_status status = callee ? f->host->call(f->thread, callee, slots)
                              : f->host->perform(f->thread, f->instance, inst->op, inst->index, inst->imm, slots);
    if (status != WJ_RETURNED) return status;
    if (inst->type != WJ_VOID) read_slots(f, value, slots);
    const wj_slot *next = slots;
    while (f->ir->insts[++value].op == WJ_OP_RESULT) next = read_slots(f, value, next);
    return WJ_RETURNED;
}

static wj_trap access_memory(const frame *f, const wj_inst *inst, const operation *op, wj_v128 *result) {
    uint32_t width = wj_op_describe(inst->op)->bytes;
    uint8_t *bytes = wj_locate_bytes(f->instance->memories[inst->index], operand(f, inst, 0), inst->imm, width);
    if (!bytes) return WJ_TRAP_MEMORY_BOUNDS;
    if (op->verb == VERB_store) {
        memcpy(bytes, f->values[inst->args[1]].u8 + inst->lane * width, width);
    } else if (inst->args[1] != WJ_NONE) {
        *result = f->values[inst->args[1]];
        memcpy(result->u8 + inst->lane * width, bytes, width);
    } else {
        wj_v128 loaded = {0};
        memcpy(&loaded, bytes, width);
        *result = reference_widen(op, loaded);
    }
    return WJ_TRAP_NONE;
}

static wj_trap access_atomically(const frame *f, const wj_inst *inst, wj_v128 *result) {
    uint64_t operands[3] = {0};
    for (uint32_t i = 0; i < wj_inst_operand_count(inst); i++) operands[i] = operand(f, inst, i);
    *result = from_bits(0);
    return reference_access_atomically(f->instance->memories[inst->index], inst, operands, &result->u64[0]);
}

static wj_trap access_table(const frame *f, const wj_inst *inst, wj_v128 *result) {
    const wj_table *table = f->instance->tables[inst->index];
    uint64_t position = operand(f, inst, 0);
    if (position >= table->size) return WJ_TRAP_TABLE_BOUNDS;
    if (inst->op == WJ_OP_TABLE_SET)
        table->elements[position] = (void *)operand(f, inst, 1);
    else
        *result = from_bits((uintptr_t)table->elements[position]);
    return WJ_TRAP_NONE;
}

static wj_trap access_object(const frame *f, wj_value value) {
    const wj_inst *inst = &f->ir->insts[value];
    wj_object *object = reference_of(f, inst);
    if (inst->op == WJ_OP_ARRAY_LEN) {
        if (object) f->values[value] = from_bits(object->length);
        return object ? WJ_TRAP_NONE : WJ_TRAP_NULL_ARRAY;
    }
    const wj_deftype *type = f->instance->module->types[inst->index];
    bool is_array = type->form == WJ_FORM_ARRAY;
    uint32_t position = is_array ? (uint32_t)operand(f, inst, 1) : 0;
    if (!object) return is_array ? WJ_TRAP_NULL_ARRAY : WJ_TRAP_NULL_STRUCT;
    if (is_array && position >= object->length) return WJ_TRAP_ARRAY_BOUNDS;

    const wj_field *field = &type->fields[inst->imm];
    uint8_t *place = wj_field_place(object, field, position);
    wj_slot slots[2] = {0};
    if (inst->type == WJ_VOID) {
        if (wj_type_is_traced(field->type)) wj_write_barrier(f->host, f->instance, object);
        write_slots(f, &inst->args[1 + is_array], 1, slots);
        wj_field_write(field, place, slots);
    } else {
        wj_field_read(field, place, inst->op == WJ_OP_STRUCT_GET_S || inst->op == WJ_OP_ARRAY_GET_S, slots);
        read_slots(f, value, slots);
    }
    return WJ_TRAP_NONE;
}

static bool passes_cast(const frame *f, const wj_inst *inst) {
    wj_type type = f->ir->insts[inst->args[0]].type;
    return wj_passes_cast(f->instance, type, reference_of(f, inst), inst->index, (uint32_t)inst->imm);
}

static void probe_type(const frame *f, const wj_inst *inst) {
    if (wants(f, WJ_REQUEST_PROBES))
        wj_profile_count_type(f->record.code->profile, f->instance, reference_of(f, inst), inst->index,
                              (uint32_t)inst->imm);
}

static wj_trap compute(const frame *f, wj_value value) {
    const wj_inst *inst = &f->ir->insts[value];
    const operation *op = &f->program->operations[value];
    if (op->verb == VERB_load || op->verb == VERB_store) return access_memory(f, inst, op, &f->values[value]);
    wj_v128 inputs[3] = {0};
    for (uint32_t i = 0; i < wj_inst_operand_count(inst); i++) inputs[i] = f->values[inst->args[i]];
    if (op->verb == VERB_shuffle) inputs[2] = f->ir->vectors[inst->index];
    return reference_compute(op, inputs, inst->lane, &f->values[value]);
}

static wj_status evaluate(const frame *f, wj_value value) {
    const wj_inst *inst = &f->ir->insts[value];
    const wj_instance *instance = f->instance;
    wj_v128 *result = &f->values[value];
    if (reference_is_atomic_access(inst->op)) return raise_at_address(f, inst, access_atomically(f, inst, result));
    if (wj_op_describe(inst->op)->effects & (WJ_RUNS_CODE | WJ_BY_CORE)) return call_out(f, value);
    if (wj_op_family(inst->op) == WJ_FAMILY_FIELD) return raise_trap(f, access_object(f, value));
    switch (inst->op) {
    case WJ_OP_PARAM:
    case WJ_OP_RESULT: break; /* set by the edge or the call */
    case WJ_OP_I32_CONST:
    case WJ_OP_I64_CONST:
    case WJ_OP_F32_CONST:
    case WJ_OP_F64_CONST:
    case WJ_OP_REF_NULL: *result = from_bits(inst->imm); break;
    case WJ_OP_V128_CONST: *result = f->ir->vectors[inst->index]; break;
    case WJ_OP_COPY: *result = f->values[inst->args[0]]; break;
    case WJ_OP_SELECT: *result = f->values[inst->args[operand(f, inst, 2) ? 0 : 1]]; break;
    case WJ_OP_SLOT_GET: *result = f->values[f->ir->inst_count + inst->index]; break;
    case WJ_OP_SLOT_SET: f->values[f->ir->inst_count + inst->index] = f->values[inst->args[0]]; break;
    case WJ_OP_GLOBAL_GET: read_slots(f, value, instance->globals[inst->index]); break;
    case WJ_OP_GLOBAL_SET: write_slots(f, inst->args, 1, instance->globals[inst->index]); break;
    case WJ_OP_TABLE_GET:
    case WJ_OP_TABLE_SET: return raise_trap(f, access_table(f, inst, result));
    case WJ_OP_TABLE_SIZE: *result = from_bits(instance->tables[inst->index]->size); break;
    case WJ_OP_MEMORY_SIZE: *result = from_bits(instance->memories[inst->index]->size / WJ_PAGE_SIZE); break;
    case WJ_OP_REF_IS_NULL: *result = from_bits(operand(f, inst, 0) == 0); break;
    case WJ_OP_REF_FUNC: *result = from_bits((uintptr_t)&instance->funcs[inst->index]); break;
    case WJ_OP_REF_AS_NON_NULL:
        *result = f->values[inst->args[0]];
        return raise_trap(f, operand(f, inst, 0) ? WJ_TRAP_NONE : WJ_TRAP_NULL_REFERENCE);
    case WJ_OP_EXCEPTION_IS: *result = from_bits(exception_of(f, inst)->tag == instance->tags[inst->index]); break;
    case WJ_OP_EXCEPTION_GET: read_slots(f, value, &exception_of(f, inst)->payload[inst->index]); break;
    case WJ_OP_EXCEPTION_SET: write_slots(f, &inst->args[1], 1, &exception_of(f, inst)->payload[inst->index]); break;
    case WJ_OP_REF_EQ: *result = from_bits(operand(f, inst, 0) == operand(f, inst, 1)); break;
    case WJ_OP_REF_TEST: *result = from_bits(passes_cast(f, inst)); break;
    case WJ_OP_REF_CAST: return raise_trap(f, passes_cast(f, inst) ? WJ_TRAP_NONE : WJ_TRAP_CAST_FAILURE);
    case WJ_OP_REF_REQUIRE: return raise_trap(f, operand(f, inst, 0) ? WJ_TRAP_NONE : (wj_trap)inst->index);
    case WJ_OP_REF_I31: *result = from_bits((uintptr_t)wj_i31_new((uint32_t)operand(f, inst, 0))); break;
    case WJ_OP_I31_GET_S: *result = from_bits((uint32_t)wj_i31_signed(reference_of(f, inst))); break;
    case WJ_OP_I31_GET_U: *result = from_bits(wj_i31_unsigned(reference_of(f, inst))); break;
    case WJ_OP_TYPE_PROBE: probe_type(f, inst); break;
    default: return raise_at_address(f, inst, compute(f, value));
    }
    return WJ_RETURNED;
}

/* Control. */

static const wj_edge *choose_edge(const frame *f, const wj_block *block, const wj_inst *inst, bool threw) {
    uint64_t choice = threw ? 1 : 0;
    if (inst->op == WJ_OP_BRANCH) choice = operand(f, inst, 0) ? 0 : 1;
    if (inst->op == WJ_OP_SWITCH) choice = operand(f, inst, 0);
    return &f->ir->edges[block->first_edge + (choice < block->edge_count ? choice : block->edge_count - 1)];
}

static const void *find_live(const void *data, const wj_live *live) {
    const frame *f = data;
    return &f->values[live->value != WJ_NONE ? live->value : f->ir->inst_count + live->slot];
}

static wj_status take_edge(const frame *f, const wj_edge *edge) {
    const wj_code *code = f->record.code;
    const wj_block *target = &f->ir->blocks[edge->target];
    for (uint32_t i = 0; i < target->param_count; i++) f->buffer[i] = f->values[f->ir->operands[edge->first_arg + i]];
    for (uint32_t i = 0; i < target->param_count; i++) f->values[target->first_inst + i] = f->buffer[i];
    if (wants(f, WJ_REQUEST_PROBES) && edge->site != WJ_NONE) wj_profile_count(&code->profile->edges[edge->site]);

    if (!(edge->flags & WJ_EDGE_BACK)) return WJ_RETURNED;
    if (wj_is_interrupted(f->thread)) return raise_trap(f, WJ_TRAP_INTERRUPTED);
    if (!wants(f, WJ_REQUEST_COUNT_LOOPS) || !wj_count_down(&code->counters->loops)) return WJ_RETURNED;
    const wj_loop_exit *exit = f->host->loops_ran_out(f->thread, code, edge->target);
    return exit ? wj_leave_at_loop(f->host, f->thread, exit, find_live, f) : WJ_RETURNED;
}

/* Whether the instruction is the one whose exception the block's catch would take. */
static bool is_guarded(const wj_inst *inst) {
    do inst++;
    while (inst->op == WJ_OP_RESULT);
    return inst->op == WJ_OP_CATCH;
}

static wj_status run(frame *f, wj_slot *slots) {
    const wj_slot *next = slots;
    for (wj_value value = 0; value < f->ir->type->param_count; value++) next = read_slots(f, value, next);
    const wj_block *block = &f->ir->blocks[0];
    for (;;) {
        wj_value last = block->first_inst + block->inst_count - 1;
        wj_status status = WJ_RETURNED;
        for (wj_value value = block->first_inst; value < last && status == WJ_RETURNED; value++) {
            f->record.offset = f->ir->insts[value].offset;
            status = evaluate(f, value);
            if (status != WJ_RETURNED && (status != WJ_THREW || !is_guarded(&f->ir->insts[value]))) return status;
            if (f->program->traces) trace(f, value);
        }

        const wj_inst *inst = &f->ir->insts[last];
        f->record.offset = inst->offset;
        if (f->program->traces) trace(f, last);
        if (inst->op == WJ_OP_TRAP) return raise_trap(f, (wj_trap)inst->index);
        if (wj_op_describe(inst->op)->effects & WJ_RUNS_CODE) return call_out(f, last);
        if (inst->op == WJ_OP_RETURN) {
            write_slots(f, wj_inst_operands(f->ir, inst), inst->list.count, slots);
            return WJ_RETURNED;
        }
        const wj_edge *edge = choose_edge(f, block, inst, status == WJ_THREW);
        status = take_edge(f, edge);
        if (status != WJ_RETURNED) return status;
        block = &f->ir->blocks[edge->target];
    }
}

static wj_status enter(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    const program *p = code->data;
    wj_status status = WJ_RETURNED;
    if (!wj_begin_call(p->host, thread, code, p->flags, slots, &status)) return status;
    size_t cells = (size_t)p->ir->inst_count + p->ir->slot_count;
    wj_slot *room = wj_push_slots(thread, 2 * (cells + p->buffer_size));
    if (!room) return p->host->trap(thread, WJ_TRAP_STACK_OVERFLOW);

    wj_v128 *values = (wj_v128 *)room;
    frame f = {{.caller = thread->frame, .code = code}, p, p->ir, p->host, thread, instance, values, values + cells};
    thread->frame = &f.record;
    status = run(&f, slots);
    thread->frame = f.record.caller;
    thread->slots_top = room;
    return status;
}

/* Compiling. */

/* No list is longer than the longest run of parameters or results, or than an instruction's operands. */
static uint32_t longest_list(const wj_ir *ir) {
    uint32_t longest = 1;
    uint32_t in_a_row = 0;
    for (const wj_inst *inst = ir->insts; inst < ir->insts + ir->inst_count; inst++) {
        in_a_row = inst->op == WJ_OP_PARAM || inst->op == WJ_OP_RESULT ? in_a_row + 1 : 0;
        if (in_a_row > longest) longest = in_a_row;
        if (wj_inst_operand_count(inst) > longest) longest = wj_inst_operand_count(inst);
    }
    return longest;
}

static bool compile(wj_request *request) {
    const wj_ir *ir = request->ir;
    program *p = malloc(sizeof *p + ir->inst_count * sizeof(operation));
    if (!p) return request->host->decline(request, "out of memory");
    const char *option = request->host->option(request, "reference.trace");
    *p = (program){request->host, ir, request->flags, option && strcmp(option, "1") == 0, longest_list(ir)};
    for (uint32_t i = 0; i < ir->inst_count; i++) {
        if (wj_op_describe(ir->insts[i].op)->text[0] == '\0') {
            free(p);
            return request->host->decline(request, "it has an operation that is newer than this backend");
        }
        p->operations[i] = reference_parse(ir->insts[i].op);
    }
    request->code->generic = enter;
    request->code->data = p;
    return true;
}

static void release(wj_code *code) { free(code->data); }

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = "reference",
    .version = "1.0",
    .tiers = 1 << WJ_TIER0 | 1 << WJ_TIER_INSTRUMENTED | 1 << WJ_TIER1,
    .abilities =
        WJ_CAN_COUNT_CALLS | WJ_CAN_COUNT_LOOPS | WJ_CAN_PROFILE | WJ_CAN_ENTER_LOOPS | WJ_CAN_COLLECT | WJ_CAN_SHARE,
    .compile = compile,
    .release = release,
    .options = (const char *const[]){"reference.trace=0|1", NULL},
};
