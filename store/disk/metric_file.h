/* metric_file.h: a metric's file as a whole: its heads and all its lanes. */
#pragma once

#include "store/disk/packs.h"
#include "store/disk/sample_lane.h"

/* Its own file, or its cell of a pack. A missing file is EBADMSG, like any
 * other damage. */
int metric_file_open(struct io *io, uint64_t id, enum io_intent intent,
                     enum io_access access, struct file *out,
                     struct error *err);

/* Makes the file if it is missing, and gives it its full size. */
int metric_file_open_whole(struct io *io, uint64_t id,
                           const struct layout *layout, enum io_access access,
                           struct file *out, struct error *err);

/* Reads the head proper, or else the spare, and says which. EIO if neither can
 * be had. */
int metric_file_read_head(struct io *io, uint64_t id, enum io_access access,
                          struct head *head, struct image **out,
                          enum head_copy *copy, struct error *err);

/* Makes both heads equal to the one that metric_file_read_head() takes, and
 * syncs them. With neither to be had, there is nothing to do. */
int metric_file_mend_heads(struct io *io, uint64_t id,
                           const struct layout *layout, struct error *err);

/* Adds the rows and samples that the image holds, and writes the spare head.
 * Returns the bytes written, or a negative errno. */
int64_t metric_file_add(const struct file *file, const struct layout *layout,
                        struct head *head, const struct image *image,
                        struct error *err);

/* Makes the file head->id from an image that is whole, or else has no rows.
 * With `sync`, it is on disk under its name. A failure leaves no file. */
int metric_file_create(struct io *io, const struct layout *layout,
                       struct head *head, const struct image *image, bool sync,
                       struct error *err);
