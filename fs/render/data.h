/* data.h: what the renderers of tables share. */
#pragma once

#include "fs/query/table.h"

/* `null` for unknown. JSON has no word for infinity, but every parser reads
 * 1e999 as that. Writes at most DECIMAL_MAX bytes, and returns the end. */
char *data_json_number(char *at, double x);

/* Adds "step":300, or "step":"month". */
void data_json_step(struct buf *out, const struct table *table);
