/* Code that makes, links, casts and calls objects, and that works on arrays. Whatever it reads goes into $seen. */
#include "generator.h"

uint32_t any_class(generator *g) { return below(g, g->class_count); }

static const char *object_local(generator *g) { return format(g, "$o%u", below(g, OBJECT_LOCALS)); }
static const char *local_object(generator *g) { return format(g, "(local.get %s)", object_local(g)); }
static const char *object_slot(generator *g) { return format(g, "(i32.rem_u @I (i32.const %u))", OBJECT_SLOTS); }

/* The hole for a value of a storage's kind, and the way to see one. */

static const char *value_of(generator *g, char kind) {
    return kind == 'E' ? "(extern.convert_any @A)" : format(g, "@%c", kind);
}

static const char *see_value(generator *g, char kind, const char *value) {
    if (kind == 'E') value = format(g, "(any.convert_extern %s)", value);
    return strchr("oAE", kind) ? see(g, 'i', format(g, "(call $digest %s)", value)) : see(g, kind, value);
}

static const char *sign_suffix(generator *g, const storage *stored) {
    return !stored->is_packed ? "" : chance(g, 50) ? "_s" : "_u";
}

const char *new_object(generator *g, uint32_t index) {
    const object_class *made = &g->classes[index];
    const char *text = format(g, "(struct.new $c%u (global.get $table%u)", index, index);
    for (uint32_t i = 0; i < made->field_count; i++)
        text = format(g, "%s %s", text, value_of(g, STORAGES[made->fields[i].storage].kind));
    return format(g, "%s)", text);
}

/* A field is named by the class that has it, or by any subclass on the way down. */
const char *touch_field(generator *g, uint32_t index, const char *object) {
    uint32_t field = below(g, g->classes[index].field_count);
    while (index > 0 && field < g->classes[g->classes[index].parent].field_count && chance(g, 50))
        index = g->classes[index].parent;
    const storage *stored = &STORAGES[g->classes[index].fields[field].storage];
    const char *text = "";
    if (g->classes[index].fields[field].is_mutable && chance(g, 55))
        text = format(g, "(struct.set $c%u %u %s %s)", index, field + 1, object, value_of(g, stored->kind));
    if (text[0] && chance(g, 50)) return text;
    const char *read = format(g, "(struct.get%s $c%u %u %s)", sign_suffix(g, stored), index, field + 1, object);
    return format(g, "%s %s", text, see_value(g, stored->kind, read));
}

/* ---- Expressions. */

node *object_expression(generator *g) {
    if (takes_risk(g)) return plain(g, 'o', "(ref.null none)");
    if (g->scope.depth == 0 || g->scope.budget <= 0 || chance(g, 35))
        return plain(g, 'o', chance(g, 85) ? local_object(g) : "(global.get $latest)");
    const char *text = NULL;
    switch (below(g, 10)) {
    case 0: text = "(select (result (ref null $c0)) @o @o @c)"; break;
    case 1: text = "(if (result (ref null $c0)) @c (then @o) (else @o))"; break;
    case 2: text = "(call $or_first (struct.get $c0 1 @o))"; break;
    case 3: text = "(call $or_first @A)"; break;
    case 4: text = format(g, "(local.tee %s (ref.as_non_null @o))", object_local(g)); break;
    default: text = new_object(g, any_class(g));
    }
    return expand(g, 'o', 'i', text);
}

node *anyref_expression(generator *g) {
    static const char *const leaves[] = {"(ref.null none)", "(ref.i31 @I)", "(global.get $array2)", "@o", "@o"};
    static const char *const others[] = {
        "(ref.i31 @i)",
        "(struct.get $c0 1 @o)",
        "(any.convert_extern (extern.convert_any @A))",
        "(array.new_fixed $list 2 @A @A)",
        "(array.get $list (array.new $list @A (i32.const 3)) (i32.and @I (i32.const 1)))",
        "(if (result anyref) @c (then @A) (else @A))",
        "(if (result anyref) @c (then (ref.null none)) (else @o))",
        "(struct.new_default $empty)",
    };
    if (chance(g, 20)) return expand(g, 'A', 'i', format(g, "(table.get $objects %s)", object_slot(g)));
    bool is_leaf = g->scope.depth == 0 || g->scope.budget <= 0 || chance(g, 50);
    return expand(g, 'A', 'i', is_leaf ? ONE_OF(g, leaves) : ONE_OF(g, others));
}

