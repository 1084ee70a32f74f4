/* Writes a program's tree as text, with a line for each statement. */
#include <inttypes.h>
#include <math.h>

#include "program.h"

/* NOLINTNEXTLINE(misc-no-recursion): the generator bounds a tree's depth. */
static void print_node(FILE *file, const node *printed, int depth, bool with_stand_ins) {
    if ((printed->kind == 's' || printed->kind == 'm') && printed->text[strspn(printed->text, " ")] == '(')
        (void)fprintf(file, "\n%*s", depth, "");
    node *const *child = printed->children.items;
    for (const char *text = with_stand_ins && printed->stand_in ? printed->stand_in : printed->text; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (*text == '@')
            print_node(file, *child++, depth, with_stand_ins);
        else
            (void)putc_unlocked(*text, file);
    }
}

void print_module(FILE *file, const char *heading, const node *fields, bool with_stand_ins) {
    (void)fprintf(file, "(module%s", heading);
    print_node(file, fields, 1, with_stand_ins);
    (void)fputs(")\n", file);
}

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
