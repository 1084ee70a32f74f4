/* Tells gdb and perf of machine code, under wj_config.gdb and wj_config.jitdump. Any thread may call the last two. */
#ifndef WJIT_CORE_ANNOUNCER_H
#define WJIT_CORE_ANNOUNCER_H

#include "core/execute/announcement.h"

/* It does nothing when zeroed. */
typedef struct wj_announcer {
    wj_library library;
    bool to_gdb, to_perf;
} wj_announcer;

/* Loads announce.so, if the config asks for either. */
wj_error *wj_announcer_open(wj_announcer *announcer, const wj_config *config);

/* Before the routine can run. */
void wj_announce(const wj_announcer *announcer, const wj_routine *routine, bool is_for_loop);
void wj_announce_end(const wj_announcer *announcer, const wj_module_info *module);

#endif
