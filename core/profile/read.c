/* Reads a saved profile. Members that it does not know are skipped, and a number out of range is taken to the nearest
 * one in range, since a profile is only a hint. Anything of the wrong type is an error. */
#include <inttypes.h>
#include <stdarg.h>

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/profile/json.h"
#include "core/profile/saved.h"

enum { HASH_DIGITS = 16, CAUSE_CAPACITY = 512 };

typedef struct reader {
    wj_json json;
    const char *path;
    const json_t *root;
    wj_saved_profile *profile;
    uint32_t position; /* of the function being read, or WJ_NONE */
    wj_error *error;
} reader;

__attribute__((noreturn, format(printf, 3, 4))) static void fail(reader *r, wj_error_kind kind, const char *format,
                                                                 ...) {
    char cause[CAUSE_CAPACITY];
    int used = r->position == WJ_NONE ? 0 : snprintf(cause, sizeof cause, "functions[%u]: ", r->position);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause + used, sizeof cause - (size_t)used, format, arguments);
    va_end(arguments);
    r->error = wj_file_error(kind, r->path, cause);
    wj_arena_abandon(&r->profile->arena);
}

static void require(reader *r, bool holds, const char *name, const char *what) {
    if (!holds) fail(r, WJ_ERROR_MALFORMED, "malformed profile: \"%s\" must be %s", name, what);
}

