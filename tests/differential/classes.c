/* Random hierarchies of classes, with method tables as a compiler of such a language would make them; and the arrays,
 * tables and globals that objects live in. A peer declares the same types, so that they are equal across modules. */
#include "generator.h"

const storage STORAGES[STORAGE_COUNT] = {
    {"i8", 'i', true},         {"i16", 'i', true},     {"i32", 'i', false},
    {"i64", 'l', false},       {"anyref", 'A', false}, {"(ref null $c0)", 'o', false},
    {"externref", 'E', false}, {"f32", 'F', false},    {"f64", 'D', false},
    {"v128", 'v', false},
};

uint32_t any_storage(generator *g) { return below(g, STORAGE_COUNT - (!g->has_floats ? 3 : !g->has_vectors)); }

/* The first class has its method table, a link to another object, and a number. */
void choose_classes(generator *g) {
    bool is_chain = chance(g, 15); /* deeper than a type lists its supertypes in line */
    g->class_count = is_chain ? MOST_CLASSES : 2 + below(g, MOST_CLASSES - 4);
    g->grouped_count = 1 + below(g, g->class_count);
    g->classes[0] = (object_class){.field_count = 2, .fields = {{LINK_STORAGE, true}, {I32_STORAGE, true}}};
    for (uint32_t i = 1; i < g->class_count; i++) {
        uint32_t parent = is_chain && chance(g, 90) ? i - 1 : below(g, i);
        object_class *made = &g->classes[i];
        g->classes[parent].is_final = false;
        *made = g->classes[parent];
        made->parent = parent;
        made->is_final = chance(g, 70);
        for (uint32_t added = below(g, 4); added > 0 && made->field_count < MOST_FIELDS; added--) {
            made->fields[made->field_count].storage = any_storage(g);
            made->fields[made->field_count++].is_mutable = chance(g, 60);
        }
    }
}

static const char *class_type(generator *g, uint32_t index) {
    const object_class *declared = &g->classes[index];
    const char *fields = "(field (ref $table))";
    for (uint32_t i = 0; i < declared->field_count; i++) {
        const char *type = STORAGES[declared->fields[i].storage].type;
        fields = format(g, declared->fields[i].is_mutable ? "%s (field (mut %s))" : "%s (field %s)", fields, type);
    }
    return format(g, " (type $c%u (sub %s%s (struct %s)))", index, declared->is_final ? "final " : "",
                  index ? format(g, "$c%u", declared->parent) : "", fields);
}

static void declare_types(generator *g) {
    const char *group = "(type $method (sub (func (param (ref null $c0) i32) (result i32)))) "
                        "(type $table (struct (field (ref $method)) (field anyref)))";
    for (uint32_t i = 0; i < g->grouped_count; i++) group = format(g, "%s%s", group, class_type(g, i));
    declare(g, format(g, "(rec %s)", group));
    for (uint32_t i = g->grouped_count; i < g->class_count; i++) declare(g, class_type(g, i));
    declare(g, "(type $loose_method (sub final $method (func (param (ref null struct) i32) (result i32))))");
    for (uint32_t i = 0; i < STORAGE_COUNT; i++)
        declare(g, format(g, "(type $array%u (array (mut %s)))", i, STORAGES[i].type));
    declare(g, "(type $list (array anyref))");
}

/* One may also make an object, and leave it in the receiver. */
static void declare_method(generator *g, uint32_t index) {
    g->scope = (scope){.locals = "i", .declarations = plain(g, 'k', ""), .repeats = 1};
    const char *own = format(g, "(ref.cast (ref null $c%u) (local.get $this))", index), *body = "";
    for (uint32_t steps = below(g, 3); steps > 0; steps--) body = format(g, "%s %s", body, touch_field(g, index, own));
    if (chance(g, 30)) body = format(g, "%s (struct.set $c0 1 %s %s)", body, own, new_object(g, any_class(g)));
    const char *type = chance(g, 30) ? "(type $loose_method) (param $this (ref null struct))"
                                     : "(type $method) (param $this (ref null $c0))";
    node *made = plain(g, 'm', format(g, "(func $m%u %s (param $l0 i32) (result i32) (local $seen i64)", index, type));
    append(g, made, g->scope.declarations);
    start_objects(g, made);
    append(g, made, expand(g, 's', 'i', body));
    append_text(
        g, made,
        format(g, "(i32.add (i32.wrap_i64 (local.get $seen)) (i32.mul (local.get $l0) (i32.const %u))))", index));
    append(g, g->module, made);
}

