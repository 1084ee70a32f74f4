/* A validated component: its type, and the steps that instantiate it.
 *
 * The binary format has a dozen index spaces. Here they are one array of slots for each instance, and each step fills a
 * slot from earlier ones. Types need none, but for resources, which are new in each instance. */
#ifndef WJIT_COMPONENT_DEFINITION_H
#define WJIT_COMPONENT_DEFINITION_H

#include "frontends/component/type.h"

typedef enum cm_encoding { CM_UTF8, CM_UTF16, CM_LATIN1_OR_UTF16 } cm_encoding;

/* Slots, or WJ_NONE. */
typedef struct cm_options {
    uint32_t memory, realloc, post_return;
    cm_encoding encoding;
} cm_options;

typedef enum cm_action {
    CM_IMPORT,           /* the import called `name`, of `type` */
    CM_MODULE,           /* `module` */
    CM_COMPONENT,        /* `component`, with the instance whose slots its outer aliases see */
    CM_OUTER,            /* slot `from`, `distance` components further out */
    CM_ALIAS,            /* the export called `name` of the instance in `from` */
    CM_BUNDLE,           /* an instance of `type`, made of `slots` */
    CM_INSTANTIATE_CORE, /* the module in `from`, with the bundle in `arguments` */
    CM_INSTANTIATE,      /* the component in `from`, likewise; the instance is of `type` */
    CM_ASCRIBE,          /* `from`, seen as `type` */
    CM_LIFT,             /* the core function in `from`, as a function of `type`, with `options` */
    CM_LOWER,            /* the reverse */
    CM_RESOURCE,         /* a new resource, whose destructor is in `from`, or WJ_NONE */
    CM_RESOURCE_NEW,     /* the built-in core functions for the resource `type` */
    CM_RESOURCE_DROP,
    CM_RESOURCE_REP,
} cm_action;

typedef struct cm_step {
    cm_action action;
    uint32_t to, from;
    const cm_type *type;
    union {
        wj_name name;
        wj_module *module;
        const cm_definition *component;
        uint32_t distance, arguments;
        const uint32_t *slots; /* by member; WJ_NONE for a type that is no resource */
        cm_options options;
    };
} cm_step;

struct cm_definition {
    const cm_type *type;
    WJ_ARRAY(cm_step) steps; /* the last one bundles the exports */
    uint32_t slot_count;
};

typedef struct cm_inner_module {
    wj_module *module;
    size_t size;
} cm_inner_module;

struct wj_component {
    wj_arena arena; /* holds all of it but the modules */
    cm_definition *outermost;
    WJ_ARRAY(cm_inner_module) modules;
    uint32_t references; /* atomic */
};

/* The core signature of a function that is lifted or lowered. */
typedef struct cm_flat_signature {
    wj_type params[CM_MAX_FLAT_PARAMS + 1];
    wj_type result; /* or WJ_VOID */
    uint32_t param_count;
} cm_flat_signature;

/* Values that are too many to pass flat go by a pointer. */
static inline bool cm_spills_params(const cm_type *func) {
    return cm_part(func, CM_PARAMS)->layout.flat_count > CM_MAX_FLAT_PARAMS;
}

static inline bool cm_spills_result(const cm_type *func) {
    return cm_part(func, CM_RESULT) && cm_part(func, CM_RESULT)->layout.flat_count > CM_MAX_FLAT_RESULTS;
}

/* decode_canon.c */
cm_flat_signature cm_flatten(const cm_type *func, bool is_lowered);

#endif
