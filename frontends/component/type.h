/* Types. All are one kind of node with a list of members, as wjit/component.h describes, so that one walk serves to
 * compare or rewrite any of them. Nodes are immutable, and share their parts.
 *
 * Throughout this folder `cm` stands for the component model. */
#ifndef WJIT_COMPONENT_TYPE_H
#define WJIT_COMPONENT_TYPE_H

#include <wjit/component.h>
#include <wjit/wjit.h>

#include "frontends/component/bounds.h"
#include "frontends/component/map.h"

typedef wj_wit_type cm_type;
typedef struct cm_definition cm_definition;

/* The members of a function, a component and a module. */
enum { CM_PARAMS = 0, CM_RESULT = 1, CM_IMPORTS = 0, CM_EXPORTS = 1 };

/* How the canonical ABI holds a value: as bytes in memory, or flat, in core parameters or results. */
typedef struct cm_layout {
    uint32_t size;      /* more than CM_MAX_VALUE_BYTES stands for any larger size */
    uint8_t alignment;  /* which is also where a case's payload starts */
    uint8_t tag_size;   /* of a case's index */
    uint8_t flat_count; /* more than CM_MAX_FLAT_PARAMS stands for any larger count */
    wj_type flat[CM_MAX_FLAT_PARAMS];
} cm_layout;

typedef struct cm_resources {
    const cm_type *const *items;
    uint32_t count;
} cm_resources;

struct wj_wit_type {
    wj_wit_kind kind;
    uint32_t count;
    const wj_wit_member *members;
    /* Importing or exporting a type makes a copy with this set. Validation tells the copy by its address. */
    wj_name name;
    uint16_t depth;
    bool has_resource, has_borrow, has_pointer; /* anywhere inside it */
    union {
        cm_layout layout; /* of a value */
        struct {
            const cm_type *identity;    /* the node that introduced it; resources are equal if these are */
            const cm_definition *owner; /* the component that it was introduced in */
            uint32_t slot;              /* where each instance of the owner keeps what it stands for */
            bool is_defined;            /* by the owner itself, which may therefore make handles */
        } resource;
        struct {
            cm_map positions;   /* of each member's name, plus one */
            cm_resources bound; /* identities that stand for some resource, anew at each use of this type */
        } instance;
        const wj_extern_info *core;
    };
};

/* From WJ_WIT_BOOL to WJ_WIT_STRING. */
const cm_type *cm_primitive(wj_wit_kind kind);

/* Works out the depth, contents and layout of a node from its kind and members. */
void cm_complete_type(cm_type *type);

/* The position of an instance's member, or WJ_NONE. */
static inline uint32_t cm_find_member(const cm_type *instance, wj_name name) {
    return (uint32_t)(uintptr_t)cm_map_get(instance->instance.positions, name) - 1;
}

static inline const cm_type *cm_part(const cm_type *type, uint32_t position) { return type->members[position].type; }

static inline bool cm_is_value(const cm_type *type) { return type->kind < WJ_WIT_RESOURCE; }

static inline bool cm_is_signed(wj_wit_kind kind) {
    return kind == WJ_WIT_S8 || kind == WJ_WIT_S16 || kind == WJ_WIT_S32 || kind == WJ_WIT_S64;
}

/* Whether the low `size` bytes hold the whole of an integer. */
static inline bool cm_integer_fits(uint64_t bits, uint32_t size, bool is_signed) {
    return size == sizeof bits || (bits + ((uint64_t)is_signed << (8 * size - 1))) >> (8 * size) == 0;
}

static inline uint64_t cm_align(uint64_t offset, uint32_t alignment) {
    return (offset + alignment - 1) & ~(uint64_t)(alignment - 1);
}

/* WIT's word for a kind. */
const char *cm_kind_word(wj_wit_kind kind);

/* These are for messages. The text lasts to the end of the caller's block. */
enum { CM_SHOWN_NAME = 120, CM_SHOWN_TYPE = 200 };
#define cm_show_name(name) wj_name_escape(name, (char[CM_SHOWN_NAME]){0}, CM_SHOWN_NAME)
#define cm_show_type(type) wj_wit_type_text(type, (char[CM_SHOWN_TYPE]){0}, CM_SHOWN_TYPE)

#endif
