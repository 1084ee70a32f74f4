/* Puts a set of simultaneous moves in an order in which none overwrites what another has yet to read. */
#include "optimizer/regalloc/allocator.h"

void add_move(allocator *a, location to, location from, vreg v) {
    machine *m = a->machine;
    WJ_PUSH(m->arena, m->moves, (move){to, from, m->vregs.items[v].class, false});
}

/* NULL for a location that no parallel move both reads and writes. */
static move_place *place_of(const allocator *a, location at) {
    if (at.kind == AT_REGISTER) return &a->places[at.number];
    return at.kind == AT_SPILL ? &a->places[REGISTER_COUNT + at.number] : NULL;
}

void add_parallel(allocator *a, location to, location from, vreg v) {
    if (is_same_location(to, from)) return;
    WJ_PUSH(a->machine->arena, a->parallel, (move){to, from, a->machine->vregs.items[v].class, false});
    if (place_of(a, from)) place_of(a, from)->readers++;
    if (place_of(a, to)) place_of(a, to)->writer = a->parallel.count;
}

/* The waiting move that writes a location, or NULL. */
static move *writer_of(const allocator *a, location at) {
    const move_place *place = place_of(a, at);
    return place && place->writer ? &a->parallel.items[place->writer - 1] : NULL;
}

static void retire(allocator *a, const move *done) {
    if (place_of(a, done->to)) place_of(a, done->to)->writer = 0;
    if (place_of(a, done->from)) place_of(a, done->from)->readers--;
}

/* Makes a move whose target is free, then the move that was waiting for its source, and so on. */
static void make_chain(allocator *a, const move *next) {
    while (next) {
        WJ_PUSH(a->machine->arena, a->machine->moves, *next);
        retire(a, next);
        const move *waiting = writer_of(a, next->from);
        next = waiting && place_of(a, next->from)->readers == 0 ? waiting : NULL;
    }
}

static void swap_around(allocator *a, const move *first) {
    location start = first->to;
    for (const move *next = first; next; next = writer_of(a, next->from)) {
        if (!is_same_location(next->from, start))
            WJ_PUSH(a->machine->arena, a->machine->moves, (move){next->to, next->from, CLASS_INTEGER, true});
        retire(a, next);
    }
}

static void break_cycle(allocator *a, move *first) {
    bool in_registers = first->to.kind == AT_REGISTER;
    move *last = first;
    while (!is_same_location(last->from, first->to)) {
        last = writer_of(a, last->from);
        in_registers &= last->to.kind == AT_REGISTER;
    }
    if (in_registers && first->class == CLASS_INTEGER) {
        swap_around(a, first);
        return;
    }
    location spare = in_registers ? location_of(AT_REGISTER, a->target.scratch) : location_of(AT_SPILL, SPARE_SPILL);
    WJ_PUSH(a->machine->arena, a->machine->moves, (move){spare, last->from, last->class, false});
    place_of(a, last->from)->readers--;
    place_of(a, spare)->readers++;
    last->from = spare;
    make_chain(a, first);
}

void finish_parallel(allocator *a) {
    move *moves = a->parallel.items;
    for (uint32_t i = 0; i < a->parallel.count; i++) {
        const move_place *target = place_of(a, moves[i].to);
        if (!target || (target->writer && target->readers == 0)) make_chain(a, &moves[i]);
    }
    for (uint32_t i = 0; i < a->parallel.count; i++)
        if (writer_of(a, moves[i].to)) break_cycle(a, &moves[i]);
    a->parallel.count = 0;
}
