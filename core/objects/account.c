/* Keeps an account for as long as it has a holder, and checks and counts a charge in one step. */
#include "core/objects/account.h"

#include <stdlib.h>

#include "core/objects/instance.h"

wj_account *wj_account_new(void) {
    wj_account *made = malloc(sizeof *made);
    if (made) *made = (wj_account){.limit = UINT64_MAX, .holders = 1};
    return made;
}

wj_account *wj_account_hold(wj_account *account) {
    __atomic_add_fetch(&account->holders, 1, __ATOMIC_RELAXED);
    return account;
}

void wj_account_release(wj_account *account) {
    if (__atomic_sub_fetch(&account->holders, 1, __ATOMIC_ACQ_REL) == 0) free(account);
}

bool wj_account_charge(wj_account *account, uint64_t bytes, uint64_t elsewhere) {
    uint64_t used = wj_account_used(account);
    do {
        if (bytes > 0 && !wj_range_fits(used + elsewhere, bytes, wj_account_limit(account))) return false;
    } while (
        !__atomic_compare_exchange_n(&account->used, &used, used + bytes, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return true;
}
