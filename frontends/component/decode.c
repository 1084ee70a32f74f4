/* Reads a component's sections. They come in any order and any number, and one of them holds a component. */
#include "frontends/component/component.h"
#include "frontends/component/decoder.h"

enum { HEADER_SIZE = 8, VERSION = 0x0d };

typedef enum section {
    CUSTOM,
    CORE_MODULE,
    CORE_INSTANCES,
    CORE_TYPES,
    COMPONENT,
    INSTANCES,
    ALIASES,
    TYPES,
    CANONS,
    START,
    IMPORTS,
    EXPORTS,
    VALUES,
} section;

static cm_definition *read_component(cm_decoder *d);

static void read_entries(cm_decoder *d, void (*read_entry)(cm_decoder *d)) {
    wj_reader *reader = &d->reader;
    d->step_limit += (uint64_t)(reader->end - reader->at) * CM_VALIDATION_STEPS_PER_BYTE;
    for (uint32_t left = wj_read_length(reader, "entries"); left > 0; left--) {
        reader->item = reader->at;
        read_entry(d);
    }
}

static void read_nested_component(cm_decoder *d) {
    const cm_definition *nested = read_component(d);
    cm_define(d, CM_SORT_COMPONENT, nested->type, cm_emit(d, (cm_step){.action = CM_COMPONENT, .component = nested}));
}

static void read_contents(cm_decoder *d, uint8_t id) {
    switch (id) {
    case CUSTOM:
        wj_read_name(&d->reader);
        d->reader.at = d->reader.end;
        break;
    case CORE_MODULE: cm_read_core_module(d); break;
    case CORE_INSTANCES: read_entries(d, cm_read_core_instance); break;
    case CORE_TYPES: read_entries(d, cm_read_core_type); break;
    case COMPONENT: read_nested_component(d); break;
    case INSTANCES: read_entries(d, cm_read_instance); break;
    case ALIASES: read_entries(d, cm_read_alias); break;
    case TYPES: read_entries(d, cm_read_type); break;
    case CANONS: read_entries(d, cm_read_canon); break;
    case START: cm_refuse(d, "a start function");
    case IMPORTS: read_entries(d, cm_read_import); break;
    case EXPORTS: read_entries(d, cm_read_export); break;
    case VALUES: cm_refuse(d, "definitions of values");
    default: wj_malformed(&d->reader, "malformed section id %u", id);
    }
}

static void read_section(cm_decoder *d) {
    wj_reader *reader = &d->reader;
    const uint8_t *outer_end = reader->end;
    reader->item = reader->at;
    uint8_t id = wj_read_byte(reader);
    uint32_t size = wj_read_length(reader, "bytes in a section");
    const uint8_t *start = wj_read_bytes(reader, size);
    reader->end = reader->at;
    reader->at = start;
    read_contents(d, id);
    if (reader->at != reader->end) wj_malformed(reader, "section size mismatch: it has bytes after its last entry");
    reader->end = outer_end;
}

static void read_header(cm_decoder *d) {
    const uint8_t *header = wj_read_bytes(&d->reader, HEADER_SIZE);
    if (memcmp(header, "\0asm", 4) != 0) wj_malformed(&d->reader, "magic header not detected: this is not a component");
    if (!wj_is_component(header, HEADER_SIZE))
        wj_malformed(&d->reader, "expected a component, but this has the header of a core module");
    if (header[4] != VERSION || header[5] != 0)
        wj_malformed(&d->reader, "unknown binary version 0x%x of components; wjit reads 0x%x",
                     header[4] | header[5] << 8, VERSION);
}

static cm_definition *read_component(cm_decoder *d) {
    read_header(d);
    cm_open_scope(d, CM_IN_COMPONENT);
    while (d->reader.at < d->reader.end) read_section(d);
    cm_definition *definition = d->scope->definition;
    cm_list_bundle(d, &d->scope->exports);
    definition->type = cm_close_scope(d);
    /* Linking would take such a resource for the host's, and resource.new could then forge the host's objects. */
    if (cm_has_free_resource(d, cm_part(definition->type, CM_IMPORTS)))
        cm_invalid(d, "an import cannot use a resource that the component itself, or one of its children, defines");
    return definition;
}

static void decode(void *data) {
    cm_decoder *d = data;
    d->scratch.failed = d->reader.arena->failed;
    d->component->outermost = read_component(d);
}

wj_error *cm_decode(cm_decoder *d) {
    d->step_limit = CM_VALIDATION_STEPS_BASE;
    wj_error *error = wj_reader_run(&d->reader, decode, d);
    wj_arena_free(&d->scratch);
    return error;
}
