/* Shrinks a failing program. It drops calls, and from the root down drops each node, or puts a constant or one of its
 * descendants in its place. A change stays if the program still fails in the same way. Each try runs in a child. */
#include <time.h>

#include "compare.h"

enum {
    SECONDS_OF_SHRINKING = 90,
    DEEPEST_DESCENDANT = 3, /* levels below a node at which a replacement is looked for */
};

typedef struct shrinker {
    comparison *compared;
    program *failing;
    findings best;
    time_t deadline;
    bool changed;
} shrinker;

static void try_program(void *data) {
    shrinker *job = data;
    compare_ways(job->compared, job->failing, job->best.way);
}

static bool still_fails(shrinker *job) {
    const findings *found = job->compared->findings;
    if (time(NULL) > job->deadline) return false;
    if (in_child(job->compared, try_program, job) != job->best.verdict || found->way != job->best.way) return false;
    /* Without these exports the script could not show that a memory differs. */
    bool needs_checksums = strstr(found->cause, "memory differs") || job->compared->ways[found->way].judge;
    for (role each = 0; each < ROLE_COUNT; each++)
        if (needs_checksums && has_role(job->failing, each) && !found->has_checksum[each]) return false;
    job->best = *found;
    job->changed = true;
    return true;
}

static void shrink_calls(shrinker *job) {
    program *failing = job->failing;
    if (job->best.call < failing->call_count) failing->call_count = job->best.call + 1;
    for (uint32_t i = failing->call_count; i-- > 0;) {
        call dropped = failing->calls[i], *place = &failing->calls[i];
        size_t later = (--failing->call_count - i) * sizeof(call);
        memmove(place, place + 1, later);
        if (still_fails(job)) continue;
        memmove(place + 1, place, later);
        *place = dropped;
        failing->call_count++;
    }
}

static void shrink_twin(shrinker *job) {
    if (!job->failing->has_twin) return;
    job->failing->has_twin = false;
    job->failing->has_twin = !still_fails(job);
}

static bool try_replacement(shrinker *job, node *place, node replacement) {
    node original = *place;
    *place = replacement;
    if (still_fails(job)) return true;
    *place = original;
    return false;
}

/* The simplest text of a kind, and then another that is not zero. */
static const char *simplest(char kind, bool is_second) {
    switch (kind) {
    case 'i': return is_second ? "(i32.const 1)" : "(i32.const 0)";
    case 'l': return is_second ? "(i64.const 1)" : "(i64.const 0)";
    case 'f':
    case 'F': return is_second ? "(f32.const 1)" : "(f32.const 0)";
    case 'd':
    case 'D': return is_second ? "(f64.const 1)" : "(f64.const 0)";
    case 'v':
    case 'x':
    case 'y': return is_second ? "(v128.const i32x4 1 2 3 4)" : "(v128.const i64x2 0 0)";
    case 'r': return is_second ? NULL : "(ref.null func)";
    case 'o':
    case 'A': return is_second ? NULL : "(global.get $first)";
    case 'k': return NULL;
    default: return is_second ? NULL : "";
    }
}

/* Returns whether the node is now as simple as it can be. */
static bool try_simplest(shrinker *job, node *place) {
    for (int is_second = 0; is_second < 2; is_second++) {
        const char *text = simplest(place->kind, is_second);
        if (text &&
            (strcmp(place->text, text) == 0 || try_replacement(job, place, (node){.kind = place->kind, .text = text})))
            return true;
    }
    return false;
}

/* NOLINTBEGIN(misc-no-recursion): the generator bounds a tree's depth. */

static bool try_descendants(shrinker *job, node *place, node within, int levels) {
    for (uint32_t i = 0; levels > 0 && i < within.children.count; i++) {
        node child = *within.children.items[i];
        if (child.kind == place->kind ? child.text[0] && try_replacement(job, place, child)
                                      : try_descendants(job, place, child, levels - 1))
            return true;
    }
    return false;
}

/* Last child first, so that a declaration's users have gone by the time that it is tried. */
static void shrink_node(shrinker *job, node *place) {
    if (try_simplest(job, place)) return;
    bool is_list = place->kind == 'm' || place->kind == 'k' || (place->kind == 's' && place->text[0] == '@');
    while (!is_list && try_descendants(job, place, *place, DEEPEST_DESCENDANT)) continue;
    for (uint32_t i = place->children.count; i-- > 0;) shrink_node(job, place->children.items[i]);
}

/* NOLINTEND(misc-no-recursion) */

void shrink(comparison *compared, program *failing) {
    shrinker job = {compared, failing, *compared->findings, time(NULL) + SECONDS_OF_SHRINKING, true};
    while (job.changed) {
        job.changed = false;
        shrink_calls(&job);
        shrink_twin(&job);
        shrink_node(&job, failing->module);
        if (failing->peer) shrink_node(&job, failing->peer);
    }
    *compared->findings = job.best;
}
