/* Decodes and validates a module's header and sections. Of the code section it only finds where each body lies. */
#include "frontends/wasm/bounds.h"
#include "frontends/wasm/decoder.h"
#include "frontends/wasm/instruction.h"
#include "frontends/wasm/sections.h"
#include "frontends/wasm/summary.h"

enum { MODULE_VERSION = 1, COMPONENT_LAYER = 1, TABLE_WITH_VALUE = 0x40 };
enum { CUSTOM_SECTION = 0, TAG_SECTION = 13 };
enum { LIMITS_HAS_MAX = 1, LIMITS_SHARED = 2, LIMITS_64 = 4, LIMITS_KINDS = 8, MAX_PAGES = 65536, NAME_CAPACITY = 200 };
static const uint64_t MAX_PAGES_64 = UINT64_C(1) << 48;

void wj_note_invalid(wj_decoder *d, const char *format, ...) {
    if (d->invalid) return;
    va_list arguments;
    va_start(arguments, format);
    d->invalid = wj_reader_error(&d->reader, WJ_ERROR_INVALID, format, arguments);
    va_end(arguments);
}

bool wj_check_index(wj_decoder *d, uint32_t index, uint32_t count, const char *what) {
    if (index >= count) wj_note_invalid(d, "unknown %s %u", what, index);
    return index < count;
}

uint32_t wj_read_count(wj_decoder *d, uint32_t limit, const char *what) {
    uint32_t count = wj_read_length(&d->reader, what);
    wj_check_limit(&d->reader, count, limit, what);
    return count;
}

wj_exact wj_check_type(wj_decoder *d, wj_exact type) {
    uint32_t index = wj_exact_index(type);
    return index == WJ_NONE || wj_check_index(d, index, d->definition->type_count, "type") ? type : WJ_FUNCREF;
}

static wj_limits read_limits(wj_decoder *d) {
    wj_reader *reader = &d->reader;
    uint8_t flags = reader->only_2_0 ? wj_read_unsigned(reader, 1) : wj_read_byte(reader);
    if (flags >= LIMITS_KINDS) wj_malformed(reader, "malformed limits flags 0x%02x", flags);
    int bits = reader->only_2_0 ? 32 : 64;
    wj_limits limits = {
        .has_max = flags & LIMITS_HAS_MAX, .is_64 = flags & LIMITS_64, .is_shared = flags & LIMITS_SHARED};
    limits.min = wj_read_unsigned(reader, bits);
    if (limits.has_max) limits.max = wj_read_unsigned(reader, bits);
    return limits;
}

static void check_limits_order(wj_decoder *d, wj_limits limits) {
    if (limits.has_max && limits.min > limits.max) wj_note_invalid(d, "size minimum must not be greater than maximum");
}

static bool check_signature(wj_decoder *d, uint32_t index) {
    if (!wj_check_index(d, index, d->definition->type_count, "type")) return false;
    if (d->definition->types[index]->form == WJ_FORM_FUNC) return true;
    wj_note_invalid(d, "type mismatch: type %u is no function type", index);
    return false;
}

/* Each of these five reads the type of an import or a definition, and adds it to its index space. */

static void add_function(wj_decoder *d) {
    uint32_t type = wj_read_u32(&d->reader);
    bool is_known = check_signature(d, type);
    WJ_PUSH(d->reader.arena, d->functions, (wj_function_def){.type = type});
    WJ_PUSH(d->reader.arena, d->signatures, is_known ? d->definition->types[type] : &wj_simple_block_types[WJ_VOID]);
    WJ_PUSH(d->reader.arena, d->exact_functions,
            is_known ? &d->module->exact_types[type] : &wj_simple_signatures[WJ_VOID]);
    WJ_PUSH(d->reader.arena, d->is_declared, false);
}

