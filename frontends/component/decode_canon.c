/* The definitions that join core functions to a component's: lift, lower, and the built-ins for resources. */
#include "frontends/component/decoder.h"

enum { LIFT, LOWER, RESOURCE_NEW, RESOURCE_DROP, RESOURCE_REP };
enum { MEMORY = CM_LATIN1_OR_UTF16 + 1, REALLOC, POST_RETURN, ASYNC, CALLBACK }; /* after the encodings */

cm_flat_signature cm_flatten(const cm_type *func, bool is_lowered) {
    const cm_layout *params = &cm_part(func, CM_PARAMS)->layout;
    const cm_type *result = cm_part(func, CM_RESULT);
    cm_flat_signature flat = {.params = {WJ_I32}, .param_count = 1};
    if (!cm_spills_params(func)) {
        flat.param_count = params->flat_count;
        memcpy(flat.params, params->flat, params->flat_count);
    }
    /* A lifted function returns where it put a large result. A lowered one is told where to put it. */
    if (!cm_spills_result(func))
        flat.result = result ? result->layout.flat[0] : WJ_VOID;
    else if (is_lowered)
        flat.params[flat.param_count++] = WJ_I32;
    else
        flat.result = WJ_I32;
    return flat;
}

static void check_signature(cm_decoder *d, cm_entry func, const wj_type *params, uint32_t param_count, wj_type result,
                            const char *role) {
    wj_functype wanted = {
        .params = params, .results = &result, .param_count = param_count, .result_count = result != WJ_VOID};
    if (!cm_core_types_match(func.type->core, &(wj_extern_info){.kind = WJ_EXTERN_FUNC, .functype = &wanted}))
        cm_invalid(d, "type mismatch: a core function has the wrong signature for %s", role);
}

uint32_t cm_read_core_func(cm_decoder *d, const wj_type *params, uint32_t param_count, wj_type result,
                           const char *role) {
    cm_entry func = cm_read_index(d, CM_SORT_CORE_FUNC);
    check_signature(d, func, params, param_count, result, role);
    return func.slot;
}

static uint32_t read_memory(cm_decoder *d) {
    cm_entry memory = cm_read_index(d, CM_SORT_CORE_MEMORY);
    if (memory.type->core->limits.is_64) cm_refuse(d, "values in a 64-bit memory");
    if (memory.type->core->limits.is_shared) cm_refuse(d, "values in a shared memory");
    return memory.slot;
}

/* `post_return` is left for the caller to check, since its signature depends on a type that comes later. */
static cm_options read_options(cm_decoder *d, cm_entry *post_return) {
    static const wj_type realloc_params[] = {WJ_I32, WJ_I32, WJ_I32, WJ_I32};
    cm_options options = {WJ_NONE, WJ_NONE, WJ_NONE, CM_UTF8};
    uint32_t seen = 0;
    for (uint32_t left = wj_read_length(&d->reader, "options"); left > 0; left--) {
        uint8_t option = wj_read_byte(&d->reader);
        switch (option) {
        case CM_UTF8 ... CM_LATIN1_OR_UTF16: options.encoding = (cm_encoding)option; break;
        case MEMORY: options.memory = read_memory(d); break;
        case REALLOC: options.realloc = cm_read_core_func(d, realloc_params, 4, WJ_I32, "realloc"); break;
        case POST_RETURN:
            *post_return = cm_read_index(d, CM_SORT_CORE_FUNC);
            options.post_return = post_return->slot;
            break;
        case ASYNC:
        case CALLBACK: cm_refuse(d, "async functions");
        default: cm_refuse_byte(d, option, "a canonical option");
        }
        uint32_t bit = option < MEMORY ? 1 : 1U << option;
        if (seen & bit) cm_invalid(d, "a canonical option is given more than once");
        seen |= bit;
    }
    return options;
}