/* ---- Statements. Each of these gives a template. */

static const char *assignment(generator *g) {
    const char *local = object_local(g);
    switch (below(g, 6)) {
    case 0: return "(global.set $latest @o)";
    case 1: return format(g, "(table.set $objects %s @A)", object_slot(g));
    case 2: return "(struct.set $c0 1 @o @o)";
    case 3: return format(g, "(struct.set $c0 1 (local.get %s) (local.get %s))", local, local);
    default: return format(g, "(local.set %s @o)", local);
    }
}

static const char *checked_access(generator *g) {
    uint32_t index = any_class(g);
    const char *own = private_local(g, format(g, "(ref null $c%u)", index)), *object = local_object(g);
    const char *work = touch_field(g, index, format(g, "(local.get %s)", own));
    const char *cast = format(g, "(local.set %s (ref.cast (ref%s $c%u) %s)) %s", own, chance(g, 50) ? " null" : "",
                              index, object, work);
    if (below(g, 1000) < 2 * g->risk) return cast;
    if (chance(g, 50)) return format(g, "(if (ref.test (ref $c%u) %s) (then %s))", index, object, cast);
    if (chance(g, 50))
        return format(
            g,
            "(block (drop (block (result anyref) (local.set %s (br_on_cast_fail 0 anyref (ref $c%u) @A)) %s (br 1))))",
            own, index, work);
    return format(
        g, "(block (local.set %s (block (result (ref $c%u)) (drop (br_on_cast 0 anyref (ref $c%u) @A)) (br 1))) %s)",
        own, index, index, work);
}

static const char *any_heap_type(generator *g) {
    static const char *const names[] = {"any", "eq", "i31", "struct", "array", "none", "$list", "$array2", "$empty"};
    return chance(g, 50) ? ONE_OF(g, names) : format(g, "$c%u", any_class(g));
}

static const char *any_reference_type(generator *g) {
    const char *heap_type = any_heap_type(g);
    return format(g, "(ref%s %s)", chance(g, 40) ? " null" : "", heap_type);
}

/* The second test comes where the first has passed, or has failed, which may settle it. */
static const char *tests(generator *g) {
    const char *any = private_local(g, "anyref"), *first = any_reference_type(g);
    const char *second = see(g, 'i', format(g, "(ref.test %s (local.get %s))", any_reference_type(g), any));
    const char *cast = format(g, "(drop (ref.cast %s (local.get %s)))", first, any);
    return format(g, "(local.set %s @A) %s (if (ref.test %s (local.get %s)) (then %s %s) (else %s %s))", any,
                  takes_risk(g) ? cast : "", first, any, cast, second, second, see(g, 'i', "(i32.const 5)"));
}

static const char *observation(generator *g) {
    static const char *const values[] = {
        "(ref.eq @o @o)",
        "(ref.eq (ref.cast eqref @A) (ref.cast eqref @A))",
        "(ref.eq (struct.get $c0 0 @o) (global.get $table1))",
        "(ref.is_null @A)",
        "(call $digest @A)",
        "(call $digest @o)",
        "(i31.get_u (ref.i31 @i))",
        "(i31.get_s (ref.i31 @i))",
        "(ref.test (ref $loose_method) (struct.get $table 0 (struct.get $c0 0 @o)))",
        "(ref.test (ref null $method) (select (result funcref) (ref.func $m1) @r @c))",
        "(ref.test (ref null noextern) (extern.convert_any @A))",
    };
    return see(g, 'i', takes_risk(g) ? "(i31.get_u (ref.cast i31ref @A))" : ONE_OF(g, values));
}

