/* A whole program: its taste, each module's declarations and functions, and the calls to make. */
#include <inttypes.h>

#include "generator.h"

enum {
    FUEL = 30000,         /* nodes that one call from outside may run, roughly */
    COST_OF_A_CALL = 300, /* bounds the depth of recursion */
    KINDS = 10,           /* each may need one more local, after those that a function starts with */
};

static void choose_taste(generator *g, dialect allowed) {
    static const char *const scalar[] = {"i", "iiil", "ill", "iiilfd", "iilffdd", "ifddd"};
    static const char *const vector[] = {"iilvvv", "iilfdvvxy", "ivxxyy"};
    static const uint32_t risks[] = {0, 0, 0, 2, 10, 40}, call_rates[] = {0, 3, 8, 16},
                          pattern_rates[] = {0, 20, 50, 80};
    g->has_vectors = chance(g, 35) && allowed.with_vectors;
    g->has_wide_arithmetic = !allowed.lacks_wide_arithmetic;
    g->kinds = g->has_vectors ? ONE_OF(g, vector) : ONE_OF(g, scalar);
    g->has_floats = strpbrk(g->kinds, "fdxy") != NULL;
    g->risk = ONE_OF(g, risks);
    g->call_rate = ONE_OF(g, call_rates);
    g->pattern_rate = ONE_OF(g, pattern_rates);
    g->has_flag = chance(g, 30);
    g->has_host = chance(g, 40);
    if (allowed.with_3_0 && (chance(g, 60) || allowed.needs_objects)) {
        g->later_rate = chance(g, 50) ? 8 : 25;
        g->has_legacy_exceptions = chance(g, 50);
        if (chance(g, 40) || allowed.needs_objects) g->object_rate = chance(g, 50) ? 25 : 70;
    }
    g->program->has_objects = g->object_rate > 0;
    if (g->object_rate) choose_classes(g);
    classify_operations(g);
}

static void choose_signatures(generator *g) {
    g->small_count = g->is_peer ? 1 : 1 + below(g, 4);
    g->function_count = g->own_count = g->small_count + 1 + below(g, g->is_peer ? 2 : 4);
    for (uint32_t function = 0; function < g->function_count; function++) {
        if (g->signature_count > 0 && chance(g, 45)) {
            g->signature_of[function] = below(g, g->signature_count);
            continue;
        }
        signature *made = &g->signatures[g->signature_of[function] = g->signature_count++];
        bool is_wide = chance(g, 10); /* more integers than there are registers for */
        uint32_t params = is_wide ? 9 + below(g, 6) : below(g, chance(g, 15) ? MOST_PARAMS + 1 : 5);
        uint32_t results = chance(g, 70) ? 1 : below(g, MOST_RESULTS + 1);
        for (uint32_t i = 0; i < params; i++) made->params[i] = is_wide ? "il"[below(g, 2)] : any_kind(g);
        for (uint32_t i = 0; i < results; i++) made->results[i] = exact_kind(any_kind(g));
    }
}

/* ---- Declarations. */

static const char *random_bytes(generator *g, uint32_t size) {
    static const char digits[] = "0123456789abcdef";
    char *text = WJ_NEW(g->arena, char, 3 * (size + sizeof(wj_v128)) + 1), *end = text;
    while (end < text + 3 * size) {
        wj_val value = random_value(g, any_kind(g));
        for (uint32_t i = 0; i < value_bytes(value.type); i++) {
            *end++ = '\\';
            *end++ = digits[value.v128.u8[i] / 16];
            *end++ = digits[value.v128.u8[i] % 16];
        }
    }
    *end = '\0';
    return text;
}

/* What imports a peer's memory takes it to be unshared. */
static const char *sharing(generator *g) { return g->later_rate && !g->is_peer && chance(g, 25) ? " shared" : ""; }

static void declare_first_memory(generator *g) {
    uint32_t most = chance(g, 25) ? 1 : MOST_PAGES;
    declare(g, format(g, "(memory $memory (export \"memory\") 1 %u%s)", most, sharing(g)));
}

static void declare_more_memories(generator *g, bool first_is_shared) {
    enum { SEGMENT_BYTES = 128 };
    g->has_one_memory_twice = first_is_shared && chance(g, 70);
    if (g->has_one_memory_twice)
        import_from_peer(g, "memory", "second", "memory", "1");
    else
        declare(g, "(memory $second (export \"second\") 1 1)");
    declare(g, format(g, "(memory $wide (export \"wide\") i64 1 3%s)", sharing(g)));
    declare(g, format(g, "(data (memory $second) (i32.const 0) \"%s\")", random_bytes(g, SEGMENT_BYTES)));
    declare(g, format(g, "(data (memory $wide) (i64.const 0) \"%s\")", random_bytes(g, SEGMENT_BYTES)));
}

