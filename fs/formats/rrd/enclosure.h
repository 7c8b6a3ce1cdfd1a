/* enclosure.h: the events that travel with their gauges.
 *
 * RRDtool's formats show a metric of events as gauges, from which it cannot be
 * made again. So its dump and its RRD file also enclose the metric itself, in a
 * place where RRDtool does not look. docs/encodings.md has the bytes. */
#pragma once

#include "store/series/image.h"

/* Does nothing unless the whole image *shown has events. Then it adds their
 * enclosure to `out`, and points both *shown and *gauges at the image of their
 * gauges, which is the caller's to free. */
int enclosure_pack(const struct image **shown, struct image **gauges,
                   struct buf *out, struct error *err);

/* Puts the events in the place of *image, the gauges that they came with.
 * Refuses if either has changed since. Surplus bytes mean nothing. */
int enclosure_unpack(const void *data, size_t size, struct image **image,
                     struct error *err);

/* 1 if two whole images of events would be enclosed alike; else 0. */
int enclosure_is_same(const struct image *a, const struct image *b,
                      struct error *err);
