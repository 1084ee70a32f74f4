/* Errors: a kind, a message, and what each kind adds to those. */
#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct wj_error {
    wj_error_kind kind;
    wj_trap trap;
    uint32_t exit_status;
    uint32_t offset, function;
    char *message;
    wj_exception *exception;
    void (*release)(wj_exception *exception);
    bool has_address;
    uint64_t address;
    wj_trace trace;
    wj_arena trace_arena;
};

static const wj_error out_of_memory = {
    .kind = WJ_ERROR_RESOURCE, .offset = WJ_NONE, .function = WJ_NONE, .message = "out of memory"};

wj_error *wj_error_out_of_memory(void) { return (wj_error *)&out_of_memory; }

wj_error *wj_error_new(wj_error_kind kind, const char *format, ...) {
    wj_error *error = malloc(sizeof *error);
    if (!error) return wj_error_out_of_memory();
    *error = (wj_error){.kind = kind, .offset = WJ_NONE, .function = WJ_NONE};
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&error->message, format, arguments);
    va_end(arguments);
    if (length >= 0) return error;
    free(error);
    return wj_error_out_of_memory();
}

wj_error *wj_error_reword(wj_error *error, const char *format, ...) {
    if (error == &out_of_memory) return error;
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length < 0) return error;
    free(error->message);
    error->message = message;
    return error;
}

wj_error *wj_error_at(wj_error *error, uint32_t offset, uint32_t function) {
    if (error == &out_of_memory) return error;
    error->offset = offset;
    error->function = function;
    return error;
}

static const char *trap_text(wj_trap cause) {
    switch (cause) {
    case WJ_TRAP_UNREACHABLE: return "unreachable executed";
    case WJ_TRAP_MEMORY_BOUNDS: return "out of bounds memory access";
    case WJ_TRAP_TABLE_BOUNDS: return "out of bounds table access";
    case WJ_TRAP_UNDEFINED_ELEMENT: return "undefined element: out of bounds table access";
    case WJ_TRAP_UNINITIALIZED_ELEMENT: return "uninitialized element";
    case WJ_TRAP_CALL_TYPE_MISMATCH: return "indirect call type mismatch";
    case WJ_TRAP_DIVIDE_BY_ZERO: return "integer divide by zero";
    case WJ_TRAP_INTEGER_OVERFLOW: return "integer overflow";
    case WJ_TRAP_INVALID_CONVERSION: return "invalid conversion to integer";
    case WJ_TRAP_STACK_OVERFLOW: return "call stack exhausted";
    case WJ_TRAP_INTERRUPTED: return "interrupted";
    case WJ_TRAP_TIMEOUT: return "timeout: the time limit has passed";
    case WJ_TRAP_NULL_REFERENCE: return "null reference";
    case WJ_TRAP_NULL_FUNCTION: return "null function reference";
    case WJ_TRAP_NULL_EXCEPTION: return "null exception reference";
    case WJ_TRAP_OUT_OF_FUEL: return "out of fuel";
    case WJ_TRAP_NULL_STRUCT: return "null structure reference";
    case WJ_TRAP_NULL_ARRAY: return "null array reference";
    case WJ_TRAP_NULL_I31: return "null i31 reference";
    case WJ_TRAP_CAST_FAILURE: return "cast failure";
    case WJ_TRAP_ARRAY_BOUNDS: return "out of bounds array access";
    case WJ_TRAP_HEAP_EXHAUSTED: return "out of memory: the heap has no room for this object";
    case WJ_TRAP_UNALIGNED_ATOMIC: return "unaligned atomic memory access";
    case WJ_TRAP_UNSHARED_WAIT: return "expected shared memory: only that can be waited on";
    default: return "trap of an unknown cause";
    }
}

static wj_error *new_trap(wj_trap cause, const char *message) {
    wj_error *error = wj_error_new(WJ_ERROR_TRAP, "%s", message);
    if (error != &out_of_memory) error->trap = cause;
    return error;
}

wj_error *wj_error_of_trap(wj_trap cause) { return new_trap(cause, trap_text(cause)); }

wj_error *wj_error_outside(uint64_t address) {
    wj_error *error = wj_error_of_trap(WJ_TRAP_MEMORY_BOUNDS);
    if (error == &out_of_memory) return error;
    error->has_address = true;
    error->address = address;
    return error;
}

wj_error *wj_error_host(const char *message) {
    return new_trap(WJ_TRAP_HOST, message ? message : "a host function failed");
}

wj_error *wj_error_exit(uint32_t status) {
    wj_error *error = wj_error_new(WJ_ERROR_EXIT, "exited with status %u", status);
    if (error != &out_of_memory) error->exit_status = status;
    return error;
}

wj_error *wj_error_carry(wj_error *error, wj_exception *exception, void (*release)(wj_exception *exception)) {
    if (error == &out_of_memory) {
        release(exception);
        return error;
    }
    error->exception = exception;
    error->release = release;
    return error;
}

void wj_error_set_trace(wj_error *error, wj_trace trace, wj_arena arena) {
    wj_arena_free(&error->trace_arena);
    error->trace_arena = arena;
    error->trace = trace;
}

wj_error_kind wj_error_get_kind(const wj_error *error) { return error->kind; }
const char *wj_error_message(const wj_error *error) { return error->message; }
wj_trap wj_error_trap(const wj_error *error) { return error->trap; }
const wj_trace *wj_error_trace(const wj_error *error) { return &error->trace; }
uint32_t wj_error_exit_status(const wj_error *error) { return error->exit_status; }
wj_exception *wj_error_exception(const wj_error *error) { return error->exception; }
uint32_t wj_error_offset(const wj_error *error) { return error->offset; }
uint32_t wj_error_function(const wj_error *error) { return error->function; }

bool wj_error_address(const wj_error *error, uint64_t *address) {
    *address = error->address;
    return error->has_address;
}

void wj_error_free(wj_error *error) {
    if (!error || error == &out_of_memory) return;
    wj_arena_free(&error->trace_arena);
    if (error->exception) error->release(error->exception);
    free(error->message);
    free(error);
}
