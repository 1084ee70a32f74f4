/* Components as they run: instances, their functions and resources, and a call in progress. */
#ifndef WJIT_COMPONENT_RUNTIME_H
#define WJIT_COMPONENT_RUNTIME_H

#include "frontends/component/definition.h"

typedef wj_component_instance cm_instance;
typedef wj_component_func cm_func;
typedef struct cm_call cm_call;

/* An item of the host's, with where it was found. */
typedef struct cm_host_item {
    const wj_wit_item *item; /* NULL if it is missing */
    const wj_wit_interface *interface;
    void *data;
} cm_host_item;

/* What a resource's type stands for in one store. */
typedef struct cm_resource {
    uint32_t number;           /* from 1 */
    cm_instance *owner;        /* NULL if it is the host's */
    const wj_func *destructor; /* the owner's, or NULL */
    cm_host_item host;
} cm_resource;

/* All that components add to a store. */
typedef struct cm_store {
    wj_store *store;
    wj_arena arena;
    WJ_ARRAY(cm_resource *) resources; /* by number, less one */
    WJ_ARRAY(cm_resource *) host_resources;
    WJ_ARRAY(wj_component *) components;
    wj_arena last_result; /* of wj_component_call */
    size_t lifted_bytes;  /* by all the calls that are running */
    uint32_t handle_capacity;
    bool traps_missing_imports;
} cm_store;

/* What a slot holds. The step that reads it knows which. */
typedef union cm_item {
    wj_extern core;
    wj_module *module;
    const cm_func *func;
    const cm_resource *resource;
    const struct cm_bundle *bundle;
    struct {
        const cm_definition *definition;
        const cm_instance *outer;
    } component;
} cm_item;

/* The exports of an instance, of either kind. */
typedef struct cm_bundle {
    wj_instance *core; /* if it is a module's; then the rest is unset */
    const cm_type *type;
    cm_item *items; /* by member */
} cm_bundle;

typedef struct cm_handle {
    const cm_resource *resource; /* NULL if the entry is free */
    union {
        uint64_t representation;
        uint32_t next_free;
    };
    cm_call *lender; /* the call that a borrowed handle lasts for; NULL if it is owned */
    uint32_t loans;  /* to calls that are running */
} cm_handle;

typedef struct cm_handle_table {
    cm_handle *entries; /* entry 0 is never used */
    uint32_t count, capacity, first_free;
} cm_handle_table;

struct wj_component_instance {
    cm_store *store;
    const cm_definition *definition;
    const cm_instance *outer;   /* of the component that its definition lies in */
    cm_instance *parent, *root; /* which instantiated it, and which the host did */
    uint32_t depth;
    cm_item *slots;
    const cm_bundle *exports;
    cm_handle_table handles;
    bool is_entered;  /* a call into it or a child is running */
    bool is_confined; /* it is in realloc or post-return, and may call no import */
    bool has_stopped; /* of a root: a call ended in an error, and left it in no known state */
};

/* One end of a call: an instance, and how it holds values. */
typedef struct cm_side {
    cm_instance *instance;
    wj_memory *memory; /* each of these three may be NULL, if the types do not need it */
    const wj_func *realloc, *post_return;
    cm_encoding encoding;
} cm_side;

struct wj_component_func {
    const cm_type *type; /* whose resources are those of side.instance */
    cm_side side;
    const wj_func *core; /* NULL if it is the host's */
    cm_host_item host;
    wj_name interface, name; /* that it was imported by, for messages */
};

/* Values cross in two moves. They are lifted from one side into wj_wit_values in the arena, and lowered from there into
 * the other. Whatever fails sets `error` and abandons the arena, which never jumps over a guest's frames. */
struct cm_call {
    wj_wit_call host; /* first, so that its `allocate` finds the rest */
    wj_arena arena;
    wj_error *error;
    cm_store *store;
    cm_instance *caller;      /* NULL for the host */
    cm_instance *entered;     /* the callee, once it may have changed */
    WJ_ARRAY(uint32_t) loans; /* the caller's handles that it has lent */
    uint32_t borrows;         /* that the callee has yet to drop */
    /* The own handles that have left one side. Lowering meets them in the same order. */
    WJ_ARRAY(wj_wit_value) moved;
    uint32_t arrived;
};

/* Where a value is: in flat slots, or else at an address whose range has been checked. */
typedef struct cm_place {
    wj_slot *flat;
    uint32_t address;
} cm_place;