static void declare_memory(generator *g) {
    enum { SEGMENT_BYTES = 32, PASSIVE_BYTES = 220 };
    bool is_shared = g->peer && chance(g, 33);
    if (is_shared)
        import_from_peer(g, "memory", "memory", "memory", "1");
    else
        declare_first_memory(g);
    /* Shrinking must keep it, or another would become the first. */
    const node *list = is_shared ? g->peer_imports : g->module;
    list->children.items[list->children.count - 1]->kind = 'k';
    declare_grower(g, is_shared);
    if (g->later_rate) declare_more_memories(g, is_shared);
    for (uint32_t at = 0; at < DATA_BYTES; at += SEGMENT_BYTES)
        declare(g, format(g, "(data (i32.const %u) \"%s\")", at, random_bytes(g, SEGMENT_BYTES)));
    declare(g, format(g, "(data $bytes \"%s\")", random_bytes(g, PASSIVE_BYTES)));
}

/* One of the peer's last two, so that two names often mean one global. */
static void import_global(generator *g, uint32_t global) {
    uint32_t source = (uint32_t)strlen(g->peer->globals) - 1 - chance(g, 25);
    g->globals[global] = g->peer->globals[source];
    import_from_peer(g, "global", format(g, "g%u", global), format(g, "g%u", source),
                     format(g, "(mut %s)", wj_type_name(type_of(g->globals[global]))));
}

static void declare_globals(generator *g) {
    uint32_t count = 3 + below(g, MOST_GLOBALS - 2);
    g->constant_global_count = below(g, 2);
    for (uint32_t i = 0; i < count; i++) {
        if (g->peer && i >= g->constant_global_count && chance(g, 50)) {
            import_global(g, i);
            continue;
        }
        char kind = g->globals[i] = exact_kind(any_kind(g));
        const char *type = i < g->constant_global_count ? "#" : "(mut #)";
        append(g, g->module, expand(g, 'm', kind, format(g, "(global $g%u (export \"g%u\") %s @k)", i, i, type)));
    }
    declare_shared(g, "global", "fuel", "(mut i32)", "(i32.const 0)");
    declare_shared(g, "global", "phase", "(mut i32)", "(i32.const 0)");
    declare_shared(g, "global", "flag", "(mut i32)", "(i32.const 0)");
    declare(g, format(g,
                      "(func (export \"refuel\") (global.set $fuel (i32.const %u)) (global.set $phase (i32.add "
                      "(global.get $phase) (i32.const 1))))",
                      FUEL));
}

void declare_elements(generator *g, const char *opening) {
    node *elements = plain(g, 'm', opening);
    for (uint32_t slot = 0; slot < g->signature_count * SLOTS_OF_A_SIGNATURE; slot++) {
        uint32_t function = function_with_signature(g, slot / SLOTS_OF_A_SIGNATURE);
        append(g, elements, plain(g, 'r', format(g, "(ref.func $f%u)", function)));
    }
    append_text(g, elements, ")");
    append(g, g->module, elements);
}

static void declare_tables(generator *g) {
    uint32_t slots = g->signature_count * SLOTS_OF_A_SIGNATURE;
    for (uint32_t i = 0; i < g->signature_count; i++)
        declare(g, format(g, "(type $t%u (func (param%s) (result%s)))", i, type_names(g, g->signatures[i].params),
                          type_names(g, g->signatures[i].results)));
    declare(g, format(g, "(table $fixed %u %u funcref)", slots, slots));
    uint32_t changing = g->peer || g->is_peer ? MOST_SIGNATURES * SLOTS_OF_A_SIGNATURE : slots;
    declare_shared(g, "table", "changing", format(g, "%u %u funcref", changing, changing + 4), "");
    declare(g, "(table $externs 2 externref)");
    declare_elements(g, "(elem (table $fixed) (i32.const 0) funcref ");
    if (!g->peer) declare_elements(g, "(elem (table $changing) (i32.const 0) funcref ");
    if (g->peer || g->is_peer) share_table(g);
    declare_elements(g, "(elem $functions funcref ");
}

