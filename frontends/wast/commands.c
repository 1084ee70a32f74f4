/* Actions and assertions. An assertion passes only if the error is of its own kind; for a trap or a link error the
 * cause must match too. The wording of other errors is left to each engine, as the specification leaves it. */
#include <stdarg.h>
#include <stdio.h>

#include "core/base/error.h"
#include "frontends/wast/script.h"

enum { LONGEST_MESSAGE = 4096, SHOWN_CAUSE = 200 };

void wast_fail(wast_script *script, const char *format, ...) {
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    script->reader.error = wj_error_new(WJ_ERROR_USAGE, "%s", message);
    wj_arena_abandon(&script->reader.arena);
}

static const char *describe_kind(wj_error_kind kind) {
    switch (kind) {
    case WJ_ERROR_MALFORMED: return "a malformed module";
    case WJ_ERROR_INVALID: return "an invalid module";
    case WJ_ERROR_UNLINKABLE: return "an unlinkable module";
    case WJ_ERROR_TRAP: return "a trap";
    case WJ_ERROR_EXCEPTION: return "an exception";
    default: return "an error";
    }
}

void wast_require_success(wast_script *script) {
    wj_error *error = script->outcome;
    if (!error) return;
    wj_error_kind kind = wj_error_get_kind(error);
    if (kind != WJ_ERROR_UNSUPPORTED)
        wj_error_reword(error, "expected success, got %s: %s", describe_kind(kind), wj_error_message(error));
    script->reader.error = error;
    script->outcome = NULL;
    wj_arena_abandon(&script->reader.arena);
}

static void skip_if_unsupported(wast_script *script) {
    if (script->outcome && wj_error_get_kind(script->outcome) == WJ_ERROR_UNSUPPORTED) wast_require_success(script);
}

/* ---- Actions. */

static wj_extern read_export(wast_script *script, wj_instance *instance, wj_extern_kind kind, const char *noun) {
    wj_name name = wat_read_name(&script->reader);
    wj_extern found;
    char shown[WAT_SHOWN_NAME];
    if (!instance || !wj_instance_export(instance, name, &found) || found.kind != kind)
        wast_fail(script, "the module exports no %s \"%s\"", noun, wj_name_escape(name, shown, sizeof shown));
    return found;
}

/* Returns the results, unless it leaves an error in script->outcome. */
static wast_values run_action(wast_script *script) {
    wat_reader *reader = &script->reader;
    if (wat_accept_form(reader, "get")) {
        wast_values results = {WJ_NEW(&reader->arena, wj_val, 1), .count = 1};
        wj_instance *instance = wast_read_instance(script)->instance;
        results.items[0] = wj_global_get(read_export(script, instance, WJ_EXTERN_GLOBAL, "global").global);
        wat_expect_close(reader);
        return results;
    }
    if (!wat_accept_form(reader, "invoke")) wat_fail_expected(reader, "'(invoke' or '(get'");
    const wast_module *callee = wast_read_instance(script);
    if (callee->component_instance) return wast_invoke_component(script, callee->component_instance);
    const wj_func *function = read_export(script, callee->instance, WJ_EXTERN_FUNC, "function").func;
    wast_values arguments = wast_read_arguments(script);
    wat_expect_close(reader);
    uint32_t count = wj_func_type(function)->result_count;
    wast_values results = {WJ_NEW_ZEROED(&reader->arena, wj_val, count), .count = count};
    script->outcome = wj_call(function, arguments.items, arguments.count, results.items, count);
    return results;
}

/* ---- Assertions. */

/* A script may add the element's number to a cause, as in "uninitialized element 2". */
static bool trap_matches(const char *message, wj_name cause) {
    if (strlen(message) >= cause.size && memcmp(message, cause.bytes, cause.size) == 0) return true;
    size_t size = cause.size;
    while (size > 0 && wat_digit_value(cause.bytes[size - 1]) < 10) size--;
    if (size < 2 || size == cause.size || cause.bytes[--size] != ' ') return false;
    if (strlen(message) < size || memcmp(message, cause.bytes, size) != 0) return false;
    return message[size] != ' ' || wat_digit_value(message[size + 1]) >= 10;
}

static bool error_matches(const wj_error *error, wj_error_kind kind, wj_name cause) {
    const char *message = wj_error_message(error);
    if (wj_error_get_kind(error) != kind) return false;
    if (kind == WJ_ERROR_TRAP) return trap_matches(message, wast_reword_component_trap(cause));
    return kind != WJ_ERROR_UNLINKABLE || memmem(message, strlen(message), cause.bytes, cause.size) != NULL;
}

