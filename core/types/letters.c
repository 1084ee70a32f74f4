/* Reads the host's types and signatures. The types of every open signature lie on one stack. */
#include "core/types/letters.h"

#include <string.h>

#include <wjit/ops.h>

#include "core/base/error.h"
#include "core/base/name.h"

enum {
    MAX_TYPES = 2000, /* as many parameters and results as a module's function may have */
    MAX_DEPTH = 64,   /* signatures within signatures */
    SHOWN_TEXT = 64,
};

/* Positions on the stack. `results` is WJ_NONE until the colon. */
typedef struct open_signature {
    uint32_t params, results;
} open_signature;

typedef struct letters {
    wj_signatures *signatures;
    uint32_t count, depth;
    bool is_out_of_memory;
    open_signature open[MAX_DEPTH];
    wj_type types[MAX_TYPES];
    wj_refinement refinements[MAX_TYPES];
} letters;

static wj_type type_of_letter(char letter) {
    if (letter == 'r') return WJ_FUNCREF;
    if (letter == 'x') return WJ_EXNREF;
    if (letter == 'a') return WJ_ANYREF;
    return letter == 'e' ? WJ_EXTERNREF : wj_type_of_letter(letter);
}

/* Takes the innermost signature off the stack. NULL if it has no colon, or without memory. */
static const wj_functype *close_signature(letters *read) {
    open_signature open = read->open[read->depth];
    if (open.results == WJ_NONE) return NULL;
    const wj_functype *type =
        wj_signatures_intern(read->signatures, read->types + open.params, open.results - open.params,
                             read->types + open.results, read->count - open.results, read->refinements + open.params);
    read->is_out_of_memory = !type;
    read->count = open.params;
    return type;
}

static bool follows(char previous, const char *allowed) { return previous && strchr(allowed, previous); }

static bool read_letter(letters *read, char previous, char letter) {
    switch (letter) {
    case ':':
        if (read->open[read->depth].results != WJ_NONE) return false;
        read->open[read->depth].results = read->count;
        return true;
    case '(':
        if (previous != 'r' || read->depth + 1 == MAX_DEPTH) return false;
        read->open[++read->depth] = (open_signature){read->count, WJ_NONE};
        return true;
    case ')': {
        const wj_functype *signature = read->depth > 0 ? close_signature(read) : NULL;
        if (!signature) return false;
        read->depth--;
        read->refinements[read->count - 1].signature = signature;
        return true;
    }
    case '0':
        if (!follows(previous, "rexa")) return false;
        read->refinements[read->count - 1].only_null = true;
        return true;
    case '!':
        if (!follows(previous, "rexa)0")) return false;
        read->refinements[read->count - 1].non_null = true;
        return true;
    default:
        if (read->count == MAX_TYPES || type_of_letter(letter) == WJ_VOID) return false;
        read->types[read->count] = type_of_letter(letter);
        read->refinements[read->count++] = (wj_refinement){0};
        return true;
    }
}

/* Leaves the outermost signature open. */
static bool read_letters(letters *read, wj_signatures *signatures, const char *text) {
    read->signatures = signatures;
    read->count = read->depth = 0;
    read->is_out_of_memory = false;
    read->open[0] = (open_signature){0, WJ_NONE};
    for (char previous = '\0'; *text; previous = *text++)
        if (!read_letter(read, previous, *text)) return false;
    return read->depth == 0;
}

static wj_error *refuse(const letters *read, const char *noun, const char *text, const char *expected) {
    if (read->is_out_of_memory) return wj_error_out_of_memory();
    char shown[SHOWN_TEXT];
    return wj_error_new(WJ_ERROR_USAGE, "bad %s \"%s\": expected %s, in the letters ilfdvrexa", noun,
                        wj_text_escape(text, shown, sizeof shown), expected);
}

wj_error *wj_signature_parse(wj_signatures *signatures, const char *text, const wj_functype **type) {
    letters read;
    *type = read_letters(&read, signatures, text) ? close_signature(&read) : NULL;
    return *type ? NULL : refuse(&read, "signature", text, "parameters, a colon and results");
}

wj_error *wj_type_parse(wj_signatures *signatures, const char *text, wj_type *type, wj_refinement *refinement) {
    letters read;
    if (!read_letters(&read, signatures, text) || read.count != 1 || read.open[0].results != WJ_NONE)
        return refuse(&read, "type", text, "one type");
    *type = read.types[0];
    *refinement = read.refinements[0];
    return NULL;
}
