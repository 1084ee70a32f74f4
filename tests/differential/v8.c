/* V8, through node, as an outside judge. JavaScript can pass no vector and no NaN's bits, so the module gains functions
 * that make each call and compare what came with what was expected. */
#include <inttypes.h>
#include <unistd.h>

#include "compare.h"
#include "frontends/wat/wat.h"

static const char COMPARISONS[] =
    "(global $wrong (export \"wrong\") (mut i32) (i32.const 0))"
    "(func $i32 (param i32 i32) (if (i32.ne (local.get 0) (local.get 1)) (then (global.set $wrong (i32.const 1)))))"
    "(func $i64 (param i64 i64) (call $i32 (i64.ne (local.get 0) (local.get 1)) (i32.const 0)))"
    "(func $f32 (param f32 f32) (call $i32 (i32.reinterpret_f32 (local.get 0)) (i32.reinterpret_f32 (local.get 1))))"
    "(func $f64 (param f64 f64) (call $i64 (i64.reinterpret_f64 (local.get 0)) (i64.reinterpret_f64 (local.get 1))))"
    "(func $v128 (param v128 v128) (call $i32 (v128.any_true (v128.xor (local.get 0) (local.get 1))) (i32.const 0)))";

/* Its arguments are the module, and for each call how it ends, a colon and the memory's checksum. */
static const char JUDGE[] =
    "const [path, ...calls] = process.argv.slice(1);"
    "const wasm = new WebAssembly.Instance(new WebAssembly.Module(require('fs').readFileSync(path))).exports;"
    "calls.forEach((expected, i) => {"
    "  const [ending, checksum] = expected.split(':');"
    "  let seen = 'return';"
    "  wasm.refuel?.();"
    "  try { wasm['call' + i](); } catch (error) {"
    "    seen = error instanceof WebAssembly.Exception ? 'exception' : error instanceof WebAssembly.RuntimeError && "
    "'trap';"
    "  }"
    "  wasm['state' + i]();"
    "  if (seen != ending || wasm.wrong.value || (wasm.checksum && wasm.checksum() != BigInt(checksum))) "
    "process.exit(1);"
    "});";

static void print_comparison(FILE *file, wj_val expected) {
    print_value(file, expected);
    (void)fprintf(file, "(call $%s)", wj_type_name(expected.type));
}

static void print_checks(FILE *file, uint32_t index, const call *made, const observation *expected) {
    (void)fprintf(file, "(func (export \"call%u\") (call $f%u", index, made->function);
    for (uint32_t i = 0; i < made->argument_count; i++) print_value(file, made->arguments[i]);
    (void)fputc(')', file);
    for (uint32_t i = expected->result_count; i-- > 0;) print_comparison(file, expected->results[i]);
    (void)fprintf(file, "(return)) (func (export \"state%u\")", index);
    for (uint32_t i = 0; i < MOST_GLOBALS; i++) {
        if (expected->globals[i].type == WJ_VOID) continue;
        (void)fprintf(file, "(global.get $g%u)", i);
        print_comparison(file, expected->globals[i]);
    }
    (void)fputc(')', file);
}

static bool write_module(int descriptor, const program *tested, const findings *found) {
    char *text = NULL;
    size_t size = 0, binary_size = 0;
    uint8_t *binary = NULL;
    FILE *file = open_memstream(&text, &size);
    if (!file) return false;
    print_module(file, tested);
    bool written = fseek(file, -(long)strlen(")\n"), SEEK_CUR) == 0;
    for (uint32_t i = 0; i < tested->call_count; i++) print_checks(file, i, &tested->calls[i], &found->expected[i]);
    (void)fprintf(file, "%s)", COMPARISONS);
    written = fclose(file) == 0 && written;
    wj_error *error = written ? wj_wat_translate(text, size, NULL, &binary, &binary_size) : NULL;
    written = written && !error && write(descriptor, binary, binary_size) == (ssize_t)binary_size;
    wj_error_free(error);
    free(binary);
    free(text);
    return written;
}

bool v8_agrees(const program *tested, const findings *found) {
    enum { FIRST_CALL = 4 };
    char path[] = "/tmp/wjit-differential-XXXXXX", endings[MOST_CALLS][sizeof "exception:-9223372036854775808"];
    char *words[FIRST_CALL + MOST_CALLS + 1] = {"node", "-e", (char *)JUDGE, path};
    for (uint32_t i = 0; i < tested->call_count; i++) {
        const observation *expected = &found->expected[i];
        const char *ending = expected->trap == UNCAUGHT_EXCEPTION ? "exception" : expected->trap ? "trap" : "return";
        (void)snprintf(endings[i], sizeof endings[i], "%s:%" PRId64, ending, (int64_t)expected->checksum);
        words[FIRST_CALL + i] = endings[i];
    }
    int descriptor = mkstemp(path);
    if (descriptor < 0) return false;
    bool agreed = write_module(descriptor, tested, found) && run_quietly(words);
    (void)close(descriptor);
    (void)unlink(path);
    return agreed;
}
