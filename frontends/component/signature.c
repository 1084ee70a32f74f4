/* Checks a type that a component imports against the WIT that the host gave for it.
 *
 * A host function gets its arguments in the types that the guest declared, so this is what lets it trust their shape.
 * The text is never turned into types: it is read once, beside the guest's type, and the first difference ends it. */
#include "frontends/component/runtime.h"

typedef struct reader {
    const char *at;
    cm_host_item host; /* whose text it is */
    const cm_instance *instance;
    uint32_t names_open; /* one inside another, which a type that names itself would make endless */
} reader;

static wj_name read_word(reader *r) {
    while (*r->at == ' ' || *r->at == '\n' || *r->at == '%') r->at++;
    const char *start = r->at;
    /* Setting bit 5 makes a capital a small letter. */
    while (((*r->at | 0x20) >= 'a' && (*r->at | 0x20) <= 'z') || (*r->at >= '0' && *r->at <= '9') ||
           (*r->at == '-' && r->at[1] != '>'))
        r->at++;
    return (wj_name){start, (size_t)(r->at - start)};
}

static bool accept(reader *r, char mark) {
    while (*r->at == ' ' || *r->at == '\n') r->at++;
    if (*r->at != mark) return false;
    r->at += mark != '\0';
    return true;
}

static bool accept_label(reader *r, wj_name label) {
    wj_name word = read_word(r);
    return word.size == label.size && memcmp(word.bytes, label.bytes, label.size) == 0;
}

static bool matches(reader *r, const cm_type *type);

/* What follows a member's label, if it has one. */
static bool member_matches(reader *r, wj_wit_kind kind, const wj_wit_member *member) {
    if (kind == WJ_WIT_FUNC) {
        const char *start = r->at;
        read_word(r);
        if (!accept(r, ':')) r->at = start;
    }
    if (kind == WJ_WIT_FUNC || kind == WJ_WIT_TUPLE) return matches(r, member->type);
    if (!accept_label(r, member->name)) return false;
    if (kind == WJ_WIT_RECORD) return accept(r, ':') && matches(r, member->type);
    return !member->type || (accept(r, '(') && matches(r, member->type) && accept(r, ')'));
}

static bool members_match(reader *r, wj_wit_kind kind, const cm_type *type, const char *brackets) {
    if (!accept(r, brackets[0])) return false;
    for (uint32_t i = 0; i < type->count; i++)
        if ((i > 0 && !accept(r, ',')) || !member_matches(r, kind, &type->members[i])) return false;
    accept(r, ',');
    return accept(r, brackets[1]);
}

static bool argument_matches(reader *r, const cm_type *type) {
    return accept(r, '<') && matches(r, type) && accept(r, '>');
}

static bool result_matches(reader *r, const cm_type *ok, const cm_type *error) {
    if (!error) return !ok || argument_matches(r, ok);
    return accept(r, '<') && (ok ? matches(r, ok) : accept(r, '_')) && accept(r, ',') && matches(r, error) &&
           accept(r, '>');
}

static bool structure_matches(reader *r, const cm_type *type) {
    switch (type->kind) {
    case WJ_WIT_BYTES:
    case WJ_WIT_LIST:
    case WJ_WIT_OWN:
    case WJ_WIT_BORROW: return argument_matches(r, cm_part(type, 0));
    case WJ_WIT_OPTION: return argument_matches(r, cm_part(type, 1));
    case WJ_WIT_RESULT: return result_matches(r, cm_part(type, 0), cm_part(type, 1));
    case WJ_WIT_TUPLE: return members_match(r, type->kind, type, "<>");
    case WJ_WIT_RECORD:
    case WJ_WIT_VARIANT:
    case WJ_WIT_ENUM:
    case WJ_WIT_FLAGS: return members_match(r, type->kind, type, "{}");
    case WJ_WIT_FUNC:
        if (!members_match(r, type->kind, cm_part(type, CM_PARAMS), "()")) return false;
        return !cm_part(type, CM_RESULT) || (accept(r, '-') && accept(r, '>') && matches(r, cm_part(type, CM_RESULT)));
    default: return true;
    }
}

static bool item_matches(reader r, const cm_type *type) {
    r.at = r.host.item->type;
    if (strcmp(r.at, "resource") != 0) return r.names_open < CM_MAX_DEPTH && matches(&r, type) && accept(&r, '\0');
    /* A resource's bare name means an own handle. */
    if (type->kind == WJ_WIT_OWN) type = cm_part(type, 0);
    const cm_resource *resource = type->kind == WJ_WIT_RESOURCE ? cm_resource_in(r.instance, type) : NULL;
    return resource && resource->host.item == r.host.item && resource->host.data == r.host.data;
}

static bool matches(reader *r, const cm_type *type) {
    wj_name word = read_word(r);
    const char *keyword = cm_kind_word(type->kind == WJ_WIT_BYTES ? WJ_WIT_LIST : type->kind);
    if (type->kind != WJ_WIT_RESOURCE && word.size == strlen(keyword) && memcmp(word.bytes, keyword, word.size) == 0)
        return structure_matches(r, type);
    reader named = {.instance = r->instance, .names_open = r->names_open + 1};
    if (word.size) named.host = cm_find_host_type(r->instance->store, r->host, word);
    return named.host.item && item_matches(named, type);
}

bool cm_host_item_has_type(cm_host_item host, const cm_instance *instance, const cm_type *type) {
    return item_matches((reader){.host = host, .instance = instance}, type);
}
