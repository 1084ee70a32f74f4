/* Indirect calls with many targets, whose favourites change with the phase. The targets are small functions in two
 * families, one at least with more integer parameters than there are registers for. With WebAssembly 3.0 they pass
 * those on to each other in tail calls, in another order, as a threaded interpreter does. The first parameter is the
 * number of such hops that are left. */
#include "generator.h"

static const char *parameter(generator *g, const handler_family *own, uint32_t position, char wanted) {
    const char *text = format(g, "(local.get %u)", position);
    if (own->params[position] == wanted) return text;
    return format(g, wanted == 'l' ? "(i64.extend_i32_u %s)" : "(i32.wrap_i64 %s)", text);
}

/* Most stay in their places, or move by one. */
static const char *passed_on(generator *g, const handler_family *own, const handler_family *next) {
    const char *text = " (i32.sub (local.get 0) (i32.const 1))";
    uint32_t count = (uint32_t)strlen(own->params), rotation = below(g, 3);
    for (uint32_t i = 1; next->params[i]; i++) {
        uint32_t source = chance(g, 25) ? below(g, count) : (i + rotation + count - 1) % count;
        text = format(g, "%s %s", text,
                      chance(g, 10) ? constant_text(g, next->params[i]) : parameter(g, own, source, next->params[i]));
    }
    return text;
}

static const char *hop(generator *g, const handler_family *own) {
    uint32_t family = below(g, 2);
    const handler_family *next = &g->handlers[family];
    const char *arguments = passed_on(g, own, next);
    uint32_t target = next->first + below(g, next->count);
    const char *slot = format(g, "(i32.add (i32.rem_u %s (i32.const %u)) (i32.const %u))", parameter(g, own, 1, 'i'),
                              next->count, next->first);
    if (chance(g, 40)) return format(g, "(return_call $h%u%s)", target, arguments);
    if (chance(g, 20)) return format(g, "(return_call_ref $family%u%s (ref.func $h%u))", family, arguments, target);
    return format(g, "(return_call_indirect $handlers (type $family%u)%s %s)", family, arguments, slot);
}

static void define_handler(generator *g, uint32_t family, uint32_t number) {
    const handler_family *own = &g->handlers[family];
    const char *result = format(g, "(i64.const %u)", number);
    for (uint32_t i = 0; own->params[i]; i++)
        result = format(g, "(i64.add (i64.mul %s (i64.const 5)) %s)", result, parameter(g, own, i, 'l'));
    const char *effect = chance(g, 25) ? format(g, "(global.set $flag (i32.const %u))", below(g, 3)) : "";
    const char *onward = g->later_rate && chance(g, 80) ? format(g, "(if (local.get 0) (then %s))", hop(g, own)) : "";
    declare(g, format(g, "(func $h%u (type $family%u) %s %s %s)", number, family, effect, onward, result));
}

static void declare_handlers(generator *g) {
    uint32_t total = 0;
    for (uint32_t family = 0; family < COUNT_OF(g->handlers); family++) {
        handler_family *made = &g->handlers[family];
        *made =
            (handler_family){.params = "i", .first = total, .count = family == 0 ? 4 + below(g, 10) : 2 + below(g, 2)};
        uint32_t params = family == 0 && chance(g, 60) ? 2 + below(g, 4) : 9 + below(g, 8);
        for (uint32_t i = 1; i < params; i++) made->params[i] = "il"[below(g, 2)];
        declare(g, format(g, "(type $family%u (func (param%s) (result i64)))", family, type_names(g, made->params)));
        total += made->count;
    }
    const char *elements = "";
    for (uint32_t number = 0; number < total; number++) {
        define_handler(g, number >= g->handlers[1].first, number);
        elements = format(g, "%s $h%u", elements, number);
    }
    declare(g, format(g, "(table $handlers funcref (elem%s))", elements));
}

/* One target, mostly one, a few in turn, or all of them. */
static const char *handler_slot(generator *g, const loop_plan *plan, const handler_family *called) {
    uint32_t variety = chance(g, 50) ? called->count : 2, first = called->first + below(g, called->count - variety + 1);
    const char *one = format(g, "(i32.const %u)", called->first + below(g, called->count));
    const char *many =
        format(g, "(i32.add (i32.rem_u (local.get $n%u) (i32.const %u)) (i32.const %u))", plan->name, variety, first);
    return chance(g, 35) ? one : chance(g, 35) ? format(g, "(select %s %s %s)", many, one, seldom(g)) : many;
}

node *handler_loop(generator *g, const loop_plan *plan) {
    if (g->handlers[0].count == 0) declare_handlers(g);
    uint32_t family = chance(g, 25);
    const handler_family *called = &g->handlers[family];
    const char *early = handler_slot(g, plan, called), *late = handler_slot(g, plan, called);
    const char *arguments = format(g, "(i32.and @I (i32.const %u))", chance(g, 70) ? 3 : 0);
    for (const char *kind = called->params + 1; *kind; kind++)
        arguments = format(g, "%s %s", arguments, *kind == 'i' ? "@I" : chance(g, 30) ? "(local.get $seen)" : "@L");
    const char *body = see(g, 'l',
                           format(g, "(call_indirect $handlers (type $family%u) %s (select %s %s %s))", family,
                                  arguments, late, early, later_phase(g, plan)));
    if (chance(g, 40)) body = format(g, "%s %s", body, flag_test(g));
    if (chance(g, 20)) {
        uint32_t target = called->first + below(g, called->count);
        body = format(g, "%s (if %s (then (table.set $handlers %s (ref.func $h%u))))", body, later_phase(g, plan), late,
                      target);
    }
    return expand(g, 's', 'i', counted(g, plan, format(g, "(i32.const %u)", plan->rounds), body));
}