/* NULL if it is absent or null. */
static const json_t *member(const reader *r, const json_t *object, const char *name) {
    const json_t *value = r->json.object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

static uint64_t to_count(const reader *r, const json_t *number) {
    double value = r->json.number_value(number);
    return value < 0 ? 0 : value > (double)WJ_JSON_MAX_COUNT ? WJ_JSON_MAX_COUNT : (uint64_t)value;
}

static uint64_t read_count(reader *r, const json_t *object, const char *name) {
    const json_t *value = member(r, object, name);
    require(r, !value || json_is_number(value), name, "a number");
    return to_count(r, value);
}

static uint32_t read_index(reader *r, const json_t *object, const char *name) {
    uint64_t index = read_count(r, object, name);
    return index < WJ_NONE ? (uint32_t)index : WJ_NONE - 1;
}

static bool read_flag(reader *r, const json_t *object, const char *name) {
    const json_t *value = member(r, object, name);
    require(r, !value || json_is_boolean(value), name, "true or false");
    return json_is_true(value);
}

static const json_t *read_array(reader *r, const json_t *object, const char *name, uint32_t *count) {
    const json_t *value = member(r, object, name);
    require(r, !value || json_is_array(value), name, "an array");
    *count = (uint32_t)r->json.array_size(value);
    return value;
}

static const json_t *read_object(reader *r, const json_t *array, uint32_t position, const char *array_name) {
    const json_t *value = r->json.array_get(array, position);
    require(r, json_is_object(value), array_name, "an array of objects");
    return value;
}

static const char *read_name(reader *r, const json_t *object) {
    const json_t *value = member(r, object, "name");
    require(r, !value || json_is_string(value), "name", "a string");
    char name[WJ_NAME_CAPACITY];
    wj_name_escape((wj_name){r->json.string_value(value), r->json.string_length(value)}, name, sizeof name);
    return strcpy(WJ_NEW(&r->profile->arena, char, strlen(name) + 1), name); /* NOLINT(*.insecureAPI.strcpy) */
}

/* Returns its position. */
static uint32_t read_key(reader *r, const json_t *object, bool is_target) {
    const char *digits = r->json.string_value(member(r, object, "hash"));
    if (!digits) digits = "";
    require(r, strlen(digits) == HASH_DIGITS && strspn(digits, "0123456789abcdefABCDEF") == HASH_DIGITS, "hash",
            "a string of 16 hexadecimal digits");
    uint32_t index = read_index(r, object, "index");
    wj_function_key key = {strtoull(digits, NULL, 16), read_name(r, object), index, is_target};
    WJ_PUSH(&r->profile->arena, r->profile->keys, key);
    return r->profile->keys.count - 1;
}

static void read_call_site(reader *r, const json_t *object, wj_call_site *site) {
    uint32_t count = 0;
    const json_t *targets = read_array(r, object, "targets", &count);
    site->others = read_count(r, object, "others");
    for (uint32_t i = 0; i < count; i++) {
        const json_t *target = read_object(r, targets, i, "targets");
        uint64_t calls = read_count(r, target, "count");
        if (i < WJ_CALL_SITE_TARGETS) {
            site->targets[i] = read_key(r, target, true);
            site->counts[i] = calls;
        } else {
            site->others = wj_add_counts(site->others, calls);
        }
    }
}

static void read_type_site(reader *r, const json_t *object, wj_type_site *site) {
    uint32_t count = 0;
    const json_t *classes = read_array(r, object, "classes", &count);
    site->others = read_count(r, object, "others");
    for (uint32_t i = 0; i < count; i++) {
        const json_t *seen = read_object(r, classes, i, "classes");
        if (i >= WJ_TYPE_SITE_CLASSES) {
            site->others = wj_add_counts(site->others, read_count(r, seen, "count"));
            continue;
        }
        site->types[i] = read_index(r, seen, "type");
        site->tables[i] = read_index(r, seen, "table") - 1;
        site->counts[i] = read_count(r, seen, "count");
    }
}

static void read_type_sites(reader *r, const json_t *object, wj_profile *counts) {
    const json_t *sites = read_array(r, object, "type_sites", &counts->type_site_count);
    counts->type_sites = WJ_NEW_ZEROED(&r->profile->arena, wj_type_site, counts->type_site_count);
    for (uint32_t i = 0; i < counts->type_site_count; i++)
        read_type_site(r, read_object(r, sites, i, "type_sites"), &counts->type_sites[i]);
}

static void read_counts(reader *r, const json_t *object, wj_saved_function *function) {
    wj_profile *counts = &function->counts;
    const json_t *edges = read_array(r, object, "edges", &counts->edge_count);
    const json_t *sites = read_array(r, object, "call_sites", &counts->call_site_count);
    function->has_counts = edges != NULL;
    counts->calls = read_count(r, object, "calls");
    counts->edges = WJ_NEW(&r->profile->arena, uint64_t, counts->edge_count);
    counts->call_sites = WJ_NEW_ZEROED(&r->profile->arena, wj_call_site, counts->call_site_count);
    for (uint32_t i = 0; i < counts->edge_count; i++) {
        const json_t *edge = r->json.array_get(edges, i);
        require(r, json_is_number(edge), "edges", "an array of numbers");
        counts->edges[i] = to_count(r, edge);
        function->info.branches = wj_add_counts(function->info.branches, counts->edges[i]);
    }
    for (uint32_t i = 0; i < counts->call_site_count; i++)
        read_call_site(r, read_object(r, sites, i, "call_sites"), &counts->call_sites[i]);
}

static void read_function(reader *r, const json_t *object, wj_saved_function *function) {
    function->key = read_key(r, object, false);
    read_counts(r, object, function);
    read_type_sites(r, object, &function->counts);
    const wj_function_key *key = &r->profile->keys.items[function->key];
    wj_saved_function_info *info = &function->info;
    info->name = key->name;
    info->hash = key->hash;
    info->index = key->index;
    info->hot = read_flag(r, object, "hot");
    info->by_loop = read_flag(r, object, "by_loop");
    info->calls = function->counts.calls;
}

static int compare_heat(const void *left, const void *right) {
    const wj_saved_function_info *a = left, *b = right;
    uint64_t heat_of_a = wj_add_counts(a->calls, a->branches), heat_of_b = wj_add_counts(b->calls, b->branches);
    if (a->hot != b->hot) return a->hot ? -1 : 1;
    if (heat_of_a != heat_of_b) return heat_of_a > heat_of_b ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void check_version(reader *r) {
    const char *format = r->json.string_value(member(r, r->root, "format"));
    if (!format || strcmp(format, WJ_PROFILE_FORMAT) != 0)
        fail(r, WJ_ERROR_MALFORMED, "not a profile: it lacks \"format\": \"" WJ_PROFILE_FORMAT "\"");
    uint64_t version = read_count(r, r->root, "version");
    require(r, version >= 1, "version", "a number from 1");
    if (version > WJ_PROFILE_VERSION)
        fail(r, WJ_ERROR_UNSUPPORTED, "the profile has version %" PRIu64 ", and this wjit reads up to version %d",
             version, WJ_PROFILE_VERSION);
}

static void read_root(void *data) {
    reader *r = data;
    wj_saved_profile *profile = r->profile;
    check_version(r);
    const json_t *functions = read_array(r, r->root, "functions", &profile->function_count);
    require(r, functions != NULL, "functions", "an array");
    profile->functions = WJ_NEW_ZEROED(&profile->arena, wj_saved_function, profile->function_count);
    for (r->position = 0; r->position < profile->function_count; r->position++)
        read_function(r, read_object(r, functions, r->position, "functions"), &profile->functions[r->position]);
    qsort(profile->functions, profile->function_count, sizeof *profile->functions, compare_heat);
}

static wj_error *syntax_error(const char *path, const json_error_t *fault, size_t size) {
    if (json_error_code(fault) == json_error_out_of_memory || !fault->text[0]) return wj_error_out_of_memory();
    if (size == 0) return wj_file_error(WJ_ERROR_MALFORMED, path, "malformed profile: the file is empty");
    char cause[CAUSE_CAPACITY];
    bool is_cut = (size_t)fault->position >= size && json_error_code(fault) != json_error_end_of_input_expected;
    snprintf(cause, sizeof cause, "line %d, column %d: %s: %s", fault->line, fault->column,
             is_cut ? "the profile is cut short" : "the profile is not valid JSON", fault->text);
    return wj_file_error(WJ_ERROR_MALFORMED, path, cause);
}

static wj_error *parse(reader *r, const char *text, size_t size) {
    json_error_t fault = {0};
    json_t *root = r->json.loadb(text, size, JSON_ALLOW_NUL, &fault);
    /* Reading every number as a real is slower, and needed only for absurd ones. */
    if (!root && json_error_code(&fault) == json_error_numeric_overflow)
        root = r->json.loadb(text, size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    if (!root) return syntax_error(r->path, &fault, size);
    r->root = root;
    bool complete = wj_arena_run(&r->profile->arena, read_root, r);
    wj_json_release(&r->json, root);
    return complete || r->error ? r->error : wj_error_out_of_memory();
}

wj_error *wj_saved_profile_read(const char *path, wj_saved_profile **profile) {
    reader r = {.path = path, .profile = calloc(1, sizeof *r.profile), .position = WJ_NONE};
    *profile = NULL;
    if (!r.profile) return wj_error_out_of_memory();
    char *text = NULL;
    size_t size = 0;
    wj_error *error = wj_json_open(&r.json);
    if (!error) error = wj_read_text_file(path, &text, &size);
    if (!error) error = parse(&r, text, size);
    free(text);
    if (error)
        wj_saved_profile_free(r.profile);
    else
        *profile = r.profile;
    return error;
}
