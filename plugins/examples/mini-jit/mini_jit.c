/* A small JIT: it compiles integer functions to x86-64, and declines everything else.
 *
 * Each value lives in the stack frame, at 8 times its number. An instruction loads its operands into rax and rcx,
 * computes in rax, and stores that. An i32 is kept zero-extended, as the calling convention wants it. */
#include <stdio.h>

#include <wjit/arena.h>
#include <wjit/backend.h>

enum { RAX = 0, RCX = 1, RDX = 2, RSI = 6, RDI = 7, R8 = 8, R9 = 9 };

static const uint8_t ARGUMENT_REGISTERS[WJ_INTEGER_ARGUMENTS] = {RDI, RSI, RDX, RCX, R8, R9};

/* A jump whose four bytes of distance are filled in once every block has its place. */
typedef struct fixup {
    uint32_t position, block;
} fixup;

typedef struct compiler {
    wj_arena arena;
    wj_request *request;
    const wj_ir *ir;
    uint32_t frame_size;
    uint32_t *block_starts;
    WJ_ARRAY(uint8_t) bytes;
    WJ_ARRAY(fixup) fixups;
    WJ_ARRAY(wj_reloc) relocs;
    WJ_ARRAY(wj_site) sites;
    WJ_ARRAY(wj_frame_step) steps;
    char reason[64]; /* for declining */
    bool published;
} compiler;

__attribute__((noreturn)) static void give_up(compiler *c, const char *what) {
    (void)snprintf(c->reason, sizeof c->reason, "it has %s", what);
    wj_arena_abandon(&c->arena);
}

/* The assembler. */

/* Appends the low `count` bytes of a number, lowest first. */
static void emit(compiler *c, uint64_t number, int count) {
    for (int i = 0; i < count; i++) WJ_PUSH(&c->arena, c->bytes, (uint8_t)(number >> 8 * i));
}

static void emit_bytes(compiler *c, const char *bytes) {
    for (; *bytes; bytes++) emit(c, (uint8_t)*bytes, 1);
}

/* An instruction on 32 or 64 bits, as `type` says. */
static void emit_sized(compiler *c, wj_type type, const char *bytes) {
    if (type == WJ_I64) emit_bytes(c, "\x48");
    emit_bytes(c, bytes);
}

static void emit_frame_access(compiler *c, uint8_t opcode, int reg, uint32_t cell) {
    emit(c, reg >= R8 ? 0x4c : 0x48, 1);
    emit(c, opcode, 1);
    emit(c, 0x2484 | (reg & 7) << 3, 2);
    emit(c, 8 * cell, 4);
}

static void load(compiler *c, int reg, uint32_t cell) { emit_frame_access(c, 0x8b, reg, cell); }  /* mov reg, [cell] */
static void store(compiler *c, int reg, uint32_t cell) { emit_frame_access(c, 0x89, reg, cell); } /* mov [cell], reg */

/* Aims the jump whose distance is at `position`. */
static void patch(compiler *c, uint32_t position, uint32_t target) {
    uint32_t distance = target - (position + 4);
    memcpy(c->bytes.items + position, &distance, sizeof distance);
}

/* What the core must know to unwind the code, and to explain a trap. */

static void mark_site(compiler *c, const wj_inst *inst, wj_trap trap) {
    WJ_PUSH(&c->arena, c->sites, (wj_site){c->bytes.count, inst->offset, WJ_NONE, trap});
}

static void mark_frame_size(compiler *c, uint32_t size) {
    WJ_PUSH(&c->arena, c->steps, (wj_frame_step){c->bytes.count, size});
}

static void emit_trap(compiler *c, const wj_inst *inst, wj_trap cause) {
    mark_site(c, inst, cause);
    emit_bytes(c, "\x0f\x0b"); /* ud2 */
}

/* Instructions. */

#define BOTH(name) WJ_OP_I32_##name : case WJ_OP_I64_##name

/* The code for an operation of rax and rcx, or NULL. */
static const char *arithmetic(uint32_t op) {
    switch (op) {
    case BOTH(ADD): return "\x01\xc8";
    case BOTH(SUB): return "\x29\xc8";
    case BOTH(MUL): return "\x0f\xaf\xc1";
    case BOTH(AND): return "\x21\xc8";
    case BOTH(OR): return "\x09\xc8";
    case BOTH(XOR): return "\x31\xc8";
    case BOTH(SHL): return "\xd3\xe0";
    case BOTH(SHR_S): return "\xd3\xf8";
    case BOTH(SHR_U): return "\xd3\xe8";
    case BOTH(ROTL): return "\xd3\xc0";
    case BOTH(ROTR): return "\xd3\xc8";
    case WJ_OP_COPY:
    case WJ_OP_I64_EXTEND_I32_U:
    case WJ_OP_I32_WRAP_I64: return "\x89\xc0";     /* mov eax, eax */
    case WJ_OP_I64_EXTEND_I32_S: return "\x63\xc0"; /* movsxd rax, eax */
    default: return NULL;
    }
}

