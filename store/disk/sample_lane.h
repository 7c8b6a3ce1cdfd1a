/* sample_lane.h: a metric's exact samples, in and out of their lane.
 *
 * The stream is a run of chunks, each padded to 8 bytes and followed by a
 * trailer with its size. A reader walks back from the end as far as the budget
 * reaches, so nothing has to be done to drop the oldest. */
#pragma once

#include "store/disk/row_lane.h"

/* Adds the samples and moves head->samples_end. Returns the bytes written, or a
 * negative errno. */
int64_t sample_lane_write(const struct file *file, const struct layout *layout,
                          struct head *head, const struct sample_log *samples,
                          struct error *err);

/* Adds those in (start, end] to `out`. */
int sample_lane_read(const struct file *file, const struct layout *layout,
                     const struct head *head, usec start, usec end,
                     struct sample_log *out, const struct salvage *salvage,
                     struct error *err);

/* Adds those of `from` that are in (start, end] to `out`. */
void sample_lane_select(const struct sample_log *from, uint32_t width,
                        usec start, usec end, struct sample_log *out);
