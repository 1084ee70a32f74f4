/* Making errors, inside libwjit. wjit.h has the functions that read them. */
#ifndef WJIT_CORE_ERROR_H
#define WJIT_CORE_ERROR_H

#include <wjit/arena.h>
#include <wjit/wjit.h>

/* Never NULL: without memory it gives wj_error_out_of_memory(). Names from a module go through wj_name_escape first. */
__attribute__((format(printf, 2, 3))) wj_error *wj_error_new(wj_error_kind kind, const char *format, ...);

/* An error that needs no allocation. Freeing it does nothing. */
wj_error *wj_error_out_of_memory(void);

/* Records where in a binary module an error lies. The message stays the bare cause until wj_error_reword puts the
 * place into it, since only the loader knows whether the user wrote binary or text. Returns `error`. */
wj_error *wj_error_at(wj_error *error, uint32_t offset, uint32_t function);

/* WJ_NONE where there is none. */
uint32_t wj_error_offset(const wj_error *error);
uint32_t wj_error_function(const wj_error *error);

/* Replaces the message, which the arguments may quote, and keeps the rest. Returns `error`. */
__attribute__((format(printf, 2, 3))) wj_error *wj_error_reword(wj_error *error, const char *format, ...);

/* A trap with the usual words for its cause. */
wj_error *wj_error_of_trap(wj_trap cause);

/* WJ_TRAP_MEMORY_BOUNDS, with what wj_error_address gives. */
wj_error *wj_error_outside(uint64_t address);

/* Gives an error the exception that it tells of, for it to `release` when it is freed. Returns `error`. */
wj_error *wj_error_carry(wj_error *error, wj_exception *exception, void (*release)(wj_exception *exception));

/* Gives an error its backtrace, and the arena that holds all of that. */
void wj_error_set_trace(wj_error *error, wj_trace trace, wj_arena arena);

#endif