static void add_table(wj_decoder *d, bool is_import) {
    wj_reader *reader = &d->reader;
    bool has_value = !is_import && !reader->only_2_0 && wj_peek_byte(reader) == TABLE_WITH_VALUE;
    if (has_value && wj_read_bytes(reader, 2)[1] != 0) wj_malformed(reader, "zero byte expected");
    wj_exact type = wj_check_type(d, wj_read_reference_type(reader));
    wj_table_def table = {.type = wj_exact_plain(type), .refinement = wj_exact_refinement(d->definition->types, type)};
    table.limits = read_limits(d);
    if (table.limits.is_shared) wj_malformed(reader, "malformed limits flags: a table cannot be shared");
    if (!table.limits.is_64 && (table.limits.min > UINT32_MAX || table.limits.max > UINT32_MAX))
        wj_note_invalid(d, "table size must be at most 2^32-1");
    check_limits_order(d, table.limits);
    if (has_value) table.init = wj_read_constant(d, type);
    if (!has_value && !is_import && type & WJ_EXACT_NON_NULL)
        wj_note_invalid(d, "type mismatch: a table of %s needs a value to start with", wj_exact_name(type));
    WJ_PUSH(reader->arena, d->tables, table);
    WJ_PUSH(reader->arena, d->exact_tables, type);
}

static void add_memory(wj_decoder *d) {
    wj_limits limits = read_limits(d);
    uint64_t most = limits.is_64 ? MAX_PAGES_64 : MAX_PAGES;
    if (limits.min > most || limits.max > most)
        wj_note_invalid(d, "memory size must be at most %s", limits.is_64 ? "2^48 pages" : "65536 pages (4GiB)");
    check_limits_order(d, limits);
    if (limits.is_shared && !limits.has_max) wj_note_invalid(d, "shared memory must have maximum");
    if (d->memories.count > 0 && d->reader.only_2_0)
        wj_note_invalid(d, "multiple memories are not allowed in WebAssembly 2.0");
    WJ_PUSH(d->reader.arena, d->memories, limits);
}

static void add_global(wj_decoder *d, bool is_import) {
    wj_exact type = wj_check_type(d, wj_read_value_type(&d->reader));
    wj_global_def global = {.type = wj_exact_plain(type),
                            .refinement = wj_exact_refinement(d->definition->types, type)};
    uint8_t mutability = wj_read_byte(&d->reader);
    if (mutability > 1) wj_malformed(&d->reader, "malformed mutability 0x%02x", mutability);
    global.is_mutable = mutability;
    if (!is_import) global.init = wj_read_constant(d, type);
    WJ_PUSH(d->reader.arena, d->globals, global);
    WJ_PUSH(d->reader.arena, d->exact_globals, type);
}

static void add_tag(wj_decoder *d) {
    if (wj_read_byte(&d->reader) != 0) wj_malformed(&d->reader, "zero byte expected: a tag is for exceptions");
    uint32_t type = wj_read_u32(&d->reader);
    bool is_known = check_signature(d, type);
    if (is_known && d->definition->types[type]->result_count) wj_note_invalid(d, "non-empty tag result type");
    WJ_PUSH(d->reader.arena, d->tags, is_known ? d->definition->types[type] : &wj_simple_block_types[WJ_VOID]);
    WJ_PUSH(d->reader.arena, d->exact_tags, is_known ? &d->module->exact_types[type] : &wj_simple_signatures[WJ_VOID]);
}

static wj_extern_kind read_extern_kind(wj_reader *reader, const char *what) {
    uint8_t kind = wj_read_byte(reader);
    if (kind > (reader->only_2_0 ? WJ_EXTERN_GLOBAL : WJ_EXTERN_TAG))
        wj_malformed(reader, "malformed %s kind 0x%02x", what, kind);
    return (wj_extern_kind)kind;
}

static uint32_t space_size(const wj_decoder *d, wj_extern_kind kind) {
    const uint32_t sizes[] = {d->functions.count, d->tables.count, d->memories.count, d->globals.count, d->tags.count};
    return sizes[kind];
}

static void describe_type(const wj_decoder *d, wj_extern_info *entry) {
    switch (entry->kind) {
    case WJ_EXTERN_FUNC: entry->functype = d->signatures.items[entry->index]; break;
    case WJ_EXTERN_TAG: entry->functype = d->tags.items[entry->index]; break;
    case WJ_EXTERN_MEMORY: entry->limits = d->memories.items[entry->index]; break;
    case WJ_EXTERN_TABLE:
        entry->limits = d->tables.items[entry->index].limits;
        entry->type = d->tables.items[entry->index].type;
        entry->refinement = d->tables.items[entry->index].refinement;
        break;
    case WJ_EXTERN_GLOBAL:
        entry->type = d->globals.items[entry->index].type;
        entry->refinement = d->globals.items[entry->index].refinement;
        entry->is_mutable = d->globals.items[entry->index].is_mutable;
        break;
    }
}