/* Adds one memory to $sum, as program.h says. */
static const char *checksum_loop(generator *g, uint64_t number) {
    const char *name = number ? format(g, "$%s", MEMORY_NAMES[number]) : "";
    const char *at = "(local.get $at)", *pages = format(g, "(memory.size %s)", name);
    if (number < MEMORY_COUNT - 1) {
        at = "(i32.wrap_i64 (local.get $at))";
        pages = format(g, "(i64.extend_i32_u %s)", pages);
    }
    return format(g,
                  " (local.set $at (i64.const 0)) (loop $next (local.set $product (i64.mul (i64.load %s %s) "
                  "(i64.add (local.get $at) (i64.const %" PRIu64 ")))) (local.set $sum (i64.add (local.get $sum) "
                  "(i64.xor (local.get $product) (i64.shr_u (local.get $product) (i64.const 32))))) (br_if $next "
                  "(i64.lt_u (local.tee $at (i64.add (local.get $at) (i64.const 8))) (i64.shl %s (i64.const 16)))))",
                  name, at, CHECKSUM_FACTOR + 2 * number, pages);
}

static void declare_checksum(generator *g) {
    const char *text = "(func (export \"checksum\") (result i64) (local $at i64) (local $product i64) (local $sum i64)";
    for (uint32_t i = 0; i < (g->later_rate ? MEMORY_COUNT : 1); i++)
        text = format(g, "%s%s", text, checksum_loop(g, i));
    declare(g, format(g, "%s (local.get $sum))", text));
}

/* ---- Functions. */

/* A frame this large has its homes compacted. */
static void declare_idle_locals(generator *g) {
    enum { IDLE_LOCALS = 128 };
    const char *types = " i64";
    for (uint32_t count = 1; count < IDLE_LOCALS; count *= 2) types = format(g, "%s%s", types, types);
    append(g, g->scope.declarations, plain(g, 'm', format(g, "(local%s)", types)));
}

/* Each starts with a value that the compiler cannot know, so that it needs a register. */
static void start_locals(generator *g, node *body, uint32_t count) {
    append(g, g->scope.declarations, plain(g, 'm', "(local $seen i64)"));
    if (count % 3 == 1) declare_idle_locals(g);
    for (uint32_t i = 0; i < POINTERS; i++) {
        append(g, g->scope.declarations, plain(g, 'm', format(g, "(local $p%u i32)", i)));
        const char *source = chance(g, 50) ? "(i32.load @a)" : "@i";
        append(g, body, expand(g, 's', 'i', format(g, "(local.set $p%u (i32.and %s (i32.const 0xfc)))", i, source)));
    }
    for (uint32_t i = 0; i < count; i++) {
        char kind = any_kind(g);
        uint32_t offset = 4 * below(g, 32), local = add_local(g, kind);
        if (chance(g, 90))
            append(
                g, body,
                expand(g, 's', kind, format(g, "(local.set $l%u (#.load offset=%u (local.get $p0)))", local, offset)));
    }
}

/* Stores most locals where no other code does, which keeps them live throughout and shows their last values. */
static void finish_locals(generator *g, node *body) {
    uint32_t place = 1024 + 16 * MOST_LOCALS * g->scope.function;
    for (uint32_t local = 0; g->scope.locals[local]; local++, place += 16) {
        char kind = g->scope.locals[local];
        if (kind == 'r' || chance(g, 15)) continue;
        node *store = plain(g, 's', format(g, "(%s.store (i32.const %u) ", wj_type_name(type_of(kind)), place));
        append(g, store, plain(g, exact_kind(kind), exact_local(g, local)));
        append_text(g, store, ")");
        append(g, body, store);
    }
}

static node *make_body(generator *g, bool is_small) {
    scope *here = &g->scope;
    node *body = plain(g, 's', "");
    uint32_t room = MOST_LOCALS - MOST_PARAMS - KINDS;
    if (g->object_rate) start_objects(g, body);
    start_locals(g, body, is_small ? below(g, 2) : chance(g, 50) ? 2 + below(g, 6) : below(g, room));
    here->depth = is_small ? 3 : 4 + below(g, MOST_DEPTH - 4);
    here->budget = (int32_t)(is_small        ? below(g, 8)
                             : g->is_peer    ? 10 + below(g, 50)
                             : chance(g, 85) ? 20 + below(g, 150)
                                             : 500);
    if (g->has_flag && chance(g, 50)) append(g, body, expand(g, 's', 'i', flag_write(g)));
    if (!is_small && chance(g, 15)) append(g, body, expand(g, 's', 'i', format(g, "%s" KEEP_SEEN, growth(g))));
    while (here->budget > 0) append(g, body, !is_small && chance(g, 20) ? loop(g) : statement(g));
    if (!is_small) finish_locals(g, body);
    if (!is_small && g->object_rate) finish_objects(g, body);
    const char *last = !is_small && g->later_rate && chance(g, 40) ? tail_call(g) : NULL;
    if (last) append(g, body, expand(g, 's', 'i', last));
    here->budget = 4;
    return body;
}

/* A way out before the function's large remainder, mostly taken. It pays no fuel, so with no budget it has only leaves.
 */
