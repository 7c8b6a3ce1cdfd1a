/* event_rows.h: a table's cells, from a metric of events. */
#pragma once

#include "fs/query/table.h"
#include "store/series/image.h"

/* Fills the cells and the figures of a table whose columns are named. A cell is
 * unknown if any row in it is lost, or older than its archive keeps. Only the
 * figures are scaled. */
int event_rows_fill(const struct image *image, const struct plan *plan,
                    double scale, struct table *table, struct error *err);
