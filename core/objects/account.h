/* The bytes that count against a memory limit. Stores that are siblings have one account, so any thread may use it. */
#ifndef WJIT_CORE_ACCOUNT_H
#define WJIT_CORE_ACCOUNT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct wj_account {
    uint64_t used, limit; /* atomic */
    uint32_t holders;     /* atomic: its stores, and the shared memories that they have made */
} wj_account;

/* With no limit, and the caller as its holder; or NULL without memory. */
wj_account *wj_account_new(void);
wj_account *wj_account_hold(wj_account *account);
void wj_account_release(wj_account *account);

static inline uint64_t wj_account_used(const wj_account *account) {
    return __atomic_load_n(&account->used, __ATOMIC_RELAXED);
}

static inline uint64_t wj_account_limit(const wj_account *account) {
    return __atomic_load_n(&account->limit, __ATOMIC_RELAXED);
}

/* Counts `bytes`, unless they would pass the limit together with `elsewhere`, which is not counted. */
bool wj_account_charge(wj_account *account, uint64_t bytes, uint64_t elsewhere);

/* Counts them whatever the limit. */
static inline void wj_account_add(wj_account *account, uint64_t bytes) {
    __atomic_add_fetch(&account->used, bytes, __ATOMIC_RELAXED);
}

static inline void wj_account_refund(wj_account *account, uint64_t bytes) {
    __atomic_sub_fetch(&account->used, bytes, __ATOMIC_RELAXED);
}

#endif
