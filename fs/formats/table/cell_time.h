/* cell_time.h: a moment as people and spreadsheets spell it. */
#pragma once

#include "store/base/span.h"
#include "store/base/usec.h"

/* The two ways to read 01/02/2026. */
enum date_order {
    DAY_FIRST,
    MONTH_FIRST,
    DATE_ORDERS,
};

struct cell_time {
    /* What the clock showed, counted as if it were UTC; 0 if there is no such
     * date. A spelling that leaves no doubt gives the same in both orders. */
    usec readings[DATE_ORDERS];
    bool zoned; /* it names its zone, and the readings are in UTC */
    bool has_clock, dotted;
};

/* An epoch number, or a date with perhaps a time of day and a zone. `lead` is
 * 'd', 'm' or 'y' if it is known what dates begin with, and else 0. */
bool cell_time_parse(struct span text, char lead, struct cell_time *out);

/* The second of the day, if it is a time of day alone such as 13:05; else -1.
 */
int cell_time_of_day(struct span text);

/* What a heading such as "Time (UTC+1)" says of its column's zone. */
enum zone_hint {
    HINT_NONE,
    HINT_OFFSET,   /* *minutes east of UTC */
    HINT_DOUBTFUL, /* CET may or may not go on into summer time */
};
enum zone_hint cell_time_hint(struct span heading, int *minutes);
