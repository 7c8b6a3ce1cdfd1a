/* fetch.h: the rows that answer a query, from the archive that suits it.
 *
 * A table that is passed in is zeroed, and is to be freed whatever the result.
 */
#pragma once

#include "fs/query/request.h"
#include "fs/query/table.h"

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

typedef int table_fn(const struct render_request *request, struct table *out,
                     struct error *err);

/* Reads the request's metric, and gives its table. */
table_fn fetch_metric;

/* Reads the request's metric with its exact samples in (start, end], and maybe
 * others near them. */
int fetch_samples(const struct render_request *request, usec start, usec end,
                  struct image **out, struct error *err);
