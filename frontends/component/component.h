/* What the other frontends need of components, beyond wjit/component.h. */
#ifndef WJIT_COMPONENT_COMPONENT_H
#define WJIT_COMPONENT_COMPONENT_H

#include <string.h>

#include <wjit/component.h>

/* By the layer in its header, whatever its version. */
static inline bool wj_is_component(const uint8_t *bytes, size_t size) {
    return size >= 8 && memcmp(bytes, "\0asm", 4) == 0 && memcmp(bytes + 6, "\1\0", 2) == 0;
}

/* Whether two names of interfaces are the same but for versions that semantic versioning calls compatible: 1.2.3 and
 * 1.0, or 0.2.6 and 0.2. */
bool wj_interfaces_are_compatible(wj_name first, wj_name second);

#endif
