/* The description comes first, with no pointers, and then each table in turn. */
#include "core/execute/packed_code.h"

#include <stdlib.h>
#include <string.h>

#define EACH_TABLE(TABLE)                                                                                              \
    TABLE(bytes, byte_count)                                                                                           \
    TABLE(relocs, reloc_count)                                                                                         \
    TABLE(sites, site_count)                                                                                           \
    TABLE(inlined, inlined_count)                                                                                      \
    TABLE(steps, step_count)                                                                                           \
    TABLE(landings, landing_count)                                                                                     \
    TABLE(exits, exit_count)                                                                                           \
    TABLE(exit_values, exit_value_count)                                                                               \
    TABLE(loops, loop_count)

_Static_assert(sizeof(wj_machine_code) == 136, "wj_machine_code has grown. If by a table, add that above");

static size_t padded(size_t size) { return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t); }

static size_t packed_size(const wj_machine_code *code) {
    size_t size = sizeof *code;
#define ADD(table, count) size += padded(code->count * sizeof *code->table);
    EACH_TABLE(ADD)
    return size;
}

static char *append(char *next, const void *table, size_t size) {
    if (size) memcpy(next, table, size);
    memset(next + size, 0, padded(size) - size);
    return next + padded(size);
}

void *wj_pack_code(const wj_machine_code *code, size_t *size) {
    *size = packed_size(code);
    wj_machine_code *packed = malloc(*size);
    if (!packed) return NULL;
    *packed = *code;
    char *next = (char *)(packed + 1);
#define PACK(table, count)                                                                                             \
    packed->table = NULL;                                                                                              \
    next = append(next, code->table, code->count * sizeof *code->table);
    EACH_TABLE(PACK)
    return packed;
}

static const void *take(const char **next, size_t size) {
    *next += padded(size);
    return *next - padded(size);
}

bool wj_unpack_code(const void *packed, size_t size, wj_machine_code *code) {
    if (size < sizeof *code || ((const uint8_t *)packed)[offsetof(wj_machine_code, only_loops)] > true) return false;
    memcpy(code, packed, sizeof *code);
    if (packed_size(code) != size) return false;
    const char *next = (const char *)packed + sizeof *code;
#define UNPACK(table, count) code->table = take(&next, code->count * sizeof *code->table);
    EACH_TABLE(UNPACK)
    return true;
}
