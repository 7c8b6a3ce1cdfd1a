/* all.h: the metrics beneath a directory side by side, in one table. */
#pragma once

#include "fs/query/fetch.h"

/* As fetch_metric(), with a column for each source of each member. */
int all_table(const struct render_request *request, struct table *out,
              struct error *err);
