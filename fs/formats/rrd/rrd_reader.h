/* rrd_reader.h: from an RRD file of any machine to an image. */
#pragma once

#include "store/series/image.h"

enum {
    RRD_SIGNATURE_BYTES = 40 /* enough for rrd_check_start() */
};

/* Whether it starts with RRDtool's magic. */
bool rrd_recognise(const void *data, size_t size);

/* Refuses a version, or a kind of machine, that is not known. */
int rrd_check_start(const void *data, size_t size, struct error *err);

/* The whole file, which may have surplus bytes at its end. If it encloses
 * events, the image is of those. */
int rrd_read(const void *data, size_t size, struct image **out,
             struct error *err);

/* The same, but it touches no byte of the rows, and the image has none: even
 * its seasons are unknown. Gives each archive's newest place in `pointers`. */
int rrd_read_head(const void *data, size_t size, struct image **out,
                  uint32_t pointers[MAX_ARCHIVES], struct error *err);
