/* A saved profile, once it has been read. */
#include "core/profile/saved.h"

const wj_saved_function_info *wj_saved_profile_function(const wj_saved_profile *profile, size_t position) {
    return position < profile->function_count ? &profile->functions[position].info : NULL;
}

void wj_saved_profile_free(wj_saved_profile *profile) {
    if (profile) wj_arena_free(&profile->arena);
    free(profile);
}
