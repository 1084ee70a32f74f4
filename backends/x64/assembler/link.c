/* The assembler's second half: chooses short or long jumps, pads, and encodes whatever depends on a position. */
#include "x64/assembler/assembler.h"

enum { SHORT_JUMP = 2, CALL_SIZE = 5, TABLE_ENTRY_SIZE = 8 };
enum { LINE = WJ_CODE_ALIGNMENT, LOOP_ALIGNMENT = 32, MOST_LOOP_PADDING = 24 };
enum { MOST_ROUNDS = 8 }; /* of lengthening jumps; then all become long, so that this stays linear */

label asm_label(assembler *as) {
    WJ_PUSH(as->arena, as->labels, 0);
    return as->labels.count - 1;
}

void asm_mark(assembler *as, mark_kind kind, uint32_t value, uint32_t detail) {
    uint32_t size = kind == MARK_JUMP ? SHORT_JUMP : kind == MARK_TABLE_ENTRY ? TABLE_ENTRY_SIZE : 0;
    WJ_PUSH(as->arena, as->marks, (mark){as->bytes.count, value, kind, detail, size});
}

void asm_bind(assembler *as, label here) { asm_mark(as, MARK_LABEL, here, 0); }

void asm_bind_loop(assembler *as, label top, label end) {
    as->has_loops = true;
    asm_mark(as, MARK_LOOP, end, 0);
    asm_bind(as, top);
}

void asm_jump(assembler *as, condition cc, label target) { asm_mark(as, MARK_JUMP, target, cc); }

void asm_origin(assembler *as, uint32_t offset, uint32_t inlined, uint32_t trap) {
    asm_mark(as, MARK_ORIGIN, as->origins.count, 0);
    WJ_PUSH(as->arena, as->origins, (wj_site){0, offset, inlined, trap});
}

/* The core patches a call's displacement with one store, so it must not cross a multiple of 8. */
static uint32_t call_padding(uint32_t offset) {
    uint32_t within = (offset + 1) % 8;
    return within > 4 ? 8 - within : 0;
}

/* Processors fetch decoded instructions a line at a time, and a short loop that straddles two can take half as long
 * again. Its size is as its labels were last placed; the mark after `m` binds its top. */
static uint32_t loop_padding(const assembler *as, const mark *m, uint32_t offset) {
    uint32_t size = as->labels.items[m->value] - as->labels.items[m[1].value];
    uint32_t usual = -offset % LOOP_ALIGNMENT <= MOST_LOOP_PADDING ? -offset % LOOP_ALIGNMENT : 0;
    bool straddles = size <= LINE && (offset + usual) % LINE + size > LINE;
    return straddles ? -offset % LINE : usual;
}

static uint32_t place_labels_once(assembler *as) {
    uint32_t added = 0;
    for (mark *m = as->marks.items; m < as->marks.items + as->marks.count; m++) {
        uint32_t offset = m->position + added;
        if (m->kind == MARK_LABEL) as->labels.items[m->value] = offset;
        if (m->kind == MARK_CALL) m->size = call_padding(offset) + CALL_SIZE;
        if (m->kind == MARK_ALIGN) m->size = -offset % m->value <= m->detail ? -offset % m->value : 0;
        if (m->kind == MARK_LOOP) m->size = loop_padding(as, m, offset);
        added += m->size;
    }
    return as->bytes.count + added;
}

/* Gives each label its offset under the present sizes of the jumps. Returns the size of the code. */
static uint32_t place_labels(assembler *as) {
    if (as->has_loops) place_labels_once(as); /* measures the loops, whose padding goes by their sizes */
    return place_labels_once(as);
}

static bool lengthen_jumps(assembler *as, bool all) {
    bool changed = false;
    uint32_t added = 0;
    for (mark *m = as->marks.items; m < as->marks.items + as->marks.count; m++) {
        added += m->size;
        if (m->kind != MARK_JUMP || m->size != SHORT_JUMP) continue;
        if (!all && fits_int8((int64_t)as->labels.items[m->value] - (m->position + added))) continue;
        m->size = m->detail == CC_ALWAYS ? 5 : 6;
        changed = true;
    }
    return changed;
}

static void write_padding(uint8_t *at, uint32_t size) {
    static const char NOPS[][9] = {
        "\x90",
        "\x66\x90",
        "\x0f\x1f\x00",
        "\x0f\x1f\x40\x00",
        "\x0f\x1f\x44\x00\x00",
        "\x66\x0f\x1f\x44\x00\x00",
        "\x0f\x1f\x80\x00\x00\x00\x00",
        "\x0f\x1f\x84\x00\x00\x00\x00\x00",
    };
    while (size > 0) {
        uint32_t part = size < 8 ? size : 8;
        memcpy(at, NOPS[part - 1], part);
        at += part;
        size -= part;
    }
}