static const char *method_call_on(generator *g, const char *object) {
    const char *table = format(g, "(struct.get $c0 0 %s)", object);
    if (chance(g, 40)) table = format(g, "(ref.cast (ref $table) (struct.get $table 1 %s))", table);
    return see(g, 'i', format(g, "(call_ref $method %s @I (struct.get $table 0 %s))", object, table));
}

static const char *method_call(generator *g) {
    if (chance(g, 90)) return method_call_on(g, local_object(g));
    return see(g, 'i',
               format(g, "(call_indirect $methods (type $method) @o @I %s)",
                      takes_risk(g) ? "(i32.const 1)" : "(i32.const 0)"));
}

/* An object that is used across other statements, and that escapes on some paths or on none. */
static const char *short_life(generator *g) {
    static const char *const escapes[] = {"(global.set $latest %s)", "(struct.set $c0 1 @o %s)", "(local.set $o0 %s)",
                                          "(drop (call $digest %s))"};
    uint32_t index = any_class(g);
    const char *own = private_local(g, format(g, "(ref null $c%u)", index));
    const char *object = format(g, "(local.get %s)", own), *made = new_object(g, index);
    const char *text = format(g, "(local.set %s %s)", own, made);
    if (chance(g, 25))
        text = format(g, "(local.set %s (if (result (ref $c%u)) @c (then %s) (else %s)))", own, index, made, made);
    for (uint32_t steps = 1 + below(g, 5); steps > 0; steps--) {
        uint32_t choice = below(g, 10);
        const char *step = choice < 5   ? touch_field(g, index, object)
                           : choice < 7 ? "@s"
                           : choice < 8 ? method_call_on(g, object)
                                        : format(g, ONE_OF(g, escapes), object);
        if (chance(g, 35)) step = format(g, "(if %s (then %s))", chance(g, 50) ? "@c" : seldom(g), step);
        if (choice < 5 && chance(g, 20)) {
            const char *rounds = private_local(g, "i32");
            step = format(g,
                          "(local.set %s (i32.const 3)) (loop %s (br_if 0 (local.tee %s (i32.sub (local.get %s) "
                          "(i32.const 1)))))",
                          rounds, touch_field(g, index, object), rounds, rounds);
        }
        text = format(g, "%s %s", text, step);
    }
    return text;
}

/* Two names that may be one object. */
static const char *aliased_fields(generator *g) {
    const char *first = local_object(g), *second = local_object(g);
    const char *read = see(g, 'i', format(g, "(struct.get $c0 2 %s)", first));
    const char *write = chance(g, 25) ? "@s" : format(g, "(struct.set $c0 2 %s @i)", second);
    return format(g, "%s %s %s", read, chance(g, 30) ? format(g, "(if @c (then %s))", write) : write, read);
}

static const char *thrown_object(generator *g) {
    const char *caught = format(g, "(local.set %s) (drop)", object_local(g));
    if (g->has_legacy_exceptions) return format(g, "(try (do (call $throw_if @c @o)) (catch $thrown %s))", caught);
    return format(
        g, "(block (block (result i32 (ref null $c0)) (try_table (catch $thrown 0) (call $throw_if @c @o)) (br 1)) %s)",
        caught);
}

/* ---- Arrays. Those in the globals have at least LEAST_ELEMENTS. */

static const char *array_position(generator *g) {
    if (takes_risk(g)) return "(i32.sub (i32.and @i (i32.const 15)) (i32.const 2))";
    return chance(g, 40) ? format(g, "(i32.const %u)", below(g, 4)) : "(i32.and @I (i32.const 3))";
}

