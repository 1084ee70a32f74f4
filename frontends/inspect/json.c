/* Prints a sheet as one object of JSON. */
#include "core/profile/json.h"

#include "core/base/error.h"
#include "frontends/inspect/sheet.h"

static json_t *describe_cell(const wj_json *json, const wj_cell *cell) {
    if (cell->kind == WJ_CELL_NUMBER) return json->integer(wj_json_count(cell->number));
    return cell->kind == WJ_CELL_TEXT ? json->pack("s", cell->text) : json->pack("n");
}

static json_t *add_row(const wj_json *json, json_t *object, const wj_sheet_table *table, const wj_cell *row) {
    for (uint32_t i = 0; i < table->column_count; i++)
        object = wj_json_set(json, object, table->columns[i], describe_cell(json, &row[i]));
    return object;
}

static json_t *describe_rows(const wj_json *json, const wj_sheet_table *table) {
    json_t *rows = json->array();
    for (uint32_t i = 0; i < table->cells.count; i += table->columns ? table->column_count : 1) {
        const wj_cell *row = &table->cells.items[i];
        rows = wj_json_append(json, rows,
                              table->columns ? add_row(json, json->object(), table, row) : describe_cell(json, row));
    }
    return rows;
}

wj_error *wj_sheet_print_json(const wj_sheet *sheet, FILE *stream) {
    wj_json json;
    wj_error *error = wj_json_open(&json);
    if (error) return error;
    json_t *top = json.object();
    for (const wj_sheet_table *table = sheet->tables.items; table < sheet->tables.items + sheet->tables.count; table++)
        top = table->is_single ? add_row(&json, top, table, table->cells.items)
                               : wj_json_set(&json, top, table->key, describe_rows(&json, table));
    bool written = wj_json_write(&json, top, stream);
    fputc('\n', stream);
    return written || ferror(stream) ? NULL : wj_error_out_of_memory(); /* the stream's owner reports its faults */
}
