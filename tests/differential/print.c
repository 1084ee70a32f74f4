/* Writes a program's tree as text, with a line for each statement. */
#include <inttypes.h>
#include <math.h>

#include "program.h"

/* NOLINTNEXTLINE(misc-no-recursion): the generator bounds a tree's depth. */
static void print_node(FILE *file, const node *printed, int depth) {
    if ((printed->kind == 's' || printed->kind == 'm') && printed->text[strspn(printed->text, " ")] == '(')
        (void)fprintf(file, "\n%*s", depth, "");
    node *const *child = printed->children.items;
    for (const char *text = printed->text; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (*text == '@')
            print_node(file, *child++, depth);
        else
            (void)putc_unlocked(*text, file);
    }
}

void print_module(FILE *file, const program *printed) { print_node(file, printed->module, 0); }

void print_value(FILE *file, wj_val value) {
    const wj_v128 *bits = &value.v128;
    (void)fprintf(file, "(%s.const ", wj_type_name(value.type));
    if (value.type == WJ_I32)
        (void)fprintf(file, "%" PRId32 ")", value.i32);
    else if (value.type == WJ_I64)
        (void)fprintf(file, "%" PRId64 ")", value.i64);
    else if (value.type == WJ_V128)
        (void)fprintf(file, "i64x2 %#" PRIx64 " %#" PRIx64 ")", bits->u64[0], bits->u64[1]);
    else if (value.type == WJ_F32 && isnan(value.f32))
        (void)fprintf(file, "%snan:%#" PRIx32 ")", value.i32 < 0 ? "-" : "", bits->u32[0] & 0x7fffff);
    else if (value.type == WJ_F64 && isnan(value.f64))
        (void)fprintf(file, "%snan:%#" PRIx64 ")", value.i64 < 0 ? "-" : "", bits->u64[0] & 0xfffffffffffff);
    else
        (void)fprintf(file, "%a)", value.type == WJ_F32 ? value.f32 : value.f64);
}
