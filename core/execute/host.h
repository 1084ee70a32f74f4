/* Functions that the host writes in C. */
#ifndef WJIT_CORE_HOST_H
#define WJIT_CORE_HOST_H

#include <wjit/wjit.h>

/* It lives as long as the store. NULL without memory. */
wj_func *wj_host_func_new(wj_store *store, const wj_functype *type, wj_host_function callback, void *data);

#endif
