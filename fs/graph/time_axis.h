/* time_axis.h: the time axis: ticks on round local times, and dates as text. */
#pragma once

#include <stdbool.h>

#include "store/base/buf.h"
#include "store/base/usec.h"
#include "store/base/zone.h"

enum {
    TIME_AXIS_MAX_TICKS = 64
};

struct time_tick {
    int64_t time; /* seconds */
    bool major;   /* a date among hours, or a year among months */
    char label[16];
};

/* Fills in the ticks from start to end (seconds), where there is room for
 * `most` labels of the longest kind. Returns how many. */
size_t time_axis_ticks(const struct zone *zone, int64_t start, int64_t end,
                       int most, struct time_tick ticks[TIME_AXIS_MAX_TICKS]);

/* "Dec 24, 2026 06:23 – Dec 25 06:23 UTC", or the dates alone if it is long. */
void time_axis_format_range(struct buf *out, const struct zone *zone,
                            int64_t start, int64_t end);