static void write_jump(uint8_t *at, const mark *m, int32_t distance) {
    if (m->size == SHORT_JUMP) {
        at[0] = m->detail == CC_ALWAYS ? 0xeb : 0x70 + m->detail;
        at[1] = (uint8_t)distance;
        return;
    }
    if (m->detail != CC_ALWAYS) *at++ = 0x0f;
    *at++ = m->detail == CC_ALWAYS ? 0xe9 : 0x80 + m->detail;
    memcpy(at, &distance, sizeof distance);
}

/* The padding is a run of segment prefixes, which mean nothing and cost less than a nop. */
static void write_call(uint8_t *at, const mark *m) {
    memset(at, 0, m->size);
    memset(at, 0x2e, m->size - CALL_SIZE);
    at[m->size - CALL_SIZE] = m->detail ? 0xe9 : 0xe8;
}

static void add_to_displacement(uint8_t *at, int32_t distance) {
    int32_t displacement = 0;
    memcpy(&displacement, at, sizeof displacement);
    displacement += distance;
    memcpy(at, &displacement, sizeof displacement);
}

typedef struct linker {
    assembler *as;
    uint8_t *bytes;
    uint32_t last_label; /* its offset */
    WJ_ARRAY(wj_reloc) relocs;
    WJ_ARRAY(wj_frame_step) frame_sizes;
    WJ_ARRAY(wj_landing) landings;
} linker;

static void add_frame_size(linker *l, wj_frame_step change) {
    if (l->frame_sizes.count > 0 && l->frame_sizes.items[l->frame_sizes.count - 1].code_offset == change.code_offset)
        l->frame_sizes.count--;
    WJ_PUSH(l->as->arena, l->frame_sizes, change);
}

static void settle(linker *l, const mark *m, uint32_t offset) {
    const uint32_t *labels = l->as->labels.items;
    uint8_t *at = l->bytes + offset;
    switch ((mark_kind)m->kind) {
    case MARK_LABEL: l->last_label = offset; break;
    case MARK_JUMP: write_jump(at, m, (int32_t)(labels[m->value] - offset - m->size)); break;
    case MARK_CALL:
        write_call(at, m);
        WJ_PUSH(l->as->arena, l->relocs, (wj_reloc){offset + m->size - 4, WJ_RELOC_CALL, m->value});
        break;
    case MARK_LANDING: WJ_PUSH(l->as->arena, l->landings, (wj_landing){offset, labels[m->value]}); break;
    case MARK_ALIGN:
    case MARK_LOOP: write_padding(at, m->size); break;
    case MARK_RELATIVE: add_to_displacement(at - m->detail - 4, (int32_t)(labels[m->value] - offset)); break;
    case MARK_RELOC:
        offset -= m->detail == WJ_RELOC_COUNTER ? m->value : 0;
        WJ_PUSH(l->as->arena, l->relocs, (wj_reloc){offset - 4, m->detail, m->value});
        break;
    case MARK_EXIT: l->as->exits.items[m->value].return_offset = offset; break;
    case MARK_TABLE_ENTRY: memcpy(at, &(int64_t){(int64_t)labels[m->value] - l->last_label}, TABLE_ENTRY_SIZE); break;
    case MARK_ORIGIN: l->as->origins.items[m->value].code_offset = offset; break;
    case MARK_FRAME_SIZE: add_frame_size(l, (wj_frame_step){offset, m->value}); break;
    }
}

void asm_finish(assembler *as, wj_machine_code *code) {
    uint32_t size = place_labels(as);
    for (int round = 1; lengthen_jumps(as, round > MOST_ROUNDS); round++) size = place_labels(as);

    linker l = {.as = as, .bytes = WJ_NEW(as->arena, uint8_t, size)};
    uint32_t copied = 0;
    uint32_t added = 0;
    for (const mark *m = as->marks.items; m < as->marks.items + as->marks.count; m++) {
        memcpy(l.bytes + copied + added, as->bytes.items + copied, m->position - copied);
        copied = m->position;
        settle(&l, m, copied + added);
        added += m->size;
    }
    memcpy(l.bytes + copied + added, as->bytes.items + copied, as->bytes.count - copied);
    *code = (wj_machine_code){
        .size = sizeof *code,
        .byte_count = size,
        .bytes = l.bytes,
        .reloc_count = l.relocs.count,
        .relocs = l.relocs.items,
        .site_count = as->origins.count,
        .sites = as->origins.items,
        .step_count = l.frame_sizes.count,
        .steps = l.frame_sizes.items,
        .landing_count = l.landings.count,
        .landings = l.landings.items,
        .exit_count = as->exits.count,
        .exits = as->exits.items,
    };
}
