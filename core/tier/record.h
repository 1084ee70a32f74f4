/* What a run has to add to a function's record in the cache. */
#ifndef WJIT_CORE_RECORD_H
#define WJIT_CORE_RECORD_H

#include "core/tier/keeper.h"

typedef struct wj_update {
    wj_function *function;
    wj_record record;         /* with the places of its old pieces, until it is written */
    wj_core_code *code;       /* if that is new; or NULL */
    const wj_profile *counts; /* likewise */
    wj_headers polled, entered;
} wj_update;

/* False if there is nothing to add. A chore that started before `long_ago_ns` and has not ended counts as a try. */
bool wj_update_find(wj_history *history, uint64_t long_ago_ns, wj_update *update);

void wj_update_write(wj_update *update, wj_batch *batch);

/* Once its batch is in the file. */
void wj_update_settle(const wj_update *update);

#endif
