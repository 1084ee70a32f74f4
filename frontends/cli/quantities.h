/* Counts, sizes and durations as options write them. Each function returns NULL, or what `text` should have been. */
#ifndef WJIT_CLI_QUANTITIES_H
#define WJIT_CLI_QUANTITIES_H

#include <stdint.h>

/* 1 or more. */
const char *cli_parse_count(const char *text, uint32_t *count);
/* 0 or more. One too large for 64 bits is their largest. */
const char *cli_parse_amount(const char *text, uint64_t *amount);
/* Such as 65536, 256M or 1.5GiB. Every unit is a power of 1024. */
const char *cli_parse_size(const char *text, uint64_t *bytes);
/* Such as 2s or 500ms, and above zero. A bare number is seconds. */
const char *cli_parse_duration(const char *text, uint64_t *nanoseconds);

#endif
