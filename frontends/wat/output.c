/* Writes the binary format's numbers, names, vectors and sections. */
#include "frontends/wat/output.h"

#include <wjit/order.h>

void wat_put_byte(wat_output *output, uint32_t byte) { WJ_PUSH(output->arena, output->bytes, (uint8_t)byte); }

void wat_put_bytes(wat_output *output, const void *bytes, size_t size) {
    if (size == 0) return;
    WJ_RESERVE(output->arena, output->bytes, size);
    memcpy(output->bytes.items + output->bytes.count, bytes, size);
    output->bytes.count += (uint32_t)size;
}

void wat_put_unsigned(wat_output *output, uint64_t value) {
    for (; value >= 0x80; value >>= 7) wat_put_byte(output, 0x80 | (value & 0x7f));
    wat_put_byte(output, (uint32_t)value);
}

void wat_put_signed(wat_output *output, int64_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7) wat_put_byte(output, 0x80 | (value & 0x7f));
    wat_put_byte(output, value & 0x7f);
}

void wat_put_name(wat_output *output, wj_name name) {
    wat_put_unsigned(output, name.size);
    wat_put_bytes(output, name.bytes, name.size);
}

void wat_put_mark(wat_output *output, uint32_t position) {
    WJ_PUSH(output->arena, output->marks, (wat_mark){output->bytes.count, position});
}

void wat_begin_entry(wat_output *output, uint32_t position) {
    output->count++;
    wat_put_mark(output, position);
}

void wat_clear(wat_output *output) { output->bytes.count = output->marks.count = output->count = 0; }

void wat_move(wat_output *output, wat_output *part) {
    WJ_RESERVE(output->arena, output->marks, part->marks.count);
    for (uint32_t i = 0; i < part->marks.count; i++) {
        wat_mark mark = part->marks.items[i];
        output->marks.items[output->marks.count++] = (wat_mark){output->bytes.count + mark.offset, mark.position};
    }
    wat_put_bytes(output, part->bytes.items, part->bytes.count);
    wat_clear(part);
}

void wat_move_sized(wat_output *output, wat_output *part) {
    wat_put_unsigned(output, part->bytes.count);
    wat_move(output, part);
}

void wat_move_vector(wat_output *output, wat_output *part) {
    wat_put_unsigned(output, part->count);
    wat_move(output, part);
}

void wat_move_section(wat_output *output, uint32_t id, wat_output *part) {
    if (part->count == 0) return;
    uint32_t count_size = 1;
    for (uint32_t rest = part->count; rest >= 0x80; rest >>= 7) count_size++;
    /* A fault in the section as a whole, such as too many entries, is shown at its first entry. */
    if (part->marks.count > 0) wat_put_mark(output, part->marks.items[0].position);
    wat_put_byte(output, id);
    wat_put_unsigned(output, (uint64_t)count_size + part->bytes.count);
    wat_move_vector(output, part);
}

uint32_t wat_position_of(const wat_output *output, uint32_t offset) {
    uint32_t after = WJ_FIRST_WHERE(i, output->marks.count, output->marks.items[i].offset > offset);
    return after && offset != WJ_NONE ? output->marks.items[after - 1].position : WJ_NONE;
}
