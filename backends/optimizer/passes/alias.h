/* Which reads a write may change. alias.c gives the reasons. */
#ifndef OPTIMIZER_ALIAS_H
#define OPTIMIZER_ALIAS_H

#include "optimizer/graph/graph.h"

/* The state that a node may write, or WJ_ALIAS_NONE. */
wj_alias_class class_written(const node *n);

/* Whether `read`, which writes nothing, might give another value once `write`, which is any node, has run. */
bool may_change(const graph *g, const node *write, const node *read);

/* For a read of an object: whether it always gives the same; and what a write has just stored there, or NULL. */
bool is_fixed_read(const graph *g, const node *read);
node *field_written(const graph *g, const node *read, const node *write);

/* What `index` says of which reads are equal. A struct.get may name any of the types that have its field. */
static inline uint32_t identifying_index(const node *n) { return is_struct_get(n->op) ? n->type : n->index; }

/* Where a load's bytes start among those of an earlier access, if the load does not trap; WJ_NONE unless all of them
 * are known to be there. */
uint32_t position_within(const node *load, const node *access);

/* For a load that is at this position within an access that has run: whether that shows that it cannot trap. */
static inline bool is_covered(const node *load, const node *access, uint32_t position) {
    return load->imm <= position || load->imm - position <= access->imm;
}

/* What a load gets from the value that a store wrote, as new nodes if it takes any; or NULL. */
node *value_loaded(graph *g, const node *load, const node *store, uint32_t position);

#endif
