/* figures.h: what summary.json tells of a column. */
#pragma once

#include "fs/query/table.h"

int figures_of(const struct table *table, uint32_t column, struct figures *out,
               struct error *err);

/* The average alone. */
double figures_average(const struct table *table, uint32_t column);

/* The least of x that `percent` of them do not exceed. Reorders x, which has at
 * least one number and no NaN. */
double figures_percentile(double *x, size_t count, double percent);
