/* Decodes and validates a component, prints its types, instantiates it, and calls each export whose arguments need no
 * handle. Its code runs in the interpreter, on little fuel; its WASI has no stream, directory or network. */
#include <wjit/component.h>

#include "frontends/component/wave.h"
#include "tests/fuzz/target.h"

enum { FUEL = 20000, MEMORY_LIMIT = 4 << 20, TIMEOUT_NS = 50000000, MOST_VALUES = 256, MOST_TYPES = 256, TEXT = 256 };

typedef struct values {
    wj_wit_value all[MOST_VALUES];
    uint32_t used;
} values;

/* NOLINTBEGIN(misc-no-recursion): validation bounds a type's depth. */

static void print_types(const wj_wit_type *type, uint32_t *left) {
    char text[TEXT];
    wj_wit_type_text(type, text, sizeof text);
    require_safe_text(text, strlen(text));
    const wj_wit_member *member;
    for (size_t i = 0; *left > 0 && (member = wj_wit_type_member(type, i)); i++) {
        --*left;
        if (member->type) print_types(member->type, left);
    }
}

/* A list has one item, and a variant its last case. False if the type has a handle, or too many parts. */
static bool make_value(values *room, const wj_wit_type *type, wj_wit_value *value) {
    wj_wit_kind kind = wj_wit_type_kind(type);
    *value = (wj_wit_value){kind, .u = 1};
    if (kind == WJ_WIT_STRING || kind == WJ_WIT_BYTES) *value = (wj_wit_value){kind, .count = 7, .text = "aé😀"};
    if (kind < WJ_WIT_LIST || kind == WJ_WIT_FLAGS) return true;
    uint32_t count = 0;
    while (wj_wit_type_member(type, count)) count++;
    bool has_cases = kind >= WJ_WIT_VARIANT;
    if (kind > WJ_WIT_FLAGS || count > MOST_VALUES - room->used) return false;
    wj_wit_value *parts = room->all + room->used;
    room->used += count;
    *value = (wj_wit_value){kind, .count = count - has_cases, .items = parts};
    if (has_cases && !wj_wit_type_member(type, count - 1)->type) value->payload = NULL;
    for (uint32_t i = has_cases ? count - 1 : 0; value->items && i < count; i++)
        if (!make_value(room, wj_wit_type_member(type, i)->type, parts++)) return false;
    return true;
}

/* NOLINTEND(misc-no-recursion) */

/* What WAVE writes is safe to print. */
static void print_result(const wj_wit_type *type, const wj_wit_value *result) {
    char text[TEXT] = "";
    FILE *stream = fmemopen(text, sizeof text - 1, "w");
    require(stream != NULL, "no memory");
    wj_wave_write(stream, type, result);
    (void)fclose(stream);
    require_safe_text(text, strlen(text));
}

static void call_export(wj_store *store, wj_component_instance *instance, const wj_wit_member *export) {
    char name[TEXT];
    const wj_component_func *func =
        wj_component_instance_func(instance, NULL, wj_name_escape(export->name, name, sizeof name));
    values room = {0};
    wj_wit_value args, result;
    if (!func || !make_value(&room, wj_wit_type_member(wj_component_func_type(func), 0)->type, &args)) return;
    wj_error *error = wj_component_call(func, args.items, args.count, &result);
    require(!error || wj_error_get_kind(error) != WJ_ERROR_USAGE, "a valid value is refused");
    if (was_refused(error) || result.kind == WJ_WIT_NONE) return;
    print_result(wj_wit_type_member(wj_component_func_type(func), 1)->type, &result);
    if (result.kind == WJ_WIT_OWN) was_refused(wj_component_drop(store, result));
}