/* The code that sets al after rax has been compared with rcx, or NULL. */
static const char *comparison(uint32_t op) {
    switch (op) {
    case BOTH(EQZ):
    case BOTH(EQ): return "\x0f\x94\xc0";
    case BOTH(NE): return "\x0f\x95\xc0";
    case BOTH(LT_S): return "\x0f\x9c\xc0";
    case BOTH(LT_U): return "\x0f\x92\xc0";
    case BOTH(GT_S): return "\x0f\x9f\xc0";
    case BOTH(GT_U): return "\x0f\x97\xc0";
    case BOTH(LE_S): return "\x0f\x9e\xc0";
    case BOTH(LE_U): return "\x0f\x96\xc0";
    case BOTH(GE_S): return "\x0f\x9d\xc0";
    case BOTH(GE_U): return "\x0f\x93\xc0";
    default: return NULL;
    }
}

/* Leaves the quotient in rax and the remainder in rdx. */
static void compile_division(compiler *c, const wj_inst *inst) {
    emit_bytes(c, "\x48\x85\xc9\x75\x02"); /* test rcx, rcx; jnz past the trap */
    emit_trap(c, inst, WJ_TRAP_DIVIDE_BY_ZERO);
    emit_bytes(c, "\x31\xd2");             /* xor edx, edx */
    emit_sized(c, inst->type, "\xf7\xf1"); /* div rcx */
}

static void compile_operation(compiler *c, const wj_inst *inst) {
    if (inst->args[0] != WJ_NONE) load(c, RAX, inst->args[0]);
    if (inst->args[1] != WJ_NONE) load(c, RCX, inst->args[1]);
    if (inst->args[2] != WJ_NONE) load(c, RDX, inst->args[2]);
    switch (inst->op) {
    case BOTH(CONST):
        emit_bytes(c, "\x48\xb8"); /* mov rax, imm */
        emit(c, inst->imm, 8);
        return;
    case BOTH(DIV_U): compile_division(c, inst); return;
    case BOTH(REM_U):
        compile_division(c, inst);
        emit_bytes(c, "\x48\x89\xd0"); /* mov rax, rdx */
        return;
    case WJ_OP_SELECT: emit_bytes(c, "\x85\xd2\x48\x0f\x44\xc1"); return; /* test edx, edx; cmovz rax, rcx */
    case BOTH(EQZ): emit_bytes(c, "\x31\xc9"); break;                     /* xor ecx, ecx */
    default: break;
    }
    if (arithmetic(inst->op)) {
        emit_sized(c, inst->type, arithmetic(inst->op));
    } else if (comparison(inst->op)) {
        emit_sized(c, c->ir->insts[inst->args[0]].type, "\x39\xc8"); /* cmp rax, rcx */
        emit_bytes(c, comparison(inst->op));
        emit_bytes(c, "\x0f\xb6\xc0"); /* movzx eax, al */
    } else {
        give_up(c, wj_op_describe(inst->op)->text);
    }
}

static void check_signature(compiler *c, const wj_functype *type) {
    if (type->param_count > WJ_INTEGER_ARGUMENTS) give_up(c, "arguments on the stack");
    if (type->result_count > 1) give_up(c, "several results");
}

static void compile_call(compiler *c, const wj_inst *inst) {
    const wj_module_info *module = c->request->module;
    if (inst->index < module->imported_function_count) give_up(c, "a call to an import");
    check_signature(c, module->functions[inst->index]->type);
    const wj_value *arguments = wj_inst_operands(c->ir, inst);
    for (uint32_t i = 0; i < inst->list.count; i++) load(c, ARGUMENT_REGISTERS[i], arguments[i]);
    /* The core patches the distance while the code runs, so it must not cross a multiple of 8. */
    while ((c->bytes.count + 1) % 8 > 4) emit_bytes(c, "\x90"); /* nop */
    emit_bytes(c, "\xe8");                                      /* call */
    WJ_PUSH(&c->arena, c->relocs, (wj_reloc){c->bytes.count, WJ_RELOC_CALL, inst->index});
    emit(c, 0, 4);
}

/* Parameters are assigned all at once, so the arguments go by way of cells past those of the values. */
static void compile_edge(compiler *c, const wj_edge *edge) {
    const wj_block *target = &c->ir->blocks[edge->target];
    for (uint32_t i = 0; i < target->param_count; i++) {
        load(c, RAX, c->ir->operands[edge->first_arg + i]);
        store(c, RAX, c->ir->inst_count + i);
    }
    for (uint32_t i = 0; i < target->param_count; i++) {
        load(c, RAX, c->ir->inst_count + i);
        store(c, RAX, target->first_inst + i);
    }
    emit_bytes(c, "\xe9"); /* jmp */
    WJ_PUSH(&c->arena, c->fixups, (fixup){c->bytes.count, edge->target});
    emit(c, 0, 4);
}

