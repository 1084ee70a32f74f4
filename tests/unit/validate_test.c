/* The validator's fast path against its full one. The fast path keeps away from the last bytes of a file, so a short
 * last body is judged by the full path alone, and by both once a custom section follows it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <wjit/wjit.h>

enum { MOST_CODE_BYTES = 16, PADDING_BYTES = 32, MODULE_CAPACITY = 256, VALID = -1 };

/* An import (i64, i32) -> f32, a table, a memory, two globals of which the second is mutable, and one function with a
 * parameter of each number type and a funcref. */
static const uint8_t PREAMBLE[] = "\0asm\1\0\0\0"
                                  "\1\x0f\2\x60\2\x7e\x7f\1\x7d\x60\5\x7f\x7e\x7d\x7c\x70\0"
                                  "\2\5\1\0\0\0\0\3\2\1\1\4\4\1\x70\0\1\5\3\1\0\1"
                                  "\6\x0b\2\x7f\0\x41\0\x0b\x7e\1\x42\0\x0b";

typedef struct piece {
    const char *bytes;
    size_t size;
} piece;

#define PIECE(text)                                                                                                    \
    { text, sizeof(text) - 1 }

static const piece BEFORE[] = {
    PIECE(""),
    PIECE("\0"),
    PIECE("\x20\0"),
    PIECE("\x20\1"),
    PIECE("\x20\2"),
    PIECE("\x20\3"),
    PIECE("\0\x20\0"),
    PIECE("\x20\0\x20\0"),
    PIECE("\x20\0\x20\1"),
    PIECE("\x20\1\x20\0"),
    PIECE("\x20\1\x20\1"),
    PIECE("\x20\3\x20\3"),
    PIECE("\x20\0\2\x40"),
    PIECE("\2\x7f\x20\0"),
    PIECE("\3\x7f\x20\1"),
    PIECE("\x20\0\4\x7f\x20\0"),
    PIECE("\x20\1\x20\1\x20\0"),
    PIECE("\x20\4\x20\4\x20\0"),
    PIECE("\x20\1\x20\0\x20\0"),
};
static const piece IMMEDIATES[] = {
    PIECE(""),
    PIECE("\0"),
    PIECE("\1"),
    PIECE("\5"),
    PIECE("\0\0"),
    PIECE("\0\1"),
    PIECE("\3\0"),
    PIECE("\x40\x0b"),
    PIECE("\x7f\0\x0b"),
    PIECE("\x80\x80\x80\x80\0"),
    PIECE("\x80\x80\x80\x80\x10"),
    PIECE("\x80\x80\x80\x80\x78"),
    PIECE("\x80\x80\x80\x80\x80\0"),
    PIECE("\0\x80\x80\x80\x80\x0f"),
    PIECE("\0\x80\x80\x80\x80\x10"),
};
/* These ask for nothing left, anything left, an i32 left, and a block to close. */
static const piece AFTER[] = {PIECE("\x0b"), PIECE("\0\x0b"), PIECE("\x21\0\x0b"), PIECE("\x0b\0\x0b")};

static int verdict(wj_engine *engine, const uint8_t *bytes, size_t size) {
    wj_module *module = NULL;
    wj_error *error = wj_module_load_binary(engine, bytes, size, NULL, &module);
    int kind = error ? (int)wj_error_get_kind(error) : VALID;
    if (error) wj_error_free(error);
    if (module) wj_module_free(module);
    return kind;
}

/* Returns whether the code is valid. */
static bool compare_paths(wj_engine *engine, const piece *pieces, size_t count) {
    uint8_t bytes[MODULE_CAPACITY] = {0}, *section = mempcpy(bytes, PREAMBLE, sizeof PREAMBLE - 1);
    uint8_t *code = section + 5, *end = code;
    for (size_t i = 0; i < count; i++) end = mempcpy(end, pieces[i].bytes, pieces[i].size);
    assert_in_range(end - code, 1, MOST_CODE_BYTES);
    memcpy(section, (uint8_t[]){10, end - code + 3, 1, end - code + 1}, 4);
    end[1] = PADDING_BYTES - 2;
    int alone = verdict(engine, bytes, end - bytes), padded = verdict(engine, bytes, end - bytes + PADDING_BYTES);
    assert_int_equal(alone == VALID, padded == VALID);
    return alone == VALID;
}

static void fast_path_agrees(void **state) {
    (void)state;
    wj_engine *engine = NULL;
    assert_null(wj_engine_new(NULL, &engine));
    size_t valid = 0, total = 0;
    for (int opcode = 0; opcode <= UINT8_MAX; opcode++)
        for (size_t before = 0; before < sizeof BEFORE / sizeof *BEFORE; before++)
            for (size_t immediate = 0; immediate < sizeof IMMEDIATES / sizeof *IMMEDIATES; immediate++)
                for (size_t after = 0; after < sizeof AFTER / sizeof *AFTER; after++, total++) {
                    char byte = (char)opcode;
                    piece pieces[] = {BEFORE[before], {&byte, 1}, IMMEDIATES[immediate], AFTER[after]};
                    valid += compare_paths(engine, pieces, sizeof pieces / sizeof *pieces);
                }
    assert_in_range(valid, total / 100, total / 2);
    wj_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(fast_path_agrees)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
