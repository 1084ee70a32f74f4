/* What a call leaves behind: the main instance's globals, and a checksum of each instance's memories. */
#include "compare.h"

void keep_value(wj_val *kept, wj_val value) {
    kept->type = value.type;
    memcpy(kept->v128.u8, value.v128.u8, value_bytes(value.type));
}

static bool find_export(wj_instance *instance, const char *name, wj_extern *found) {
    return wj_instance_export(instance, (wj_name){name, strlen(name)}, found);
}

/* Nearly all of a memory is zero, which memcmp passes far more quickly than the sum would. */
static uint64_t checksum(wj_memory *memory, uint64_t factor) {
    static const uint8_t zeros[2048];
    size_t size = 0;
    const uint8_t *bytes = wj_memory_data(memory, &size);
    uint64_t sum = 0, word = 0;
    for (size_t start = 0; start < size; start += sizeof zeros) {
        if (memcmp(bytes + start, zeros, sizeof zeros) == 0) continue;
        for (size_t at = start; at < start + sizeof zeros; at += sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
            word *= factor + at;
            sum += word ^ word >> 32;
        }
    }
    return sum;
}

void observe_state(wj_instance *const instances[ROLE_COUNT], observation *seen) {
    wj_extern found;
    for (uint32_t i = 0; i < MOST_GLOBALS; i++)
        if (find_export(instances[MAIN], (char[]){'g', (char)('0' + i), '\0'}, &found))
            keep_value(&seen->globals[i], wj_global_get(found.global));
    for (role each = 0; each < ROLE_COUNT; each++)
        for (uint64_t i = 0; instances[each] && i < MEMORY_COUNT; i++)
            if (find_export(instances[each], MEMORY_NAMES[i], &found))
                seen->checksums[each] += checksum(found.memory, CHECKSUM_FACTOR + 2 * i);
}