/* These two step through a record, and into a case. */
static inline cm_place cm_next_field(cm_place *cursor, const cm_type *field) {
    cm_place place = {cursor->flat, (uint32_t)cm_align(cursor->address, field->layout.alignment)};
    cursor->address = place.address + field->layout.size;
    if (cursor->flat) cursor->flat += field->layout.flat_count;
    return place;
}

static inline cm_place cm_payload_place(cm_place place, const cm_type *type) {
    return (cm_place){place.flat ? place.flat + 1 : NULL, place.address + type->layout.alignment};
}

/* In a string's length under CM_LATIN1_OR_UTF16. */
#define CM_UTF16_TAG 0x80000000U

/* ---- store.c */

/* The store's, which is made at first need; NULL without memory. */
cm_store *cm_store_of(wj_store *store);
/* These two allocate in the store's arena, which must be running. */
cm_resource *cm_add_resource(cm_store *store, cm_resource resource);
const cm_resource *cm_host_resource(cm_store *store, cm_host_item host);
/* What a resource's type stands for in an instance, or NULL. */
const cm_resource *cm_resource_in(const cm_instance *instance, const cm_type *type);
/* A finalizer for the store. It is added after the plugins whose resources the instance uses, and so runs before
 * theirs. */
void cm_free_handles(void *instance);
/* Gives the host back an object that no guest will drop. */
void cm_abandon_object(cm_store *store, const cm_resource *resource, uint64_t representation);

/* ---- call.c */

__attribute__((cold, noreturn)) void cm_fail(cm_call *call, wj_error *error);
__attribute__((cold, noreturn, format(printf, 2, 3))) void cm_trap(cm_call *call, const char *format, ...);
/* A core function with at most one result, and only numbers, in slots that hold no other bits. */
uint64_t cm_call_core(cm_call *call, const wj_func *func, const wj_slot *args);
wj_error *cm_destroy(cm_store *store, cm_instance *caller, const cm_resource *resource, uint64_t representation);

/* A lowered function, or a built-in. It is the data of these host functions. */
typedef struct cm_import {
    cm_side side;
    const cm_type *type;
    const cm_func *callee;
    const cm_resource *resource;
} cm_import;

wj_error *cm_call_lowered(void *import, wj_instance *importer, wj_slot *slots);
wj_error *cm_check_may_leave(const cm_instance *instance);

/* ---- handles.c */

wj_error *cm_resource_new(void *import, wj_instance *importer, wj_slot *slots);
wj_error *cm_resource_drop(void *import, wj_instance *importer, wj_slot *slots);
wj_error *cm_resource_rep(void *import, wj_instance *importer, wj_slot *slots);
wj_wit_value cm_lift_handle(cm_call *call, cm_instance *instance, const cm_type *type, uint32_t index);
uint32_t cm_lower_handle(cm_call *call, cm_instance *instance, const cm_type *type, const wj_wit_value *value);

/* ---- lift.c, lower.c and check.c */

/* Checks a pointer from a guest to `count` values. */
cm_place cm_place_at(cm_call *call, const cm_side *side, uint32_t address, const cm_type *type, uint32_t count);
wj_wit_value cm_lift(cm_call *call, const cm_side *side, const cm_type *type, cm_place place);

/* Room from the guest's realloc. */
cm_place cm_allocate(cm_call *call, const cm_side *side, uint32_t alignment, uint64_t size);
/* The value must be of the type, and flat slots must start as 0. */
void cm_lower(cm_call *call, const cm_side *side, const cm_type *type, const wj_wit_value *value, cm_place place);

/* Fails unless the host's value is of a type of the function's. Returns it with its handles numbered, and
 * notes the own ones as moved. */
wj_wit_value cm_check_host_value(cm_call *call, const cm_func *func, const cm_type *type, wj_wit_value value);

/* ---- link.c and signature.c */

/* Fills the slots of the outermost instance's resources, and returns its arguments; or sets `*error`. The store's arena
 * must be running. */
const cm_bundle *cm_link(cm_instance *instance, wj_error **error);
/* A word in the WIT of another item. */
cm_host_item cm_find_host_type(const cm_store *store, cm_host_item user, wj_name name);
/* Whether the WIT of a host's item describes a type of the instance's. */
bool cm_host_item_has_type(cm_host_item host, const cm_instance *instance, const cm_type *type);

#endif
