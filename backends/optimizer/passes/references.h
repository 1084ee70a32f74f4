/* What is known of references at one place, for value numbering. references.c says why it holds. */
#ifndef OPTIMIZER_REFERENCES_H
#define OPTIMIZER_REFERENCES_H

#include "optimizer/passes/facts.h"

/* All zero if nothing is known. */
typedef struct knowledge {
    const wj_deftype *type; /* which it has or extends, unless it is null */
    uint32_t constant;      /* one more than the constant object that it is */
    bool is_exact;          /* it has that very type */
    bool is_null, is_non_null;
} knowledge;

knowledge knowledge_of(const facts *f, const node *reference);

/* For a node that has just run: what follows from its not having trapped. */
void learn_from_use(facts *f, const node *n);
/* For the block in hand, if this is the only edge that can enter it. */
void learn_references_from_edge(facts *f, const edge *e);
/* For the block in hand, which is no loop's header: what holds of each parameter by all these edges. */
void learn_parameters(facts *f, const edge *const *entries, uint32_t count);

/* fold_objects.c */

/* Like `refine`. A check that cannot fail gives way to its operand. */
node *fold_reference(facts *f, node *n);
/* What a struct.get or an array.get gives from a field in which `value` was stored. */
node *value_from_field(graph *g, const node *read, node *value);
/* What either gives from a constant object. */
wj_known_field constant_field(const wj_module_info *module, const node *read, uint64_t constant);

#endif
