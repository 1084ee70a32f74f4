/* What the files that decode and validate a component share. They do both in one pass, and leave a cm_definition.
 * Whatever fails records its error in the reader, and abandons the arena. */
#ifndef WJIT_COMPONENT_DECODER_H
#define WJIT_COMPONENT_DECODER_H

#include "frontends/component/definition.h"
#include "frontends/wasm/reader.h"

/* The first five are in the order of wj_extern_kind. */
typedef enum cm_sort {
    CM_SORT_CORE_FUNC,
    CM_SORT_CORE_TABLE,
    CM_SORT_CORE_MEMORY,
    CM_SORT_CORE_GLOBAL,
    CM_SORT_CORE_TAG,
    CM_SORT_CORE_TYPE,
    CM_SORT_CORE_INSTANCE,
    CM_SORT_MODULE, /* this and the rest can be imported and exported */
    CM_SORT_FUNC,
    CM_SORT_TYPE,
    CM_SORT_COMPONENT,
    CM_SORT_INSTANCE,
    CM_SORT_COUNT,
} cm_sort;

/* What an index stands for. */
typedef struct cm_entry {
    cm_sort sort;
    uint32_t slot; /* or WJ_NONE */
    const cm_type *type;
} cm_entry;

/* An instance type in the making: imports, exports or arguments. Empty when zeroed. */
typedef struct cm_list {
    WJ_ARRAY(wj_wit_member) members;
    WJ_ARRAY(uint32_t) slots;
    WJ_ARRAY(const cm_type *) bound;
    cm_map positions;
    cm_map folded_names; /* which must differ too */
    cm_map visible;      /* the types that it has given names */
} cm_list;

typedef enum cm_scope_kind {
    CM_IN_COMPONENT,
    CM_IN_COMPONENT_TYPE,
    CM_IN_INSTANCE_TYPE,
    CM_IN_MODULE_TYPE
} cm_scope_kind;

typedef struct cm_scope {
    cm_scope_kind kind;
    struct cm_scope *outer;
    uint32_t depth;
    cm_definition *definition; /* of the innermost component */
    WJ_ARRAY(cm_entry) spaces[CM_SORT_COUNT];
    cm_list imports, exports;
} cm_scope;

typedef struct cm_decoder {
    wj_reader reader; /* its arena is the component's, and its end the section's */
    wj_arena scratch; /* goes when decoding ends */
    wj_engine *engine;
    const char *path;
    wj_component *component;
    cm_scope *scope;
    uint64_t steps, step_limit;
} cm_decoder;

#define cm_invalid(d, ...) wj_reader_fail(&(d)->reader, WJ_ERROR_INVALID, __VA_ARGS__)

/* ---- decode.c */

/* Fills in d->component, or returns why not. */
wj_error *cm_decode(cm_decoder *d);

/* ---- decoder.c */

__attribute__((noreturn)) void cm_refuse(cm_decoder *d, const char *feature);
__attribute__((noreturn)) void cm_refuse_byte(cm_decoder *d, uint8_t byte, const char *what);
void cm_expect_byte(cm_decoder *d, uint8_t wanted, const char *what);
/* The 0 or 1 before something optional. */
bool cm_read_presence(cm_decoder *d, const char *what);
/* A copy, which lasts as long as the component. */
wj_name cm_read_name(cm_decoder *d);
void cm_spend(cm_decoder *d, uint64_t steps);

void cm_open_scope(cm_decoder *d, cm_scope_kind kind);
/* Returns the type that its imports and exports make. */
const cm_type *cm_close_scope(cm_decoder *d);

const char *cm_sort_word(cm_sort sort);
cm_sort cm_sort_of(const wj_wit_member *member);
cm_sort cm_read_core_sort(cm_decoder *d);
cm_sort cm_read_sort(cm_decoder *d);
cm_entry cm_find_entry(cm_decoder *d, const cm_scope *scope, cm_sort sort, uint32_t index);
cm_entry cm_read_index(cm_decoder *d, cm_sort sort);
/* The index of a type, or of a core type, of this kind. */
const cm_type *cm_read_type_index(cm_decoder *d, cm_sort sort, wj_wit_kind kind);

/* Adds a step, and returns the new slot that it fills. Within a type nothing runs, and so that is WJ_NONE. */
uint32_t cm_emit(cm_decoder *d, cm_step step);
/* Gives the next index of its sort. A type's slot follows from the type. */
void cm_define(cm_decoder *d, cm_sort sort, const cm_type *type, uint32_t slot);

/* A completed copy. */
const cm_type *cm_make_type(cm_decoder *d, cm_type type);
const cm_type *cm_make_pair(cm_decoder *d, wj_wit_kind kind, const cm_type *first, const cm_type *second);
/* A resource unlike any other, which `list` binds. */
cm_type *cm_make_resource(cm_decoder *d, cm_list *list, wj_name name);

void cm_list_add(cm_decoder *d, cm_list *list, wj_name name, cm_entry entry);
const cm_type *cm_list_type(cm_decoder *d, const cm_list *list);
/* Emits the instance that holds the list's entries. */
cm_entry cm_list_bundle(cm_decoder *d, const cm_list *list);

/* ---- Each of these reads one entry of a section, or one declaration. */

/* decode_core.c */
void cm_read_core_module(cm_decoder *d);
void cm_read_core_type(cm_decoder *d);
void cm_read_core_instance(cm_decoder *d);
const cm_type *cm_make_core_func(cm_decoder *d, const wj_type *params, uint32_t param_count, wj_type result);
bool cm_core_types_match(const wj_extern_info *actual, const wj_extern_info *expected);

/* decode_types.c */
void cm_read_type(cm_decoder *d);

/* decode_externs.c */
void cm_read_import(cm_decoder *d);
void cm_read_export(cm_decoder *d);
void cm_read_export_declaration(cm_decoder *d);
void cm_read_alias(cm_decoder *d);
void cm_read_instance(cm_decoder *d);

/* decode_canon.c */
void cm_read_canon(cm_decoder *d);
/* Reads a core function's index, checks its signature, and returns its slot. */
uint32_t cm_read_core_func(cm_decoder *d, const wj_type *params, uint32_t param_count, wj_type result,
                           const char *role);

/* ---- names.c */

/* `seen` holds the other labels of the same type. */
void cm_check_label(cm_decoder *d, cm_map *seen, wj_name label);
/* Before the entry is added to the list. */
void cm_check_extern_name(cm_decoder *d, cm_list *list, wj_name name, cm_entry entry);

/* ---- match.c */

/* What one type's resources and named types stand for in another. Empty when zeroed. */
typedef struct cm_substitution {
    cm_map types;
    const struct cm_substitution *outer;
} cm_substitution;

/* Fails unless an instance of arguments suits the imports of a component or module. Returns what its types then are. */
cm_substitution cm_match_arguments(cm_decoder *d, const cm_type *arguments, const cm_type *importer);
/* Fails unless `actual` can be used as `expected`, in which each of `open` may be any resource. */
void cm_match_member(cm_decoder *d, wj_wit_member actual, wj_wit_member expected, cm_resources open);
/* An instance type with what is `known` put in, and with new resources, which `list` binds, for those that it bound. */
const cm_type *cm_instance_of(cm_decoder *d, const cm_type *type, cm_substitution *known, cm_list *list);

/* ---- visibility.c */

/* Fails unless a new member of the scope's imports or exports uses only types that the outside can name. */
void cm_check_visibility(cm_decoder *d, cm_list *list, const wj_wit_member *member);
/* Whether a type uses a resource that it does not itself bind. */
bool cm_has_free_resource(cm_decoder *d, const cm_type *type);

#endif
