/* Machine code and its tables as one run of bytes, which holds no address and so can be stored. */
#ifndef WJIT_CORE_PACKED_CODE_H
#define WJIT_CORE_PACKED_CODE_H

#include <wjit/native.h>

/* For the caller to free; NULL without memory. */
void *wj_pack_code(const wj_machine_code *code, size_t *size);

/* Describes the code with pointers into `packed`, which is aligned to 8 bytes. False if they would lie outside it. */
bool wj_unpack_code(const void *packed, size_t size, wj_machine_code *code);

#endif
