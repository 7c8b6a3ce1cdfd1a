/* sample_lane.h: a metric's exact samples, in and out of their lane.
 *
 * The stream is a run of chunks, each padded to 8 bytes and followed by a
 * trailer with its size. A reader walks back from the end as far as the budget
 * reaches, so nothing has to be done to drop the oldest.
 *
 * Nothing in it ever changes. Old samples and corrections are added at its end
 * too, in chunks marked as *late*, and count instead of any earlier sample of
 * their time. The stream may begin with the metric's origin, so that a reader
 * who gets that far knows that no sample has been dropped. */
#pragma once

#include "store/disk/row_lane.h"

/* Adds the image's samples, the amended ones too, and moves head->samples_end.
 * Returns the bytes written, or a negative errno. */
int64_t sample_lane_write(const struct file *file, const struct layout *layout,
                          struct head *head, const struct image *image,
                          struct error *err);

/* Adds those in (start, end] to the image, the late ones as amendments, and
 * sets its origin and late_bytes. Returns 1 if the samples reach back to
 * `start` or to the origin, 0 if not, or a negative errno. */
int sample_lane_read(const struct file *file, const struct layout *layout,
                     const struct head *head, usec start, usec end,
                     struct image *image, const struct salvage *salvage,
                     struct error *err);

/* Adds those at `in` that are in (start, end] to `out`. True if there was an
 * earlier one. */
bool sample_lane_select(struct cursor in, uint32_t width, usec start, usec end,
                        struct sample_log *out);
