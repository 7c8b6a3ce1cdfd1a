/* data.h: the rows of a table, as text. */
#pragma once

#include "fs/query/fetch.h"
#include "fs/render/render.h"

typedef int data_format_fn(const struct query *query,
                           const struct definition *definition,
                           const struct table *table, struct buf *out,
                           struct error *err);

/* Fetches the table that answers the request, and has `format` add it. */
int data_render(const struct render_request *request, data_format_fn *format,
                struct buf *out, struct error *err);

/* A line for each row; the caller has added the header. */
int data_csv(const struct table *table, bool iso_time, struct buf *out,
             struct error *err);

/* `null` for unknown. JSON has no word for infinity, but every parser reads
 * 1e999 as that. Writes at most DECIMAL_MAX bytes, and returns the end. */
char *data_json_number(char *at, double x);
