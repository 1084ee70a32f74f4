/* Reads a test file. Each $name is first replaced by its function's index, so that the IR parser sees only numbers. */
#include "tests/ir/case.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/ir/pack.h"
#include "frontends/wasm/source.h"
#include "frontends/wat/wat.h"
#include "tests/ir/parse.h"

static const char SEPARATORS[] = " \t\r,()";

typedef struct reader {
    test_case *test;
    uint32_t line;
    char *rest; /* of the line, which is cut into words in place */
    uint32_t function_count;
} reader;

void case_fail(const test_case *test, uint32_t line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%u: ", test->path, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    wj_arena_abandon(test->arena);
}

static char *copy_text(wj_arena *arena, const char *text, size_t size) {
    return memcpy(WJ_NEW_ZEROED(arena, char, size + 1), text, size);
}

void case_expect(const test_case *test, uint32_t line, const char *context, wj_error *error) {
    if (!error) return;
    const char *message = copy_text(test->arena, wj_error_message(error), strlen(wj_error_message(error)));
    wj_error_free(error);
    case_fail(test, line, "%s: %s", context, message);
}

/* ---- Names. */

static size_t name_size(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_') size++;
    return size;
}

static const char *next_line(const char *at) {
    at += strcspn(at, "\n");
    return *at ? at + 1 : at;
}

static bool starts_function(const char *line) { return strncmp(line, "function ", strlen("function ")) == 0; }

static void list_functions(test_case *test, const char *text) {
    uint32_t line = 1;
    for (const char *at = text; *at; at = next_line(at), line++) {
        if (!starts_function(at)) continue;
        const char *name = at + strlen("function ");
        if (*name++ != '$' || name_size(name) == 0) case_fail(test, line, "a function needs a $name");
        WJ_PUSH(test->arena, test->functions,
                (case_function){.name = copy_text(test->arena, name, name_size(name)), .line = line});
    }
}

/* WJ_NONE if there is no such function. */
static uint32_t find_function(const test_case *test, const char *name, size_t size) {
    for (uint32_t i = 0; i < test->functions.count; i++)
        if (strncmp(test->functions.items[i].name, name, size) == 0 && !test->functions.items[i].name[size]) return i;
    return WJ_NONE;
}

static char *replace_names(const test_case *test, const char *text) {
    WJ_ARRAY(char) replaced = {0};
    while (*text) {
        uint32_t function = *text == '$' ? find_function(test, text + 1, name_size(text + 1)) : WJ_NONE;
        if (function == WJ_NONE) {
            WJ_PUSH(test->arena, replaced, *text++);
            continue;
        }
        WJ_RESERVE(test->arena, replaced, sizeof "4294967295");
        replaced.count += sprintf(replaced.items + replaced.count, "%u", function);
        text += 1 + name_size(text + 1);
    }
    WJ_PUSH(test->arena, replaced, '\0');
    return replaced.items;
}

/* ---- Words. */

static bool has_word(reader *r) {
    r->rest += strspn(r->rest, SEPARATORS);
    return *r->rest != '\0';
}

static bool take(reader *r, const char *word) {
    if (!has_word(r) || strcspn(r->rest, SEPARATORS) != strlen(word) || strncmp(r->rest, word, strlen(word)) != 0)
        return false;
    r->rest += strlen(word);
    return true;
}

static const char *read_rest(reader *r) {
    char *text = r->rest + strspn(r->rest, " \t"), *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1])) *--end = '\0';
    if (end == text) case_fail(r->test, r->line, "the line ends too soon");
    r->rest = end;
    return text;
}

static wj_val read_value(reader *r, wj_type type) {
    size_t size = has_word(r) ? strcspn(r->rest, SEPARATORS) : 0;
    uint64_t bits = 0;
    if (type > WJ_F64 || size == 0 || !wj_wat_parse_number(r->rest, size, type, &bits))
        case_fail(r->test, r->line, "expected a number of type %s, found '%.*s'", wj_type_name(type), (int)size,
                  r->rest);
    r->rest += size;
    return (wj_val){.type = type, .i64 = (int64_t)bits};
}

static uint32_t read_u32(reader *r) { return (uint32_t)read_value(r, WJ_I32).i32; }

/* WJ_VOID if no type comes next. */
static wj_type take_type(reader *r) {
    for (int type = WJ_I32; type <= WJ_ANYREF; type++)
        if (take(r, wj_type_name(type))) return type;
    return WJ_VOID;
}

/* ---- Lines. */

static void read_type(reader *r) {
    WJ_ARRAY(wj_type) types = {0};
    WJ_RESERVE(r->test->arena, types, 1);
    for (wj_type type; (type = take_type(r)) != WJ_VOID;) WJ_PUSH(r->test->arena, types, type);
    uint32_t params = types.count;
    if (take(r, "->"))
        for (wj_type type; (type = take_type(r)) != WJ_VOID;) WJ_PUSH(r->test->arena, types, type);
    WJ_PUSH(r->test->arena, r->test->types,
            wj_ir_signature(types.items, params, types.items + params, types.count - params));
}

static void read_tag(reader *r) {
    uint32_t type = read_u32(r);
    if (type >= r->test->types.count) case_fail(r->test, r->line, "type %u is not defined here", type);
    WJ_PUSH(r->test->arena, r->test->tags, type);
}

