/* all.h: the metrics beneath a directory side by side, in one table. */
#pragma once

#include "fs/query/fetch.h"

/* As fetch_metric(), with a column for each source of each member, or what
 * `combine` and `top` make of those. */
table_fn all_table;