/* From a few bytes to several blocks of the heap. */
static const char *new_array(generator *g, uint32_t index) {
    static const uint32_t masks[] = {0, 0, 7, 63, 63, 1023, 4095};
    const storage *stored = &STORAGES[index];
    const char *length =
        format(g, "(i32.add (i32.and @I (i32.const %u)) (i32.const %u))", ONE_OF(g, masks), LEAST_ELEMENTS);
    if (chance(g, 30)) length = format(g, "(i32.const %u)", LEAST_ELEMENTS + below(g, 30));
    if (!strchr("oAE", stored->kind) && chance(g, 25))
        return format(g, "(array.new_data $array%u $bytes %s (i32.const %u))", index, array_position(g),
                      LEAST_ELEMENTS);
    if (chance(g, 40)) return format(g, "(array.new_default $array%u %s)", index, length);
    return format(g, "(array.new $array%u %s %s)", index, value_of(g, stored->kind), length);
}

static const char *array_write(generator *g, uint32_t index, const char *array) {
    char kind = STORAGES[index].kind;
    const char *to = array_position(g), *from = array_position(g), *count = array_position(g);
    switch (below(g, 8)) {
    case 0: return format(g, "(global.set $array%u %s)", index, new_array(g, index));
    case 1: return format(g, "(array.fill $array%u %s %s %s %s)", index, array, to, value_of(g, kind), count);
    case 2:
        return format(g, "(array.copy $array%u $array%u %s %s %s %s %s)", index, index, array, to, array, from, count);
    case 3:
        return format(g, "(array.copy $array%u $array%u %s %s %s %s %s)", index, index, array, to, new_array(g, index),
                      from, count);
    case 4:
        if (kind == 'A')
            return format(g, "(array.init_elem $array%u $anys %s %s (i32.const 0) %s)", index, array, to, count);
        if (kind == 'o' || kind == 'E')
            return "(table.set $objects (i32.const 0) (array.new_elem $list $anys (i32.const 1) (i32.const 3)))";
        return format(g, "(array.init_data $array%u $bytes %s %s %s %s)", index, array, to, from, count);
    default: return format(g, "(array.set $array%u %s %s %s)", index, array, to, value_of(g, kind));
    }
}

static const char *array_work(generator *g) {
    uint32_t index = any_storage(g);
    const storage *stored = &STORAGES[index];
    const char *array = takes_risk(g) ? "(ref.null none)" : format(g, "(global.get $array%u)", index);
    const char *position = array_position(g);
    const char *read = see_value(
        g, stored->kind, format(g, "(array.get%s $array%u %s %s)", sign_suffix(g, stored), index, array, position));
    const char *write = array_write(g, index, array);
    return format(g, "%s %s %s", chance(g, 50) ? read : "", write, read);
}

node *object_statement(generator *g) {
    enum { SIZE = 6 }; /* as if it had so many nodes */
    static const char *(*const makers[])(generator *) = {
        assignment,  assignment, assignment, checked_access, checked_access, tests,          observation,  method_call,
        method_call, short_life, short_life, array_work,     array_work,     aliased_fields, thrown_object};
    const char *text = ONE_OF(g, makers)(g);
    g->scope.budget -= SIZE / 2;
    g->scope.cost += SIZE * g->scope.repeats;
    return expand(g, 's', 'i', format(g, "%s" KEEP_SEEN, text));
}

void start_objects(generator *g, node *body) {
    for (uint32_t i = 0; i < OBJECT_LOCALS; i++) {
        const char *slot = format(g, "(call $or_first (table.get $objects (i32.const %u)))", below(g, OBJECT_SLOTS));
        append(g, g->scope.declarations, plain(g, 'm', format(g, "(local $o%u (ref null $c0))", i)));
        append(
            g, body,
            plain(g, 's',
                  format(g, "(local.set $o%u %s)", i, chance(g, 50) ? slot : "(call $or_first (global.get $latest))")));
    }
}

void finish_objects(generator *g, node *body) {
    for (uint32_t i = 0; i < OBJECT_LOCALS; i++)
        if (chance(g, 70))
            append(g, body,
                   expand(g, 's', 'i', format(g, "%s" KEEP_SEEN, see_value(g, 'o', format(g, "(local.get $o%u)", i)))));
}
