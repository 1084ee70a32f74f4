#include "frontends/wasm/locals.h"

#include "frontends/wasm/bounds.h"

void wj_locals_start(wj_locals *locals, wj_arena *arena, const wj_exact_signature *type, uint32_t body_size) {
    locals->near.count = locals->groups.count = 0;
    locals->count = type->param_count;
    locals->most_near = type->param_count + body_size;
    locals->body++;
    for (uint32_t i = 0; i < type->param_count; i++) WJ_PUSH(arena, locals->near, type->params[i]);
}

void wj_locals_add(wj_locals *locals, wj_arena *arena, uint32_t count, wj_exact type) {
    locals->count += count;
    while (locals->near.count < locals->count && locals->near.count < locals->most_near)
        WJ_PUSH(arena, locals->near, type);
    if (locals->near.count < locals->count)
        WJ_PUSH(arena, locals->groups, (wj_local_group){locals->count - count, locals->count, type});
}

static int compare_with_group(const void *key, const void *item) {
    uint32_t index = *(const uint32_t *)key;
    const wj_local_group *group = item;
    return (index >= group->end) - (index < group->first);
}

static wj_exact declared_type(const wj_locals *locals, uint32_t index) {
    const wj_local_group *group =
        bsearch(&index, locals->groups.items, locals->groups.count, sizeof *group, compare_with_group);
    return group->type;
}

wj_exact *wj_locals_find(wj_locals *locals, wj_arena *arena, uint32_t index) {
    if (index < locals->near.count) return &locals->near.items[index];
    if (!locals->far) locals->far = WJ_NEW_ZEROED(arena, wj_far_local, WJ_MAX_LOCALS);
    wj_far_local *far = &locals->far[index];
    if (far->body != locals->body) *far = (wj_far_local){locals->body, declared_type(locals, index)};
    return &far->type;
}
