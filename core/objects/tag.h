/* The tags of exceptions. */
#ifndef WJIT_CORE_TAG_H
#define WJIT_CORE_TAG_H

#include <wjit/wjit.h>

/* Tags are told apart by address. */
struct wj_tag {
    const wj_functype *type;
    wj_store *store;
    const wj_module *module; /* that defines it, or NULL for the host */
    uint32_t index;
};

#endif
