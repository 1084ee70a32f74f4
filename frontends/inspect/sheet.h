/* Facts as tables, from which both the text and the JSON are printed. All is allocated in the sheet's arena. */
#ifndef WJIT_INSPECT_SHEET_H
#define WJIT_INSPECT_SHEET_H

#include <stdio.h>

#include <wjit/arena.h>
#include <wjit/wjit.h>

typedef enum wj_cell_kind { WJ_CELL_EMPTY, WJ_CELL_TEXT, WJ_CELL_NUMBER } wj_cell_kind;

typedef struct wj_cell {
    wj_cell_kind kind;
    const char *text; /* safe to print; a number has one too */
    uint64_t number;
} wj_cell;

/* In JSON, an array of objects; with no columns, a list; and with `is_single`, one row merged into the top. */
typedef struct wj_sheet_table {
    const char *key, *title;
    const char *const *columns;
    uint32_t column_count;
    bool is_single;
    WJ_ARRAY(wj_cell) cells; /* row by row */
} wj_sheet_table;

typedef struct wj_sheet {
    wj_arena arena;
    WJ_ARRAY(wj_sheet_table) tables;
} wj_sheet;

/* Starts a table, to which the cells that follow belong. `columns` ends in NULL, or is NULL. */
wj_sheet_table *wj_sheet_begin(wj_sheet *sheet, const char *key, const char *title, const char *const *columns);

void wj_sheet_name(wj_sheet *sheet, wj_name name);
void wj_sheet_text(wj_sheet *sheet, const char *text);
void wj_sheet_number(wj_sheet *sheet, uint64_t number);
void wj_sheet_gap(wj_sheet *sheet);

/* Runs `fill` in the sheet's arena, prints the sheet, and frees it. */
wj_error *wj_sheet_show(wj_sheet *sheet, void (*fill)(void *data), void *data, bool as_json, FILE *stream);

wj_error *wj_sheet_print_json(const wj_sheet *sheet, FILE *stream);

#endif
