/* trace.h: one source over one range, reduced to what a picture can show.
 *
 * A *column* is a whole number of rows, about two pixels wide. It keeps their
 * extremes beside their mean, so that no spike is lost among many rows. */
#pragma once

#include <math.h>

#include "fs/query/graph_data.h"

/* NaN at both ends is empty. */
struct interval {
    double low, high;
};

#define INTERVAL_EMPTY ((struct interval){ NAN, NAN })

/* A NaN changes nothing. */
static inline void interval_take(struct interval *interval, double value)
{
    if (value < interval->low || isnan(interval->low))
        interval->low = value;
    if (value > interval->high || isnan(interval->high))
        interval->high = value;
}

struct column {
    int64_t start, end; /* seconds */
    double value;       /* NaN is a gap */
    struct interval range, expected;
    bool failed;
};

/* An exact sample, as the rate that a row would have had. */
struct dot {
    usec time;
    double value;
};

struct trace {
    char *name, *unit; /* printable; the unit may be "" */
    char source[MAX_SOURCE_NAME + 1];
    usec fresh_until; /* when the heartbeat of its last sample ends */

    bool of_percentiles; /* its ranges are those, and no extremes */
    int64_t width;       /* of most columns, in seconds */
    size_t count;
    struct column *columns;

    size_t dot_count;
    struct dot *dots;

    double last, min, average, max; /* NaN if nothing is known */
};

/* Fills in the columns and figures from one column of the tables. */
int trace_fill(struct trace *trace, const struct graph_data *data,
               uint32_t column, struct error *err);

/* Adds dots, after trace_fill(), to the traces of all columns of the tables,
 * or of the first `count`. */
int trace_add_dots(struct trace *traces, size_t count,
                   const struct graph_data *data, struct error *err);

/* Widens `extent` to all the finite values that the trace shows. */
void trace_extent(const struct trace *trace, struct interval *extent);

void trace_free(struct trace *trace);