static void run(wj_engine *engine, wj_component *component) {
    wj_environment bare = {.size = sizeof bare};
    for (int i = 0; i < WJ_STREAM_COUNT; i++) bare.streams[i].kind = WJ_STREAM_NOTHING;
    wj_store *store = NULL;
    require_success(wj_store_new(engine, &store));
    wj_store_set_memory_limit(store, MEMORY_LIMIT);
    require_success(wj_store_set_fuel(store, FUEL));
    require_success(wj_define_plugin(store, "wasip2", &bare));
    require_success(wj_define_trapping_interfaces(store));
    /* Only an import can block. */
    if (wj_wit_type_member(wj_component_imports(component), 0))
        require_success(wj_store_set_timeout(store, TIMEOUT_NS));
    wj_component_instance *instance = NULL;
    was_refused(wj_component_instantiate(store, component, &instance));
    const wj_wit_member *export;
    for (size_t i = 0; instance && (export = wj_wit_type_member(wj_component_exports(component), i)); i++)
        call_export(store, instance, export);
    wj_store_free(store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static wj_engine *engine;
    if (!engine)
        require_success(wj_engine_new(
            &(wj_config){.size = sizeof(wj_config), .only = true, .fuel = true, .bounds = WJ_BOUNDS_EXPLICIT},
            &engine));
    wj_component *component = NULL;
    if (was_refused(wj_component_load(engine, data, size, "input.wasm", &component))) return 0;
    print_types(wj_component_imports(component), &(uint32_t){MOST_TYPES});
    print_types(wj_component_exports(component), &(uint32_t){MOST_TYPES});
    run(engine, component);
    wj_component_free(component);
    return 0;
}

/* ---- Mutation. Left to itself libFuzzer spends most changes on core modules, and breaks a section's size with the
 * rest. So three times in four it is given one section, and the sizes around that are mended. */

enum { HEADER_SIZE = 8, CORE_MODULE = 1, COMPONENT = 4, SIZE_BYTES = 2, LARGEST_SECTION = (1 << 7 * SIZE_BYTES) - 1 };

/* NOLINTBEGIN(misc-no-recursion): a level takes ten bytes of an input whose length is bounded. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

typedef struct section {
    size_t id_at, start, end;
} section;

/* Its end is 0 if there is none. A core module counts one time in eight. */
static section choose_section(const uint8_t *data, size_t size, unsigned *seed) {
    section chosen = {0}, next = {.end = HEADER_SIZE};
    for (int seen = 0; next.end + 1 + SIZE_BYTES <= size;) {
        const uint8_t *length = data + next.end + 1;
        next = (section){next.end, next.end + 2 + (length[0] >> 7), 0};
        next.end = next.start + (length[0] < 0x80 ? length[0] : (length[0] & 0x7f) | length[1] << 7);
        if (next.end > size) break;
        if (data[next.id_at] <= CORE_MODULE && rand_r(seed) % 8) continue;
        if (rand_r(seed) % ++seen == 0) chosen = next;
    }
    return chosen;
}

static size_t mutate_section(uint8_t *data, size_t size, size_t capacity, unsigned *seed) {
    section part = choose_section(data, size, seed);
    if (part.end == 0 || size + SIZE_BYTES >= capacity || capacity > LARGEST_SECTION)
        return LLVMFuzzerMutate(data, size, capacity);
    /* What follows waits at the end of the buffer. */
    size_t after = size - part.end, length = part.end - part.start, start = part.id_at + 1 + SIZE_BYTES;
    memmove(data + capacity - after, data + part.end, after);
    memmove(data + start, data + part.start, length);
    size_t room = capacity - after - start;
    length = data[part.id_at] == COMPONENT ? mutate_section(data + start, length, room, seed)
                                           : LLVMFuzzerMutate(data + start, length, room);
    data[part.id_at + 1] = (uint8_t)(length | 0x80);
    data[part.id_at + 2] = (uint8_t)(length >> 7);
    memmove(data + start + length, data + capacity - after, after);
    return start + length + after;
}
/* NOLINTEND(misc-no-recursion) */

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    return seed % 4 ? mutate_section(data, size, capacity, &seed) : LLVMFuzzerMutate(data, size, capacity);
}
