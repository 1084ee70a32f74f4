/* Imports: from the host of host.c, and from a peer, which is another generated module.
 *
 * An imported function has a number like any other, so it is called, tail-called and put in tables as they are. The
 * peer calls back through the table $changing, which all the instances share, as they do their fuel. */
#include "generator.h"

/* ---- From the peer. */

void import_from_peer(generator *g, const char *sort, const char *name, const char *peers_name, const char *type) {
    const char *text =
        format(g, "(%s $%s (export \"%s\") (import \"peer\" \"%s\") %s)", sort, name, name, peers_name, type);
    append(g, g->peer_imports, plain(g, 'm', text));
}

/* With no need it is not exported, since a compiler can know more about what only its own module reaches. */
void declare_shared(generator *g, const char *sort, const char *name, const char *type, const char *initial) {
    const char *export = g->is_peer || g->has_host ? format(g, " (export \"%s\")", name) : "";
    if (g->peer)
        import_from_peer(g, sort, name, name, type);
    else
        declare(g, format(g, "(%s $%s%s %s %s)", sort, name, export, type, initial));
}

/* As it starts, an instance leaves the first slots of each signature to those before it, and takes the rest. */
void share_table(generator *g) {
    declare_shared(g, "global", "started", "(mut i32)", "(i32.const 0)");
    if (g->is_peer) return;
    const char *text = "";
    for (uint32_t type = 0; type < g->signature_count; type++) {
        uint32_t left = type < g->peer->signature_count, first = type * SLOTS_OF_A_SIGNATURE;
        text = format(g,
                      "%s (table.copy $changing $fixed (i32.add (global.get $started) (i32.const %u)) (i32.const %u) "
                      "(i32.sub (i32.const %u) (global.get $started)))",
                      text, first + left, first, SLOTS_OF_A_SIGNATURE - left);
    }
    declare(g, format(g, "(start $start) (func $start%s (global.set $started (i32.const 2)))", text));
}

/* ---- From the host. */

/* `heading` is the function's name, and any export. `body` does in Wasm what the host does. */
static void import_from_host(generator *g, const char *heading, const char *action, const char *export,
                             const char *type, const char *body) {
    node *made = plain(g, 'm', format(g, "(func %s (import \"host.%s\" \"%s\") %s)", heading, action, export, type));
    made->stand_in = format(g, "(func %s (; host.%s ;) %s %s)", heading, action, type, body);
    append(g, g->host_imports, made);
}

static const char *all_parameters(generator *g, const char *kinds) {
    const char *text = "";
    for (uint32_t i = 0; kinds[i]; i++) text = format(g, "%s (local.get %u)", text, i);
    return text;
}

static void import_callback(generator *g, uint32_t target) {
    uint32_t function = g->function_count++, type = g->signature_of[function] = g->signature_of[target];
    import_from_host(g, format(g, "$f%u (export \"f%u\")", function, function), "call", format(g, "f%u", target),
                     format(g, "(type $t%u)", type),
                     format(g, "(call $f%u%s)", target, all_parameters(g, g->signatures[type].params)));
}

void import_functions(generator *g) {
    for (uint32_t source = 0; g->peer && source < g->peer->own_count; source++) {
        uint32_t function = g->function_count++, type = g->signature_of[function] = g->peer->signature_of[source];
        import_from_peer(g, "func", format(g, "f%u", function), format(g, "f%u", source),
                         format(g, "(type $t%u)", type));
    }
    if (!g->has_host) return;
    import_callback(g, below(g, g->own_count));
    import_callback(g, g->own_count - 1);
}

void import_host_effects(generator *g) {
    import_from_host(g, "$grow_memory", "grow", "memory", "(param i32)",
                     "(drop (memory.grow (i32.and (local.get 0) (i32.const 1))))");
    import_from_host(g, "$store", "store", "memory", "(param i32 i32)",
                     "(i32.store8 (i32.and (local.get 0) (i32.const 255)) (local.get 1))");
    import_from_host(g, "$set_flag", "set", "flag", "(param i32)", "(global.set $flag (local.get 0))");
    if (!g->later_rate) return;
    import_from_host(g, "$grow_second", "grow", "second", "(param i32)",
                     "(drop (memory.grow $second (i32.and (local.get 0) (i32.const 1))))");
    import_from_host(g, "$grow_wide", "grow", "wide", "(param i32)",
                     "(drop (memory.grow $wide (i64.extend_i32_u (i32.and (local.get 0) (i32.const 1)))))");
    for (uint32_t tag = 0; tag < TAGS; tag++)
        import_from_host(g, format(g, "$throw%u", tag), "throw", format(g, "e%u", tag),
                         format(g, "(param%s)", type_names(g, g->tags[tag])),
                         format(g, "(throw $e%u%s)", tag, all_parameters(g, g->tags[tag])));
}

/* ---- Statements. */

void declare_grower(generator *g, bool memory_is_shared) {
    if (memory_is_shared)
        import_from_peer(g, "func", "grow", "grow", "");
    else
        declare(g, "(func $grow (export \"grow\") (drop (memory.grow (i32.const 1))))");
}

/* A memory has few pages to gain, so it gains them by the phase: otherwise all would be gone before Tier1 runs. */
const char *growth(generator *g) {
    const memory_info *memory = any_memory(g);
    const char *type = memory->type, *name = memory->name;
    bool is_wide = strcmp(type, "i64") == 0;
    const char *pages = format(g, is_wide ? "(i32.wrap_i64 (memory.size %s))" : "(memory.size %s)", name);
    const char *is_due =
        format(g, "(i32.lt_u (i32.mul %s (i32.const %u)) (global.get $phase))", pages, 3 + below(g, 3));
    const char *grow =
        g->has_host && chance(g, 75)
            ? format(g, "(call $grow_%s %s)", memory->export, is_due)
            : format(g, is_wide ? "(drop (memory.grow %s (i64.extend_i32_u %s)))" : "(drop (memory.grow %s %s))", name,
                     is_due);
    /* So seldom called, $grow is still interpreted when its caller is not. */
    if (!name[0] && chance(g, 50)) grow = format(g, "(if %s (then (call $grow)))", is_due);
    const access_width *width = any_width(g);
    const char *place = any_place(g, memory, width->bytes), *before = see_load(g, memory, width, place, 0);
    const char *use = store_at(g, memory, width, before_end(g, memory, width->bytes), 0);
    return format(g, "%s %s %s %s", before, grow, use, before);
}

const char *host_effect(generator *g) {
    if (chance(g, 40)) return growth(g);
    if (chance(g, 50)) return "(call $set_flag (i32.and @I (i32.const 3)))";
    return format(g, "(call $store (i32.add (local.get $p%u) (i32.and @I (i32.const 3))) @I)", below(g, POINTERS));
}

const char *host_throw(generator *g) {
    uint32_t tag = below(g, TAGS);
    return format(g, "(call $throw%u%s)", tag, holes(g, g->tags[tag]));
}
