/* watch.h: a view's `follow`: the rows that come and go from run to run. A row
 * is known by its first column. One thread at a time. */
#pragma once

#include "fs/query/request.h"

/* Zeroed, it has seen no rows. */
struct watch {
    struct buf
        rows; /* of the last run: each a first column and a line of CSV */
};

/* Runs the view, and adds "- ROW" and "+ ROW" lines for what has changed. If it
 * fails, the watch stays as it was and nothing is added. Slow. */
int watch_advance(struct watch *watch, const struct render_request *request,
                  struct buf *out, struct error *err);

void watch_free(struct watch *watch);
