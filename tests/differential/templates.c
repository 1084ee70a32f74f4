/* Turns templates into nodes, and keeps track of kinds and locals. */
#include <stdarg.h>

#include "generator.h"

const char *format(generator *g, const char *text, ...) {
    enum { USUAL_MOST = 1024 };
    char first_try[USUAL_MOST];
    va_list arguments;
    va_start(arguments, text);
    size_t size = (size_t)vsnprintf(first_try, sizeof first_try, text, arguments) + 1;
    va_end(arguments);
    char *formatted = WJ_NEW(g->arena, char, size);
    if (size <= sizeof first_try) return memcpy(formatted, first_try, size);
    va_start(arguments, text);
    (void)vsnprintf(formatted, size, text, arguments);
    va_end(arguments);
    return formatted;
}

node *plain(generator *g, char kind, const char *text) {
    node *made = WJ_NEW(g->arena, node, 1);
    *made = (node){.kind = kind, .text = text};
    return made;
}

void append_text(generator *g, node *parent, const char *text) { parent->text = format(g, "%s%s", parent->text, text); }

void append(generator *g, node *parent, node *child) {
    append_text(g, parent, "@");
    WJ_PUSH(g->arena, parent->children, child);
}

void declare(generator *g, const char *text) { append(g, g->module, plain(g, 'm', text)); }

/* ---- Kinds. */

wj_type type_of(char kind) {
    switch (kind) {
    case 'F': return WJ_F32;
    case 'D': return WJ_F64;
    case 'x':
    case 'y': return WJ_V128;
    case 'r': return WJ_FUNCREF;
    default: return wj_type_of_letter(kind);
    }
}

char exact_kind(char kind) { return kind == 'f' ? 'F' : kind == 'd' ? 'D' : kind == 'x' || kind == 'y' ? 'v' : kind; }

char any_kind(generator *g) { return g->kinds[below(g, (uint32_t)strlen(g->kinds))]; }

const char *holes(generator *g, const char *kinds) {
    const char *text = "";
    for (; *kinds; kinds++) text = format(g, "%s @%c", text, *kinds);
    return text;
}

const char *type_names(generator *g, const char *kinds) {
    const char *text = "";
    for (; *kinds; kinds++) text = format(g, "%s %s", text, wj_type_name(type_of(*kinds)));
    return text;
}

uint32_t find_kind(generator *g, const char *kinds, char kind) {
    uint32_t count = 0;
    for (uint32_t i = 0; kinds[i]; i++) count += kinds[i] == kind;
    if (count == 0) return WJ_NONE;
    uint32_t position = 0;
    for (uint32_t skipped = below(g, count); kinds[position] != kind || skipped-- > 0;) position++;
    return position;
}

uint32_t add_local(generator *g, char kind) {
    uint32_t local = (uint32_t)strlen(g->scope.locals);
    g->scope.locals[local] = kind;
    append(g, g->scope.declarations, plain(g, 'm', format(g, "(local $l%u %s)", local, wj_type_name(type_of(kind)))));
    return local;
}

const char *private_local(generator *g, const char *type) {
    const char *name = format(g, "$a%u", g->scope.next_name++);
    append(g, g->scope.declarations, plain(g, 'm', format(g, "(local %s %s)", name, type)));
    return name;
}

uint32_t any_local(generator *g, char kind) {
    uint32_t local = find_kind(g, g->scope.locals, kind);
    return local == WJ_NONE ? add_local(g, kind) : local;
}

/* ---- Templates. */

static node *fill_hole(generator *g, char letter, char subject) {
    switch (letter) {
    case 's': return statements(g);
    case 'c': return condition(g);
    case 'a': return address(g);
    case 'o': return object_expression(g);
    case 'A': return anyref_expression(g);
    case 'I': return leaf(g, 'i');
    case 'L': return leaf(g, 'l');
    case 't': return expression(g, subject);
    case 'k': return plain(g, subject, constant_text(g, subject));
    default: return expression(g, letter);
    }
}

node *expand(generator *g, char kind, char subject, const char *template) {
    enum { LONGEST_REPLACEMENT = 12 };
    WJ_ARRAY(char) text = {0};
    uint32_t locals[2] = {WJ_NONE, WJ_NONE}, depth = g->scope.depth;
    node *made = plain(g, kind, "");
    g->scope.depth -= depth > 0;
    g->scope.budget--;
    g->scope.cost += g->scope.repeats;
    WJ_RESERVE(g->arena, text, strlen(template) + LONGEST_REPLACEMENT);
    for (const char *next = template; *next; next++) {
        WJ_RESERVE(g->arena, text, LONGEST_REPLACEMENT);
        char *end = text.items + text.count;
        if (*next == '#') {
            text.count += (uint32_t)snprintf(end, LONGEST_REPLACEMENT, "%s", wj_type_name(type_of(subject)));
        } else if (*next == '^') {
            uint32_t *local = &locals[*++next == '2'];
            if (*local == WJ_NONE) *local = any_local(g, subject);
            text.count += (uint32_t)snprintf(end, LONGEST_REPLACEMENT, "$l%u", *local);
        } else {
            text.items[text.count++] = *next;
            if (*next != '@') continue;
            node *child = fill_hole(g, *++next, subject);
            WJ_PUSH(g->arena, made->children, child);
        }
    }
    WJ_PUSH(g->arena, text, '\0');
    made->text = text.items;
    g->scope.depth = depth;
    return made;
}
