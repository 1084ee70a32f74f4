/* Jump threading on a draft. */
#ifndef WJIT_CORE_IR_DISPATCH_H
#define WJIT_CORE_IR_DISPATCH_H

#include "core/ir/builder.h"

/* The draft's edges must have their targets, and a spare block must close the last one's runs. */
void wj_thread_dispatches(wj_builder *builder);

#endif
