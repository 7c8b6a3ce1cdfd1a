/* sheet_append.h: a table's rows, as samples of a metric that exists. */
#pragma once

#include "fs/formats/table/sheet.h"
#include "store/series/image.h"

struct sheet_append {
    const struct sheet *sheet;
    size_t first_row; /* those before it were stored at an earlier fsync */
    bool merge;       /* old rows fill in, and are not refused */
};

/* Checks the columns, and the rows from `row` on, as far as later rows could
 * not change their meaning. The sheet need not be settled. */
int sheet_append_foresee(const struct sheet_append *append, size_t row,
                         const struct definition *definition, usec last_sample,
                         struct error *err);

/* Checks a settled sheet. If some of it will not be kept, `warning` says so;
 * else its code is 0. */
int sheet_append_check(const struct sheet_append *append,
                       const struct definition *definition, usec last_sample,
                       struct error *warning, struct error *err);

/* Adds a checked sheet to a whole image, as a store_rewrite_fn. */
int sheet_append_apply(const struct sheet_append *append, struct image **image,
                       struct error *err);
