/* Functions that the host writes in C. */
#ifndef WJIT_CORE_HOST_H
#define WJIT_CORE_HOST_H

#include <wjit/runtime.h>
#include <wjit/wjit.h>

/* To its callers a host function is compiled code like any other. */
typedef struct wj_host_func {
    wj_code code;
    wj_function function;
    wj_func func;
    wj_host_function callback;
    bool checks_results;
} wj_host_func;

/* One of no store, whose `func` is bound to no instance. It can only be imported. */
void wj_host_func_init(wj_host_func *host, const wj_functype *type, wj_host_function callback, void *data);

/* It lives as long as the store. NULL without memory. */
wj_func *wj_host_func_new(wj_store *store, const wj_functype *type, wj_host_function callback, void *data);

#endif
