/* The numbers of the text format. Each function takes a whole token. */
#ifndef WJIT_WAT_NUMBERS_H
#define WJIT_WAT_NUMBERS_H

#include <wjit/wjit.h>

typedef enum wat_number_status { WAT_NUMBER_OK, WAT_NUMBER_MALFORMED, WAT_NUMBER_OUT_OF_RANGE } wat_number_status;

/* Digits of base 10 or 16, with single underscores between them. */
wat_number_status wat_parse_digits(wj_name text, uint32_t base, uint64_t *value);
/* Decimal or 0x, with no sign. */
wat_number_status wat_parse_unsigned(wj_name text, uint64_t *value);
/* Signed or unsigned, in `width` bits. The result is zero-extended. */
wat_number_status wat_parse_integer(wj_name text, uint32_t width, uint64_t *bits);
/* `width` is 32 or 64. Rounds once, to nearest; a finite number that rounds to infinity is out of range. */
wat_number_status wat_parse_float(wj_name text, uint32_t width, uint64_t *bits);

#endif
