/* Makes a large frame smaller, by letting values that are never live together share a home. */
#ifndef WJIT_CORE_IR_HOMES_H
#define WJIT_CORE_IR_HOMES_H

#include <wjit/arena.h>
#include <wjit/ir.h>

/* Gives `ir` new homes, in the arena, if its frame is large and they make it smaller. An edge needs no move that it
 * did not need before. Each block but the first must have a predecessor before it. */
void wj_compact_homes(wj_arena *arena, wj_ir *ir);

#endif
