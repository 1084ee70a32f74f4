/* The stacks that were sampled, as a tree of calls. Adding to it allocates nothing, so a signal handler can. */
#ifndef WJIT_REPORT_TREE_H
#define WJIT_REPORT_TREE_H

#include <wjit/runtime.h>

enum { WJ_ROOT = 0 }; /* the node above all calls, and so also the end of a list of children */

typedef struct wj_node {
    const wj_function *function; /* or NULL; an import stands for the host's work */
    const char *label;           /* or NULL: a literal that names work of wjit's own */
    uint32_t parent, first_child, next_sibling;
    uint32_t own, total; /* samples in it, and in or beneath it; from wj_report_analyze */
    uint32_t frame;      /* likewise, if it has any: see wj_report */
} wj_node;

typedef struct wj_tree {
    wj_node *nodes; /* each comes after its parent */
    uint32_t count, limit;
} wj_tree;

/* Finds or adds a child. A tree that has reached its limit gives the parent instead. */
static inline uint32_t wj_tree_child(wj_tree *tree, uint32_t parent, const wj_function *function, const char *label) {
    wj_node *nodes = tree->nodes;
    for (uint32_t child = nodes[parent].first_child; child != WJ_ROOT; child = nodes[child].next_sibling)
        if (nodes[child].function == function && nodes[child].label == label) return child;
    if (tree->count == tree->limit) return parent;
    nodes[tree->count] =
        (wj_node){.function = function, .label = label, .parent = parent, .next_sibling = nodes[parent].first_child};
    return nodes[parent].first_child = tree->count++;
}

#endif
