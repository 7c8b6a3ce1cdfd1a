/* prefill.h: `rrdtool create --source`: a new metric starts with the rows of
 * others, its *donors*.
 *
 * A source takes after the donor's of its own name, unless its part reads
 * "DS:name=other:..." or, for one donor alone, "DS:name=other[2]:...". */
#pragma once

#include "store/series/image.h"

/* As blueprint_add_argument(), which does not know "=other". */
int prefill_add_part(struct definition *definition, const char *part,
                     struct error *err);

/* Fills the unknown rows of *image from the donor with that index, from 0. The
 * first donor gives the open rows too, and so replaces *image. */
int prefill_from(struct image **image, size_t index, const struct image *donor,
                 const char *const *parts, size_t part_count,
                 struct error *err);
