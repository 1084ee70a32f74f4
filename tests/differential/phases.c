/* Programs that change their ways after they have been compiled, and above all an interpreter's loop. The global $phase
 * counts the calls from outside. */
#include <inttypes.h>

#include "generator.h"

const char *later_phase(generator *g, const loop_plan *plan) {
    if (!plan || chance(g, 30))
        return format(g, "(i32.gt_u (global.get $phase) (i32.const %u))", 4 + below(g, MOST_CALLS - 6));
    return format(g, "(i32.gt_u (local.get $n%u) (i32.const %u))", plan->name,
                  plan->rounds / 2 + below(g, plan->rounds / 3 + 1));
}

const char *seldom(generator *g) {
    const scope *here = &g->scope;
    const char *value = "(i32.add @I (global.get $phase))";
    if (here->counter_count > 0 && chance(g, 60))
        value = format(g, "(local.get $n%u)", here->counters[here->counter_count - 1]);
    uint32_t mask = chance(g, 60) ? 7 : 15;
    return format(g, "(i32.eq (i32.and %s (i32.const %u)) (i32.const %u))", value, mask, 1 + below(g, mask));
}

/* ---- The interpreter. State 0 counts a round and fetches an opcode, which is the next state. Any other leads to a
 * higher one, or fetches. */

enum { CODE_ADDRESS = 1016, CODE_BYTES = 8 };

typedef struct machine {
    const loop_plan *plan;
    uint32_t states, first_label;
    const char *state, *mode; /* locals; the mode only ever holds constants */
    const char *fetch;
} machine;

/* Eight opcodes, drawn from a few, so that most states stay cold while it runs. */
static const char *bytecode(generator *g, const machine *vm) {
    uint32_t first = below(g, vm->states), variety = 1 + below(g, 4);
    uint64_t bytes = 0;
    for (int i = 0; i < CODE_BYTES; i++) bytes = bytes << 8 | (first + below(g, variety)) % (vm->states + 1);
    return format(g, "(i64.const %" PRIu64 ")", bytes);
}

static const char *fetch_text(generator *g, const machine *vm) {
    uint32_t name = vm->plan->name;
    const char *early = bytecode(g, vm), *late = bytecode(g, vm);
    const char *code = format(g, "(select %s %s %s)", late, early, later_phase(g, vm->plan));
    const char *position = format(g, "(i32.and (local.get $n%u) (i32.const %u))", name, CODE_BYTES - 1);
    const char *opcode = chance(g, 50) ? format(g, "(i64.store (i32.const %u) %s) (i32.load8_u offset=%u %s)",
                                                CODE_ADDRESS, code, CODE_ADDRESS, position)
                                       : format(g,
                                                "(i32.and (i32.wrap_i64 (i64.shr_u %s (i64.extend_i32_u (i32.shl %s "
                                                "(i32.const 3))))) (i32.const 255))",
                                                code, position);
    return format(g,
                  "(br_if $E%u (i32.gt_u (local.tee $n%u (i32.add (local.get $n%u) (i32.const 1))) (i32.const %u))) %s "
                  "(local.set %s) (br $L%u)",
                  name, name, name, vm->plan->rounds, opcode, vm->state, name);
}

static const char *work(generator *g, const machine *vm, uint32_t state) {
    const char *text =
        see(g, 'i', format(g, "(i32.add (local.get %s) (i32.const %u))", chance(g, 50) ? vm->mode : vm->state, state));
    switch (below(g, 8)) {
    case 0: return format(g, "%s @s", text);
    case 1: return format(g, "%s (local.set ^1 (i32.add (local.get ^2) @I))", text);
    case 2: return format(g, "(if (local.get %s) (then %s))", vm->mode, text);
    case 3:
    case 4: return format(g, "%s (local.set %s (i32.const %u))", text, vm->mode, below(g, 3));
    default: return text;
    }
}

static const char *go_on(generator *g, const machine *vm, uint32_t state) {
    const char *again = format(g, "(local.set %s (i32.const 0)) (br $L%u)", vm->state, vm->plan->name);
    if (state + 1 == vm->states) return again;
    uint32_t higher = state + 1 + below(g, vm->states - state - 1);
    const char *jump = format(g, "(local.set %s (i32.const %u)) (br $L%u)", vm->state, higher, vm->plan->name);
    switch (below(g, 10)) {
    case 0: return "";
    case 1: return vm->fetch;
    case 2:
    case 3: return jump;
    case 4: return format(g, "(if %s (then %s)) %s", seldom(g), jump, again);
    case 5:
        return format(g, "(local.set %s (select (i32.const %u) (i32.const 0) (local.get %s))) (br $L%u)", vm->state,
                      higher, vm->mode, vm->plan->name);
    default: return again;
    }
}

node *interpreter_loop(generator *g, const loop_plan *plan) {
    machine vm = {.plan = plan, .states = 4 + below(g, 10)};
    vm.state = private_local(g, "i32");
    vm.mode = private_local(g, "i32");
    vm.fetch = fetch_text(g, &vm);
    vm.first_label = g->scope.next_name;
    g->scope.next_name += vm.states;
    const char *text =
        chance(g, 30) ? format(g, "(if (i32.eq (local.get %s) (i32.const 2)) (then %s))", vm.mode, see(g, 'i', "@I"))
                      : "";
    text = format(g, "%s (br_table", text);
    for (uint32_t i = 0; i < vm.states; i++) text = format(g, "%s $b%u", text, vm.first_label + i);
    text = format(g, "(block $b%u %s (local.get %s))) %s", vm.first_label, text, vm.state, vm.fetch);
    for (uint32_t i = 1; i < vm.states; i++) {
        const char *done = work(g, &vm, i);
        text = format(g, "(block $b%u %s) %s %s", vm.first_label + i, text, done, go_on(g, &vm, i));
    }
    return expand(
        g, 's', 'i',
        format(g, "(local.set $n%u (i32.const 0)) (local.set %s (i32.const 0)) (block $E%u (loop $L%u %s))" KEEP_SEEN,
               plan->name, vm.state, plan->name, plan->name, text));
}
