/* An in-memory database: a flat profile over hundreds of warm functions. */
#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static int open_no_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out) {
    return SQLITE_CANTOPEN;
}

static int no_randomness(sqlite3_vfs *vfs, int size, char *out) { return 0; }

int sqlite3_os_init(void) {
    static sqlite3_vfs vfs = {
        .iVersion = 1, .mxPathname = 64, .zName = "none", .xOpen = open_no_file, .xRandomness = no_randomness};
    return sqlite3_vfs_register(&vfs, 1);
}

int sqlite3_os_end(void) { return SQLITE_OK; }

static int print_row(void *unused, int count, char **values, char **names) {
    for (int i = 0; i < count; i++) printf("%s%c", values[i], i + 1 < count ? '|' : '\n');
    return 0;
}

int main(int argc, char **argv) {
    char *sql = sqlite3_mprintf(
        "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INT, price REAL, note TEXT);"
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)"
        " INSERT INTO orders SELECT i, i * 7919 %% 5003, i * 31 %% 997 / 4.0,"
        " printf('item-%%x', i * 2654435761 %% 1000003) FROM n;"
        "CREATE INDEX by_note ON orders(note);"
        "CREATE TABLE totals AS SELECT customer, sum(price) AS total FROM orders GROUP BY customer;"
        "SELECT count(*), sum(total) FROM orders JOIN totals USING (customer) WHERE note LIKE '%%a%%';"
        "UPDATE orders SET note = upper(note) WHERE id %% 3 = 0;"
        "DELETE FROM orders WHERE id %% 5 = 0;"
        "SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY customer ORDER BY price) AS r FROM orders);"
        "SELECT count(DISTINCT note), sum(length(json_object('id', id, 'note', note))) FROM orders;",
        1000 * (argc > 1 ? atoi(argv[1]) : 1));
    sqlite3 *db;
    if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, sql, print_row, NULL, NULL)) {
        fprintf(stderr, "%s\n", sqlite3_errmsg(db));
        return 1;
    }
    return 0;
}
