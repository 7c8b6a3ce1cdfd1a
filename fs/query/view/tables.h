/* tables.h: data, samples, summary and metrics, as SQLite's virtual tables. */
#pragma once

#include "fs/query/view/run.h"

/* Returns SQLite's code. */
int tables_add(sqlite3 *db, struct run *run);
