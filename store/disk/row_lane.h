/* row_lane.h: an archive's rows, in and out of its lane. */
#pragma once

#include "store/disk/head.h"

/* The oldest row that the file holds of a metric last updated at that time. */
int64_t row_lane_oldest_on_disk(const struct layout *layout,
                                const struct head *head, uint32_t archive,
                                usec last_update);

/* Writes a ring that ends with the newest row. The file must have the rows
 * before it. Returns the bytes written, or a negative errno. */
int64_t row_lane_write(const struct file *file, const struct layout *layout,
                       const struct head *head, uint32_t archive,
                       const struct ring *ring, usec last_update,
                       struct error *err);

/* Told of each run of damaged rows, or of damaged exact samples, which is then
 * passed over. `lane` is as for layout_lane(); the times are seconds, and mean
 * (start, end]. To stop, it sets the error and returns it. */
struct salvage {
    int (*damaged)(void *context, const struct definition *definition,
                   uint32_t lane, int64_t start, int64_t end,
                   struct error *err);
    void *context;
};

/* Reads `count` rows from `first` on into `cells`. */
int row_lane_read(const struct file *file, const struct layout *layout,
                  const struct head *head, uint32_t archive, int64_t first,
                  uint32_t count, double *cells, const struct salvage *salvage,
                  struct error *err);
