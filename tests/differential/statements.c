/* Statements: assignments, memory traffic, table changes, calls, blocks and branches. */
#include "generator.h"

uint32_t push_label(generator *g, const char *kinds) {
    label *pushed = &g->scope.labels[g->scope.label_count++];
    pushed->name = g->scope.next_name++;
    (void)snprintf(pushed->kinds, sizeof pushed->kinds, "%s", kinds);
    return pushed->name;
}

const char *take_values(generator *g, const char *kinds) {
    const char *text = "";
    for (size_t i = strlen(kinds); i-- > 0;) {
        char kind = kinds[i] == 'F' ? 'f' : kinds[i] == 'D' ? 'd' : kinds[i];
        text = format(g, "%s (local.set $l%u)", text, any_local(g, kind));
    }
    return text;
}

/* ---- Straight code. */

static node *assignment(generator *g) {
    static const char *const updates[] = {
        "(local.set ^1 (#.add (local.get ^1) @t))",
        "(local.set ^1 (#.sub @t (local.get ^1)))",
        "(local.set ^1 (#.add (#.mul (local.get ^1) @k) @t))",
    };
    char kind = chance(g, 2) ? 'r' : any_kind(g);
    if (chance(g, 8)) return expand(g, 's', kind, "(local.get ^1) (local.set ^1 (local.get ^2)) (local.set ^2)");
    if (chance(g, 6))
        return expand(g, 's', 'i', format(g, "(local.set $p%u (i32.and @i (i32.const 0xfc)))", below(g, POINTERS)));
    if (chance(g, 4)) return expand(g, 's', kind, "(drop @t)");
    return expand(g, 's', kind, strchr("ilfd", kind) && chance(g, 55) ? ONE_OF(g, updates) : "(local.set ^1 @t)");
}

static node *global_assignment(generator *g) {
    uint32_t first = g->constant_global_count, global = first + below(g, (uint32_t)strlen(g->globals) - first);
    char kind = g->globals[global];
    if ((kind == 'i' || kind == 'l') && chance(g, 50))
        return expand(g, 's', kind, format(g, "(global.set $g%u (#.add (global.get $g%u) @t))", global, global));
    return expand(g, 's', kind, format(g, "(global.set $g%u @t)", global));
}

/* The store is mostly, but not always, to the place and of the width of the load. */
static node *load_operate_store(generator *g) {
    static const char *const operators[] = {"add", "sub", "and", "or", "xor", "shl", "shr_u", "mul"};
    static const char *const loads[] = {"", "", "", "8_u", "8_s", "16_u", "16_s"}, *const stores[] = {"",  "",  "",
                                                                                                      "8", "8", "16",
                                                                                                      "16"};
    uint32_t pointer = below(g, POINTERS), offset = memory_offset(g), width = below(g, COUNT_OF(loads));
    const char *place =
        chance(g, 75) ? format(g, "(local.get $p%u)", pointer) : format(g, "(i32.const %u)", 4 * below(g, 24));
    const char *load = format(g, "(#.load%s offset=%u %s)", loads[width], offset, place);
    const char *other = chance(g, 40) ? "@k" : "@t", *name = ONE_OF(g, operators);
    const char *value =
        chance(g, 75) ? format(g, "(#.%s %s %s)", name, load, other) : format(g, "(#.%s %s %s)", name, other, load);
    if (chance(g, 15)) value = format(g, "(local.tee ^1 %s)", value);
    if (chance(g, 10)) width = below(g, COUNT_OF(stores));
    if (chance(g, 10)) offset = memory_offset(g);
    const char *text = format(g, "(#.store%s offset=%u %s %s)", stores[width], offset, place, value);
    return expand(g, 's', chance(g, 60) ? 'i' : 'l', text);
}

/* Something that may or may not change the bytes at `offset` from `place`. */
static const char *nearby_write(generator *g, const char *place, uint32_t offset) {
    static const char *const stores[] = {"#.store", "#.store", "#.store8", "#.store16"};
    uint32_t near = offset - 8 + below(g, 17);
    const char *store = ONE_OF(g, stores);
    switch (below(g, 8)) {
    case 0: return "@s";
    case 1: return format(g, "(memory.fill (i32.add %s (i32.const %u)) @i (i32.const 5))", place, near);
    case 2: return format(g, "(%s (i32.add %s (i32.const %u)) @t)", store, place, near);
    case 3:
    case 4: return format(g, "(%s offset=%u (i32.xor %s (i32.and @i (i32.const 4))) @t)", store, near, place);
    default: return format(g, "(%s offset=%u %s @t)", store, near, place);
    }
}