/* Reads the expected cause and checks script->outcome. `success` says what came, if that was no error. */
static void check_error(wast_script *script, wj_error_kind kind, const char *success) {
    wj_name cause = wat_read_name(&script->reader);
    wat_expect_close(&script->reader);
    skip_if_unsupported(script);
    const wj_error *error = script->outcome;
    if (error && error_matches(error, kind, cause)) return;
    char shown[SHOWN_CAUSE];
    wj_name_escape(cause, shown, sizeof shown);
    if (!error) wast_fail(script, "expected %s (%s), got %s", describe_kind(kind), shown, success);
    wast_fail(script, "expected %s (%s), got %s: %s", describe_kind(kind), shown,
              describe_kind(wj_error_get_kind(error)), wj_error_message(error));
}

static void check_module(wast_script *script, wj_error_kind kind) {
    bool instantiate = kind == WJ_ERROR_UNLINKABLE || kind == WJ_ERROR_TRAP;
    wast_try_module(script, instantiate);
    check_error(script, kind, instantiate ? "an instance" : "a valid module");
}

static void check_action_traps(wast_script *script) {
    wast_values results = run_action(script);
    check_error(script, WJ_ERROR_TRAP, script->outcome ? NULL : wast_show_values(script, results));
}

static void assert_malformed(wast_script *script) { check_module(script, WJ_ERROR_MALFORMED); }

static void assert_invalid(wast_script *script) { check_module(script, WJ_ERROR_INVALID); }

static void assert_unlinkable(wast_script *script) { check_module(script, WJ_ERROR_UNLINKABLE); }

static bool at_module(const wat_reader *reader) {
    return wat_at_form(reader, "module") || wat_at_form(reader, "component");
}

static void assert_trap(wast_script *script) {
    if (at_module(&script->reader))
        check_module(script, WJ_ERROR_TRAP);
    else
        check_action_traps(script);
}

static void assert_exhaustion(wast_script *script) {
    check_action_traps(script);
    if (wj_error_trap(script->outcome) != WJ_TRAP_STACK_OVERFLOW)
        wast_fail(script, "expected the stack to run out, got a trap: %s", wj_error_message(script->outcome));
}

static void assert_return(wast_script *script) {
    wast_values results = run_action(script);
    (results.component_func ? wast_check_component_result : wast_check_results)(script, results);
    wat_expect_close(&script->reader);
}

static void assert_exception(wast_script *script) {
    wast_values results = run_action(script);
    wat_expect_close(&script->reader);
    const wj_error *error = script->outcome;
    if (error && wj_error_get_kind(error) == WJ_ERROR_EXCEPTION) return;
    if (!error) wast_fail(script, "expected an exception, got %s", wast_show_values(script, results));
    wast_fail(script, "expected an exception, got %s: %s", describe_kind(wj_error_get_kind(error)),
              wj_error_message(error));
}

static void skip_custom(wast_script *script) {
    wat_fail(&script->reader, WJ_ERROR_UNSUPPORTED, WJ_NONE, "the command needs custom annotations, which wjit skips");
}

void wast_run_command(wast_script *script) {
    static const struct {
        const char *keyword;
        void (*run)(wast_script *script);
    } commands[] = {
        {"assert_return", assert_return},
        {"assert_trap", assert_trap},
        {"assert_uninstantiable", assert_trap},
        {"assert_exhaustion", assert_exhaustion},
        {"assert_exception", assert_exception},
        {"assert_malformed", assert_malformed},
        {"assert_invalid", assert_invalid},
        {"assert_unlinkable", assert_unlinkable},
        {"register", wast_run_register},
        {"thread", wast_run_thread},
        {"wait", wast_run_wait},
        {"assert_malformed_custom", skip_custom},
        {"assert_invalid_custom", skip_custom},
    };
    wat_reader *reader = &script->reader;
    for (size_t i = 0; i < sizeof commands / sizeof commands[0]; i++) {
        if (!wat_accept_form(reader, commands[i].keyword)) continue;
        commands[i].run(script);
        return;
    }
    if (at_module(reader)) {
        wast_run_module(script);
    } else if (wat_at_form(reader, "invoke") || wat_at_form(reader, "get")) {
        run_action(script);
        wast_require_success(script);
    } else {
        wat_fail_expected(reader, "a command such as '(module' or '(assert_return'");
    }
}
