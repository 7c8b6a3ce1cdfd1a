/* row_lane.h: an archive's rows, in and out of its lane. */
#pragma once

#include "store/disk/head.h"

/* The rows that have been written to the file, skipped and expired ones
 * included: those after the first number, up to the second. */
static inline int64_t row_lane_before_first(const struct layout *layout,
                                            const struct head *head,
                                            uint32_t archive)
{
    return row_newest(layout->definition, archive, head->kept_since);
}

static inline int64_t row_lane_last(const struct layout *layout,
                                    const struct head *head, uint32_t archive)
{
    return row_newest(layout->definition, archive, head->written_until);
}

/* Writes the image's ring and amendments, and so takes the lane from what one
 * head describes to what the next does. Rows that neither has are unknown.
 * Returns the bytes of the cells, or a negative errno. */
int64_t row_lane_write(const struct file *file, const struct layout *layout,
                       const struct head *before, const struct head *after,
                       uint32_t archive, const struct image *image,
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

/* Reads `count` rows from `first` on into `cells`. Returns as lane_read(). */
int row_lane_read(const struct file *file, const struct layout *layout,
                  const struct head *head, uint32_t archive, int64_t first,
                  uint32_t count, double *cells, const struct salvage *salvage,
                  struct error *err);
