/* Decodes and validates the type section, and interns each recursion group as soon as it has been read. */
#include "frontends/wasm/bounds.h"
#include "frontends/wasm/decoder.h"

enum { RECURSION_GROUP = 0x4e, FINAL_SUBTYPE = 0x4f, OPEN_SUBTYPE = 0x50 };
enum { ARRAY_FORM = 0x5e, STRUCT_FORM = 0x5f, FUNCTION_FORM = 0x60, PACKED_I16 = 0x77, PACKED_I8 = 0x78 };

/* What the group in hand has of a type, besides its draft. */
typedef struct type_entry {
    const uint8_t *start;
    uint32_t supertype; /* or WJ_NONE */
} type_entry;

typedef struct type_reader {
    wj_decoder *decoder;
    wj_reader *reader;
    WJ_ARRAY(const wj_deftype *) types;
    WJ_ARRAY(wj_exact_signature) exact; /* those of the group too */
    WJ_ARRAY(wj_draft_type) drafts;     /* of the group */
    WJ_ARRAY(type_entry) entries;
    WJ_ARRAY(wj_draft_member) members; /* of all its types. d->types has their exact types */
} type_reader;

static bool accept_code(wj_reader *reader, uint8_t code) {
    bool found = !reader->only_2_0 && wj_peek_byte(reader) == code;
    reader->at += found;
    return found;
}

static void read_member(type_reader *t, bool is_field) {
    wj_reader *reader = t->reader;
    wj_draft_member member = {0};
    if (is_field) member.packed_bytes = accept_code(reader, PACKED_I8) ? 1 : accept_code(reader, PACKED_I16) ? 2 : 0;
    wj_exact type = member.packed_bytes ? WJ_I32 : wj_read_value_type(reader);
    uint8_t mutability = is_field ? wj_read_byte(reader) : 0;
    if (mutability > 1) wj_malformed(reader, "malformed mutability 0x%02x", mutability);
    member.is_mutable = mutability;
    WJ_PUSH(reader->arena, t->members, member);
    WJ_PUSH(reader->arena, t->decoder->types, type);
}

static uint32_t read_members(type_reader *t, bool are_fields, uint32_t limit, const char *what) {
    uint32_t count = wj_read_count(t->decoder, limit, what);
    for (uint32_t i = 0; i < count; i++) read_member(t, are_fields);
    return count;
}

static wj_draft_type read_composite_type(type_reader *t) {
    wj_draft_type draft = {0};
    if (accept_code(t->reader, STRUCT_FORM)) {
        draft.form = WJ_FORM_STRUCT;
        draft.member_count = read_members(t, true, WJ_MAX_FIELDS, "fields");
    } else if (accept_code(t->reader, ARRAY_FORM)) {
        draft = (wj_draft_type){.form = WJ_FORM_ARRAY, .member_count = 1};
        read_member(t, true);
    } else {
        uint8_t form = wj_read_type_code(t->reader);
        if (form != FUNCTION_FORM) wj_malformed(t->reader, "malformed function type 0x%02x", form);
        draft.param_count = read_members(t, false, WJ_MAX_PARAMS, "parameters");
        draft.member_count = draft.param_count + read_members(t, false, WJ_MAX_RESULTS, "results");
    }
    return draft;
}

/* The index of the one that it declares, or WJ_NONE. */
static uint32_t read_supertype(type_reader *t) {
    uint32_t count = wj_read_length(t->reader, "supertypes"), index = WJ_NONE, own = t->types.count + t->drafts.count;
    for (uint32_t i = 0; i < count; i++) index = wj_read_u32(t->reader);
    if (count > 1) wj_note_invalid(t->decoder, "sub type %u has more than one supertype", own);
    return count == 1 && wj_check_index(t->decoder, index, own, "type") ? index : WJ_NONE;
}

static void set_supertype(type_reader *t, wj_draft_type *draft, uint32_t index) {
    bool is_sibling = index >= t->types.count;
    if (is_sibling)
        draft->super_sibling = index - t->types.count + 1;
    else
        draft->supertype = t->types.items[index];
    draft->depth = 1 + (is_sibling ? t->drafts.items[index - t->types.count].depth : draft->supertype->depth);
    wj_check_limit(t->reader, draft->depth, WJ_MOST_SUPERTYPES, "supertypes above a type");
}

static void read_subtype(type_reader *t) {
    wj_reader *reader = t->reader;
    type_entry entry = {reader->item = reader->at, WJ_NONE};
    wj_check_limit(reader, t->types.count + t->drafts.count + 1, WJ_MAX_TYPES, "types");
    bool is_open = accept_code(reader, OPEN_SUBTYPE);
    if (is_open || accept_code(reader, FINAL_SUBTYPE)) entry.supertype = read_supertype(t);
    wj_draft_type draft = read_composite_type(t);
    draft.is_open = is_open;
    if (entry.supertype != WJ_NONE) set_supertype(t, &draft, entry.supertype);
    WJ_PUSH(reader->arena, t->drafts, draft);
    WJ_PUSH(reader->arena, t->entries, entry);
}

