/* An engine: one of each thing that modules and stores share. No lower layer sees it; each is given its own part. */
#ifndef WJIT_CORE_ENGINE_H
#define WJIT_CORE_ENGINE_H

#include "core/execute/code_map.h"
#include "core/loader/demangler.h"
#include "core/loader/loader.h"
#include "core/tier/controller.h"
#include "core/types/signature.h"

struct wj_engine {
    wj_config config; /* with defaults filled in, and its own copy of each string */
    bool small_address_space;
    wj_signatures signatures;
    wj_loader loader;
    wj_demangler demangler;
    wj_controller controller;
    wj_code_map code_map;
};

#endif
