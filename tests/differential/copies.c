/* memory.copy and memory.fill, in and between all the memories, with the lengths that a compiler makes special: a small
 * constant, or a variable that is mostly the same. The two ranges often overlap, and may touch the memory's end. */
#include "generator.h"

enum { LONGEST = 72, FURTHEST = 20 /* between the starts of ranges that overlap */ };

static const char *length(generator *g, uint32_t usual, bool is_wide) {
    if (chance(g, 45)) return format(g, "(%s.const %u)", is_wide ? "i64" : "i32", usual);
    const char *other = chance(g, 50) ? format(g, "(i32.rem_u @I (i32.const %u))", usual + 1)
                                      : format(g, "(i32.const %u)", below(g, usual + 1));
    const char *test = chance(g, 50) ? seldom(g) : later_phase(g, NULL);
    /* The odd length is the shorter or the longer one. */
    const char *text =
        format(g, chance(g, 70) ? "(select %s (i32.const %u) %s)" : "(select %s (i32.const %u) (i32.eqz %s))", other,
               usual, test);
    if (!is_wide) return text;
    return format(g, takes_risk(g) ? "(i64.or (i64.extend_i32_u %s) (i64.const 0x100000000))" : "(i64.extend_i32_u %s)",
                  text);
}

/* With a risk, the range ends just past the memory, and then none of it may be written. */
static const char *range_start(generator *g, const memory_info *memory, uint32_t size) {
    return size > 0 && takes_risk(g) ? before_end(g, memory, size - 1) : any_place(g, memory, size);
}

const char *copy_or_fill(generator *g) {
    static const uint32_t common[] = {1, 2, 4, 8, 12, 16, 24, 32, 48, 64};
    const memory_info *to = any_memory(g), *from = chance(g, 70) ? to : any_memory(g);
    uint32_t size = chance(g, 50) ? ONE_OF(g, common) : below(g, LONGEST + 1), apart = below(g, FURTHEST + 1);
    bool fills = chance(g, 25), overlaps = !fills && from == to && chance(g, 60);
    const char *target = range_start(g, to, overlaps ? size + apart : size);
    const char *source = overlaps ? target : range_start(g, from, size);
    const char **later = chance(g, 50) ? &target : &source;
    if (overlaps) *later = plus(g, to, *later, apart);
    const char *count = length(g, size, strcmp(to->type, "i64") == 0 && (fills || from == to));
    const char *text =
        fills        ? format(g, "(memory.fill %s %s @I %s)", to->name, target, count)
        : from == to ? format(g, "(memory.copy %s %s %s %s %s)", to->name, to->name, target, source, count)
                     : format(g, "(memory.copy $%s $%s %s %s %s)", to->export, from->export, target, source, count);
    /* A store just before must reach the copy, and a load just after must see it. */
    const access_width *width = any_width(g);
    if (width->bytes > size) return text;
    uint32_t distance = below(g, size - width->bytes + 1);
    const char *load = see_load(g, to, width, target, distance);
    return format(g, "%s %s %s", chance(g, 70) ? store_at(g, from, width, source, distance) : load, text, load);
}
