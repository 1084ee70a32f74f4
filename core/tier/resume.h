/* Moving a frame between two codes of one function's own IR. Its homes say all that there is to say of it. */
#ifndef WJIT_CORE_RESUME_H
#define WJIT_CORE_RESUME_H

#include "core/tier/history.h"

/* Whether the frames of this code can be moved at all; and to code from this backend. */
bool wj_can_resume_from(const wj_core_code *code);
bool wj_can_resume_in(const wj_core_code *code, const wj_backend *backend);

/* Whether frames that leave Tier1 can go on in this code, and come back from it. */
bool wj_can_take_exits(const wj_core_code *code);

/* A way out to `target` at a block. It is the thread's, and good until that has taken it. */
const wj_loop_exit *wj_resume_at(wj_thread *thread, const wj_core_code *target, uint32_t block);

#endif
