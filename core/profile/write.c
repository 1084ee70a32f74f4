/* Writes a module's profile as JSON, with one function on each line. Guests may go on counting meanwhile. */
#include <inttypes.h>

#include "core/base/error.h"
#include "core/base/file.h"
#include "core/profile/json.h"
#include "core/profile/saved.h"

typedef struct writer {
    wj_json json;
    const wj_definition *definition;
    wj_finding (*find)(void *data, uint32_t function);
    void *data;
    uint64_t *shapes; /* by function; 0 until it is needed */
} writer;

/* A wj_function_key, as it is written. */
typedef struct key_text {
    char hash[sizeof "0123456789abcdef"];
    char name[WJ_NAME_CAPACITY];
} key_text;

static key_text spell_key(const writer *w, uint32_t function) {
    const wj_definition *definition = w->definition;
    if (w->shapes[function] == 0) w->shapes[function] = definition->function_shape(definition, function);
    key_text key;
    snprintf(key.hash, sizeof key.hash, "%016" PRIx64, w->shapes[function]);
    wj_key_name(definition, function, key.name);
    return key;
}

static json_t *describe_site(const writer *w, const wj_call_site *site) {
    const wj_definition *module = w->definition;
    json_t *targets = w->json.array();
    uint64_t others = wj_read_count(&site->others);
    for (int i = 0; i < WJ_CALL_SITE_TARGETS; i++) {
        uint64_t count = wj_read_count(&site->counts[i]);
        uint32_t target = __atomic_load_n(&site->targets[i], __ATOMIC_RELAXED);
        if (count == 0 || target < module->imported_function_count || target >= module->function_count) {
            others = wj_add_counts(others, count);
            continue;
        }
        key_text key = spell_key(w, target);
        targets = wj_json_append(&w->json, targets,
                                 w->json.pack("{ss ss* sI sI}", "hash", key.hash, "name", *key.name ? key.name : NULL,
                                              "index", (json_int_t)target, "count", wj_json_count(count)));
    }
    if (!targets) return NULL;
    if (others == 0 && w->json.array_size(targets) == 0) {
        wj_json_release(&w->json, targets);
        return w->json.pack("{}");
    }
    return w->json.pack("{so sI}", "targets", targets, "others", wj_json_count(others));
}

static json_t *describe_classes(const writer *w, const wj_type_site *site) {
    json_t *classes = w->json.array();
    for (int i = 0; i < WJ_TYPE_SITE_CLASSES; i++) {
        uint64_t count = wj_read_count(&site->counts[i]);
        if (count == 0) continue;
        json_int_t type = __atomic_load_n(&site->types[i], __ATOMIC_RELAXED);
        json_int_t table = (uint32_t)(__atomic_load_n(&site->tables[i], __ATOMIC_RELAXED) + 1);
        classes = wj_json_append(
            &w->json, classes, w->json.pack("{sI sI sI}", "type", type, "table", table, "count", wj_json_count(count)));
    }
    return w->json.pack("{so sI}", "classes", classes, "others", wj_json_count(wj_read_count(&site->others)));
}

/* NULL for a function that has none, and then the member is left out. */
static json_t *describe_type_sites(const writer *w, const wj_profile *counts) {
    json_t *sites = counts->type_site_count ? w->json.array() : NULL;
    for (uint32_t i = 0; i < counts->type_site_count; i++)
        sites = wj_json_append(&w->json, sites, describe_classes(w, &counts->type_sites[i]));
    return sites;
}

static json_t *describe_function(const writer *w, uint32_t function, wj_finding found) {
    const wj_profile *counts = found.counts;
    key_text key = spell_key(w, function);
    const char *name = *key.name ? key.name : NULL;
    if (!counts)
        return w->json.pack("{ss ss* sI sb sb}", "hash", key.hash, "name", name, "index", (json_int_t)function, "hot",
                            found.hot, "by_loop", found.by_loop);
    json_t *edges = w->json.array(), *sites = w->json.array();
    for (uint32_t i = 0; i < counts->edge_count; i++)
        edges = wj_json_append(&w->json, edges, w->json.integer(wj_json_count(wj_read_count(&counts->edges[i]))));
    for (uint32_t i = 0; i < counts->call_site_count; i++)
        sites = wj_json_append(&w->json, sites, describe_site(w, &counts->call_sites[i]));
    return w->json.pack("{ss ss* sI sb sb sI so so so*}", "hash", key.hash, "name", name, "index", (json_int_t)function,
                        "hot", found.hot, "by_loop", found.by_loop, "calls",
                        wj_json_count(wj_read_count(&counts->calls)), "edges", edges, "call_sites", sites, "type_sites",
                        describe_type_sites(w, counts));
}

static bool write_profile(void *data, FILE *stream) {
    const writer *w = data;
    fprintf(stream, "{\"format\":\"" WJ_PROFILE_FORMAT "\",\"version\":%d,\"functions\":[", WJ_PROFILE_VERSION);
    const char *separator = "\n";
    for (uint32_t i = w->definition->imported_function_count; i < w->definition->function_count; i++) {
        wj_finding found = w->find(w->data, i);
        if (!found.hot && !found.counts) continue;
        fputs(separator, stream);
        separator = ",\n";
        if (!wj_json_write(&w->json, describe_function(w, i, found), stream)) return false;
    }
    fputs("\n]}\n", stream);
    return true;
}

wj_error *wj_write_profile(const char *path, const wj_definition *definition,
                           wj_finding (*find)(void *data, uint32_t function), void *data) {
    writer w = {.definition = definition,
                .find = find,
                .data = data,
                .shapes = calloc((size_t)definition->function_count + 1, sizeof(uint64_t))};
    wj_error *error = w.shapes ? wj_json_open(&w.json) : wj_error_out_of_memory();
    if (!error) error = wj_replace_file(path, write_profile, &w);
    free(w.shapes);
    return error;
}
