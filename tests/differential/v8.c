/* V8, through node, as an outside judge. JavaScript can pass no vector and no NaN's bits, so the module gains functions
 * that make each call and compare what came with what was expected. For the same reason the host's
 * functions are their stand-ins. */
#include <inttypes.h>
#include <spawn.h>
#include <sys/socket.h>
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

/* Starting node costs far more than a module does, so one process judges them all. A request is three sizes; then a
 * line for each call, with how it ends and the checksum for each role; then the peer, if any; then the module. A fourth
 * number after the sizes says whether there is a twin. The answer is one byte. */
static const char JUDGE[] =
    "const fs = require('fs');"
    "function read(size) {"
    "  const bytes = Buffer.alloc(size);"
    "  for (let at = 0; at < size;) at += fs.readSync(0, bytes, at, size - at) || process.exit(0);"
    "  return bytes;"
    "}"
    "function ending(call) {"
    "  try { call(); return 'return'; } catch (error) {"
    "    if (error instanceof WebAssembly.Exception) return 'exception';"
    "    return error instanceof WebAssembly.RuntimeError ? 'trap' : 'error';"
    "  }"
    "}"
    "function agrees(calls, peerBinary, binary, hasTwin) {"
    "  const peer = peerBinary.length && new WebAssembly.Instance(new WebAssembly.Module(peerBinary)).exports;"
    "  const main = new WebAssembly.Module(binary), make = () => new WebAssembly.Instance(main, {peer}).exports;"
    "  const twin = hasTwin && make(), wasm = make();"
    "  return calls.every(([expected, ...checksums], i) => {"
    "    wasm.refuel?.();"
    "    const seen = ending(wasm['call' + i]);"
    "    wasm['state' + i]();"
    "    return seen == expected && !wasm.wrong.value &&"
    "      [peer, twin, wasm].every((each, role) => !each.checksum || each.checksum() == BigInt(checksums[role]));"
    "  });"
    "}"
    "(function serve() {"
    "  const header = read(16), [lines, peer, binary] = [0, 4, 8].map(at => read(header.readUInt32LE(at)));"
    "  const calls = String(lines).split('\\n').slice(0, -1).map(line => line.split(' '));"
    "  fs.writeSync(1, agrees(calls, peer, binary, header.readUInt32LE(12)) ? 'y' : 'n');"
    "  setImmediate(serve);"
    "})();";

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

/* Returns NULL on failure. The caller frees the rest. */
static uint8_t *make_module(const node *fields, const program *tested, const findings *found, size_t *binary_size) {
    char *text = NULL;
    size_t size = 0;
    uint8_t *binary = NULL;
    FILE *file = open_memstream(&text, &size);
    if (!file) return NULL;
    print_module(file, "", fields, true);
    bool written = fseek(file, -(long)strlen(")\n"), SEEK_CUR) == 0;
    for (uint32_t i = 0; fields == tested->module && i < tested->call_count; i++)
        print_checks(file, i, &tested->calls[i], &found->expected[i]);
    (void)fprintf(file, "%s)", COMPARISONS);
    if (fclose(file) == 0 && written) wj_error_free(wj_wat_translate(text, size, NULL, &binary, binary_size));
    free(text);
    return binary;
}

/* Returns a socket to the judge, which ends when that is closed; or -1. */
static int start_judge(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char *words[] = {"node", "--liftoff-only", "-e", (char *)JUDGE, NULL};
    pid_t child = 0;
    bool started = posix_spawnp(&child, words[0], &actions, NULL, words, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    (void)close(ends[1]);
    if (started) return ends[0];
    (void)close(ends[0]);
    (void)fputs("cannot run node\n", stderr);
    return -1;
}

static bool send_all(int judge, const void *bytes, size_t size) {
    return size == 0 || send(judge, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

bool v8_agrees(const program *tested, const findings *found) {
    static int judge = -1; /* only children get here, so each has its own */
    if (judge < 0) judge = start_judge();
    char endings[MOST_CALLS * (sizeof "exception" + ROLE_COUNT * sizeof "-9223372036854775808") + 1];
    uint32_t used = 0;
    for (uint32_t i = 0; i < tested->call_count; i++) {
        const observation *expected = &found->expected[i];
        const char *ending = expected->trap == UNCAUGHT_EXCEPTION ? "exception" : expected->trap ? "trap" : "return";
        const int64_t *sums = (const int64_t *)expected->checksums;
        used += snprintf(endings + used, sizeof endings - used, "%s %" PRId64 " %" PRId64 " %" PRId64 "\n", ending,
                         sums[PEER], sums[TWIN], sums[MAIN]);
    }
    size_t peer_size = 0, size = 0;
    uint8_t *peer = tested->peer ? make_module(tested->peer, tested, found, &peer_size) : NULL;
    uint8_t *binary = make_module(tested->module, tested, found, &size);
    uint32_t header[] = {used, (uint32_t)peer_size, (uint32_t)size, tested->has_twin};
    char answer = 0;
    bool answered = binary && send_all(judge, header, sizeof header) && send_all(judge, endings, used) &&
                    send_all(judge, peer, peer_size) && send_all(judge, binary, size) && read(judge, &answer, 1) == 1;
    free(peer);
    free(binary);
    return answered && answer == 'y';
}
