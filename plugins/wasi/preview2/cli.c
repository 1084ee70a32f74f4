/* wasi:cli and wasi:random, and the wall clock: what needs no descriptor of its own. */
#include <unistd.h>

#include "preview2.h"

enum { MOST_RANDOM_BYTES = (1 << 28) - 1 }; /* as in any list */

static int get_arguments(p2_call *call) {
    const wasi_strings *strings = &call->state->wasi.arguments;
    wj_wit_value *items = p2_allocate(call, strings->count * sizeof *items);
    if (!items) return ENOMEM;
    const char *text = strings->bytes;
    for (uint32_t i = 0; i < strings->count; i++, text += strlen(text) + 1) items[i] = p2_string(text, strlen(text));
    return p2_return(call, (wj_wit_value){WJ_WIT_LIST, .count = strings->count, .items = items});
}

static int get_environment(p2_call *call) {
    const wasi_strings *strings = &call->state->wasi.variables;
    wj_wit_value *items = p2_allocate(call, 3 * sizeof *items * strings->count);
    if (!items) return ENOMEM;
    wj_wit_value *pair = items + strings->count;
    const char *text = strings->bytes;
    for (uint32_t i = 0; i < strings->count; i++, pair += 2, text += strlen(text) + 1) {
        size_t name_size = strcspn(text, "=");
        const char *value = text + name_size + (text[name_size] == '=');
        pair[0] = p2_string(text, name_size);
        pair[1] = p2_string(value, strlen(value));
        items[i] = (wj_wit_value){WJ_WIT_TUPLE, .count = 2, .items = pair};
    }
    return p2_return(call, (wj_wit_value){WJ_WIT_LIST, .count = strings->count, .items = items});
}

static int get_no_directory(p2_call *call) { return p2_return(call, p2_none()); }

static int exit_guest(p2_call *call) {
    wj_wit_value status = call->args[0];
    call->wasi.stop = call->state->wasi.host->error_exit(status.kind == WJ_WIT_U8 ? (uint32_t)status.u : status.index);
    return 0;
}

/* A standard stream that wjit was started without has a number too, and no rights. */
static int get_standard_stream(p2_call *call) {
    return p2_return_stream(call, (uint32_t)call->variant, call->variant == WJ_STDIN ? P2_INPUT : P2_OUTPUT, 0);
}

static int get_terminal(p2_call *call) {
    const wasi_descriptor *file = p2_file(call, (uint64_t)call->variant);
    bool is_terminal = file->type == FILETYPE_CHARACTER_DEVICE && isatty(file->host);
    return p2_return(call, is_terminal ? p2_some(call, p2_own(NULL)) : p2_none());
}

/* ---- The wall clock. */

wj_wit_value p2_datetime(p2_call *call, struct timespec time) {
    if (time.tv_sec < 0) time = (struct timespec){0};
    return P2_GROUP(call, WJ_WIT_RECORD, p2_number(WJ_WIT_U64, (uint64_t)time.tv_sec),
                    p2_number(WJ_WIT_U32, (uint64_t)time.tv_nsec));
}

static int read_wall_clock(p2_call *call) {
    struct timespec time;
    if ((call->variant ? clock_getres : clock_gettime)(CLOCK_REALTIME, &time) < 0) return errno;
    return p2_return(call, p2_datetime(call, time));
}

/* ---- Randomness. The kernel's serves for the insecure kind too. */

static int get_random_bytes(p2_call *call) {
    uint64_t size = call->args[0].u;
    if (size > MOST_RANDOM_BYTES) return p2_trap(call, "more random bytes were asked for than a list can hold");
    uint8_t *bytes = p2_allocate(call, size);
    if (!bytes) return ENOMEM;
    call->result = (wj_wit_value){WJ_WIT_BYTES, .count = (uint32_t)size, .bytes = bytes};
    return wasi_fill_randomly(&call->wasi, bytes, size);
}

static int get_random_u64(p2_call *call) {
    call->result.kind = WJ_WIT_U64;
    return wasi_fill_randomly(&call->wasi, (uint8_t *)&call->result.u, sizeof call->result.u);
}

static int get_seed(p2_call *call) {
    uint64_t seed[2];
    int error = wasi_fill_randomly(&call->wasi, (uint8_t *)seed, sizeof seed);
    if (error) return error;
    return p2_return(call,
                     P2_GROUP(call, WJ_WIT_TUPLE, p2_number(WJ_WIT_U64, seed[0]), p2_number(WJ_WIT_U64, seed[1])));
}