static node *quick_return(generator *g, const char *results) {
    const char *rare = chance(g, 30) ? later_phase(g, NULL) : seldom(g), *values = "";
    const char *effect = chance(g, 30) ? "(i32.store8 (i32.and @I (i32.const 255)) @I)" : "";
    for (; *results; results++)
        values = format(g, "%s %s", values, *results == 'i' ? "(i32.add @I @I)" : format(g, "@%c", *results));
    return expand(g, 's', 'i', format(g, "%s (if (i32.eqz %s) (then (return%s)))", effect, rare, values));
}

static void define_function(generator *g, uint32_t function) {
    const signature *type = &g->signatures[g->signature_of[function]];
    bool is_small = function < g->small_count;
    g->scope = (scope){.function = function, .declarations = plain(g, 'k', ""), .repeats = 1};
    node *made = plain(g, 'm', format(g, "(func $f%u (export \"f%u\")", function, function));
    for (uint32_t i = 0; type->params[i]; i++) {
        g->scope.locals[i] = type->params[i];
        append_text(g, made, format(g, " (param $l%u %s)", i, wj_type_name(type_of(type->params[i]))));
    }
    append_text(g, made, format(g, " (result%s)", type_names(g, type->results)));
    append(g, made, g->scope.declarations);
    if (!is_small && function + 1 < g->own_count && chance(g, 30)) append(g, made, quick_return(g, type->results));
    node *body = make_body(g, is_small);
    node *results = expand(g, 'k', 'i', format(g, "\n %s", holes(g, type->results)));
    if (!is_small) {
        const char *constants = "";
        for (const char *kind = type->results; *kind; kind++)
            constants = format(g, "%s %s", constants, constant_text(g, *kind));
        append_text(g, made,
                    format(g,
                           "\n  (if (i32.le_s (global.get $fuel) (i32.const 0)) (then (return%s)))"
                           "\n  (global.set $fuel (i32.sub (global.get $fuel) (i32.const %u)))",
                           constants, g->scope.cost / 2 + COST_OF_A_CALL));
    }
    append(g, made, body);
    append(g, made, results);
    append_text(g, made, ")");
    append(g, g->module, made);
}

/* Most go to one function, so that it climbs through the tiers. */
static void choose_calls(generator *g) {
    program *made = g->program;
    for (made->call_count = 0; made->call_count < MOST_CALLS; made->call_count++) {
        call *next = &made->calls[made->call_count];
        next->function = chance(g, 40) ? g->own_count - 1 : below(g, g->function_count);
        const char *kinds = g->signatures[g->signature_of[next->function]].params;
        for (; kinds[next->argument_count]; next->argument_count++)
            next->arguments[next->argument_count] = random_value(g, kinds[next->argument_count]);
    }
}

static node *make_module(generator *g) {
    g->module = plain(g, 'k', "");
    append(g, g->module, g->peer_imports = plain(g, 'k', ""));
    append(g, g->module, g->host_imports = plain(g, 'k', ""));
    choose_signatures(g);
    import_functions(g);
    declare_memory(g);
    declare_globals(g);
    declare_tables(g);
    if (g->later_rate) declare_later_features(g);
    if (g->object_rate) declare_classes(g);
    if (g->has_host) import_host_effects(g);
    for (uint32_t function = 0; function < g->own_count; function++) define_function(g, function);
    declare_checksum(g);
    return g->module;
}

/* The main module takes over its peer's signatures and tags, and adds to them. */
static void make_peer(generator *g, generator *peer) {
    *peer = *g;
    peer->is_peer = true;
    g->program->peer = make_module(peer);
    g->peer = peer;
    g->random = peer->random;
    g->signature_count = peer->signature_count;
    memcpy(g->signatures, peer->signatures, sizeof g->signatures);
    memcpy(g->tags, peer->tags, sizeof g->tags);
}

typedef struct generation {
    generator generator, peer;
    dialect allowed;
} generation;

static void generate(void *data) {
    generation *job = data;
    generator *g = &job->generator;
    choose_taste(g, job->allowed);
    if (chance(g, 30)) make_peer(g, &job->peer);
    g->program->has_twin = g->peer && job->allowed.with_3_0 && chance(g, 40);
    g->has_handlers = chance(g, 15);
    g->program->module = make_module(g);
    choose_calls(g);
}

bool generate_program(program *made, uint64_t seed, dialect allowed) {
    *made = (program){.seed = seed};
    generation job = {.generator = {.program = made, .arena = &made->arena, .random = next_random(&seed)},
                      .allowed = allowed};
    return wj_arena_run(&made->arena, generate, &job);
}