static void add_entry(wj_decoder *d, wj_extern_kind kind, bool is_import) {
    switch (kind) {
    case WJ_EXTERN_FUNC: add_function(d); break;
    case WJ_EXTERN_TABLE: add_table(d, is_import); break;
    case WJ_EXTERN_MEMORY: add_memory(d); break;
    case WJ_EXTERN_GLOBAL: add_global(d, is_import); break;
    case WJ_EXTERN_TAG: add_tag(d); break;
    }
}

static void read_import_section(wj_decoder *d) {
    wj_reader *reader = &d->reader;
    uint32_t count = wj_read_count(d, WJ_MAX_IMPORTS, "imports");
    wj_extern_info *imports = WJ_NEW(reader->arena, wj_extern_info, count);
    for (wj_extern_info *import = imports; import < imports + count; import++) {
        reader->item = reader->at;
        *import = (wj_extern_info){.module = wj_read_name(reader)};
        import->name = wj_read_name(reader);
        import->kind = read_extern_kind(reader, "import");
        import->index = space_size(d, import->kind);
        add_entry(d, import->kind, true);
        describe_type(d, import);
    }
    d->definition->imports = imports;
    d->definition->import_count = count;
    d->definition->imported_function_count = d->functions.count;
    d->definition->imported_table_count = d->tables.count;
    d->definition->imported_memory_count = d->memories.count;
    d->definition->imported_global_count = d->globals.count;
    d->definition->imported_tag_count = d->tags.count;
}

static void read_entries(wj_decoder *d, wj_extern_kind kind, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        d->reader.item = d->reader.at;
        add_entry(d, kind, false);
    }
}

static void read_function_section(wj_decoder *d) {
    uint32_t count = wj_read_count(d, WJ_MAX_FUNCTIONS, "functions");
    WJ_RESERVE(d->reader.arena, d->functions, count);
    WJ_RESERVE(d->reader.arena, d->signatures, count);
    WJ_RESERVE(d->reader.arena, d->exact_functions, count);
    WJ_RESERVE(d->reader.arena, d->is_declared, count);
    read_entries(d, WJ_EXTERN_FUNC, count);
}

static void read_table_section(wj_decoder *d) {
    read_entries(d, WJ_EXTERN_TABLE, wj_read_count(d, WJ_MAX_TABLES, "tables"));
}

static void read_memory_section(wj_decoder *d) {
    read_entries(d, WJ_EXTERN_MEMORY, wj_read_count(d, WJ_MAX_MEMORIES, "memories"));
}

static void read_tag_section(wj_decoder *d) { read_entries(d, WJ_EXTERN_TAG, wj_read_count(d, WJ_MAX_TAGS, "tags")); }

static void read_global_section(wj_decoder *d) {
    read_entries(d, WJ_EXTERN_GLOBAL, wj_read_count(d, WJ_MAX_GLOBALS, "globals"));
}

static int compare_text(const wj_name *first, const wj_name *second) {
    if (first->size != second->size) return first->size < second->size ? -1 : 1;
    return memcmp(first->bytes, second->bytes, first->size);
}

static int compare_text_then_place(const void *left, const void *right) {
    const wj_name *first = left, *second = right;
    int order = compare_text(first, second);
    return order ? order : first->bytes < second->bytes ? -1 : 1;
}

static void check_export_names(wj_decoder *d, const wj_extern_info *exports, uint32_t count) {
    wj_name *names = WJ_NEW(d->reader.arena, wj_name, count);
    for (uint32_t i = 0; i < count; i++) names[i] = exports[i].name;
    qsort(names, count, sizeof *names, compare_text_then_place);
    const wj_name *repeated = NULL;
    for (uint32_t i = 1; i < count; i++)
        if (compare_text(&names[i - 1], &names[i]) == 0 && (!repeated || names[i].bytes < repeated->bytes))
            repeated = &names[i];
    if (!repeated) return;
    char text[NAME_CAPACITY];
    d->reader.item = (const uint8_t *)repeated->bytes;
    wj_note_invalid(d, "duplicate export name \"%s\"", wj_name_escape(*repeated, text, sizeof text));
}

