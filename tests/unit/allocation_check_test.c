/* The allocation checker accepts a right allocation of a small loop, and refuses each way of getting it wrong. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "optimizer/machine/machine.h"

/* A made-up machine. */
enum { TEMPORARY_0, TEMPORARY_1, TEMPORARY_2, SAVED_0, SAVED_1, SPARE };
#define CLOBBERED (BIT(TEMPORARY_0) | BIT(TEMPORARY_1) | BIT(TEMPORARY_2))
static const target_info TARGET = {.callee_saved = BIT(SAVED_0) | BIT(SAVED_1), .scratch = SPARE};

enum { FIRST = FIRST_VREG, SECOND, KEPT, LEFT, RIGHT, VREG_COUNT };
enum { ENTRY_BLOCK, LOOP_BLOCK, EXIT_BLOCK, BLOCK_COUNT };

typedef enum fault {
    NO_FAULT,
    ARGUMENT_NOT_MOVED,
    LEFT_IN_CLOBBERED_REGISTER,
    SLOT_OVERWRITTEN,
    BACK_EDGE_NOT_SWAPPED,
    DEFINED_TWICE,
} fault;

typedef struct sample {
    fault fault;
    compiler compiler;
    machine machine;
    machine_block blocks[BLOCK_COUNT];
    uint32_t spill_offsets[VREG_COUNT];
} sample;

static location in_register(uint32_t reg) { return location_of(AT_REGISTER, reg); }

static void add_move(machine *m, location to, location from, bool is_swap) {
    WJ_PUSH(m->arena, m->moves, (move){to, from, CLASS_INTEGER, is_swap});
}

static fixed_operands *add_instr(machine *m, uint32_t clobbers) {
    fixed_operands *fixed = WJ_NEW_ZEROED(m->arena, fixed_operands, 1);
    fixed->clobbers = clobbers;
    WJ_PUSH(m->arena, m->instrs, (instr){.fixed = fixed, .moves_end = m->moves.count});
    return fixed;
}

static void begin_block(machine *m, uint32_t order) {
    m->blocks[order] = (machine_block){.order = order, .first = m->instrs.count, .first_move = m->moves.count};
    m->blocks[order].out = WJ_NEW(m->arena, machine_edge, 2);
}

/* Ends the block. The edge's moves are those since its last instruction or edge. */
static void add_edge(machine *m, uint32_t from, uint32_t to, vreg *args) {
    machine_block *b = &m->blocks[from];
    b->end = m->instrs.count;
    uint32_t first_move = b->out_count ? b->out[b->out_count - 1].moves_end : m->instrs.items[b->end - 1].moves_end;
    b->out[b->out_count] = (machine_edge){b, &m->blocks[to], NULL, 1, first_move, m->moves.count};
    b->out[b->out_count++].args = args;
}

/* Three values arrive. Two go round a loop that calls, and change places each time; the third waits in its slot. */
static void build_and_check(void *data) {
    static vreg entering[] = {FIRST, SECOND}, params[] = {LEFT, RIGHT}, repeating[] = {RIGHT, LEFT};
    sample *s = data;
    machine *m = &s->machine;
    uint32_t right_register = s->fault == LEFT_IN_CLOBBERED_REGISTER ? TEMPORARY_2 : SAVED_1;

    begin_block(m, ENTRY_BLOCK);
    fixed_operands *entry = add_instr(m, 0);
    for (uint32_t i = 0; i < 3; i++) WJ_PUSH(m->arena, entry->results, (fixed_operand){FIRST + i, in_register(i), 0});
    add_move(m, location_of(AT_SPILL, KEPT), in_register(TEMPORARY_2), false);
    if (s->fault != ARGUMENT_NOT_MOVED) add_move(m, in_register(SAVED_0), in_register(TEMPORARY_0), false);
    add_move(m, in_register(right_register), in_register(TEMPORARY_1), false);
    add_edge(m, ENTRY_BLOCK, LOOP_BLOCK, entering);

    begin_block(m, LOOP_BLOCK);
    m->blocks[LOOP_BLOCK].params = params;
    m->blocks[LOOP_BLOCK].param_count = 2;
    fixed_operands *call = add_instr(m, CLOBBERED);
    WJ_PUSH(m->arena, call->uses, (fixed_operand){LEFT, in_register(SAVED_0), 0});
    if (s->fault == DEFINED_TWICE)
        WJ_PUSH(m->arena, call->results, (fixed_operand){FIRST, in_register(TEMPORARY_0), 0});
    add_edge(m, LOOP_BLOCK, EXIT_BLOCK, NULL);
    if (s->fault == SLOT_OVERWRITTEN) add_move(m, location_of(AT_SPILL, LEFT), in_register(SAVED_0), false);
    if (s->fault != BACK_EDGE_NOT_SWAPPED) add_move(m, in_register(SAVED_0), in_register(right_register), true);
    add_edge(m, LOOP_BLOCK, LOOP_BLOCK, repeating);

    begin_block(m, EXIT_BLOCK);
    add_move(m, in_register(TEMPORARY_0), location_of(AT_SPILL, KEPT), false);
    fixed_operands *end = add_instr(m, 0);
    WJ_PUSH(m->arena, end->uses, (fixed_operand){KEPT, in_register(TEMPORARY_0), 0});
    m->blocks[EXIT_BLOCK].end = m->instrs.count;
    check_allocation(m);
}

static bool expect_reason(wj_request *request, const char *reason) {
    (void)request;
    check_expected_ptr(reason);
    return false;
}

/* `reason` is NULL if the allocation is right. */
static void check(fault planted, const char *reason) {
    wj_arena arena = {0};
    wj_host host = {.decline = expect_reason};
    uint32_t cancelled = 0;
    wj_request request = {.host = &host, .cancelled = &cancelled};
    sample s = {.fault = planted, .compiler = {.arena = &arena, .request = &request}};
    s.machine = (machine){.compiler = &s.compiler, .arena = &arena, .block_count = BLOCK_COUNT, .blocks = s.blocks};
    s.machine.target = &TARGET;
    s.machine.vregs.count = VREG_COUNT;
    s.machine.spill_offsets = s.spill_offsets;
    if (reason) expect_string(expect_reason, reason, reason);
    assert_int_equal(wj_arena_run(&arena, build_and_check, &s), reason == NULL);
    wj_arena_free(&arena);
}

static void a_right_allocation_passes(void **state) {
    (void)state;
    check(NO_FAULT, NULL);
}

static void each_fault_is_refused(void **state) {
    (void)state;
    check(ARGUMENT_NOT_MOVED, "bad allocation: instruction 1 reads v37 from where it is not");
    check(LEFT_IN_CLOBBERED_REGISTER, "bad allocation: instruction 1 reads v37 from where it is not");
    check(SLOT_OVERWRITTEN, "bad allocation: instruction 2 reads v36 from where it is not");
    check(BACK_EDGE_NOT_SWAPPED, "bad allocation: instruction 1 reads v37 from where it is not");
    check(DEFINED_TWICE, "bad allocation: v34 is defined twice");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_allocation_passes),
        cmocka_unit_test(each_fault_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
