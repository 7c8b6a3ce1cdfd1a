/* cell_time.h: a moment as people and spreadsheets spell it. */
#pragma once

#include "store/base/error.h"
#include "store/base/span.h"
#include "store/base/usec.h"

/* The two ways to read 01/02/2026. */
enum date_order {
    DAY_FIRST,
    MONTH_FIRST,
    DATE_ORDERS,
};

/* A spelling that leaves no doubt gives the same in both orders. `earlier` and
 * `later` differ only in the hour that the local clock repeats. */
struct cell_time {
    usec earlier[DATE_ORDERS], later[DATE_ORDERS]; /* 0: no such date */
};

/* Epoch numbers, or a date with perhaps a time of day and a zone, without
 * which it is local time. Succeeds if it is a moment in either order. */
int cell_time_parse(struct span text, struct cell_time *out, struct error *err);

/* Whether it is a time of day alone, such as 13:05 or 1:05:00 PM. */
bool cell_is_time_of_day(struct span text);
