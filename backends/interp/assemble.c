/* Turns selected steps into a routine: fuses neighbours, puts a handler's number before each instruction, and resolves
 * jumps. */
#include "translator.h"

/* A jump holds a signed 32-bit distance in bytes. */
enum { MAX_WORDS = INT32_MAX / sizeof(word) };

static bool has_handler(const step *item) { return !(item->flags & STEP_IS_INLINE); }

/* The step that does both, or STEP_COUNT. */
static uint32_t fusion_of(uint32_t first, uint32_t second) {
    switch (first * STEP_COUNT + second) {
#define FUSE(first, second)                                                                                            \
    case STEP_##first *STEP_COUNT + STEP_##second:                                                                     \
        return STEP_##first##_THEN_##second;
#include "fusions.def"
#undef FUSE
    default: return STEP_COUNT;
    }
}

/* Fuses steps, and finds where each one starts: at its handler, if it has one. Returns the number of words. */
static size_t lay_out(translator *t, uint32_t *positions, uint32_t *origin_count) {
    size_t handlers = 0;
    uint32_t offset = WJ_NONE;
    step *head = NULL;
    for (uint32_t i = 0; i < t->steps.count; i++) {
        step *item = &t->steps.items[i];
        positions[i] = (uint32_t)(item->first_word + handlers);
        if (item->offset == offset) item->offset = WJ_NONE;
        if (item->offset != WJ_NONE) offset = item->offset;
        *origin_count += item->offset != WJ_NONE;
        if (!has_handler(item)) continue;
        uint32_t fused = head && !(item->flags & STEP_IS_TARGET) ? fusion_of(head->id, item->id) : STEP_COUNT;
        if (fused == STEP_COUNT) {
            head = item;
            handlers++;
        } else {
            head->id = (uint16_t)fused;
            item->flags |= STEP_IS_INLINE;
        }
    }
    return t->words.count + handlers;
}

static void write_steps(const translator *t, const uint32_t *positions, routine *code, origin *origins) {
    word *pc = code->words;
    for (uint32_t i = 0; i < t->steps.count; i++) {
        const step *item = &t->steps.items[i];
        if (item->offset != WJ_NONE) *origins++ = (origin){positions[i], item->offset};
        if (has_handler(item)) *pc++ = item->id;
        uint32_t end = i + 1 < t->steps.count ? item[1].first_word : t->words.count;
        /* Copying too much is quicker than a loop. Both arrays have room for it. */
        memcpy(pc, &t->words.items[item->first_word], MAX_STEP_WORDS * sizeof(word));
        pc += end - item->first_word;
        if (item->flags & STEP_JUMPS) {
            const word *target = code->words + positions[t->labels.items[pc[-1]].step];
            pc[-1] = (word)((target - (pc - 1)) * sizeof(word));
        }
    }
}

static void write_landings(const translator *t, const uint32_t *positions, landing *landings) {
    for (uint32_t i = 0; i < t->catches.count; i++) {
        catch_point point = t->catches.items[i];
        landings[i] =
            (landing){positions[point.call_step + 1], positions[t->labels.items[point.label].step], point.site};
    }
}

binding *assemble(translator *t) {
    for (uint32_t i = 0; i < t->labels.count; i++) t->steps.items[t->labels.items[i].step].flags |= STEP_IS_TARGET;
    uint32_t *positions = WJ_NEW(&t->arena, uint32_t, t->steps.count);
    uint32_t origin_count = 1;
    size_t word_count = lay_out(t, positions, &origin_count);
    if (word_count > MAX_WORDS) refuse(t, "the function is too large to interpret");

    word_count += MAX_STEP_WORDS;
    const wj_ir *ir = t->ir;
    binding *first = malloc(sizeof(binding) + sizeof(routine) + (word_count + ir->block_count) * sizeof(word) +
                            origin_count * sizeof(origin) + t->catches.count * sizeof(landing));
    if (!first) wj_arena_abandon(&t->arena);
    routine *code = (routine *)(first + 1);
    uint32_t *block_starts = code->words + word_count;
    origin *origins = (origin *)(block_starts + ir->block_count);
    landing *landings = (landing *)(origins + origin_count);
    *first = (binding){.frame_size = t->frame_size, .routine = code};
    *code = (routine){origins, landings, block_starts, origin_count, t->catches.count, ir->home_count};
    origins[0] = (origin){0, ir->insts[0].offset};
    write_steps(t, positions, code, origins + 1);
    write_landings(t, positions, landings);
    for (uint32_t i = 0; i < ir->block_count; i++) block_starts[i] = positions[t->labels.items[i].step];
    return first;
}
