/* The names of fields, cases, imports and exports, which must suit the bindings of any language.
 *
 *     label       words of one case, joined by hyphens      get-HTTP-2
 *     annotated   a function of a resource                  [constructor]file  [method]file.read  [static]file.open
 *     interface   namespace:package/label, and a version    wasi:io/streams@0.2.6
 */
#include "frontends/component/component.h"
#include "frontends/component/decoder.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
static bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

/* Takes what comes before `mark` from `*rest`, and the mark too. With no mark it takes all, and leaves NULL bytes. */
static wj_name split(wj_name *rest, char mark) {
    const char *found = rest->bytes ? memchr(rest->bytes, mark, rest->size) : NULL;
    wj_name first = {rest->bytes, found ? (size_t)(found - rest->bytes) : rest->size};
    *rest = found ? (wj_name){found + 1, rest->size - first.size - 1} : (wj_name){0};
    return first;
}

static bool accept_prefix(wj_name *name, const char *prefix) {
    size_t size = strlen(prefix);
    if (name->size < size || memcmp(name->bytes, prefix, size) != 0) return false;
    *name = (wj_name){name->bytes + size, name->size - size};
    return true;
}

static bool are_equal(wj_name a, wj_name b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

/* ---- Syntax. */

static bool is_label(wj_name rest, bool allows_upper) {
    if (rest.size == 0 || is_digit(rest.bytes[0])) return false;
    while (rest.bytes) {
        wj_name word = split(&rest, '-');
        bool has_lower = false, has_upper = false;
        for (size_t i = 0; i < word.size; i++) {
            char c = word.bytes[i];
            if (!is_digit(c) && !is_lower(c) && !is_upper(c)) return false;
            has_lower |= is_lower(c);
            has_upper |= is_upper(c);
        }
        if (word.size == 0 || (has_upper && (has_lower || !allows_upper))) return false;
    }
    return true;
}

typedef enum version_part { NUMBERS, PRERELEASE, BUILD } version_part;

/* Counts the identifiers between the dots, or returns 0 if one breaks the rules of semantic versioning. */
static size_t count_identifiers(wj_name rest, version_part part) {
    size_t count = 0;
    for (; rest.bytes; count++) {
        wj_name word = split(&rest, '.');
        bool is_number = true;
        for (size_t i = 0; i < word.size; i++) {
            char c = word.bytes[i];
            if (!is_digit(c) && (part == NUMBERS || !(is_lower(c) || is_upper(c) || c == '-'))) return 0;
            is_number &= is_digit(c);
        }
        if (word.size == 0 || (part != BUILD && is_number && word.size > 1 && word.bytes[0] == '0')) return 0;
    }
    return count;
}

static bool is_version(wj_name build) {
    wj_name prerelease = split(&build, '+'), numbers = split(&prerelease, '-');
    return count_identifiers(numbers, NUMBERS) == 3 &&
           (!prerelease.bytes || count_identifiers(prerelease, PRERELEASE)) &&
           (!build.bytes || count_identifiers(build, BUILD));
}

static bool is_interface_name(wj_name version) {
    wj_name label = split(&version, '@'), namespace = split(&label, ':'), package = split(&label, '/');
    return is_label(namespace, false) && is_label(package, false) && is_label(label, true) &&
           (!version.bytes || is_version(version));
}

/* Up to the first number of the version that is not 0. A prerelease is compatible with nothing else. */
static wj_name compatible_part(wj_name name) {
    wj_name version = name;
    split(&version, '@');
    version = split(&version, '+');
    if (!version.bytes || memchr(version.bytes, '-', version.size)) return name;
    wj_name number;
    do number = split(&version, '.');
    while (version.bytes && are_equal(number, (wj_name){"0", 1}));
    return (wj_name){name.bytes, (size_t)(number.bytes - name.bytes) + number.size};
}

bool wj_interfaces_are_compatible(wj_name first, wj_name second) {
    return are_equal(compatible_part(first), compatible_part(second));
}

static void require_label(cm_decoder *d, wj_name label) {
    if (!is_label(label, true)) cm_invalid(d, "\"%s\" is not in kebab case", cm_show_name(label));
}

/* ---- Uniqueness. */

/* `key` is what matters of `name`, whatever its case. */
static void require_unique(cm_decoder *d, cm_map *seen, wj_name key, wj_name name) {
    char *folded = WJ_NEW(&d->scratch, char, key.size);
    for (size_t i = 0; i < key.size; i++) folded[i] = is_upper(key.bytes[i]) ? key.bytes[i] - 'A' + 'a' : key.bytes[i];
    key.bytes = folded;
    if (cm_map_get(*seen, key)) cm_invalid(d, "the name \"%s\" conflicts with an earlier one", cm_show_name(name));
    cm_map_set(&d->scratch, seen, key, folded);
}

void cm_check_label(cm_decoder *d, cm_map *seen, wj_name label) {
    require_label(d, label);
    require_unique(d, seen, label, label);
}

/* ---- A resource's functions. */

static const cm_type *find_resource(cm_decoder *d, const cm_list *list, wj_name label, cm_entry function) {
    require_label(d, label);
    if (function.sort != CM_SORT_FUNC) cm_invalid(d, "only a function can be a constructor, a method or static");
    uintptr_t position = (uintptr_t)cm_map_get(list->positions, label);
    /* An instance that is made of existing things gives them no new names. */
    bool gives_names = list == &d->scope->imports || list == &d->scope->exports;
    if (!position || !gives_names || list->members.items[position - 1].type->kind != WJ_WIT_RESOURCE)
        cm_invalid(d, "no resource is called \"%s\" here", cm_show_name(label));
    return list->members.items[position - 1].type;
}

static bool is_handle(const cm_type *type, wj_wit_kind kind, const cm_type *resource) {
    return type && type->kind == kind && cm_part(type, 0) == resource;
}

static void check_constructor(cm_decoder *d, const cm_list *list, wj_name label, cm_entry function) {
    const cm_type *resource = find_resource(d, list, label, function), *made = cm_part(function.type, CM_RESULT);
    if (made && made->kind == WJ_WIT_RESULT) made = cm_part(made, 0);
    if (!is_handle(made, WJ_WIT_OWN, resource))
        cm_invalid(d, "the constructor of \"%s\" must return one, or a result of one", cm_show_name(label));
}

/* Returns what must be unique. One with its resource's name would clash with the constructor in many languages. */
static wj_name check_resource_function(cm_decoder *d, const cm_list *list, wj_name both, cm_entry function,
                                       bool is_method) {
    wj_name label = both, owner = split(&label, '.');
    if (!label.bytes) cm_invalid(d, "\"%s\" must be a resource's name, a dot and a label", cm_show_name(both));
    require_label(d, label);
    const cm_type *resource = find_resource(d, list, owner, function), *params = cm_part(function.type, CM_PARAMS);
    if (is_method && (params->count == 0 || !are_equal(params->members[0].name, (wj_name){"self", 4}) ||
                      !is_handle(cm_part(params, 0), WJ_WIT_BORROW, resource)))
        cm_invalid(d, "the first parameter of a method must be self: borrow<%s>", cm_show_name(owner));
    return owner.size == label.size && strncasecmp(owner.bytes, label.bytes, label.size) == 0 ? label : both;
}

void cm_check_extern_name(cm_decoder *d, cm_list *list, wj_name name, cm_entry entry) {
    wj_name rest = name, key = name;
    if (accept_prefix(&rest, "[constructor]"))
        check_constructor(d, list, rest, entry);
    else if (accept_prefix(&rest, "[method]"))
        key = check_resource_function(d, list, rest, entry, true);
    else if (accept_prefix(&rest, "[static]"))
        key = check_resource_function(d, list, rest, entry, false);
    else if (accept_prefix(&rest, "[async"))
        cm_refuse(d, "async functions");
    else if (!memchr(name.bytes, ':', name.size))
        require_label(d, name);
    else if (!is_interface_name(name))
        cm_invalid(d, "\"%s\" is not the name of an interface, as wasi:io/streams@0.2.0 is", cm_show_name(name));
    require_unique(d, &list->folded_names, key, name);
}
