/* rrd_merge.h: carries the changes that were made to a copy of a metric's RRD
 * file over to the metric, which others may have written to meanwhile.
 *
 * What the writer left alone stays as the metric has it now, and so does all
 * that no RRD file holds. Samples that arrived meanwhile are taken again, after
 * the writer's. If the two are interleaved, that cannot be done: then the one
 * that is further on gets the rows that the other had finished. Whenever
 * something known gives way, the earlier metric goes to the trash, with a
 * warning. */
#pragma once

#include "fs/documents/destination.h"

/* *before and *after are the file as it was served, when the metric had the
 * definition `base`, and as it was written. May take or replace either. Slow.
 */
int rrd_merge(const struct destination *to, const struct definition *base,
              struct image **before, struct image **after, struct error *err);

/* The values of an image's last sample. */
void rrd_merge_inputs(const struct image *image, struct value *inputs);
