/* Fills a sheet, and prints it as text. */
#include "frontends/inspect/sheet.h"

#include <ctype.h>
#include <inttypes.h>

#include "core/base/error.h"
#include "core/base/name.h"

enum { WIDEST_COLUMN = 40, MOST_COLUMNS = 8 }; /* a longer cell pushes only its own row aside */

wj_sheet_table *wj_sheet_begin(wj_sheet *sheet, const char *key, const char *title, const char *const *columns) {
    wj_sheet_table table = {.key = key, .title = title, .columns = columns};
    while (columns && columns[table.column_count]) table.column_count++;
    WJ_PUSH(&sheet->arena, sheet->tables, table);
    return &sheet->tables.items[sheet->tables.count - 1];
}

static void add_cell(wj_sheet *sheet, wj_cell cell) {
    wj_sheet_table *table = &sheet->tables.items[sheet->tables.count - 1];
    WJ_PUSH(&sheet->arena, table->cells, cell);
}

void wj_sheet_name(wj_sheet *sheet, wj_name name) {
    size_t capacity = name.size * strlen("\\xff") + 1;
    char *text = wj_name_escape(name, WJ_NEW(&sheet->arena, char, capacity), capacity);
    add_cell(sheet, (wj_cell){.kind = WJ_CELL_TEXT, .text = text});
}

void wj_sheet_text(wj_sheet *sheet, const char *text) { wj_sheet_name(sheet, wj_name_of(text)); }

void wj_sheet_number(wj_sheet *sheet, uint64_t number) {
    size_t capacity = sizeof "18446744073709551615";
    char *text = WJ_NEW(&sheet->arena, char, capacity);
    snprintf(text, capacity, "%" PRIu64, number);
    add_cell(sheet, (wj_cell){WJ_CELL_NUMBER, text, number});
}

void wj_sheet_gap(wj_sheet *sheet) { add_cell(sheet, (wj_cell){.kind = WJ_CELL_EMPTY, .text = "-"}); }

static int measure(const char *text) {
    int characters = 0;
    for (; *text && characters < WIDEST_COLUMN; text++) characters += (*text & 0xc0) != 0x80;
    return characters;
}

typedef struct column {
    int width;
    bool is_right_aligned;
} column;

static void print_cell(FILE *stream, const char *text, column shape, bool is_last) {
    int padding = shape.width - measure(text);
    fprintf(stream, "  %*s%s", shape.is_right_aligned ? padding : 0, "", text);
    if (is_last)
        fputc('\n', stream);
    else if (!shape.is_right_aligned)
        fprintf(stream, "%*s", padding, "");
}

static void print_rows(const wj_sheet_table *table, FILE *stream) {
    uint32_t count = table->column_count;
    column shapes[MOST_COLUMNS] = {0};
    for (uint32_t i = 0; i < count; i++) shapes[i].width = measure(table->columns[i]);
    for (uint32_t i = 0; i < table->cells.count; i++) {
        column *shape = &shapes[i % count];
        int width = measure(table->cells.items[i].text);
        if (width > shape->width) shape->width = width;
        shape->is_right_aligned |= table->cells.items[i].kind == WJ_CELL_NUMBER;
    }
    for (uint32_t i = 0; i < count; i++) {
        char heading[WIDEST_COLUMN] = "";
        for (size_t at = 0; table->columns[i][at]; at++) heading[at] = (char)toupper(table->columns[i][at]);
        print_cell(stream, heading, shapes[i], i + 1 == count);
    }
    for (uint32_t i = 0; i < table->cells.count; i++)
        print_cell(stream, table->cells.items[i].text, shapes[i % count], (i + 1) % count == 0);
}

static void print_table(const wj_sheet_table *table, FILE *stream) {
    if (table->column_count && table->cells.count) {
        fprintf(stream, "%s:\n", table->title);
        print_rows(table, stream);
        return;
    }
    fprintf(stream, "%s: %s", table->title, table->cells.count ? "" : "none");
    for (uint32_t i = 0; i < table->cells.count; i++)
        fprintf(stream, "%s%s", i ? ", " : "", table->cells.items[i].text);
    fputc('\n', stream);
}

wj_error *wj_sheet_show(wj_sheet *sheet, void (*fill)(void *data), void *data, bool as_json, FILE *stream) {
    wj_error *error = wj_arena_run(&sheet->arena, fill, data) ? NULL : wj_error_out_of_memory();
    if (!error && as_json) error = wj_sheet_print_json(sheet, stream);
    for (uint32_t i = 0; !error && !as_json && i < sheet->tables.count; i++) {
        if (i) fputc('\n', stream);
        print_table(&sheet->tables.items[i], stream);
    }
    wj_arena_free(&sheet->arena);
    return error;
}
