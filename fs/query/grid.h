/* grid.h: how time is cut into rows. Times are in seconds. */
#pragma once

#include <stdbool.h>

#include "store/base/zone.h"

enum period {
    PERIOD_FIXED, /* row n ends at n * step */
    PERIOD_DAY,
    PERIOD_WEEK, /* from Monday */
    PERIOD_MONTH,
    PERIOD_YEAR,
};

struct grid {
    int64_t step; /* of calendar rows, the average */
    enum period period;
    const struct zone *zone;
};

/* Sets step and period from "day", "week", "month" or "year". */
bool grid_parse_period(const char *name, struct grid *grid);
const char *grid_period_name(enum period period);

/* When row n ends. */
int64_t grid_end(const struct grid *grid, int64_t n);

/* The last row that has ended by `time`. */
int64_t grid_row(const struct grid *grid, int64_t time);

/* The widest fixed rows that cross no bound from `start` to `end`. */
int64_t grid_grain(const struct grid *grid, int64_t start, int64_t end);
