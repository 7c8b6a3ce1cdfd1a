/* data.h: what the renderers of tables share. */
#pragma once

#include "fs/query/fetch.h"

typedef int data_format_fn(const struct table *table, const struct query *query,
                           struct buf *out, struct error *err);

/* Has `make` give the request's table, and `format` add it. */
int data_render(const struct render_request *request, table_fn *make,
                data_format_fn *format, struct buf *out, struct error *err);

/* `null` for unknown. JSON has no word for infinity, but every parser reads
 * 1e999 as that. Writes at most DECIMAL_MAX bytes, and returns the end. */
char *data_json_number(char *at, double x);

/* Adds "step":300, or "step":"month". */
void data_json_step(struct buf *out, const struct table *table);