/* Reads a place again, with a write near it in between: in a row, on one path, or from round to round of a loop. */
static node *aliasing(generator *g) {
    static const char *const loads[] = {"", "", "", "8_u", "8_s", "16_u", "16_s"}, *const stores[] = {"", "", "8",
                                                                                                      "16"};
    uint32_t offset = 8 + below(g, 12), pointer = below(g, POINTERS);
    const char *place = chance(g, 75) ? format(g, "(local.get $p%u)", pointer) : "(i32.const 40)";
    const char *load = format(g, "(#.load%s offset=%u %s)", ONE_OF(g, loads), offset, place);
    const char *first = chance(g, 50) ? format(g, "(local.set ^2 %s)", load)
                                      : format(g, "(#.store%s offset=%u %s @t)", ONE_OF(g, stores), offset, place);
    const char *write = nearby_write(g, place, offset);
    if (chance(g, 25)) write = format(g, "(if @c (then %s))", write);
    /* What was read is added to a sum in memory, where nothing hides it. */
    const char *read =
        format(g, "(#.store (i32.const %u) (#.add %s (#.load (i32.const %u))))", SUM_ADDRESS, load, SUM_ADDRESS);
    if (chance(g, 50)) read = format(g, "(local.set ^1 (#.add (local.get ^1) %s))", load);
    const char *text = chance(g, 80) ? format(g, "%s %s %s", first, write, read) : format(g, "%s %s", read, write);
    return expand(g, 's', chance(g, 60) ? 'i' : 'l', text);
}

static node *bulk_memory(generator *g) {
    static const uint32_t sizes[] = {0, 1, 2, 3, 4, 7, 8, 12, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, 128, 200};
    const char *size = takes_risk(g)   ? "@i"
                       : chance(g, 70) ? format(g, "(i32.const %u)", ONE_OF(g, sizes))
                                       : "(i32.and @i (i32.const 63))";
    const char *text = chance(g, 55)   ? format(g, "(memory.copy @a @a %s)", size)
                       : chance(g, 60) ? format(g, "(memory.fill @a @i %s)", size)
                                       : format(g, "(memory.init $bytes @a (i32.and @i (i32.const 15)) %s)", size);
    return expand(g, 's', 'i', takes_risk(g) ? "(data.drop $bytes)" : text);
}

/* Unless it takes a risk, a slot keeps its signature. */
static node *table_change(generator *g) {
    uint32_t type = below(g, g->signature_count), first = type * SLOTS_OF_A_SIGNATURE;
    uint32_t slot = first + below(g, SLOTS_OF_A_SIGNATURE), function = function_with_signature(g, type);
    const char *range = format(g, "(i32.const %u) (i32.const %u) (i32.and @i (i32.const 3))", first + 1, first);
    const char *const changes[] = {
        format(g, "(table.set $changing (i32.const %u) (ref.func $f%u))", slot, function),
        format(g, "(table.set $changing (i32.const %u) (table.get $fixed (i32.const %u)))", slot, first),
        format(g, "(table.fill $changing (i32.const %u) (ref.func $f%u) (i32.and @i (i32.const 3)))", first, function),
        format(g, "(table.copy $changing $fixed %s)", range),
        format(g, "(table.copy $changing $changing %s)", range),
        format(g, "(table.init $changing $functions %s)", range),
    };
    static const char *const risks[] = {"(elem.drop $functions)",
                                        "(table.set $changing (i32.and @i (i32.const 63)) @r)"};
    return expand(g, 's', 'i', takes_risk(g) ? ONE_OF(g, risks) : ONE_OF(g, changes));
}

const char *call_and_take(generator *g, uint32_t function) {
    const char *text = call_template(g, function);
    return format(g, "%s%s", text, take_values(g, g->signatures[g->signature_of[function]].results));
}

static node *call_statement(generator *g) {
    uint32_t function = any_callee(g);
    if (function == WJ_NONE) return assignment(g);
    const char *text = call_and_take(g, function);
    return expand(g, 's', 'i', g->has_flag ? format(g, "%s %s", text, flag_test(g)) : text);
}

static node *pattern(generator *g) {
    enum { SIZE = 4 }; /* as if it had so many nodes */
    static const char *(*const makers[])(generator *) = {
        stores_then_loads,  stores_then_loads, copy_or_fill, copy_or_fill,
        reads_around_write, reads_around_call, growth};
    const char *text = g->has_host && chance(g, 20) ? host_effect(g) : ONE_OF(g, makers)(g);
    g->scope.budget -= SIZE;
    g->scope.cost += SIZE * g->scope.repeats;
    return expand(g, 's', 'i', format(g, "%s" KEEP_SEEN, text));
}

/* ---- Blocks and branches. */

static const label *any_label(generator *g) {
    uint32_t count = g->scope.label_count;
    return &g->scope.labels[chance(g, 60) ? count - 1 : below(g, count)];
}