static void read_export_section(wj_decoder *d) {
    static const char *const kinds[] = {"function", "table", "memory", "global", "tag"};
    wj_reader *reader = &d->reader;
    uint32_t count = wj_read_count(d, WJ_MAX_EXPORTS, "exports");
    wj_extern_info *exports = WJ_NEW(reader->arena, wj_extern_info, count);
    for (wj_extern_info *entry = exports; entry < exports + count; entry++) {
        reader->item = reader->at;
        *entry = (wj_extern_info){.module = {"", 0}, .name = wj_read_name(reader)};
        entry->kind = read_extern_kind(reader, "export");
        entry->index = wj_read_u32(reader);
        bool is_known = wj_check_index(d, entry->index, space_size(d, entry->kind), kinds[entry->kind]);
        if (!is_known) continue;
        describe_type(d, entry);
        if (entry->kind == WJ_EXTERN_FUNC) d->is_declared.items[entry->index] = true;
    }
    check_export_names(d, exports, count);
    d->definition->exports = exports;
    d->definition->export_count = count;
}

static void read_start_section(wj_decoder *d) {
    d->reader.item = d->reader.at;
    uint32_t start = d->definition->start = wj_read_u32(&d->reader);
    if (!wj_check_index(d, start, d->functions.count, "function")) return;
    if (d->signatures.items[start]->param_count || d->signatures.items[start]->result_count)
        wj_note_invalid(d, "start function must not have parameters or results");
}

static void read_data_count_section(wj_decoder *d) {
    d->module->has_data_count = true;
    d->announced_data_count = wj_read_u32(&d->reader);
}

static void read_code_section(wj_decoder *d) {
    wj_reader *reader = &d->reader;
    d->body_count = wj_read_length(reader, "bodies");
    for (uint32_t i = 0, function = d->definition->imported_function_count; i < d->body_count; i++, function++) {
        reader->item = reader->at;
        uint32_t size = wj_read_length(reader, "bytes in a body");
        wj_check_limit(reader, size, WJ_MAX_BODY_BYTES, "bytes in a body");
        const uint8_t *body = wj_read_bytes(reader, size);
        if (function >= d->functions.count) continue;
        d->functions.items[function].body_offset = body - reader->start;
        d->functions.items[function].body_size = size;
    }
}

static bool name_is(wj_name name, const char *text) { return compare_text(&name, &(wj_name){text, strlen(text)}) == 0; }

/* Before reading so many more bytes. */
static void prepare(wj_decoder *d, size_t size) {
    if (wj_source_prepare(&d->module->source, (size_t)(d->reader.at - d->reader.start), size)) return;
    wj_reader_fail(&d->reader, WJ_ERROR_FILE, "%s", WJ_SOURCE_LOST);
}

static wj_name read_section_name(wj_decoder *d) {
    const uint8_t *start = d->reader.at;
    prepare(d, WJ_LONGEST_HEADER);
    uint32_t size = wj_read_u32(&d->reader);
    prepare(d, size);
    d->reader.at = start;
    return wj_read_name(&d->reader);
}

static void read_custom_section(wj_decoder *d, uint32_t size) {
    wj_reader *reader = &d->reader;
    const uint8_t *start = reader->at;
    wj_name name = read_section_name(d);
    if ((size_t)(reader->at - start) > size)
        wj_malformed(reader, "unexpected end of section or function: a custom section ends within its name");
    const uint8_t *contents = wj_read_bytes(reader, size - (reader->at - start));
    if (name_is(name, "metadata.code.branch_hint")) wj_read_hint_section(d->module, contents, reader->at);
    if (name_is(name, "name")) wj_read_name_section(d->module, contents, reader->at);
}

/* By id. Sections appear in the order of their ranks. */
static const struct section {
    const char *name;
    uint32_t rank;
    void (*read)(wj_decoder *d);
} sections[] = {
    {"custom", 0, NULL},
    {"type", 1, wj_read_type_section},
    {"import", 2, read_import_section},
    {"function", 3, read_function_section},
    {"table", 4, read_table_section},
    {"memory", 5, read_memory_section},
    {"global", 7, read_global_section},
    {"export", 8, read_export_section},
    {"start", 9, read_start_section},
    {"element", 10, wj_read_element_section},
    {"code", 12, read_code_section},
    {"data", 13, wj_read_data_section},
    {"data count", 11, read_data_count_section},
    {"tag", 6, read_tag_section},
};

const char *wj_section_name(uint8_t id) { return sections[id].name; }

