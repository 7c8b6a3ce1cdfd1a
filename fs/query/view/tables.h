/* tables.h: data, samples, summary and metrics, as SQLite's virtual tables. */
#pragma once

#include "fs/query/view/run.h"

/* Returns SQLite's code. */
int tables_add(sqlite3 *db, struct run *run);

/* Frees what they have kept in the run, once the connection is closed. */
void tables_forget(struct run *run);