/* A member may name a later type of its group, whose form is known only now. */
static wj_exact finish_member(type_reader *t, wj_draft_member *member, wj_exact type) {
    uint32_t index = wj_exact_index(type);
    if (index != WJ_NONE && !wj_check_index(t->decoder, index, t->types.count + t->drafts.count, "type"))
        type = WJ_FUNCREF;
    wj_exact unnamed = type;
    if (wj_exact_index(type) != WJ_NONE && index >= t->types.count) {
        member->sibling = index - t->types.count + 1;
        type = wj_exact_with_form(type, t->drafts.items[member->sibling - 1].form);
        unnamed = type & ((1U << WJ_EXACT_INDEX_SHIFT) - 1);
    }
    member->type = wj_exact_plain(type);
    member->refinement = wj_exact_refinement(t->types.items, unnamed);
    return type;
}

static void finish_drafts(type_reader *t) {
    wj_exact *exact = WJ_NEW(t->reader->arena, wj_exact, t->members.count);
    for (uint32_t i = 0, at = 0; i < t->drafts.count; i++) {
        wj_draft_type *draft = &t->drafts.items[i];
        uint32_t params = draft->form == WJ_FORM_FUNC ? draft->param_count : draft->member_count;
        t->reader->item = t->entries.items[i].start;
        draft->members = t->members.items + at;
        WJ_PUSH(t->reader->arena, t->exact,
                (wj_exact_signature){exact + at, exact + at + params, params, draft->member_count - params});
        for (uint32_t end = at + draft->member_count; at < end; at++)
            exact[at] = finish_member(t, &t->members.items[at], t->decoder->types.items[at]);
    }
}

static bool field_refines(const wj_field *sub, const wj_field *super) {
    return sub->type == super->type && sub->bytes == super->bytes && sub->is_mutable == super->is_mutable &&
           wj_refines(sub->refinement, super->refinement) &&
           (!sub->is_mutable || wj_refines(super->refinement, sub->refinement));
}

static bool has_members_of(const type_reader *t, uint32_t index, uint32_t super_index) {
    const wj_deftype *sub = t->types.items[index], *super = t->types.items[super_index];
    const wj_exact_signature *own = &t->exact.items[index], *wanted = &t->exact.items[super_index];
    bool fits = sub->form == super->form && sub->field_count >= super->field_count &&
                sub->param_count == super->param_count && sub->result_count == super->result_count;
    for (uint32_t i = 0; fits && i < super->field_count; i++) fits = field_refines(&sub->fields[i], &super->fields[i]);
    for (uint32_t i = 0; fits && i < sub->param_count; i++)
        fits = wj_is_subtype(t->types.items, wanted->params[i], own->params[i]);
    for (uint32_t i = 0; fits && i < sub->result_count; i++)
        fits = wj_is_subtype(t->types.items, own->results[i], wanted->results[i]);
    return fits;
}

static void check_supertype(type_reader *t, uint32_t index, type_entry entry) {
    t->reader->item = entry.start;
    if (!t->types.items[entry.supertype]->is_open)
        wj_note_invalid(t->decoder, "sub type %u extends type %u, which is final", index, entry.supertype);
    else if (!has_members_of(t, index, entry.supertype))
        wj_note_invalid(t->decoder, "sub type %u does not match its supertype %u", index, entry.supertype);
}

static void read_group(type_reader *t) {
    wj_decoder *d = t->decoder;
    t->reader->item = t->reader->at;
    t->drafts.count = t->entries.count = t->members.count = d->types.count = 0;
    uint32_t count = accept_code(t->reader, RECURSION_GROUP) ? wj_read_count(d, WJ_MAX_TYPES, "types") : 1;
    if (count == 0) return;
    for (uint32_t i = 0; i < count; i++) read_subtype(t);
    finish_drafts(t);
    WJ_RESERVE(t->reader->arena, t->types, count);
    uint32_t first = t->types.count;
    if (!wj_engine_intern_group(d->module->engine, t->drafts.items, count, t->types.items + first))
        wj_arena_abandon(t->reader->arena);
    d->definition->types = t->types.items;
    d->definition->type_count = t->types.count += count;
    d->module->exact_types = t->exact.items;
    for (uint32_t i = 0; i < count; i++)
        if (t->entries.items[i].supertype != WJ_NONE) check_supertype(t, first + i, t->entries.items[i]);
}

void wj_read_type_section(wj_decoder *d) {
    type_reader t = {.decoder = d, .reader = &d->reader};
    uint32_t groups = wj_read_count(d, WJ_MAX_TYPES, "types");
    WJ_RESERVE(d->reader.arena, t.types, groups);
    WJ_RESERVE(d->reader.arena, t.exact, groups);
    WJ_RESERVE(d->reader.arena, t.members, 1);
    for (uint32_t i = 0; i < groups; i++) read_group(&t);
}
