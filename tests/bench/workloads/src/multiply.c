/* Multiplies numbers of 256 bits, limb by limb, and feeds each product into the next. */
#include <inttypes.h>
#include <stdio.h>

enum { LIMBS = 4, ROUNDS = 30000000 };

__attribute__((noinline)) void multiply(uint64_t *restrict product, const uint64_t *a, const uint64_t *b) {
    for (int i = 0; i < LIMBS; i++) product[i] = 0;
    for (int i = 0; i < LIMBS; i++) {
        uint64_t carry = 0;
        for (int k = 0; k < LIMBS; k++) {
            unsigned __int128 sum = (unsigned __int128)a[i] * b[k] + product[i + k] + carry;
            product[i + k] = (uint64_t)sum;
            carry = (uint64_t)(sum >> 64);
        }
        product[i + LIMBS] = carry;
    }
}

int64_t run(void) {
    uint64_t a[LIMBS] = {1, 2, 3, 4}, product[2 * LIMBS];
    uint64_t b[LIMBS] = {0x9e3779b97f4a7c15, 0xf39cc0605cedc834, 0x1082276bf3a27251, 0xf86c6a11d0c18e95};
    for (int round = 0; round < ROUNDS; round++) {
        multiply(product, a, b);
        for (int i = 0; i < LIMBS; i++) a[i] = product[i] ^ product[i + LIMBS];
    }
    return (int64_t)a[0];
}

int main(void) { printf("%" PRId64 "\n", run()); }
