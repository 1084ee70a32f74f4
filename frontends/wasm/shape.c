/* A function's shape: a hash of its operations alone. Indices, constants and offsets are left out, since linking a
 * program again changes them in functions whose source is the same. Saved profiles hold these hashes, so what goes
 * into one may never change. */
#include "core/base/hash.h"
#include "frontends/wasm/instruction.h"
#include "frontends/wasm/module.h"

enum { BATCH = 256 };

typedef struct hasher {
    wj_reader reader;
    XXH64_state_t state;
} hasher;

static void hash_body(void *data) {
    hasher *work = data;
    wj_reader *reader = &work->reader;
    for (uint32_t groups = wj_read_u32(reader); groups > 0; groups--) {
        wj_read_u32(reader);
        wj_read_value_type(reader);
    }
    while (reader->at < reader->end) {
        uint16_t batch[BATCH + 1];
        size_t count = 0;
        while (count < BATCH && reader->at < reader->end) {
            wj_instruction instruction = wj_read_instruction(reader);
            batch[count++] = (uint16_t)instruction.op;
            /* Each case has a counter of its own. */
            if (instruction.op == WJ_WASM_BR_TABLE) batch[count++] = (uint16_t)instruction.index;
        }
        XXH64_update(&work->state, batch, count * sizeof *batch);
    }
}

uint64_t wj_wasm_function_shape(const wj_definition *definition, uint32_t function) {
    const wj_function_def *body = &definition->functions[function];
    if (!wj_source_prepare(&((const wj_wasm_module *)definition)->source, body->body_offset, body->body_size)) return 0;
    wj_arena arena = {0};
    hasher work = {.reader = wj_module_reader((const wj_wasm_module *)definition, &arena, body->body_offset)};
    work.reader.end = work.reader.at + body->body_size;
    XXH64_reset(&work.state, 0);
    /* Under lazy validation a body may be malformed. It never runs, so any hash will do. */
    wj_error_free(wj_reader_run(&work.reader, hash_body, &work));
    wj_arena_free(&arena);
    return XXH64_digest(&work.state);
}
