/* forward_metric.h: the history of one metric of a mount, value by value. */
#pragma once

#include "fs/ctl/original.h"
#include "fs/net/forward/record.h"

struct history {
    struct original original; /* its rows, and its definition */
    struct buf times;         /* of usec: its exact samples */
    struct buf readings;      /* of double: each input of each of those */
};

/* Fills a zeroed history, which is to be freed after a failure too. */
int history_read(const char *directory, struct history *out, struct error *err);

void history_free(struct history *history); /* fits AUTO() */

typedef int history_fn(void *context, usec time,
                       const struct record_value *value, struct error *err);

/* Gives each series in order of time, at each time from the finest that the
 * metric still has. A row is a gauge's value at its end, so for a counter it is
 * a rate, in another series than the readings. */
int history_tell(const struct history *history, history_fn *take, void *context,
                 struct error *err);
