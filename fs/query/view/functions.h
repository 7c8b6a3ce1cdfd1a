/* functions.h: the functions that a view has beside SQLite's own. */
#pragma once

#include "fs/query/view/run.h"

/* Returns SQLite's code. */
int functions_add(sqlite3 *db, struct run *run);

/* Frees what they have kept in the run. */
void functions_forget(struct run *run);
