/* Keeps the host's interfaces for frontends/component, which reads them when it links a component. They are kept here
 * so that a plugin can define some, and so that doing so costs almost nothing. */
#include "core/base/error.h"
#include "core/engine/store.h"

wj_error *wj_define_interfaces(wj_store *store, const wj_wit_interface *interfaces, size_t count, void *data) {
    wj_interface_set *set = wj_store_allocate(store, sizeof *set);
    if (!set) return wj_error_out_of_memory();
    *set = (wj_interface_set){interfaces, count, data, wj_whole_store_of(store)->interfaces};
    wj_whole_store_of(store)->interfaces = set;
    return NULL;
}
