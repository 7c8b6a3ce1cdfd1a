/* batch.h: from records to the body of a request.
 *
 * A *point* is one value of one series. Once arranged, a series' points are
 * neighbours, in order of time, with at most one in each millisecond. */
#pragma once

#include "fs/net/forward/record.h"

struct batch;

/* Points first to end, without end. */
struct batch_part {
    size_t first, end;
};

/* Values that were left out. */
struct batch_losses {
    uint64_t crowded;  /* into the millisecond of another */
    uint64_t unusable; /* senseless, too large, or there was no memory */
};

struct batch *batch_new(void);        /* NULL without memory */
void batch_free(struct batch *batch); /* takes NULL */

/* Empties the batch. `instance` must last until it is arranged. */
void batch_reset(struct batch *batch, const char *instance);

/* Fits queue_take(). */
void batch_add(void *context, const struct record *record);

/* Returns the whole of it. */
struct batch_part batch_arrange(struct batch *batch,
                                struct batch_losses *losses);

bool batch_is_one_series(const struct batch *batch, struct batch_part part);

/* Where to cut two or more points in two: between series, if there are two. */
size_t batch_middle(const struct batch *batch, struct batch_part part);

/* Replaces the content of `out` with compressed protobuf. */
int batch_encode(const struct batch *batch, struct batch_part part,
                 struct buf *out, struct error *err);
