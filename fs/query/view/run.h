/* run.h: what the parts of one run of SQL share. */
#pragma once

#include <sqlite3.h>

#include "fs/query/view/budget.h"
#include "fs/query/view/view.h"
#include "store/base/hash_table.h"

struct run {
    const struct render_request *request; /* NULL if it is only checked */
    struct query query; /* with a range; the step is 0 unless it was named */
    struct grid grid;   /* the run's step */
    struct answer *answer;
    struct budget budget;
    bool declaring;   /* one of our own tables, which needs no leave */
    struct error err; /* of a table, which SQLite has no words for */

    struct hash_table idle_scans; /* to be used again by a join */
    int64_t idle_bytes;
    struct hash_table labelled; /* definitions by path, for label() */
};

/* The step for a range that names none. */
int64_t run_default_step(usec start, usec end);

/* A reference to the directory at a path from the root, or NULL if there is
 * none that the reader can get to. */
struct node *run_find(const struct run *run, const char *path, size_t length);

/* Whether a directory lies within the part of the mount that the reader is
 * given. */
bool run_reaches(const struct run *run, const struct node *node);

/* Makes a copy of the text the call's result. A length of -1 is all of it. */
void run_give_text(sqlite3_context *call, const char *text, int length);
