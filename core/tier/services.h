/* The table of services that backends get, and the state behind one request. */
#ifndef WJIT_CORE_SERVICES_H
#define WJIT_CORE_SERVICES_H

#include "core/tier/controller.h"
#include "core/tier/history.h"

typedef struct wj_loan wj_loan;

enum { WJ_REASON_CAPACITY = 512 };

/* What a backend has said, joined into one text. */
typedef struct wj_remarks {
    char *text; /* or NULL */
    size_t size;
} wj_remarks;

/* Why a compilation gave no code. */
typedef enum wj_setback {
    WJ_BACKEND_DECLINED,
    WJ_SYSTEM_REFUSED, /* for good: there is no backend, or nowhere to put code */
    WJ_RAN_SHORT,      /* for now */
} wj_setback;

typedef struct wj_core_request {
    wj_request abi;
    wj_controller *controller;
    const wj_role *role;
    wj_setback setback;
    wj_loan *loans;
    wj_error *verdict; /* from the latest verify_ir */
    wj_remarks notes, decisions;
    char name[WJ_NAME_CAPACITY];     /* from the latest function_name */
    char reason[WJ_REASON_CAPACITY]; /* for declining; empty if none was given */
} wj_core_request;

extern const wj_host wj_services;

/* This is wj_host.delegate. */
bool wj_delegate(wj_request *request, const wj_ir *ir);

/* Frees what the services have handed out. */
void wj_request_finish(wj_core_request *request);

/* Declines a request, which has its IR, and returns false, if the backend could not run it rightly. */
bool wj_check_abilities(const wj_backend *backend, wj_request *request);

#endif