static void require_options(cm_decoder *d, cm_options options, bool uses_memory, bool allocates) {
    if ((uses_memory || allocates || options.realloc != WJ_NONE) && options.memory == WJ_NONE)
        cm_invalid(d, "the canonical option memory is required");
    if (allocates && options.realloc == WJ_NONE) cm_invalid(d, "the canonical option realloc is required");
}

static bool params_use_memory(const cm_type *func) {
    return cm_part(func, CM_PARAMS)->has_pointer || cm_spills_params(func);
}

static void read_lift(cm_decoder *d) {
    cm_expect_byte(d, 0, "what is lifted");
    cm_entry core = cm_read_index(d, CM_SORT_CORE_FUNC), post_return = {0};
    cm_options options = read_options(d, &post_return);
    const cm_type *type = cm_read_type_index(d, CM_SORT_TYPE, WJ_WIT_FUNC);
    cm_flat_signature flat = cm_flatten(type, false);
    require_options(d, options, cm_spills_result(type), params_use_memory(type));
    check_signature(d, core, flat.params, flat.param_count, flat.result, cm_show_type(type));
    if (post_return.type) check_signature(d, post_return, &flat.result, flat.result != WJ_VOID, WJ_VOID, "post-return");
    cm_step step = {.action = CM_LIFT, .from = core.slot, .type = type, .options = options};
    cm_define(d, CM_SORT_FUNC, type, cm_emit(d, step));
}

static void read_lower(cm_decoder *d) {
    cm_expect_byte(d, 0, "what is lowered");
    cm_entry func = cm_read_index(d, CM_SORT_FUNC), post_return = {0};
    cm_options options = read_options(d, &post_return);
    if (post_return.type) cm_invalid(d, "only a lifted function can have the canonical option post-return");
    const cm_type *result = cm_part(func.type, CM_RESULT);
    require_options(d, options, params_use_memory(func.type) || cm_spills_result(func.type),
                    result && result->has_pointer);
    cm_flat_signature flat = cm_flatten(func.type, true);
    cm_step step = {.action = CM_LOWER, .from = func.slot, .type = func.type, .options = options};
    cm_define(d, CM_SORT_CORE_FUNC, cm_make_core_func(d, flat.params, flat.param_count, flat.result), cm_emit(d, step));
}

static void read_built_in(cm_decoder *d, cm_action action) {
    const cm_type *type = cm_read_type_index(d, CM_SORT_TYPE, WJ_WIT_RESOURCE);
    bool drops = action == CM_RESOURCE_DROP;
    if (!drops && !type->resource.is_defined)
        cm_invalid(d, "only the component that defines a resource can use resource.new and resource.rep");
    const cm_type *signature = cm_make_core_func(d, (wj_type[]){WJ_I32}, 1, drops ? WJ_VOID : WJ_I32);
    cm_define(d, CM_SORT_CORE_FUNC, signature, cm_emit(d, (cm_step){.action = action, .type = type}));
}

void cm_read_canon(cm_decoder *d) {
    uint8_t form = wj_read_byte(&d->reader);
    switch (form) {
    case LIFT: read_lift(d); break;
    case LOWER: read_lower(d); break;
    case RESOURCE_NEW: read_built_in(d, CM_RESOURCE_NEW); break;
    case RESOURCE_DROP: read_built_in(d, CM_RESOURCE_DROP); break;
    case RESOURCE_REP: read_built_in(d, CM_RESOURCE_REP); break;
    case 0x05 ... 0x06:
    case 0x09 ... 0x0d:
    case 0x1f ... 0x25: cm_refuse(d, "async tasks");
    case 0x0e ... 0x14: cm_refuse(d, "async streams");
    case 0x15 ... 0x1b: cm_refuse(d, "async futures");
    case 0x1c ... 0x1e: cm_refuse(d, "error contexts");
    case 0x26 ... 0x2d:
    case 0x40 ... 0x42: cm_refuse(d, "threads of its own");
    default: cm_refuse_byte(d, form, "a canonical definition");
    }
}