static const char *branch_table(generator *g, const label *chosen) {
    const char *text = "(br_table";
    for (uint32_t cases = below(g, 8); cases > 0; cases--) {
        const label *other = &g->scope.labels[below(g, g->scope.label_count)];
        text = format(g, "%s $b%u", text, (strcmp(other->kinds, chosen->kinds) == 0 ? other : chosen)->name);
    }
    return format(g, "%s $b%u%s (i32.and @i (i32.const 7)))", text, chosen->name, holes(g, chosen->kinds));
}

static node *branch(generator *g) {
    const char *results = g->signatures[g->signature_of[g->scope.function]].results;
    if (takes_risk(g)) return expand(g, 's', 'i', "(if @c (then (unreachable)))");
    if (g->scope.label_count == 0 || chance(g, 6))
        return expand(
            g, 's', 'i',
            format(g, "(if (i32.eqz (i32.and @i (i32.const 7))) (then (if @c (then (return%s)))))", holes(g, results)));
    const label *target = any_label(g);
    const char *values = holes(g, target->kinds), *text = NULL;
    switch (below(g, 10)) {
    case 0: text = format(g, "(if @c (then @s (br $b%u%s) @s))", target->name, values); break;
    case 1: text = format(g, "(if @c (then @s (br $b%u%s)))", target->name, values); break;
    case 2: text = format(g, "(if @c (then %s))", branch_table(g, target)); break;
    default: text = format(g, "(br_if $b%u%s @c)%s", target->name, values, take_values(g, target->kinds));
    }
    return expand(g, 's', 'i', text);
}

static node *block(generator *g) {
    char kinds[MOST_RESULTS + 1] = "";
    for (uint32_t i = chance(g, 70) ? 0 : 1 + below(g, MOST_RESULTS); i > 0; i--) kinds[i - 1] = any_kind(g);
    const char *values = holes(g, kinds), *types = type_names(g, kinds), *taken = take_values(g, kinds);
    if (chance(g, 50) && kinds[0])
        return expand(g, 's', 'i',
                      format(g, "%s (if (param%s) (result%s) @c (then%s @s%s) (else @s))%s", values, types, types,
                             taken, values, taken));
    uint32_t name = push_label(g, kinds);
    const char *type = kinds[0] ? format(g, " (result%s)", types) : "";
    node *made = expand(g, 's', 'i', format(g, "(block $b%u%s @s @s%s)%s", name, type, values, taken));
    g->scope.label_count--;
    return made;
}

/* As a C compiler writes one: a block for each case, which falls through or leaves. */
static node *switch_statement(generator *g) {
    uint32_t cases = 2 + below(g, 5), first = g->scope.next_name;
    g->scope.next_name += cases;
    uint32_t end = push_label(g, "");
    const char *text = "(br_table";
    for (uint32_t i = cases + below(g, 10); i > 0; i--) text = format(g, "%s $b%u", text, first + below(g, cases));
    static const char *const selectors[] = {"(i32.and @i (i32.const 7))",
                                            "(i32.sub (i32.and @i (i32.const 15)) (i32.const 2))",
                                            "(select (i32.const 1) @i @c)", "(i32.ctz @i)"};
    text = format(g, "%s %s)", text, ONE_OF(g, selectors));
    for (uint32_t i = 0; i < cases; i++)
        text = format(g, "(block $b%u %s) @s%s", first + i, text, chance(g, 75) ? format(g, " (br $b%u)", end) : "");
    node *made = expand(g, 's', 'i', format(g, "(block $b%u %s)", end, text));
    g->scope.label_count--;
    return made;
}

static node *compound(generator *g) {
    uint32_t choice = below(g, 20);
    if (choice < 6 && g->scope.function >= g->small_count) return loop(g);
    if (choice < 8) return switch_statement(g);
    if (choice < 12) return block(g);
    return expand(g, 's', 'i', choice < 16 ? "(if @c (then @s))" : "(if @c (then @s) (else @s))");
}

node *statement(generator *g) {
    if (g->scope.depth > 1 && g->scope.budget > 0 && chance(g, 25)) return compound(g);
    if (g->object_rate && chance(g, g->object_rate)) return object_statement(g);
    if (g->later_rate && chance(g, g->later_rate)) return later_statement(g);
    if (chance(g, g->pattern_rate / 3)) return pattern(g);
    if (chance(g, g->call_rate)) return call_statement(g);
    uint32_t choice = below(g, 100);
    if (choice < 40) return assignment(g);
    if (choice < 50) return aliasing(g);
    if (choice < 64) return operation(g, 's');
    if (choice < 72) return load_operate_store(g);
    if (choice < 80) return global_assignment(g);
    if (choice < 84) return bulk_memory(g);
    if (choice < 87) return table_change(g);
    return branch(g);
}

node *statements(generator *g) {
    node *list = plain(g, 's', "");
    if (g->scope.depth == 0) return list;
    for (uint32_t count = g->scope.budget > 0 ? 1 + below(g, 3) : below(g, 2); count > 0; count--)
        append(g, list, statement(g));
    return list;
}
