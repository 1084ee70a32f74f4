/* Finds the functions that a saved profile's keys name.
 *
 * Linkers keep functions in order, so each is expected as far from its old index as the one before it was. In a module
 * that has not changed they are all found there, and no other function is hashed. Otherwise all are, and a key takes
 * the function nearest to that place with its hash and its name, or failing that, with its hash. */
#include <wjit/order.h>

#include "core/base/hash.h"
#include "core/profile/saved.h"

/* A function, filed under its hash, or under its hash and its name together. */
typedef struct entry {
    uint64_t label;
    uint32_t function;
} entry;

typedef struct matcher {
    wj_arena *arena;
    const wj_definition *definition;
    const wj_function_key *keys;
    uint32_t count;
    uint32_t *order;   /* positions of keys, by their old index */
    uint32_t *matches; /* by key */
    uint64_t *shapes;  /* by function; 0 until it is needed */
    bool *taken;       /* by function */
    bool by_name;
    entry *entries; /* sorted; NULL until a key is not where it was expected */
} matcher;

char *wj_key_name(const wj_definition *definition, uint32_t function, char buffer[WJ_NAME_CAPACITY]) {
    return wj_name_escape(definition->function_name(definition, function), buffer, WJ_NAME_CAPACITY);
}

static uint64_t label_of(const matcher *m, uint64_t hash, const char *name) {
    return m->by_name ? XXH64(name, strlen(name), hash) : hash;
}

static entry file_function(matcher *m, uint32_t function) {
    char name[WJ_NAME_CAPACITY];
    if (m->shapes[function] == 0) m->shapes[function] = m->definition->function_shape(m->definition, function);
    return (entry){label_of(m, m->shapes[function], wj_key_name(m->definition, function, name)), function};
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->label != b->label) return a->label < b->label ? -1 : 1;
    return (a->function > b->function) - (a->function < b->function);
}

static uint32_t defined_count(const matcher *m) {
    return m->definition->function_count - m->definition->imported_function_count;
}

/* The first entry that does not come before `wanted`. */
static uint32_t search(matcher *m, entry wanted) {
    uint32_t count = defined_count(m);
    if (!m->entries) {
        m->entries = WJ_NEW(m->arena, entry, count);
        for (uint32_t i = 0; i < count; i++)
            m->entries[i] = file_function(m, m->definition->imported_function_count + i);
        qsort(m->entries, count, sizeof(entry), compare_entries);
    }
    return WJ_FIRST_WHERE(i, count, compare_entries(&m->entries[i], &wanted) >= 0);
}

static bool suits(const matcher *m, entry found, entry wanted, const wj_function_key *key) {
    return found.label == wanted.label && (key->is_target || !m->taken[found.function]);
}

static uint32_t find(matcher *m, const wj_function_key *key, int64_t shift) {
    int64_t first = m->definition->imported_function_count, last = (int64_t)m->definition->function_count - 1;
    int64_t expected = key->index + shift;
    entry wanted = {label_of(m, key->hash, key->name), expected < first ? first : expected > last ? last : expected};
    if (suits(m, file_function(m, wanted.function), wanted, key)) return wanted.function;

    uint32_t at = search(m, wanted);
    uint32_t after = at < defined_count(m) && suits(m, m->entries[at], wanted, key) ? m->entries[at].function : WJ_NONE;
    if (at == 0 || !suits(m, m->entries[at - 1], wanted, key)) return after;
    uint32_t before = m->entries[at - 1].function;
    return after != WJ_NONE && after - wanted.function <= wanted.function - before ? after : before;
}

static void match_remaining(matcher *m, bool by_name) {
    m->by_name = by_name;
    m->entries = NULL;
    int64_t shift = 0;
    for (uint32_t i = 0; i < m->count; i++) {
        const wj_function_key *key = &m->keys[m->order[i]];
        uint32_t *match = &m->matches[m->order[i]];
        if (*match == WJ_NONE) *match = find(m, key, shift);
        if (*match == WJ_NONE) continue;
        m->taken[*match] |= !key->is_target;
        shift = (int64_t)*match - key->index;
    }
}

static int compare_old_indices(const void *left, const void *right, void *data) {
    const wj_function_key *keys = data;
    uint32_t a = keys[*(const uint32_t *)left].index, b = keys[*(const uint32_t *)right].index;
    return (a > b) - (a < b);
}

uint32_t *wj_match_keys(wj_arena *arena, const wj_definition *definition, const wj_function_key *keys, uint32_t count) {
    matcher m = {.arena = arena,
                 .definition = definition,
                 .keys = keys,
                 .count = count,
                 .order = WJ_NEW(arena, uint32_t, count),
                 .matches = WJ_NEW_NONE(arena, uint32_t, count),
                 .shapes = WJ_NEW_ZEROED(arena, uint64_t, definition->function_count),
                 .taken = WJ_NEW_ZEROED(arena, bool, definition->function_count)};
    if (defined_count(&m) == 0) return m.matches;
    for (uint32_t i = 0; i < count; i++) m.order[i] = i;
    qsort_r(m.order, count, sizeof *m.order, compare_old_indices, (void *)keys);
    match_remaining(&m, true);
    match_remaining(&m, false);
    return m.matches;
}
