/* An engine: the settings and signatures that modules and stores share. */
#ifndef WJIT_CORE_ENGINE_H
#define WJIT_CORE_ENGINE_H

#include "core/runtime/signature.h"

struct wj_engine {
    wj_config config;
    wj_signatures signatures;
};

#endif