static void read_section(wj_decoder *d, uint32_t *last_rank) {
    wj_reader *reader = &d->reader;
    const uint8_t *header = reader->item = reader->at;
    prepare(d, WJ_LONGEST_HEADER);
    uint8_t id = wj_read_byte(reader);
    if (id >= sizeof sections / sizeof sections[0] || (id == TAG_SECTION && reader->only_2_0))
        wj_malformed(reader, "malformed section id %u", id);
    const struct section *section = &sections[id];
    if (id != CUSTOM_SECTION && section->rank <= *last_rank)
        wj_malformed(reader, "unexpected content after last section: the %s section is repeated or out of order",
                     section->name);
    uint32_t size = wj_read_length(reader, "bytes in a section");
    if (id == CUSTOM_SECTION) {
        read_custom_section(d, size);
        return;
    }
    const uint8_t *start = reader->at;
    *last_rank = section->rank;
    if (id == WJ_SECTION_CODE && wj_apply_summary(d)) {
        d->module->is_summarized = true;
        wj_read_bytes(reader, size);
        return;
    }
    prepare(d, size);
    section->read(d);
    reader->item = header;
    if ((size_t)(reader->at - start) != size)
        wj_malformed(reader, "section size mismatch: the %s section claims %u bytes, but has %zu", section->name, size,
                     (size_t)(reader->at - start));
}

static void read_header(wj_reader *reader) {
    if (memcmp(wj_read_bytes(reader, 4), "\0asm", 4) != 0)
        wj_malformed(reader, "magic header not detected: this is not binary WebAssembly");
    reader->item = reader->at;
    uint32_t version = 0;
    memcpy(&version, wj_read_bytes(reader, sizeof version), sizeof version);
    if (version == MODULE_VERSION) return;
    bool is_component = version >> 16 == COMPONENT_LAYER && (uint16_t)version != 0;
    if (is_component && !reader->only_2_0)
        wj_reader_fail(reader, WJ_ERROR_UNSUPPORTED, "this is a component, and only a core module can be used here");
    wj_malformed(reader, "unknown binary version 0x%x%s", version, is_component ? ": this is a component" : "");
}

static void publish(const wj_decoder *d) {
    wj_definition *definition = d->definition;
    definition->functions = d->functions.items;
    definition->function_count = d->functions.count;
    definition->tables = d->module->tables = d->tables.items;
    definition->table_count = d->tables.count;
    definition->memories = d->memories.items;
    definition->memory_count = d->memories.count;
    definition->globals = d->globals.items;
    definition->global_count = d->globals.count;
    definition->tags = d->tags.items;
    definition->tag_count = d->tags.count;
    d->module->exact_functions = d->exact_functions.items;
    d->module->exact_tags = d->exact_tags.items;
    d->module->exact_globals = d->exact_globals.items;
    d->module->exact_tables = d->exact_tables.items;
    definition->const_terms = d->terms.items;
    definition->vectors = d->vectors.items;
    d->module->signatures = d->signatures.items;
    d->module->is_declared = d->is_declared.items;
}

static void read_module(void *data) {
    wj_decoder *d = data;
    wj_reader *reader = &d->reader;
    prepare(d, 1);
    read_header(reader);
    for (uint32_t last_rank = 0; reader->at < reader->end;) read_section(d, &last_rank);
    reader->item = reader->at;
    uint32_t defined = d->functions.count - d->definition->imported_function_count;
    if (d->body_count != defined)
        wj_malformed(reader, "function and code section have inconsistent lengths: %u functions, but %u bodies%s",
                     defined, d->body_count, d->body_count ? "" : "; the module may be cut short");
    if (d->module->has_data_count && d->announced_data_count != d->definition->data_count)
        wj_malformed(reader, "data count and data section have inconsistent lengths: %u and %u",
                     d->announced_data_count, d->definition->data_count);
}

wj_error *wj_decode_sections(wj_wasm_module *module, wj_error **invalid) {
    wj_decoder d = {
        .reader = wj_module_reader(module, &module->arena, 0), .module = module, .definition = &module->definition};
    wj_error *error = wj_reader_run(&d.reader, read_module, &d);
    publish(&d);
    if (error && d.invalid) wj_error_free(d.invalid);
    *invalid = error ? NULL : d.invalid;
    return error;
}
