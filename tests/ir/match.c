/* Matches check lines against a dump. A pattern matches any part of one line, and * in it stands for any text. */
#include <fnmatch.h>
#include <stdio.h>

#include "tests/ir/case.h"

typedef struct matcher {
    const test_case *test;
    const char *dump;
    WJ_ARRAY(const char *) lines;
} matcher;

/* The first matching line from `first` up to `end`, or else `end`. */
static uint32_t find_line(const matcher *m, const check *wanted, uint32_t first, uint32_t end) {
    size_t size = strlen(wanted->pattern) + sizeof "**";
    char *pattern = WJ_NEW(m->test->arena, char, size);
    snprintf(pattern, size, "*%s*", wanted->pattern);
    while (first < end && fnmatch(pattern, m->lines.items[first], 0) != 0) first++;
    return first;
}

static void check_count(const matcher *m, const check *wanted) {
    uint32_t count = 0, end = m->lines.count;
    for (uint32_t line = find_line(m, wanted, 0, end); line < end; line = find_line(m, wanted, line + 1, end)) count++;
    if (count != wanted->count)
        case_fail(m->test, wanted->line, "'%s' is on %u lines, not %u, of\n%s", wanted->pattern, count, wanted->count,
                  m->dump);
}

/* Applies the check-not lines among `count` checks to the dump's lines from `first` up to `end`. */
static void check_absent(const matcher *m, const check *checks, uint32_t count, uint32_t first, uint32_t end) {
    for (const check *wanted = checks; wanted < checks + count; wanted++)
        if (wanted->kind == CHECK_NOT_FOUND && find_line(m, wanted, first, end) < end)
            case_fail(m->test, wanted->line, "'%s' must not be here, but is, in\n%s", wanted->pattern, m->dump);
}

void case_match(const test_case *test, const case_function *function, const char *dump) {
    matcher m = {.test = test, .dump = dump};
    char *rest = memcpy(WJ_NEW(test->arena, char, strlen(dump) + 1), dump, strlen(dump) + 1);
    while (rest) WJ_PUSH(test->arena, m.lines, strsep(&rest, "\n"));

    const check *checks = function->checks.items;
    uint32_t line = 0, pending = 0;
    for (uint32_t i = 0; i < function->checks.count; i++) {
        if (checks[i].kind == CHECK_COUNT) check_count(&m, &checks[i]);
        if (checks[i].kind != CHECK_FOUND) continue;
        uint32_t found = find_line(&m, &checks[i], line, m.lines.count);
        if (found == m.lines.count)
            case_fail(test, checks[i].line, "'%s' is missing from\n%s", checks[i].pattern, dump);
        check_absent(&m, checks + pending, i - pending, line, found);
        line = found + 1;
        pending = i + 1;
    }
    check_absent(&m, checks + pending, function->checks.count - pending, line, m.lines.count);
}