/* The class itself, or one that it inherits from. */
static uint32_t method_owner(generator *g, uint32_t index) {
    while (index > 0 && chance(g, 30)) index = g->classes[index].parent;
    return index;
}

/* Its second field is the table of an interface. A few are mutable, so that nothing is known of them. */
static void declare_table(generator *g, uint32_t index) {
    const char *inner =
        format(g, "(struct.new $table (ref.func $m%u) (ref.i31 (i32.const 1)))", method_owner(g, index));
    if (index > 0 && !g->has_loose_table[g->classes[index].parent] && chance(g, 30))
        inner = format(g, "(global.get $table%u)", g->classes[index].parent);
    uint32_t owner = method_owner(g, index);
    g->has_loose_table[index] = index > 0 && chance(g, 10);
    declare(g, format(g, "(global $table%u %s (struct.new $table (ref.func $m%u) %s))", index,
                      g->has_loose_table[index] ? "(mut (ref $table))" : "(ref $table)", owner, inner));
}

static const char *constant_of(generator *g, char kind) {
    if (kind == 'o') return "(global.get $first)";
    if (kind == 'A') return "(array.new_fixed $list 2 (ref.i31 (i32.const -3)) (global.get $first))";
    return kind == 'E' ? "(extern.convert_any (ref.i31 (i32.const 9)))" : constant_text(g, kind);
}

static void declare_homes(generator *g) {
    declare(g, "(global $first (ref $c0) (struct.new $c0 (global.get $table0) (ref.null none) (i32.const 1)))");
    declare(g, "(global $latest (mut (ref null $c0)) (struct.new $c0 (global.get $table0) (global.get $first) "
               "(i32.const 2)))");
    declare_shared(g, "table", "objects", format(g, "%u anyref", OBJECT_SLOTS), "");
    for (uint32_t i = 0; i < STORAGE_COUNT; i++) {
        char kind = STORAGES[i].kind;
        if (kind == 'v' ? !g->has_vectors : (kind == 'F' || kind == 'D') && !g->has_floats) continue;
        declare(g, format(g, "(global $array%u (mut (ref $array%u)) (array.new $array%u %s (i32.const %u)))", i, i, i,
                          constant_of(g, kind), LEAST_ELEMENTS));
    }
    declare(g, format(g,
                      "(elem $anys anyref (item %s) (item (ref.null none)) (item %s) (item (struct.new_default "
                      "$empty)))",
                      constant_of(g, 'A'), constant_of(g, 'o')));
    declare(g, "(type $empty (struct (field i8) (field anyref) (field i64)))");
    declare(g, "(table $methods funcref (elem $m0 $m1))");
    declare(g, "(tag $thrown (param i32 (ref null $c0)))");
}

/* $digest tells what any reference is. For an object it follows a few links, which may go round in a cycle. */
static void declare_helpers(generator *g) {
    declare(g, "(func $or_first (param $any anyref) (result (ref $c0)) (block $no (result anyref) (return "
               "(br_on_cast_fail $no anyref (ref $c0) (local.get $any)))) (drop) (global.get $first))");
    declare(g,
            "(func $digest (param $any anyref) (result i32) (local $sum i32) (local $steps i32) (local $at (ref null "
            "$c0)) (if (ref.test (ref i31) (local.get $any)) (then (return (i31.get_s (ref.cast i31ref (local.get "
            "$any)))))) (if (ref.test (ref array) (local.get $any)) (then (return (array.len (ref.cast arrayref "
            "(local.get $any)))))) (if (i32.eqz (ref.test (ref $c0) (local.get $any))) (then (return (i32.sub "
            "(ref.is_null (local.get $any)) (i32.const 7))))) (local.set $at (ref.cast (ref $c0) (local.get $any))) "
            "(block $end (loop $next (local.set $sum (i32.add (i32.mul (local.get $sum) (i32.const 31)) (struct.get "
            "$c0 2 (local.get $at)))) (local.set $at (br_on_null $end (struct.get $c0 1 (local.get $at)))) (br_if "
            "$next (i32.lt_u (local.tee $steps (i32.add (local.get $steps) (i32.const 1))) (i32.const 4))))) "
            "(local.get $sum))");
    declare(g,
            "(func $throw_if (param $if i32) (param $object (ref null $c0)) (if (local.get $if) (then (throw $thrown "
            "(local.get $if) (local.get $object)))))");
}

void declare_classes(generator *g) {
    declare_types(g);
    for (uint32_t i = 0; i < g->class_count; i++) declare_table(g, i);
    declare_homes(g);
    declare_helpers(g);
    for (uint32_t i = 0; i < g->class_count; i++) declare_method(g, i);
}
