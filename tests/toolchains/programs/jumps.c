/* What clang's lowering of setjmp and longjmp calls. In the file of their callers, these make clang 19 write a module
 * that is malformed. */
#if defined(__wasm_exception_handling__)

typedef struct thrown_jump {
    void *buffer;
    int value;
} thrown_jump;

typedef struct jump_buffer {
    void *invocation;
    unsigned label;
    thrown_jump thrown;
} jump_buffer;

void __wasm_setjmp(jump_buffer *buffer, unsigned label, void *invocation) {
    buffer->invocation = invocation;
    buffer->label = label;
}

unsigned __wasm_setjmp_test(const jump_buffer *buffer, void *invocation) {
    return buffer->invocation == invocation ? buffer->label : 0;
}

void __wasm_longjmp(jump_buffer *buffer, int value) {
    enum { LONGJMP_TAG = 1 };
    buffer->thrown = (thrown_jump){buffer, value};
    __builtin_wasm_throw(LONGJMP_TAG, &buffer->thrown);
}

#endif
