/* Decodes and validates element and data segments. */
#include "frontends/wasm/bounds.h"
#include "frontends/wasm/decoder.h"

/* The bits of a segment's kind. In a segment that is not active, the second bit means declared. */
enum { NOT_ACTIVE = 1, HAS_INDEX = 2, HAS_EXPRESSIONS = 4, ELEMENT_KINDS = 8, DATA_KINDS = 3 };

static wj_exact read_element_type(wj_decoder *d, uint32_t kind) {
    wj_reader *reader = &d->reader;
    bool is_written = kind & (NOT_ACTIVE | HAS_INDEX);
    if (kind & HAS_EXPRESSIONS) return is_written ? wj_check_type(d, wj_read_reference_type(reader)) : WJ_FUNCREF;
    if (is_written && wj_read_byte(reader) != 0) wj_malformed(reader, "malformed element kind");
    return WJ_FUNCREF | (reader->only_2_0 ? 0 : WJ_EXACT_NON_NULL);
}

static wj_element_def read_element(wj_decoder *d, wj_exact *type) {
    wj_reader *reader = &d->reader;
    reader->item = reader->at;
    uint32_t kind = wj_read_u32(reader);
    if (kind >= ELEMENT_KINDS) wj_malformed(reader, "malformed elements segment kind %u", kind);
    wj_element_def element = {.mode = kind & HAS_INDEX ? WJ_SEGMENT_DECLARED : WJ_SEGMENT_PASSIVE};
    bool has_table = false;
    if (!(kind & NOT_ACTIVE)) {
        element.mode = WJ_SEGMENT_ACTIVE;
        element.table = kind & HAS_INDEX ? wj_read_u32(reader) : 0;
        has_table = wj_check_index(d, element.table, d->tables.count, "table");
        element.offset =
            wj_read_constant(d, has_table ? wj_address_type(d->tables.items[element.table].limits) : WJ_I32);
    }
    *type = read_element_type(d, kind);
    element.type = wj_exact_plain(*type);
    element.refinement = wj_exact_refinement(d->definition->types, *type);
    if (has_table && !wj_is_subtype(d->definition->types, *type, d->exact_tables.items[element.table]))
        wj_note_invalid(d, "type mismatch: the segment holds %s, but table %u holds %s", wj_exact_name(*type),
                        element.table, wj_exact_name(d->exact_tables.items[element.table]));

    element.count = wj_read_count(d, WJ_MAX_SEGMENT_ELEMENTS, "elements in a segment");
    wj_const_expr *items = WJ_NEW(reader->arena, wj_const_expr, element.count);
    WJ_RESERVE(reader->arena, d->terms, element.count);
    for (uint32_t i = 0; i < element.count; i++)
        items[i] = kind & HAS_EXPRESSIONS ? wj_read_constant(d, *type) : wj_read_function_constant(d);
    element.items = items;
    return element;
}

void wj_read_element_section(wj_decoder *d) {
    uint32_t count = wj_read_count(d, WJ_MAX_ELEMENT_SEGMENTS, "element segments");
    wj_element_def *elements = WJ_NEW(d->reader.arena, wj_element_def, count);
    wj_exact *types = WJ_NEW(d->reader.arena, wj_exact, count);
    for (uint32_t i = 0; i < count; i++) elements[i] = read_element(d, &types[i]);
    d->module->exact_elements = types;
    d->definition->elements = elements;
    d->definition->element_count = count;
}

static wj_data_def read_data(wj_decoder *d) {
    wj_reader *reader = &d->reader;
    reader->item = reader->at;
    uint32_t kind = wj_read_u32(reader);
    if (kind >= DATA_KINDS) wj_malformed(reader, "malformed data segment kind %u", kind);
    wj_data_def data = {.mode = kind & NOT_ACTIVE ? WJ_SEGMENT_PASSIVE : WJ_SEGMENT_ACTIVE};
    if (data.mode == WJ_SEGMENT_ACTIVE) {
        data.memory = kind & HAS_INDEX ? wj_read_u32(reader) : 0;
        bool is_known = wj_check_index(d, data.memory, d->memories.count, "memory");
        data.offset = wj_read_constant(d, is_known ? wj_address_type(d->memories.items[data.memory]) : WJ_I32);
    }
    data.size = wj_read_length(reader, "bytes in a data segment");
    data.bytes = wj_read_bytes(reader, data.size);
    return data;
}

void wj_read_data_section(wj_decoder *d) {
    uint32_t count = wj_read_count(d, WJ_MAX_DATA_SEGMENTS, "data segments");
    wj_data_def *datas = WJ_NEW(d->reader.arena, wj_data_def, count);
    WJ_RESERVE(d->reader.arena, d->terms, count);
    for (uint32_t i = 0; i < count; i++) datas[i] = read_data(d);
    d->definition->datas = datas;
    d->definition->data_count = count;
}
