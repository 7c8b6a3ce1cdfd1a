/* place.h: a cursor in one of a view's tables. These are methods of SQLite's
 * virtual tables, and return its codes. */
#pragma once

#include "fs/query/view/batches.h"

enum data_column {
    DATA_TIME,
    DATA_PATH,
    DATA_SOURCE,
    DATA_VALUE,
};

struct table_kind {
    const char *name, *schema;
    int path, source, options; /* columns; `options` is the last */
    batches_fn *load;          /* NULL for `data` */
};

int place_open(struct run *run, const struct table_kind *kind,
               sqlite3_vtab_cursor **out);
int place_close(sqlite3_vtab_cursor *cursor);

/* `letters` has one of a scan's key for each of the values. */
int place_begin(sqlite3_vtab_cursor *cursor, int by_time, const char *letters,
                int count, sqlite3_value **values);
int place_advance(sqlite3_vtab_cursor *cursor);
int place_has_ended(sqlite3_vtab_cursor *cursor);
int place_give(sqlite3_vtab_cursor *cursor, sqlite3_context *call, int column);

/* Frees the scans that closed cursors have left in the run. */
void place_forget_scans(struct run *run);