// clang-format off
static const wj_wit_item ENVIRONMENT[] = {
    P2_FUNC("get-environment", "() -> list<tuple<string, string>>", get_environment),
    P2_FUNC("get-arguments", "() -> list<string>", get_arguments),
    P2_FUNC("initial-cwd", "() -> option<string>", get_no_directory),
};

static const wj_wit_item EXIT[] = {
    P2_FUNC("exit", "(result)", exit_guest),
    P2_FUNC("exit-with-code", "(u8)", exit_guest),
};

static const wj_wit_item STDIN[] = {
    P2_USE("input-stream", "io/streams"),
    P2_FUNC("get-stdin", "() -> input-stream", get_standard_stream, .variant = WJ_STDIN),
};

static const wj_wit_item STDOUT[] = {
    P2_USE("output-stream", "io/streams"),
    P2_FUNC("get-stdout", "() -> output-stream", get_standard_stream, .variant = WJ_STDOUT),
};

static const wj_wit_item STDERR[] = {
    P2_USE("output-stream", "io/streams"),
    P2_FUNC("get-stderr", "() -> output-stream", get_standard_stream, .variant = WJ_STDERR),
};

static const wj_wit_item TERMINAL_INPUT[] = {P2_TYPE("terminal-input", "resource")};
static const wj_wit_item TERMINAL_OUTPUT[] = {P2_TYPE("terminal-output", "resource")};

static const wj_wit_item TERMINAL_STDIN[] = {
    P2_USE("terminal-input", "cli/terminal-input"),
    P2_FUNC("get-terminal-stdin", "() -> option<terminal-input>", get_terminal, .variant = WJ_STDIN),
};

static const wj_wit_item TERMINAL_STDOUT[] = {
    P2_USE("terminal-output", "cli/terminal-output"),
    P2_FUNC("get-terminal-stdout", "() -> option<terminal-output>", get_terminal, .variant = WJ_STDOUT),
};

static const wj_wit_item TERMINAL_STDERR[] = {
    P2_USE("terminal-output", "cli/terminal-output"),
    P2_FUNC("get-terminal-stderr", "() -> option<terminal-output>", get_terminal, .variant = WJ_STDERR),
};

static const wj_wit_item WALL_CLOCK[] = {
    P2_TYPE("datetime", "record { seconds: u64, nanoseconds: u32 }"),
    P2_FUNC("now", "() -> datetime", read_wall_clock),
    P2_FUNC("resolution", "() -> datetime", read_wall_clock, .variant = true),
};

static const wj_wit_item RANDOM[] = {
    P2_FUNC("get-random-bytes", "(u64) -> list<u8>", get_random_bytes),
    P2_FUNC("get-random-u64", "() -> u64", get_random_u64),
};

static const wj_wit_item INSECURE[] = {
    P2_FUNC("get-insecure-random-bytes", "(u64) -> list<u8>", get_random_bytes),
    P2_FUNC("get-insecure-random-u64", "() -> u64", get_random_u64),
};

static const wj_wit_item INSECURE_SEED[] = {P2_FUNC("insecure-seed", "() -> tuple<u64, u64>", get_seed)};

static const wj_wit_interface INTERFACES[] = {
    P2_INTERFACE("cli/environment", ENVIRONMENT),
    P2_INTERFACE("cli/exit", EXIT),
    P2_INTERFACE("cli/stdin", STDIN),
    P2_INTERFACE("cli/stdout", STDOUT),
    P2_INTERFACE("cli/stderr", STDERR),
    P2_INTERFACE("cli/terminal-input", TERMINAL_INPUT),
    P2_INTERFACE("cli/terminal-output", TERMINAL_OUTPUT),
    P2_INTERFACE("cli/terminal-stdin", TERMINAL_STDIN),
    P2_INTERFACE("cli/terminal-stdout", TERMINAL_STDOUT),
    P2_INTERFACE("cli/terminal-stderr", TERMINAL_STDERR),
    P2_INTERFACE("clocks/wall-clock", WALL_CLOCK),
    P2_INTERFACE("random/random", RANDOM),
    P2_INTERFACE("random/insecure", INSECURE),
    P2_INTERFACE("random/insecure-seed", INSECURE_SEED),
};
// clang-format on

const p2_package p2_cli = P2_PACKAGE(INTERFACES);
