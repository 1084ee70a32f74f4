/* announce.so: describes machine code to gdb and to perf. */
#include "core/announce/announce.h"

WJ_EXPORT const wj_announcer_table wjit_tool = {
    .head = {.size = sizeof(wj_announcer_table),
             .abi_version = WJ_ABI_VERSION,
             .name = "announce",
             .version = WJIT_VERSION},
    .tell_gdb = tell_gdb,
    .withdraw = withdraw_from_gdb,
    .open_jitdump = open_jitdump,
    .tell_perf = tell_perf,
};
