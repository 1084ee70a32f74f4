/* For test backends that pass their work to one of wjit's own, whose path is WRAPPED_BACKEND. */
#ifndef WJIT_DIFFERENTIAL_WRAPPER_H
#define WJIT_DIFFERENTIAL_WRAPPER_H

#include <dlfcn.h>

#include <wjit/backend.h>

/* NULL if it cannot be loaded. It is never unloaded. */
static inline const wj_backend *wrapped_backend(void) {
    void *library = dlopen(WRAPPED_BACKEND, RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, "wjit_backend") : NULL;
}

static inline bool compile_wrapped(wj_request *request) {
    const wj_backend *backend = wrapped_backend();
    return backend ? backend->compile(request) : request->host->decline(request, "cannot load " WRAPPED_BACKEND);
}

static inline void release_wrapped(wj_code *code) {
    const wj_backend *backend = wrapped_backend();
    if (backend && backend->release) backend->release(code);
}

#endif
