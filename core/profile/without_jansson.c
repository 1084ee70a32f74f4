/* Takes the place of read.c and write.c in a build without Jansson, so that libwjit keeps its whole API. */
#include "core/base/error.h"
#include "core/profile/saved.h"

/* The same kind as when the library is missing at run time. */
static wj_error *refuse(void) {
    return wj_error_new(WJ_ERROR_PLUGIN, "there are no saved profiles: this wjit was built without Jansson");
}

wj_error *wj_saved_profile_read(const char *path, wj_saved_profile **profile) {
    (void)path;
    *profile = NULL;
    return refuse();
}

wj_error *wj_write_profile(const char *path, const wj_definition *definition,
                           wj_finding (*find)(void *data, uint32_t function), void *data) {
    (void)path, (void)definition, (void)find, (void)data;
    return refuse();
}
