/* Builds the types of a recursion group from their drafts, and lays out their objects. */
#include "core/types/group.h"

#include <wjit/objects.h>

static size_t rounded(size_t size, size_t alignment) { return (size + alignment - 1) & ~(alignment - 1); }

static size_t member_bytes(const wj_draft_type *draft) {
    size_t each = draft->form == WJ_FORM_FUNC ? sizeof(wj_refinement) + sizeof(wj_type) : sizeof(wj_field);
    return rounded(draft->member_count * each, sizeof(void *));
}

static size_t supertype_bytes(const wj_draft_type *draft) { return (draft->depth + 1U) * sizeof(wj_deftype *); }

size_t wj_measure_types(const wj_draft_type *drafts, uint32_t count) {
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) size += supertype_bytes(&drafts[i]) + member_bytes(&drafts[i]);
    return size;
}

static wj_refinement resolve(const wj_draft_member *member, const wj_core_type *group) {
    wj_refinement refinement = member->refinement;
    if (member->sibling) refinement.signature = &group[member->sibling - 1].abi;
    return refinement;
}

static void list_supertypes(wj_deftype *type, const wj_deftype *supertype, const wj_deftype **list) {
    for (uint32_t i = 0; supertype && i < type->depth; i++) list[i] = supertype->supertypes[i];
    list[type->depth] = type;
    type->supertypes = list;
    for (uint32_t i = 0; i <= type->depth && i < WJ_NEAR_SUPERTYPES; i++) type->supertype_ids[i] = list[i]->id;
}

static void build_signature(wj_deftype *type, const wj_draft_type *draft, const wj_core_type *group, char *room) {
    wj_refinement *refinements = (wj_refinement *)room;
    wj_type *types = (wj_type *)(refinements + draft->member_count);
    type->params = types;
    type->results = types + draft->param_count;
    type->param_count = draft->param_count;
    type->result_count = draft->member_count - draft->param_count;
    for (uint32_t i = 0; i < draft->member_count; i++) {
        wj_refinement refinement = refinements[i] = resolve(&draft->members[i], group);
        types[i] = draft->members[i].type;
        *(i < draft->param_count ? &type->param_slots : &type->result_slots) += wj_type_slots(types[i]);
        if (refinement.signature || refinement.non_null || refinement.only_null || refinement.forms)
            type->refinements = refinements;
    }
}

static uint8_t bytes_of(const wj_draft_member *member) {
    if (member->packed_bytes) return member->packed_bytes;
    return member->type == WJ_V128 ? sizeof(wj_v128) : member->type == WJ_I32 || member->type == WJ_F32 ? 4 : 8;
}

/* The fields so far: where they end, and the largest gap between them. */
typedef struct layout {
    uint32_t end, gap, gap_end;
} layout;

/* A field's place depends only on the fields before it, so a subtype has each where its supertype does. */
static uint32_t place_field(layout *l, uint32_t bytes) {
    uint32_t alignment = bytes < WJ_OBJECT_ALIGNMENT ? bytes : WJ_OBJECT_ALIGNMENT;
    uint32_t offset = (uint32_t)rounded(l->gap, alignment);
    if (offset + bytes <= l->gap_end) {
        l->gap = offset + bytes;
        return offset;
    }
    offset = (uint32_t)rounded(l->end, alignment);
    if (offset - l->end > l->gap_end - l->gap) *l = (layout){.gap = l->end, .gap_end = offset};
    l->end = offset + bytes;
    return offset;
}

static void note_traced_field(wj_core_type *type, const wj_field *field) {
    uint32_t word = field->offset / sizeof(void *);
    type->is_watched |= field->is_mutable;
    type->holds_exnref |= field->type == WJ_EXNREF;
    if (field->type == WJ_ANYREF && word < 64)
        type->anyref_map |= (uint64_t)1 << word;
    else
        type->is_mapped = false;
}

static void build_object_type(wj_core_type *type, const wj_draft_type *draft, const wj_core_type *group, char *room) {
    wj_field *fields = (wj_field *)room;
    bool is_struct = draft->form == WJ_FORM_STRUCT;
    layout l = {.end = is_struct ? offsetof(wj_object, length) : sizeof(wj_object)};
    type->is_mapped = is_struct;
    for (uint32_t i = 0; i < draft->member_count; i++) {
        const wj_draft_member *member = &draft->members[i];
        uint32_t offset = is_struct ? place_field(&l, bytes_of(member)) : l.end;
        fields[i] = (wj_field){resolve(member, group), offset, member->type, bytes_of(member), member->is_mutable};
        type->needs_values |= member->refinement.non_null;
        if (wj_type_is_traced(member->type)) note_traced_field(type, &fields[i]);
    }
    type->abi.fields = fields;
    type->abi.field_count = draft->member_count;
    type->abi.size = (uint32_t)rounded(l.end, WJ_OBJECT_ALIGNMENT);
}

void wj_build_types(const wj_draft_type *drafts, uint32_t count, wj_core_type *types, char *room) {
    for (uint32_t i = 0; i < count; i++) {
        const wj_draft_type *draft = &drafts[i];
        wj_deftype *type = &types[i].abi;
        type->form = draft->form;
        type->is_open = draft->is_open;
        type->depth = draft->depth;
        list_supertypes(type, draft->super_sibling ? &types[draft->super_sibling - 1].abi : draft->supertype,
                        (const wj_deftype **)room);
        room += supertype_bytes(draft);
        if (draft->form == WJ_FORM_FUNC)
            build_signature(type, draft, types, room);
        else
            build_object_type(&types[i], draft, types, room);
        room += member_bytes(draft);
    }
}
