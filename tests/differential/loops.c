/* Loops, in the shapes that compilers emit. Every back edge passes a counter that only its own loop sets, and that
 * stays between 0 and the number of rounds. */
#include "generator.h"

static const char *count_down_from(generator *g, const loop_plan *plan) {
    return format(g, "(local.set $n%u (i32.const %u))", plan->name, plan->rounds);
}

static node *counting_up(generator *g, const loop_plan *plan) {
    uint32_t name = plan->name, next = push_label(g, "");
    const char *limit = format(g, "(i32.const %u)", plan->rounds), *test = chance(g, 50)   ? "lt_u"
                                                                           : chance(g, 50) ? "lt_s"
                                                                                           : "ne";
    if (test[0] == 'l' && chance(g, 30)) limit = format(g, "(i32.rem_u (global.get $fuel) %s)", limit);
    return expand(g, 's', 'i',
                  format(g,
                         "(local.set $n%u (i32.const 0)) (loop $L%u (block $b%u @s @s) "
                         "(br_if $L%u (i32.%s (local.tee $n%u (i32.add (local.get $n%u) (i32.const 1))) %s)))",
                         name, name, next, name, test, name, name, limit));
}

/* It may run no round at all, and since it counts at the top, any branch may repeat it. */
static node *testing_first(generator *g, const loop_plan *plan) {
    uint32_t name = plan->name, exit = push_label(g, ""), top = push_label(g, "");
    const char *rounds = format(g, "(i32.const %u)", plan->rounds);
    if (chance(g, 50)) rounds = format(g, "(i32.rem_u (local.get ^1) %s)", rounds);
    return expand(g, 's', 'i',
                  format(g,
                         "(local.set $n%u %s) (block $b%u (loop $b%u (br_if $b%u (i32.eqz (local.get $n%u))) (drop %s) "
                         "@s @s (br $b%u)))",
                         name, rounds, exit, top, exit, name, plan->again, top));
}

/* Two parameters, which change places each round. */
static node *with_parameters(generator *g, const loop_plan *plan) {
    const char *text =
        format(g,
               "%s (local.get ^1) (local.get ^2) (loop $L%u (param # #) (result # #) (local.set ^1) (local.set ^2) @s "
               "(br_if $L%u (local.get ^1) %s %s)) (local.set ^1) (local.set ^2)",
               count_down_from(g, plan), plan->name, plan->name, chance(g, 50) ? "(local.get ^2)" : "@t", plan->again);
    return expand(g, 's', any_kind(g), text);
}

static const char *go_to_state(generator *g, const loop_plan *plan, uint32_t from, uint32_t states) {
    uint32_t name = plan->name, to = below(g, states);
    const char *state = chance(g, 15) ? "(i32.and @i (i32.const 7))" : NULL;
    const char *jump =
        format(g, "(local.set $s%u %s) (br $L%u)", name, state ? state : format(g, "(i32.const %u)", to), name);
    if (state || to <= from) return format(g, "(if (local.get $n%u) (then (drop %s) %s))", name, plan->again, jump);
    return jump;
}

/* All control goes through one br_table on a state, as in Go's output. Only a jump backwards is counted. */
static node *dispatching(generator *g, const loop_plan *plan) {
    uint32_t name = plan->name, states = 2 + below(g, 5), first = g->scope.next_name;
    g->scope.next_name += states;
    append(g, g->scope.declarations, plain(g, 'm', format(g, "(local $s%u i32)", name)));
    const char *text = "(br_table";
    for (uint32_t i = 0; i < states; i++) text = format(g, "%s $b%u", text, first + i);
    text = format(g, "%s (local.get $s%u))", text, name);
    for (uint32_t i = 0; i < states; i++) {
        text = format(g, "(block $b%u %s) @s", first + i, text);
        if (chance(g, 60)) text = format(g, "%s (if @c (then %s))", text, go_to_state(g, plan, i, states));
        if (chance(g, 40) || i == states - 1) text = format(g, "%s %s", text, go_to_state(g, plan, i, states));
    }
    const char *start = chance(g, 70) ? "(i32.const 0)" : "(i32.and (local.get ^1) (i32.const 3))";
    return expand(
        g, 's', 'i',
        format(g, "%s (local.set $s%u %s) (loop $L%u %s)", count_down_from(g, plan), name, start, name, text));
}

const char *counted(generator *g, const loop_plan *plan, const char *limit, const char *body) {
    uint32_t name = plan->name;
    const char *step = format(g, "(local.set $n%u (i32.add (local.get $n%u) (i32.const 1)))", name, name);
    const char *test = format(g, "(i32.lt_%c (local.get $n%u) %s)", chance(g, 50) ? 'u' : 's', name, limit);
    const char *text =
        chance(g, 50)
            ? format(g, "(loop $L%u (if %s (then %s %s (br $L%u))))", name, test, body, step, name)
            : format(g, "(if %s (then (loop $L%u %s %s (br_if $L%u %s))))", test, name, body, step, name, test);
    return format(g, "(local.set $n%u (i32.const 0)) %s" KEEP_SEEN, name, text);
}

typedef struct loop_shape {
    node *(*make)(generator *, const loop_plan *);
    uint32_t size; /* of its own text, as so many nodes */
    bool is_long;  /* enough to be compiled in one phase, and then run in another */
} loop_shape;

static loop_shape any_shape(generator *g) {
    static const loop_shape general[] = {{counting_up, 0, false},
                                         {counting_up, 0, false},
                                         {testing_first, 0, false},
                                         {with_parameters, 0, false},
                                         {dispatching, 0, false}};
    static const loop_shape patterns[] = {{striding_loop, 15, false},
                                          {striding_loop, 15, false},
                                          {invariant_loop, 15, false},
                                          {invariant_loop, 15, false},
                                          {interpreter_loop, 20, true}};
    if (g->has_handlers && chance(g, 25)) return (loop_shape){handler_loop, 20, true};
    return chance(g, g->pattern_rate) ? ONE_OF(g, patterns) : ONE_OF(g, general);
}

static uint32_t choose_rounds(generator *g, bool is_long) {
    enum { LONG_ROUNDS = 100 }; /* to twice that */
    uint32_t repeats = g->scope.repeats, most = chance(g, 20) ? 40 : 8;
    if (is_long) return 1 + (LONG_ROUNDS + below(g, LONG_ROUNDS)) / repeats;
    if (most > MOST_REPEATS / repeats) most = MOST_REPEATS / repeats;
    return most ? 1 + below(g, most) : 1;
}

node *loop(generator *g) {
    scope *here = &g->scope;
    uint32_t repeats = here->repeats, labels = here->label_count;
    loop_shape shape = any_shape(g);
    loop_plan plan = {.name = here->next_name++, .rounds = choose_rounds(g, shape.is_long)};
    plan.again = format(g, "(local.tee $n%u (i32.sub (local.get $n%u) (i32.const 1)))", plan.name, plan.name);
    append(g, here->declarations, plain(g, 'm', format(g, "(local $n%u i32)", plan.name)));
    here->counters[here->counter_count++] = plan.name;
    here->repeats *= plan.rounds;
    here->budget -= (int32_t)shape.size;
    here->cost += shape.size * here->repeats;
    node *made = shape.make(g, &plan);
    here->repeats = repeats;
    here->label_count = labels;
    here->counter_count--;
    return made;
}