static void compile_branch(compiler *c, const wj_inst *inst, const wj_edge *edges) {
    load(c, RAX, inst->args[0]);
    emit_bytes(c, "\x85\xc0\x0f\x84"); /* test eax, eax; jz */
    uint32_t distance = c->bytes.count;
    emit(c, 0, 4);
    compile_edge(c, &edges[0]);
    patch(c, distance, c->bytes.count);
    compile_edge(c, &edges[1]);
}

static void compile_return(compiler *c, const wj_inst *inst) {
    if (inst->list.count) load(c, RAX, wj_inst_operands(c->ir, inst)[0]);
    emit_bytes(c, "\x48\x81\xc4"); /* add rsp, frame_size */
    emit(c, c->frame_size, 4);
    mark_frame_size(c, 0);
    emit_bytes(c, "\xc3"); /* ret */
    mark_frame_size(c, c->frame_size);
}

static void compile_instruction(compiler *c, const wj_block *block, wj_value value) {
    const wj_inst *inst = &c->ir->insts[value];
    if (inst->type != WJ_VOID && inst->type != WJ_I32 && inst->type != WJ_I64) give_up(c, wj_type_name(inst->type));
    if (inst->op == WJ_OP_PARAM) return;
    if (inst->op != WJ_OP_TRAP) mark_site(c, inst, WJ_TRAP_NONE);
    switch (inst->op) {
    case WJ_OP_JUMP: compile_edge(c, &c->ir->edges[block->first_edge]); break;
    case WJ_OP_BRANCH: compile_branch(c, inst, &c->ir->edges[block->first_edge]); break;
    case WJ_OP_RETURN: compile_return(c, inst); break;
    case WJ_OP_TRAP: emit_trap(c, inst, (wj_trap)inst->index); break;
    case WJ_OP_CALL: compile_call(c, inst); break;
    default: compile_operation(c, inst);
    }
    if (inst->type != WJ_VOID) store(c, RAX, value);
}

static void compile_prologue(compiler *c) {
    uint32_t most_parameters = 0;
    for (uint32_t i = 0; i < c->ir->block_count; i++) {
        if (c->ir->blocks[i].param_count > most_parameters) most_parameters = c->ir->blocks[i].param_count;
    }
    /* With the return address, an odd number of cells keeps rsp a multiple of 16. */
    uint64_t cells = ((uint64_t)c->ir->inst_count + most_parameters) | 1;
    if (8 * cells >= WJ_STACK_GUARD / 2) give_up(c, "a frame that could step over the stack's guard");
    c->frame_size = (uint32_t)(8 * cells);

    mark_site(c, &c->ir->insts[0], WJ_TRAP_NONE);
    emit_bytes(c, "\x48\x81\xec"); /* sub rsp, frame_size */
    emit(c, c->frame_size, 4);
    mark_frame_size(c, c->frame_size);
    emit_bytes(c, "\x85\x84\x24"); /* test [rsp - WJ_STACK_HEADROOM], eax */
    emit(c, (uint32_t)-WJ_STACK_HEADROOM, 4);
    for (uint32_t i = 0; i < c->ir->type->param_count; i++) store(c, ARGUMENT_REGISTERS[i], i);
}

static void compile_function(void *data) {
    compiler *c = data;
    check_signature(c, c->ir->type);
    compile_prologue(c);
    c->block_starts = WJ_NEW(&c->arena, uint32_t, c->ir->block_count);
    for (uint32_t i = 0; i < c->ir->block_count; i++) {
        const wj_block *block = &c->ir->blocks[i];
        c->block_starts[i] = c->bytes.count;
        for (uint32_t j = 0; j < block->inst_count; j++) compile_instruction(c, block, block->first_inst + j);
    }
    emit_bytes(c, "\xcc"); /* int3, so that the frame step after a last ret lies inside the code */
    for (uint32_t i = 0; i < c->fixups.count; i++)
        patch(c, c->fixups.items[i].position, c->block_starts[c->fixups.items[i].block]);

    wj_machine_code code = {
        .size = sizeof code,
        .bytes = c->bytes.items,
        .byte_count = c->bytes.count,
        .relocs = c->relocs.items,
        .reloc_count = c->relocs.count,
        .sites = c->sites.items,
        .site_count = c->sites.count,
        .steps = c->steps.items,
        .step_count = c->steps.count,
    };
    c->published = c->request->host->publish(c->request, &code);
}

static bool compile(wj_request *request) {
    compiler c = {.request = request, .ir = request->ir, .reason = "out of memory"};
    bool finished = wj_arena_run(&c.arena, compile_function, &c);
    wj_arena_free(&c.arena);
    return finished ? c.published : request->host->decline(request, c.reason);
}

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = "mini-jit",
    .version = "1.0",
    .tiers = 1 << WJ_TIER0 | 1 << WJ_TIER1,
    .abilities = WJ_CAN_ENTER_LOOPS | WJ_CAN_DROP_IR | WJ_CAN_BE_CACHED,
    .compile = compile,
};
