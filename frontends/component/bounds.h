/* What a component may hold and do. docs/limits.md lists these for users. */
#ifndef WJIT_COMPONENT_BOUNDS_H
#define WJIT_COMPONENT_BOUNDS_H

enum {
    /* Of types in types, components in components, and instantiations in instantiations. A value is no deeper than its
     * type, so this bounds every recursion here. */
    CM_MAX_DEPTH = 100,

    /* Types share their parts, so a few bytes can describe a huge tree. Each node that validation makes or visits is a
     * step. The bytes are those outside core modules and custom sections. */
    CM_VALIDATION_STEPS_BASE = 1 << 19,
    CM_VALIDATION_STEPS_PER_BYTE = 16,

    /* Likewise a component can instantiate another twice, and that another. These are for one from the host. */
    CM_MAX_INSTANCES = 10000, /* of components and modules together */
    CM_MAX_INSTANTIATION_STEPS = 1 << 22,

    CM_MAX_NAME_BYTES = 4096, /* of an import or export, since linking reads an interface's for each of its items */

    CM_MAX_HANDLES = 1 << 22,    /* in all the tables of a store */
    CM_MAX_CALL_BYTES = 1 << 29, /* of the host's copies for all running calls, since a guest's lists may overlap */

    /* The rest are the specification's. */
    CM_MAX_VALUE_BYTES = (1 << 28) - 1, /* of a type, a list or a string */
    CM_MAX_FLAGS = 32,
    CM_MAX_FLAT_PARAMS = 16,
    CM_MAX_FLAT_RESULTS = 1,
};

#endif