static void read_memory(reader *r) {
    wj_limits limits = {.min = read_u32(r)};
    limits.has_max = has_word(r);
    if (limits.has_max) limits.max = read_u32(r);
    WJ_PUSH(r->test->arena, r->test->memories, limits);
}

static void read_global(reader *r) {
    case_global global = {.is_mutable = take(r, "mut")};
    global.value = read_value(r, take_type(r));
    WJ_PUSH(r->test->arena, r->test->globals, global);
}

static uint32_t read_function_index(reader *r, uint32_t count) {
    uint32_t function = read_u32(r);
    if (function >= count) case_fail(r->test, r->line, "function %u is not defined here", function);
    return function;
}

static void read_table(reader *r) {
    case_table table = {.may_change = take(r, "mut")};
    while (has_word(r))
        WJ_PUSH(r->test->arena, table.functions,
                take(r, "null") ? WJ_NONE : read_function_index(r, r->test->functions.count));
    WJ_PUSH(r->test->arena, r->test->tables, table);
}

static const wj_val *read_values(reader *r, const wj_type *types, uint32_t count) {
    wj_val *values = WJ_NEW(r->test->arena, wj_val, count);
    for (uint32_t i = 0; i < count; i++) values[i] = read_value(r, types[i]);
    return values;
}

static case_call read_call(reader *r, bool has_outcome) {
    case_call call = {.line = r->line, .function = read_function_index(r, r->function_count)};
    const wj_functype *type = r->test->functions.items[call.function].ir->type;
    call.args = read_values(r, type->params, type->param_count);
    if (!has_outcome) return call;
    if (!take(r, "->") && type->result_count) case_fail(r->test, r->line, "expected -> and the results");
    if (take(r, "trap"))
        call.trap = read_rest(r);
    else
        call.results = read_values(r, type->results, type->result_count);
    return call;
}

static void read_check(reader *r, check_kind kind) {
    if (r->function_count == 0) case_fail(r->test, r->line, "a check belongs after its function");
    check wanted = {.kind = kind, .line = r->line, .count = kind == CHECK_COUNT ? read_u32(r) : 0};
    wanted.pattern = read_rest(r);
    WJ_PUSH(r->test->arena, r->test->functions.items[r->function_count - 1].checks, wanted);
}

static void read_line(reader *r) {
    test_case *test = r->test;
    if (take(r, "type"))
        read_type(r);
    else if (take(r, "tag"))
        read_tag(r);
    else if (take(r, "memory"))
        read_memory(r);
    else if (take(r, "global"))
        read_global(r);
    else if (take(r, "table"))
        read_table(r);
    else if (take(r, "option"))
        WJ_PUSH(test->arena, test->options, read_rest(r));
    else if (take(r, "warm"))
        WJ_PUSH(test->arena, test->warm_ups, read_call(r, false));
    else if (take(r, "run"))
        WJ_PUSH(test->arena, test->runs, read_call(r, true));
    else if (take(r, "check"))
        read_check(r, CHECK_FOUND);
    else if (take(r, "check-not"))
        read_check(r, CHECK_NOT_FOUND);
    else if (take(r, "check-count"))
        read_check(r, CHECK_COUNT);
    if (has_word(r)) case_fail(test, r->line, "unexpected '%s'", r->rest);
}

/* Gives each value and each slot a home of its own. */
static void assign_homes(wj_arena *arena, wj_ir *ir) {
    uint32_t *homes = WJ_NEW_NONE(arena, uint32_t, ir->inst_count);
    wj_frame_slot *slots = WJ_NEW(arena, wj_frame_slot, ir->slot_count);
    for (uint32_t i = 0; i < ir->inst_count; i++) {
        if (ir->insts[i].type == WJ_VOID || wj_inst_is_constant(&ir->insts[i])) continue;
        homes[i] = ir->home_count;
        ir->home_count += wj_type_slots(ir->insts[i].type);
    }
    for (uint32_t i = 0; i < ir->slot_count; i++) {
        slots[i] = (wj_frame_slot){ir->home_count, ir->slots[i].type};
        ir->home_count += wj_type_slots(slots[i].type);
    }
    ir->homes = homes;
    ir->slots = slots;
}

static void read_function(reader *r, const char *text, const char **at) {
    case_function *function = &r->test->functions.items[r->function_count];
    case_expect(r->test, r->line, function->name, wj_ir_parse(text, at, &function->ir));
    if (function->ir->function != r->function_count++) case_fail(r->test, r->line, "$%s is taken", function->name);
    if (!function->ir->homes) assign_homes(r->test->arena, function->ir);
    case_expect(r->test, r->line, function->name, wj_ir_verify(function->ir, NULL));
}

void case_read(test_case *test) {
    wj_source source;
    case_expect(test, 1, "the test", wj_source_read(test->path, &source));
    const char *text = copy_text(test->arena, (const char *)source.bytes, source.size);
    wj_source_free(source);
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
    list_functions(test, text);
    text = replace_names(test, text);

    reader r = {.test = test, .line = 1};
    for (const char *at = text, *start = text; *at; start = at) {
        if (starts_function(at)) {
            read_function(&r, text, &at);
        } else {
            r.rest = copy_text(test->arena, at, strcspn(at, ";\n"));
            read_line(&r);
            at = next_line(at);
        }
        for (; start < at; start++) r.line += *start == '\n';
    }
    WJ_PUSH(test->arena, test->options, NULL);
    if (test->runs.count == 0) case_fail(test, 1, "the test has no run line");
}
