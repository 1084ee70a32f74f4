/* A key of Wasmtime's either has a twin here, or changes nothing that a guest can see, or is refused by name. None is
 * passed over that would have limited the guest. */
#include "frontends/cli/wasmtime.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "frontends/cli/messages.h"

typedef enum meaning {
    NUMBER,    /* its value goes to the flag `twin` */
    SWITCH,    /* of the bool at `field` */
    ALWAYS_ON, /* wjit cannot turn it off */
    LACKED,    /* wjit cannot turn it on */
    TUNING,    /* of Wasmtime's own workings */
} meaning;

typedef struct key {
    char group;
    meaning meaning;
    const char *pattern; /* for fnmatch, with its extension @(A|B) */
    const char *twin;
    size_t field;
} key;

#define FIELD(name) .field = offsetof(cli_options, name)

/* The first that matches counts. */
static const key KEYS[] = {
    {'W', NUMBER, .pattern = "timeout", .twin = "--timeout"},
    {'W', NUMBER, .pattern = "fuel", .twin = "--fuel"},
    {'W', NUMBER, .pattern = "max-memory-size", .twin = "--max-memory"},
    {'W', NUMBER, .pattern = "max-wasm-stack", .twin = "--max-stack"},
    {'W', SWITCH, .pattern = "threads", FIELD(may_spawn)},
    {'W', SWITCH, .pattern = "unknown-imports-trap", FIELD(trap_unknown_imports)},
    {'W', ALWAYS_ON,
     .pattern = "@(all-proposals|bulk-memory|multi-memory|multi-value|reference-types|simd|relaxed-simd|tail-call)"},
    {'W', ALWAYS_ON,
     .pattern = "@(memory64|function-references|gc|extended-const|exceptions|legacy-exceptions|branch-hinting)"},
    {'W', ALWAYS_ON, .pattern = "@(unknown-exports-allow|component-model|shared-memory|wide-arithmetic)"},
    {'W', TUNING, .pattern = "@(async-stack-*|epoch-interruption|concurrency-support|gc-support)"},
    {'W', LACKED, .pattern = "@(shared-*|component-model-*|stack-switching|custom-page-sizes)"},
    {'W', LACKED, .pattern = "@(nan-canonicalization|relaxed-simd-deterministic|unknown-imports-default|wmemcheck)"},
    {'W', LACKED, .pattern = "@(max-table-elements|max-instances|max-tables|max-memories|trap-on-grow-failure)"},

    {'S', SWITCH, .pattern = "threads", FIELD(may_spawn)},
    {'S', SWITCH, .pattern = "inherit-env", FIELD(inherit_env)},
    {'S', ALWAYS_ON, .pattern = "@(cli|common|preview0|inherit-stdin|inherit-stdout|inherit-stderr)"},
    {'S', TUNING, .pattern = "preview2"},
    {'S', SWITCH, .pattern = "inherit-network", FIELD(inherit_network)},
    {'S', ALWAYS_ON, .pattern = "@(allow-ip-name-lookup|tcp|udp|cli-exit-with-code|network-error-code)"},
    {'S', LACKED, .pattern = "@(http*|nn*|config*|keyvalue*|tls|p3|listenfd|tcplisten)"},
    {'S', LACKED, .pattern = "@(max-*|hostcall-fuel)"},

    {'C', SWITCH, .pattern = "cache", FIELD(wants_cache)},
    {'C', TUNING,
     .pattern = "@(cache-config|compiler|collector|parallel-compilation|native-unwind-info|inlining|pcc|cranelift-*)"},

    {'O', LACKED, .pattern = "pooling-@(max-memory-size|table-elements)"},
    {'O', TUNING,
     .pattern = "@(opt-level|regalloc-algorithm|signals-based-traps|table-lazy-init|guard-before-linear-memory)"},
    {'O', TUNING, .pattern = "@(memory|static-memory|dynamic-memory|gc-heap|pooling)-*"},

    {'D', TUNING, .pattern = "@(address-map|logging|log-to-files)"},
    {'D', SWITCH, .pattern = "debug-info", FIELD(config.gdb)},
    {'D', LACKED, .pattern = "@(guest-debug|coredump)"},
};

static const key *find_key(char group, const char *name) {
    for (const key *entry = KEYS; entry < KEYS + sizeof KEYS / sizeof KEYS[0]; entry++)
        if (entry->group == group && fnmatch(entry->pattern, name, FNM_EXTMATCH) == 0) return entry;
    return NULL;
}

static bool is_yes(const char *value) { return !value || fnmatch("@(y|yes|true)", value, FNM_EXTMATCH) == 0; }

static bool is_no(const char *value) { return value && fnmatch("@(n|no|false)", value, FNM_EXTMATCH) == 0; }

/* Wasmtime's numbers may be hexadecimal, and hold underscores. The caller frees the text. */
static char *in_decimal(const char *value) {
    char *plain = cli_format("%s", value), *end = plain;
    for (; *value; value++)
        if (*value != '_') *end++ = *value;
    *end = '\0';
    if (fnmatch("0x+([0-9a-fA-F])", plain, FNM_EXTMATCH) != 0) return plain;
    errno = 0;
    unsigned long long number = strtoull(plain, NULL, 16);
    if (errno == ERANGE) return plain;
    free(plain);
    return cli_format("%llu", number);
}

static const char *apply_number(cli_options *options, const char *twin, const char *value) {
    char *number = in_decimal(value ? value : "");
    const char *expected = cli_apply_flag(options, twin, number);
    free(number);
    return expected;
}

static int apply_key(cli_options *options, char group, const char *name, const char *value) {
    const key *entry = find_key(group, name);
    if (!entry) return cli_fail(CLI_USAGE, "-%c has no key '%s'", group, name);
    bool is_boolean = entry->meaning == SWITCH || entry->meaning == ALWAYS_ON;
    const char *expected = is_boolean && !is_yes(value) && !is_no(value) ? "y or n" : NULL;
    if (entry->meaning == NUMBER) expected = apply_number(options, entry->twin, value);
    if (expected) return cli_fail(CLI_USAGE, "-%c %s needs %s, not '%s'", group, name, expected, value ? value : "");
    if (entry->meaning == ALWAYS_ON && is_no(value))
        return cli_fail(CLI_USAGE, "-%c %s=%s: wjit cannot turn this off", group, name, value);
    if (entry->meaning == LACKED && !is_no(value))
        return cli_fail(CLI_USAGE, "-%c %s: wjit does not support this option of Wasmtime's", group, name);
    if (entry->meaning == SWITCH) *(bool *)((char *)options + entry->field) = is_yes(value);
    return CLI_SUCCESS;
}

const char *cli_apply_wasmtime_group(cli_options *options, char group, const char *settings) {
    char *copy = cli_format("%s", settings);
    int status = CLI_SUCCESS;
    for (char *rest = copy; rest && status == CLI_SUCCESS;) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");
        status = apply_key(options, group, name, value);
    }
    free(copy);
    return status == CLI_SUCCESS ? NULL : CLI_EXPLAINED;
}
