/* The shelf is short, so it is searched from end to end. */
#include "core/base/spares.h"

#include <string.h>

static void *remove_at(wj_spares *spares, uint32_t position) {
    wj_spare *spare = &spares->all[position];
    void *thing = spare->thing;
    memmove(spare, spare + 1, (--spares->count - position) * sizeof *spare);
    return thing;
}

void *wj_spares_take(wj_spares *spares, uint64_t label) {
    pthread_mutex_lock(&spares->lock);
    uint32_t after = spares->count;
    while (after > 0 && spares->all[after - 1].label != label) after--;
    void *thing = after > 0 ? remove_at(spares, after - 1) : NULL;
    pthread_mutex_unlock(&spares->lock);
    return thing;
}

void *wj_spares_put(wj_spares *spares, uint64_t label, void *thing) {
    pthread_mutex_lock(&spares->lock);
    void *oldest = spares->count == WJ_MOST_SPARES ? remove_at(spares, 0) : NULL;
    spares->all[spares->count++] = (wj_spare){label, thing};
    pthread_mutex_unlock(&spares->lock);
    return oldest;
}

void wj_spares_clear(wj_spares *spares, void (*destroy)(void *thing)) {
    while (spares->count > 0) destroy(spares->all[--spares->count].thing);
}
