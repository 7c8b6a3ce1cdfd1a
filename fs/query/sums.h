/* sums.h: cf=sum, for sources that are not events.
 *
 * A counter's sum is what it gained. A gauge's is that of its exact samples.
 * Where they do not reach, the rows tell it only if each step had one sample,
 * and all that vouches for that is a heartbeat of two steps or less. */
#pragma once

#include "fs/query/table.h"
#include "store/series/image.h"

/* Whether a source's sum is made from the exact samples. */
bool sums_want_samples(const struct definition *definition, uint32_t source);

/* Turns a table of averages into one of sums. The image has the samples of its
 * range, and also the archive's row before it. EINVAL if nothing tells a sum.
 */
int sums_fill(const struct image *image, const struct plan *plan,
              struct table *table, struct error *err);
