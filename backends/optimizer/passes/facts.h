/* What is known of integers at one place, for a pass that walks the blocks in order. facts.c says why it holds. */
#ifndef OPTIMIZER_FACTS_H
#define OPTIMIZER_FACTS_H

#include "optimizer/graph/range.h"

typedef struct fact fact;

typedef struct facts {
    graph *graph;
    const block *block;  /* in hand: what is learnt holds from here on, and in the blocks that it dominates */
    const fact **latest; /* by id */
    uint32_t capacity;   /* of that; nothing is learnt of later nodes */
    const struct reference_fact **references; /* likewise, for references.c; NULL in a module without objects */
} facts;

typedef enum truth { IS_FALSE, IS_TRUE, IS_UNKNOWN } truth;

/* A comparison of integers that holds. */
typedef struct test {
    uint32_t op; /* or 0, for none */
    const node *left, *right;
} test;

/* Finds the graph's dominators too. */
facts start_facts(graph *g);

void learn(facts *f, const node *value, range r);
/* For the block in hand, if this is the only edge that can enter it. */
void learn_from_edge(facts *f, const edge *e);

range range_of(const facts *f, const node *value);
/* The constant that earlier tests have shown a value to be, or else the value. */
node *known_value(const facts *f, node *value);
/* Whether an i32 is other than zero. */
truth truth_of(const facts *f, const node *condition);

/* These are for an edge out of the block in hand. */
test test_on_edge(const facts *f, const edge *e);
range range_on_edge(const facts *f, const edge *e, const node *value);
truth truth_on_edge(const facts *f, const edge *e, const node *comparison);

/* refine.c: like `fold`, by rules that hold only at this place. */
node *refine(facts *f, node *n);
/* For an access whose address is a sum with a constant that is known not to wrap: spares it the addition. */
void join_constant(node *access);
/* Learns what follows from an access having passed its bounds check. */
void learn_from_access(facts *f, const node *access);

/* number.c: the pass, with these facts to start from. */
void number_with_facts(facts *f);

#endif
