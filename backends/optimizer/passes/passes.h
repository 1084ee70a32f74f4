/* The optimizer's passes. pipeline.c lists them in order, and cleans the graph after each that changed it.
 *
 * Every pass keeps SSA form, and the order of all writes and traps. It accepts irreducible graphs, takes near-linear
 * time, and recurses only to a fixed depth. Weights may steer it, but wrong ones must change no result. */
#ifndef OPTIMIZER_PASSES_H
#define OPTIMIZER_PASSES_H

#include "optimizer/graph/build.h"

/* Builds the graph of the requested function, and optimizes it. The graph is clean, and has no copy or eqz. */
graph *optimize(compiler *c);

/* Takes the graph as graph_build leaves it, and leaves it so. */
void inline_calls(graph *g, import_job *own, bool is_enabled);

/* Each takes a clean graph, and returns whether it changed it. */
bool pass_number_values(graph *g);
bool pass_inline_again(graph *g);
bool pass_replace_objects(graph *g);
bool pass_guard_casts(graph *g);
bool pass_specialize_global(graph *g);
bool pass_duplicate_tails(graph *g);
bool pass_thread_jumps(graph *g);
bool pass_number_values_again(graph *g); /* only if there is something new to fold */
bool pass_peel_switches(graph *g);
bool pass_add_preheaders(graph *g);
bool pass_peel_loops(graph *g);
bool pass_reuse_reads(graph *g);
bool pass_unswitch_loops(graph *g);
bool pass_hoist(graph *g);
bool pass_find_ranges(graph *g);
bool pass_split_conditions(graph *g);
bool pass_guard_addresses(graph *g);
bool pass_sink(graph *g);

/* escape.c: one round of pass_replace_objects, on a clean graph. Returns whether it changed it. */
bool delay_allocations(graph *g);

/* Leaves the graph ordered, with no replaced, dead or needless node or block, and with its uses counted. */
void graph_clean(graph *g);

/* Simplifies a node whose operands are resolved. Returns the node, perhaps rewritten; or a value to take its place,
 * which may be a new node in no block, with more of those as its operands. */
node *fold(graph *g, node *n);

enum { MOST_EXPANDED_BYTES = 128, MOST_EXPANDED_ACCESSES = 2 * (MOST_EXPANDED_BYTES / 16 + 4) };

/* Lists new loads and stores that do the work of a memory.copy or memory.fill. Returns how many, or 0 to keep it. */
uint32_t expand_bulk(graph *g, const node *n, node **accesses);

#endif
