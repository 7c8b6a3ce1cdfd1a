/* fetch.h: the rows that answer a query, from the archive that suits it. */
#pragma once

#include "fs/query/query.h"
#include "store/store.h"

/* Row i is stamped first + i * step, and covers the step that ends then. */
struct table {
    int64_t first, step; /* seconds */
    size_t rows;
    uint32_t columns;
    uint32_t *sources; /* the source of each column */
    double *cells;     /* rows * columns; NaN is unknown */
    enum function function;
};

/* The query's range, with the defaults filled in. */
int fetch_range(const struct query *query, usec last_update, usec now,
                usec *start, usec *end, struct error *err);

/* The sources that the query names, or else all. Returns how many. */
int fetch_columns(const struct query *query,
                  const struct definition *definition,
                  uint32_t sources[MAX_SOURCES], struct error *err);

/* Adds to `selection` the rows that fetch_table() will want; for use in a
 * store_select_fn, once for each query. */
int fetch_select(const struct query *query, usec now,
                 const struct definition *definition, const struct state *state,
                 struct selection *selection, struct error *err);

/* The rows with start < t <= end. EFBIG, at once, if there are too many. */
int fetch_table(const struct query *query, usec now, const struct image *image,
                struct table *out, struct error *err);

/* All three steps for one query. *image has the definition and state. */
int fetch_metric(struct store *store, struct node *node,
                 const struct query *query, usec now, struct image **image,
                 struct table *out, struct error *err);

/* The archive that RRDtool's fetch would read, or a negative errno. Times are
 * in seconds. */
int fetch_choose(const struct definition *definition, usec last_update,
                 enum function function, int64_t start, int64_t resolution,
                 struct error *err);

/* Leaves it zeroed. Fits AUTO(). */
void table_free(struct table *table);
